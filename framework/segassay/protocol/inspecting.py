"""What a look at the files shows about the meaning of their labels."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from segassay.protocol.conforming import annotators, prediction_kind
from segassay.protocol.greyscale import is_blurred, is_scattered
from segassay.protocol.interpreting import is_fractional
from segassay_api import Contingency, Labels, Mask, Segmentation, Stack, as_labels

LABELS_KEPT = 300
_SAMPLED = 4001
_SPECK = 0.1  # Of the largest piece with the same label.


@dataclass
class MaskSummary:
    """About one item's truths, or its prediction."""

    source: str
    kind: str = "labels"
    labels: list[int] = field(default_factory=list)
    """The lowest few."""
    highest: int = 0
    background: int | None = None
    """Where the file states it."""
    fractional: bool = False
    numbered: bool = False
    """Its labels run from 0 or 1 without a gap."""
    annotators: int = 1
    task: str | None = None
    colour_coded: bool = False
    grey_colours: bool = False
    blurred: bool = False
    scattered: bool = False
    ranked: bool = False
    """Its objects have confidence scores."""
    matched: int = 0
    """Predicted regions other than 0 that overlap a true one by more than half."""
    same_label: int = 0
    on_background: int | None = None
    """The predicted label that covers most of the true 0, where that is not 0."""
    inverted: bool = False
    """That label covers little of the true objects."""
    pieces: int = 0
    """The connected pieces of a coloured prediction whose truth is numbered."""
    repeats: int = 0
    """How many more of them than in the truth share a label with another, specks aside."""
    listed: bool = False
    """The file lists its objects."""
    ndim: int = 2


Look: TypeAlias = Callable[[bool], tuple[list[MaskSummary], list[MaskSummary]]]
"""Gives the facts of the truths and of the predictions: of every item if asked with True, else of the first."""


def look_at_truths(truths: Sequence[tuple[Segmentation, object]]) -> MaskSummary:
    """Summarise all of an item's truths, each given with its name for messages."""
    masks = [mask for truth, source in truths for mask in annotators(truth, source)]
    facts = _look_at(masks, truths[0][1])
    facts.annotators = len(masks)
    facts.scattered = len(facts.labels) > 6 and is_scattered(masks[0])
    return facts


def look_at_prediction(prediction: Segmentation, source: object, truth: Segmentation | None) -> MaskSummary:
    """Summarise a prediction, for the rules that settle or stop."""
    if not isinstance(prediction, Mask):
        facts = _look_at(prediction.masks[:1], source) if isinstance(prediction, Stack) else MaskSummary(str(source))
        facts.kind = prediction_kind(prediction)
        return facts
    facts = _look_at([prediction], source)
    facts.ranked = any(segment.score is not None for segment in prediction.segments or ())
    several = len(facts.labels) > 2
    facts.scattered = facts.fractional or (several and is_scattered(prediction))
    if not isinstance(truth, Mask) or truth.shape != prediction.shape or is_fractional(truth.labels):
        return facts
    if len(facts.labels) > 1 and prediction.labels.dtype.kind != "b" and "segmenter" not in prediction.provenance:
        _look_at_background(facts, prediction.labels, truth.labels)
    if several and prediction.colour_coded and not truth.colour_coded:
        facts.pieces, further = _pieces(prediction.labels, facts.on_background or 0)
        facts.repeats = further - _pieces(as_labels(truth.labels), 0)[1]
    if several:
        table = Contingency.count(as_labels(prediction.labels, source), as_labels(truth.labels))
        matches = (table.iou > 0.5) & (table.true != 0)
        facts.matched, facts.same_label = int(matches.sum()), int((matches & (table.true == table.predicted)).sum())
    return facts


def labels_in(facts: Iterable[MaskSummary]) -> set[int]:
    """Return every label that occurs in any of these masks."""
    return {label for each in facts for label in each.labels}


def _pieces(labels: Labels, background: int) -> tuple[int, int]:
    """The connected pieces, and those of them that are neither the largest of their label nor specks."""
    from skimage.measure import label

    pieces, count = label(labels, background, return_num=True)
    owners = np.zeros(count + 1, labels.dtype)
    owners[pieces] = labels
    (distinct, which), areas = np.unique(owners[1:], return_inverse=True), np.bincount(pieces.ravel())[1:]
    np.maximum.at(largest := np.zeros(len(distinct), areas.dtype), which, areas)
    return count, int(np.count_nonzero(areas >= _SPECK * largest[which])) - len(distinct)


def _look_at_background(facts: MaskSummary, predicted: Labels, true: Labels) -> None:
    if 0 in facts.labels and (predicted.flat[0] == 0 or true.flat[0] != 0):  # The usual case costs nothing.
        return
    places = np.linspace(0, true.size - 1, min(true.size, _SAMPLED), dtype=np.intp)
    sample, outside = predicted.flat[places], true.flat[places] == 0
    if outside.any():
        values, counts = np.unique(sample[outside], return_counts=True)
        if (commonest := int(values[counts.argmax()])) and 2 * counts.max() > counts.sum():
            facts.on_background = commonest
            facts.inverted = bool(2 * np.count_nonzero(sample[~outside] == commonest) < np.count_nonzero(~outside))


def _look_at(masks: Sequence[Mask], source: object) -> MaskSummary:
    first = masks[0]
    facts = MaskSummary(str(source), task=first.task, colour_coded=first.colour_coded, grey_colours=first.grey_colours)
    facts.background = first.provenance.get("background")
    facts.listed, facts.ndim = first.segments is not None, first.labels.ndim
    facts.fractional = any(is_fractional(mask.labels) for mask in masks)
    if not facts.fractional:
        found = [_distinct(as_labels(mask.labels, source)) for mask in masks]
        facts.labels = sorted({label for labels in found for label in labels[:LABELS_KEPT]})
        facts.highest = max(labels[-1] for labels in found) if all(found) else 0
        facts.numbered = all(
            labels and labels[0] in (0, 1) and labels[-1] - labels[0] < len(labels) for labels in found
        )
        facts.labels = [] if facts.listed else facts.labels  # Object numbers mean nothing.
        facts.blurred = first.lossy or (len(facts.labels) > 2 and any(map(is_blurred, masks)))
    return facts


def _distinct(labels: Labels) -> list[int]:
    if not labels.size:
        return []
    low, high = int(labels.min()), int(labels.max())
    if high - low <= 1:
        return sorted({low, high})
    if np.count_nonzero(labels == low) + np.count_nonzero(labels == high) == labels.size:
        return [low, high]
    distinct: list[int] = Contingency.count(labels, labels).row_labels.tolist()
    return distinct
