"""Surfaces and the distances between them, for `distances.py`."""
