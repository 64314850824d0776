"""The steps of the pipeline that run on a worker."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from segassay.pipeline.entries import Entry
from segassay.pipeline.image_items import ImageItem
from segassay.pipeline.methods import Computed, Conditions, External
from segassay.pipeline.predictions import Destination, Predicted, evidence_of
from segassay.pipeline.subjects import Subject
from segassay.protocol.inspecting import MaskSummary, look_at_prediction, look_at_truths
from segassay.registry.binding import Bound
from segassay.scoring.records import Record
from segassay.segmenting.calling import load_model
from segassay.workers.tasks import failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Metric, Protocol, Segmenter, Source

if TYPE_CHECKING:
    from segassay.pipeline.video_items import VideoItem

Lookups = list[tuple[str, str]]


def load(workspace: Workspace, entry: Entry) -> "ImageItem | VideoItem":
    """Return the object that predicts and scores this item. No other step asks whether it is an image or a video."""
    if not entry.is_video:
        return ImageItem(workspace, entry)
    from segassay.pipeline.video_items import VideoItem

    return VideoItem(workspace, entry)


def set_up(workspace: Workspace, segmenter: Bound[Segmenter], seed: int) -> None:
    """Load a segmenter's model, which this worker keeps for the following tasks."""
    workspace.model = None  # Frees the last model before the next one loads.
    with failing_the_task():
        workspace.model = load_model(segmenter, seed)


def predict(
    workspace: Workspace, entry: Entry, destination: Destination, method: Computed | External, conditions: Conditions
) -> Predicted:
    """Run a method and save its prediction."""
    predicted = load(workspace, entry).predict(destination, method, conditions)
    evidence = evidence_of(workspace, method, conditions.output)
    return replace(predicted, evidence=evidence) if evidence else predicted


def score(
    workspace: Workspace,
    entry: Entry,
    subject: Subject,
    timeout: float | None,
    protocol: Protocol,
    *metrics: Bound[Metric],
) -> list[tuple[Record, Lookups]]:
    """Score a prediction or a baseline, and return each metric's record with what that metric has used."""
    workspace.seed(entry.seed)
    records = load(workspace, entry).score(subject, timeout, protocol, metrics)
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
    """The shape of an item's truth, or of its first true frame."""
    return list(load(workspace, entry).shape())


def fetch(workspace: Workspace, entry: Entry, role: str, source: Source) -> Any:
    """The data behind a source that is no file."""
    item = entry.open(workspace)
    return item.pixels if role == "image" else item.read(source, role)
