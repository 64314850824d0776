"""Mean shift on a histogram of quantised L*u*v* colours. Points and radii are in bins."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._kmeans import nearest
from segassay_plugins.segmenters._regions import renumber

STEP = 2.0
_CORNER = (0.0, -84.0, -136.0)
_SHAPE = (51, 131, 123)  # Holds every sRGB colour.
_MOST_STEPS = 50
_LEAST_STEP = 0.01 / STEP**2


@dataclass(frozen=True)
class Histogram:
    """The bins that hold a pixel, heaviest first."""

    points: Integers
    """Their coordinates, a row each."""
    weights: Labels
    """Their pixel counts."""
    bins: Labels
    """Each pixel's bin."""

    @classmethod
    def of(cls, luv: NDArray[np.float32]) -> "Histogram":
        grid, bins = np.zeros(math.prod(_SHAPE), np.int32), np.empty(luv.shape[:2], np.int32)
        _count(luv.reshape(-1), bins.reshape(-1), grid)
        occupied = np.flatnonzero(grid != 0)
        occupied = occupied[np.argsort(-grid[occupied], kind="stable")]
        weights = grid[occupied]
        grid[occupied] = np.arange(len(occupied))
        renumber(bins, grid)
        return cls(np.stack(np.unravel_index(occupied, _SHAPE), axis=1), weights, bins)

    def modes(self, seeds: Floats | Integers, radius: float, least: float) -> tuple[Floats, Integers, Integers]:
        """Climb from each seed in turn, over the bins that no earlier climb has claimed.

        Return the modes, the pixels in their windows, and which seeds led to them. A mode needs `least` pixels,
        unless it is the first. Seeds may be `points`, with the modes of a similar image in front.
        """
        unclaimed = np.zeros(_SHAPE, np.int32)
        unclaimed[tuple(self.points.T)] = self.weights
        ends = seeds.astype(np.float64)
        weights = _seek(unclaimed, self.bins.size, ends, float(radius), float(least))
        kept = np.flatnonzero(weights)
        return ends[kept], weights[kept], kept

    def classify(self, modes: Floats) -> Labels:
        """The index of the mode nearest to each pixel's bin."""
        labels, errors = np.empty(len(self.points), np.int32), np.empty(len(self.points), np.float32)
        nearest(self.points.T.astype(np.float32, order="C"), 0, modes.astype(np.float32), labels, errors)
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


@kernel(error_model="numpy")
def _seek(unclaimed: Labels, left: int, seeds: Floats, radius: float, least: float) -> Integers:
    """Move the seeds to their modes. Return the modes' weights, with 0 for a seed that gave none."""
    weights, needed = np.zeros(len(seeds), np.int64), 1.0
    for seed in range(len(seeds)):
        if left < needed:
            break
        light, u, v = seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]
        start = (round(light), round(u), round(v))
        if not unclaimed[start] and start == (light, u, v):  # A seed between bins is an earlier mode, so is tried.
            continue
        for _ in range(_MOST_STEPS):
            dl, du, dv, _ = _shift(unclaimed, light, u, v, radius, False)
            light, u, v = light + dl, u + du, v + dv
            if dl * dl + du * du + dv * dv < _LEAST_STEP:
                break
        weight = _shift(unclaimed, light, u, v, radius, True)[3]
        left -= weight + unclaimed[start]
        unclaimed[start] = 0
        if weight >= needed:
            seeds[seed, 0], seeds[seed, 1], seeds[seed, 2] = light, u, v
            weights[seed], needed = weight, max(least, 1.0)
    return weights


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
