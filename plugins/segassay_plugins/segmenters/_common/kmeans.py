"""k-means that fits its centres to a weighted sample, and then gives every pixel the nearest one.

Points are float32 columns: three rows of colour, and two more if position counts. The kernels allocate nothing and do
not call each other, since either would take long to compile.
"""

from operator import itemgetter
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Image, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.colour import read_only

Points: TypeAlias = NDArray[np.float32]
_BLOCK = 1024
"""So many points stay in the processor's first cache while each centre is tried."""
_CONVERTED = 8 * _BLOCK + 16
"""So many pixels are points at a time. Rows a power of two apart would evict each other from the cache."""
_TRIAL_POINTS, _TRIALS = 2048, 16
_FINAL_POINTS, _FINALISTS = 16384, 4
_MOST_STEPS = 100
_LEAST_GAIN = 2e-4


def cluster(image: Image, k: int, scale: float, seed: int) -> Labels:
    """Label the pixels from the darkest cluster to the lightest. `scale` is a pixel's length in colour levels."""
    image, random = read_only(image), np.random.default_rng(seed)
    size = image.size // 3
    labels, errors = np.empty(size, np.int32), np.empty(size, np.float32)
    points = _gather(image, random.integers(size, size=_TRIAL_POINTS), scale)
    _assign_pixels(image, scale, _spread(points, np.ones(_TRIAL_POINTS), k, random), labels, errors)

    # Pixels far from those rough centres are drawn more often, so that a small object is not overlooked.
    pixels, weights = _sample(errors, random.random(max(_TRIAL_POINTS, 16 * k)))
    points = _gather(image, pixels, scale)
    trials = [_lloyd(points, weights, _spread(points, weights, k, random)) for _ in range(_TRIALS)]
    trials.sort(key=itemgetter(1))
    pixels, weights = _sample(errors, random.random(max(_FINAL_POINTS, 512 * k)))
    points = _gather(image, pixels, scale)
    centres, _ = min((_lloyd(points, weights, start) for start, _ in trials[:_FINALISTS]), key=itemgetter(1))
    while True:
        _assign_pixels(image, scale, centres[centres[:, :3].sum(axis=1).argsort(kind="stable")], labels, errors)
        if len(centres) == k or not errors.any():
            return labels.reshape(image.shape[:2])
        # The sample held fewer than k colours, so the spare clusters go to those that it missed.
        points = _gather(image, np.flatnonzero(errors)[:_FINAL_POINTS], scale)
        centres = np.vstack([centres, _spread(points, np.ones(points.shape[1]), k - len(centres), random)])


def _gather(image: Image, pixels: Labels, scale: float) -> Points:
    position = [scale * axis for axis in np.divmod(pixels, image.shape[1])] if scale else []
    return np.array([*image.reshape(-1, 3).take(pixels, axis=0).T, *position], np.float32)


def _sample(errors: Points, draws: Floats) -> tuple[Labels, Floats]:
    """Draw one pixel from each of equal strata, half by count and half by error. Return the pixels and weights."""
    if len(errors) <= len(draws):
        return np.arange(len(errors)), np.ones(len(errors))
    pixels, weights = np.empty(len(draws), np.int64), np.empty(len(draws))
    drawn = _draw(errors, draws, pixels, weights)
    return pixels[:drawn], weights[:drawn]


@kernel(error_model="numpy")
def _draw(errors: Points, draws: Floats, pixels: Labels, weights: Floats) -> int:
    total = 0.0
    for pixel in range(len(errors)):
        total += errors[pixel]
    floor = total / len(errors) + 1e-6
    stratum = (total + floor * len(errors)) / len(draws)
    drawn, mass = 0, 0.0
    for pixel in range(len(errors)):
        share = errors[pixel] + floor
        mass += share
        while drawn < len(draws) and mass > (drawn + draws[drawn]) * stratum:
            pixels[drawn], weights[drawn] = pixel, stratum / share
            drawn += 1
    return drawn


@kernel(fastmath=True)
def nearest(points: Points, centres: Points, labels: Labels, errors: Points) -> None:
    """For the first `len(labels)` points, fill in the nearest centre and its squared distance."""
    placed = len(points) > 3
    for start in range(0, len(labels), _BLOCK):
        length = min(_BLOCK, len(labels) - start)
        for offset in range(length):
            point = np.uint64(start + offset)
            labels[point], errors[point] = 0, 1e30
        for centre in range(len(centres)):
            r, g, b = centres[centre, 0], centres[centre, 1], centres[centre, 2]
            y, x, label = centres[centre, -2], centres[centre, -1], np.int32(centre)
            for offset in range(length):
                point = np.uint64(start + offset)
                red, green, blue = points[0, point] - r, points[1, point] - g, points[2, point] - b
                error = red * red + green * green + blue * blue
                if placed:
                    down, across = points[3, point] - y, points[4, point] - x
                    error += down * down + across * across
                # Labels only rise, so the maximum replaces a conditional store, which would take twice as long.
                labels[point] = max(labels[point], label if error < errors[point] else np.int32(0))
                errors[point] = min(error, errors[point])


def _assign_pixels(image: Image, scale: float, centres: Points, labels: Labels, errors: Points) -> None:
    values, points = image.reshape(-1), np.empty((centres.shape[1], _CONVERTED), np.float32)
    for start in range(0, len(labels), _CONVERTED):
        stop = start + _CONVERTED
        y, x = divmod(start, image.shape[1])
        _convert(values[3 * start : 3 * stop], y, x, image.shape[1], scale, points)
        nearest(points, centres, labels[start:stop], errors[start:stop])


@kernel
def _convert(values: Image, y: int, x: int, width: int, scale: float, points: Points) -> None:
    """Turn consecutive pixels into points. The first one lies at `y` and `x`."""
    for pixel in range(len(values) // 3):
        for channel in range(3):
            points[channel, pixel] = values[3 * pixel + channel]
    if len(points) > 3:
        for pixel in range(len(values) // 3):
            points[3, pixel], points[4, pixel] = scale * y, scale * x
            x += 1
            if x == width:
                y, x = y + 1, 0


def _spread(points: Points, weights: Floats, k: int, random: np.random.Generator) -> Points:
    """Greedy k-means++: each centre is the best of a few candidates. It stops early if no other point is left."""
    draws = random.random((k, 2 + int(np.log(k))))
    centres, candidates = np.empty((k, len(points)), np.float32), np.empty((draws.shape[1], 1, len(points)), np.float32)
    labels, errors = np.empty(len(weights), np.int32), np.empty((len(candidates), len(weights)), np.float32)
    costs, totals = weights * 1e20, np.empty(len(weights))
    trials = list(zip(candidates, errors, strict=True))
    for centre in range(k):
        if not _nominate(points, costs, draws[centre], totals, candidates):
            return centres[:centre]
        tried = len(trials) if centre else 1
        for candidate, its_errors in trials[:tried]:
            nearest(points, candidate, labels, its_errors)
        centres[centre] = candidates[_choose(errors[:tried], weights, costs), 0]
    return centres


@kernel
def _nominate(points: Points, costs: Floats, draws: Floats, totals: Floats, candidates: Points) -> bool:
    """Draw candidates in proportion to the points' costs. Return whether any point has a cost."""
    total = 0.0
    for point in range(len(costs)):
        total += costs[point]
        totals[point] = total
    for candidate in range(len(draws)):
        chosen, last = 0, len(costs) - 1
        while chosen < last:
            middle = (chosen + last) >> 1
            if totals[middle] <= draws[candidate] * total:
                chosen = middle + 1
            else:
                last = middle
        for axis in range(len(points)):
            candidates[candidate, 0, axis] = points[axis, chosen]
    return total > 0


@kernel(fastmath=True)
def _choose(errors: Points, weights: Floats, costs: Floats) -> int:
    """Return the candidate whose row of `errors` lowers the costs most, and lower them."""
    least, best = 1e300, 0
    for candidate in range(len(errors)):
        total = 0.0
        for point in range(len(costs)):
            total += min(costs[point], weights[point] * errors[candidate, point])
        if total < least:
            least, best = total, candidate
    for point in range(len(costs)):
        costs[point] = min(costs[point], weights[point] * errors[best, point])
    return best


def _lloyd(points: Points, weights: Floats, centres: Points) -> tuple[Points, float]:
    """Move the centres to their means until that hardly pays. Return them and the inertia."""
    labels, errors = np.empty(len(weights), np.int32), np.empty(len(weights), np.float32)
    inertia = np.inf
    for _ in range(_MOST_STEPS):
        nearest(points, centres, labels, errors)
        sums = np.zeros((len(centres), len(points) + 1))
        before, inertia = inertia, _move_centres(points, weights, labels, errors, sums, centres)
        if inertia >= before * (1 - _LEAST_GAIN):
            break
    return centres, inertia


@kernel(error_model="numpy")
def _move_centres(
    points: Points, weights: Floats, labels: Labels, errors: Points, sums: Floats, centres: Points
) -> float:
    """Move each centre to the weighted mean of its points. Return the inertia before the move."""
    axes, inertia = len(points), 0.0
    for point in range(len(labels)):
        label, weight = np.uint32(labels[point]), weights[point]
        inertia += weight * errors[point]
        sums[label, axes] += weight
        for axis in range(3):
            sums[label, axis] += weight * points[axis, point]
        if axes > 3:
            sums[label, 3] += weight * points[3, point]
            sums[label, 4] += weight * points[4, point]
    for centre in range(len(centres)):
        if sums[centre, axes]:
            for axis in range(axes):
                centres[centre, axis] = sums[centre, axis] / sums[centre, axes]
    return inertia
