"""The compiled search that compares every outline of a frame with every outline of another."""

import numpy as np

from segassay_api import Integers
from segassay_api.jit import kernel


@kernel
def count_near(
    objects: Integers,
    owners: Integers,
    ys: Integers,
    xs: Integers,
    others: Integers,
    target_owners: Integers,
    target_xs: Integers,
    row_starts: Integers,
    disc: Integers,
) -> list[tuple[int, int, int]]:
    """Return two labels, and how many pixels of the first have one of the second within the disc, if any have.

    The pixels are sorted by their owners. The targets are in reading order, and each row begins at `row_starts`.
    """
    counts, met = np.zeros(len(others), np.int64), np.empty(len(others), np.int64)
    found, last_pixels, partners = [], np.full(len(others), -1), 0
    for pixel in range(len(owners)):
        unseen = len(others)
        for row in range(len(disc)):
            y, x, reach = ys[pixel] + disc[row, 0], xs[pixel], disc[row, 1]
            if not 0 <= y < len(row_starts) - 1:
                continue
            target = _first_from(target_xs, row_starts[y], row_starts[y + 1], x - reach)
            while unseen and target < row_starts[y + 1] and target_xs[target] <= x + reach:
                partner = target_owners[target]
                if last_pixels[partner] != pixel:
                    if not counts[partner]:
                        met[partners] = partner
                        partners += 1
                    counts[partner] += 1
                    last_pixels[partner], unseen = pixel, unseen - 1
                target += 1
            if not unseen:
                break
        if pixel + 1 == len(owners) or owners[pixel + 1] != owners[pixel]:
            for partner in met[:partners]:
                found.append((objects[owners[pixel]], others[partner], counts[partner]))
                counts[partner] = 0
            partners = 0
    return found


@kernel(inline="always")
def _first_from(values: Integers, low: int, high: int, wanted: int) -> int:
    """The first index from `low` to `high` at which the sorted `values` reach `wanted`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low
