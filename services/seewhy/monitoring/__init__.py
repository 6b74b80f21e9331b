"""Logs and metrics. Neither ever holds an image, a fixation or a file name."""
