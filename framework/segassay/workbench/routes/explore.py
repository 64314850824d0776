"""Trying a segmenter, and saving what it makes."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from segassay.batch.settings import Settings, parse_frames
from segassay.protocol.options import bind_options
from segassay.visuals.named import bind_view
from segassay.workbench.forms import bind_form
from segassay.workbench.saved_result import SavedResult
from segassay.workbench.state import AppState, State, answer, show
from segassay.workbench.tasks import exploring
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Still
from segassay_api import InputError

router = APIRouter()


class TrialRequest(BaseModel):
    """A picture or frame, and how to segment it."""

    item: str
    frame: int = Field(0, ge=0)
    segmenter: str
    parameters: dict[str, Any] = {}
    level: float | None = Field(None, ge=0, le=1)
    annotator: int = Field(0, ge=0)
    saved: bool = False

    def trial(self, state: AppState, with_truth: bool = True) -> Trial:
        """Check the request, and turn its names into files and a segmenter."""
        paths = state.paths
        source, segmenter = paths.source(self.item), bind_form(paths, self.segmenter, self.parameters)
        if segmenter.plugin.interactive:
            raise InputError(f"{self.segmenter} needs scribbles. Use it under Annotate.")
        saved = paths.whole_folder(SavedResult.of(paths, self.item).sequence) if self.saved else None
        truths = paths.truths(self.item, source) if with_truth else ()
        image_range = None if saved else state.image_range(self.item, segmenter.plugin)
        return Trial(Still(source, self.frame), segmenter, self.level, truths, self.annotator, saved, image_range)


class RegionRequest(TrialRequest):
    """Asks about the region at one pixel of a trial's result."""

    x: int = Field(ge=0)
    y: int = Field(ge=0)


class ScoresRequest(TrialRequest):
    """Asks for a trial's scores under a task."""

    task: str = "partition"
    ignore: int | None = None

    def options(self) -> dict[str, Any]:
        """The protocol's options."""
        return bind_options(self.model_dump(include={"task", "ignore"}, exclude_none=True))


class ResultRequest(ScoresRequest):
    """Asks for a picture of a trial's result."""

    view: str = "boundaries"


class SaveRequest(TrialRequest):
    """Asks for a trial's result to be saved."""

    frames: str | None = None
    mpeg7: bool = False
    replace: bool = False
    """The user has agreed to lose saved masks that are not made again."""


@router.post("/result")
def result(state: State, asked: ResultRequest) -> Response:
    """The segmentation in one view."""
    view = bind_view(asked.view)
    trial = asked.trial(state, with_truth=view.name == "errors")
    options = asked.options()
    return show(state.segmenting.run(exploring.result, trial, view, options, needs=trial.segmenter, work=trial.key))


@router.post("/region")
def region(state: State, asked: RegionRequest) -> Response:
    """The region under the pointer."""
    trial = asked.trial(state)
    return answer(
        **state.segmenting.run(exploring.region_at, trial, asked.x, asked.y, needs=trial.segmenter, work=trial.key)
    )


@router.post("/scores")
def scores(state: State, asked: ScoresRequest) -> Response:
    """The result's scores against the truth."""
    trial = asked.trial(state)
    options = asked.options()
    return answer(**state.segmenting.run(exploring.scores, trial, options, needs=trial.segmenter, work=trial.key))


@router.post("/stop")
def stop(state: State) -> Response:
    """End the running segmenter, and drop the requests that wait for it."""
    state.segmenting.stop()
    state.spare.stop()
    state.scanning.stop()
    return answer()


@router.post("/save")
def save(state: State, asked: SaveRequest) -> Response:
    """Segment an image or a range of frames into `segmented`."""
    trial = asked.trial(state, with_truth=False)
    frames = parse_frames(asked.frames or ":")
    if min(frames.start or 0, frames.stop or 0) < 0:  # `segment` would count from the end, which the page never means.
        raise InputError("Frames count from 0. Choose a first and a last frame of 0 or more.")
    settings = Settings(
        segmenter=asked.segmenter,
        parameters=trial.segmenter.values,
        level=asked.level,
        frames=asked.frames,
        image_range=trial.image_range,
    )
    return answer(**state.saver.save(asked.item, settings, asked.mpeg7, asked.replace))


@router.get("/saving")
def saving(state: State, item: str) -> Response:
    """The progress of a save, and the frames that are saved."""
    return answer(**state.saver.status(item))


@router.post("/cancel")
def cancel(state: State) -> Response:
    """End the running save. What was saved before stays."""
    state.saver.cancel()
    return answer()
