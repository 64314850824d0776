"""Writing files so that no reader meets half of one."""

import os
from pathlib import Path

from segassay_api import InputError


def check_writable(*paths: Path | None) -> None:
    """Refuse before the work what would fail after it."""
    for path in filter(None, paths):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)


def write_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
