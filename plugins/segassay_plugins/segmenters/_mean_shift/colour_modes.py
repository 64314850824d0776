"""Mean shift on a histogram of quantised L*u*v* colours. Points and radii are in bins."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.kmeans import nearest
from segassay_plugins.segmenters._common.regions import renumber

STEP = 2.0
_CORNER = (0.0, -84.0, -136.0)
_SHAPE = (51, 131, 123)  # Holds every sRGB colour.
_MOST_STEPS = 50
_LEAST_STEP = 0.01 / STEP**2


class Climbs(NamedTuple):
    """The mean-shift runs on a histogram that claimed some pixels, in the order in which they started."""

    ends: Floats
    is_mode: Bools
    seeds: Integers
    """Indices into the earlier climbs, followed by the histogram's points."""
    steps: int
    """The mean-shift iterations of all climbs."""

    @property
    def modes(self) -> Floats:
        """The colours, in bins, at which climbs ended in a mode of their own."""
        return self.ends[self.is_mode]

    def ancestors(self, earlier: "Climbs") -> Integers:
        """For each mode, the earlier mode from which it climbed, or -1."""
        numbers = np.append(np.where(earlier.is_mode, earlier.is_mode.cumsum() - 1, -1), -1)
        return numbers[np.minimum(self.seeds[self.is_mode], len(earlier.ends))]


@dataclass(frozen=True)
class Histogram:
    """The colour bins that hold at least one pixel, the fullest first."""

    points: Integers
    """Their coordinates, a row each."""
    weights: Labels
    """Their pixel counts."""
    bins: Labels
    """Each pixel's bin."""

    @classmethod
    def of(cls, luv: NDArray[np.float32]) -> "Histogram":
        """Count the quantised colours of an L*u*v* image, and remember each pixel's bin."""
        grid, bins = np.zeros(math.prod(_SHAPE), np.int32), np.empty(luv.shape[:2], np.int32)
        _count(luv.reshape(-1), bins.reshape(-1), grid)
        occupied = np.flatnonzero(grid != 0)
        occupied = occupied[np.argsort(-grid[occupied], kind="stable")]
        weights = grid[occupied]
        grid[occupied] = np.arange(len(occupied))
        renumber(bins, grid)
        return cls(np.stack(np.unravel_index(occupied, _SHAPE), axis=1), weights, bins)

    def climb(self, radius: float, least: float, earlier: Climbs | None = None) -> Climbs:
        """Climb from where `earlier` ended, then from each bin, always over the bins that no climb has claimed.

        An end is a mode if its window holds `least` pixels, or if it is the first.
        """
        unclaimed = np.zeros(_SHAPE, np.int32)
        unclaimed[tuple(self.points.T)] = self.weights
        inherited = np.empty((0, 3)) if earlier is None else earlier.ends
        ends = np.vstack([inherited, self.points])
        weights, steps = _seek(unclaimed, self.bins.size, ends, len(inherited), float(radius), float(least))
        kept = np.flatnonzero(weights)
        return Climbs(ends[kept], (weights[kept] >= least) | (kept == kept[0]), kept, steps)

    def change_from(self, other: "Histogram") -> float:
        """The share of the pixels that must move between 8×8×8 coarse bins. Infinite if the sizes differ."""
        if self.bins.shape != other.bins.shape:
            return math.inf
        return float(np.abs(self._coarse_shares() - other._coarse_shares()).sum() / 2)

    def _coarse_shares(self) -> Floats:
        """Each bin is shared among the nearest coarse ones, or a flat colour's slightest drift could be a cut."""
        shares = np.zeros((9, 9, 9))
        _spread(self.points * (7 / (np.array(_SHAPE) - 1)), self.weights, shares)
        return shares / self.bins.size

    def classify(self, modes: Floats) -> Labels:
        """The index of the mode nearest to each pixel's bin."""
        labels, errors = np.empty(len(self.points), np.int32), np.empty(len(self.points), np.float32)
        nearest(self.points.T.astype(np.float32, order="C"), modes.astype(np.float32), labels, errors)
        classes = self.bins.copy()
        renumber(classes, labels)
        return classes


@kernel
def _count(luv: NDArray[np.float32], bins: Labels, counts: Labels) -> None:
    for pixel in range(len(bins)):
        index = np.int32(0)
        for axis in range(3):
            place = (luv[3 * pixel + axis] - np.float32(_CORNER[axis])) * np.float32(1 / STEP) + np.float32(0.5)
            index = np.int32(index * _SHAPE[axis] + np.int32(place))
        bins[pixel] = index
    for index in bins:
        counts[np.uint32(index)] += 1


@kernel
def _spread(places: Floats, weights: Labels, shares: Floats) -> None:
    for index in range(len(places)):
        light, u, v = places[index, 0], places[index, 1], places[index, 2]
        for corner in range(8):
            i, j, k = int(light) + (corner >> 2), int(u) + (corner >> 1 & 1), int(v) + (corner & 1)
            shares[i, j, k] += weights[index] * (1 - abs(i - light)) * (1 - abs(j - u)) * (1 - abs(k - v))


@kernel(error_model="numpy")
def _seek(
    unclaimed: Labels, left: int, seeds: Floats, inherited: int, radius: float, least: float
) -> tuple[Integers, int]:
    """Move the seeds to where they end. Return the pixels that each claimed, and the count of steps."""
    weights, needed, steps = np.zeros(len(seeds), np.int64), 1.0, 0
    for seed in range(len(seeds)):
        if left < needed:
            break
        light, u, v = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
        start = (round(light), round(u), round(v))
        if seed >= inherited and not unclaimed[start]:
            continue
        for _ in range(_MOST_STEPS):
            dl, du, dv, _ = _shift(unclaimed, light, u, v, radius, False)
            light, u, v, steps = light + dl, u + du, v + dv, steps + 1
            if dl * dl + du * du + dv * dv < _LEAST_STEP:
                break
        weights[seed] = _shift(unclaimed, light, u, v, radius, True)[3]
        left -= weights[seed] + unclaimed[start]
        unclaimed[start] = 0
        seeds[seed, 0], seeds[seed, 1], seeds[seed, 2] = light, u, v
        if weights[seed]:
            needed = max(least, 1.0)
    return weights, steps


@kernel(error_model="numpy")
def _shift(
    counts: Labels, light: float, u: float, v: float, radius: float, claim: bool
) -> tuple[float, float, float, int]:
    """The way from a point to the mean of its window, and the window's pixels. To claim the window empties it."""
    total = sum_l = sum_u = sum_v = 0
    for i in range(*_span(light, radius**2, _SHAPE[0])):
        disc = radius**2 - (i - light) ** 2
        for j in range(*_span(u, disc, _SHAPE[1])):
            low, high = _span(v, disc - (j - u) ** 2, _SHAPE[2])
            line = 0
            for k in range(low, high):
                count = counts[np.uint32(i), np.uint32(j), np.uint32(k)]
                line, sum_v = line + count, sum_v + count * k
                if claim:
                    counts[i, j, k] = 0
            total, sum_l, sum_u = total + line, sum_l + line * i, sum_u + line * j
    if not total:
        return 0.0, 0.0, 0.0, 0
    return sum_l / total - light, sum_u / total - u, sum_v / total - v, total


@kernel(inline="always")
def _span(centre: float, squared_reach: float, side: int) -> tuple[int, int]:
    reach = math.sqrt(max(squared_reach, 0))
    return max(math.ceil(centre - reach), 0), min(math.floor(centre + reach) + 1, side)
