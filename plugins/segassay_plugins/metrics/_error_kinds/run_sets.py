"""Set operations on runs of pixels. They cost as much as the masks' outlines, and not as much as their areas."""

import numpy as np

from segassay_api import Integers, RunTable
from segassay_api.jit import kernel


@kernel
def split(runs: RunTable, by: RunTable) -> tuple[RunTable, RunTable]:
    """Return the parts of `runs` that lie inside `by`, and the parts that lie outside it."""
    inside, outside = np.empty((len(runs) + len(by), 4), np.int32), np.empty((len(runs) + len(by), 4), np.int32)
    inside_count = outside_count = first = 0
    for run in range(len(runs)):
        z, y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        line = _line_key(runs, run)
        while first < len(by) and (
            _line_key(by, first) < line or (_line_key(by, first) == line and by[first, 3] <= start)
        ):
            first += 1
        other = first
        while other < len(by) and _line_key(by, other) == line and by[other, 2] < stop:
            outside_count = _append(outside, outside_count, z, y, start, by[other, 2])
            inside_count = _append(inside, inside_count, z, y, max(start, by[other, 2]), min(stop, by[other, 3]))
            start = by[other, 3]
            other += 1
        outside_count = _append(outside, outside_count, z, y, start, stop)
    return inside[:inside_count], outside[:outside_count]


@kernel
def area(runs: RunTable) -> int:
    """Return the number of pixels in these runs."""
    pixels = 0
    for run in range(len(runs)):
        pixels += runs[run, 3] - runs[run, 2]
    return pixels


@kernel
def box_around(first: RunTable, second: RunTable, shape: Integers) -> Integers:
    """Return the box that holds both sets with a margin of one pixel, as far as an image of this shape reaches.

    A box has two rows: its first plane, line and pixel, and those after its last.
    """
    box = np.empty((2, 3), np.int64)
    for axis in range(3):
        low, high = shape[axis], 0
        for runs in (first, second):
            for run in range(len(runs)):
                low, high = min(low, runs[run, axis]), max(high, runs[run, 3] if axis == 2 else runs[run, axis] + 1)
        box[0, axis], box[1, axis] = max(low - 1, 0), min(high + 1, shape[axis])
    return box


@kernel
def lines_of(box: Integers) -> RunTable:
    """Return all pixels of a box."""
    runs, count = np.empty(((box[1, 0] - box[0, 0]) * (box[1, 1] - box[0, 1]), 4), np.int32), 0
    for z in range(box[0, 0], box[1, 0]):
        for y in range(box[0, 1], box[1, 1]):
            count = _append(runs, count, z, y, box[0, 2], box[1, 2])
    return runs


@kernel
def line_starts(runs: RunTable, box: Integers) -> Integers:
    """Return the row of the first run of each line of a box, and then the number of runs."""
    height = box[1, 1] - box[0, 1]
    starts = np.zeros((box[1, 0] - box[0, 0]) * height + 1, np.int64)
    for run in range(len(runs)):
        starts[(runs[run, 0] - box[0, 0]) * height + runs[run, 1] - box[0, 1] + 1] += 1
    for line in range(1, len(starts)):
        starts[line] += starts[line - 1]
    return starts


@kernel
def near(
    runs: RunTable, targets: RunTable, starts: Integers, box: Integers, reach: Integers, room: int
) -> tuple[RunTable, Integers, int]:
    """Find the parts of `runs` that lie near `targets`. Return them, the run that each comes from, and their number.

    Args:
        starts: The targets' `line_starts`.
        reach: A row for each line that counts as near: its offset in planes and in lines, and how many pixels to
            either side count. With the nearest lines first, most runs are settled after one or two.
        room: The most parts to return. If their number is larger, call again with more room.
    """
    found, sources = np.empty((room + 1, 4), np.int32), np.empty(room + 1, np.int64)
    covered = np.zeros(box[1, 2] + 1, np.uint8)
    height, count = box[1, 1] - box[0, 1], 0
    for run in range(len(runs)):
        z, y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        left, right = int(np.int64(start)), int(np.int64(stop))  # All that is outside left:right is near.
        has_islands = False
        for step in range(len(reach)):
            plane, line, width = z + reach[step, 0] - box[0, 0], y + reach[step, 1] - box[0, 1], reach[step, 2]
            if plane < 0 or plane >= box[1, 0] - box[0, 0] or line < 0 or line >= height:
                continue
            end = starts[plane * height + line + 1]
            target = _first_to_end_after(targets, starts[plane * height + line], end, left - width)
            while target < end and targets[target, 2] - width < right:
                low, high = targets[target, 2] - width, targets[target, 3] + width
                if low <= left:
                    left = max(left, high)
                elif high >= right:
                    right = low
                else:
                    has_islands = True
                    for x in range(low, high):
                        covered[x] = 1
                target += 1
            if left >= right:
                break
        begun = int(np.int64(start))
        if left < right:
            x = left
            while x < right:
                if not covered[x]:
                    sources[min(count, room)] = run
                    count += _append(found, min(count, room), z, y, begun, x) - min(count, room)
                    x = x if has_islands else right - 1
                    begun = x + 1
                x += 1
        sources[min(count, room)] = run
        count += _append(found, min(count, room), z, y, begun, stop) - min(count, room)
        if has_islands:
            for x in range(start, stop):
                covered[x] = 0
    return found[:count], sources[:count], count


@kernel(inline="always")
def _line_key(runs: RunTable, run: int) -> int:
    return int((np.int64(runs[run, 0]) << 32) + runs[run, 1])


@kernel(inline="always")
def _first_to_end_after(runs: RunTable, low: int, high: int, x: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if runs[middle, 3] <= x:
            low = middle + 1
        else:
            high = middle
    return low


@kernel(inline="always")
def _append(runs: RunTable, count: int, z: int, y: int, start: int, stop: int) -> int:
    """Write a run after the first `count`, and return the new count. An empty run is not counted."""
    if start >= stop:
        return count
    runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = z, y, start, stop
    return count + 1
