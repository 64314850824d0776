"""The command line: a thin caller of the Python functions."""

from segassay.cli.app import main

__all__ = ["main"]
