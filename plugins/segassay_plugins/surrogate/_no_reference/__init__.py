"""Estimating a metric from the photograph and the mask alone."""
