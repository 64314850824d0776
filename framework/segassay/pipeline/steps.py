"""The steps of the pipeline that run on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from segassay.hashing import file_digest
from segassay.io import codecs
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions, External
from segassay.pipeline.subjects import Baseline, Failure, Prediction, Subject
from segassay.protocol.conforming import make_panel
from segassay.protocol.inspecting import MaskSummary, look_at_prediction, look_at_truths
from segassay.registry.binding import Bound
from segassay.scoring.measuring import failure, measure
from segassay.scoring.records import Record, averaged
from segassay.segmenting.calling import load_model
from segassay.workers.memory import peak, reset_peak
from segassay.workers.tasks import failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Mask, Metric, Panel, Protocol, Segmenter, Source

Lookups = list[tuple[str, str]]


@dataclass(frozen=True)
class Predicted:
    path: Path
    digest: str
    seconds: float
    peak_memory: int | None


def steps_for(protocol: Protocol) -> ModuleType:
    """The module whose `predict`, `score` and `shape_of` suit this task."""
    return import_module("segassay.pipeline.video_steps" if protocol.task == "video" else __name__)


def set_up(workspace: Workspace, segmenter: Bound[Segmenter], seed: int) -> None:
    workspace.model = None  # Frees the last model before the next one loads.
    with failing_the_task():
        workspace.model = load_model(segmenter, seed)


def predict(
    workspace: Workspace, entry: Entry, stem: Path, method: Computed | External, conditions: Conditions
) -> tuple[Predicted, Lookups]:
    """Run a method and save its prediction."""
    item = entry.open(workspace)
    if isinstance(method, External):
        path = stem.with_name(stem.name + method.suffix)
        seconds = method.write(workspace, item, conditions, path)
        return Predicted(path, file_digest(path), seconds, None), []
    reset_peak()
    prediction, seconds = method.predict(workspace, item, conditions)
    memory = peak()
    if isinstance(prediction, Mask):
        prediction = replace(prediction, provenance={**prediction.provenance, **method.provenance})
    path = codecs.save(workspace.registry, stem, prediction)
    digest = file_digest(path)
    workspace.recall("prediction", digest, lambda: prediction)
    return Predicted(path, digest, seconds, memory), sorted(method.segmenter.lookups)


def score(
    workspace: Workspace,
    entry: Entry,
    subject: Subject,
    timeout: float | None,
    protocol: Protocol,
    *metrics: Bound[Metric],
) -> list[tuple[Record, Lookups]]:
    workspace.seed(entry.seed)
    item = entry.open(workspace)
    truths = item.truths(protocol)
    image = item.image if any("image" in bound.plugin.needs for bound in metrics) else None
    try:
        comparisons = [] if isinstance(subject, Failure) else subject.comparisons(workspace, item, protocol)
    except InputError as error:
        if protocol.missing == "refuse" or not isinstance(subject, Prediction):
            raise
        subject = Failure(str(error))
    with workspace.timed(timeout):
        if isinstance(subject, Failure):
            records = [failure(bound, make_panel(None, truths, protocol, image), subject.cause) for bound in metrics]
        elif isinstance(subject, Baseline):
            as_truths = replace(protocol, prediction_background=protocol.background)
            panels = [make_panel(*comparison, as_truths, image) for comparison in comparisons]
            records = _baseline(panels, metrics)
        else:
            try:
                records = measure(make_panel(*comparisons[0], protocol, image), metrics)
            except InputError as error:
                raise InputError(f"{entry.item.name}: {error}") from None
    return [(record, sorted(bound.lookups)) for record, bound in zip(records, metrics, strict=True)]


def survey(workspace: Workspace, entry: Entry, source: Source | None, lenient: bool) -> list[MaskSummary | None]:
    """The facts of an item's truths and of its saved prediction."""
    item = entry.open(workspace)
    truths = item.stored_truths
    facts: list[MaskSummary | None] = [look_at_truths(truths) if truths else None, None]
    if source is not None:
        try:
            prediction = item.read(source, "prediction")
            facts[1] = look_at_prediction(
                prediction, item.describe(source, "prediction"), truths[0][0] if truths else None
            )
        except InputError:
            if not lenient:
                raise
    return facts


def shape_of(workspace: Workspace, entry: Entry) -> list[int]:
    return list(entry.open(workspace).stored_truths[0][0].shape)


def fetch(workspace: Workspace, entry: Entry, role: str, source: Source) -> Any:
    """The data behind a source that is no file."""
    item = entry.open(workspace)
    return item.pixels if role == "image" else item.read(source, role)


def _baseline(panels: Sequence[Panel], metrics: Sequence[Bound[Metric]]) -> list[Record]:
    def record(bound: Bound[Metric]) -> Record:
        try:
            return averaged([replace(measure(panel, [bound])[0], labels=()) for panel in panels])
        except InputError:  # It needs something that a drawn mask lacks, such as scores or levels.
            return Record("undefined")

    return [record(bound) for bound in metrics]
