"""The features on offer, and how each is computed."""

import math
from collections.abc import Callable

import numpy as np

from segassay_api import Bools, Host, Mask, Pair, Protocol

Measure = Callable[[Pair], float]

PAPER = (
    *("statistical_error", "precision", "recall", "rand", "voi", "jaccard", "dice", "oce", "gce"),
    *("cc_count", "cc_max", "cc_mean", "cc_std"),
)
_COARSE_STEPS = {"coarse_4": 4, "coarse_8": 8, "coarse_16": 16}
FEATURES = (*PAPER, "centroid_shift", "error_moment", *_COARSE_STEPS, "sampled_mhd")
SHARED = {
    "table": PAPER[:9],
    "components": PAPER[9:],
    "moments": ("centroid_shift", "error_moment"),
}
"""The features that rest on each shared intermediate."""

_BINARY = Protocol(task="binary")


def pair_of(prediction: Bools, truth: Bools, step: float = 1.0, void: Bools | None = None) -> Pair:
    """Two masks whose pixels are `step` apart."""
    return Pair(Mask(prediction), Mask(truth, spacing=(step, step), void=void), _BINARY)


def feature(host: Host, name: str, target: str) -> Measure:
    """A feature of a surrogate for the metric `target`."""
    if name not in _COARSE_STEPS:
        return host.metric(name)
    exact = host.metric(target)
    return lambda pair: exact(_coarser(pair, _COARSE_STEPS[name]))


def _coarser(pair: Pair, step: int) -> Pair:
    """Every `step`-th pixel of every `step`-th row, or a finer grid if this one would miss a whole mask."""
    if step == 1:
        return pair
    grid = np.s_[step // 2 :: step, step // 2 :: step]
    prediction, truth = np.ascontiguousarray(pair.prediction[grid]), np.ascontiguousarray(pair.truth[grid])
    if not (prediction.any() and truth.any()):
        return _coarser(pair, step // 2)
    return pair_of(prediction, truth, float(step), None if pair.void is None else pair.void[grid])


def sizes_of(pair: Pair) -> tuple[int, int]:
    """The pixels of the image and of its true foreground."""
    return math.prod(pair.shape), int(np.count_nonzero(pair.truth))
