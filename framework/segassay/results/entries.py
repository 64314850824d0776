"""The typed entries of a run: what a metric is, a result's statistics, and how a variant was chosen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

from segassay_api import ClassKey
from segassay_api.pooling import Better

Direction: TypeAlias = Better | Literal["neither"]
Interval: TypeAlias = tuple[float, float]
NO_INTERVAL: Interval = (math.nan, math.nan)
UNBOUNDED: Interval = (-math.inf, math.inf)


def number(value: float | None) -> float:
    """Return a number from JSON, which holds an undefined value as null."""
    return math.nan if value is None else value


def _interval(ends: Sequence[float | None] | None) -> Interval:
    return NO_INTERVAL if ends is None else (number(ends[0]), number(ends[1]))


def _range(ends: Sequence[float | None]) -> Interval:
    low, high = ends
    return -math.inf if low is None else low, math.inf if high is None else high


@dataclass(frozen=True)
class MetricDefinition:
    """A metric as it was when the run was scored. Its plugin need not be installed any more."""

    name: str
    """The plugin's name, without parameters."""
    parameters: Mapping[str, Any]
    better: Better
    unit: str
    ranks: bool
    """False if a useless segmentation can score perfectly."""
    primary: bool
    """Its benchmark ranks methods by it."""
    handles_empty: bool
    """It has its own rules for empty masks."""
    needs_truth: bool
    description: str

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        """Read one entry of `metrics`."""
        return cls(**{name: entry[name] for name in cls.__dataclass_fields__})


@dataclass(frozen=True)
class Summary:
    """A score over many items, with its uncertainty. NaN means undefined."""

    value: float
    interval: Interval
    """The normal 95% interval, cut to the range of the metric."""
    variance: float
    median: float
    counts: Mapping[str, int]
    """How many items have each status."""

    @staticmethod
    def fields_from_json(entry: Mapping[str, Any]) -> dict[str, Any]:
        """Read the fields that results, classes and subgroups share."""
        return {
            "value": number(entry["mean"]),
            "interval": _interval(entry["interval"]),
            "variance": number(entry["variance"]),
            "median": number(entry["median"]),
            "counts": entry["counts"],
        }


@dataclass(frozen=True)
class Result(Summary):
    """One named result over all items, such as `dice` or `boundary_f.ods`."""

    metric: str
    better: Direction
    range: Interval
    pooled: bool
    """The value comes from summed counts, and is not the mean of the items' values."""
    optimistic: bool
    """A level or an annotator was picked for it by looking at these same truths."""
    bootstrap: Interval
    """The bootstrap 95% interval of a mean. For any result, use `MethodResults.bootstrap`."""
    left_out: Sequence[float | None]
    """A pooled score without each fold of the units."""

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        """Read one entry of `statistics`."""
        return cls(
            **cls.fields_from_json(entry),
            metric=entry["metric"],
            better=entry["better"],
            range=_range(entry["range"]),
            pooled=entry["pooled"],
            optimistic=entry["optimistic"],
            bootstrap=_interval(entry.get("bootstrap")),
            left_out=entry.get("left_out", ()),
        )


@dataclass(frozen=True)
class ClassResult(Summary):
    """One result for one class or label group."""

    name: str
    values: Mapping[str, float]
    """The value of each item for which it is defined."""
    statuses: Mapping[str, str]
    """The status of each of those items that is not `ok`."""

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        """Read one row of `classes`."""
        return cls(**cls.fields_from_json(entry), name=entry["name"], values=entry["items"], statuses=entry["statuses"])


@dataclass(frozen=True)
class Subgroup:
    """The results of the items that share a fact, such as their site."""

    size: int
    """How many items it has."""
    results: Mapping[str, Result]
    classes: Mapping[str, Mapping[ClassKey, Summary]]


@dataclass(frozen=True)
class Selection:
    """How the best variant of a sweep was chosen."""

    variant: str
    by: str
    """The result that decided."""
    on: str
    """The items that decided, in words."""
    optimistic: bool
    """Those are the items on which it is reported."""
