"""From the records of many items to named columns of numbers, each with its statistics."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from segassay.notes import describe_error
from segassay.registry.binding import Bound
from segassay.scoring.records import STATUSES, Record, Status, mean
from segassay_api import InputError, LevelResults, Metric, PluginError, Score, best_index
from segassay_api.errors import some


@dataclass
class Column:
    """One named result, such as `gce` or `gce.best`, for each item and overall. NaN means undefined."""

    metric: Bound[Metric]
    value: float
    values: dict[str, float]
    statuses: dict[str, Status]
    pooled: bool = False
    """The overall value comes from summed counts, and is not the mean of the items' values."""
    classes: dict[int, "Column"] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    item_details: dict[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def counts(self) -> dict[Status, int]:
        tally = Counter(self.statuses.values())
        return {status: tally[status] for status in STATUSES}

    @cached_property
    def variance(self) -> float:
        """The sample variance of the items' values."""
        sample = self._sample
        return math.fsum((value - self.value) ** 2 for value in sample) / (len(sample) - 1) if sample[1:] else math.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the mean, by Student's t."""
        if math.isnan(self.variance):
            return math.nan, math.nan
        from scipy.special import stdtrit

        size = len(self._sample)
        margin = float(stdtrit(size - 1, 0.975)) * math.sqrt(self.variance / size)
        return self.value - margin, self.value + margin

    @property
    def median(self) -> float:
        return statistics.median(self._sample) if self._sample else math.nan

    @cached_property
    def _sample(self) -> list[float]:
        return [] if self.pooled else [value for value in self.values.values() if value == value]


def columns_of(bound: Bound[Metric], records: Mapping[str, Record], thresholds: Sequence[float]) -> dict[str, Column]:
    """A metric's columns. `thresholds` are the method's levels, for when no item lived to tell them."""
    thresholds = next((record.thresholds for record in records.values() if record.thresholds), thresholds)
    if not thresholds and not bound.plugin.pool:
        return _mean_columns(bound, records)
    pool = _level_pooler(bound, records, thresholds) if thresholds else _pooler(bound)
    try:
        return _pooled_columns(bound, records, pool)
    except InputError:
        raise
    except Exception as error:
        raise PluginError(f"{bound.text} failed while pooling its counts: {describe_error(error)}") from error


def _mean_columns(bound: Bound[Metric], records: Mapping[str, Record]) -> dict[str, Column]:
    values = {item: record.value for item, record in records.items()}
    statuses = {item: record.status for item, record in records.items()}
    main = Column(bound, mean(values.values()), values, statuses)
    columns, several = {bound.text: main}, False
    for item, record in records.items():
        several |= record.best is not None
        for label, value, status in record.classes:
            row = main.classes.setdefault(label, Column(bound, math.nan, {}, {}))
            row.values[item], row.statuses[item] = value, status
    for row in main.classes.values():
        row.value = mean(row.values.values())
    if several:
        bests = {item: record.value if record.best is None else record.best for item, record in records.items()}
        columns[f"{bound.text}.best"] = Column(bound, mean(bests.values()), bests, statuses)
    return columns


def _pooled_columns(
    bound: Bound[Metric], records: Mapping[str, Record], pool: Callable[[Sequence[Record]], Score]
) -> dict[str, Column]:
    scored = {item: record for item, record in records.items() if record.status != "undefined"}
    whole = pool(list(scored.values())) if scored else Score(math.nan)
    each = {item: pool([record]) if len(scored) > 1 else whole for item, record in scored.items()}

    def column(read: Callable[[Score], float | None]) -> Column:
        values = {item: _number(read(each[item])) if item in each else math.nan for item in records}
        statuses: dict[str, Status] = {
            item: "undefined" if record.status == "ok" and math.isnan(values[item]) else record.status
            for item, record in records.items()
        }
        return Column(bound, _number(read(whole)), values, statuses, pooled=True)

    def part(name: str) -> Column:
        return column(lambda score: score.parts.get(name))

    def of_class(label: int) -> Column:
        return column(lambda score: score.classes.get(label))

    columns = {} if whole.value is None else {bound.text: column(lambda score: score.value)}
    columns |= {f"{bound.text}.{name}": part(name) for name in whole.parts}
    for first in list(columns.values())[:1]:
        first.classes = {int(label): of_class(label) for label in whole.classes}
        first.details = {name: detail for name, detail in whole.details.items() if name != "rows"}
        first.item_details = {item: score.details for item, score in each.items() if "rows" in score.details}
    return columns


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _pooler(bound: Bound[Metric]) -> Callable[[Sequence[Record]], Score]:
    return lambda records: _pool(bound, [record.counts for record in records])


def _pool(bound: Bound[Metric], results: Sequence[Any]) -> Score:
    """Sum up one result from each item: a value, or a list of counts."""
    if not bound.plugin.pool:
        return Score(mean(results))
    pooled = bound.call(bound.plugin.pool, [counts for result in results for counts in result])
    return pooled if isinstance(pooled, Score) else Score(float(pooled))


def _level_pooler(
    bound: Bound[Metric], records: Mapping[str, Record], thresholds: Sequence[float]
) -> Callable[[Sequence[Record]], Score]:
    metric = bound.plugin
    if odd := [item for item, r in records.items() if r.status != "failed" and len(r.levels) != len(thresholds)]:
        raise InputError(f"Other predictions have {len(thresholds)} levels, but not {some(odd)}. Make them all alike.")

    def pool(chosen: Sequence[Record]) -> Score:
        rows = [r.levels or [r.counts if metric.pool else r.value] * len(thresholds) for r in chosen]
        if metric.levels:
            score: Score = bound.call(metric.levels.pool, LevelResults(thresholds, rows, [r.extra for r in chosen]))
            return score
        curve = [_number(_pool(bound, level).value) for level in zip(*rows, strict=True)]
        best = best_index(curve, metric.better)
        own = [row[best_index([_number(_pool(bound, [r]).value) for r in row], metric.better)] for row in rows]
        return Score(
            parts={"ods": curve[best], "ois": _number(_pool(bound, own).value)},
            details={"threshold": thresholds[best], "thresholds": thresholds, "curve": curve},
        )

    return pool
