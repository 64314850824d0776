"""Between coordinates on a map and the pixels of a georeferenced raster."""

import re
from pathlib import Path

import numpy as np

from segassay_api import Floats, Grid, InputError, Mask, missing_extra

LONGITUDE_LATITUDE = "EPSG:4326"
_DIGITS = 7
"""Pixel positions are rounded, so that the rounding of large map coordinates cannot move an edge across a centre."""


def is_on_map(mask: Mask) -> bool:
    """Whether a mask is a georeferenced raster."""
    return mask.grid is not None and mask.grid.space.startswith(("EPSG:", "custom:", "map"))


def crs_named(member: object, path: Path) -> str | None:
    """Return the coordinate system in a GeoJSON file's `crs` member, as in "EPSG:32616"."""
    if not member:
        return None
    if re.search("CRS:?84", str(member), re.IGNORECASE):
        return LONGITUDE_LATITUDE
    if code := re.search(r"EPSG\D.*?(\d{4,6})\b", str(member), re.IGNORECASE):
        return f"EPSG:{code[1]}"
    raise InputError(f"{path} names its coordinate system as {member!r:.80}. Save it with an EPSG code.")


def map_to_pixels(points: Floats, crs: str | None, canvas: Mask, path: Path) -> Floats:
    """Return where points on a map lie on a raster, in pixels from its top left corner.

    Without a `crs` they are longitudes and latitudes, as the standard says, unless they are too large for that.
    """
    grid = canvas.grid
    if grid is None or not is_on_map(canvas):
        raise InputError(
            f"{path} has coordinates on a map ({crs}), but the other side has no place on one. "
            "Give a GeoTIFF of the same pixels with --images."
        )
    has_code = grid.space.startswith("EPSG:")
    if crs is None and has_code and (np.abs(points) <= (180, 90)).all():
        crs = LONGITUDE_LATITUDE
    if crs not in (None, grid.space) and len(points):
        if not has_code:
            raise InputError(f"{path} is in {crs}, but the raster has no EPSG code. Reproject the raster to {crs}.")
        points = _reprojected(points, str(crs), grid.space, path)
    corner, steps = _affine(grid)
    return ((points - corner) @ np.linalg.inv(steps)).round(_DIGITS)


def pixels_to_map(points: Floats, grid: Grid) -> Floats:
    """Return where points, in pixels from a raster's top left corner, lie on its map."""
    corner, steps = _affine(grid)
    return points @ steps + corner


def _affine(grid: Grid) -> tuple[Floats, Floats]:
    """The place of the raster's top left corner, and the moves to the next column and the next row."""
    steps = np.array(grid.steps[::-1], np.float64)
    return np.array(grid.origin) - steps.sum(axis=0) / 2, steps


def _reprojected(points: Floats, crs: str, target: str, path: Path) -> Floats:
    try:
        from pyproj import Transformer
        from pyproj.exceptions import ProjError
    except ModuleNotFoundError:
        raise missing_extra(f"{path} is in {crs}, and the raster in {target}. Reprojecting it", "geo") from None
    try:
        transformer = Transformer.from_crs(crs, target, always_xy=True)
    except ProjError:
        raise InputError(f"{path} is in {crs}, which cannot be turned into {target}. Check both codes.") from None
    moved = np.column_stack(transformer.transform(*points.T.tolist()))
    if not np.isfinite(moved).all():
        raise InputError(f"{path} has points that are not in {crs}. Correct its `crs`, and give x before y.")
    return moved
