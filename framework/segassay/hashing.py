"""Digests of data, files and folders."""

import dataclasses
import hashlib
import pickle
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import BlockArray, is_hidden

_SEQUENCES, _SCALARS = list | tuple, str | bytes | int | float | Path | np.generic | None


def digest(*parts: Any) -> str:
    """Hash nested data: text, numbers, arrays, dataclasses, mappings and sequences."""
    if all(type(part) is str for part in parts):
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
    hasher = hashlib.sha256()
    pending = list(parts)
    while pending:
        part = pending.pop()
        if isinstance(part, _SCALARS):
            hasher.update(f"{part!r},".encode(errors="backslashreplace"))
        elif isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        elif isinstance(part, BlockArray):
            pending.append(part.identity)
        elif isinstance(part, _SEQUENCES):
            hasher.update(b"[%d" % len(part))
            pending += part
        elif isinstance(part, Mapping):
            pending.append(sorted(part.items(), key=lambda entry: str(entry[0])))
        elif isinstance(part, Set):
            pending.append(sorted(map(digest, part)))
        elif not dataclasses.is_dataclass(part):  # Such as a date in a mask's provenance.
            hasher.update(pickle.dumps(part))
        else:
            pending.append([type(part).__name__, *(getattr(part, field.name) for field in dataclasses.fields(part))])
    return hasher.hexdigest()


def file_digest(path: Path | str) -> str:
    """Return the SHA-256 of a file's bytes."""
    with open(path, "rb", buffering=0) as file:
        hasher = hashlib.sha256()
        while block := file.read(1 << 16):
            hasher.update(block)
    return hasher.hexdigest()


def folder_digest(folder: Path) -> str:
    """Return a digest of the names and bytes of the files that lie directly in a folder."""
    return digest([(child.name, file_digest(child)) for child in visible_children(folder) if child.is_file()])


def visible_children(folder: Path) -> list[Path]:
    """Return what a folder holds, in order, without hidden files and Python's bytecode."""
    children = sorted(folder.iterdir(), key=str)  # As paths, Windows would sort them without regard to capitals.
    return [child for child in children if not is_hidden(child.name) and child.name != "__pycache__"]
