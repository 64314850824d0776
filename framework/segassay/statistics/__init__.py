"""Intervals, paired tests and correlations, all over the independent units of a data set."""
