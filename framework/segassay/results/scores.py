"""The result of scoring one method on one data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from segassay.compact import ByName, LazyList
from segassay.protocol.resolving import ScoringConfig
from segassay.protocol.scored_checks import ScoredLabels, check_scored, scored_notes
from segassay.registry.binding import Bound
from segassay.results.columns import Column, columns_of
from segassay.results.files import SCHEMA_VERSION, with_dicts
from segassay.results.ranking_result import ranking_result
from segassay.results.subgroups import Facts, split_by_facts, unused_fact_notes
from segassay.scoring.error_kinds import ExplainedConfig, error_kinds_entry
from segassay.scoring.record_tables import RecordTable
from segassay.scoring.records import Record, worst_first
from segassay.statistics.units import Units
from segassay_api import ClassKey, InputError, Metric

if TYPE_CHECKING:
    from pandas import DataFrame

    from segassay.io.truth_files import TruthFiles
    from segassay.results.portable import PortableConfig
    from segassay.results.runs import Run


class Scores(Mapping[str, float]):
    """Maps each result's name to its overall value. An undefined value is NaN."""

    def __init__(
        self,
        config: ScoringConfig,
        records: Mapping[str, Sequence[Record]] | RecordTable,
        thresholds: Sequence[float] = (),
        groups: Mapping[str, str | None] | None = None,
        facts: Facts | None = None,
        truth_files: "TruthFiles | None" = None,
    ) -> None:
        records = records if isinstance(records, RecordTable) else RecordTable.of(records)
        items, self._error_kinds = records.items, {}
        if isinstance(config, ExplainedConfig):
            self._error_kinds = {"error_kinds": error_kinds_entry(config, records)}
            config, records = config.asked, replace(records, columns=records.columns[:-1])
        self.protocol, self._truth_files = config.protocol, truth_files
        self.groups = {item: group for item, group in groups.items() if group and item in items} if groups else {}
        """The subject or video of each item that has one. Items of one group are not independent."""
        self.facts = {item: known for item, known in facts.items() if known and item in items} if facts else {}
        """What the data set says about each item, such as its site or scanner."""
        self._config, self._records, self._thresholds = config, records, thresholds
        self._summary = self._lone_values() or {name: column.value for name, column in self.columns.items()}
        if len(items) > 1:
            _ = self.units  # Refuses mixed units before anyone reads a mean of them.
        if records.has("labels"):
            check_scored(self._labels)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Each result with its items, classes and statistics."""
        independent = Units(self._records.items, self.groups)
        columns: dict[str, Column] = {}
        for index, bound in enumerate(self._config.metrics):
            columns |= columns_of(bound, self._records, index, self._thresholds, independent)
        return columns

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of each metric that has one, such as `mm`."""
        metrics = enumerate(self._config.metrics)
        return {
            bound.text: _one_unit(bound.text, self._records.of_metric(k)) for k, bound in metrics if bound.plugin.unit
        }

    def __getitem__(self, name: str) -> float:
        if name not in self._summary and name.endswith(".best"):  # A lone annotator is the best one.
            name = name.removesuffix(".best")
        if name not in self._summary:
            raise KeyError(f"{name!r} is not among the results: {', '.join(self._summary)}")
        return self._summary[name]

    def __reduce__(self) -> tuple[Any, ...]:
        from segassay.results.portable import PortableConfig

        files = self._truth_files and self._truth_files.hashed()
        arguments = dict(self._records.rows()), self._thresholds, self.groups, self.facts, files
        return _unpickled, (PortableConfig.of(self._config), *arguments), {"_error_kinds": self._error_kinds}

    def __iter__(self) -> Iterator[str]:
        return iter(self._summary)

    def __len__(self) -> int:
        return len(self._summary)

    def __repr__(self) -> str:
        return f"Scores({', '.join(f'{name}={value:.6g}' for name, value in self.items())})"

    def _repr_html_(self) -> str:
        from segassay.results.notebook import run_as_html

        return run_as_html(self.to_run())

    @cached_property
    def per_item(self) -> dict[str, dict[str, float]]:
        """The results of each item, as in `scores.per_item["cat"]["dice"]`."""
        return dict(self.rows.items())

    @property
    def rows(self) -> Mapping[str, dict[str, float]]:
        """`per_item`, made as it is read."""
        items, columns = self._records.items, [(name, each.values.in_order) for name, each in self.columns.items()]
        return ByName(items, LazyList(range(len(items)), lambda row: {name: values[row] for name, values in columns}))

    @cached_property
    def subgroups(self) -> dict[str, dict[str, "Scores"]]:
        """The scores of the items that share a fact, as in `scores.subgroups["site"]["Oslo"]["dice"]`."""
        return {
            fact: {value: self._of_items(items) for value, items in members.items()}
            for fact, members in split_by_facts(self._records.items, self.facts).items()
        }

    @cached_property
    def failures(self) -> dict[str, str]:
        """The cause of each failed item."""
        rows = self._records.rows(needing="cause")
        causes = ((item, dict.fromkeys(record.cause for record in row if record.cause)) for item, row in rows)
        return {item: self._config.reworded(" ".join(found)) for item, found in causes if found}

    @cached_property
    def notes(self) -> list[str]:
        """What was decided from the files, and what looks wrong in them."""
        notes = [*self._config.notes, *unused_fact_notes(self.facts), *scored_notes(self._labels)]
        return list(map(self._config.reworded, notes))

    def ranked_by(self, rank_by: str | None = None) -> str:
        """Return the result that ranks methods and items: the one that `rank_by` names, or else the default."""
        metrics = {bound.text: bound.plugin for bound in self._config.metrics}
        return ranking_result({name: column.metric.text for name, column in self.columns.items()}, metrics, rank_by)

    def worst_first(self, name: str | None = None) -> list[str]:
        """The items from the worst to the best, by one result or else by the first that can rank."""
        column = self.columns[name or self.ranked_by()]
        return [item for item, _ in worst_first(column.values, column.better, self.failures)]

    def class_name(self, key: ClassKey) -> str:
        """Return what a class or a label group is called."""
        return self.protocol.class_name(key)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--format json` prints it, except that an undefined value is still NaN."""
        return with_dicts(self.document())

    def to_run(self) -> "Run":
        """Return these scores as a run with one method. Bootstrap intervals are left out, since they take time."""
        from segassay.results.runs import Run

        return Run.from_documents(self.document(bootstrap=False))

    def document(self, bootstrap: bool = True) -> dict[str, Any]:
        """Return `to_dict` for writing out, with its items made as they are read."""
        columns = self.columns
        return {
            "schema_version": SCHEMA_VERSION,
            "protocol": self.protocol.to_dict(),
            "metrics": {
                bound.text: _definition(bound, self.units.get(bound.text, "")) for bound in self._config.metrics
            },
            "summary": dict(self),
            "statistics": {name: _overall(column, bootstrap) for name, column in columns.items()},
            "items": self.rows,
            "groups": self.groups,
            "truths_digest": self._truth_files and self._truth_files.digest,
            "statuses": {name: unusual for name, column in columns.items() if (unusual := _unusual(column))},
            "classes": {
                name: {
                    str(label): {"name": self.class_name(label), **_class_row(column.classes[label])}
                    for label in self.protocol.sorted_classes(column.classes)
                }
                for name, column in columns.items()
                if column.classes
            },
            "details": {
                column.metric.text: {
                    **column.details,
                    **({"items": column.item_details} if column.item_details else {}),
                }
                for column in columns.values()
                if column.details or column.item_details
            },
            "failures": self.failures,
            "notes": self.notes,
            **self._described_subgroups(bootstrap),
            **self._error_kinds,
        }

    def to_frame(self) -> "DataFrame":
        """The rows of the tidy CSV, as a pandas data frame."""
        from segassay.results.frames import to_frame

        return to_frame(self.to_dict())

    @cached_property
    def _labels(self) -> ScoredLabels:
        rows = self._records.rows(needing="labels")
        labels = ((item, [each.labels for each in row if each.labels]) for item, row in rows)
        return ScoredLabels(self._config, ByName.packed((item, found[-1]) for item, found in labels if found))

    def _of_items(self, items: Sequence[str]) -> "Scores":
        rows = self._records.rows(needing="thresholds")
        levels = (record.thresholds for _, row in rows for record in row if record.thresholds)
        return Scores(self._config, self._records.only(items), next(levels, self._thresholds), self.groups)

    def _described_subgroups(self, bootstrap: bool) -> dict[str, Any]:
        if not self.facts:
            return {}
        subgroups = {
            fact: {value: _subgroup(scores, bootstrap) for value, scores in members.items()}
            for fact, members in self.subgroups.items()
        }
        return {"facts": self.facts, "subgroups": subgroups}

    def _lone_values(self) -> dict[str, float]:
        """One item's plain values need no columns, which would cost as much as computing them did."""
        if len(self._records.items) != 1 or self._thresholds:
            return {}
        values = {}
        for bound, (record,) in zip(self._config.metrics, self._records.columns, strict=False):
            if bound.plugin.pool or record.thresholds or record.best is not None:
                return {}
            values[bound.text] = record.value
        return values


def _unpickled(config: "PortableConfig", *arguments: Any) -> Scores:
    return Scores(config.restored(), *arguments)


def _one_unit(metric: str, records: Mapping[str, Record]) -> str:
    examples = {record.unit: item for item, record in records.items() if record.unit}
    if len(examples) > 1:
        found = " and ".join(f"in {unit} for {item}" for unit, item in examples.items())
        raise InputError(f"{metric} is {found}, which cannot be averaged. Give --spacing, or --unit if they agree.")
    return next(iter(examples), "")


def _definition(bound: Bound[Metric], unit: str) -> dict[str, Any]:
    metric = bound.plugin
    return {
        "name": metric.name,
        "parameters": bound.values,
        "better": metric.better,
        "unit": unit,
        "ranks": metric.ranks,
        "primary": metric.primary,
        "handles_empty": metric.handles_empty,
        "needs_truth": "truth" in metric.needs,
        "description": metric.description.partition("\nVerified:")[0],
    }


def _overall(column: Column, bootstrap: bool) -> dict[str, Any]:
    """A pooled score's bootstrap is too slow to come with every result. Its jackknife lets results be compared."""
    resampled: dict[str, Sequence[float]] = {}
    if column.pooled:
        resampled["left_out"] = column.left_out
    elif bootstrap:
        resampled["bootstrap"] = column.bootstrap
    return {
        "metric": column.metric.text,
        "better": column.better,
        "range": column.range,
        **_statistics(column),
        **resampled,
        "optimistic": column.optimistic,
    }


def _subgroup(scores: Scores, bootstrap: bool) -> dict[str, Any]:
    classes: dict[str, dict[str, Any]] = {}
    for name, column in scores.columns.items():
        for key in scores.protocol.sorted_classes(column.classes):
            row = {"name": scores.class_name(key), **_statistics(column.classes[key])}
            classes.setdefault(name, {})[str(key)] = row
    return {
        "size": len(scores.rows),
        "summary": dict(scores),
        "statistics": {name: _overall(column, bootstrap) for name, column in scores.columns.items()},
        "classes": classes,
    }


def _statistics(column: Column) -> dict[str, Any]:
    return {
        "mean": column.value,
        "pooled": column.pooled,
        "variance": column.variance,
        "interval": column.interval,
        "median": column.median,
        "counts": column.counts,
    }


def _unusual(column: Column) -> Mapping[str, str]:
    return ByName.packed((item, status) for item, status in column.statuses.items() if status != "ok")


def _class_row(column: Column) -> dict[str, Any]:
    items = ByName.packed((item, value) for item, value in column.values.items() if value == value)
    cells = zip(column.statuses.items(), column.values.values(), strict=True)
    statuses = ByName.packed((item, status) for (item, status), value in cells if status != "ok" and value == value)
    return {**_statistics(column), "items": items, "statuses": statuses}
