"""The header and voxels of an NRRD file, after teem.sourceforge.net/nrrd/format.html.

It is parsed here because pynrrd drops the letters of a segment's name that are not ASCII, and unpacks without a limit.
"""

import re
import shlex
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from segassay_api import InputError, Mask, unit_symbol
from segassay_plugins.codecs._arrays import array_mask
from segassay_plugins.codecs._damage import header_faults
from segassay_plugins.codecs._placing import patient_grid, placed, stated_spacing
from segassay_plugins.codecs._voxels import Encoding, Storage, data_file, header_lines, numbers

_TYPE_NAMES = {
    "i1": ("int8", "signed char"),
    "u1": ("uint8", "uchar", "unsigned char"),
    "i2": ("int16", "short", "signed short"),
    "u2": ("uint16", "ushort", "unsigned short"),
    "i4": ("int32", "int", "signed int", "signed"),
    "u4": ("uint32", "uint", "unsigned int", "unsigned"),
    "i8": ("int64", "longlong", "long long", "signed long long"),
    "u8": ("uint64", "ulonglong", "unsigned long long"),
    "f4": ("float",),
    "f8": ("double",),
}
_TYPES = {name: code for code, names in _TYPE_NAMES.items() for name in names}
_ENCODINGS: dict[str, Encoding] = {
    "raw": "raw",
    "ascii": "text",
    "text": "text",
    "txt": "text",
    "gzip": "deflate",
    "gz": "deflate",
    "bzip2": "bzip2",
    "bz2": "bzip2",
}
_KINDS_OF_SPACE = ("domain", "space", "???", "none")
_SPACES = {"right-anterior-superior": "RAS", "ras": "RAS", "left-anterior-superior": "LAS", "las": "LAS"}


def read_nrrd(path: Path) -> tuple[Mask, dict[str, str]]:
    """The values in their place, and the header's `key:=value` notes."""
    with header_faults(path, "NRRD"):
        with path.open("rb") as stream:
            fields, notes = _header(stream, path)
            if "datafile" not in fields:
                return _volume(stream, fields, path), notes
        with data_file(path, fields["datafile"]).open("rb") as stream:
            return _volume(stream, fields, path), notes


def _header(stream: BinaryIO, path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """The fields, by names without spaces, and the notes."""
    lines = header_lines(stream, path)
    if not next(lines, "").startswith("NRRD000"):
        raise InputError(f"{path} does not start with an NRRD header. Copy or save it again.")
    fields, notes = {}, {}
    for line in lines:
        if not line:
            break
        key, _, value = line.partition(":")
        if value.startswith("="):
            notes[key] = value[1:].strip()
        else:
            fields[key.lower().replace(" ", "")] = value.strip()
    return fields, notes


def _volume(stream: BinaryIO, fields: dict[str, str], path: Path) -> Mask:
    shape = tuple(map(int, fields["sizes"].split()))
    code = _TYPES.get(
        fields["type"].lower().removesuffix("_t").replace("short int", "short").replace("long int", "long")
    )
    encoding = _ENCODINGS.get(fields["encoding"].lower())
    if code is None or encoding is None:
        raise InputError(
            f"{path} has the type {fields['type'][:30]!r} and the encoding {fields['encoding'][:30]!r}. "
            "Save it with plain numbers, raw or with gzip."
        )
    dtype = np.dtype((">" if fields.get("endian", "").lower() == "big" else "<") + code)
    for _ in islice(stream, int(fields.get("lineskip", 0))):
        pass
    storage = Storage(shape, dtype, encoding, int(fields.get("byteskip", 0)))
    mask = array_mask(storage.voxels(np.fromfile(stream, np.uint8), path, "NRRD"), path)
    directions = _vectors(fields["spacedirections"]) if "spacedirections" in fields else None
    mask = replace(mask, axes=_axes(fields, directions, len(shape)))
    return _with_geometry(mask, fields, directions, path)


def _vectors(text: str) -> list[list[float] | None]:
    """Parse a list such as "none (1,0,0) (0,1,0)"."""
    found = re.findall(r"none|\(([^()]*)\)", text)
    return [numbers(vector.replace(",", " ")) if vector else None for vector in found]


def _axes(fields: dict[str, str], directions: list[list[float] | None] | None, dimensions: int) -> str:
    kinds = fields["kinds"].lower().split() if "kinds" in fields else ["domain"] * dimensions
    if len(kinds) != dimensions or len(directions or kinds) != dimensions:
        raise ValueError(f"its kinds and space directions do not describe {dimensions} axes")
    of_space, letters = iter("whd"), ""
    for axis, kind in enumerate(kinds):
        if kind in _KINDS_OF_SPACE and (not directions or directions[axis]):
            letters += next(of_space, "?")
        else:
            letters += "c" if kind == "vector" or kind.endswith("color") else "?"
    return letters


def _with_geometry(mask: Mask, fields: dict[str, str], directions: list[list[float] | None] | None, path: Path) -> Mask:
    spatial = [axis for axis, letter in enumerate(mask.axes or "") if letter in "whd"]
    # ITK names no unit, and means millimetres.
    units = {unit_symbol(unit) for unit in shlex.split(fields.get("spaceunits", fields.get("units", ""))) if unit}
    if len(units) > 1:
        raise InputError(f"{path} mixes the units {' and '.join(sorted(units))}. Save it with one unit for all axes.")
    unit = units.pop() if units else "mm" if "space" in fields else None
    if not directions:
        if "spacings" not in fields:
            return mask
        spacings = numbers(fields["spacings"], mask.labels.ndim)
        return replace(mask, spacing=stated_spacing([spacings[axis] for axis in spatial], path), unit=unit)
    steps = np.array([(directions[axis] or [])[:3] for axis in spatial])
    mask = replace(mask, spacing=stated_spacing(np.linalg.norm(steps, axis=1).tolist(), path), unit=unit)
    space = _SPACES.get(fields.get("space", "").lower().removesuffix("-time").removesuffix("t"), "LPS")
    if "spaceorigin" not in fields:  # Its position is unknown, but it must still run the same way as the other side.
        grid = patient_grid(np.zeros(steps.shape[-1]), steps, path, space) if mask.spacing else None
        return replace(mask, orientation=grid.orientation if grid else None)
    origin = numbers(re.sub("[(),]", " ", fields["spaceorigin"]))[:3]
    return placed(mask, patient_grid(origin, steps, path, space))
