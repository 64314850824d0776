"""Does one part of the data differ from the rest?"""

import math

import numpy as np

from segassay.statistics.comparisons import Comparison
from segassay.statistics.estimates import Estimate
from segassay.statistics.student import critical_value, two_sided_p
from segassay_api import Bools, Floats, Integers

FEWEST_UNITS = 4
_ROUNDING = 1e-12


def contrast(values: Floats, weights: Floats, inside: Bools, units: Integers) -> Comparison | None:
    """Return by how much the weighted mean of the values `inside` exceeds that of the others.

    Scores are skewed. A small subgroup that happens to hold no disaster then fools a test that gives each side its
    own variance, and one that happens to hold two fools a test that gives both the same. So the standard error is the
    larger of the two, and the degrees of freedom are those of the smaller side.

    Args:
        units: The independent unit of each value. A unit may have values on both sides.

    Returns:
        None if a side has fewer than four units.
    """
    size = int(units.max(initial=-1)) + 1
    totals = np.array([np.bincount(units[side], (values * weights)[side], size) for side in (inside, ~inside)])
    masses = np.array([np.bincount(units[side], weights[side], size) for side in (inside, ~inside)])
    counts = np.count_nonzero(masses, axis=1)
    if counts.min() < FEWEST_UNITS:
        return None
    total, mass = totals.sum(axis=1, keepdims=True), masses.sum(axis=1, keepdims=True)
    means, left_out = total / mass, (total - totals) / (mass - masses)
    gap = float(means[0, 0] - means[1, 0])
    jackknife = Estimate.of_pooled(gap, left_out[0] - left_out[1], np.asarray(masses.any(axis=0))).error
    variance = ((totals - means * masses) ** 2).sum() / (masses**2).sum() * counts.sum() / (counts.sum() - 2)
    error = max(jackknife, math.sqrt(variance * ((masses / mass) ** 2).sum()), _ROUNDING)
    freedom = int(counts.min()) - 1
    margin = critical_value(freedom) * error
    return Comparison(gap, (gap - margin, gap + margin), p=two_sided_p(gap / error, freedom))
