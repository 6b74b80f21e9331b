"""HTML pages and figures, made from responses."""
