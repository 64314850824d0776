"""One metric's result on one item, in the form in which it is stored."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from segassay.compact import LazyList
from segassay.protocol.label_counts import LabelCounts
from segassay_api import ClassKey, Counts, best_index
from segassay_api.pooling import Better, merit

Status: TypeAlias = Literal["ok", "undefined", "missed", "failed"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(slots=True)
class Record:
    """One metric's result on one item."""

    status: Status = "ok"
    value: float = math.nan
    """The mean over annotators, and over classes."""
    best: float | None = None
    """The best annotator's value, where there are several."""
    classes: Sequence[tuple[ClassKey, float, Status]] = ()
    """Each class's label (for a label group, its name), value and status."""
    rows: Sequence[Mapping[str, Any]] = ()
    """A row for each object, such as a lesion, if the metric lists them."""
    counts: Sequence[Counts] = ()
    """For a pooled metric, in place of a value."""
    thresholds: Sequence[float] = ()
    levels: Sequence[Any] = ()
    """The value or the counts at each threshold."""
    extra: Counts = None
    cause: str = ""
    unit: str = ""
    labels: LabelCounts | None = None
    """What the two sides hold, for the checks that span a data set."""
    lacks_probabilities: bool = False
    """It is undefined, because the metric needs probabilities and the segmenter returned none."""

    def to_dict(self) -> dict[str, Any]:
        """The fields that differ from their defaults, for the store."""
        return {name: value for name, default in _DEFAULTS if (value := getattr(self, name)) is not default}

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_dict, (self.to_dict(),)


def _from_dict(values: Mapping[str, Any]) -> Record:
    return Record(**values)


_DEFAULTS = [(field.name, field.default) for field in fields(Record)]


def mean(values: Iterable[float]) -> float:
    """The mean of the defined values. It is summed exactly, so their order cannot change it."""
    defined = [value for value in values if value == value]
    return math.fsum(defined) / len(defined) if defined else math.nan


def worst_first(
    values: Mapping[str, float], better: Better | Literal["neither"], failed: Container[str]
) -> Sequence[tuple[str, float]]:
    """The items with their values. Failures lead, and those without a value come last."""
    names, numbers = list(values), np.fromiter(values.values(), np.float64)
    merits = merit(numbers, "lower" if better == "neither" else better)
    order = np.lexsort((np.where(np.isnan(merits), np.inf, merits), np.array([name not in failed for name in names])))
    return LazyList(order, lambda position: (names[position], float(numbers[position])))


def gravest(statuses: Iterable[Status]) -> Status:
    """The status of a whole, given those of its parts: "failed" over "missed" over "ok" over "undefined"."""
    found = set(statuses)
    order: tuple[Status, ...] = ("failed", "missed", "ok")
    return next((status for status in order if status in found), "undefined")


def averaged(records: Sequence[Record]) -> Record:
    """One record for several comparisons of the same item."""
    if len(records) == 1:
        return records[0]
    by_class: dict[ClassKey, list[tuple[float, Status]]] = {}
    for record in records:
        for label, value, status in record.classes:
            by_class.setdefault(label, []).append((value, status))
    bests = [record.value if record.best is None else record.best for record in records]
    return Record(
        status=gravest(record.status for record in records),
        value=mean(record.value for record in records),
        best=mean(bests) if any(record.best is not None for record in records) else None,
        classes=[
            (label, mean(value for value, _ in rows), gravest(status for _, status in rows))
            for label, rows in by_class.items()
        ],
        counts=[counts for record in records for counts in record.counts],
        cause=next((record.cause for record in records if record.cause), ""),
        unit=records[0].unit if records else "",
    )


def over_annotators(records: Sequence[Record], better: Better) -> Record:
    """The mean over one record for each annotator, with the best of their values and all of their rows."""
    record = averaged(records)
    if len(records) > 1 and not record.counts:
        record.best = records[best_index([each.value for each in records], better)].value
        rows = [{"annotator": number, **row} for number, each in enumerate(records, 1) for row in each.rows]
        record.rows = rows or ()
    return record


def plain(counts: Counts) -> Counts:
    """Counts as JSON would return them, so that fresh and stored results pool alike."""
    if isinstance(counts, np.ndarray | np.generic):
        return counts.tolist()
    if isinstance(counts, Mapping):
        return {str(key): plain(value) for key, value in counts.items()}
    if isinstance(counts, list | tuple):
        scalars = {int, float, str, bool, type(None)}
        return list(counts) if set(map(type, counts)) <= scalars else [plain(value) for value in counts]
    if counts is None or isinstance(counts, int | float | str):
        return counts
    raise TypeError(f"counts cannot hold a {type(counts).__name__}")
