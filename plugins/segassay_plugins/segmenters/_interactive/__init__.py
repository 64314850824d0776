"""Spreading scribbles through a partition tree, for `interactive.py`."""
