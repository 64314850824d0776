"""The Betti numbers of a mask: its pieces, loops and cavities."""

import numpy as np

from segassay_api import RunTable
from segassay_plugins.metrics._bits import Bits, count, shifted
from segassay_plugins.metrics._pieces.components import pieces_of
from segassay_plugins.metrics._pieces.painting import bounds, painted, runs_of


def betti_numbers(runs: RunTable, is_volume: bool) -> tuple[int, int, int]:
    """Pixels of the mask connect by their corners, and those of the background by their sides."""
    if not len(runs):
        return 0, 0, 0
    low, high = bounds(runs, runs)
    border = np.array([1, is_volume, 1])
    origin, size = low - border, high - low + 2 * border
    mask = painted(runs, origin, size)
    pieces, cavities = len(pieces_of(runs).sizes), 0
    if is_volume:
        whole_line = painted(np.array([[0, 0, 0, size[2]]], np.int32), 0 * size, np.array([1, 1, size[2]]))
        cavities = len(pieces_of(runs_of(whole_line & ~mask, origin), 1).sizes) - 1
    euler = _euler_characteristic(mask, (0, 1, 2) if is_volume else (0, 2))
    return pieces, pieces + cavities - euler, cavities


def _euler_characteristic(cells: Bits, axes: tuple[int, ...]) -> int:
    """Corners - edges + faces - cubes of the union of closed pixels.

    Along each axis a cell is either the inside of a pixel, or the wall between two of which either is set.
    """
    if not axes:
        return count(cells)
    walls = cells | shifted(cells, axes[0], 1)
    return _euler_characteristic(walls, axes[1:]) - _euler_characteristic(cells, axes[1:])
