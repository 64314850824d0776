"""A score with its uncertainty: the normal interval by the jackknife, and the bootstrap interval."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from segassay.statistics.student import critical_value
from segassay.statistics.units import Units
from segassay_api import Bools, Floats, Integers


@dataclass(frozen=True)
class Estimate:
    """For a mean of independent items, the jackknife gives exactly the usual standard error and Student's interval."""

    value: float
    shifts: Floats
    """How the value moves when each unit, or each fold of units, is left out."""
    informative: Bools
    """Which of those have any say in it."""

    @classmethod
    def of_mean(cls, value: float, values: Floats, units: Integers) -> "Estimate":
        """`units` holds the number of each value's unit or fold."""
        defined, size = ~np.isnan(values), int(units.max(initial=-1)) + 1
        index = units[defined]
        counts = np.bincount(index, minlength=size)
        excess = np.bincount(index, values[defined] - value, size)
        return cls(value, -excess / np.maximum(len(index) - counts, 1), counts > 0)

    @classmethod
    def of_pooled(cls, value: float, left_out: ArrayLike, informative: Bools | None = None) -> "Estimate":
        """`left_out` holds the score without each fold of the units."""
        shifts = np.asarray(left_out, np.float64) - value
        return cls(value, shifts, np.ones(len(shifts), bool) if informative is None else informative)

    @property
    def size(self) -> int:
        """How many units have a say in the value."""
        return int(self.informative.sum())

    @property
    def error(self) -> float:
        """The standard error, or NaN if there are not two units."""
        return math.sqrt((self.size - 1) * self.shifts[self.informative].var()) if self.size > 1 else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval by Student's t, or two NaNs if there are not two units."""
        margin = critical_value(self.size - 1) * self.error if self.size > 1 else math.nan
        return self.value - margin, self.value + margin


def within(interval: tuple[float, float], bounds: tuple[float, float]) -> tuple[float, float]:
    """Cut an interval to the values that are possible: (0.7, 1.1) within (0, 1) is (0.7, 1).

    The true value lies within the bounds, so the cut interval holds it exactly as often as the whole one.
    """
    if math.isnan(interval[0]):
        return interval
    low, high = (float(min(max(end, bounds[0]), bounds[1])) for end in interval)
    return low, high


def replicates_of_mean(values: Floats, units: Units) -> Floats:
    """Return the mean of the defined values in each bootstrap sample of the units."""
    defined = ~np.isnan(values)
    blocks, weights = units.blocks[defined], units.weights
    totals, counts = (np.bincount(blocks, each, weights.shape[1]) for each in (values[defined], None))
    # einsum, unlike BLAS, adds in the same order whatever the number of threads.
    sums, sizes = (np.einsum("ij,j->i", weights, each.astype(np.float64)) for each in (totals, counts))
    return np.asarray(sums / np.where(sizes > 0, sizes, np.nan))


def bootstrap_interval(replicates: Floats, size: int) -> tuple[float, float]:
    """Hesterberg's expanded percentile interval for `size` units. The plain one is too narrow when they are few."""
    defined = replicates[~np.isnan(replicates)]
    if size < 2 or not len(defined):
        return math.nan, math.nan
    tail = math.erfc(math.sqrt(size / (size - 1) / 2) * critical_value(size - 1)) / 2
    # These are `np.quantile(method="weibull")`, whose first call would take longer than a small run's statistics.
    ranks = np.array([tail, 1 - tail]) * (len(defined) + 1)
    low, high = np.interp(ranks, np.arange(1, len(defined) + 1), np.sort(defined)).tolist()
    return low, high
