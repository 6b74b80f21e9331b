"""Statistical tests, power, and the scoring of responses."""
