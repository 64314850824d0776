"""Carrying regions from frame to frame, for `st_rag.py` and mean shift on video."""
