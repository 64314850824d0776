"""Calling segmenters: on images, through the shots of a video, and for a simulated user."""
