"""The results of one method, one variant of it, or one baseline, on one data set."""

import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from segassay.compact import ByName
from segassay.results.entries import (
    NO_INTERVAL,
    ClassResult,
    Interval,
    MetricDefinition,
    Result,
    Selection,
    Subgroup,
    Summary,
    number,
)
from segassay.results.wording import baseline_label
from segassay.scoring.records import worst_first
from segassay.statistics.comparisons import Comparison, compare
from segassay.statistics.estimates import Estimate, bootstrap_interval, replicates_of_mean, within
from segassay.statistics.units import Units
from segassay_api import ClassKey, Floats, Protocol
from segassay_api.pooling import Better


@dataclass(eq=False)
class MethodResults:
    """A metric such as `gce` has one or more results, such as `gce` and `gce.best`. `result` always names one."""

    name: str
    document: Mapping[str, Any] = field(repr=False)
    """Its part of results.json, of which the properties below are the typed view."""
    variant: str = ""
    """The values that its sweep gave it, such as `q=32`."""
    baseline: bool = False
    selection: Selection | None = None
    """Set on the variant that won a sweep."""
    sweep: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict, repr=False)
    """On that winner, each variant's overall results on the items that chose among them."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    predictions: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Each item's prediction file, which may be relative to the run's folder."""
    seconds: float | None = None
    """The mean time to segment an item."""
    peak_memory: int | None = None
    pooled_replicates: Mapping[str, Sequence[float | None]] = field(default_factory=dict, repr=False)
    _estimates: dict[tuple[str, bool], Estimate] = field(default_factory=dict, repr=False)

    @property
    def label(self) -> str:
        """Its name for a reader. That of a baseline is in brackets, as in `(one region)`."""
        return baseline_label(self.name) if self.baseline else self.name

    @property
    def full_label(self) -> str:
        """Its label with its variant, as in `srm q=32`."""
        return f"{self.label} {self.variant}" if self.variant else self.label

    @property
    def saved(self) -> bool:
        """Whether its predictions are the user's own files, and not made by the run."""
        return "predictions" in self.parameters

    @cached_property
    def protocol(self) -> Mapping[str, Any]:
        """The fields of the `Protocol` under which it was scored. Those that are newer than the run are defaults."""
        return {**Protocol().to_dict(), **self.document["protocol"]}

    @property
    def items(self) -> Mapping[str, Mapping[str, float | None]]:
        """The results of each item. An undefined one is None or NaN."""
        return self.document["items"] or {}

    @property
    def groups(self) -> Mapping[str, str]:
        """The subject or video of each item that has one."""
        return self.document["groups"] or {}

    @property
    def failures(self) -> Mapping[str, str]:
        """The cause of each failed item."""
        return self.document["failures"] or {}

    @property
    def notes(self) -> Sequence[str]:
        """What was decided from the files, and what looks wrong in them."""
        return self.document["notes"] or ()

    @property
    def details(self) -> Mapping[str, Mapping[str, Any]]:
        """Each metric's curves, thresholds and rows."""
        return self.document["details"] or {}

    @cached_property
    def metrics(self) -> dict[str, MetricDefinition]:
        """The metrics by the text that named them, such as `nsd:tolerance=2`."""
        return {text: MetricDefinition.from_json(entry) for text, entry in self.document["metrics"].items()}

    @cached_property
    def results(self) -> dict[str, Result]:
        """Each result over all items."""
        return {name: Result.from_json(entry) for name, entry in self.document["statistics"].items()}

    @cached_property
    def classes(self) -> dict[str, dict[ClassKey, ClassResult]]:
        """For each result that has classes, their rows by label, or by name for label groups."""
        return {
            result: {self._class_key(key): ClassResult.from_json(row) for key, row in rows.items()}
            for result, rows in self.document["classes"].items()
        }

    @cached_property
    def subgroups(self) -> dict[str, dict[str, Subgroup]]:
        """For each fact about the items, such as `site`, the results of each of its values."""
        return {
            fact: {value: self._subgroup(entry) for value, entry in members.items()}
            for fact, members in self.document.get("subgroups", {}).items()
        }

    @cached_property
    def units(self) -> Units:
        """What intervals and tests resample."""
        return Units(self.items, self.groups)

    def result_of(self, metric: str, preferred: str | None = None) -> str:
        """Return the result that stands for a metric: `preferred` if it is one of its results, and else the first.

        The first is the metric's own value, or on a hierarchy its `.ods`.
        """
        names = [name for name, result in self.results.items() if result.metric == metric]
        return preferred if preferred in names else next(iter(names), metric)

    def better(self, metric: str, preferred: str | None = None) -> Better:
        """Return the direction of the result that stands for a metric. A part such as `.decay` has its own."""
        result = self.results.get(self.result_of(metric, preferred))
        return self.metrics[metric].better if result is None or result.better == "neither" else result.better

    def value(self, result: str) -> float:
        """Return a result over all items, or NaN if the method lacks it."""
        return self.results[result].value if result in self.results else math.nan

    def values(self, result: str) -> Floats:
        """Return a result for each of `items`, with NaN where it is undefined."""
        return self._arrays[result] if result in self._arrays else np.full(len(self.items), np.nan)

    def status(self, result: str, item: str) -> str:
        """Return `ok`, `undefined`, `missed` or `failed`."""
        return self.statuses(result).get(item, "ok")

    def statuses(self, result: str) -> Mapping[str, str]:
        """Return the status of each item that is not `ok`."""
        return self.document["statuses"].get(result) or {}

    def worst_first(self, result: str, key: ClassKey | None = None) -> Sequence[tuple[str, float]]:
        """Return the items with their values from the worst to the best. Failures lead, and undefined ones are last.

        With the `key` of a class, only the items for which that class is defined are returned.
        """
        if key is None:
            values: Mapping[str, float] = ByName(list(self.items), array("d", self.values(result).tobytes()))
        else:
            values = self.classes[result][key].values
        return worst_first(values, self.results[result].better, self.failures)

    def optimistic(self, result: str) -> bool:
        """Return whether a variant, level or annotator was picked by looking at the truths on which it is reported."""
        if self.selection and self.selection.optimistic:
            return True
        return result in self.results and self.results[result].optimistic

    def pooled(self, result: str) -> bool:
        """Return whether a result comes from summed counts, and is not the mean of the items' values."""
        return result in self.results and self.results[result].pooled

    def interval(self, result: str) -> Interval:
        """Return the normal 95% interval."""
        return self.results[result].interval if result in self.results else NO_INTERVAL

    def bootstrap(self, result: str) -> Interval:
        """Return the bootstrap 95% interval. A pooled score has one only if the run's report has been written."""
        if result not in self.results:
            return NO_INTERVAL
        if not self.pooled(result):
            return self.results[result].bootstrap
        interval = bootstrap_interval(self.replicates(result), self.units.count)
        return within(interval, self.results[result].range)

    def replicates(self, result: str) -> Floats:
        """Return the result in each bootstrap sample. Every method of a data set has the same samples."""
        if self.pooled(result):
            return np.array(self.pooled_replicates.get(result, ()), np.float64)
        return replicates_of_mean(self.values(result), self.units)

    def against(self, other: "MethodResults", metric: str, preferred: str | None = None) -> Comparison:
        """Return how much better this method is than another on the same items."""
        own, others = self.result_of(metric, preferred), other.result_of(metric, preferred)
        folded = self.pooled(own) or other.pooled(others)
        low, high = self.results[own].range
        return compare(
            self._estimate(own, folded),
            other._estimate(others, folded),
            self.better(metric, preferred),
            self.units.count,
            largest=high - low,
        )

    @cached_property
    def _arrays(self) -> dict[str, Floats]:
        """All results are read in one pass, since the rows may be made as they are read."""
        names = list(self.results)
        cells = (number(row.get(name)) for row in self.items.values() for name in names)
        table = np.fromiter(cells, np.float64).reshape(len(self.items), len(names))
        return dict(zip(names, table.T, strict=True))

    def _subgroup(self, entry: Mapping[str, Any]) -> Subgroup:
        results = {name: Result.from_json(result) for name, result in entry["statistics"].items()}
        classes = {
            name: {self._class_key(key): Summary(**Summary.fields_from_json(row)) for key, row in rows.items()}
            for name, rows in entry["classes"].items()
        }
        return Subgroup(entry["size"], results, classes)

    def _class_key(self, text: str) -> ClassKey:
        is_label = text.removeprefix("-").isdecimal() and text not in self.protocol["label_groups"]
        return int(text) if is_label else text

    def _estimate(self, result: str, folded: bool) -> Estimate:
        if self.pooled(result):
            left_out = [number(value) for value in self.results[result].left_out]
            return Estimate.of_pooled(self.value(result), left_out)
        if (result, folded) not in self._estimates:
            units = self.units.folds if folded else self.units.index
            self._estimates[result, folded] = Estimate.of_mean(self.value(result), self.values(result), units)
        return self._estimates[result, folded]


def class_names(tables: Iterable[Mapping[ClassKey, ClassResult]]) -> dict[ClassKey, str]:
    """Return the name of each class in any of these tables: label groups in their own order, and then labels."""
    names = {key: row.name for table in tables for key, row in table.items()}
    groups: list[ClassKey] = [key for key in names if isinstance(key, str)]
    labels = sorted(key for key in names if isinstance(key, int))
    return {key: names[key] for key in [*groups, *labels]}
