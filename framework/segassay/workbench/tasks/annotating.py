"""From strokes to a saved mask."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from segassay import views
from segassay.execution.tasks import failing_the_task
from segassay.execution.workspace import Workspace
from segassay.files import coding
from segassay.pipeline import steps
from segassay.pipeline.digests import file_digest
from segassay.pipeline.segmenting import checked
from segassay.video.opening import FrameFolder
from segassay.video.shots import find_cuts
from segassay.workbench import strokes
from segassay.workbench.strokes import MOST_LABELS, Drawing, Sheet, Stroke
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Picture, Still, open_video
from segassay_api import Image, InputError, Labels, Mask, SegassayError
from segassay_api.drafts import replacing

_OFFERED = 500


class MaskInTheWay(SegassayError):
    """Saving would replace a mask that the workbench did not write."""

    @classmethod
    def at(cls, mask: Path) -> "MaskInTheWay":
        return cls(f"{mask.name} was there before, or another program has changed it.")


def is_foreign(mask: Path, sheet: Sheet) -> bool:
    return mask.exists() and file_digest(mask) not in sheet.digests


def mask_name(workspace: Workspace, still: Still) -> str:
    """Where a frame's mask goes, without its suffix."""
    number, video = still.number(workspace), open_video(workspace, still.source)
    return f"{still.source.name}/{video.names[still.position] if isinstance(video, FrameFolder) else f'{number:05d}'}"


def fill(workspace: Workspace, trial: Trial, mask_file: Path, sheet_file: Path, original: Path | None) -> Picture:
    """Make and save the mask of the strokes that are on file. Without strokes, what was there before returns."""
    sheet = Sheet.read(sheet_file)
    drawing, started = sheet.drawing, time.perf_counter()
    if not drawing.strokes:
        _withdraw(mask_file, sheet, original)
        sheet.write(sheet_file)
        return preview(workspace, trial, drawing)
    if drawing.correcting:
        if original is None:
            raise InputError("There is no mask to correct. Reload the page.")
        start = _read(workspace, original)
        if obstacle := _obstacle(start, trial.still.pixels(workspace).shape):
            raise InputError(obstacle)
        labels, seconds = strokes.corrected(start.labels, drawing.strokes), time.perf_counter() - started
    else:
        labels, seconds = _filled(workspace, trial, drawing)
    with replacing(mask_file) as draft:
        coding.write_labels(workspace.registry, draft, Mask(labels))
        if is_foreign(mask_file, sheet):  # It came while the segmenter ran.
            raise MaskInTheWay.at(mask_file)
        # Listed before it gets its name, and beside the old one, so that an interruption disowns neither.
        digest = file_digest(draft)
        sheet.digests.append(digest)
        sheet.write(sheet_file)
    sheet.digests, sheet.pending = [digest], False
    sheet.write(sheet_file)
    return Picture.of(_overlay(labels), seconds=seconds)


def preview(workspace: Workspace, trial: Trial, drawing: Drawing) -> Picture:
    labels, seconds = _filled(workspace, trial, drawing)
    return Picture.of(_overlay(labels), seconds=seconds)


def existing(workspace: Workspace, still: Still, mask_file: Path, given: bool) -> Picture:
    """A saved mask, with the labels in it, or else what keeps it from being corrected."""
    mask = _read(workspace, mask_file)
    obstacle = _obstacle(mask, still.pixels(workspace).shape)
    labels = [] if obstacle else np.flatnonzero(np.bincount(mask.labels.ravel()))[:_OFFERED].tolist()
    return Picture.of(_overlay(mask.labels), labels=labels, obstacle=obstacle, given=given)


def copy_file(source: Path, target: Path) -> None:
    with replacing(target) as draft:
        shutil.copyfile(source, draft)


def prepare(workspace: Workspace, trial: Trial) -> None:
    trial.prepared(workspace)


def carry(workspace: Workspace, still: Still, earlier: list[Stroke]) -> list[Stroke]:
    """The strokes of the frame before, unless a cut lies between."""
    before, after = replace(still, position=still.position - 1).image(workspace), still.image(workspace)
    return [] if find_cuts([before, after]) else strokes.carried(earlier, before, after)


def _filled(workspace: Workspace, trial: Trial, drawing: Drawing) -> tuple[Labels, float]:
    shape = trial.still.pixels(workspace).shape
    scribbles, paint = strokes.layers(drawing.strokes, shape[:2])
    labels, seconds = np.zeros(shape[:2], np.uint8), 0.0
    if scribbles.any():
        segment, started = trial.prepared(workspace), time.perf_counter()
        steps.seed_globals(0)
        with failing_the_task():
            filled = checked(segment(scribbles), shape, False)
        assert isinstance(filled, Mask)
        labels, seconds = filled.labels, time.perf_counter() - started
    return np.where(paint == strokes.UNPAINTED, labels, paint), seconds


def _withdraw(mask_file: Path, sheet: Sheet, original: Path | None) -> None:
    if mask_file.exists() and not is_foreign(mask_file, sheet):
        if original and not sheet.borrowed:
            copy_file(original, mask_file)
        else:
            mask_file.unlink()
    sheet.digests, sheet.original, sheet.pending = [], 0, False


def _read(workspace: Workspace, mask_file: Path) -> Mask:
    mask = coding.read_segmentation(workspace.registry, mask_file)
    assert isinstance(mask, Mask)
    return replace(mask, labels=mask.labels.view(np.uint8)) if mask.labels.dtype == bool else mask


def _obstacle(mask: Mask, shape: tuple[int, ...]) -> str | None:
    if mask.shape != shape[:2]:
        return "It is not the size of the picture, so it cannot be corrected."
    if mask.colour_coded or mask.void is not None or mask.labels.max() > MOST_LABELS:
        return f"It holds more than plain labels up to {MOST_LABELS:,}, so it cannot be corrected."
    return None


def _overlay(labels: Labels) -> Image:
    """Outlined, since a label's colour may be that of the photograph under it."""
    return views.boundaries(views.label_colours(labels), labels, (255, 255, 255))
