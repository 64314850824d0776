"""Drawing ground truth, and correcting masks."""

import threading
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from segassay.workbench.allowed_paths import TRUTH
from segassay.workbench.annotation_target import AnnotationTarget, Place
from segassay.workbench.forms import bind_form
from segassay.workbench.state import TheBench, answer, show
from segassay.workbench.store import Drawn, is_foreign, keep_strokes, new_mask
from segassay.workbench.strokes import AnnotationFile, Drawing
from segassay.workbench.tasks import annotating, comparing, frames
from segassay.workbench.tasks.annotating import Correction
from segassay.workbench.tasks.exploring import Trial
from segassay_api import InputError

router = APIRouter()
_saving = threading.Lock()  # Masks are made in the order of their strokes.


class Looking(Place):
    annotator: int = Field(0, ge=0)


class Pointing(Looking):
    x: int = Field(ge=0)
    y: int = Field(ge=0)


@router.get("/backdrop")
def backdrop(bench: TheBench, place: Annotated[Place, Query()]) -> Response:
    return show(bench.pictures.run(frames.photograph, AnnotationTarget(bench, place).still))


@router.get("/drawing")
def drawing(bench: TheBench, place: Annotated[Place, Query()]) -> Response:
    """The strokes so far. A frame that was never drawn on starts from those of the frame before."""
    easel = AnnotationTarget(bench, place)
    sheet, exists = easel.read_sheet(), easel.mask.exists()
    found = sheet.drawing
    if easel.still.source.video and place.frame and not easel.sheet_file.exists() and not exists:
        earlier = AnnotationFile.read(
            AnnotationTarget(bench, place.model_copy(update={"frame": place.frame - 1})).sheet_file
        ).drawing
        if earlier.strokes and not earlier.correcting:
            moved = bench.pictures.run(annotating.carry, easel.still, earlier.strokes)
            found = earlier.model_copy(update={"strokes": moved, "undone": []})
    return answer(
        drawing=found.model_dump(),
        file=easel.title,
        chosen=easel.chosen,
        choices=[None] * (not easel.only_in_place) + easel.choices,
        exists=exists,
        foreign=is_foreign(easel.mask, sheet),
        given=easel.given is not None,
        **sheet.model_dump(include={"original", "borrowed", "pending", "revision"}),
    )


@router.post("/strokes")
def strokes(bench: TheBench, asked: Drawn) -> Response:
    """Keep strokes whose mask must wait for the one that is being made."""
    if asked.drawing.strokes:
        keep_strokes(AnnotationTarget(bench, asked), asked)
    return answer()


@router.post("/drawing")
def draw(bench: TheBench, asked: Drawn) -> Response:
    easel, drawn = AnnotationTarget(bench, asked), asked.drawing
    trial = None if drawn.correcting else _trial(easel, drawn)
    with _saving:
        sheet = keep_strokes(easel, asked)  # Before the segmenter runs, so that its crash loses no stroke.
        if not drawn.strokes:
            return show(bench.pictures.run(frames.photograph, easel.still))
        with new_mask(easel, sheet.revision) as draft:
            if trial:
                return show(bench.segmenting.run(annotating.fill, trial, drawn, draft, needs=trial.segmenter))
            if (original := easel.original(sheet)) is None:
                raise InputError("There is no mask to correct. Reload the page.")
            correction = Correction(easel.still, original, drawn.annotator, drawn.strokes)
            return show(bench.pictures.run(annotating.correct, correction, draft))


@router.post("/preview")
def preview(bench: TheBench, asked: Drawn) -> Response:
    trial = _trial(AnnotationTarget(bench, asked), asked.drawing)
    return show(bench.segmenting.run(annotating.fill, trial, asked.drawing, None, needs=trial.segmenter))


@router.post("/prepare")
def prepare(bench: TheBench, asked: Drawn) -> Response:
    trial = _trial(AnnotationTarget(bench, asked), asked.drawing)
    bench.segmenting.run(annotating.prepare, trial, needs=trial.segmenter)
    return answer()


@router.get("/mask")
def mask(bench: TheBench, asked: Annotated[Looking, Query()]) -> Response:
    easel = AnnotationTarget(bench, asked)
    return show(bench.pictures.run(annotating.existing, _on_screen(easel, asked.annotator), not easel.mask.exists()))


@router.get("/label")
def label(bench: TheBench, asked: Annotated[Pointing, Query()]) -> Response:
    shown = _on_screen(AnnotationTarget(bench, asked), asked.annotator)
    return answer(label=bench.pictures.run(annotating.label_at, shown, asked.x, asked.y))


@router.get("/annotated")
def annotated(bench: TheBench, item: str) -> Response:
    folder = bench.places.whole_folder(bench.places.written(item, TRUTH, bench.places.source(item).name))
    return answer(done=bench.pictures.run(comparing.frame_numbers, folder) if any(folder.glob("[!.]*.png")) else [])


def _trial(easel: AnnotationTarget, drawn: Drawing) -> Trial:
    segmenter = bind_form(easel.bench.places, drawn.segmenter, drawn.parameters)
    if not segmenter.plugin.interactive:
        raise InputError(f"{segmenter.plugin.name} takes no scribbles. Use it under Explore.")
    return Trial(easel.still, segmenter)


def _on_screen(easel: AnnotationTarget, annotator: int) -> Correction:
    """A correction is made again from its original, in which a colour's label is what the strokes took it for."""
    sheet = easel.read_sheet()
    if sheet.drawing.correcting and (original := easel.original(sheet)) and not is_foreign(easel.mask, sheet):
        return Correction(easel.still, original, sheet.drawing.annotator, sheet.drawing.strokes)
    return Correction(easel.still, easel.mask if easel.mask.exists() else easel.given or easel.mask, annotator, [])
