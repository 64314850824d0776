"""GeoTIFF's tags: where a raster lies on a map, and which of its pixels hold no data."""

import math
import zlib
from pathlib import Path
from typing import Any, cast

import numpy as np
from tifffile import TiffFile, TiffTags

from segassay_api import Bools, Grid, Mask, in_blocks
from segassay_plugins.codecs._placing import checked_grid
from segassay_plugins.codecs._tiff_tiles import in_tiles

_PIXEL_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS, _KEY_NUMBERS, _NODATA = 33550, 33922, 34264, 34735, 34736, 42113
_MODEL, _RASTER_TYPE, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _LINEAR_UNIT = 1024, 1025, 2048, 3072, 3076
_PROJECTED, _GEOGRAPHIC = 1, 2
_PIXEL_IS_AREA, _PIXEL_IS_POINT = 1, 2
_USER_DEFINED = 32767
_UNITS = {9001: "m", 9002: "ft", 9003: "us-ft", 9036: "km"}
_UNIT_CODES = {unit: code for code, unit in _UNITS.items()}
_UTM_ZONES = range(32601, 32761)

Tag = tuple[int, str, int, Any, bool]


def map_geometry(file: TiffFile, axes: str, path: Path) -> dict[str, Any]:
    """The `grid`, `spacing` and `unit` of a georeferenced raster. Degrees are no spacing, as they vary in length."""
    tags = file.pages.first.tags
    transform = _transform(tags)
    if transform is None or axes.replace("c", "") != "hw":
        return {}
    corner, steps = transform
    keys = _keys(tags)
    origin = corner if keys.get(_RASTER_TYPE) == _PIXEL_IS_POINT else corner + steps.sum(axis=0) / 2
    is_projected = _PROJECTED_CRS in keys or _GEOGRAPHIC_CRS not in keys
    in_degrees = keys.get(_MODEL, _PROJECTED if is_projected else _GEOGRAPHIC) == _GEOGRAPHIC
    grid = checked_grid(origin, steps, path, _crs(keys, in_degrees=in_degrees))
    if grid is None or in_degrees:
        return {"grid": grid}
    unit = _UNITS.get(keys.get(_LINEAR_UNIT, 0), "m" if keys.get(_PROJECTED_CRS) in _UTM_ZONES else None)
    return {"grid": grid, "spacing": grid.spacing, "unit": unit}


def _transform(tags: TiffTags) -> tuple[Any, Any] | None:
    """The map position of raster position (0, 0), and the steps to the next row and the next column."""
    if _TRANSFORMATION in tags:
        matrix = np.reshape(tags[_TRANSFORMATION].value, (4, 4))
        return matrix[:2, 3], matrix[:2, 1::-1].T
    if _PIXEL_SCALE not in tags or _TIE_POINTS not in tags:
        return None
    width, height = tags[_PIXEL_SCALE].value[:2]
    column, row, _, x, y = tags[_TIE_POINTS].value[:5]
    return np.array([x - column * width, y + row * height]), np.array([[0, -height], [width, 0]])


def _keys(tags: TiffTags) -> dict[int, Any]:
    """The keys that hold numbers. Those that hold text only describe the coordinate system in words."""
    directory, numbers = tags.valueof(_KEYS, ()), np.atleast_1d(tags.valueof(_KEY_NUMBERS, ())).tolist()
    keys = {}
    for key, location, count, value in np.reshape(directory, (-1, 4))[1:].tolist():
        if location == 0:
            keys[key] = value
        elif location == _KEY_NUMBERS:
            keys[key] = tuple(f"{number:.9g}" for number in numbers[value : value + count])
    return keys


def _crs(keys: dict[int, Any], *, in_degrees: bool) -> str:
    code = keys.get(_GEOGRAPHIC_CRS if in_degrees else _PROJECTED_CRS)
    if code and code != _USER_DEFINED:
        return f"EPSG:{code}"
    definition = sorted((key, value) for key, value in keys.items() if key >= _GEOGRAPHIC_CRS and key != _LINEAR_UNIT)
    return f"custom:{zlib.crc32(repr(definition).encode()):08x}" if definition else "map"


def _nodata(file: TiffFile) -> float | None:
    stated = str(file.pages.first.tags.valueof(_NODATA, "")).strip()
    return float(stated) if stated else None


def restore_nodata(file: TiffFile) -> None:
    """Make absent tiles hold the nodata value. tifffile replaces -3.4e38, the usual one for floats, by 0."""
    page, nodata = file.pages.first, _nodata(file)
    if nodata is not None and page.dtype == np.float32 and abs(nodata) <= float(np.finfo(np.float32).max):
        page.nodata = nodata


def stated_void(file: TiffFile, mask: Mask, path: Path) -> Bools | None:
    """The pixels that hold the file's nodata value, or that its mask page or its alpha band hides."""
    labels = mask.labels
    void: Any = np.False_
    if (nodata := _nodata(file)) is not None:
        with np.errstate(over="ignore"):
            void = np.isnan(labels) if math.isnan(nodata) else labels == (int(nodata) if nodata % 1 == 0 else nodata)
    if mask.void is not None:
        void = void | mask.void
    for series in file.series[1:]:
        if series.keyframe.is_mask and series.shape == labels.shape:
            shown: Any = in_tiles(file, series, path) if in_blocks(labels) else None
            void = void | ((series.asarray(maxworkers=1) if shown is None else shown) == 0)
    if in_blocks(void):  # Only a pass over it could tell whether it is empty.
        return cast(Bools, void)
    return np.asarray(void) if void.any() else None


def map_tags(mask: Mask) -> list[Tag]:
    """The tags with which other programs place a mask on its map, and leave out its void."""
    tags: list[Tag] = []
    if mask.grid and len(mask.grid.origin) == mask.labels.ndim == 2:
        tags += [_transformation_tag(mask.grid), *_key_tags(mask, mask.grid.space)]
    if mask.void is not None and mask.void.any():
        nodata = mask.labels[mask.void][0]
        if np.array_equal(mask.labels == nodata, mask.void):
            tags.append((_NODATA, "s", 0, str(int(nodata)), True))
    return tags


def _transformation_tag(grid: Grid) -> Tag:
    matrix = np.diag([0.0, 0, 0, 1])
    matrix[:2, 1::-1] = np.transpose(grid.steps)
    matrix[:2, 3] = grid.origin - np.sum(grid.steps, axis=0) / 2
    return _TRANSFORMATION, "d", 16, matrix.ravel().tolist(), True


def _key_tags(mask: Mask, space: str) -> list[Tag]:
    if not space.startswith("EPSG:"):
        return []
    code = int(space.removeprefix("EPSG:"))
    if mask.spacing is None and code not in _UTM_ZONES:
        keys = {_MODEL: _GEOGRAPHIC, _RASTER_TYPE: _PIXEL_IS_AREA, _GEOGRAPHIC_CRS: code}
    else:
        keys = {_MODEL: _PROJECTED, _RASTER_TYPE: _PIXEL_IS_AREA, _PROJECTED_CRS: code}
        if mask.unit in _UNIT_CODES:
            keys[_LINEAR_UNIT] = _UNIT_CODES[mask.unit]
    directory = [1, 1, 0, len(keys)]
    for key, value in keys.items():
        directory += [key, 0, 1, value]
    return [(_KEYS, "H", len(directory), directory, True)]
