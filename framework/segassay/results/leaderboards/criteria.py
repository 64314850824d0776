"""What teams are ranked on, and the two rules that give every team a value for the same cases.

1. A case that a team left out or failed counts as the worst value.
2. A class that neither the truth nor the prediction holds counts as the best value, as in BraTS and KiTS. Leaving it
   out instead would average a team that wrongly predicts the class over other cases than the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from segassay.results.entries import UNBOUNDED, Interval
from segassay.statistics.rankings import Merits
from segassay.statistics.units import Units
from segassay_api import Bools, Floats, InputError, unknown_name
from segassay_api.pooling import Better, merit


@dataclass(frozen=True)
class Scale:
    """Which values of a metric are possible, and which are better."""

    better: Better
    range: Interval = UNBOUNDED
    unit: str = ""

    @property
    def worst(self) -> float:
        """The bad end of the range, which may be infinite."""
        return self.range[int(np.argmin(merit(self.range, self.better)))]

    @property
    def best(self) -> float:
        """The good end of the range, which may be infinite."""
        return {"higher": self.range[1], "lower": self.range[0], "near zero": 0.0}[self.better]


@dataclass(frozen=True)
class Criterion:
    """One metric on one class, with a value for every team in every case. Arrays have the shape (teams, cases)."""

    metric: str
    scale: Scale
    values: Floats
    missing: Bools
    """Where a team gave no result, and `values` holds the worst one instead."""
    units: Units
    """Its cases, and what the bootstrap resamples."""
    class_name: str = ""
    dataset: str = ""
    absent: int = 0
    """How many values count as the best, since neither side holds the class."""
    worst_is_stated: bool = False
    """The user has said what a missing value counts as, so every scheme takes it as a value like any other."""

    @property
    def name(self) -> str:
        """Such as `dice`, `dice@tumour`, or with several data sets `dice@tumour on brain`."""
        name = f"{self.metric}@{self.class_name}" if self.class_name else self.metric
        return f"{name} on {self.dataset}" if self.dataset else name

    @cached_property
    def merits(self) -> Merits:
        """Its values, turned so that higher is better."""
        last = np.zeros_like(self.missing) if self.worst_is_stated else self.missing
        return Merits(merit(self.values, self.scale.better), last, self.units)

    def filled(self, undefined: Bools, penalised: Bools) -> Self:
        """Apply both rules to values that are still NaN.

        Args:
            undefined: Where a team's prediction was scored, and the metric had no value.
            penalised: Where the value is already the worst, since only one side holds the class.
        """
        scale, merits = self.scale, merit(self.values, self.scale.better)
        given = ~np.isnan(merits)
        # If some team has a real score, the truth holds the class, and a team without one has not earned the best.
        scored = given & ~self.missing & ~penalised & (merits > merit(scale.worst, scale.better))
        absent = undefined & ~scored.any(axis=0)
        missing = self.missing | (~given & ~absent)
        best = float(merit(scale.best, scale.better))
        best = best if math.isfinite(best) else merits[given].max(initial=0)
        lowest = np.where(given, merits, np.inf).min(axis=0)
        has_worst = (given & (self.missing | penalised)).any(axis=0)
        worst = np.where(has_worst, lowest, np.minimum(lowest, merit(scale.worst, scale.better)))
        merits = np.where(missing, worst, np.where(absent, best, merits))
        values = merits if scale.better == "higher" else -merits
        return replace(self, values=values, missing=missing, absent=int(absent.sum()))


def split_class(asked: str, metrics: Sequence[str]) -> tuple[str, str]:
    """Split `dice@tumour` into its metric and its class. A metric's own text may hold an `@` too."""
    if asked in metrics:
        return asked, ""
    for metric in sorted(metrics, key=len, reverse=True):
        if asked.startswith(f"{metric}@"):
            return metric, asked.removeprefix(f"{metric}@")
    raise unknown_name("metric", asked, metrics)


def of_class(criteria: Sequence[Criterion], class_name: str) -> Sequence[Criterion]:
    """Return the criteria of one class, or all of them if no class is named."""
    chosen = [criterion for criterion in criteria if class_name in ("", criterion.class_name)]
    if class_name and not chosen:
        raise unknown_name("class", class_name, filter(None, (criterion.class_name for criterion in criteria)))
    return chosen


def average_classes(criteria: Sequence[Criterion]) -> list[Criterion]:
    """Return one criterion for each metric, whose value in a case is the mean of its classes."""
    by_metric: dict[tuple[str, str], list[Criterion]] = {}
    for criterion in criteria:
        by_metric.setdefault((criterion.dataset, criterion.metric), []).append(criterion)
    return [classes[0] if len(classes) == 1 else _averaged(classes) for classes in by_metric.values()]


def _averaged(classes: Sequence[Criterion]) -> Criterion:
    first = classes[0]
    if any(list(other.units.items) != list(first.units.items) for other in classes):
        raise InputError(f"The classes of {first.metric} have different cases. Leave out --average-classes.")
    merits = np.mean([criterion.merits.values for criterion in classes], axis=0)
    return replace(
        first,
        values=merits if first.scale.better == "higher" else -merits,
        missing=np.logical_and.reduce([criterion.missing for criterion in classes]),
        class_name="",
        absent=sum(criterion.absent for criterion in classes),
    )
