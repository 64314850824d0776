"""Split conformal intervals, which widen with the estimate."""

import math

import numpy as np

from segassay_api import Floats
from segassay_plugins.surrogate._model import Interval

LEVEL = 0.9


def calibrate(estimates: Floats, values: Floats, perfect: float) -> Interval:
    """The narrowest margins that cover `LEVEL` of these estimates, which must be of plants unseen in training."""
    residuals, gaps = np.abs(estimates - values), np.abs(estimates - perfect)
    rank = min(math.ceil(LEVEL * (len(values) + 1)), len(values)) - 1

    def covering(offset: float) -> Interval:
        slope = float(np.sort(residuals / (offset + gaps))[rank])
        return Interval(level=LEVEL, base=slope * offset, slope=slope)

    offsets = (gaps.mean() or 1.0) * np.logspace(-2, 2, 9)
    return min(map(covering, offsets.tolist()), key=lambda interval: interval.margins(estimates, perfect).mean())
