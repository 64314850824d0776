"""The header of a NIfTI-1 or NIfTI-2 file.

It is parsed here because importing nibabel takes longer than reading and scoring a whole brain scan.
"""

import logging
import math
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import Grid, InputError
from segassay_plugins.codecs._damage import damaged
from segassay_plugins.codecs._placing import checked_grid, stated_spacing

LONGEST_HEADER = 540
UNITS = {1: "m", 2: "mm", 3: "um"}

# For the length of each version's header, the offset and type of the fields that are used.
_LAYOUTS = {
    348: {
        "magic": (344, "S3"),
        "dim": (40, "8i2"),
        "datatype": (70, "i2"),
        "pixdim": (76, "8f4"),
        "vox_offset": (108, "f4"),
        "scaling": (112, "2f4"),
        "xyzt_units": (123, "u1"),
        "form_codes": (252, "2i2"),
        "quatern": (256, "6f4"),
        "srow": (280, "12f4"),
    },
    540: {
        "magic": (4, "S3"),
        "dim": (16, "8i8"),
        "datatype": (12, "i2"),
        "pixdim": (104, "8f8"),
        "vox_offset": (168, "i8"),
        "scaling": (176, "2f8"),
        "xyzt_units": (500, "i4"),
        "form_codes": (344, "2i4"),
        "quatern": (352, "6f8"),
        "srow": (400, "12f8"),
    },
}
_DATA_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_FORM_CODES = range(1, 6)
_LABEL = re.compile(r'<Label Key="(\d{1,18})"[^<>]*>(?:<!\[CDATA\[([^\]]*)\]\]>|([^<]*))</Label>')


@dataclass(frozen=True)
class Header:
    """What a header says about the voxels that follow it."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    extensions: slice
    """The bytes between the header and the voxels."""
    slope: float
    intercept: float
    spacing: tuple[float, ...] | None
    unit: str | None
    grid: Grid | None


def parse_header(start: bytes, path: Path) -> Header:
    """Read the first bytes of an uncompressed file. The sform wins over the qform, as in nibabel."""
    length, order, fields = _fields(start, path)
    dimensions, *sides = fields["dim"]
    shape = tuple(sides[:dimensions])
    if not 1 <= dimensions <= 7 or min(shape) < 1:
        raise damaged(path, "NIfTI", f"it states {dimensions} axes and the shape {shape}")
    if fields["datatype"][0] not in _DATA_TYPES:
        raise InputError(f"{path} holds values of NIfTI type {fields['datatype'][0]}. Save a plain array of numbers.")
    (offset,), (slope, intercept) = fields["vox_offset"], fields["scaling"]
    is_scaled = slope != 0 and math.isfinite(slope)
    if not 0 <= offset < math.inf or 0 < offset < length + 4 or (is_scaled and not math.isfinite(intercept)):
        raise damaged(path, "NIfTI", f"it states the data offset {offset} and the intercept {intercept}")
    spacing = _spacing(fields["pixdim"][1:4], shape, path)
    grid = _grid(fields, min(dimensions, 3), spacing, path)
    if grid and spacing is None:
        spacing = grid.spacing
    elif grid and spacing and not np.allclose(grid.spacing, spacing, rtol=1e-4, atol=0):
        _warn(path, f"pixdim is {spacing}, but its affine has the spacing {grid.spacing}, which is used")
        spacing = grid.spacing
    return Header(
        shape=shape,
        dtype=np.dtype(order + _DATA_TYPES[fields["datatype"][0]]),
        extensions=slice(length + 4, max(int(offset), length + 4)),
        slope=slope if is_scaled else 1.0,
        intercept=intercept if is_scaled else 0.0,
        spacing=spacing,
        unit=UNITS.get(fields["xyzt_units"][0] % 8) if spacing else None,
        grid=grid,
    )


def _fields(start: bytes, path: Path) -> tuple[int, str, dict[str, list[Any]]]:
    """The header's length, its byte order, and the values of each field."""
    for order in "<>":
        (length,) = struct.unpack_from(order + "i", start.ljust(4))
        if length not in _LAYOUTS or len(start) < length:
            continue
        stored = {name: np.frombuffer(start, order + kind, 1, at) for name, (at, kind) in _LAYOUTS[length].items()}
        if stored["magic"][0] not in (b"n+1", b"n+2", b"ni1", b"ni2"):
            break
        fields = {name: values.ravel().tolist() for name, values in stored.items()}
        # The shortest decimal of each 32-bit value: 3.3, and not 3.299999952.
        for name in ("pixdim", "srow"):
            fields[name] = [float(str(value)) for value in stored[name].ravel()]
        return length, order, fields
    raise InputError(f"{path} does not start with a NIfTI header. Copy or save it again.")


def _spacing(sizes: list[float], shape: tuple[int, ...], path: Path) -> tuple[float, ...] | None:
    """Writers often leave the thickness of a lone slice at 0. No distance depends on it."""
    return stated_spacing([size or float(side == 1) for size, side in zip(sizes, shape, strict=False)], path)


def _grid(fields: dict[str, list[Any]], axes: int, spacing: tuple[float, ...] | None, path: Path) -> Grid | None:
    qform_code, sform_code = fields["form_codes"]
    if sform_code in _FORM_CODES:
        affine = np.reshape(fields["srow"], (3, 4))
        return checked_grid(affine[:, 3], affine.T[:axes], path)
    if qform_code not in _FORM_CODES or spacing is None:
        return None
    directions = _rotation(*fields["quatern"][:3]).T
    if fields["pixdim"][0] < 0:
        directions[2] *= -1
    return checked_grid(fields["quatern"][3:], directions[:axes] * np.array(spacing)[:, None], path)


def _rotation(b: float, c: float, d: float) -> Any:
    """The matrix of the unit quaternion (a, b, c, d), as in nifti1_io.c."""
    rest = 1 - (b * b + c * c + d * d)
    a = math.sqrt(rest) if rest > 3e-7 else 0.0  # Less is the rounding error of half a turn.
    matrix = [
        [a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)],
        [2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)],
        [2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c],
    ]
    with np.errstate(invalid="ignore"):
        return np.array(matrix) / (a * a + 1 - rest)


def _warn(path: Path, fault: str) -> None:
    logging.getLogger("segassay").warning("%s has a faulty header: %s.", path, fault)


def class_names(extensions: bytes) -> dict[int, str]:
    """The label table of a Caret extension, as TotalSegmentator and Connectome Workbench write it.

    It is searched and not parsed, because the XML that these programs write is not always well-formed.
    """
    if b"<CaretExtension" not in extensions:
        return {}
    import html

    labels = _LABEL.findall(extensions.decode(errors="replace"))
    return {int(key): literal or html.unescape(escaped) for key, literal, escaped in labels if int(key)}


def label_table(names: Mapping[int, str]) -> bytes:
    """The Caret extension that `class_names` reads."""
    import html

    labels = []
    for label, name in names.items():
        text = html.escape(name) if "]" in name else f"<![CDATA[{name}]]>"
        labels.append(f'<Label Key="{label}" Red="1" Green="1" Blue="1" Alpha="1">{text}</Label>\n')
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<CaretExtension><VolumeInformation Index="0"><LabelTable>\n'
        f"{''.join(labels)}</LabelTable><VolumeType>Label</VolumeType></VolumeInformation></CaretExtension>\n"
    ).encode()
