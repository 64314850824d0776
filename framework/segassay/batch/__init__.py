"""Segmenting many files: inputs, settings, and the pictures saved beside the masks."""
