"""The steps of the pipeline that run on a worker."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from segassay.hashing import digest
from segassay.io.large import holds_blocks
from segassay.pipeline.entries import Entry
from segassay.pipeline.image_items import ImageItem
from segassay.pipeline.methods import Computed, Conditions, External
from segassay.pipeline.predictions import Destination, Predicted
from segassay.pipeline.subjects import Subject
from segassay.protocol.inspecting import count_together, summarise_prediction, summarise_truths
from segassay.protocol.survey import ItemSummary
from segassay.registry.binding import Bound
from segassay.scoring.records import Record
from segassay.segmenting.calling import load_model
from segassay.workers.memory import reset_peak
from segassay.workers.tasks import failing_the_task
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Metric, Protocol, Segmenter, Source
from segassay_api.extras import is_missing_extra

if TYPE_CHECKING:
    from segassay.pipeline.evidence import Evidence
    from segassay.pipeline.freshness import Stamper
    from segassay.pipeline.video_items import VideoItem


def load(workspace: Workspace, entry: Entry) -> ImageItem | VideoItem:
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
    workspace: Workspace,
    entry: Entry,
    destination: Destination,
    method: Computed | External,
    conditions: Conditions,
    stamper: Stamper | None,
) -> Predicted:
    """Run a method and save its prediction."""
    predicted = load(workspace, entry).predict(
        Destination(destination.stem, destination.key, stamper), method, conditions
    )
    return replace(predicted, evidence=stamper.stamp(method)) if stamper else predicted


def predict_batch(
    workspace: Workspace,
    entries: Sequence[Entry],
    destinations: Sequence[Destination],
    method: Computed,
    conditions: Conditions,
    stamper: Stamper | None,
) -> list[Predicted]:
    """Run a segmenter that takes batches on these images, and save each one's prediction."""
    reset_peak()
    predictions, seconds = method.predict_batch(workspace, [entry.open(workspace) for entry in entries], conditions)
    evidence = stamper.stamp(method) if stamper else ()
    return [
        replace(ImageItem(workspace, entry).save(prediction, seconds, place, method, conditions), evidence=evidence)
        for entry, prediction, place in zip(entries, predictions, destinations, strict=True)
    ]


def score(
    workspace: Workspace,
    entry: Entry,
    subject: Subject,
    timeout: float | None,
    stampers: Sequence[Stamper | None],
    protocol: Protocol,
    *metrics: Bound[Metric],
) -> list[tuple[Record, Evidence]]:
    """Score a prediction or a baseline, and return each metric's record with the evidence from its stamper."""
    workspace.seed(entry.seed)
    records = load(workspace, entry).score(subject, timeout, protocol, metrics)
    evidence = [stamper.stamp(bound) if stamper else () for stamper, bound in zip(stampers, metrics, strict=True)]
    return list(zip(records, evidence, strict=True))


def summarise(
    workspace: Workspace, entry: Entry, source: Source | None, reading: Protocol, lenient: bool
) -> ItemSummary:
    """Sum up an item's truths and its saved prediction. If `lenient`, an unreadable prediction is passed over."""
    item = entry.open(workspace)
    truths = item.stored_truths
    prediction, name = None, item.describe(source, "prediction")
    if source is not None and truths and holds_blocks(truths[0][0]):
        with suppress(InputError):  # It comes up again below, where it is handled.
            prediction = item.preview(source)
            count_together(prediction, name, truths[0][0], reading)
    true = summarise_truths(truths, reading) if truths else None
    if source is None:
        return ItemSummary(true, None)
    try:
        prediction = prediction or item.preview(source)
        first = truths[0][0] if truths else None
        return ItemSummary(true, summarise_prediction(prediction, name, first, reading, item.has_lent_size))
    except InputError as error:
        if not lenient or is_missing_extra(error):
            raise
        return ItemSummary(true, None)


def shape_of(workspace: Workspace, entry: Entry) -> list[int]:
    """The shape of an item's truth, or of its first true frame."""
    return list(load(workspace, entry).shape())


def decoded_digest(workspace: Workspace, entry: Entry, role: str, source: Source) -> str:
    """Return the digest of what a source decodes to. It is empty if that fails, as a later step will then say."""
    item = entry.open(workspace)
    with suppress(InputError):
        if role == "image" and entry.is_video and isinstance(source, Path):
            from segassay.io.video.opening import open_source

            with closing(open_source(workspace.registry, source)) as video:
                return digest(*map(digest, video))
        if role == "image":
            return digest(item.scan)
        if role == "truth" and len(item.item.truths) == 1:  # Scoring needs it next, and the item keeps it.
            return digest(item.stored_truths[0][0])
        return digest(item.read(source, role))
    with suppress(InputError):
        if role != "image":
            sequence = item.sequence(source, role)
            return digest(list(sequence.cuts), *(digest(number, sequence.read(number)) for number in sequence.numbers))
    return ""
