"""Colour conversion, clustering and region bookkeeping that several segmenters share."""
