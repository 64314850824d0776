"""Split conformal intervals, which widen with the estimate."""

import math
from collections.abc import Sequence

import numpy as np

from segassay_api import Bools, Floats
from segassay_plugins.surrogate._model import Interval

LEVEL = 0.9


def calibrate(estimates: Floats, values: Floats, perfect: float) -> Interval:
    """Margins that cover `LEVEL` of these estimates, which must be of plants unseen in training."""
    residuals, gaps = np.abs(estimates - values), np.abs(estimates - perfect)
    rank = min(math.ceil(LEVEL * (len(values) + 1)), len(values)) - 1

    def covering(offset: float) -> Interval:
        slope = float(np.sort(residuals / (offset + gaps))[rank])
        return Interval(level=LEVEL, base=slope * offset, slope=slope)

    def loss(interval: Interval) -> float:
        """The interval score of Gneiting and Raftery. Width alone would favour margins that miss the large values."""
        margins = interval.margins(estimates, perfect)
        return float(np.mean(margins + np.maximum(residuals - margins, 0) / (1 - LEVEL)))

    offsets = (gaps.mean() or 1.0) * np.logspace(-3, 2, 16)
    return min(map(covering, offsets.tolist()), key=loss)


def covered(estimates: Floats, values: Floats, perfect: float, folds: Sequence[Bools], usable: Bools) -> Bools:
    """Whether each value lies in an interval that was calibrated on the `usable` samples of the other folds."""
    intervals = [calibrate(estimates[usable & ~fold], values[usable & ~fold], perfect) for fold in folds]
    margins = np.select(folds, [interval.margins(estimates, perfect) for interval in intervals])
    return np.asarray(np.abs(estimates - values) <= margins + 1e-9)
