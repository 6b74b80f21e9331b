"""Whether a map is true to the detector, and whether it resembles human attention."""
