"""NIfTI-1 and NIfTI-2 volumes. Arrays keep the file's own axis order, x first, as they do in nibabel."""

import math
import re
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Grid, InputError, Mask, Scan, Segmentation, check_size, codec
from segassay_plugins.codecs._arrays import MOST_AXES, array_mask, in_axis_order, narrowest, only_mask
from segassay_plugins.codecs._damage import damaged, truncated
from segassay_plugins.codecs._header import KEY, dump_header, load_header, mask_entries, mask_fields
from segassay_plugins.codecs._nifti_header import LONGEST_HEADER, UNITS, Header, class_names, label_table, parse_header
from segassay_plugins.codecs._placing import as_scan
from segassay_plugins.codecs._voxels import GZIP_MAGIC, unpacked

_SUFFIXES = [".nii", ".nii.gz"]
_DIRECTIONS = ("LR", "PA", "IS")
_LONGEST_NIFTI1_SIDE = 2**15 - 1
_COMMENT_EXTENSION, _CARET_EXTENSION = 6, 30
_OWN_COMMENT = re.compile(KEY.encode() + rb" (\{[^\0\n]*\})\n")
_HELD_BY_NIFTI = ("spacing", "orientation", "axes", "grid", "class_names", "palette")
_FINE_SCALE = 0.02


@codec(suffixes=_SUFFIXES, reads="image")
def read_nifti_image(path: Path) -> Scan:
    """NIfTI scans, with their intensity scaling applied."""
    volume, header, _ = _decode(path, most_axes=3)
    return as_scan(replace(volume, labels=_scaled(volume.labels, header)), path)


@codec(suffixes=_SUFFIXES, reads="labels")
def read_nifti_labels(path: Path) -> Mask:
    """NIfTI label volumes, with their position in the patient and any names of their classes."""
    mask, header, extensions = _decode(path, MOST_AXES)
    own = _OWN_COMMENT.search(extensions)
    stated = mask_fields(load_header(own[1], path)) if own else {}
    return replace(mask, labels=_scaled_labels(mask.labels, header), class_names=class_names(extensions), **stated)


@codec(suffixes=_SUFFIXES, writes="labels")
def write_nifti_labels(path: Path, data: Segmentation) -> None:
    """A label volume with its position, spacing and unit, the names of its classes and its provenance."""
    import imagecodecs
    import nibabel

    mask = in_axis_order(only_mask(data, "NIfTI"), "whd")
    if mask.labels.ndim not in (2, 3):
        raise InputError(f"A NIfTI file holds 2-D or 3-D labels, but these have shape {mask.shape}. Save them as .npz.")
    labels = narrowest(mask.labels)
    grid = mask.grid if mask.grid and mask.grid.space == "RAS" else None
    spacing = mask.spacing or (grid.spacing if grid else (1.0,) * labels.ndim)
    if grid is None and mask.orientation:
        grid = _grid_at_zero(mask.orientation, labels.ndim)
    version: Any = nibabel.Nifti1Image if max(labels.shape) <= _LONGEST_NIFTI1_SIDE else nibabel.Nifti2Image
    image = version(labels, _affine(grid.with_spacing(spacing)) if grid else None, dtype=labels.dtype)
    image.header.set_zooms((*spacing, 1.0)[: labels.ndim])
    image.header["xyzt_units"] = next((code for code, unit in UNITS.items() if unit == mask.unit), 0)
    for code, extension in _extensions(mask).items():
        image.header.extensions.append(nibabel.nifti1.Nifti1Extension(code, extension))
    content = image.to_bytes()
    path.write_bytes(imagecodecs.gzip_encode(content, level=1) if path.suffix.lower() == ".gz" else content)


def _decode(path: Path, most_axes: int) -> tuple[Mask, Header, bytes]:
    """The stored values in their place, the header, and its extensions."""
    data = np.fromfile(path, np.uint8)
    zipped = data[:2].tobytes() == GZIP_MAGIC
    try:
        unpacker = zlib.decompressobj(16 + zlib.MAX_WBITS)
        start = unpacker.decompress(data.data, LONGEST_HEADER) if zipped else data[:LONGEST_HEADER].tobytes()
    except zlib.error as error:
        raise damaged(path, "NIfTI", error) from None
    header = parse_header(start, path)
    shape = header.shape
    while len(shape) > 3 and shape[-1] == 1:
        shape = shape[:-1]
    if len(shape) > most_axes:
        raise InputError(f"{path} has shape {shape}, which is more than one volume. Save each in a file of its own.")
    check_size(shape, path)
    offset = header.extensions.stop
    size = offset + math.prod(shape) * header.dtype.itemsize
    content = unpacked(data, size, "deflate", path, "NIfTI") if zipped else data
    if len(content) < size:
        raise truncated(path)
    mask = replace(
        array_mask(np.ndarray(shape, header.dtype, content, offset, order="F"), path),
        axes="whd??"[: len(shape)],
        spacing=header.spacing,
        unit=header.unit,
        grid=header.grid,
        orientation=header.grid.orientation if header.grid else None,
    )
    return mask, header, bytes(content[header.extensions])


def _scaled(stored: NDArray[Any], header: Header) -> NDArray[Any]:
    if (header.slope, header.intercept) == (1, 0):
        return stored
    values: NDArray[Any] = stored * np.float64(header.slope)
    values += header.intercept
    return values


def _scaled_labels(stored: NDArray[Any], header: Header) -> NDArray[Any]:
    """Apply the scale, and undo its rounding if every value is the stored one nearest to a whole number.

    nibabel spreads floats over all of an integer type, so that the label 1 comes back as 1.00002.
    """
    values = _scaled(stored, header)
    if values is stored:
        return stored
    whole = np.rint(values)
    largest, step = float(np.abs(whole).max()), abs(header.slope)
    if not largest < 2**31:
        return values
    tolerance = 1e-6 * max(largest, abs(header.intercept))  # The scale itself has only 32 bits.
    if stored.dtype.kind in "iu" and step < 1 and (step < _FINE_SCALE or stored.max() == np.iinfo(stored.dtype).max):
        tolerance += step / 2
    return narrowest(whole) if np.abs(values - whole).max() <= tolerance else values


def _extensions(mask: Mask) -> dict[int, bytes]:
    """By extension code, what the header has no field for."""
    extensions = {}
    if mask.class_names:
        extensions[_CARET_EXTENSION] = label_table(mask.class_names)
    held = (*_HELD_BY_NIFTI, "unit") if mask.unit in UNITS.values() else _HELD_BY_NIFTI
    entries = mask_entries(mask, without=held)
    if any(entries.values()):
        extensions[_COMMENT_EXTENSION] = b"%b %b\n" % (KEY.encode(), dump_header(**entries))
    return extensions


def _grid_at_zero(orientation: str, dimensions: int) -> Grid:
    axes = [axis for code in orientation for axis, codes in enumerate(_DIRECTIONS) if code in codes]
    if not len(set(axes)) == len(orientation) == dimensions:
        raise InputError(f"The orientation {orientation!r} must give each of {dimensions} axes a code, as 'RAS' does.")
    steps = np.eye(3)[axes] * [[-1 if code in "LPI" else 1] for code in orientation]
    return Grid((0, 0, 0), tuple(map(tuple, steps.tolist())))


def _affine(grid: Grid) -> NDArray[np.float64]:
    steps: list[Any] = list(grid.steps)
    if len(steps) == 2:
        normal = np.cross(steps[0], steps[1])
        steps.append(normal / np.linalg.norm(normal))
    affine = np.eye(4)
    affine[:3] = np.transpose([*steps, grid.origin])
    return affine
