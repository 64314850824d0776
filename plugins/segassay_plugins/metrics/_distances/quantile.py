"""The weighted quantile that surface-distance takes, mostly without its sorting."""

import math

import numpy as np

from segassay_api import Floats
from segassay_api.jit import kernel

_ROUNDING = 1e-9


def covering_value(values: Floats, weights: Floats, share: float) -> float:
    """The least of the non-negative `values` that, with those below it, holds `share` of the weight."""
    found = _bisect(values, weights, share)
    if found >= 0:
        return found
    # The share is met exactly and rounding decides, so add up in the order that surface-distance uses.
    order = np.lexsort((weights, values))
    return float(values[order[(weights[order].cumsum() / weights[order].sum()).searchsorted(share)]])


@kernel(fastmath={"reassoc", "nnan", "nsz"})
def _bisect(values: Floats, weights: Floats, share: float) -> float:
    """Halve the range of values until one is left. Return -1 if it is too close to call."""
    total, low, high = 0.0, 0.0, 0.0
    for i in range(len(values)):
        total += weights[i]
        high = max(high, values[i])
    while low < high:
        middle = (low + high) / 2
        if middle == high:  # The two are neighbouring doubles.
            middle = low
        covered, below, above = 0.0, 0.0, math.inf
        for i in range(len(values)):
            value, weight = values[i], weights[i]
            covered += weight if value <= middle else 0.0
            below = max(below, value if value <= middle else 0.0)
            above = min(above, math.inf if value <= middle else value)
        if abs(covered / total - share) < _ROUNDING:
            return -1.0
        low, high = (low, below) if covered / total > share else (above, high)
    return high
