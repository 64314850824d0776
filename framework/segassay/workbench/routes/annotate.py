"""Drawing ground truth, and correcting masks."""

import threading
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from segassay.workbench.allowed_paths import TRUTH
from segassay.workbench.annotation_target import AnnotationTarget, Place
from segassay.workbench.forms import bind_form
from segassay.workbench.state import State, answer, show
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
def backdrop(state: State, place: Annotated[Place, Query()]) -> Response:
    return show(state.pictures.run(frames.photograph, AnnotationTarget(state, place).still))


@router.get("/drawing")
def drawing(state: State, place: Annotated[Place, Query()]) -> Response:
    """The strokes so far. A frame that was never drawn on starts from those of the frame before."""
    target = AnnotationTarget(state, place)
    sheet, exists = target.read_sheet(), target.mask.exists()
    found = sheet.drawing
    if target.still.source.video and place.frame and not target.sheet_file.exists() and not exists:
        earlier = AnnotationFile.read(
            AnnotationTarget(state, place.model_copy(update={"frame": place.frame - 1})).sheet_file
        ).drawing
        if earlier.strokes and not earlier.correcting:
            moved = state.pictures.run(annotating.carry, target.still, earlier.strokes)
            found = earlier.model_copy(update={"strokes": moved, "undone": []})
    return answer(
        drawing=found.model_dump(),
        file=target.title,
        chosen=target.chosen,
        choices=[None] * (not target.only_in_place) + target.choices,
        exists=exists,
        foreign=is_foreign(target.mask, sheet),
        given=target.given is not None,
        **sheet.model_dump(include={"original", "borrowed", "pending", "revision"}),
    )


@router.post("/strokes")
def strokes(state: State, asked: Drawn) -> Response:
    """Keep strokes whose mask must wait for the one that is being made."""
    if asked.drawing.strokes:
        keep_strokes(AnnotationTarget(state, asked), asked)
    return answer()


@router.post("/drawing")
def draw(state: State, asked: Drawn) -> Response:
    target, drawn = AnnotationTarget(state, asked), asked.drawing
    trial = None if drawn.correcting else _trial(target, drawn)
    with _saving:
        sheet = keep_strokes(target, asked)  # Before the segmenter runs, so that its crash loses no stroke.
        if not drawn.strokes:
            return show(state.pictures.run(frames.photograph, target.still))
        with new_mask(target, sheet.revision) as draft:
            if trial:
                return show(
                    state.segmenting.run(annotating.fill, trial, drawn, draft, needs=trial.segmenter, cancellable=False)
                )
            if (original := target.original(sheet)) is None:
                raise InputError("There is no mask to correct. Reload the page.")
            correction = Correction(target.still, original, drawn.annotator, drawn.strokes)
            return show(state.pictures.run(annotating.correct, correction, draft, cancellable=False))


@router.post("/preview")
def preview(state: State, asked: Drawn) -> Response:
    trial = _trial(AnnotationTarget(state, asked), asked.drawing)
    return show(state.segmenting.run(annotating.fill, trial, asked.drawing, None, needs=trial.segmenter))


@router.post("/prepare")
def prepare(state: State, asked: Drawn) -> Response:
    trial = _trial(AnnotationTarget(state, asked), asked.drawing)
    state.segmenting.run(annotating.prepare, trial, needs=trial.segmenter)
    return answer()


@router.get("/mask")
def mask(state: State, asked: Annotated[Looking, Query()]) -> Response:
    target = AnnotationTarget(state, asked)
    return show(state.pictures.run(annotating.existing, _on_screen(target, asked.annotator), not target.mask.exists()))


@router.get("/label")
def label(state: State, asked: Annotated[Pointing, Query()]) -> Response:
    shown = _on_screen(AnnotationTarget(state, asked), asked.annotator)
    return answer(label=state.pictures.run(annotating.label_at, shown, asked.x, asked.y))


@router.get("/annotated")
def annotated(state: State, item: str) -> Response:
    folder = state.paths.whole_folder(state.paths.written(item, TRUTH, state.paths.source(item).name))
    return answer(done=state.pictures.run(comparing.frame_numbers, folder) if any(folder.glob("[!.]*.png")) else [])


def _trial(target: AnnotationTarget, drawn: Drawing) -> Trial:
    segmenter = bind_form(target.state.paths, drawn.segmenter, drawn.parameters)
    if not segmenter.plugin.interactive:
        raise InputError(f"{segmenter.plugin.name} takes no scribbles. Use it under Explore.")
    return Trial(target.still, segmenter)


def _on_screen(target: AnnotationTarget, annotator: int) -> Correction:
    """A correction is made again from its original, in which a colour's label is what the strokes took it for."""
    sheet = target.read_sheet()
    if sheet.drawing.correcting and (original := target.original(sheet)) and not is_foreign(target.mask, sheet):
        return Correction(target.still, original, sheet.drawing.annotator, sheet.drawing.strokes)
    return Correction(target.still, target.mask if target.mask.exists() else target.given or target.mask, annotator, [])
