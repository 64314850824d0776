"""Filling COCO's polygons with exactly the pixels that pycocotools gives them.

An outline is traced on a grid that is five times finer than the image. Wherever it crosses the middle of a column of
pixels, the pixels from there on change between outside and inside.
"""

from typing import Any

import numpy as np

from segassay_api import Floats, Integers
from segassay_api.jit import kernel

_FINE = 5
_MIDDLE = 2
"""A pixel's middle lies between this step of the fine grid and the next."""


def fill(corners: Floats, starts: Integers, owners: Integers, height: int, width: int) -> tuple[Integers, Integers]:
    """Return each object's pixels, as the `spans` and `firsts` of `_rle_kernels`.

    Polygon k has the rows of x and y in `corners` from `starts[k]` up to `starts[k + 1]`. Object k is the union of the
    polygons from `owners[k]` up to `owners[k + 1]`.
    """
    # Each polygon's pixels are numbered after those of the one before, so that one sort by NumPy orders them all.
    stride = height * width + 1
    crossings, ends = _crossings((_FINE * corners + 0.5).astype(np.int64), starts, height, width, stride)
    crossings.sort()
    return _unite((crossings % stride).reshape(-1, 2), ends[owners] // 2)


@kernel
def _crossings(corners: Integers, starts: Integers, height: int, width: int, stride: int) -> tuple[Integers, Integers]:
    """Return where the outlines cross the columns, and how many crossings come before each polygon's."""
    most = 0
    for polygon in range(len(starts) - 1):
        columns = corners[starts[polygon] : starts[polygon + 1], 0]
        for k in range(len(columns)):
            most += min(abs(columns[k] - columns[k - 1]) // _FINE + 1, width)
    crossings, ends, found = np.empty(most, np.int64), np.zeros(len(starts), np.int64), 0
    for polygon in range(len(starts) - 1):
        points = corners[starts[polygon] : starts[polygon + 1]]
        for k in range(len(points)):
            found = _cross(points[k - 1], points[k], height, width, crossings, found)
        for k in range(ends[polygon], found):
            crossings[k] += polygon * stride
        ends[polygon + 1] = found
    return crossings[:found], ends


@kernel
def _cross(start: Any, end: Any, height: int, width: int, crossings: Integers, found: int) -> int:
    """Add the pixel at which an edge crosses each column, counted down the columns. Return their new number."""
    across, down = abs(end[0] - start[0]), abs(end[1] - start[1])
    if not across:
        return found
    is_flat = across >= down
    if (start[0] > end[0]) if is_flat else (start[1] > end[1]):
        start, end = end, start
    x, y = start[0], start[1]
    slope = (end[1] - y) / across if is_flat else (end[0] - x) / down
    first = max((min(x, end[0]) - _MIDDLE + _FINE - 1) // _FINE, 0)
    last = min((max(x, end[0]) - 1 - _MIDDLE) // _FINE, width - 1)
    for column in range(first, last + 1):
        middle = column * _FINE + _MIDDLE
        if is_flat:
            fine_row = min(int(y + slope * (middle - x) + 0.5), int(y + slope * (middle - x + 1) + 0.5))
        else:
            # Start just before the crossing, and let the rounding of each step decide, as it does in pycocotools.
            step = max(int((middle + 0.5 - x) / slope) - 1, 0)
            while (int(x + slope * step + 0.5) > middle) != (slope > 0):
                step += 1
            fine_row = y + step - 1
        crossings[found] = column * height + min(max((fine_row + _MIDDLE) // _FINE, 0), height)
        found += 1
    return found


@kernel
def _unite(spans: Integers, firsts: Integers) -> tuple[Integers, Integers]:
    """Join the spans of each object that touch or overlap, and drop the empty ones."""
    united, united_firsts, count = np.empty_like(spans), np.zeros_like(firsts), 0
    for index in range(len(firsts) - 1):
        own = spans[firsts[index] : firsts[index + 1]]
        is_sorted = (own[1:, 0] >= own[:-1, 0]).all()
        for row in np.arange(len(own)) if is_sorted else own[:, 0].argsort(kind="mergesort"):
            start, end = own[row, 0], own[row, 1]
            if count > united_firsts[index] and start <= united[count - 1, 1]:
                united[count - 1, 1] = max(united[count - 1, 1], end)
            elif start < end:
                united[count, 0], united[count, 1] = start, end
                count += 1
        united_firsts[index + 1] = count
    return united[:count], united_firsts
