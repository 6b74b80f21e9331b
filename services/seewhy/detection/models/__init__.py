"""One adapter for each family of detectors."""
