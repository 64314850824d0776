"""The criteria of a leaderboard, taken from a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import ClassResult
from segassay.results.leaderboards.criteria import Criterion, Scale, of_class, split_class
from segassay.results.leaderboards.rules import short_names
from segassay.results.method_results import MethodResults, class_names
from segassay.results.runs import Run
from segassay_api import Bools, ClassKey, Floats, InputError, unknown_name


@dataclass
class RunSource:
    """The methods of a run as teams. A sweep's best variant stands for its method, and baselines take no part."""

    datasets: Sequence[DatasetResults]

    @classmethod
    def of(cls, run: Run, dataset: str | None = None) -> "RunSource":
        """Take one data set of a run, or else all of them."""
        if dataset is not None and dataset not in run.datasets:
            raise unknown_name("data set", dataset, filter(None, run.datasets))
        return cls([each for name, each in run.datasets.items() if dataset in (None, name)])

    @property
    def teams(self) -> list[str]:
        """The names of the methods."""
        return [method.name for method in self.datasets[0].methods]

    def default_metrics(self) -> list[str]:
        """Return `rank_by`, or else each metric that is a mean over cases and that a useless result cannot win."""
        found = []
        for dataset in self.datasets:
            primary = dataset.rank_by or dataset.metrics[dataset.ranking_metric].primary
            means = [text for text, each in dataset.metrics.items() if each.ranks and not _is_pooled(dataset, text)]
            found += [dataset.ranking_metric] if primary or not means else means
        return list(dict.fromkeys(found))

    def criteria(self, asked: str) -> Sequence[Criterion]:
        """Return a criterion for each class and data set of a metric, or of one class as in `dice@tumour`."""
        known = self._names()
        name, class_name = split_class(asked, list(known))
        name = known[name]
        criteria = [
            replace(criterion, dataset=dataset.name) if len(self.datasets) > 1 else criterion
            for dataset in self.datasets
            if name in dataset.metrics or name in dataset.metric_of
            for criterion in _criteria(dataset, name)
        ]
        return of_class(criteria, class_name)

    def is_pooled(self, name: str) -> bool:
        """Return whether the run reports a metric or result as pooled, and not as the mean of its cases."""
        return any(_is_pooled(dataset, name) for dataset in self.datasets)

    def optimistic(self, criteria: Sequence[Criterion]) -> set[str]:
        """Return the teams for which something was picked by looking at the truths that rank them."""
        return {
            method.name
            for dataset in self.datasets
            for method in dataset.methods
            if any(method.optimistic(_result(dataset, method, criterion.metric)) for criterion in criteria)
        }

    def notes(self, criteria: Sequence[Criterion]) -> Iterator[str]:
        """Yield what a reader must know about these criteria."""
        pooled = dict.fromkeys(criterion.metric for criterion in criteria if self.is_pooled(criterion.metric))
        if pooled:
            yield f"The leaderboard takes each case's own {', '.join(pooled)}, and not the pooled score of all cases."

    def _names(self) -> dict[str, str]:
        """Map each name to its metric or result. `nsd` will do for `nsd:tolerance=2`, if the run has no other."""
        exact = {name: name for dataset in self.datasets for name in (*dataset.metrics, *dataset.metric_of)}
        return short_names({text for dataset in self.datasets for text in dataset.metrics}) | exact


def _result(dataset: DatasetResults, method: MethodResults, name: str) -> str:
    """Return a method's result for the name of a metric, or of one result."""
    if name in dataset.metrics:
        return dataset.result(method, name)
    return method.result_of(dataset.metric_of.get(name, name), name)


def _is_pooled(dataset: DatasetResults, name: str) -> bool:
    return any(method.pooled(_result(dataset, method, name)) for method in dataset.methods)


def _criteria(dataset: DatasetResults, name: str) -> Iterator[Criterion]:
    results = {method: _result(dataset, method, name) for method in dataset.methods}
    for method, result in results.items():
        if result not in method.results:
            raise InputError(f"{method.name} has no {name}. Rank on metrics that every method has, with -m.")
    first = dataset.methods[0]
    positions = {case: position for position, case in enumerate(first.items)}
    described = first.results[results[first]]
    if described.better == "neither":
        raise InputError(f"{name} only describes a prediction, so it cannot rank. Name another with -m.")
    scale = Scale(described.better, described.range, first.metrics[described.metric].unit)
    values = np.array([method.values(result) for method, result in results.items()])
    statuses = [method.statuses(result) for method, result in results.items()]
    failed = _having("failed", statuses, positions)
    whole = Criterion(name, scale, values, failed, first.units)
    tables = [method.classes.get(result, {}) for method, result in results.items()]
    classes = {key: title for key, title in class_names(tables).items() if _is_ranked(key, first, results)}
    if not classes:
        yield whole.filled(np.isnan(values) & ~failed, _having("missed", statuses, positions))
    for key, title in classes.items():
        rows = [table.get(key) for table in tables]
        class_values = _class_values(rows, positions)
        missed = _having("missed", [row.statuses if row else {} for row in rows], positions)
        # A failed case has no row for a class that its truth lacks. Its own value is the worst that the case allows.
        class_values = np.where(failed & np.isnan(class_values), values, class_values)
        yield replace(whole, values=class_values, class_name=title).filled(np.isnan(class_values) & ~failed, missed)


def _is_ranked(key: ClassKey, first: MethodResults, results: dict[MethodResults, str]) -> bool:
    """A class counts if it was asked for, or if a truth holds it, in which case every team has a value for it.

    A label that some team has invented therefore adds no criterion.
    """
    if first.protocol["label_groups"] or first.protocol["classes"]:
        return True
    rows = (method.classes.get(result, {}).get(key) for method, result in results.items())
    return all(row is not None and row.values for row in rows)


def _class_values(rows: Sequence[ClassResult | None], positions: Mapping[str, int]) -> Floats:
    """Return each team's value for one class in each case, or NaN."""
    values = np.full((len(rows), len(positions)), np.nan)
    for team, row in enumerate(rows):
        if row:
            values[team, [positions[case] for case in row.values]] = list(row.values.values())
    return values


def _having(status: str, statuses: Sequence[Mapping[str, str]], positions: Mapping[str, int]) -> Bools:
    """Return in which cases each team has this status."""
    found = np.zeros((len(statuses), len(positions)), bool)
    for team, own in enumerate(statuses):
        found[team, [positions[case] for case in own if own[case] == status]] = True
    return found
