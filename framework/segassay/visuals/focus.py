"""Which of an item's scores the reader is looking into."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from segassay.registry.binding import Bound
from segassay.scoring.classes import pool_counts
from segassay.scoring.measuring import measure
from segassay.scoring.records import Record
from segassay_api import ClassKey, InputError, LevelResults, Metric, Panel, Score, best_index
from segassay_api.pooling import Better


@dataclass(frozen=True, eq=False)
class Focus:
    """One score, such as `davis_j.recall` or the Dice of class 3. It decides what counts as an error."""

    metric: Bound[Metric] | None = None
    part: str | None = None
    """The name after the metric's, such as "recall"."""
    label: ClassKey | None = None
    """The one class to look at."""
    annotator: int = 0
    level: float | None = None
    """Where a hierarchy, soft boundary map or stack was cut for this score, if the results say."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What the results hold about this item besides its score, such as the score of each frame."""
    costed_in: str | None = None
    """The score in which the run's findings state their costs. Pictures show the kinds of error that lower it."""

    @property
    def better(self) -> Better:
        """The direction in which this score improves."""
        assert self.metric
        return self.metric.plugin.better_for(self.part)

    def setting(self, name: str, default: Any) -> Any:
        """The value of one of the metric's parameters, or `default` if it has none of that name."""
        return self.metric.values.get(name, default) if self.metric else default

    def record(self, panel: Panel) -> Record:
        """The metric's record for these masks. It is undefined if the metric cannot score them."""
        try:
            record = measure(panel, [self.metric])[0] if self.metric else Record("undefined")
        except InputError:  # Such as a metric for volumes, on one slice.
            return Record("undefined")
        return Record("undefined") if record.status == "failed" else record

    def value(self, record: Record) -> float:
        """The score in a record, or NaN."""
        if not record.counts:
            if self.label is not None:
                return next((value for label, value, _ in record.classes if label == self.label), math.nan)
            return record.best if self.part == "best" and record.best is not None else record.value
        score = self.pooled(record.counts)
        if self.label is not None:
            return float(score.classes.get(self.label, math.nan))
        value = score.parts.get(self.part or "", score.value)
        return math.nan if value is None else float(value)

    def pooled(self, counts: Sequence[Any]) -> Score:
        """What the metric makes of these counts."""
        assert self.metric
        return pool_counts(self.metric, list(counts))

    def best_level(self, panel: Panel) -> float | None:
        """The threshold at which a prediction with many levels scores best, found by scoring them all."""
        record = self.record(panel)
        if not self.metric or not record.levels:
            return None
        metric = self.metric.plugin
        if metric.levels:
            results = LevelResults(record.thresholds, [record.levels], [record.extra])
            threshold: float | None = self.metric.call(metric.levels.pool, results).details.get("threshold")
            return threshold
        values = [self.value(Record(counts=level)) for level in record.levels] if metric.pool else record.levels
        return record.thresholds[best_index(values, metric.better)]
