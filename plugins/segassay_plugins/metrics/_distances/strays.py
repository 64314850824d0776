"""Specks far from the rest of a class, which would stretch its box over the whole image.

Their few surface elements are found apart and compared point by point, so that the distances stay exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api import Floats, Integers, Runs, RunTable
from segassay_api.jit import kernel
from segassay_plugins.metrics._bits import Bits, count
from segassay_plugins.metrics._pieces.components import Pieces, pieces_of
from segassay_plugins.metrics._pieces.painting import painted

_SMALL_BOX = 1 << 15  # Below this many pixels, a box costs less than looking for specks in it.
_SPARSE = 6  # So does a box with fewer than this many pixels for each true one.
_SPECK_WIDTH, _SPECK_PIXELS = 63, 4096
_MOST_STRAY_PIXELS = 1 << 15  # Comparing points takes time in proportion to the product of their numbers.
_CHUNK = 32


class Specks(NamedTuple):
    """Small pieces of a mask, moved to lie one behind the other along the depth."""

    bits: Bits
    origins: Integers
    """For each plane of `bits`, where its first pixel lies in the image."""


def split_strays(runs: Runs, low: Integers, high: Integers) -> tuple[Runs, Specks, Specks] | None:
    """The masks without their strays, and each side's strays. None if that would not make their box much smaller."""
    box = math.prod((high - low).tolist())
    if box < _SMALL_BOX or box < _SPARSE * int((runs.truth[:, 3] - runs.truth[:, 2]).sum()):
        return None
    predicted, true = pieces_of(runs.prediction), pieces_of(runs.truth)
    largest = true.sizes.argmax()
    low, high = true.low[largest].copy(), true.high[largest].copy()
    for side in (predicted, true):
        _widen_to_large_pieces(low, high, side.low, side.high, side.sizes)
    if 2 * math.prod((high - low).tolist()) > box:
        return None
    is_volume = len(runs.shape) == 3
    prediction, predicted_strays = _set_apart(runs.prediction, predicted, low, high, is_volume)
    truth, true_strays = _set_apart(runs.truth, true, low, high, is_volume)
    if not 0 < count(predicted_strays.bits) + count(true_strays.bits) <= _MOST_STRAY_PIXELS:
        return None
    return runs._replace(prediction=prediction, truth=truth), predicted_strays, true_strays


@kernel
def _widen_to_large_pieces(low: Integers, high: Integers, lows: Integers, highs: Integers, sizes: Integers) -> None:
    for piece in range(len(lows)):
        is_large = sizes[piece] > _SPECK_PIXELS
        for axis in range(3):
            is_large |= highs[piece, axis] - lows[piece, axis] > _SPECK_WIDTH
        for axis in range(3 if is_large else 0):
            low[axis], high[axis] = min(low[axis], lows[piece, axis]), max(high[axis], highs[piece, axis])


def _set_apart(
    runs: RunTable, pieces: Pieces, low: Integers, high: Integers, is_volume: bool
) -> tuple[RunTable, Specks]:
    """The runs of the pieces that touch a box, such as the prediction of a small organ, and the other pieces."""
    kept, moved, origins, size = _line_up(runs, pieces.of_run, pieces.low, pieces.high, low, high)
    size[1] += is_volume
    return kept, Specks(painted(moved, np.zeros(3, np.int64), size), origins)


@kernel
def _line_up(
    runs: RunTable, of_run: Integers, lows: Integers, highs: Integers, low: Integers, high: Integers
) -> tuple[RunTable, RunTable, Integers, Integers]:
    """Return the runs that stay, the strays' runs at their new places, their planes' origins, and their box's size."""
    first_plane, size = np.full(len(lows), -1), np.ones(3, np.int64)
    planes = 0
    for piece in range(len(lows)):
        is_stray = False
        for axis in range(3):
            is_stray |= highs[piece, axis] < low[axis] or lows[piece, axis] > high[axis]
        if is_stray:
            first_plane[piece] = planes
            planes += highs[piece, 0] - lows[piece, 0] + 1  # A surface reaches one plane past its piece.
            for axis in (1, 2):
                size[axis] = max(size[axis], highs[piece, axis] - lows[piece, axis])
    size[0] += planes
    kept, moved, origins = np.empty_like(runs), np.empty_like(runs), np.zeros((planes, 3), np.int64)
    staying = leaving = 0
    for run in range(len(runs)):
        piece = of_run[run]
        if first_plane[piece] < 0:
            for column in range(4):
                kept[staying, column] = runs[run, column]
            staying += 1
            continue
        for column in range(4):
            moved[leaving, column] = runs[run, column] - lows[piece, min(column, 2)]
        moved[leaving, 0] += first_plane[piece]
        for step in range(2):
            plane = moved[leaving, 0] + step
            origins[plane, 0], origins[plane, 1], origins[plane, 2] = (
                runs[run, 0] + step,
                lows[piece, 1],
                lows[piece, 2],
            )
        leaving += 1
    return kept[:staying], moved[:leaving], origins, size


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
