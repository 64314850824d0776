"""Telling plant from background, for `plants.py`."""
