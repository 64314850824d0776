"""Shapes as annotation tools save them. Each reader fills them by its tool's rule, and `sketch.py` makes a mask."""
