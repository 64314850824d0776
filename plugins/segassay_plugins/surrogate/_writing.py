"""Checking the commands' outputs before any work."""

from pathlib import Path

from segassay_api import Host, InputError


def check_writable(host: Host, path: Path) -> None:
    """Refuse, before the work, a path at which its result could not be saved."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    host.check_output(path)
    make_folder(path.parent)


def make_folder(path: Path) -> None:
    """Make a folder with its parents, and say so if a file is in the way."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"Cannot make the folder {path}: a file is in its way. Choose another name.") from None
