"""Pixel-by-pixel guesses at what is plant, and their clean-up."""

import cv2
import numpy as np

from segassay_api import Bools, Floats, Image, Pixels
from segassay_plugins.segmenters._common.kmeans import nearest
from segassay_plugins.segmenters._common.regions import components, region_sums
from segassay_plugins.segmenters._plants.contour import blur

_MOST_STEPS = 100
_CONFIDENT = 0.95
_HUES = np.arange(-60, 300) + 0.5  # The seam lies in magenta, far from both leaves and soil.
_START_HUES = (15.0, 50.0, 100.0, 210.0)  # Clay, soil, leaf, and bluish grey.
_GREENEST, _GREEN_SPREAD = 110, 40


def greener_cluster(image: Image) -> Bools:
    """Split the pixels by 2-means in RGB, started from Otsu's classes of excess green. Return the greener half."""
    colours = image.astype(np.float32, order="C")
    points, errors = colours.reshape(-1, 3).T.copy(), np.empty(image.size // 3, np.float32)
    labels = _upper_class(_excess_green(colours)).astype(np.int32)
    if labels.all() or not labels.any():
        return labels.astype(bool)
    centres = np.full((2, 3), np.nan, np.float32)
    for _ in range(_MOST_STEPS):
        sums = region_sums(labels, 2, colours)
        before, centres = centres, (sums[:, :3] / np.maximum(sums[:, 3:], 1)).astype(np.float32)
        if np.array_equal(centres, before):
            break
        nearest(points, centres, labels.reshape(-1), errors)
    return np.asarray(labels == _excess_green(centres).argmax())


def _excess_green(colours: Pixels) -> Pixels:
    return np.asarray(2 * colours[..., 1] - colours[..., 0] - colours[..., 2])


def green_side(a: Pixels) -> Bools:
    """The greener Otsu class of a*. Reds count as grey, or a clay tray would make the soil look green."""
    return _upper_class(np.maximum(-2 * a, 0).round())


def _upper_class(values: Pixels) -> Bools:
    """Otsu's split of whole numbers. If all are the same, their sign decides."""
    levels = (values - values.min()).astype(np.uint16)
    if not levels.any():
        return values > 0
    return np.asarray(levels > cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0])


def green_hues(image: Image) -> Bools:
    """Pixels whose hue is best explained by a green one of four Gaussians."""
    hue, saturation, value = cv2.split(cv2.cvtColor(image.astype(np.float32, order="C") / 255, cv2.COLOR_RGB2HSV))
    bins = (hue.astype(np.int16) + 60) % 360
    coloured = (saturation >= 0.1) & (value >= 0.1)
    means, shares = _fit_hues(np.bincount(bins[coloured], minlength=360).astype(np.float64))
    is_green = (np.abs(means - _GREENEST) <= _GREEN_SPREAD)[shares.argmax(axis=0)]
    return np.asarray(is_green[bins] & coloured)


def _fit_hues(counts: Floats) -> tuple[Floats, Floats]:
    """Expectation-maximisation on a histogram. Return the means, and each component's share of each hue."""
    means = np.array(_START_HUES)[:, None]
    variances, weights = np.full_like(means, 20**2), np.ones_like(means)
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
    return _pieces_holding(mask, mask, min_area)


def likely_pieces(probability: Pixels) -> Bools:
    """Where plant is likelier than not, less the pieces that have no confident core, as flecks of moss have none."""
    confidence = blur(probability, 2)
    return _pieces_holding(probability > 0.5, confidence >= _CONFIDENT * confidence.max(), 1)


def _pieces_holding(mask: Bools, marks: Bools, least: int) -> Bools:
    labels, count = components(mask.astype(np.int32, order="C"))
    return np.asarray(mask & (np.bincount(labels[marks], minlength=count) >= least).take(labels))
