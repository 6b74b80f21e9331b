"""The networks that find, outline and embed faces."""
