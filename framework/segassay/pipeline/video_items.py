"""Predicting and scoring an item that is a video, on a worker."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np

from segassay.hashing import folder_digest
from segassay.io.video.index import Index
from segassay.io.video.opening import frame_of, open_source
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions, External
from segassay.pipeline.predictions import Destination, Predicted
from segassay.pipeline.subjects import Baseline, Failure, OneRegion, OtherScene, Prediction, Subject
from segassay.pipeline.video_planning import plan_sequence
from segassay.protocol.conforming import conform_truth
from segassay.registry.binding import Bound
from segassay.scoring.clips import UnusablePrediction, measure_clip
from segassay.scoring.records import Record
from segassay.workers.memory import peak, reset_peak
from segassay.workers.workspace import Workspace
from segassay_api import Image, InputError, Mask, MaskSequence, Metric, Protocol, Video
from segassay_api.extras import is_missing_extra


@dataclass(frozen=True)
class VideoItem:
    """A video, or a folder of frames, with its sequence of true masks."""

    workspace: Workspace
    entry: Entry

    def plan(self, destination: Destination, method: Computed) -> Index:
        """Find the frames and shots. `predict` does so too, unless a caller has wanted their number early."""
        return plan_sequence(self.workspace.registry, _source(self.entry), destination, method)

    def predict(self, destination: Destination, method: Computed | External, conditions: Conditions) -> Predicted:
        """Run a method, and save its prediction as a folder of masks."""
        source, folder = _source(self.entry), destination.stem
        if isinstance(method, External):
            folder.mkdir(parents=True)
            seconds = method.call(self.workspace, source, folder, conditions)
            return Predicted(folder, folder_digest(folder), seconds)
        from segassay.pipeline.video_segmenting import SequenceWriter  # Scoring starts sooner without it.

        reset_peak()
        writer = SequenceWriter(
            self.workspace,
            method,
            conditions,
            folder,
            self.plan(destination, method),
            destination.stamper,
            self.entry.item,
        )
        writer.write(source)
        digest = "" if destination.key else folder_digest(folder)
        return Predicted(folder, digest, writer.seconds, peak(), damage=writer.index.damage)

    def score(
        self, subject: Subject, timeout: float | None, protocol: Protocol, metrics: Sequence[Bound[Metric]]
    ) -> list[Record]:
        """Return a record for each metric."""
        workspace, entry = self.workspace, self.entry
        truth = entry.open(workspace).true_sequence
        with ExitStack() as stack:

            @cache
            def video() -> Video:
                opened = open_source(workspace.registry, _source(entry), image_range=protocol.image_range)
                return stack.enter_context(closing(opened))

            def frame(number: int) -> Image:
                return frame_of(video(), number)

            def measure(prediction: MaskSequence | str, some: Sequence[Bound[Metric]] = metrics) -> list[Record]:
                frames = 1 if isinstance(prediction, str) else len(prediction.numbers)
                rules = _for_baseline(protocol) if isinstance(subject, Baseline) else protocol
                with workspace.timed(timeout and timeout * frames):
                    return measure_clip(prediction, truth, rules, frame, some)

            def baseline(prediction: MaskSequence | None, bound: Bound[Metric]) -> Record:
                try:
                    return measure(prediction, [bound])[0] if prediction else Record("undefined")
                except InputError:  # Such as more objects than this video has.
                    return Record("undefined")

            if isinstance(subject, Failure):
                records = measure(subject.cause)
            elif isinstance(subject, Prediction):
                try:
                    records = measure(_saved(workspace, entry, subject))
                except UnusablePrediction as error:
                    if (protocol.missing == "refuse" and not subject.digest) or is_missing_extra(error):
                        raise InputError(f"{entry.item.name}: {error}") from None
                    records = measure(str(error))
            else:
                drawn = truth and _drawn(workspace, subject, truth, protocol)
                records = [baseline(drawn, bound) for bound in metrics]
        return records

    def shape(self) -> tuple[int, ...]:
        """The shape of its first true frame."""
        truth = self.entry.open(self.workspace).true_sequence
        return truth.read(truth.numbers[0]).shape if truth else ()


def _source(entry: Entry) -> Path:
    if not isinstance(entry.item.image, Path):
        raise InputError(f"{entry.item.name} needs a video file or a folder of frames (--images).")
    return entry.item.image


def _saved(workspace: Workspace, entry: Entry, subject: Prediction) -> MaskSequence:
    try:
        assert subject.source is not None
        return entry.open(workspace).sequence(subject.source, "prediction")
    except InputError as error:
        raise UnusablePrediction(str(error)) from None


def _for_baseline(protocol: Protocol) -> Protocol:
    """A baseline is numbered as the truths are, so the options that renumber predictions do not apply to it."""
    return replace(protocol, label_map={}, label_offset=0, name_map={}, prediction_background=protocol.background)


def _drawn(workspace: Workspace, subject: Baseline, truth: MaskSequence, protocol: Protocol) -> MaskSequence | None:
    """Return a baseline's masks. They are marked as exact, so that no threshold for predictions applies to them."""
    if isinstance(subject, OneRegion):
        whole = Mask(np.ones(truth.read(truth.numbers[0]).shape, np.uint8), exact=True)
        return MaskSequence(truth.numbers, lambda _: whole)
    if not isinstance(subject, OtherScene) or subject.other is None:
        return None
    other = subject.other.open(workspace).true_sequence
    if other is None:
        return None
    numbers = dict(zip(truth.numbers, cycle(other.numbers), strict=False))

    def read(number: int) -> Mask:
        return replace(conform_truth(other.read(numbers[number]), protocol, "The other video's truth"), exact=True)

    return MaskSequence(truth.numbers, read)
