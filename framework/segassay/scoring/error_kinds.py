"""The metric that is computed besides those that were asked for, to sort a method's errors into kinds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from segassay.compact import ByName, PackedList
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Registry
from segassay.scoring.record_tables import RecordTable
from segassay_api import Metric, Task

OF_CLASSES, OF_OBJECTS = "iou_errors", "pq_errors"
EXPLAINING_METRICS: Mapping[Task, str] = {
    "binary": OF_CLASSES,
    "semantic": OF_CLASSES,
    "instance": OF_OBJECTS,
    "panoptic": OF_OBJECTS,
}
"""The usual one for each task. Where objects are judged by their foreground alone, it is `OF_CLASSES`."""
OBJECT_SCORE = "pq"
_COUNTS_BACKGROUND = {"dice": False, "jaccard": False, "miou": True, "miou_per_image": True}
"""The scores in which the costs of classes' errors can be stated."""


@dataclass(frozen=True, kw_only=True)
class ExplainedConfig(ScoringConfig):
    """Each item gets one more record, after those of `metrics`. It is no result, and can never fail a run."""

    explaining: Bound[Metric]
    score: str
    """The metric in which costs are stated."""

    @property
    def asked(self) -> ScoringConfig:
        """The configuration without that metric."""
        return ScoringConfig(**{field.name: getattr(self, field.name) for field in fields(ScoringConfig)})


def explained_config(registry: Registry, config: ScoringConfig, rank_by: str | None = None) -> ExplainedConfig:
    """Add the metric that sorts the errors of the configuration's task, which must have one."""
    task = config.protocol.task
    if EXPLAINING_METRICS[task] == OF_OBJECTS and not _asks_about_foreground(config.metrics, rank_by):
        return ExplainedConfig(**vars(config), explaining=bind_spec(registry, Metric, OF_OBJECTS), score=OBJECT_SCORE)
    names = (rank_by, *(bound.plugin.name for bound in config.metrics), "miou" if task == "semantic" else "dice")
    score = next(name for name in names if name in _COUNTS_BACKGROUND)
    explaining = bind_spec(registry, Metric, OF_CLASSES, {"background": _COUNTS_BACKGROUND[score]})
    return ExplainedConfig(**vars(config), explaining=explaining, score=score)


def _asks_about_foreground(metrics: Sequence[Bound[Metric]], rank_by: str | None) -> bool:
    """Whether the metric to explain ignores objects, as `dice` does. It is `rank_by`, or `pq`, or else the first."""
    ranking = [bound for bound in metrics if rank_by and f"{rank_by}.".startswith(f"{bound.text}.")]
    of_objects = [bound for bound in metrics if bound.plugin.name == OBJECT_SCORE]
    return (ranking or of_objects or metrics)[0].plugin.binary


def computed_metrics(config: ScoringConfig) -> tuple[Bound[Metric], ...]:
    """Return the metric behind each of an item's records."""
    return (*config.metrics, config.explaining) if isinstance(config, ExplainedConfig) else config.metrics


def error_kinds_entry(config: ExplainedConfig, records: RecordTable) -> dict[str, Any]:
    """Return what results.json keeps under `error_kinds`: each item's rows, in one list for each annotator."""
    items, rows, failed, unsorted = [], PackedList[Any](), [], []
    for item, (*results, explanation) in records.rows():
        has_failed = all(record.status == "failed" for record in results)
        if explanation.counts and (has_failed or explanation.status != "failed"):
            items.append(item)
            rows.append([counts["rows"] for counts in explanation.counts])
            if explanation.status == "failed":
                failed.append(item)
        elif any(record.status != "undefined" for record in results):
            unsorted.append(item)
    return {"score": config.score, "items": ByName(items, rows), "failed": failed, "unsorted": unsorted}
