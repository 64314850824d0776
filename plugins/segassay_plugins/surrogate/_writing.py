"""Writing files so that no reader meets half of one."""

from pathlib import Path

from segassay_api import InputError, atomic_write


def check_writable(path: Path) -> None:
    """Refuse, before the work, a path at which its result could not be saved."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    make_folder(path.parent)


def make_folder(path: Path) -> None:
    """Make a folder with its parents, and say so if a file is in the way."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"Cannot make the folder {path}: a file is in its way. Choose another name.") from None


def write_file(path: Path, content: bytes) -> None:
    """Write a file whole, so that no reader meets half of it."""
    with atomic_write(path) as draft:
        draft.write_bytes(content)
