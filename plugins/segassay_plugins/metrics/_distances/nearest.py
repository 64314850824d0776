"""Exact Euclidean distances from some pixels to the nearest of others, without a full distance transform.

A sweep along the depth keeps, for each line of pixels in that direction, the targets just behind and ahead; they
change only where a run of targets ends. Within a plane each query then looks around itself, which is quick while
targets are near. Once that has cost too much, the plane switches to lower envelopes of parabolas (Maurer, Qi and
Raghavan, 2003), so the time stays linear in the pixels whatever the masks.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from segassay_api import Floats, Integers
from segassay_api.jit import kernel
from segassay_plugins.metrics._bits import Bits, count

_ONE = np.uint64(1)
_ROW_PADDING = 8  # Rows a power of two apart would evict each other from the processor's cache.


def distance_sum(queries: Bits, targets: Bits, spacing: tuple[float, ...]) -> float:
    """The sum of `distances`, without holding them."""
    return _sweep(queries, targets, spacing[0], spacing[-2], spacing[-1], np.empty(0))


def distances(queries: Bits, targets: Bits, spacing: tuple[float, ...]) -> Floats:
    """For each query pixel in row-major order, the distance to the nearest target. The last plane must be empty."""
    found = np.empty(count(queries))
    _sweep(queries, targets, spacing[0], spacing[-2], spacing[-1], found)
    return found


@kernel
def _sweep(queries: Bits, targets: Bits, step_z: float, step_y: float, step_x: float, kept: Floats) -> float:
    depth, height, words = queries.shape
    width = 64 * words
    behind, ahead = np.empty((height, width + _ROW_PADDING)), np.empty((height, width + _ROW_PADDING))
    costs = np.empty((height, width + _ROW_PADDING))
    behind[:] = -math.inf
    ahead[:] = math.inf
    gap_ends = _find_gaps(targets, ahead)
    gaps = len(gap_ends)
    longest = max(height, width)
    places, squares = np.empty(longest, np.int64), np.empty(longest)
    hull = np.empty((2, longest))
    total, done = 0.0, 0
    for z in range(depth - 1):
        budget = height * width // 2  # With each row's allowance, at most about what the envelopes would cost.
        for y in range(height):
            size = 0
            for word in range(words):
                bits = queries[z, y, word]
                while bits:
                    places[size] = 64 * word + np.int64(trailing_zeros(bits))
                    bits &= bits - _ONE
                    size += 1
            if not size:
                continue
            if budget >= 0:
                budget += width // 2 if height == 1 else 4 * width
                budget = _search(behind, ahead, z, y, places[:size], step_z, step_y, step_x, budget, squares)
                if budget < 0:
                    _reduce_to_rows(queries[z], behind, ahead, z, step_z, step_y, hull, costs)
            if budget < 0:
                _lower_envelope(costs[y, :width], step_x, places[:size], hull, squares)
            row_total = 0.0
            for i in range(size):
                squares[i] = math.sqrt(squares[i])
                row_total += squares[i]
            total += row_total
            if len(kept):
                for i in range(size):
                    kept[done + i] = squares[i]
                done += size
        for y in range(height - 1, -1, -1):  # In the reverse of the order in which the gaps were stacked.
            for word in range(words - 1, -1, -1):
                bits = targets[z, y, word] & ~targets[z + 1, y, word]
                while bits:
                    bit = 63 - np.int64(leading_zeros(bits))
                    bits ^= _ONE << np.uint64(bit)
                    gaps -= 1
                    behind[y, np.uint64(64 * word + bit)] = z
                    ahead[y, np.uint64(64 * word + bit)] = gap_ends[gaps]
    return total


@kernel
def _find_gaps(targets: Bits, ahead: Floats) -> Floats:
    """For each run of targets along the depth, last first, return where the next starts. `ahead` gets the first."""
    depth, height, words = targets.shape
    runs = 0
    for z in range(depth - 1):
        for y in range(height):
            for word in range(words):
                bits = targets[z, y, word] & ~targets[z + 1, y, word]
                while bits:
                    bits &= bits - _ONE
                    runs += 1
    gap_ends = np.empty(runs)
    gaps = 0
    for z in range(depth - 2, -1, -1):
        for y in range(height):
            for word in range(words):
                here = targets[z, y, word]
                bits = here & ~targets[z + 1, y, word]
                while bits:
                    gap_ends[gaps] = ahead[y, np.uint64(64 * word) + trailing_zeros(bits)]
                    bits &= bits - _ONE
                    gaps += 1
                bits = here & ~targets[z - 1, y, word] if z else here
                while bits:
                    ahead[y, np.uint64(64 * word) + trailing_zeros(bits)] = z
                    bits &= bits - _ONE
    return gap_ends


@kernel(fastmath={"nnan", "nsz"})
def _depth_cost(behind: float, ahead: float, z: int, step: float) -> float:
    """The squared distance along the depth. Inside a run, `ahead` is still that run's start."""
    distance = max(min(z - behind, ahead - z), 0.0) * step
    return distance * distance


@kernel(fastmath={"nnan", "nsz"})
def _search(
    behind: Floats,
    ahead: Floats,
    z: int,
    y: int,
    places: Integers,
    step_z: float,
    step_y: float,
    step_x: float,
    budget: int,
    squares: Floats,
) -> int:
    """Look outwards from each of a row's `places`. Return the budget left, which is negative if it did not last."""
    height, last = behind.shape[0], behind.shape[1] - _ROW_PADDING - 1
    for i in range(len(places)):
        x, best = places[i], math.inf
        for turn in range(2 * height - 1):
            dy = (turn + 1) >> 1
            across = (dy * step_y) ** 2
            if across >= best:
                break
            row = np.uint64(y + dy if turn & 1 else y - dy)
            if row >= np.uint64(height):
                continue
            best = min(best, _depth_cost(behind[row, np.uint64(x)], ahead[row, np.uint64(x)], z, step_z) + across)
            dx, along = 1, step_x**2
            while across + along < best and dx <= last:
                left, right = np.uint64(max(x - dx, 0)), np.uint64(min(x + dx, last))
                cost = min(
                    _depth_cost(behind[row, left], ahead[row, left], z, step_z),
                    _depth_cost(behind[row, right], ahead[row, right], z, step_z),
                )
                best = min(best, cost + across + along)
                dx += 1
                along = (dx * step_x) ** 2
            budget -= dx - 1 + min(turn, 1)
            if budget < 0:
                return budget
        squares[i] = best
    return budget


@kernel
def _reduce_to_rows(
    queries: Bits, behind: Floats, ahead: Floats, z: int, step_z: float, step_y: float, hull: Floats, costs: Floats
) -> None:
    """In a plane's rows that hold queries, find each pixel's squared distance to the nearest target of the same x."""
    height, width = costs.shape
    for y in range(height):
        for x in range(width):
            costs[y, x] = _depth_cost(behind[y, x], ahead[y, x], z, step_z)
    if height == 1:
        return
    rows, column, squares = np.empty(height, np.int64), np.empty(height), np.empty(height)
    size = 0
    for y in range(height):
        held = np.uint64(0)
        for word in queries[y]:
            held |= word
        rows[size] = y
        size += held != 0
    for x in range(width):
        for y in range(height):
            column[y] = costs[y, x]
        if _lower_envelope(column, step_y, rows[:size], hull, squares):
            for i in range(size):
                costs[rows[i], x] = squares[i]


@kernel
def _lower_envelope(costs: Floats, step: float, places: Integers, hull: Floats, squares: Floats) -> bool:
    """Find the least `costs[x] + (step (x - place))²` for each of the rising `places`, unless no cost is finite."""
    sites, heights = hull[0], hull[1]
    size = np.uint64(0)
    for x in range(len(costs)):
        cost = costs[x]
        if cost == math.inf:
            continue
        while size > _ONE:
            top, under = size - _ONE, size - _ONE - _ONE
            a, b = sites[top] - sites[under], x - sites[top]
            if (a + b) * (heights[top] - a * b * step * step) < b * heights[under] + a * cost:
                break
            size = top
        sites[size], heights[size] = x, cost
        size += _ONE
    if not size:
        return False
    k = np.uint64(0)
    for i in range(len(places)):
        best = heights[k] + ((sites[k] - places[i]) * step) ** 2
        while k + _ONE < size:
            following = heights[k + _ONE] + ((sites[k + _ONE] - places[i]) * step) ** 2
            if following > best:
                break
            best = following
            k += _ONE
        squares[i] = best
    return True
