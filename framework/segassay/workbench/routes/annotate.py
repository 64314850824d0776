"""Drawing ground truth, and correcting masks."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from segassay.io.histories import TRUTH
from segassay.workbench import meanings, store
from segassay.workbench.annotation_target import AnnotationTarget, TargetQuery
from segassay.workbench.annotation_workers import prepares_ahead
from segassay.workbench.forms import bind_form
from segassay.workbench.state import State, answer, show
from segassay.workbench.strokes import AnnotationFile, Drawing, DrawingSettings, Edit, Meaning, StatedTask
from segassay.workbench.tasks import annotating, comparing, frames
from segassay.workbench.tasks.annotating import PaintedMask
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Picture
from segassay_api import InputError

router = APIRouter()


class MaskQuery(TargetQuery):
    """Names one annotator's mask of a picture."""

    annotator: int = Field(0, ge=0)


class PixelQuery(MaskQuery):
    """Names one pixel of a mask."""

    x: int = Field(ge=0)
    y: int = Field(ge=0)


class EditsRequest(TargetQuery):
    """Edits to a picture's annotation."""

    edits: list[Edit]


class MaskRequest(TargetQuery):
    """Asks for a picture's mask to be saved, and says whether it may replace a file."""

    replace: bool = False


class PreviewRequest(TargetQuery):
    """A drawing whose result is to be shown."""

    drawing: Drawing


class TaskRequest(TargetQuery):
    """States the task that a picture's labels serve, or that none is stated."""

    task: StatedTask | None


@router.get("/backdrop")
def backdrop(state: State, query: Annotated[TargetQuery, Query()]) -> Response:
    """The picture to draw on."""
    return show(state.pictures.run(frames.photograph, AnnotationTarget(state, query).still))


@router.get("/drawing")
def drawing(state: State, query: Annotated[TargetQuery, Query()]) -> Response:
    """The strokes so far, and the files that they can be saved to. Looking writes nothing."""
    target = AnnotationTarget(state, query)
    history = target.read_history()
    choices = [{"path": path, "role": target.role(path)} for path in target.choices]
    usual = [] if target.only_in_place else [{"path": None, "role": None}]
    return answer(
        stored=_for_page(history),
        key=target.mask,
        file=target.mask if state.paths.output_is_spare else target.title,
        chosen=target.chosen,
        choices=usual + choices,
        takes_scribbles=target.takes_scribbles,
        outdated=store.is_outdated(target, history),
        suggestion=_suggestion(target),
    )


@router.post("/edits")
def edits(state: State, asked: EditsRequest) -> Response:
    """Keep strokes and other edits. This waits for no segmenter."""
    return answer(**_for_page(store.apply_edits(AnnotationTarget(state, asked), asked.edits)))


@router.post("/mask")
def make_mask(state: State, asked: MaskRequest) -> Response:
    """Make and save the mask of the strokes that are on file, and show it."""
    target = AnnotationTarget(state, asked)
    history = store.prepare_mask(target, asked.replace)
    with store.mask_draft(target.mask) as draft:
        made = _make(target, history, draft)
        store.commit_mask(target, history, draft, made.facts.get("drawn") if made else None)
    history = target.read_history()
    if target.takes_scribbles and not history.drawing.correcting and history.meaning is None:
        meanings.restate(target)
        history = target.read_history()
    return show(_described(target, history, made or _saved_picture(target, history, history.drawing.annotator)))


@router.get("/mask")
def saved_mask(state: State, query: Annotated[MaskQuery, Query()]) -> Response:
    """The mask that is on disk, or else the given truth."""
    target = AnnotationTarget(state, query)
    history = target.read_history()
    return show(_described(target, history, _saved_picture(target, history, query.annotator)))


@router.post("/preview")
def preview(state: State, asked: PreviewRequest) -> Response:
    """The mask of a suggested drawing. Nothing is saved."""
    target = AnnotationTarget(state, asked)
    trial = _trial(target, asked.drawing)
    worker = state.annotating.for_clicks(trial)
    made = worker.run(annotating.fill, trial, asked.drawing.strokes, needs=trial.segmenter, work=trial.key)
    return show(made or annotating.NO_MASK)


@router.post("/prepare")
def prepare(state: State, asked: PreviewRequest) -> Response:
    """Do the segmenter's slow first step while the user is still aiming the first stroke."""
    trial = _trial(AnnotationTarget(state, asked), asked.drawing)
    state.annotating.for_clicks(trial).run(annotating.prepare, trial, needs=trial.segmenter, work=trial.key)
    return answer()


@router.post("/prepare-next")
def prepare_next(state: State, asked: PreviewRequest) -> Response:
    """Do a network's first step for a picture that the user will probably open next."""
    trial = _trial(AnnotationTarget(state, asked), asked.drawing)
    if prepares_ahead(trial.segmenter.plugin):
        state.annotating.for_next(trial).run(annotating.prepare, trial, needs=trial.segmenter, work=trial.key)
    return answer()


@router.post("/meaning")
def meaning(state: State, asked: TaskRequest) -> Response:
    """Say what the labels of this picture's folder mean."""
    target = AnnotationTarget(state, asked)
    if not target.takes_scribbles:
        raise InputError(f"{target.title} keeps the meaning that it has.")
    meanings.choose_task(target, asked.task)
    return answer(**meanings.describe_meaning(target, target.read_history()))


@router.get("/label")
def label(state: State, query: Annotated[PixelQuery, Query()]) -> Response:
    """The label at one pixel of the mask on screen."""
    target = AnnotationTarget(state, query)
    shown = _on_screen(target, target.read_history(), query.annotator)
    return answer(label=state.pictures.run(annotating.label_at, shown, query.x, query.y))


@router.get("/used-labels")
def used_labels(state: State, query: Annotated[MaskQuery, Query()]) -> Response:
    """The labels that some frame of a video uses, among the masks to which this one belongs."""
    target = AnnotationTarget(state, query)
    folders = (target.chosen or target.mask).parent, target.history_file.parent
    files = state.used_labels.files_of(*folders)
    for link in filter(Path.is_symlink, files):
        state.paths.readable(link)
    stored = state.used_labels.in_files(files)
    if not target.mask.exists():
        return answer(used=annotating.as_pen_labels(stored))
    shown = _on_screen(target, target.read_history(), query.annotator)
    return answer(used=state.pictures.run(annotating.labels_storing, shown, stored))


@router.get("/annotated")
def annotated(state: State, query: Annotated[TargetQuery, Query()]) -> Response:
    """The numbers of a video's frames that have a mask, and whether those are preferred masks to be corrected."""
    target, paths = AnnotationTarget(state, query), state.paths
    source = target.still.source
    if done := state.pictures.run(annotating.correctable_frames, source, target.preferred_folders):
        return answer(done=done, preferred=True)
    folder = paths.whole_folder(paths.written(query.item, TRUTH, source.name))
    done = state.pictures.run(comparing.frame_numbers, folder) if any(folder.glob("[!.]*.png")) else []
    return answer(done=done, preferred=False)


def _for_page(history: AnnotationFile) -> dict[str, Any]:
    return history.model_dump(include={"drawing", "applied", "revision", "pending"})


def _suggestion(target: AnnotationTarget) -> dict[str, Any] | None:
    """A frame that was never drawn on starts from the strokes of the frame before."""
    position = target.query.frame
    if not target.still.source.video or not position or target.history_file.exists() or target.mask.exists():
        return None
    before = AnnotationTarget(target.state, target.query.model_copy(update={"frame": position - 1}))
    earlier = AnnotationFile.read(before.history_file).drawing
    if not earlier.strokes or earlier.correcting:
        return None
    moved = target.state.pictures.run(annotating.carry, target.still, earlier.strokes)
    return earlier.model_copy(update={"strokes": moved, "undone": []}).model_dump() if moved else None


def _make(target: AnnotationTarget, history: AnnotationFile, draft: Path) -> Picture | None:
    """Write the mask to `draft` and return its picture, or do neither if nothing is drawn."""
    state, drawing = target.state, history.drawing
    if not drawing.strokes:
        return None
    if drawing.correcting:
        original = target.original(history)
        if original is None:
            raise InputError("There is no mask to correct any more. Undo the strokes, and reload the page.")
        correction = PaintedMask(target.still, original, drawing.annotator, drawing.strokes)
        return state.pictures.run(annotating.correct, correction, draft, cancellable=False)
    trial = _trial(target, drawing, cancellable=False)
    arguments = trial, drawing.strokes, draft, history.meaning or Meaning()
    worker = state.annotating.for_clicks(trial)
    return worker.run(annotating.fill, *arguments, needs=trial.segmenter, work=trial.key, cancellable=False)


def _trial(target: AnnotationTarget, settings: DrawingSettings, cancellable: bool = True) -> Trial:
    segmenter = bind_form(target.state.paths, settings.segmenter, settings.parameters)
    if not segmenter.plugin.interactive:
        raise InputError(f"{segmenter.plugin.name} takes no scribbles. Use it under Explore.")
    image_range = target.still.source.image_range
    if target.query.campaign is None:
        image_range = target.state.image_range(target.query.item, segmenter.plugin, cancellable)
    return Trial(target.still, segmenter, image_range=image_range)


def _saved_picture(target: AnnotationTarget, history: AnnotationFile, annotator: int) -> Picture:
    if not target.mask.exists() and not target.given:
        return annotating.NO_MASK
    return target.state.pictures.run(annotating.existing, _on_screen(target, history, annotator))


def _described(target: AnnotationTarget, history: AnnotationFile, picture: Picture) -> Picture:
    """Add whose mask the picture shows, and what its labels mean."""
    if target.mask.exists():
        origin = "foreign" if store.is_foreign(target.mask, history) else "own"
    else:
        origin = "given" if target.given else "none"
    facts = {key: value for key, value in picture.facts.items() if key != "drawn"}
    facts |= {"origin": origin, "original": history.original > 0, "meaning": meanings.describe_meaning(target, history)}
    if origin == "foreign":
        facts["reason_to_ask"] = store.reason_to_ask(target, history, correcting=True)
    return replace(picture, facts=facts)


def _on_screen(target: AnnotationTarget, history: AnnotationFile, annotator: int) -> PaintedMask:
    """A correction is made again from its original, in which a colour's label is what the strokes took it for."""
    drawing, original, exists = history.drawing, target.original(history), target.mask.exists()
    if drawing.correcting and original and exists and not store.is_foreign(target.mask, history):
        return PaintedMask(target.still, original, drawing.annotator, drawing.strokes)
    return PaintedMask(target.still, target.mask if exists else target.given or target.mask, annotator, [])
