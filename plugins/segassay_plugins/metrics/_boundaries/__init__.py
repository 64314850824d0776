"""Finding, thinning and matching boundary pixels, for `boundary_f.py`."""
