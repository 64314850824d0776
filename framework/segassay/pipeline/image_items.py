"""Predicting and scoring an item that is an image or a volume, on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from segassay.hashing import file_digest
from segassay.io import codecs
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions, External
from segassay.pipeline.predictions import Destination, Predicted
from segassay.pipeline.subjects import Baseline, Failure, Prediction, Subject
from segassay.protocol.conforming import make_panel
from segassay.registry.binding import Bound
from segassay.scoring.measuring import failure, measure
from segassay.scoring.records import Record, averaged
from segassay.segmenting.scribbles import read_scribbles
from segassay.workers.memory import peak, reset_peak
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Mask, Metric, Panel, Protocol, Segmentation
from segassay_api.extras import is_missing_extra
from segassay_api.video import mean_colour


@dataclass(frozen=True)
class ImageItem:
    """An image with its truths."""

    workspace: Workspace
    entry: Entry

    def predict(self, destination: Destination, method: Computed | External, conditions: Conditions) -> Predicted:
        """Run a method, and save its prediction as one file."""
        workspace, entry = self.workspace, self.entry
        item = entry.open(workspace)
        if isinstance(method, External):
            path = Path(f"{destination.stem}{method.suffix}")
            seconds = method.write(workspace, item, conditions, path)
            return Predicted(path, file_digest(path), seconds)
        scribbles = read_scribbles(workspace.registry, entry.scribbles) if entry.scribbles else None
        if not destination.key:
            reset_peak()
        prediction, seconds = method.predict(workspace, item, conditions, scribbles)
        return self.save(prediction, seconds, destination, method, conditions)

    def save(
        self,
        prediction: Segmentation,
        seconds: float,
        destination: Destination,
        method: Computed,
        conditions: Conditions,
    ) -> Predicted:
        """Save what a segmenter has just predicted."""
        workspace = self.workspace
        if isinstance(prediction, Mask) and prediction.probabilities and not conditions.probabilities:
            prediction = replace(prediction, probabilities=None)
        if destination.key:  # Nothing reads the digests or the peak memory of a mask folder's masks.
            path = self._save_in_mask_folder(prediction, destination, method, conditions.output)
            return Predicted(path, "" if isinstance(prediction, Mask) else file_digest(path), seconds)
        memory = peak()
        if isinstance(prediction, Mask):
            prediction = replace(prediction, provenance=method.provenance)
        path = codecs.save(workspace.registry, destination.stem, prediction)
        digest = file_digest(path)
        if path.suffix != ".gz":  # It is scored next and need not be read back, unless NIfTI has rounded its grid.
            workspace.recall("prediction", digest, lambda: prediction)
        return Predicted(path, digest, seconds, memory)

    def score(
        self, subject: Subject, timeout: float | None, protocol: Protocol, metrics: Sequence[Bound[Metric]]
    ) -> list[Record]:
        """Return a record for each metric."""
        workspace, entry = self.workspace, self.entry
        item = entry.open(workspace)
        truths = item.truths(protocol)
        needs_image = any("image" in bound.plugin.needs for bound in metrics)
        image = partial(item.image, protocol.image_range) if needs_image else None
        try:
            comparisons = [] if isinstance(subject, Failure) else subject.comparisons(workspace, item, protocol)
        except InputError as error:
            if protocol.missing == "refuse" or not isinstance(subject, Prediction) or is_missing_extra(error):
                raise
            subject = Failure(str(error))
        with workspace.timed(timeout):
            if isinstance(subject, Failure):
                records = [
                    failure(bound, make_panel(None, truths, protocol, image), subject.cause) for bound in metrics
                ]
            elif isinstance(subject, Baseline):
                as_truths = replace(protocol, prediction_background=protocol.background)
                panels = [make_panel(*comparison, as_truths, image) for comparison in comparisons]
                records = _baseline(panels, metrics)
            else:
                try:
                    panel = make_panel(*comparisons[0], protocol, image)
                    records = _of_segmenter(panel, metrics) if subject.digest else measure(panel, metrics)
                except InputError as error:
                    raise InputError(f"{entry.item.name}: {error}") from None
        return records

    def shape(self) -> tuple[int, ...]:
        """The shape of its first truth."""
        first_truth, _ = self.entry.open(self.workspace).stored_truths[0]
        return first_truth.shape

    def _save_in_mask_folder(
        self, prediction: Segmentation, destination: Destination, method: Computed, output: Path
    ) -> Path:
        """A mask gets shared, so it says itself which picture it belongs to and whether it has been changed."""
        from segassay.io.ownership import Ownership, mask_folder_ownership, with_checksum

        registry, item, stem = self.workspace.registry, self.entry.open(self.workspace), destination.stem
        if not isinstance(prediction, Mask):
            path = Path(f"{stem}.npz")
            with Ownership(output, "segment").writing(path) as draft:
                codecs.write_labels(registry, draft, prediction)
            return path
        provenance = {**method.provenance, "key": destination.key}
        if not method.segmenter.plugin.raw and item.pixels.dtype == np.uint8:
            provenance["source_colour"] = mean_colour(item.image())
        # The user may have saved a mask here since the run began.
        mask_folder_ownership(registry, output).check(Path(f"{stem}{suffix}") for suffix in codecs.SAVED_SUFFIXES)
        return codecs.save(registry, stem, with_checksum(replace(prediction, provenance=provenance)))


def _of_segmenter(panel: Panel, metrics: Sequence[Bound[Metric]]) -> list[Record]:
    """Score a segmenter's result. One that returns only labels can share a campaign with a network and its `ece`."""
    if isinstance(panel.segmentation, Mask) and panel.segmentation.probabilities is not None:
        return measure(panel, metrics)
    suited = [bound for bound in metrics if "probabilities" not in bound.plugin.needs]
    records = dict(zip(suited, measure(panel, suited), strict=True))
    return [records.get(bound) or Record("undefined", lacks_probabilities=True) for bound in metrics]


def _baseline(panels: Sequence[Panel], metrics: Sequence[Bound[Metric]]) -> list[Record]:
    def record(bound: Bound[Metric]) -> Record:
        try:
            return averaged([replace(measure(panel, [bound])[0], labels=None) for panel in panels])
        except InputError:  # It needs something that a drawn mask lacks, such as scores or levels.
            return Record("undefined")

    return [record(bound) for bound in metrics]
