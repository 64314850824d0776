"""From strokes to a mask."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from segassay import views
from segassay.io import codecs
from segassay.io.video.opening import FrameFolder
from segassay.segmenting.shots import find_cuts
from segassay.workbench import strokes
from segassay.workbench.editable import Editable
from segassay.workbench.strokes import Drawing, Stroke
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Picture, Still, open_video
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Labels, Mask

_OFFERED = 24


@dataclass(frozen=True)
class Correction:
    """Strokes over a saved mask."""

    still: Still
    original: Path
    annotator: int
    strokes: list[Stroke]

    def made(self, workspace: Workspace) -> tuple[Editable, Labels]:
        shape = self.still.pixels(workspace).shape
        editable = Editable.read(workspace.registry, self.original, shape, self.annotator)
        return editable, strokes.corrected(editable.labels, self.strokes)


def mask_name(workspace: Workspace, still: Still) -> str:
    """Where a frame's mask goes, without its suffix."""
    number, video = still.number(workspace), open_video(workspace, still.source)
    return f"{still.source.name}/{video.names[still.position] if isinstance(video, FrameFolder) else f'{number:05d}'}"


def prepare(workspace: Workspace, trial: Trial) -> None:
    trial.prepared(workspace)


def fill(workspace: Workspace, trial: Trial, drawing: Drawing, file: Path | None) -> Picture:
    """The mask that the segmenter makes of the scribbles, with the paint over it."""
    shape = trial.still.pixels(workspace).shape
    scribbles, paint = strokes.layers(drawing.strokes, shape[:2])
    labels, seconds = np.zeros(shape[:2], np.uint8), 0.0
    if scribbles.any():
        image, started = trial.prepared(workspace), time.perf_counter()
        filled = image.segment(scribbles)
        assert isinstance(filled, Mask)
        labels, seconds = filled.labels, time.perf_counter() - started
    labels = np.where(paint == strokes.UNPAINTED, labels, paint)
    if file:
        codecs.write_labels(workspace.registry, file, Mask(labels))
    return Picture.of(_overlay(workspace, trial.still, labels), seconds=seconds)


def correct(workspace: Workspace, correction: Correction, file: Path) -> Picture:
    editable, labels = correction.made(workspace)
    editable.write(workspace.registry, file, labels)
    return Picture.of(_overlay(workspace, correction.still, labels))


def existing(workspace: Workspace, shown: Correction, given: bool) -> Picture:
    """A saved mask, with its first labels and its last, or else what keeps it from being corrected."""
    try:
        editable, labels = shown.made(workspace)
    except InputError as obstacle:
        return Picture.of(shown.still.shown(workspace), labels=[], obstacle=str(obstacle), given=given)
    used = np.flatnonzero(np.bincount(labels.ravel())).tolist()
    facts = {"labels": used[:_OFFERED] + used[-1:], "more": len(used) > _OFFERED, "annotators": editable.annotators}
    return Picture.of(_overlay(workspace, shown.still, labels), given=given, **facts)


def label_at(workspace: Workspace, shown: Correction, x: int, y: int) -> int:
    labels = shown.made(workspace)[1]
    if y >= labels.shape[0] or x >= labels.shape[1]:
        raise InputError(f"The picture has no pixel at {x}, {y}.")
    return int(labels[y, x])


def carry(workspace: Workspace, still: Still, earlier: list[Stroke]) -> list[Stroke]:
    """The strokes of the frame before, unless a cut lies between."""
    before, after = replace(still, position=still.position - 1).image(workspace), still.image(workspace)
    return [] if find_cuts([before, after]) else strokes.carried(earlier, before, after)


def _overlay(workspace: Workspace, still: Still, labels: Labels) -> Image:
    """Outlined, since a label's colour may be the photograph's. Label 0 shows that undimmed, with what was missed."""
    colours = views.label_colours(labels)
    if not labels.all():
        cv2.copyTo(still.shown(workspace), np.equal(labels, 0, order="C").view(np.uint8), colours)
    return views.boundaries(colours, labels, (255, 255, 255))
