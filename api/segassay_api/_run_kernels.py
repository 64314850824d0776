"""The compiled loops behind `Pair.runs`."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api.arrays import Integers, Labels, RunTable
from segassay_api.jit import kernel

_BATCH = 1 << 20


def find_runs(volume: Labels) -> tuple[RunTable, Labels]:
    """Return the runs of equal values other than 0, and the value of each."""
    depth, height, width = volume.shape
    tables, values, line = [], [], 0
    while line < depth * height:
        room = min(volume.size, _BATCH) + width
        table, found = np.empty((room, 4), np.int32), np.empty(room, volume.dtype)
        line, used = _add_runs(volume, line, table, found)
        tables.append(table[:used])
        values.append(found[:used])
    return (tables[0], values[0]) if len(tables) == 1 else (np.concatenate(tables), np.concatenate(values))


@kernel
def _add_runs(volume: Labels, line: int, table: RunTable, values: Labels) -> tuple[int, int]:
    """Go on from `line` until the table may fill up. Return the next line, and the rows in use."""
    depth, height, width = volume.shape
    ends = np.zeros((width + 7) // 8 * 8, np.uint8)
    words = ends.view(np.uint64)
    ends[width - 1] = 1
    used = 0
    while line < depth * height and used + width <= len(table):
        z, y = divmod(line, height)
        pixels = volume[z, y]
        line += 1
        # Both loops are vectorised, so empty lines and the pixels inside a run cost almost nothing.
        held = pixels[0]
        for x in range(width):
            held |= pixels[x]
        if not held:
            continue
        for x in range(width - 1):
            ends[x] = pixels[x] != pixels[x + 1]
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
