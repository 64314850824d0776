"""MetaImage volumes: `.mha`, and `.mhd` with its voxels in a second file. Arrays count x first, as NIfTI's do."""

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from segassay_api import InputError, Mask, Scan, codec
from segassay_plugins.codecs._arrays import array_mask
from segassay_plugins.codecs._damage import header_faults
from segassay_plugins.codecs._placing import as_scan, patient_grid, placed, stated_spacing
from segassay_plugins.codecs._voxels import Encoding, Storage, data_file, header_lines, numbers

_SUFFIXES = [".mha", ".mhd"]
_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_SYNONYMS = {
    "Origin": "Offset",
    "Position": "Offset",
    "Orientation": "TransformMatrix",
    "Rotation": "TransformMatrix",
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}


@codec(suffixes=_SUFFIXES, reads="image")
def read_metaimage_image(path: Path) -> Scan:
    """MetaImage scans, as ITK and elastix write them."""
    return as_scan(_decode(path), path)


@codec(suffixes=_SUFFIXES, reads="labels")
def read_metaimage_labels(path: Path) -> Mask:
    """MetaImage label volumes, with their position in the patient."""
    return _decode(path)


def _decode(path: Path) -> Mask:
    with path.open("rb") as stream:
        header = _header(stream, path)
        is_local = header["ElementDataFile"].upper() == "LOCAL"
        data = np.fromfile(stream if is_local else data_file(path, header["ElementDataFile"]), np.uint8)
    with header_faults(path, "MetaImage"):
        sides = tuple(map(int, header["DimSize"].split()))
        channels = int(header.get("ElementNumberOfChannels", 1))
        storage = _storage(header, sides if channels == 1 else (channels, *sides))
        mask = array_mask(storage.voxels(data, path, "MetaImage"), path)
        axes = "whd??"[: len(sides)]
        return _with_geometry(replace(mask, axes=axes if channels == 1 else "c" + axes), header, len(sides), path)


def _header(stream: BinaryIO, path: Path) -> dict[str, str]:
    header = {}
    for line in header_lines(stream, path):
        key, _, value = (part.strip() for part in line.partition("="))
        header[_SYNONYMS.get(key, key)] = value
        if key == "ElementDataFile":
            return header
    raise InputError(f"{path} has no MetaImage header: no line ElementDataFile ends it. Copy or save it again.")


def _storage(header: dict[str, str], shape: tuple[int, ...]) -> Storage:
    def is_true(key: str, default: str = "False") -> bool:
        return header.get(key, default).startswith(("T", "t", "1"))

    element = header["ElementType"].removesuffix("_ARRAY")
    if element not in _TYPES:
        raise ValueError(f"its ElementType {element[:30]!r} is no type of number")
    dtype = np.dtype((">" if is_true("BinaryDataByteOrderMSB") else "<") + _TYPES[element])
    if is_true("CompressedData"):
        return Storage(shape, dtype, "deflate")
    encoding: Encoding = "raw" if is_true("BinaryData", "True") else "text"
    return Storage(shape, dtype, encoding, int(header.get("HeaderSize", 0)))


def _with_geometry(mask: Mask, header: dict[str, str], dimensions: int, path: Path) -> Mask:
    spatial = min(dimensions, 3)
    stated = header.get("ElementSpacing", header.get("ElementSize"))
    spacing = stated_spacing(numbers(stated, dimensions)[:spatial], path) if stated else None
    if "Offset" not in header and "TransformMatrix" not in header:
        return replace(mask, spacing=spacing, unit="mm" if spacing else None)
    origin = numbers(header["Offset"], dimensions) if "Offset" in header else [0.0] * dimensions
    directions = np.eye(dimensions)
    if "TransformMatrix" in header:
        directions[:] = np.reshape(numbers(header["TransformMatrix"], dimensions**2), directions.shape)
    steps = directions[:spatial, :spatial] * np.reshape(spacing or 1, (-1, 1))
    return placed(replace(mask, spacing=spacing, unit="mm"), patient_grid(origin[:spatial], steps, path))
