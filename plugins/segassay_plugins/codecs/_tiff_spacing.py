"""The size of a pixel, as ImageJ and OME-TIFF state it. A plain resolution in dots an inch is not one."""

from typing import Any
from xml.etree import ElementTree

from tifffile import TiffFile

Spacing = tuple[tuple[float, ...] | None, str | None]

_MICRONS = ("micron", "microns", "µm", "μm", "\\u00b5m")
_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "pm": 1e-12}


def stated_spacing(file: TiffFile, dimensions: int) -> Spacing:
    """The spacing along the array's axes, and its unit."""
    if file.ome_metadata:
        sizes = _ome_sizes(file.ome_metadata)
    elif file.imagej_metadata:
        sizes = _imagej_sizes(file.imagej_metadata, file.pages.first.resolution)
    else:
        return None, None
    return _in_one_unit([sizes.get(axis) for axis in "ZYX"[-dimensions:]])


def _ome_sizes(description: str) -> dict[str, tuple[float, str]]:
    pixels = ElementTree.fromstring(description).find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    return {
        axis: (float(stated[f"PhysicalSize{axis}"]), stated.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "ZYX"
        if f"PhysicalSize{axis}" in stated
    }


def _imagej_sizes(stated: dict[str, Any], resolution: tuple[float, float]) -> dict[str, tuple[float, str]]:
    unit = str(stated.get("unit", ""))
    if not all(resolution) or (unit in ("", "pixel", "pixels") and "spacing" not in stated):
        return {}
    sizes = {"X": (1 / resolution[0], unit), "Y": (1 / resolution[1], str(stated.get("yunit", unit)))}
    # ImageJ leaves out a step of 1 between slices. Frames in time have no step.
    if "slices" in stated or "spacing" in stated:
        sizes["Z"] = (abs(float(stated.get("spacing", 1))), str(stated.get("zunit", unit)))
    return sizes


def _in_one_unit(sizes: list[tuple[float, str] | None]) -> Spacing:
    known = [(size[0], "um" if size[1].lower() in _MICRONS else size[1]) for size in sizes if size and size[0] > 0]
    units = {unit for _, unit in known}
    if len(known) < len(sizes) or (len(units) > 1 and not units <= _METRES.keys()):
        return None, None
    unit = known[-1][1]
    # A resolution is stored as a fraction, so that 0.1 would come back as 0.09999999.
    spacing = tuple(float(f"{size * _METRES.get(own, 1) / _METRES.get(unit, 1):.6g}") for size, own in known)
    return spacing, unit or None
