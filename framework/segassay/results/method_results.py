"""One method's or baseline's saved results on one data set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from segassay.results.wording import baseline_label
from segassay.statistics.comparisons import Comparison, compare
from segassay.statistics.estimates import Estimate, bootstrap_interval, replicates_of_mean
from segassay.statistics.units import Units
from segassay_api import Floats
from segassay_api.pooling import Better


def number(value: float | None) -> float:
    """JSON holds an undefined value as null."""
    return math.nan if value is None else value


@dataclass(eq=False)
class MethodResults:
    """Its methods take the name of a result, such as `gce` or `gce.best`."""

    name: str
    scores: Mapping[str, Any]
    """As in results.json."""
    baseline: bool = False
    records: Mapping[str, Any] = field(default_factory=dict)
    """The costs and predictions of each variant, as in run.json."""
    pooled_replicates: Mapping[str, Sequence[float | None]] = field(default_factory=dict)
    _arrays: dict[str, Floats] = field(default_factory=dict)
    _estimates: dict[tuple[str, bool], Estimate] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return baseline_label(self.name) if self.baseline else self.name

    @property
    def selection(self) -> Mapping[str, Any]:
        return self.scores.get("selection") or {}

    @property
    def variants(self) -> Mapping[str, Mapping[str, float | None]]:
        """The summary of each variant of a sweep, on the items that chose among them."""
        return self.scores.get("tuning") or {k: each["summary"] for k, each in self.scores.get("variants", {}).items()}

    @property
    def record(self) -> Mapping[str, Any]:
        return self.records.get(self.selection.get("variant", "")) or {}

    @property
    def statistics(self) -> Mapping[str, Mapping[str, Any]]:
        return self.scores["statistics"] or {}

    @cached_property
    def units(self) -> Units:
        return Units(self.scores["items"], self.scores["groups"])

    def headline(self, metric: str, preferred: str | None = None) -> str:
        """The result that stands for a metric: its own, or on a hierarchy its `.ods`."""
        names = [name for name, entry in self.statistics.items() if entry["metric"] == metric]
        return preferred if preferred in names else next(iter(names), metric)

    def better(self, metric: str, preferred: str | None = None) -> Better:
        """The direction of that result. A part such as `.decay` has its own."""
        entry = self.statistics.get(self.headline(metric, preferred)) or self.scores["metrics"][metric]
        direction: Better = entry["better"]
        return direction

    def value(self, name: str) -> float:
        return number(self.scores["summary"].get(name))

    def values(self, name: str) -> Floats:
        if name not in self._arrays:
            self._arrays[name] = np.array([row.get(name) for row in self.scores["items"].values()], np.float64)
        return self._arrays[name]

    def optimistic(self, name: str) -> bool:
        """Something behind this score was picked by looking at the truths on which it is reported."""
        return bool(self.selection.get("optimistic") or self.statistics.get(name, {}).get("optimistic"))

    def pooled(self, name: str) -> bool:
        return bool(self.statistics.get(name, {}).get("pooled"))

    def interval(self, name: str) -> tuple[float, float]:
        low, high = self.statistics.get(name, {}).get("interval", (None, None))
        return number(low), number(high)

    def bootstrap(self, name: str) -> tuple[float, float]:
        if self.pooled(name):
            return bootstrap_interval(self.replicates(name), self.units.count)
        low, high = self.statistics.get(name, {}).get("bootstrap", (None, None))
        return number(low), number(high)

    def replicates(self, name: str) -> Floats:
        if self.pooled(name):
            return np.array(self.pooled_replicates.get(name, ()), np.float64)
        return replicates_of_mean(self.values(name), self.units)

    def against(self, other: "MethodResults", metric: str, preferred: str | None = None) -> Comparison:
        """How much better this one is than another on the same items."""
        sides = [(each, each.headline(metric, preferred)) for each in (self, other)]
        folded = any(each.pooled(name) for each, name in sides)
        first, second = (each._estimate(name, folded) for each, name in sides)
        return compare(first, second, self.better(metric, preferred), self.units.count)

    def _estimate(self, name: str, folded: bool) -> Estimate:
        if self.pooled(name):
            return Estimate.of_pooled(self.value(name), self.statistics[name]["left_out"])
        if (name, folded) not in self._estimates:
            units = self.units.folds if folded else self.units.index
            self._estimates[name, folded] = Estimate.of_mean(self.value(name), self.values(name), units)
        return self._estimates[name, folded]
