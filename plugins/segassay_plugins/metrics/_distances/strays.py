"""Specks far from the rest of a class, which would stretch its box over the whole image.

Their few surface elements are found apart and compared point by point, so that the distances stay exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api import Bools, Floats, Integers, Runs, RunTable
from segassay_api.jit import kernel
from segassay_plugins.metrics._distances.bits import Bits, count
from segassay_plugins.metrics._pieces.components import Pieces, pieces_of
from segassay_plugins.metrics._pieces.painting import bounds, painted

_SMALL_BOX = 1 << 15  # Below this many pixels, a box costs less than looking for specks in it.
_SPARSE = 6  # So does a box with fewer than this many pixels for each true one.
_SPECK_WIDTH = 24
_MOST_STRAY_PIXELS = 1 << 15  # Comparing points takes time in proportion to the product of their numbers.
_CHUNK = 32


class Specks(NamedTuple):
    """Small pieces of a mask, moved to lie one behind the other along the depth."""

    bits: Bits
    origins: Integers
    """For each plane of `bits`, where its first pixel lies in the image."""


def split_strays(runs: Runs) -> tuple[Runs, Specks, Specks] | None:
    """The masks without their strays, and each side's strays. None if that would not make the box much smaller."""
    low, high = bounds(runs.prediction, runs.truth)
    whole_box = math.prod((high - low).tolist())
    if whole_box < max(_SMALL_BOX, _SPARSE * int((runs.truth[:, 3] - runs.truth[:, 2]).sum())):
        return None
    predicted, true = pieces_of(runs.prediction), pieces_of(runs.truth)
    is_large = [(side.high - side.low).max(axis=1) > _SPECK_WIDTH for side in (predicted, true)]
    is_large[1][true.sizes.argmax()] = True
    low = np.concatenate([predicted.low[is_large[0]], true.low[is_large[1]]]).min(axis=0)
    high = np.concatenate([predicted.high[is_large[0]], true.high[is_large[1]]]).max(axis=0)
    # The prediction of a small organ is a small piece too, but it stays with the truth that it touches.
    is_stray = [((side.high < low) | (side.low > high)).any(axis=1) for side in (predicted, true)]
    stray_pixels = predicted.sizes[is_stray[0]].sum() + true.sizes[is_stray[1]].sum()
    if 2 * math.prod((high - low).tolist()) > whole_box or not 0 < stray_pixels <= _MOST_STRAY_PIXELS:
        return None
    rest = runs._replace(
        prediction=runs.prediction[~is_stray[0][predicted.of_run]], truth=runs.truth[~is_stray[1][true.of_run]]
    )
    is_volume = len(runs.shape) == 3
    return (
        rest,
        _gather(runs.prediction, predicted, is_stray[0], is_volume),
        _gather(runs.truth, true, is_stray[1], is_volume),
    )


def _gather(runs: RunTable, pieces: Pieces, is_stray: Bools, is_volume: bool) -> Specks:
    sizes = (pieces.high - pieces.low) * is_stray[:, None]
    planes = sizes[:, 0] + is_stray  # A surface reaches one plane past its piece.
    shifts = pieces.low.copy()
    shifts[:, 0] -= planes.cumsum() - planes
    rows = is_stray[pieces.of_run]
    moved = (runs[rows] - shifts[pieces.of_run[rows]][:, [0, 1, 2, 2]]).astype(np.int32, order="C")
    size = np.array([planes.sum() + 1, sizes[:, 1].max() + 2 if is_volume else 1, sizes[:, 2].max()])
    origins = shifts.repeat(planes, axis=0)
    origins[:, 0] += np.arange(len(origins))
    return Specks(painted(moved, np.zeros(3, np.int64), size, 0), origins)


def points_of(elements: Bits, origins: Integers) -> Floats:
    """The plane, line and pixel of each set bit in row-major order, as three rows. Each plane has its own origin."""
    return _points(elements, origins, count(elements))


@kernel
def _points(elements: Bits, origins: Integers, size: int) -> Floats:
    points = np.empty((3, size))
    depth, height, words = elements.shape
    done = 0
    for z in range(depth):
        for y in range(height):
            for word in range(words):
                bits = elements[z, y, word]
                while bits:
                    points[0, done], points[1, done] = origins[z, 0], origins[z, 1] + y
                    points[2, done] = origins[z, 2] + 64 * word + np.int64(trailing_zeros(bits))
                    bits &= bits - np.uint64(1)
                    done += 1
    return points


@kernel
def shorten(distances: Floats, queries: Floats, targets: Floats, steps: Floats, least: float) -> None:
    """Lower each query's distance to that of its nearest target. No target is nearer to any query than `least`."""
    size = targets.shape[1]
    chunks = (size + _CHUNK - 1) // _CHUNK
    low, high = np.empty((3, chunks)), np.empty((3, chunks))
    for axis in range(3):
        for chunk in range(chunks):
            first = last = targets[axis, chunk * _CHUNK]
            for value in targets[axis, chunk * _CHUNK : (chunk + 1) * _CHUNK]:
                first, last = min(first, value), max(last, value)
            low[axis, chunk], high[axis, chunk] = first, last
    gaps = np.empty(chunks)
    nearest_chunk = 0
    for query in range(len(distances)):
        if not size or distances[query] <= least:
            continue
        z, y, x = queries[0, query], queries[1, query], queries[2, query]
        for chunk in range(chunks):  # The squared distance to each chunk's box.
            dz = max(low[0, chunk] - z, z - high[0, chunk], 0.0) * steps[0]
            dy = max(low[1, chunk] - y, y - high[1, chunk], 0.0) * steps[1]
            dx = max(low[2, chunk] - x, x - high[2, chunk], 0.0) * steps[2]
            gaps[chunk] = dz * dz + dy * dy + dx * dx
        # The last query's nearest chunk comes first, as it is likely to rule out most others.
        best = min(_nearest_in(targets, nearest_chunk, z, y, x, steps), distances[query] ** 2 * 1.001)
        for chunk in range(chunks):
            if gaps[chunk] < best:
                found = _nearest_in(targets, chunk, z, y, x, steps)
                if found < best:
                    best, nearest_chunk = found, chunk
        distances[query] = min(distances[query], math.sqrt(best))


@kernel(fastmath={"nnan", "nsz"})
def _nearest_in(targets: Floats, chunk: int, z: float, y: float, x: float, steps: Floats) -> float:
    best = math.inf
    for k in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, targets.shape[1])):
        dz, dy, dx = (targets[0, k] - z) * steps[0], (targets[1, k] - y) * steps[1], (targets[2, k] - x) * steps[2]
        best = min(best, dz * dz + dy * dy + dx * dx)
    return best
