"""Writing files by rename."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segassay_api._files import when_free


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden draft that becomes `path` by rename, so that no reader ever meets half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(6).hex()}{''.join(path.suffixes[-2:])}")
    try:
        yield draft
        when_free(lambda: os.replace(draft, path))
    finally:
        draft.unlink(missing_ok=True)
