"""The metric that is computed besides those that were asked for, to sort a method's errors into kinds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from segassay.protocol.resolving import ScoringConfig
from segassay.registry.binding import Bound
from segassay.scoring.records import Record
from segassay_api import Metric, Task

OF_CLASSES, OF_OBJECTS = "iou_errors", "pq_errors"
EXPLAINING_METRICS: Mapping[Task, str] = {
    "binary": OF_CLASSES,
    "semantic": OF_CLASSES,
    "instance": OF_OBJECTS,
    "panoptic": OF_OBJECTS,
}


@dataclass(frozen=True, kw_only=True)
class ExplainedConfig(ScoringConfig):
    """Each item gets one more record, after those of `metrics`. It is no result, and can never fail a run."""

    explaining: Bound[Metric]

    @property
    def asked(self) -> ScoringConfig:
        """The configuration without that metric."""
        return ScoringConfig(**{field.name: getattr(self, field.name) for field in fields(ScoringConfig)})


def computed_metrics(config: ScoringConfig) -> tuple[Bound[Metric], ...]:
    """Return the metric behind each of an item's records."""
    return (*config.metrics, config.explaining) if isinstance(config, ExplainedConfig) else config.metrics


def error_kinds_entry(config: ExplainedConfig, records: Mapping[str, Sequence[Record]]) -> dict[str, Any]:
    """Return what results.json keeps under `error_kinds`: each item's rows, in one list for each annotator."""
    items, failed, unsorted = {}, [], []
    for item, (*results, explanation) in records.items():
        has_failed = all(record.status == "failed" for record in results)
        if explanation.counts and (has_failed or explanation.status != "failed"):
            items[item] = [counts["rows"] for counts in explanation.counts]
            if explanation.status == "failed":
                failed.append(item)
        elif any(record.status != "undefined" for record in results):
            unsorted.append(item)
    return {"metric": config.explaining.text, "items": items, "failed": failed, "unsorted": unsorted}
