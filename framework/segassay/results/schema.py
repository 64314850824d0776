"""What saved results must hold, so that a damaged file is refused early, and the upgrade of files from 0.2.0."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from segassay.registry.registry import load_registry
from segassay.results.columns import range_of
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import UNBOUNDED, number
from segassay.results.findings.losses import KIND_NAMES
from segassay.statistics.estimates import within
from segassay_api import Metric
from segassay_api.pooling import Better

_CLASS_ROWS = TypeAdapter(list[tuple[int | str, int, int, int, int, int, int, int]])
_OBJECT_ROWS = TypeAdapter(list[tuple[int | None, str, int, int, int, float]])


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class _Metric(_Strict):
    name: str
    parameters: dict[str, Any]
    better: Better
    unit: str
    ranks: bool
    needs_truth: bool
    description: str


class _Summary(_Strict):
    mean: float | None
    variance: float | None
    median: float | None
    interval: list[float | None] = Field(min_length=2, max_length=2)
    counts: dict[str, int]


class _Result(_Summary):
    metric: str
    better: Better | Literal["neither"]
    pooled: bool
    optimistic: bool
    range: list[float | None] = Field([None, None], min_length=2, max_length=2)
    bootstrap: list[float | None] = Field([None, None], min_length=2, max_length=2)
    left_out: list[float | None] = []

    @model_validator(mode="after")
    def _has_its_jackknife(self) -> Self:
        if self.pooled and "left_out" not in self.model_fields_set:
            raise ValueError("A pooled score lacks its jackknife.")
        return self


class _Class(_Summary):
    name: str
    items: dict[str, float]
    statuses: dict[str, str]


class _Subgroup(_Strict):
    size: int
    statistics: dict[str, _Result]
    classes: dict[str, dict[str, _Summary]]


class _ErrorKinds(_Strict):
    score: Literal["dice", "jaccard", "miou", "miou_per_image", "pq"]
    items: dict[str, list[list[Any]]]
    failed: list[str]
    unsorted: list[str]

    @model_validator(mode="after")
    def _has_whole_rows(self) -> Self:
        rows = [row for annotators in self.items.values() for rows in annotators for row in rows]
        (_OBJECT_ROWS if self.score == "pq" else _CLASS_ROWS).validate_python(rows)
        if self.score == "pq" and not {row[1] for row in rows} <= KIND_NAMES.keys():
            raise ValueError("A kind of error is unknown.")
        return self


class _Scores(_Strict):
    truths_digest: str | None = None
    protocol: dict[str, Any]
    metrics: dict[str, _Metric] = Field(min_length=1)
    summary: dict[str, float | None]
    statistics: dict[str, _Result] = Field(min_length=1)
    items: dict[str, dict[str, float | None]] = Field(min_length=1)
    groups: dict[str, Any]
    statuses: dict[str, dict[str, str]]
    classes: dict[str, dict[str, _Class]]
    details: dict[str, dict[str, Any]]
    failures: dict[str, str]
    notes: list[str]
    subgroups: dict[str, dict[str, _Subgroup]] = {}
    error_kinds: _ErrorKinds | None = None


def check_and_upgrade(datasets: Collection[DatasetResults]) -> None:
    """Raise ValueError unless the run's documents are whole, and add to them what earlier releases did not save."""
    if not datasets:
        raise ValueError("It has no methods.")
    for dataset in datasets:
        for method in (*dataset.variants, *dataset.baselines):
            _Scores.model_validate(method.document)
            if any("handles_empty" not in entry for entry in method.document["metrics"].values()):
                _upgrade(dict(method.document))


def _upgrade(document: dict[str, Any]) -> None:
    """Take the ranges and the primary metric from the installed plugins, and cut the intervals to those ranges."""
    installed = {metric.name: metric for metric in load_registry().all(Metric)}
    for entry in document["metrics"].values():
        entry["primary"] = entry["name"] in installed and installed[entry["name"]].primary
        entry["handles_empty"] = False
    for name, result in document["statistics"].items():
        metric = installed.get(document["metrics"][result["metric"]]["name"])
        part = name.removeprefix(result["metric"]).removeprefix(".") or None
        values = (number(row.get(name)) for row in document["items"].values())
        result["range"] = range_of(metric, part, values) if metric else UNBOUNDED
        for entry in (result, *document["classes"].get(name, {}).values()):
            for key in entry.keys() & {"interval", "bootstrap"}:
                low, high = map(number, entry[key])
                entry[key] = within((low, high), result["range"])
