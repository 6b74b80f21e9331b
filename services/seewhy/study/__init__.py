"""Builds, presents, simulates and analyses a human study. It is a client of the services."""
