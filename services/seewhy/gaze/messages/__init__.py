"""Converts between the library's objects and the protos of the gaze service."""
