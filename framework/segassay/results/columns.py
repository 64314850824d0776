"""From the records of many items to named columns of numbers, each with its statistics."""

import math
import statistics
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, MutableSequence, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from segassay.compact import ByName, LazyList, PackedList
from segassay.registry.binding import Bound
from segassay.results.entries import NO_INTERVAL, UNBOUNDED, Direction, Interval
from segassay.scoring.classes import call_pool, pool_counts
from segassay.scoring.record_tables import RecordTable
from segassay.scoring.records import STATUSES, Record, Status, mean
from segassay.statistics.estimates import Estimate, bootstrap_interval, replicates_of_mean, within
from segassay.statistics.pooled import Resampling
from segassay.statistics.units import Units
from segassay_api import ClassKey, Counts, Floats, InputError, LevelResults, Metric, Score, best_index
from segassay_api.errors import abbreviate

_ROUNDING = 1e-9
_PICKED_PARTS = ("best", "ods", "ois", "oracle")


@dataclass
class Column:
    """One named result, such as `gce` or `gce.best`, for each item and overall. NaN means undefined."""

    metric: Bound[Metric]
    value: float
    values: ByName[float]
    statuses: ByName[Status]
    units: Units
    part: str | None = None
    """Its name after the metric's, such as `best`."""
    resampling: Resampling | None = None
    classes: dict[ClassKey, "Column"] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    item_details: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    class_key: ClassKey | None = None
    """For a row of `classes`, the label or the name of the label group."""

    @property
    def pooled(self) -> bool:
        """The overall value comes from summed counts, and is not the mean of the items' values."""
        return self.resampling is not None

    @property
    def better(self) -> Direction:
        """Which values are better. A part may differ from its metric, as `.decay` does."""
        metric = self.metric.plugin
        return "neither" if self.part in metric.neutral_parts else metric.better_for(self.part)

    @property
    def optimistic(self) -> bool:
        """A level or an annotator was picked for it by looking at these same truths."""
        return str(self.part).partition("_")[0] in _PICKED_PARTS

    @property
    def counts(self) -> dict[Status, int]:
        """How many items have each status."""
        tally = Counter(self.statuses.values())
        return {status: tally[status] for status in STATUSES}

    @cached_property
    def variance(self) -> float:
        """The sample variance of the items' values."""
        sample = self._sample
        if len(sample) < 2:
            return math.nan
        if min(sample) == max(sample):  # The rounding of their mean would give a variance such as 6e-29.
            return 0.0
        return math.fsum((value - self.value) ** 2 for value in sample) / (len(sample) - 1)

    @cached_property
    def range(self) -> Interval:
        """The values that it can take. No interval reaches beyond them."""
        return range_of(self.metric.plugin, self.part, self.values.values())

    @cached_property
    def interval(self) -> Interval:
        """The normal 95% confidence interval, by Student's t over the independent units."""
        if len(self.units.items) < 2:
            return NO_INTERVAL
        return within(self._estimate.interval, self.range)

    @cached_property
    def bootstrap(self) -> Interval:
        """The bootstrap 95% confidence interval. For a pooled score it takes hundreds of poolings."""
        if len(self.units.items) < 2:
            return NO_INTERVAL
        size = self.units.count if self.pooled else self._estimate.size
        return within(bootstrap_interval(self.replicates, size), self.range)

    @property
    def replicates(self) -> Floats:
        """The result in each bootstrap sample."""
        if not self.resampling:
            return replicates_of_mean(self._array, self.units)
        return self.resampling.replicates(partial(_read, part=self.part, class_key=self.class_key), self.value)

    @property
    def left_out(self) -> list[float]:
        """A pooled score without each fold of the units."""
        scores = self.resampling.left_out if self.resampling else ()
        return [_read(score, self.part, self.class_key) for score in scores]

    @property
    def median(self) -> float:
        """The median of the items' values. A pooled score has none."""
        return statistics.median(sample) if (sample := self._sample) else math.nan

    @property
    def _sample(self) -> list[float]:
        return [] if self.pooled else [value for value in self.values.values() if value == value]

    @property
    def _array(self) -> Floats:
        values = np.array(self.values.in_order, np.float64)
        if len(values) == len(self.units.items):
            return values
        spread = np.full(len(self.units.items), np.nan)
        spread[[item in self.values for item in self.units.items]] = values
        return spread

    @property
    def _estimate(self) -> Estimate:
        if not self.pooled:
            return Estimate.of_mean(self.value, self._array, self.units.index)
        left_out, informative = self.left_out, None
        if left_out and self.class_key is not None:
            informative = np.bincount(self.units.folds, ~np.isnan(self._array)) > 0
        return Estimate.of_pooled(self.value, left_out, informative)


def range_of(metric: Metric, part: str | None, values: Iterable[float]) -> Interval:
    """Return the values that a result can take.

    A part shares its metric's range, unless the metric states another or the part's `values` show otherwise.
    """
    if part is None:
        return metric.range
    if part in metric.part_ranges:
        return metric.part_ranges[part]
    low, high = metric.range
    return UNBOUNDED if any(value < low - _ROUNDING or value > high + _ROUNDING for value in values) else metric.range


def columns_of(
    bound: Bound[Metric], table: RecordTable, index: int, thresholds: Sequence[float], units: Units
) -> dict[str, Column]:
    """The columns of a table's metric. `thresholds` are the method's levels, for when no item lived to tell them."""
    records = table.of_metric(index)
    if "thresholds" in table.filled:
        thresholds = next((record.thresholds for record in records.values() if record.thresholds), thresholds)
    if not thresholds and not bound.plugin.pool:
        return _mean_columns(bound, records, units)
    scored = (each for each in records.items() if each[1].status != "failed" and not each[1].lacks_probabilities)
    if thresholds and (odd := [item for item, record in scored if len(record.levels) != len(thresholds)]):
        raise InputError(
            f"Other predictions have {len(thresholds)} levels, but not {abbreviate(odd)}. Make them all alike."
        )
    entry = partial(_levels_of, bound, len(thresholds)) if thresholds else attrgetter("counts")
    entries = ByName.packed((item, entry(record)) for item, record in records.items() if record.status != "undefined")
    pool = partial(_pool_levels, bound, thresholds) if thresholds else partial(_pool, bound)
    return _pooled_columns(bound, records, Resampling(pool, entries, units))


@dataclass
class _Cells:
    """A column's values and statuses, in nine bytes an item."""

    values: MutableSequence[float] = field(default_factory=lambda: array("d"))
    codes: bytearray = field(default_factory=bytearray)
    """The position of each status in `STATUSES`."""

    def add(self, value: float, status: Status) -> None:
        self.values.append(value)
        self.codes.append(STATUSES.index(status))

    def by_name(self, items: Sequence[str]) -> tuple[ByName[float], ByName[Status]]:
        return ByName(items, self.values), ByName(items, LazyList(self.codes, STATUSES.__getitem__))


def _mean_columns(bound: Bound[Metric], records: ByName[Record], units: Units) -> dict[str, Column]:
    def column(cells: _Cells, items: Sequence[str], part: str | None = None, key: ClassKey | None = None) -> Column:
        return Column(bound, mean(cells.values), *cells.by_name(items), units, part, class_key=key)

    own, classes, several = _Cells(), defaultdict[ClassKey, _Cells](_Cells), False
    holders: dict[ClassKey, list[str]] = defaultdict(list)  # Of many classes, an item has few.
    detailed, details = list[str](), PackedList[Mapping[str, Any]]()
    for item, record in records.items():
        own.add(record.value, record.status)
        several |= record.best is not None
        if record.rows:
            detailed.append(item)
            details.append({"rows": record.rows})
        for label, value, status in record.classes:
            classes[label].add(value, status)
            holders[label].append(item)
    main = column(own, records.names)
    main.classes = {label: column(cells, holders[label], key=label) for label, cells in classes.items()}
    main.item_details = ByName(detailed, details)
    columns = {bound.text: main}
    if several:
        bests = array("d", (record.value if record.best is None else record.best for record in records.values()))
        columns[f"{bound.text}.best"] = column(replace(own, values=bests), records.names, "best")
    return columns


def _pooled_columns(bound: Bound[Metric], records: ByName[Record], resampling: Resampling) -> dict[str, Column]:
    pool, entries = resampling.pool, resampling.entries
    whole = pool(list(entries.values())) if entries else Score(math.nan)
    statuses = [record.status for record in records.values()]
    without_value = bytes(STATUSES.index("undefined" if status == "ok" else status) for status in statuses)

    def blank() -> _Cells:
        return _Cells(array("d", [math.nan]) * len(records), bytearray(without_value))

    parts = {part: blank() for part in ([] if whole.value is None else [None]) + list(whole.parts)}
    classes = {key if isinstance(key, str) else int(key): blank() for key in whole.classes}
    levels, detailed, details = {}, list[str](), PackedList[Mapping[str, Any]]()
    defined = (position for position, status in enumerate(statuses) if status != "undefined")
    for position, (item, entry) in zip(defined, entries.items(), strict=True):
        score = pool([entry]) if len(entries) > 1 else whole
        found = [(cells, _read(score, part)) for part, cells in parts.items()]
        found += [(classes[key], _read(score, None, key)) for key in score.classes if key in classes]
        for cells, value in found:
            if not math.isnan(value):
                cells.values[position], cells.codes[position] = value, STATUSES.index(statuses[position])
        if "threshold" in score.details:
            levels[item] = score.details["threshold"]
        if "rows" in score.details:
            detailed.append(item)
            details.append(score.details)

    def column(cells: _Cells, part: str | None, key: ClassKey | None = None) -> Column:
        values, statuses = cells.by_name(records.names)
        return Column(
            bound, _read(whole, part, key), values, statuses, resampling.units, part, resampling, class_key=key
        )

    columns = {f"{bound.text}.{part}" if part else bound.text: column(cells, part) for part, cells in parts.items()}
    for first in list(columns.values())[:1]:
        first.classes = {key: column(cells, None, key) for key, cells in classes.items()}
        first.details = {name: detail for name, detail in whole.details.items() if name != "rows"}
        if levels:
            first.details = {**first.details, "item_thresholds": levels}
        first.item_details = ByName(detailed, details)
    return columns


def _read(score: Score, part: str | None = None, class_key: ClassKey | None = None) -> float:
    if class_key is not None:
        value = score.classes.get(class_key)
    else:
        value = score.value if part is None else score.parts.get(part)
    return math.nan if value is None else float(value)


def _pool(bound: Bound[Metric], results: Sequence[Any]) -> Score:
    """Sum up one result from each item: a value, or a list of counts."""
    if not bound.plugin.pool:
        return Score(mean(results))
    return pool_counts(bound, [counts for result in results for counts in result])


class _Levels(NamedTuple):
    results: Sequence[Any]
    extra: Counts
    best: Any
    """The result at the item's own best level, unless the metric pools its levels itself."""


def _levels_of(bound: Bound[Metric], count: int, record: Record) -> _Levels:
    metric = bound.plugin
    results = record.levels or [record.counts if metric.pool else record.value] * count
    if metric.levels:
        return _Levels(results, record.extra, None)
    values = [_read(_pool(bound, [result])) for result in results] if metric.pool else results
    return _Levels(results, record.extra, results[best_index(values, metric.better)])


def _pool_levels(bound: Bound[Metric], thresholds: Sequence[float], items: Sequence[_Levels]) -> Score:
    rows = [item.results for item in items]
    if bound.plugin.levels:
        return call_pool(
            bound, bound.plugin.levels.pool, LevelResults(thresholds, rows, [item.extra for item in items])
        )
    curve = [_read(_pool(bound, level)) for level in zip(*rows, strict=True)]
    best = best_index(curve, bound.plugin.better)
    return Score(
        parts={"ods": curve[best], "ois": _read(_pool(bound, [item.best for item in items]))},
        details={"threshold": thresholds[best], "thresholds": thresholds, "curve": curve},
    )
