"""Sorting wrong pixels and wrong objects into kinds."""
