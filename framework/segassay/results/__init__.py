"""Scores and runs: their types, their files, and how methods compare."""
