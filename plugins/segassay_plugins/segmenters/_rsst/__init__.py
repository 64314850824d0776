"""The merge trees of RSST and M-RSST, for `rsst.py`."""
