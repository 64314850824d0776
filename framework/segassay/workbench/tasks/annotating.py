"""From strokes to a saved mask."""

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
from segassay.workbench.strokes import Sheet, Stroke
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Picture, Still, open_video
from segassay_api import Image, Labels, Mask, SegassayError


class MaskInTheWay(SegassayError):
    """Saving would replace a mask that the workbench did not write."""


def is_foreign(mask: Path, sheet: Sheet) -> bool:
    return mask.exists() and file_digest(mask) not in sheet.digests


def mask_name(workspace: Workspace, still: Still) -> str:
    """Where a frame's mask goes, without its suffix."""
    number, video = still.number(workspace), open_video(workspace, still.source)
    return f"{still.source.name}/{video.names[still.position] if isinstance(video, FrameFolder) else f'{number:05d}'}"


def fill(workspace: Workspace, trial: Trial, mask_file: Path, sheet_file: Path) -> Picture:
    """Make and save the mask of the strokes that are on file. Without strokes there is no mask."""
    sheet, shape = Sheet.read(sheet_file), trial.still.pixels(workspace).shape
    scribbles, paint = strokes.layers(sheet.drawing.strokes, shape[:2])
    segment, started = trial.prepared(workspace), time.perf_counter()
    labels = np.zeros(shape[:2], np.uint8)
    if scribbles.any():
        steps.seed_globals(0)
        with failing_the_task():
            filled = checked(segment(scribbles), shape, False)
        assert isinstance(filled, Mask)
        labels = filled.labels
    seconds = time.perf_counter() - started
    labels = np.where(paint == strokes.UNPAINTED, labels, paint)
    if sheet.drawing.strokes:
        with coding.replacing(mask_file) as draft:
            coding.write_labels(workspace.registry, draft, Mask(labels))
            # Listed before it gets its name, and beside the old one, so that an interruption disowns neither.
            sheet.digests = [file_digest(path) for path in (mask_file, draft) if path.exists()]
            sheet.write(sheet_file)
    elif not is_foreign(mask_file, sheet):
        mask_file.unlink(missing_ok=True)
    return Picture.of(_overlay(labels), seconds=seconds)


def existing(workspace: Workspace, mask_file: Path) -> Picture:
    mask = coding.read_segmentation(workspace.registry, mask_file)
    assert isinstance(mask, Mask)
    return Picture.of(_overlay(mask.labels))


def prepare(workspace: Workspace, trial: Trial) -> None:
    trial.prepared(workspace)


def carry(workspace: Workspace, still: Still, earlier: list[Stroke]) -> list[Stroke]:
    """The strokes of the frame before, unless a cut lies between."""
    before, after = replace(still, position=still.position - 1).image(workspace), still.image(workspace)
    return [] if find_cuts([before, after]) else strokes.carried(earlier, before, after)


def _overlay(labels: Labels) -> Image:
    """Outlined, since a label's colour may be that of the photograph under it."""
    return views.boundaries(views.label_colours(labels), labels, (255, 255, 255))
