"""Checks pipec against itself and against NumPy, on random programs. See docs/testing.md."""
