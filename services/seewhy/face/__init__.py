"""Explains a face verification by named facial region. `verifier.Verifier` is the way in."""
