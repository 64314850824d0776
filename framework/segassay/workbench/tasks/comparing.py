"""A campaign's item, read as its protocol read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from segassay.batch.pictures import bind_view, draw
from segassay.io.colour import to_rgb
from segassay.io.video.opening import frame_of
from segassay.io.video.sequences import read_sequence
from segassay.protocol.conforming import annotators, conform_prediction, conform_truth
from segassay.protocol.options import bind_options
from segassay.workbench.allowed_paths import Source
from segassay.workbench.tasks.exploring import legend_of
from segassay.workbench.tasks.frames import Picture, Still, open_video, recall_masks
from segassay.workers.workspace import Workspace
from segassay_api import Contingency, Hierarchy, Image, InputError, Mask, Protocol, Segmentation

_GREY = 128
_Cut: TypeAlias = tuple[slice | int, ...]


@dataclass(frozen=True)
class Case:
    image: Path | None
    truths: Sequence[Path]
    protocol: Mapping[str, Any]
    frame: int | None
    """The number of a video's frame, or of a volume's slice."""

    @property
    def video(self) -> bool:
        return bool(self.protocol["task"] == "video")

    def conformed(self, workspace: Workspace, prediction: Path | None) -> tuple[list[Mask], Segmentation | None]:
        def read(path: Path) -> Segmentation:
            if self.video:
                return read_sequence(workspace.registry, path).read(self.frame or 0)
            return recall_masks(workspace, path)

        protocol = Protocol(**bind_options(self.protocol))
        truths = [conform_truth(mask, protocol, path) for path in self.truths for mask in annotators(read(path), path)]
        return truths, conform_prediction(read(prediction), truths, protocol, prediction) if prediction else None

    def photograph(self, workspace: Workspace, shown: Mask, cut: _Cut) -> Image:
        if self.image is None:
            return np.full((*shown.labels[cut].shape, 3), _GREY, np.uint8)
        still = Still(Source.at(workspace.registry, self.image))
        if self.video:
            return frame_of(open_video(workspace, still.source), self.frame or 0)
        if shown.labels.ndim < 3:
            return still.shown(workspace)
        if (voxels := still.pixels(workspace)).shape[:3] != shown.shape:
            raise InputError(f"{self.image} has shape {voxels.shape}, but its mask has {shown.shape}.")
        return to_rgb(voxels[cut], self.image)


def frame_numbers(workspace: Workspace, sequence: Path) -> list[int]:
    return list(read_sequence(workspace.registry, sequence).numbers)


def slice_numbers(workspace: Workspace, truth: Path) -> list[int] | None:
    mask = annotators(recall_masks(workspace, truth), truth)[0]
    return list(range(mask.shape[_depth_axis(mask)])) if mask.labels.ndim == 3 else None


def worst_slice(workspace: Workspace, case: Case, prediction: Path) -> int | None:
    """The slice with the most wrong voxels. Only under a semantic task do the objects' numbers count."""
    (truth, *_), shown = case.conformed(workspace, prediction)
    if not isinstance(shown, Mask) or truth.labels.ndim != 3:
        return None
    wrong = (
        shown.labels != truth.labels
        if case.protocol["task"] == "semantic"
        else (shown.labels == 0) != (truth.labels == 0)
    )
    return int(np.moveaxis(wrong, _depth_axis(truth), 0).sum(axis=(1, 2)).argmax())


def worst_frame(workspace: Workspace, case: Case, prediction: Path) -> int | None:
    """The number of the frame whose true regions have the lowest mean of their best IoU."""
    true, predicted = (read_sequence(workspace.registry, path) for path in (case.truths[0], prediction))

    def agreement(number: int) -> float:
        mask, target = predicted.read(number), true.read(number)
        if mask.shape != target.shape:
            return 0
        table = Contingency.count(mask.labels, target.labels)
        return float(table.best_in_column(table.iou).mean())

    return min(sorted(set(true.numbers) & set(predicted.numbers)), key=agreement, default=None)


def panel(workspace: Workspace, case: Case, prediction: Path | None, view_name: str, annotator: int) -> Picture:
    """One method's prediction, or else the truth."""
    truths, shown = case.conformed(workspace, prediction)
    truth = truths[min(annotator, len(truths) - 1)] if truths else None
    shown = shown or truth
    if isinstance(shown, Hierarchy):
        shown = Mask(shown.cut(0.5 if shown.level is None else shown.level))
    if not isinstance(shown, Mask):
        raise InputError("It has many levels, and no one mask." if shown else "The campaign lists no file of truth.")
    if view_name == "errors" and prediction:
        task = case.protocol["task"] if case.protocol["task"] in ("binary", "semantic") else "partition"
        view = bind_view(f"errors:task={task},ignore={case.protocol['ignore']}")
    else:
        view = bind_view("boundaries" if view_name == "errors" else view_name)
    cut = _cut(truth or shown, case.frame or 0)
    labels = np.ascontiguousarray(shown.labels[cut], np.uint8 if shown.labels.dtype == bool else None)
    if truth:
        truth = replace(truth, labels=truth.labels[cut], void=None if truth.void is None else truth.void[cut])
    picture = draw(view, case.photograph(workspace, shown, cut), labels, truth)
    if picture is None:
        raise InputError("The campaign lists no file of truth.")
    return Picture.of(picture, annotators=len(truths), legend=legend_of(view))


def _depth_axis(volume: Mask) -> int:
    """Scans stack their slices along the last axis, and all else along the first."""
    return 2 if volume.orientation else 0


def _cut(mask: Mask, number: int) -> _Cut:
    if mask.labels.ndim != 3:
        return ()
    axis = _depth_axis(mask)
    if not 0 <= number < mask.shape[axis]:
        raise InputError(f"The volume has no slice {number}.")
    return (*[slice(None)] * axis, number)
