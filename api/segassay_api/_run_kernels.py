"""The compiled loops behind `Pair.runs`."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api.arrays import Integers, Labels
from segassay_api.jit import kernel
from segassay_api.runs import RunTable


@kernel
def find_runs(volume: Labels) -> tuple[RunTable, Labels]:
    """Return the runs of equal values other than 0, and the value of each."""
    depth, height, width = volume.shape
    table, values = np.empty((1024 + width, 4), np.int32), np.empty(1024 + width, volume.dtype)
    used = line = 0
    while True:
        line, used = _add_runs(volume, line, table, values, used)
        if line == depth * height:
            return table[:used], values[:used]
        larger, more = np.empty((2 * len(table), 4), np.int32), np.empty(2 * len(table), volume.dtype)
        for k in range(used):
            more[k] = values[k]
            for column in range(4):
                larger[k, column] = table[k, column]
        table, values = larger, more


@kernel
def _add_runs(volume: Labels, line: int, table: RunTable, values: Labels, used: int) -> tuple[int, int]:
    """Go on from `line` until the table may fill up. Return the next line, and the rows in use."""
    depth, height, width = volume.shape
    ends = np.zeros((width + 7) // 8 * 8, np.uint8)
    words = ends.view(np.uint64)
    ends[width - 1] = 1
    while line < depth * height and used + width <= len(table):
        z, y = divmod(line, height)
        pixels = volume[z, y]
        line += 1
        changes = np.uint8(0)
        for x in range(width - 1):  # This loop is vectorised, so pixels inside a run cost almost nothing.
            ends[x] = pixels[x] != pixels[x + 1]
            changes |= ends[x]
        if not changes and not pixels[0]:
            continue
        start = 0
        for word in range(len(words)):
            flags = words[word]
            while flags:
                stop = 8 * word + (int(np.int64(trailing_zeros(flags))) >> 3) + 1
                flags &= flags - np.uint64(1)
                if pixels[start]:
                    table[used, 0], table[used, 1], table[used, 2], table[used, 3] = z, y, start, stop
                    values[used] = pixels[start]
                    used += 1
                start = stop
    return line, used


@kernel
def joined_runs(table: RunTable, rows: Integers) -> RunTable:
    """These rows of the table, with runs that touch joined into one."""
    joined = np.empty((len(rows), 4), np.int32)
    last = -1
    for row in rows:
        z, y, start = table[row, 0], table[row, 1], table[row, 2]
        if last < 0 or joined[last, 3] != start or joined[last, 1] != y or joined[last, 0] != z:
            last += 1
            joined[last, 0], joined[last, 1], joined[last, 2] = z, y, start
        joined[last, 3] = table[row, 3]
    return joined[: last + 1]
