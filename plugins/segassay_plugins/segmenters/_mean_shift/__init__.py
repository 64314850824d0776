"""Mean shift on images and on video, for `mean_shift.py`."""
