"""k-means that fits its centres to a weighted sample, and then gives every pixel the nearest one.

Points are float32 columns: three rows of colour, and two more if position counts.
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


def _spread(points: Points, weights: Floats, k: int, random: np.random.Generator) -> Points:
    return _plus_plus(points, weights, random.random((k, 2 + int(np.log(k)))))


@kernel(error_model="numpy")
def _sample(errors: Points, draws: Floats) -> tuple[Labels, Floats]:
    """Draw one pixel from each of equal strata, half by count and half by error. Return the pixels and weights."""
    total = 0.0
    for error in errors:
        total += error
    floor = total / len(errors) + 1e-6
    stratum = (total + floor * len(errors)) / len(draws)
    if len(errors) <= len(draws):
        stratum = 0.0
    pixels, weights = np.empty(len(draws), np.int64), np.empty(len(draws))
    used, passed, mass = 0, 0, 0.0
    for pixel in range(len(errors)):
        share = errors[pixel] + floor
        mass += share
        if not stratum:
            pixels[used], weights[used] = pixel, 1
            used += 1
        while stratum and passed < len(draws) and mass > (passed + draws[passed]) * stratum:
            pixels[used], weights[used] = pixel, stratum / share
            used += 1
            passed += 1
    return pixels[:used], weights[:used]


@kernel(fastmath=True)
def nearest(points: Points, start: int, centres: Points, labels: Labels, errors: Points) -> None:
    """Fill `labels` and `errors` for the points from `start` on: the nearest centre, and its squared distance."""
    end = start + len(labels)
    red, green, blue = points[0, start:end], points[1, start:end], points[2, start:end]
    rows, columns = points[-2, start:end], points[-1, start:end]
    placed = len(points) > 3
    errors[:] = 1e30
    for centre in range(len(centres)):
        r, g, b = centres[centre, 0], centres[centre, 1], centres[centre, 2]
        y, x, label = centres[centre, -2], centres[centre, -1], np.int32(centre)
        for point in range(len(labels)):
            error = (red[point] - r) ** 2 + (green[point] - g) ** 2 + (blue[point] - b) ** 2
            if placed:
                error += (rows[point] - y) ** 2 + (columns[point] - x) ** 2
            nearer = np.int32(error < errors[point])
            labels[point] = nearer * label + (1 - nearer) * labels[point]
            errors[point] = min(error, errors[point])


@kernel
def _assign_pixels(image: Image, scale: float, centres: Points, labels: Labels, errors: Points) -> None:
    width, flat = image.shape[1], image.reshape(-1)
    points = np.empty((centres.shape[1], _BLOCK), np.float32)
    for start in range(0, len(labels), _BLOCK):
        block = flat[3 * start : 3 * (start + _BLOCK)]
        for pixel in range(len(block) // 3):
            for channel in range(3):
                points[channel, pixel] = block[3 * pixel + channel]
        if len(points) > 3:
            y, x = divmod(start, width)
            for pixel in range(len(block) // 3):
                points[3, pixel], points[4, pixel] = scale * y, scale * x
                y, x = (y, x + 1) if x + 1 < width else (y + 1, 0)
        nearest(points, 0, centres, labels[start : start + _BLOCK], errors[start : start + _BLOCK])


@kernel(fastmath=True)
def _plus_plus(points: Points, weights: Floats, draws: Floats) -> Points:
    """Greedy k-means++: each centre is the best of a few candidates. It stops early if no other point is left."""
    size = points.shape[1]
    centres = np.empty((len(draws), len(points)), np.float32)
    labels, errors = np.zeros(size, np.int32), np.empty(size, np.float32)
    costs, totals = weights * 1e20, np.empty(size)
    for centre in range(len(draws)):
        total = 0.0
        for point in range(size):
            total += costs[point]
            totals[point] = total
        if total == 0:
            return centres[:centre]
        least, best = 1e300, costs
        for draw in draws[centre][: len(draws[centre]) if centre else 1]:
            chosen = 0
            while chosen < size - 1 and totals[chosen] <= draw * total:
                chosen += 1
            candidate, after, cost = points[:, chosen].copy().reshape(1, -1), np.empty(size), 0.0
            nearest(points, 0, candidate, labels, errors)
            for point in range(size):
                after[point] = min(costs[point], weights[point] * errors[point])
                cost += after[point]
            if cost < least:
                least, best = cost, after
                for axis in range(len(points)):
                    centres[centre, axis] = candidate[0, axis]
        costs = best
    return centres


@kernel(error_model="numpy")
def _lloyd(points: Points, weights: Floats, centres: Points) -> tuple[Points, float]:
    """Move the centres to their means until that hardly pays. Return them and the inertia."""
    axes, size = points.shape
    labels, errors = np.zeros(_BLOCK, np.int32), np.empty(_BLOCK, np.float32)
    before = inertia = np.inf
    for _ in range(_MOST_STEPS):
        sums, before, inertia = np.zeros((len(centres), axes + 1)), inertia, 0.0
        for start in range(0, size, _BLOCK):
            length = min(_BLOCK, size - start)
            nearest(points, start, centres, labels[:length], errors[:length])
            for offset in range(length):
                point, label = np.uint32(start + offset), np.uint32(labels[offset])
                inertia += weights[point] * errors[offset]
                sums[label, axes] += weights[point]
                for axis in range(axes):
                    sums[label, axis] += weights[point] * points[axis, point]
        for centre in range(len(centres)):
            for axis in range(axes if sums[centre, axes] else 0):
                centres[centre, axis] = sums[centre, axis] / sums[centre, axes]
        if inertia >= before * (1 - _LEAST_GAIN):
            break
    return centres, inertia
