"""A video as it was scored, one frame at a time."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io.video.opening import frame_of, open_source
from segassay.registry.binding import bind_spec
from segassay.scoring.clips import conform_clip, frame_panel, measure_clip
from segassay.scoring.measuring import called
from segassay.scoring.records import Record
from segassay.visuals.errors import ErrorMap, PartitionErrors, TrackErrors
from segassay.visuals.focus import Focus
from segassay.visuals.scored import Axis, Position, ScoredItem, error_map, with_void
from segassay_api import Clip, Contingency, Image, InputError, Mask, Metric, Pair, Panel, Video
from segassay_api.pooling import merit

_OF_PARTITIONS = ("volume_precision", "volume_recall", "temporal_inconsistency")
_MOST_REPAIRS = 256


class ScoredVideo(ScoredItem):
    """A metric for still images judges each frame alone. A video metric follows labels through the whole clip."""

    video: Video | None = None
    """The frames, if the caller holds them open. Otherwise they are opened for each picture."""

    @property
    def axes(self) -> list[Axis]:
        return [Axis(None, "time", self._numbers)]

    @property
    def annotators(self) -> int:
        return len(self.loaded.item.truths)

    @property
    def is_partition(self) -> bool:
        metric = self.focus.metric
        return self._is_of_partitions or (self._is_framewise and metric is not None and not metric.plugin.binary)

    def image(self, at: Position) -> Image | None:
        return self._frame(self._number(at)) if isinstance(self.loaded.item.image, Path) else None

    def truth(self, at: Position) -> Mask:
        self._check_truth()
        panel = frame_panel(self._clip, self._number(at), None, True)
        return with_void(panel.truths[0], panel.protocol)

    def prediction(self, at: Position) -> Mask:
        return self._clip.prediction.read(self._number(at))

    def errors(self, at: Position) -> ErrorMap:
        self._check_truth()
        if self._is_framewise:
            return error_map(self.registry, self._pair(self._number(at)), self.focus)
        return self._clip_errors

    def score(self) -> float:
        if not self.focus.metric or self.source is None:
            return math.nan
        predicted, true = self.loaded.sequence(self.source, "prediction"), self.loaded.true_sequence
        return self.focus.value(measure_clip(predicted, true, self.protocol, self._frame, [self.focus.metric])[0])

    def value(self, at: Position) -> float:
        number, metric = self._number(at), self.focus.metric
        if self._is_framewise:
            return self.focus.value(self.focus.record(self._panel(number)))
        if "frames" in self._details:
            return float(next((row["value"] for row in self._details["frames"] if row["frame"] == number), math.nan))
        if not metric or not self.annotators or "image" in metric.plugin.needs:
            return math.nan
        clip = self._clip
        alone = Clip(replace(clip.prediction, numbers=[number]), replace(clip.truth, numbers=[number]), self.protocol)
        return self.focus.value(called(metric, alone))

    def worst(self, axis: int | None = None) -> Position:
        costs: Mapping[int, Any] = {}
        if self._is_framewise:
            costs = self._framewise_costs()
        elif "frames" in self._details:
            costs = {row["frame"]: row["cost"] for row in self._details["frames"]}
        elif self.annotators:
            costs = {number: self._wrong_pixels(number) for number in self._numbers}
        return Position(max(costs, key=costs.__getitem__) if costs else self._numbers[len(self._numbers) // 2])

    @cached_property
    def _clip(self) -> Clip:
        predicted = None if self.source is None else self.loaded.sequence(self.source, "prediction")
        return Clip(*conform_clip(predicted, self.loaded.true_sequence, self.protocol), self.protocol, self._frame)

    @cached_property
    def _numbers(self) -> Sequence[int]:
        return (self._clip.truth if self.annotators else self._clip.prediction).numbers

    @property
    def _is_framewise(self) -> bool:
        return self.focus.metric is not None and not self.focus.metric.plugin.takes_clip

    @cached_property
    def _details(self) -> Mapping[str, Any]:
        """What a video metric says about each object and frame. Results of earlier versions lack the frames."""
        metric = self.focus.metric
        if "frames" in self.focus.details or not metric or not metric.plugin.pool or self._is_of_partitions:
            return self.focus.details
        return self.focus.pooled(called(metric, self._clip).counts).details

    @property
    def _is_of_partitions(self) -> bool:
        return self.focus.metric is not None and self.focus.metric.plugin.name in _OF_PARTITIONS

    @cached_property
    def _clip_errors(self) -> ErrorMap:
        rows = None if self._is_of_partitions else self._objects()
        if rows is None:
            tables = (self._pair(number).contingency for number in self._numbers)
            cells = np.hstack([(table.predicted, table.true, table.counts) for table in tables])
            return PartitionErrors(Contingency(*cells))
        partners = {row["predicted"]: row["true"] for row in rows if row["predicted"] is not None}
        given = self.protocol.ids == "given"
        return TrackErrors(partners, [row["true"] for row in rows], self.protocol.prediction_background, given)

    def _objects(self) -> Sequence[Mapping[str, Any]] | None:
        """Each object's true and predicted label, by the metric in focus or else by DAVIS. None if they have none."""
        rows: Sequence[Mapping[str, Any]] = self._details.get("rows", ())
        if rows and {"true", "predicted"} <= rows[0].keys():
            return rows
        davis = bind_spec(self.registry, Metric, "davis_j")
        try:
            rows = Focus(davis).pooled(called(davis, self._clip).counts).details["rows"]
        except InputError:  # The prediction chose its own labels, which were not to be matched.
            return None
        return rows or None

    def _framewise_costs(self) -> dict[int, tuple[float, float]]:
        """In a mean the worst frame costs most. Pooled counts are pooled again with one frame put right."""
        focus = self.focus
        records = {number: focus.record(self._panel(number)) for number in self._numbers}
        losses = {number: -float(merit(focus.value(record), focus.better)) for number, record in records.items()}
        losses = {number: loss for number, loss in losses.items() if not math.isnan(loss)}
        if not self.annotators or not any(record.counts for record in records.values()):
            return {number: (0.0, loss) for number, loss in losses.items()}
        costs = {}
        for number in sorted(losses, key=losses.__getitem__)[-_MOST_REPAIRS:]:
            panel = self._panel(number)
            as_truth = replace(panel.protocol, prediction_background=panel.protocol.background)
            repaired = records | {number: focus.record(Panel(panel.truths[0], panel.truths, as_truth))}
            value = focus.value(Record(counts=[counts for record in repaired.values() for counts in record.counts]))
            costs[number] = float(np.nan_to_num(merit(value, focus.better), nan=np.inf)), losses[number]
        return dict(sorted(costs.items()))

    def _wrong_pixels(self, number: int) -> tuple[int, int]:
        """Those that the metric counts, and then all."""
        table, errors = self._pair(number).contingency, self._clip_errors
        codes = errors.classify(table.predicted, table.true)
        counted = wrong = errors.is_wrong(codes)
        if self.focus.metric and isinstance(errors, PartitionErrors):
            free = {"volume_precision": "split off", "volume_recall": "merged in"}.get(self.focus.metric.plugin.name)
            counted = wrong & (codes != errors.code(free)) if free else wrong
        return int(table.counts[counted].sum()), int(table.counts[wrong].sum())

    def _number(self, at: Position) -> int:
        if at.number is not None and at.number not in self._numbers:
            raise InputError(f"Frame {at.number} has no mask to compare.")
        return self._numbers[0] if at.number is None else at.number

    def _panel(self, number: int) -> Panel:
        return frame_panel(self._clip, number, self._clip.prediction.read(number), bool(self.annotators))

    def _pair(self, number: int) -> Pair:
        return self._panel(number).pairs[0]

    def _frame(self, number: int) -> Image:
        if self.video is not None:
            return frame_of(self.video, number)
        if not isinstance(source := self.loaded.item.image, Path):
            raise InputError("The run names no video for this item.")
        with closing(open_source(self.registry, source, image_range=self.protocol.image_range)) as video:
            return frame_of(video, number)
