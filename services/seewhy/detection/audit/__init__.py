"""Where and why a detector fails."""
