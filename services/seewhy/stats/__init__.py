"""Statistical tests, power, and the scoring of responses. docs/stats.md describes the library."""
