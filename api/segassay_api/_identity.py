"""The text under which results about an array that is read in blocks are cached."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api._files import change_time_ns


def identity_of(*parts: Any) -> str:
    """Return an identity for a `BlockArray` from arrays, text and numbers. A `Path` stands for its file's version.

    The version is the file's place, size and times of change, so a file is never read for it. An entry from
    `os.scandir` is quicker, and has only its name for a place.
    """
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path | os.DirEntry):
            status, place = part.stat(), os.path.realpath(part) if isinstance(part, Path) else part.name
            part = place, status.st_size, status.st_mtime_ns, change_time_ns(part, status)
        if hasattr(part, "stored_boxes"):  # A `BlockArray`.
            part = part.identity
        if isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).tobytes())
            part = part.dtype.str, part.shape
        hasher.update(f"{part!a},".encode())
    return hasher.hexdigest()
