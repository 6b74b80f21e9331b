"""Where weights come from, and where models run."""
