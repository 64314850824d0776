"""From label maps to numbers: loading items, calling metrics, and the records of their results."""
