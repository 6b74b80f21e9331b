"""Builds, presents and analyses a human study, as a client of the services."""
