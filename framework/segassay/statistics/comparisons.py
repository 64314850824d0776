"""Is one method better than another on the same items, and how firm is a ranking?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from segassay.statistics.estimates import Estimate, within
from segassay.statistics.rankings import rank
from segassay.statistics.student import two_sided_p
from segassay_api import Floats
from segassay_api.pooling import Better, merit

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Comparison:
    """How two methods differ on the same items."""

    gain: float
    """By how much the first is better than the second; negative if it is worse."""
    interval: tuple[float, float] = (math.nan, math.nan)
    effect: float = math.nan
    """Cohen's d for paired samples: the gain, in standard deviations of one unit's gain."""
    p: float = math.nan
    """Two-sided. NaN where no test is possible."""


def compare(first: Estimate, second: Estimate, better: Better, units: int, largest: float = math.inf) -> Comparison:
    """A paired jackknife test, which for means of independent items is exactly the paired t-test.

    `units` is how many there are behind the estimates, which may hold them in folds. `largest` is the greatest
    difference that the metric allows, to which the interval is cut.
    """
    gain = float(merit(first.value, better) - merit(second.value, better))
    if abs(gain) <= _ROUNDING * max(abs(first.value), abs(second.value)):
        gain = 0.0
    if len(first.shifts) != len(second.shifts):
        return Comparison(gain)
    shifts = _sign(first, better) * first.shifts - _sign(second, better) * second.shifts
    difference = Estimate(gain, shifts, first.informative | second.informative)
    error = difference.error
    if math.isnan(error + gain):
        return Comparison(gain)
    varies = error > _ROUNDING * abs(gain)
    t = gain / error if varies else gain and math.copysign(math.inf, gain)
    sample = difference.size if len(shifts) == units else units
    interval = within(difference.interval, (-largest, largest))
    return Comparison(gain, interval, t / math.sqrt(sample), two_sided_p(t, difference.size - 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust a family of tests, so that the chance of any false difference stays at their level. NaN is no test."""
    adjusted = np.array(p_values, np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1)), 1)
    return [float(p) for p in adjusted]


def ranks(values: Floats, better: Better) -> Floats:
    """The rank of each method along the first axis, from 1. Equals share the better rank; undefined comes last."""
    return rank(np.nan_to_num(merit(values, better), nan=-np.inf, posinf=np.inf).T).T


@dataclass(frozen=True)
class Stability:
    """How far a method's rank moves when the items are resampled."""

    kept: float
    """The share of bootstrap replicates in which a method keeps its rank."""
    lowest: int
    highest: int
    """With `lowest`, the ranks that it has in the middle 95% of them."""


def rank_stability(values: Sequence[float], replicates: Sequence[Floats], better: Better) -> list[Stability]:
    """Each method's replicates come from the same draws, though some may stop earlier than others."""
    shared = min(map(len, replicates))
    drawn = ranks(np.array([each[:shared] for each in replicates]), better)
    ends = np.quantile(drawn, [0.025, 0.975], axis=1, method="inverted_cdf").T.astype(int).tolist()
    kept = (drawn == ranks(np.array(values), better)[:, None]).mean(axis=1).tolist()
    return [Stability(share, *pair) for share, pair in zip(kept, ends, strict=True)]


def _sign(estimate: Estimate, better: Better) -> float:
    return {"higher": 1, "lower": -1}.get(better, -math.copysign(1, estimate.value))
