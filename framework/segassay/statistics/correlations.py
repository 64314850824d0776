"""How closely two metrics agree, item by item."""

import math
from dataclasses import dataclass

import numpy as np

from segassay_api import Floats


@dataclass(frozen=True)
class Correlation:
    """Pearson's and Spearman's coefficients, and the number of pairs that they are based on."""

    pearson: float
    spearman: float
    count: int


def correlate(first: Floats, second: Floats) -> Correlation:
    """Over the items where both are defined. It is NaN for fewer than three, or if either metric is constant."""
    both = np.isfinite(first) & np.isfinite(second)
    x, y = first[both], second[both]
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return Correlation(math.nan, math.nan, len(x))
    return Correlation(float(np.corrcoef(x, y)[0, 1]), float(np.corrcoef(_mid_ranks(x), _mid_ranks(y))[0, 1]), len(x))


def _mid_ranks(values: Floats) -> Floats:
    """As `scipy.stats.rankdata`, whose import alone would take a quarter of a small report's time."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[which])
