"""Keeping two runs out of one folder. The system frees a lock when its process ends, however that happens."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from segassay.messages import log
from segassay_api import InputError

LOCK = ".segassay-lock"
_HELD = (errno.EAGAIN, errno.EACCES, errno.EDEADLK)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder`, and keep every other run out of it during the block. If it stays empty, it is removed again."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the output is a folder. Choose another name.")
    made = list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = _acquire(folder)
    try:
        yield
    finally:
        _release(folder / LOCK, descriptor)
        with suppress(OSError):
            for path in made:
                path.rmdir()


def in_use(folder: Path) -> InputError:
    """The error for a folder that another process holds."""
    return InputError(f"Another run is using {folder}. Wait for it, or choose another folder.")


def has_record_locks(folder: Path) -> bool:
    """Whether the file system gives the kind of lock that SQLite takes. SQLite reports their lack as a busy file."""
    if sys.platform == "win32":
        return True
    import tempfile

    with tempfile.TemporaryFile(dir=folder) as probe:
        try:
            fcntl.lockf(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


def _acquire(folder: Path) -> int:
    while True:
        descriptor = os.open(folder / LOCK, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock(descriptor)
        except OSError as error:
            if error.errno in _HELD:
                os.close(descriptor)
                raise in_use(folder) from None
            log.warning(f"The file system of {folder} has no locks. Start no second run there until this one ends.")
        with suppress(FileNotFoundError):  # The last holder may have deleted the file since it was opened.
            if os.path.samestat(os.fstat(descriptor), os.stat(folder / LOCK)):
                return descriptor
        os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(path: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):  # Windows keeps a file that the next run has opened already.
            path.unlink()

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(path: Path, descriptor: int) -> None:
        with suppress(OSError):
            path.unlink()
        os.close(descriptor)
