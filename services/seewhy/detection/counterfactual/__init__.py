"""What becomes of a hit when one of its blocks is noise."""
