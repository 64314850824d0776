"""The outlines of all objects of a frame, and how many of their pixels lie near the outlines of another frame."""

import math
from typing import NamedTuple

import numpy as np

from segassay_api import Bools, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.metrics._boundaries.blocks import in_block


class Outlines(NamedTuple):
    """Pixels in reading order. One that lies on several outlines is listed for each."""

    objects: Integers
    """The sorted labels."""
    points: Labels
    """Rows of y, x and an index into `objects`."""
    row_starts: Integers
    """Where each row of the frame begins in `points`, and where the last one ends."""

    def lengths(self) -> dict[int, int]:
        """The pixels of each object that has an outline."""
        counts = np.bincount(self.points[:, 2])
        return dict(zip(self.objects[counts.nonzero()].tolist(), counts[counts > 0].tolist(), strict=True))


def outlines_of(labels: Labels, void: Bools | None, objects: frozenset[int]) -> Outlines:
    """A pixel lies on the outline of each object that holds some of its 2×2 block, but not all."""
    height, width = labels.shape
    changes = in_block(labels, np.not_equal)
    if void is not None:
        changes |= in_block(void, np.not_equal)
    pixels, ordered = np.flatnonzero(changes), np.array(sorted(objects), np.int64)
    ys = pixels // width
    xs = pixels - ys * width
    below, right = pixels + width * (ys + 1 < height), xs + 1 < width
    blocks = np.array([pixels, pixels + right, below, below + right])
    hidden = np.zeros(blocks.shape, np.bool_) if void is None else void.take(blocks)
    return Outlines(ordered, *_trace(ys, xs, labels.take(blocks).astype(np.int64), hidden, ordered, height))


@kernel
def _trace(
    ys: Integers, xs: Integers, corners: Integers, hidden: Bools, objects: Integers, height: int
) -> tuple[Labels, Integers]:
    points, row_starts = np.empty((corners.size, 3), np.int32), np.zeros(height + 1, np.int64)
    last_blocks, used = np.full(len(objects), -1), 0
    for block in range(len(ys)):
        for corner in range(4):
            owner = _first_from(objects, 0, len(objects), corners[corner, block])
            if owner == len(objects) or objects[owner] != corners[corner, block] or hidden[corner, block]:
                continue
            if last_blocks[owner] != block:
                points[used, 0], points[used, 1], points[used, 2] = ys[block], xs[block], owner
                last_blocks[owner] = block
                row_starts[ys[block] + 1] += 1
                used += 1
    for y in range(height):
        row_starts[y + 1] += row_starts[y]
    return points[:used], row_starts


@kernel(inline="always")
def _first_from(values: Labels, low: int, high: int, wanted: int) -> int:
    """The first index from `low` to `high` at which the sorted `values` reach `wanted`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low


def pixels_near(own: Outlines, other: Outlines, radius: int, same_ids: bool) -> dict[tuple[int, int], int]:
    """For an object and one of the `other`'s (its namesake, or any), its pixels within `radius` of that one, if any."""
    downs = sorted(range(-radius, radius + 1), key=abs)  # From the middle outwards, as most searches end there.
    disc = np.array([(down, math.isqrt(radius**2 - down**2)) for down in downs])
    found = _count_near(own.objects, own.points, *other, disc, same_ids)
    return {(label, partner): count for label, partner, count in found}


@kernel
def _count_near(
    objects: Integers,
    points: Labels,
    others: Integers,
    targets: Labels,
    row_starts: Integers,
    disc: Integers,
    same_ids: bool,
) -> list[tuple[int, int, int]]:
    firsts, following = np.full(len(objects), -1), np.empty(len(points), np.int64)
    for point in range(len(points)):
        following[point], firsts[points[point, 2]] = firsts[points[point, 2]], point
    counts, met = np.zeros(len(others), np.int64), np.empty(len(others), np.int64)
    found, target_xs, last_points = [], targets[:, 1], np.full(len(others), -1)
    for owner in range(len(objects)):
        point, partners = firsts[owner], 0
        while point >= 0:
            unseen = 1 if same_ids else len(others)
            for row in range(len(disc)):
                y, x, reach = points[point, 0] + disc[row, 0], points[point, 1], disc[row, 1]
                if not 0 <= y < len(row_starts) - 1:
                    continue
                target = _first_from(target_xs, row_starts[y], row_starts[y + 1], x - reach)
                while unseen and target < row_starts[y + 1] and target_xs[target] <= x + reach:
                    partner = targets[target, 2]
                    if last_points[partner] != point and (not same_ids or others[partner] == objects[owner]):
                        if not counts[partner]:
                            met[partners] = partner
                            partners += 1
                        counts[partner] += 1
                        last_points[partner], unseen = point, unseen - 1
                    target += 1
                if not unseen:
                    break
            point = following[point]
        for partner in met[:partners]:
            found.append((objects[owner], others[partner], counts[partner]))
            counts[partner] = 0
    return found
