"""The command line: a thin caller of the Python functions."""

from segassay.startup import start_quickly


def main() -> None:
    """Start the `segassay` command."""
    start_quickly()
    from segassay.cli import app

    app.main()
