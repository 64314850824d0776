"""The versioned JSON header of the files that segassay writes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import InputError

KEY = "segassay"
VERSION = 1


def dump_header(**fields: object) -> bytes:
    return json.dumps({"version": VERSION, **fields}, sort_keys=True, separators=(",", ":"), default=_plain).encode()


def load_header(text: bytes, path: Path) -> dict[str, Any]:
    try:
        header = dict(json.loads(text))
        newer = header["version"] > VERSION
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} has a damaged segassay header. Save it again.") from None
    if newer:
        raise InputError(
            f"{path} has format version {header['version']}, but this segassay reads up to {VERSION}. Upgrade segassay."
        )
    return header


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.decode("ascii")
    if isinstance(value, Path):
        return str(value)
    raise InputError(f"A {type(value).__name__} cannot be saved with a mask. Give its provenance as JSON values.")
