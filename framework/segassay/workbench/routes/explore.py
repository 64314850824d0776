"""Trying a segmenter, and saving what it makes."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from segassay.batch.settings import Settings, parse_frames
from segassay.protocol.options import bind_options
from segassay.visuals.named import bind_view
from segassay.workbench.allowed_paths import SEGMENTED, AllowedPaths
from segassay.workbench.forms import bind_form
from segassay.workbench.state import State, answer, show
from segassay.workbench.tasks import exploring
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Still
from segassay_api import InputError

router = APIRouter()


class Recipe(BaseModel):
    item: str
    frame: int = Field(0, ge=0)
    segmenter: str
    parameters: dict[str, Any] = {}
    level: float | None = Field(None, ge=0, le=1)
    annotator: int = Field(0, ge=0)
    saved: bool = False

    def trial(self, paths: AllowedPaths, with_truth: bool = True) -> Trial:
        source, segmenter = paths.source(self.item), bind_form(paths, self.segmenter, self.parameters)
        if segmenter.plugin.interactive:
            raise InputError(f"{self.segmenter} needs scribbles. Use it under Annotate.")
        saved = paths.whole_folder(paths.written(self.item, SEGMENTED, source.name)) if self.saved else None
        truths = paths.truths(self.item, source) if with_truth else ()
        return Trial(Still(source, self.frame), segmenter, self.level, truths, self.annotator, saved)


class Pointing(Recipe):
    x: int = Field(ge=0)
    y: int = Field(ge=0)


class Scoring(Recipe):
    task: str = "partition"
    ignore: int | None = None

    def options(self) -> dict[str, Any]:
        return bind_options(self.model_dump(include={"task", "ignore"}, exclude_none=True))


class Viewing(Scoring):
    view: str = "boundaries"


class Saving(Recipe):
    frames: str | None = None
    mpeg7: bool = False


@router.post("/result")
def result(state: State, asked: Viewing) -> Response:
    view = bind_view(asked.view)
    trial = asked.trial(state.paths, with_truth=view.name == "errors")
    options = asked.options()
    return show(state.segmenting.run(exploring.result, trial, view, options, needs=trial.segmenter, work=trial.key))


@router.post("/region")
def region(state: State, asked: Pointing) -> Response:
    trial = asked.trial(state.paths)
    return answer(
        **state.segmenting.run(exploring.region_at, trial, asked.x, asked.y, needs=trial.segmenter, work=trial.key)
    )


@router.post("/scores")
def scores(state: State, asked: Scoring) -> Response:
    trial = asked.trial(state.paths)
    options = asked.options()
    return answer(**state.segmenting.run(exploring.scores, trial, options, needs=trial.segmenter, work=trial.key))


@router.post("/stop")
def stop(state: State) -> Response:
    state.segmenting.stop()
    return answer()


@router.post("/save")
def save(state: State, asked: Saving) -> Response:
    values = asked.trial(state.paths, with_truth=False).segmenter.values
    if asked.frames is not None:
        parse_frames(asked.frames)
    settings = Settings(segmenter=asked.segmenter, parameters=values, level=asked.level, frames=asked.frames)
    return answer(**state.saver.save(asked.item, settings, asked.mpeg7))


@router.get("/saving")
def saving(state: State, item: str) -> Response:
    return answer(**state.saver.status(item))


@router.post("/cancel")
def cancel(state: State) -> Response:
    state.saver.cancel()
    return answer()
