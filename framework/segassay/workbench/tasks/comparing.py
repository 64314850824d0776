"""A campaign's item, read as its protocol read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segassay.batch.pictures import bind_view, draw
from segassay.execution.workspace import Workspace
from segassay.files import coding
from segassay.scoring.conforming import annotators, conform_prediction, conform_truth
from segassay.scoring.settling import bind_options
from segassay.video.opening import frame_of
from segassay.video.sequences import read_sequence
from segassay.workbench.places import Source
from segassay.workbench.tasks.exploring import legend_of
from segassay.workbench.tasks.frames import Picture, Still, open_video
from segassay_api import Contingency, Hierarchy, Image, InputError, Mask, Protocol, Segmentation

_GREY = 128


@dataclass(frozen=True)
class Case:
    image: Path | None
    truths: Sequence[Path]
    protocol: Mapping[str, Any]
    frame: int | None
    """The number of a video's frame."""

    def read(self, workspace: Workspace, path: Path) -> Segmentation:
        if self.frame is None:
            return coding.read_segmentation(workspace.registry, path)
        return read_sequence(workspace.registry, path).read(self.frame)

    def masks(self, workspace: Workspace) -> list[Mask]:
        return [mask for path in self.truths for mask in annotators(self.read(workspace, path), path)]

    def photograph(self, workspace: Workspace, shape: tuple[int, ...]) -> Image:
        if self.image is None:
            return np.full((*shape[:2], 3), _GREY, np.uint8)
        source = Source.at(workspace.registry, self.image)
        if self.frame is None:
            return Still(source).image(workspace)
        return frame_of(open_video(workspace, source), self.frame)


def frame_numbers(workspace: Workspace, sequence: Path) -> list[int]:
    return list(read_sequence(workspace.registry, sequence).numbers)


def worst_frame(workspace: Workspace, truth: Path, prediction: Path) -> int | None:
    """The number of the frame whose true regions have the lowest mean of their best IoU."""
    true, predicted = (read_sequence(workspace.registry, path) for path in (truth, prediction))

    def agreement(number: int) -> float:
        mask, target = predicted.read(number), true.read(number)
        if mask.shape != target.shape:
            return 0
        table = Contingency.count(mask.labels, target.labels)
        labels, region = np.unique(table.true, return_inverse=True)
        best = np.zeros(len(labels))
        np.maximum.at(best, region, table.iou)
        return float(best.mean())

    return min(sorted(set(true.numbers) & set(predicted.numbers)), key=agreement, default=None)


def panel(workspace: Workspace, case: Case, prediction: Path | None, view_name: str, annotator: int) -> Picture:
    """One method's prediction, or else the truth."""
    protocol = Protocol(**bind_options(case.protocol))
    truths = [conform_truth(mask, protocol, "The truth") for mask in case.masks(workspace)]
    truth = truths[min(annotator, len(truths) - 1)] if truths else None
    shown: Segmentation | None = truth
    if prediction:
        shown = conform_prediction(case.read(workspace, prediction), truths, protocol, prediction)
    if isinstance(shown, Hierarchy):
        shown = Mask(shown.cut(0.5 if shown.level is None else shown.level))
    if not isinstance(shown, Mask):
        raise InputError("It has many levels, and no one mask." if shown else "The campaign lists no file of truth.")
    if view_name == "errors" and prediction:
        task = protocol.task if protocol.task in ("binary", "semantic") else "partition"
        view = bind_view(f"errors:task={task},ignore={protocol.ignore}")
    else:
        view = bind_view("boundaries" if view_name == "errors" else view_name)
    labels = shown.labels.view(np.uint8) if shown.labels.dtype == bool else shown.labels
    picture = draw(view, case.photograph(workspace, labels.shape), labels, truth)
    if picture is None:
        raise InputError("The campaign lists no file of truth.")
    return Picture.of(picture, annotators=len(truths), legend=legend_of(view))
