"""The loops over corners and runs. A run is a row, its first column, and the column after its last."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Floats, Integers
from segassay_api.jit import kernel


@kernel
def _row_after(y: float, height: int, top_is_inside: bool) -> int:
    """The first row whose centre is below `y`, or at it if a top edge is inside."""
    y = min(max(y, -1.0), height + 1.0)
    row = math.ceil(y - 0.5) if top_is_inside else math.floor(y + 0.5)
    return min(max(row, 0), height)


@kernel
def count_crossings(points: Floats, rings: Integers, height: int, top_is_inside: bool) -> Integers:
    """Return how often each ring crosses the middle of a row. Ring `k` is `points[rings[k] : rings[k + 1]]`."""
    counts = np.zeros(len(rings) - 1, np.int64)
    for ring in range(len(counts)):
        previous = rings[ring + 1] - 1
        for corner in range(rings[ring], rings[ring + 1]):
            start = _row_after(points[previous, 1], height, top_is_inside)
            counts[ring] += abs(_row_after(points[corner, 1], height, top_is_inside) - start)
            previous = corner
    return counts


@kernel
def list_crossings(
    points: Floats, rings: Integers, size: tuple[int, int], top_is_inside: bool, crossings: Integers
) -> None:
    """Write each crossing, ring after ring, as its row times 2³² plus the first column whose centre is right of it."""
    height, width = size
    count = 0
    for ring in range(len(rings) - 1):
        previous = rings[ring + 1] - 1
        for corner in range(rings[ring], rings[ring + 1]):
            upper, lower = (previous, corner) if points[previous, 1] < points[corner, 1] else (corner, previous)
            x0, y0, x1, y1 = points[upper, 0], points[upper, 1], points[lower, 0], points[lower, 1]
            for row in range(_row_after(y0, height, top_is_inside), _row_after(y1, height, top_is_inside)):
                x = (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) + x0
                crossings[count] = (row << 32) + math.floor(min(max(x, 0.0), width) + 0.5)
                count += 1
            previous = corner


@kernel
def pair_crossings(crossings: Integers, bounds: Integers, runs: NDArray[np.int32], firsts: Integers) -> None:
    """Write a run from each polygon's first sorted crossing to its second, from the third to the fourth, and so on."""
    used = 0
    for polygon in range(len(bounds) - 1):
        for index in range(bounds[polygon], bounds[polygon + 1], 2):
            start, stop = crossings[index], crossings[index + 1]
            if start < stop:
                runs[used, 0], runs[used, 1], runs[used, 2] = start >> 32, start & 0xFFFFFFFF, stop & 0xFFFFFFFF
                used += 1
        firsts[polygon + 1] = used


@kernel
def measure(runs: NDArray[np.int32], firsts: Integers) -> tuple[Integers, Integers]:
    """Return each shape's area, and its box as top, left, bottom and right, with the last two outside it."""
    areas, boxes = np.zeros(len(firsts) - 1, np.int64), np.zeros((len(firsts) - 1, 4), np.int64)
    for shape in range(len(areas)):
        left, right = 1 << 62, 0
        for run in range(firsts[shape], firsts[shape + 1]):
            areas[shape] += runs[run, 2] - runs[run, 1]
            left, right = min(left, runs[run, 1]), max(right, runs[run, 2])
        if areas[shape]:
            boxes[shape, 0], boxes[shape, 2] = runs[firsts[shape], 0], runs[firsts[shape + 1] - 1, 0] + 1
            boxes[shape, 1], boxes[shape, 3] = left, right
    return areas, boxes


@kernel
def paint(
    runs: NDArray[np.int32],
    firsts: Integers,
    shapes: Integers,
    values: Integers,
    top: int,
    left: int,
    window: NDArray[Any],
) -> None:
    """Paint each of `shapes` in turn with its entry in `values`, into a window that begins at `top` and `left`."""
    height, width = window.shape
    for index in range(len(shapes)):
        low, high = firsts[shapes[index]], firsts[shapes[index] + 1]
        end = high
        while low < high:  # A region may span the whole slide, so its first run in the window is found by bisection.
            middle = (low + high) // 2
            if runs[middle, 0] < top:
                low = middle + 1
            else:
                high = middle
        for run in range(low, end):
            row = runs[run, 0] - top
            if row >= height:
                break
            for column in range(max(runs[run, 1] - left, 0), min(runs[run, 2] - left, width)):
                window[row, column] = values[index]


@kernel
def mark_overlaps(starts: Integers, lengths: NDArray[np.int32], owners: NDArray[np.int32], marks: Bools) -> None:
    """Mark each owner that shares a pixel with another. The runs are given by their rising flat `starts`."""
    reach, holder = 0, 0
    for run in range(len(starts)):
        if starts[run] < reach and owners[run] != holder:
            marks[owners[run]] = marks[holder] = True
        if starts[run] + lengths[run] > reach:
            reach, holder = starts[run] + lengths[run], owners[run]


@kernel
def follow_cycles(successors: Integers) -> tuple[Integers, Integers]:
    """Return the members of a permutation's cycles, one cycle after another, and the cycle of each member."""
    order, cycles = np.empty(len(successors), np.int64), np.full(len(successors), -1, np.int64)
    used = count = 0
    for first in range(len(successors)):
        member = first
        while cycles[member] < 0:
            order[used], cycles[member] = member, count
            used += 1
            member = successors[member]
        if cycles[first] == count:
            count += 1
    return order, cycles
