"""Running tasks on supervised worker processes."""
