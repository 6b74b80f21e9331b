"""Arithmetic that the services share."""
