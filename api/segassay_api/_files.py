"""Steps on files that need more care on Windows than one call of Python's library."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from segassay_api import _windows

_WAITS = (0.001, 0.005, 0.02, 0.1, 0.4, 1.5) if sys.platform == "win32" else ()
"""The seconds between tries on a file that is in use."""


def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
    """Return when a file last changed. Unlike `st_mtime`, a copy or an unpacked archive cannot set this time back."""
    if sys.platform == "win32":  # There `st_ctime` is the time of creation.
        return _windows.change_time_ns(path) or status.st_mtime_ns
    return status.st_ctime_ns


def append(path: Path, text: str) -> None:
    """Add text to the end of a file in one write, so that the texts of several processes do not mix."""
    with open(path, "ab", buffering=0) as file, ExitStack() as turn:
        if sys.platform == "win32":  # It seeks and then writes, and another process could come in between.
            turn.enter_context(_windows.taking_turns(file.fileno()))
        file.write(text.encode())


def can_write_in(folder: Path) -> bool:
    """Return whether files can be made in this folder."""
    if sys.platform != "win32":
        return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)
    # There `os.access` allows every folder, and `tempfile`, which believes it, would try other names for hours.
    probe = folder / f".segassay-{os.urandom(6).hex()}"
    try:
        os.close(os.open(probe, os.O_CREAT | os.O_EXCL | os.O_WRONLY | os.O_TEMPORARY))
    except OSError:
        return False
    return True


def when_free(step: Callable[[], object]) -> None:
    """Rename or delete. Windows refuses that while a reader or a virus scanner has the file open, so wait for them."""
    for seconds in _WAITS:
        try:
            step()
            return
        except PermissionError:
            time.sleep(seconds)
    step()


def name_key(name: str) -> str:
    """Return a text that is equal for two names of one file: `Cat` is `cat` on Windows and macOS."""
    return name.lower() if sys.platform in ("win32", "darwin") else name
