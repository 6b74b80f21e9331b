"""Explain a vision model's decisions, and measure whether the explanation is true and useful."""

__version__ = "0.1.0"
