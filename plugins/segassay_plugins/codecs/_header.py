"""The versioned JSON header of the files that segassay writes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import Grid, InputError, Mask, Segment

KEY = "segassay"
VERSION = 1

# How each field of a mask is rebuilt from JSON, which has no tuples and only text for keys.
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "spacing": tuple,
    "unit": str,
    "orientation": str,
    "axes": str,
    "task": str,
    "grid": lambda grid: Grid(tuple(grid["origin"]), tuple(map(tuple, grid["steps"])), grid["space"]),
    "cropped": bool,
    "class_names": lambda names: {int(label): name for label, name in names.items()},
    "members": lambda members: {int(label): tuple(parts) for label, parts in members.items()},
    "palette": lambda palette: {int(label): colour for label, colour in palette.items()},
}


def mask_entries(mask: Mask, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """The entries of a header that say where a mask lies, what its labels mean and how it was made."""
    entries = {name: getattr(mask, name) for name in _FROM_JSON if getattr(mask, name) and name not in without}
    for name in entries.keys() & {"class_names", "members", "palette"}:
        entries[name] = {str(label): value for label, value in entries[name].items()}
    if mask.segments is not None:
        entries["segments"] = [vars(segment) for segment in mask.segments]
    # Version 1 keeps these three among the provenance, and any provenance marks the labels as exact.
    provenance = dict(mask.provenance)
    if mask.boolean:
        provenance["boolean"] = True
    if mask.background is not None:
        provenance["background"] = mask.background
    if mask.exact and not provenance:
        provenance["exact"] = True
    return entries | {"provenance": provenance}


def mask_fields(header: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Mask` that a header states. This undoes `mask_entries`."""
    fields = {name: rebuild(header[name]) for name, rebuild in _FROM_JSON.items() if header.get(name)}
    if "segments" in header:
        fields["segments"] = tuple(Segment(**segment) for segment in header["segments"])
    provenance = header.get("provenance", {})
    return fields | {
        "provenance": provenance,
        "exact": bool(provenance),
        "boolean": bool(provenance.get("boolean")),
        "background": provenance.get("background"),
    }


def dump_header(**fields: object) -> bytes:
    """The header as JSON. Equal fields give equal bytes."""
    return json.dumps({"version": VERSION, **fields}, sort_keys=True, separators=(",", ":"), default=_plain).encode()


def load_header(text: bytes, path: Path) -> dict[str, Any]:
    """Parse a header, and refuse one of a later version."""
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
    if isinstance(value, Grid):
        return asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.decode("ascii")
    if isinstance(value, Path):
        return str(value)
    raise InputError(f"A {type(value).__name__} cannot be saved with a mask. Give its provenance as JSON values.")
