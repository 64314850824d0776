"""MATLAB files: the Berkeley benchmark's three kinds, and plain arrays."""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Mask, Segmentation, Stack, check_size, codec
from segassay_plugins.codecs._arrays import array_mask
from segassay_plugins.codecs._raster import truncated

_HEADER_LENGTH = 128
_INT32, _COMPRESSED = 5, 15
# The header ends with the version and a byte-order mark.
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}


@codec(suffixes=[".mat"], reads="labels")
def read_matlab_labels(path: Path) -> Segmentation:
    """MATLAB files with Berkeley's `groundTruth`, `segs` or `ucm2`, or with one array."""
    variables = _variables(path)
    names = [name for name in variables if name in ("groundTruth", "segs", "ucm2")] or list(variables)
    if len(names) != 1:
        raise InputError(
            f"{path} holds {len(names)} variables ({', '.join(names)}), so the mask is not known. "
            "Save it alone: save(FILE, 'NAME')."
        )
    value = variables[names[0]]
    if names == ["ucm2"]:
        from segassay_plugins.codecs._ucm import from_ucm

        return from_ucm(value, path)
    if value.dtype.kind not in "OV":
        return _mask(value, path)
    entries = value.ravel(order="F")
    if names == ["groundTruth"]:
        masks = tuple(_annotation(entry, path) for entry in entries)
    elif value.dtype.names:
        raise InputError(f"{path} holds the struct {names[0]}. Save its field with the labels as a plain array.")
    else:
        masks = tuple(_mask(entry, path) for entry in entries)
    if len(shapes := {mask.shape for mask in masks}) != 1:
        raise InputError(f"{names[0]} in {path} must hold label maps of one shape, but has {sorted(shapes) or 'none'}.")
    return Stack(masks)


def _variables(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    data = path.read_bytes()
    order = _BYTE_ORDERS.get(data[_HEADER_LENGTH - 4 : _HEADER_LENGTH])
    if order is None:
        found = (
            "a MATLAB 7.3 (HDF5) file" if data.startswith(b"MATLAB 7.3") else "not in MATLAB's version 6 or 7 format"
        )
        raise InputError(f"{path} is {found}. Save it again with save(FILE, 'NAME', '-v7').")
    variables = loadmat(io.BytesIO(_inflated(data, order, path)))
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _inflated(data: bytes, order: str, path: Path) -> bytes:
    """The same file without compression. libdeflate does this four times as fast as SciPy would."""
    import imagecodecs

    tag = struct.Struct(f"{order}II")
    parts = [data[:_HEADER_LENGTH]]
    start = _HEADER_LENGTH
    while start + tag.size <= len(data):
        kind, length = tag.unpack_from(data, start)
        part = data[start : start + tag.size + length]
        start += tag.size + length
        if start > len(data):
            raise truncated(path)
        if kind == _COMPRESSED:
            packed = part[tag.size :]
            part = bytes(imagecodecs.deflate_decode(packed, out=_inflated_length(packed, order, path)))
        parts.append(part)
    return b"".join(parts)


def _inflated_length(packed: bytes, order: str, path: Path) -> int:
    """Peek at a variable's first words: its tag, four of flags, the tag of its shape, and the shape."""
    words = np.frombuffer(zlib.decompressobj().decompress(packed, 48), f"{order}u4").tolist()
    if words[6] == _INT32:
        check_size(words[8 : 8 + words[7] // 4], path)
    return 8 + int(words[1])


def _mask(value: Any, path: Path) -> Mask:
    from scipy.sparse import issparse

    check_size(value.shape, path)
    return array_mask(value.toarray() if issparse(value) else value, path)


def _annotation(entry: NDArray[Any], path: Path) -> Mask:
    fields = entry.dtype.names
    if fields is None:
        return Mask(_mask(entry, path).labels, task="partition")
    if "Segmentation" not in fields or entry.size != 1:
        raise InputError(f"Each entry of groundTruth in {path} must be one struct with the field Segmentation.")
    record = entry.flat[0]
    labels = _mask(record["Segmentation"], path).labels
    boundaries = _mask(record["Boundaries"], path).labels != 0 if "Boundaries" in fields else None
    if boundaries is not None and boundaries.shape != labels.shape:
        raise InputError(f"{path} has Boundaries of shape {boundaries.shape} for a Segmentation of {labels.shape}.")
    return Mask(labels, boundaries=boundaries, task="partition")
