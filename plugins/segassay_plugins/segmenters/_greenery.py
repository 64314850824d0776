"""Pixel-by-pixel guesses at what is plant, and their clean-up."""

import cv2
import numpy as np

from segassay_api import Bools, Floats, Image, Pixels
from segassay_plugins.segmenters._kmeans import nearest
from segassay_plugins.segmenters._regions import components, region_sums

_MOST_STEPS = 100
_HUES = np.arange(-60, 300) + 0.5  # The seam lies in magenta, far from both leaves and soil.
_SOIL, _GREEN, _BLUE = 30.0, 100.0, 210.0


def two_means(channels: Pixels, image: Image) -> Bools:
    """Lloyd's steps on three channels, from the two Otsu classes of the image's excess green."""
    red, green, blue = np.moveaxis(image, 2, 0).astype(np.int16)
    excess = (2 * green - red - blue + 510).astype(np.uint16)
    if excess.min() == excess.max():
        return np.asarray(excess > 510)
    level, _ = cv2.threshold(excess, 0, 1, cv2.THRESH_OTSU)
    labels = np.ascontiguousarray(excess > level, np.int32)
    colours = np.ascontiguousarray(channels, np.float32)
    points, errors = colours.reshape(-1, 3).T.copy(), np.empty(labels.size, np.float32)
    before = None
    for _ in range(_MOST_STEPS):
        sums = region_sums(labels, 2, colours)
        if not sums[:, 3].all() or np.array_equal(sums, before):
            break
        nearest(points, 0, (sums[:, :3] / sums[:, 3:]).astype(np.float32), labels.reshape(-1), errors)
        before = sums
    return labels.astype(bool)


def green_hues(image: Image) -> Bools:
    """Pixels whose hue is best explained by the green one of three Gaussians."""
    hue, saturation, value = cv2.split(cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2HSV))
    bins = (hue.astype(np.int16) + 60) % 360
    coloured = (saturation >= 0.1) & (value >= 0.1)
    means, shares = _fit_hues(np.bincount(bins[coloured], minlength=360).astype(np.float64))
    plant = np.abs(means - _GREEN).argmin()
    is_green = (shares.argmax(axis=0) == plant) & (abs(means[plant] - _GREEN) <= 50)
    return np.asarray(is_green[bins] & coloured)


def _fit_hues(counts: Floats) -> tuple[Floats, Floats]:
    """Expectation-maximisation on a histogram. Return the means, and each component's share of each hue."""
    means, variances, weights = np.array([[_SOIL], [_GREEN], [_BLUE]]), np.full((3, 1), 400.0), np.ones((3, 1))
    for _ in range(_MOST_STEPS):
        logs = np.log(weights / np.sqrt(variances)) - (_HUES - means) ** 2 / (2 * variances)
        shares = np.exp(logs - logs.max(axis=0))
        shares /= shares.sum(axis=0)
        masses = shares * counts
        weights = masses.sum(axis=1, keepdims=True) + 1e-9
        means = means + (masses * (_HUES - means)).sum(axis=1, keepdims=True) / weights
        variances = np.maximum((masses * (_HUES - means) ** 2).sum(axis=1, keepdims=True) / weights, 4)
    return means[:, 0], shares


def without_specks(mask: Bools, min_area: int) -> Bools:
    """Drop the 4-connected pieces of fewer than `min_area` pixels."""
    labels, _ = components(mask.astype(np.int32, order="C"))
    return np.asarray(mask & (np.bincount(labels.ravel()) >= min_area).take(labels))
