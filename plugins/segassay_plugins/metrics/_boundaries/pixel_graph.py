"""Which predicted boundary pixels lie close enough to which true ones."""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, InputError, Integers
from segassay_api.jit import kernel

Indices: TypeAlias = NDArray[np.int32]

MAX_LINKS = 2**27


class Links(NamedTuple):
    """A sparse matrix with a row for each true pixel and a column for each predicted one, both in reading order."""

    starts: Integers
    """Where each row begins in the other two arrays, and where the last one ends."""
    columns: Indices
    costs: Indices
    """Distances in hundredths of a pixel, as the Berkeley benchmark rounds them."""


class Neighbourhoods:
    """A predicted boundary map, indexed so that the pixels near any point are quick to list."""

    def __init__(self, boundaries: Bools) -> None:
        self._height, self._width = boundaries.shape
        self._xs = np.flatnonzero(boundaries) % self._width
        self._before = _count_before(boundaries.ravel())
        self.size = len(self._xs)

    def links(self, ys: Integers, xs: Integers, radius: float) -> Links:
        """Link the true pixels at these places to the predicted ones within `radius`."""
        half_widths, costs = _disc(radius, self._height, self._width)
        where = (ys, xs, self._before, self._height, self._width, half_widths)
        starts = _row_starts(*where)
        if starts[-1] > MAX_LINKS:
            raise InputError(
                f"The boundaries are too dense to match: {starts[-1]:,} pairs of pixels lie within the tolerance, "
                f"over the limit of {MAX_LINKS:,}. Lower it (boundary_f:tolerance=...), or choose other metrics (-m)."
            )
        links = Links(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32))
        _fill(*where, self._xs, costs, links)
        return links

    @property
    def density(self) -> float:
        """The share of the image that is predicted as boundary."""
        return float(self.size / (self._height * self._width))


@lru_cache(maxsize=8)
def _disc(radius: float, height: int, width: int) -> tuple[Integers, Indices]:
    """For a quarter of a disc, how far each of its rows reaches, and the cost of each offset."""
    radius += 1e-9  # A whole number of pixels must survive the trip through a share of the diagonal.
    down, across = (np.arange(min(int(radius) + 1, side)) for side in (height, width))
    distances = np.hypot(down[:, None], across)
    return (distances <= radius).sum(axis=1) - 1, np.rint(100 * distances).astype(np.int32)


@kernel
def _count_before(flags: Bools) -> Indices:
    before = np.empty(len(flags) + 1, np.int32)
    before[0] = count = 0
    for index in range(len(flags)):
        count += flags[index]
        before[index + 1] = count
    return before


@kernel(inline="always")
def _span(before: Indices, width: int, y: int, x: int, half_width: int) -> tuple[int, int]:
    """The pixels of one image row are numbered consecutively, so those near x form a range."""
    left, right = max(0, x - half_width), min(width, x + half_width + 1)
    return before[np.uint64(y * width + left)], before[np.uint64(y * width + right)]


@kernel
def _row_starts(
    ys: Integers, xs: Integers, before: Indices, height: int, width: int, half_widths: Integers
) -> Integers:
    starts = np.empty(len(ys) + 1, np.int64)
    starts[0] = count = 0
    for row in range(len(ys)):
        for y in range(max(0, ys[row] - len(half_widths) + 1), min(height, ys[row] + len(half_widths))):
            first, end = _span(before, width, y, xs[row], half_widths[abs(y - ys[row])])
            count += end - first
        starts[row + 1] = count
    return starts


@kernel
def _fill(
    ys: Integers,
    xs: Integers,
    before: Indices,
    height: int,
    width: int,
    half_widths: Integers,
    predicted_xs: Integers,
    offset_costs: Indices,
    links: Links,
) -> None:
    starts, columns, costs = links
    for row in range(len(ys)):
        link, x = starts[row], xs[row]
        if link == starts[row + 1]:
            continue
        for y in range(max(0, ys[row] - len(half_widths) + 1), min(height, ys[row] + len(half_widths))):
            down = abs(y - ys[row])
            first, end = _span(before, width, y, x, half_widths[down])
            for column in range(first, end):
                columns[np.uint64(link)] = column
                costs[np.uint64(link)] = offset_costs[down, abs(predicted_xs[np.uint64(column)] - x)]
                link += 1
