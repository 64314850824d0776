"""J and F of the objects of a video, for `davis.py`."""
