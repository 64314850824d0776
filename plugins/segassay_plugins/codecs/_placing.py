"""From the positions in a file's header to a mask's grid."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from segassay_api import Grid, Mask, Scan

_FLATTEST = 1e-6


def checked_grid(origin: ArrayLike, steps: ArrayLike, path: Path, space: str = "RAS") -> Grid | None:
    """The grid with a row of `steps` for each axis, or None and a warning if it gives pixels no distinct places."""
    # Adding 0 turns -0.0 into 0.0.
    start, moves = np.asarray(origin, float) + 0, np.asarray(steps, float) + 0
    with np.errstate(all="ignore"):
        directions = moves / np.linalg.norm(moves, axis=1, keepdims=True)
        is_sound = np.isfinite(start).all() and np.linalg.det(directions @ directions.T) > _FLATTEST
    if not is_sound:
        logging.getLogger("segassay").warning("%s has a faulty header: its position is impossible and is unused.", path)
        return None
    return Grid(tuple(start.tolist()), tuple(map(tuple, moves.tolist())), space)


def placed(mask: Mask, grid: Grid | None) -> Mask:
    """The mask with this grid, and the spacing and orientation that follow from it."""
    return replace(mask, grid=grid, spacing=grid.spacing, orientation=grid.orientation) if grid else mask


def as_scan(volume: Mask) -> Scan:
    """The values of a file as an image, where they were read like labels."""
    return Scan(volume.labels, volume.axes, volume.spacing, volume.unit, volume.grid)
