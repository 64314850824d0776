"""What ImageJ and OME-TIFF state about a pixel: its size, its position and the offset of its value."""

import math
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from tifffile import TiffFile

from segassay_api import Grid, Labels, sample_of, unit_ratio, unit_symbol

_WORLD = "whd"
_INCHES = ("inch", "inches", "in")
_PRINT_RESOLUTIONS = (72, 96, 150, 300, 600, 1200)
_MILLIMETRES_PER_INCH = 25.4
_SIGNED_OFFSET = 2**15


@dataclass(frozen=True)
class _Axis:
    size: float
    unit: str
    start: float | None = None
    """Where the first pixel begins, in the same unit."""


def microscope_geometry(file: TiffFile, axes: str) -> dict[str, Any]:
    """The `spacing`, `unit` and `grid` of an array with these axes, if the file gives a size along each."""
    if file.ome_metadata:
        stated = _ome_axes(file.ome_metadata)
    elif file.imagej_metadata:
        stated = _imagej_axes(file.imagej_metadata, file.pages.first.resolution)
    else:
        return {}
    letters = [letter for letter in axes if letter in _WORLD]
    may_be_depth = "?" in axes and "d" not in axes
    if may_be_depth or not all(letter in stated and 0 < stated[letter].size < math.inf for letter in letters):
        return {}
    if _is_print_resolution(stated["w"], is_flat="d" not in axes):
        return {}
    unit = unit_symbol(stated["w"].unit)
    spacing, origin, steps = [], [0.0] * 3, []
    for letter in letters:
        axis = stated[letter]
        ratio = unit_ratio(axis.unit, unit)
        if ratio is None:
            return {}
        # A resolution is stored as a fraction, so that 0.1 would come back as 0.09999999.
        size = float(f"{axis.size * ratio:.6g}")
        spacing.append(size)
        origin[_WORLD.index(letter)] = (axis.start or 0) * ratio + size / 2
        steps.append(tuple(size if other == letter else 0.0 for other in _WORLD))
    is_placed = any(stated[letter].start is not None for letter in letters) and math.isfinite(sum(origin))
    grid = Grid(tuple(origin), tuple(steps), "stage") if is_placed else None
    return {"spacing": tuple(spacing), "unit": unit or None, "grid": grid}


def imagej_offset(file: TiffFile, stored: Labels) -> int:
    """Return what ImageJ has added to each value: it stores the label 1 of a signed 16-bit image as 32,769.

    A script that copies an image's metadata to its mask adds nothing, and that mask's values are all small.
    """
    stated = file.imagej_metadata or {}
    is_signed = [stated.get(key) for key in ("cf", "c0", "c1")] == [0, -_SIGNED_OFFSET, 1]
    return _SIGNED_OFFSET if is_signed and sample_of(stored).max() >= _SIGNED_OFFSET // 2 else 0


def _is_print_resolution(axis: _Axis, *, is_flat: bool) -> bool:
    """ImageJ and Bio-Formats turn a picture's dots per inch into a pixel size, in inches or in another unit."""
    if axis.unit.lower() in _INCHES:
        return True
    millimetres = axis.size * (unit_ratio(axis.unit, "mm") or 0)
    return is_flat and any(
        math.isclose(millimetres * dots, _MILLIMETRES_PER_INCH, rel_tol=1e-4) for dots in _PRINT_RESOLUTIONS
    )


def _ome_axes(description: str) -> dict[str, _Axis]:
    pixels = ElementTree.fromstring(description).find(".//{*}Pixels")
    if pixels is None:
        return {}
    plane = pixels.find("{*}Plane[@TheZ='0']")
    position = {} if plane is None else plane.attrib
    axes = {}
    for letter, name in zip(_WORLD, "XYZ", strict=True):
        if f"PhysicalSize{name}" not in pixels.attrib:
            continue
        unit = pixels.get(f"PhysicalSize{name}Unit", "um")
        ratio = unit_ratio(position.get(f"Position{name}Unit", unit), unit)
        start = float(position[f"Position{name}"]) * ratio if ratio and f"Position{name}" in position else None
        axes[letter] = _Axis(float(pixels.attrib[f"PhysicalSize{name}"]), unit, start)
    return axes


def _imagej_axes(stated: dict[str, Any], resolution: tuple[float, float]) -> dict[str, _Axis]:
    unit = str(stated.get("unit", ""))
    if not all(resolution) or (unit in ("", "pixel", "pixels") and "spacing" not in stated):
        return {}
    # ImageJ leaves out a step of 1 between slices.
    sizes = (1 / resolution[0], 1 / resolution[1], abs(float(stated.get("spacing", 1))))
    axes = {}
    for letter, name, size in zip(_WORLD, "xyz", sizes, strict=True):
        # Its origin is the pixel at which the coordinate is 0.
        start = -float(stated[f"{name}origin"]) * size if f"{name}origin" in stated else None
        axes[letter] = _Axis(size, str(stated.get(f"{name}unit", unit)), start)
    return axes
