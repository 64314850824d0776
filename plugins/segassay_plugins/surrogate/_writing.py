"""Writing files so that no reader meets half of one."""

from pathlib import Path

from segassay_api import InputError, atomic_write


def check_writable(path: Path) -> None:
    """Refuse before the work what would fail after it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    make_folder(path.parent)


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(f"Cannot make the folder {path}: a file is in its way. Choose another name.") from None


def write_file(path: Path, content: bytes) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(content)
