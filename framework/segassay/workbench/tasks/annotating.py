"""From strokes to a mask."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from segassay import views
from segassay.io import codecs
from segassay.io.finding import normal
from segassay.io.video.numbering import frame_name
from segassay.io.video.opening import FrameFolder
from segassay.protocol.interpreting import present_labels
from segassay.segmenting.calling import Guidance
from segassay.segmenting.shots import find_cuts
from segassay.workbench import painting
from segassay.workbench.allowed_paths import Source
from segassay.workbench.editable import Editable, can_write
from segassay.workbench.prompting import prompts_of
from segassay.workbench.strokes import MOST_LABELS, Meaning, Stroke
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Picture, Still, open_video
from segassay.workers.workspace import Workspace
from segassay_api import Box, Image, InputError, Labels, Mask

_OFFERED = 24
NO_MASK = Picture(b"{}", media_type="application/json")


@dataclass(frozen=True)
class PaintedMask:
    """Strokes over a saved mask."""

    still: Still
    original: Path
    annotator: int
    strokes: list[Stroke]

    def made(self, workspace: Workspace) -> tuple[Editable, Labels]:
        """Return the saved mask, and its labels after the strokes."""
        shape = self.still.pixels(workspace).shape
        editable = Editable.read(workspace.registry, self.original, shape, self.annotator)
        return editable, painting.corrected(editable.labels, self.strokes)


def mask_name(workspace: Workspace, still: Still) -> str:
    """Where the mask of a frame in a folder goes, without its suffix."""
    video = open_video(workspace, still.source)
    assert isinstance(video, FrameFolder)
    if still.position >= len(video):
        raise InputError(f"{still.source.path.name} has no frame {still.position}.")
    return f"{still.source.name}/{video.names[still.position]}"


def correctable_frames(workspace: Workspace, source: Source, folders: list[Path]) -> list[int]:
    """The numbers of a video's frames that have a mask to correct in one of these folders."""
    names: set[str] = set()
    for folder in folders:
        masks = [path for path in folder.glob("*.png") if os.access(path, os.W_OK)]
        if masks and can_write(workspace.registry, masks[0]):
            names.update(normal(path.stem) for path in masks)
    if not source.path.is_dir():
        return sorted(int(name) for name in names if name.isdecimal() and name == frame_name(int(name)))
    video = open_video(workspace, source)
    assert isinstance(video, FrameFolder)
    return [number for number, name in zip(video.numbers, video.names, strict=True) if name in names]


def prepare(workspace: Workspace, trial: Trial) -> None:
    """Run the segmenter's `prepare` step, whose result the worker keeps."""
    trial.prepared(workspace)


def fill(
    workspace: Workspace, trial: Trial, strokes: list[Stroke], file: Path | None = None, meaning: Meaning | None = None
) -> Picture | None:
    """The mask that the segmenter makes of the scribbles, with the paint over it. With `file`, it is saved.

    If the strokes leave no mark, as when all were erased, there is no mask: one of zeros would pass for a truth.
    """
    shape = trial.still.pixels(workspace).shape[:2]
    scribbles, paint = painting.layers(strokes, shape)
    is_painted = paint != painting.UNPAINTED
    seconds = 0.0

    def segment(marks: Guidance) -> Labels:
        nonlocal seconds
        image, started = trial.prepared(workspace), time.perf_counter()
        result = image.segment(marks)
        assert isinstance(result, Mask)
        seconds = time.perf_counter() - started
        return result.labels

    plugin = trial.segmenter.plugin
    takes_prompts = "prompts" in plugin.prompt_inputs
    has_boxes = any(stroke.tool == "box" for stroke in strokes)
    prompts = prompts_of(strokes, scribbles) if takes_prompts or has_boxes else []
    if not takes_prompts and any(isinstance(prompt, Box) for prompt in prompts):
        raise InputError(f"{plugin.name} takes no boxes. Undo or erase them, or fill with sam.")
    if takes_prompts and prompts:
        labels = np.where(is_painted, paint, segment(prompts))
    elif not takes_prompts and scribbles.max() != painting.UNPAINTED:
        labels = np.where(is_painted, paint, painting.filled(scribbles, segment))
    elif is_painted.any():
        labels = np.maximum(paint, 0)
    else:
        return None
    if file:
        codecs.write_labels(workspace.registry, file, (meaning or Meaning()).stated_in(labels))
    return Picture.of(_overlay(workspace, trial.still, labels), seconds=seconds, drawn=present_labels(labels))


def correct(workspace: Workspace, correction: PaintedMask, file: Path) -> Picture:
    """Save a corrected mask in the format of its original."""
    editable, labels = correction.made(workspace)
    editable.write(workspace.registry, file, labels)
    return Picture.of(_overlay(workspace, correction.still, labels))


def existing(workspace: Workspace, shown: PaintedMask) -> Picture:
    """A saved mask, with its first labels and its last, or else what keeps it from being corrected."""
    try:
        editable, labels = shown.made(workspace)
    except InputError as obstacle:
        return replace(NO_MASK, facts={"obstacle": str(obstacle)})
    used = present_labels(labels)
    facts = {"labels": used[:_OFFERED] + used[-1:], "more": len(used) > _OFFERED, "annotators": editable.annotators}
    return Picture.of(_overlay(workspace, shown.still, labels), **facts, renumbered=editable.values is not None)


def as_pen_labels(values: Iterable[int]) -> list[int]:
    """Those of the values with which one can draw."""
    return sorted(value for value in values if 0 <= value <= MOST_LABELS)


def labels_storing(workspace: Workspace, shown: PaintedMask, values: set[int]) -> list[int]:
    """The labels that this mask's file would store as one of these values, which may be colours."""
    try:
        editable = shown.made(workspace)[0]
    except InputError:  # It can only be drawn afresh, with plain labels.
        return as_pen_labels(values)
    if editable.values is None:
        return as_pen_labels(values)
    # The values also hold the labels of strokes, which stand for themselves.
    table = editable.stored_values(MOST_LABELS)
    return as_pen_labels(values.union(label for label, value in enumerate(table) if value in values))


def label_at(workspace: Workspace, shown: PaintedMask, x: int, y: int) -> int:
    """The label at one pixel."""
    labels = shown.made(workspace)[1]
    if y >= labels.shape[0] or x >= labels.shape[1]:
        raise InputError(f"The picture has no pixel at {x}, {y}.")
    return int(labels[y, x])


def carry(workspace: Workspace, still: Still, earlier: list[Stroke]) -> list[Stroke]:
    """The strokes of the frame before, unless a cut lies between."""
    before, after = replace(still, position=still.position - 1).image(workspace), still.image(workspace)
    return [] if find_cuts([before, after]) else painting.carried(earlier, before, after)


def _overlay(workspace: Workspace, still: Still, labels: Labels) -> Image:
    """Outlined, since a label's colour may be the photograph's. Label 0 shows that undimmed, with what was missed."""
    colours = views.label_colours(labels)
    if not labels.all():
        cv2.copyTo(still.shown(workspace), np.equal(labels, 0, order="C").view(np.uint8), colours)
    return views.boundaries(colours, labels, (255, 255, 255))
