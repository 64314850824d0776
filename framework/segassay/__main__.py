"""Lets `python -m segassay` run the command line."""

from segassay.cli import main

main()
