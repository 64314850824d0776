"""From the positions in a file's header to a mask's grid."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segassay_api import Grid, InputError, Mask, Scan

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


def patient_grid(origin: ArrayLike, steps: ArrayLike, path: Path, space: str = "LPS") -> Grid | None:
    """The grid in RAS, from coordinates that grow towards the sides that `space` names. A plane lies at z = 0."""
    start, moves = np.asarray(origin, float), np.asarray(steps, float)
    to_ras = np.diag([1.0 if side in "RAS" else -1.0 for side in space])[: len(start)]
    with np.errstate(invalid="ignore"):
        return checked_grid(start @ to_ras, moves @ to_ras, path)


def stage_geometry(axes: str, sizes: ArrayLike, centre: ArrayLike, unit: str | None, path: Path) -> dict[str, Any]:
    """The `grid`, `spacing` and `unit` of a microscope's array, from the centre of its first pixel along `axes`."""
    directions = np.eye(3)[["whd".index(letter) for letter in axes]]
    with np.errstate(invalid="ignore"):
        grid = checked_grid(np.asarray(centre) @ directions, np.asarray(sizes)[:, None] * directions, path, "stage")
    return {"grid": grid, "spacing": grid.spacing, "unit": unit or None} if grid else {}


def stated_spacing(sizes: Sequence[float], path: Path) -> tuple[float, ...] | None:
    """The sizes of a pixel, or None and a warning if one of them is no length."""
    if all(0 < abs(size) < math.inf for size in sizes):
        return tuple(abs(size) for size in sizes)
    logging.getLogger("segassay").warning("%s has a faulty header: its spacing %s is unused.", path, tuple(sizes))
    return None


def placed(mask: Mask, grid: Grid | None) -> Mask:
    """The mask with this grid, and the spacing and orientation that follow from it."""
    return replace(mask, grid=grid, spacing=grid.spacing, orientation=grid.orientation) if grid else mask


def as_scan(volume: Mask, path: Path) -> Scan:
    """The values of a file as an image, where they were read like labels. An axis that is not of space goes last."""
    axes = volume.axes or ""
    others = [axis for axis, letter in enumerate(axes) if letter not in "whd"]
    if len(others) > 1:
        raise InputError(f"{path} has shape {volume.shape}, which is more than one volume. Save each in its own file.")
    pixels = np.moveaxis(volume.labels, others[0], -1) if others else volume.labels
    of_space = "".join(letter for letter in axes if letter in "whd")
    return Scan(pixels, of_space, volume.spacing, volume.unit, volume.grid)
