"""Trying a segmenter on one picture: its result, what lies under the pointer, and its scores."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io.colour import ImageRange
from segassay.protocol.interpreting import present_labels
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.binding import Bound
from segassay.results.scores import Scores
from segassay.scoring.arrays import resolve_for_arrays, score_arrays
from segassay.segmenting.calling import PreparedImage
from segassay.visuals.named import View, draw_view
from segassay.workbench.tasks.frames import Picture, Still
from segassay.workers.tasks import failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import Contingency, Hierarchy, InputError, Item, Mask, Segmentation, Segmenter, Stack

_MIDDLE = 0.5


@dataclass(frozen=True)
class Trial:
    """One try of a segmenter on a picture, with the truths to compare it with."""

    still: Still
    segmenter: Bound[Segmenter]
    level: float | None = None
    truths: Sequence[Path] = ()
    annotator: int = 0
    saved: Path | None = None
    """A sequence to show in place of a fresh result."""
    image_range: ImageRange | None = None
    """What the segmenter gets as black and white, if the picture does not have 8 bits."""

    @property
    def key(self) -> Hashable:
        """What the segmenter's result depends on: the picture, its scale, the segmenter and its parameters."""
        return self.still, self.image_range, self.segmenter.plugin.name, repr(self.segmenter.values)

    def prepared(self, workspace: Workspace) -> PreparedImage:
        """Return the picture ready to be segmented, with the segmenter's `prepare` done."""

        def prepare() -> PreparedImage:
            source = self.still.source
            scan = self.still.raw_scan(workspace) if self.segmenter.plugin.raw else self.still.scan(workspace)
            item = Item(source.name, spacing=scan.spacing)
            image = PreparedImage(
                self.segmenter,
                workspace.model,
                scan.pixels,
                source=source.path,
                item=item,
                image_range=self.image_range,
                guard=failing_the_task,
            )
            if self.segmenter.plugin.prepare:
                image.prepare()
            return image

        return workspace.recall("prepared", self.key, prepare) if self.segmenter.plugin.interactive else prepare()

    def mask(self, workspace: Workspace) -> tuple[Mask, dict[str, Any]]:
        """The result, and how it came about."""
        if self.saved:
            mask = self.still.masks(workspace, self.saved) if self.saved.is_dir() else None
            if not isinstance(mask, Mask):
                raise InputError("This frame has no saved result.")
            return mask, {}
        result, seconds = workspace.recall("result", self.key, lambda: self._segment(workspace))
        if isinstance(result, Hierarchy):
            level = next(each for each in (self.level, result.level, _MIDDLE) if each is not None)
            labels = workspace.recall("cut", (self.key, level), lambda: result.cut(level))
            facts = {"seconds": seconds, "level": float(level), "own_level": result.level is not None}
            return Mask(labels, exact=True), facts
        assert isinstance(result, Mask)
        return result, {"seconds": seconds}

    def truth(self, workspace: Workspace) -> Mask | None:
        """Return the chosen annotator's mask, or None if the picture has no truth."""
        masks = self.still.truths(workspace, self.truths)
        return masks[min(self.annotator, len(masks) - 1)] if masks else None

    def _segment(self, workspace: Workspace) -> tuple[Segmentation, float]:
        self.still.pixels(workspace)  # Decoding is not the segmenter's time.
        started = time.perf_counter()
        result = self.prepared(workspace).segment(wanted="mask_or_hierarchy")
        return result, time.perf_counter() - started


def result(workspace: Workspace, trial: Trial, view: View, options: Mapping[str, Any]) -> Picture:
    """One view of the result. An error map follows the protocol by which `scores` scores it."""
    mask, facts = trial.mask(workspace)
    truth, protocol = trial.truth(workspace) if view.name == "errors" else None, None
    if truth:
        protocol = _config(workspace, mask, trial.still.truths(workspace, trial.truths), options).protocol
    drawing = draw_view(workspace.registry, view, trial.still.shown(workspace), mask, truth, protocol)
    if drawing is None:
        raise InputError("There is no truth for this picture. Give one with --truth, or draw one under Annotate.")
    regions = len(present_labels(mask.labels))
    return Picture.of(drawing.picture, regions=regions, legend=drawing.legend or None, **facts)


def region_at(workspace: Workspace, trial: Trial, x: int, y: int) -> dict[str, Any]:
    """The region under a pixel, and the true region that it matches best."""
    labels, truth = trial.mask(workspace)[0].labels, trial.truth(workspace)
    if labels.ndim != 2 or y >= labels.shape[0] or x >= labels.shape[1]:
        raise InputError(f"The picture has no pixel at {x}, {y}.")
    label = int(labels[y, x])
    region: dict[str, Any] = {"label": label, "area": int(np.count_nonzero(labels == label))}
    if truth and truth.shape == labels.shape:
        table = Contingency.count(labels, truth.labels)
        cell = np.where(table.predicted == label, table.iou, -1).argmax()
        region["match"] = {"label": int(table.true[cell]), "iou": float(table.iou[cell])}
    return region


def scores(workspace: Workspace, trial: Trial, options: Mapping[str, Any]) -> dict[str, Any]:
    """The task's usual metrics, against all the annotators and then against each."""
    prediction, truths = trial.mask(workspace)[0], trial.still.truths(workspace, trial.truths)
    if not truths:
        return {"annotators": 0, "metrics": []}
    panels: Sequence[Segmentation] = [Stack(tuple(truths)), *truths] if len(truths) > 1 else truths
    config = _config(workspace, prediction, truths, options)
    image = trial.still.pixels(workspace)
    columns = [Scores(config, {"": score_arrays(config, prediction, each, image)}) for each in panels]
    metrics = [
        {"name": name, "better": column.better, "values": [each[name] for each in columns]}
        for name, column in columns[-1].columns.items()
    ]
    return {"annotators": len(truths), "metrics": metrics}


def _config(workspace: Workspace, mask: Mask, truths: Sequence[Mask], options: Mapping[str, Any]) -> ScoringConfig:
    truth = Stack(tuple(truths)) if len(truths) > 1 else truths[0]
    return resolve_for_arrays(workspace.registry, options, (), [(mask, truth)])
