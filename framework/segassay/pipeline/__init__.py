"""The one pipeline behind `score`, `segment` and `run`."""
