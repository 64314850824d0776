"""Everything that a run scored on one data set, and how its methods rank."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from segassay.results import wording
from segassay.results.entries import MetricDefinition
from segassay.results.method_results import MethodResults
from segassay.results.origin import Origin
from segassay.results.ranking_result import ranking_result
from segassay.statistics.comparisons import ranks
from segassay_api.pooling import Better


@dataclass(frozen=True)
class ItemFiles:
    """The files of one item. An array, or an entry inside another file, has no path."""

    image: Path | None
    truths: Sequence[Path]


@dataclass(eq=False)
class DatasetResults:
    """The methods and baselines of one data set. A lone `[dataset]` has an empty name."""

    name: str
    origin: Origin
    variants: list[MethodResults] = field(default_factory=list)
    """Every variant of every method that was scored on the reported items."""
    methods: list[MethodResults] = field(default_factory=list)
    """The variant that stands for each method, in the order of the campaign file."""
    baselines: list[MethodResults] = field(default_factory=list)
    inputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """Each item's entry in run.json, which `files` reads."""
    repeated: bool = False
    """Each item was scored once for each of several seeds."""
    rank_by: str | None = None
    table: Mapping[str, Any] = field(default_factory=dict)
    """Its table in the campaign file, if there was one."""

    @property
    def folder(self) -> Path:
        """The run's folder."""
        return self.origin.folder

    @property
    def with_baselines(self) -> list[MethodResults]:
        """The methods, and then the baselines."""
        return [*self.methods, *self.baselines]

    @cached_property
    def metrics(self) -> dict[str, MetricDefinition]:
        """Each metric that any method has."""
        return {text: metric for method in self.methods for text, metric in method.metrics.items()}

    @cached_property
    def metric_of(self) -> dict[str, str]:
        """The metric of each result that any method has."""
        return {name: result.metric for method in self.methods for name, result in method.results.items()}

    @property
    def ranks_as_asked(self) -> bool:
        """False if `rank_by` names a part that no method has. A metric's parts are only known once it has run."""
        return self.rank_by in (None, *self.metrics, *self.metric_of)

    @cached_property
    def ranking_metric(self) -> str:
        """The metric that ranks the methods. `result` gives each method's result for it."""
        rank_by = self.rank_by if self.ranks_as_asked else None
        return self.metric_of[ranking_result(self.metric_of, self.metrics, rank_by)]

    def better(self, metric: str) -> Better:
        """Return the direction of the result that stands for a metric."""
        return next(method.better(metric, self.rank_by) for method in self.methods if metric in method.metrics)

    def result(self, method: MethodResults, metric: str | None = None) -> str:
        """Return the result that stands for a metric, by default for the ranking one.

        It may differ between methods: `boundary_f` for a single segmentation, and `boundary_f.ods` for a hierarchy.
        """
        return method.result_of(metric or self.ranking_metric, self.rank_by)

    def value(self, method: MethodResults, metric: str | None = None) -> float:
        """Return the value of that result."""
        return method.value(self.result(method, metric))

    def ranks(self, metric: str | None = None) -> dict[MethodResults, int]:
        """Return each method's rank, from the best to the worst. Equal methods share the better rank."""
        metric = metric or self.ranking_metric
        places = ranks(np.array([self.value(method, metric) for method in self.methods]), self.better(metric))
        return {self.methods[index]: int(places[index]) for index in np.argsort(places, kind="stable")}

    def in_order(self, metric: str | None = None) -> list[MethodResults]:
        """Return the methods from the best to the worst."""
        return list(self.ranks(metric))

    def baseline(self, name: str) -> MethodResults | None:
        """Return the baseline of this name, if the data set has it."""
        return next((baseline for baseline in self.baselines if baseline.name == name), None)

    def one_region_warning(self) -> str:
        """Return a warning if the whole image as one region beats a method on the ranking metric."""
        baseline, metric = self.baseline("one_region"), self.ranking_metric
        if baseline is None:
            return ""
        values = {method.name: self.value(method) for method in self.methods}
        return wording.one_region_note(metric, self.better(metric), self.value(baseline), values)

    def without_seed(self, item: str) -> str:
        """Return `cat` for `cat#1`, which is what the results call that item if there are several seeds."""
        return item.rpartition("#")[0] if self.repeated else item

    def files(self, item: str) -> ItemFiles:
        """Return an item's files. Results that were read without their run.json have none."""
        entry = self.inputs.get(item, {})
        image = self.origin.locate(entry["image"]) if entry.get("image") else None
        truths = [self.origin.locate(path) for path in entry.get("truths", ()) if path]
        return ItemFiles(image, truths)

    def prediction(self, method: MethodResults, item: str) -> Path | None:
        """Return the file of a method's prediction, unless the item failed or its prediction was not kept."""
        return self.origin.locate(method.predictions[item]) if item in method.predictions else None
