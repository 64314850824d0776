"""Noticing the files that a plugin reads, so that changing one changes its cache key."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# Past this many, they are not a model's files but one for each item, and would make every stored row grow.
_MOST_FILES = 64
_CODE = (".py", ".pyc", ".so", ".nbi", ".nbc", ".zip")
_LIBRARIES = tuple(os.path.join(root, "lib") for root in (sys.prefix, sys.base_prefix))
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/usr/share/", *_LIBRARIES)
_opened: list[list[tuple[Any, ...]]] = []
_written: set[str] = set()


@contextmanager
def noting_reads(lookups: set[tuple[str, str]]) -> Iterator[None]:
    """Add what the block reads through Python. A file that it also writes is a log or a cache, not an input."""
    _listen()
    events: list[tuple[Any, ...]] = []
    _opened.append(events)
    try:
        yield
    finally:
        _opened.pop()
        files = [(os.path.abspath(os.fsdecode(path)), flags) for path, _, flags in events if not isinstance(path, int)]
        _written.update(path for path, flags in files if flags & (os.O_WRONLY | os.O_RDWR))
        for path, _ in files:
            if path in _written or not os.path.isfile(path):
                lookups.discard(("file", path))
            elif not path.endswith(_CODE) and not path.startswith(_SYSTEM) and len(lookups) < _MOST_FILES:
                lookups.add(("file", path))


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _opened:
            _opened[-1].append(arguments)

    sys.addaudithook(hook)
