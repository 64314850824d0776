"""Finding the connected pieces of a mask, and where two masks meet."""

from typing import NamedTuple

import numpy as np

from segassay_api import Integers, RunTable
from segassay_api.jit import kernel
from segassay_plugins._union_find import unite


class Pieces(NamedTuple):
    """The connected pieces of one mask, numbered from 0 in the order of their first runs."""

    of_run: Integers
    """The piece to which each run belongs."""
    sizes: Integers
    """The pixels in each piece."""
    low: Integers
    """For each piece, its first plane, line and pixel."""
    high: Integers
    """For each piece, the plane, line and pixel after its last."""


def pieces_of(runs: RunTable, connectivity: int = 3) -> Pieces:
    """Split a mask. `connectivity` is how many coordinates of two neighbours may differ: 1, 2 or 3 for the 6-, 18-
    and 26-neighbourhood. In 2-D, 1 is the 4-neighbourhood and anything more the 8-neighbourhood."""
    of_run, count = number_pieces(runs, connectivity)
    return Pieces(of_run, *_measure_pieces(runs, of_run, count))


@kernel
def number_pieces(runs: RunTable, connectivity: int) -> tuple[Integers, int]:
    """Return the piece of each run, and how many pieces there are. Other kernels can call this."""
    parents = np.arange(len(runs))
    for dz, dy in ((0, -1), (-1, -1), (-1, 0), (-1, 1)):
        differing = abs(dz) + abs(dy)
        if differing > connectivity:
            continue
        reach = 1 if differing < connectivity else 0
        first = 0
        for run in range(len(runs)):
            z, y, start, stop = runs[run, 0] + dz, runs[run, 1] + dy, runs[run, 2] - reach, runs[run, 3] + reach
            while _ends_before(runs, first, z, y, start):
                first += 1
            other = first
            while runs[other, 0] == z and runs[other, 1] == y and runs[other, 2] < stop:
                unite(parents, run, other)
                other += 1
    count = 0
    for run in range(len(runs)):  # A parent comes before its children, so it already holds its piece's number.
        is_root = parents[run] == run
        parents[run] = count if is_root else parents[parents[run]]
        count += is_root
    return parents, count


@kernel(inline="always")
def _ends_before(runs: RunTable, run: int, z: int, y: int, x: int) -> bool:
    if runs[run, 0] != z:
        return bool(runs[run, 0] < z)
    if runs[run, 1] != y:
        return bool(runs[run, 1] < y)
    return bool(runs[run, 3] <= x)


@kernel
def _measure_pieces(runs: RunTable, of_run: Integers, count: int) -> tuple[Integers, Integers, Integers]:
    sizes = np.zeros(count, np.int64)
    low, high = np.zeros((count, 3), np.int64), np.zeros((count, 3), np.int64)
    for run in range(len(runs)):
        piece = of_run[run]
        for axis in range(3):
            start = runs[run, axis]
            low[piece, axis] = min(low[piece, axis], start) if sizes[piece] else start
            high[piece, axis] = max(high[piece, axis], runs[run, 3] if axis == 2 else start + 1)
        sizes[piece] += runs[run, 3] - runs[run, 2]
    return sizes, low, high


@kernel
def meetings(first: RunTable, second: RunTable) -> tuple[Integers, Integers, Integers]:
    """For each two runs that share pixels: the row in `first`, the row in `second`, and how many they share."""
    most = len(first) + len(second)
    rows, other_rows, shared = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    used = start = 0
    for row in range(len(first)):
        z, y, left, right = first[row, 0], first[row, 1], first[row, 2], first[row, 3]
        while start < len(second) and _ends_before(second, start, z, y, left):
            start += 1
        other = start
        while other < len(second) and second[other, 0] == z and second[other, 1] == y and second[other, 2] < right:
            rows[used], other_rows[used] = row, other
            shared[used] = min(right, second[other, 3]) - max(left, second[other, 2])
            used += 1
            other += 1
    return rows[:used], other_rows[:used], shared[:used]
