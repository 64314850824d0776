"""Opening videos, segmenting them, and their sequences of region maps."""
