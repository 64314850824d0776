"""Summing up an item's masks in the few facts from which the rules tell what their labels mean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from segassay.protocol.axes import spatial_mask
from segassay.protocol.conforming import annotators, prediction_kind
from segassay.protocol.greyscale import is_blurred, is_scattered
from segassay.protocol.interpreting import is_fractional, with_nan_as_void
from segassay.protocol.pieces import count_pieces
from segassay.protocol.probabilities import spatial_prediction
from segassay_api import (
    NO_CATEGORY,
    Contingency,
    Labels,
    Mask,
    Protocol,
    Segmentation,
    Stack,
    as_labels,
    in_blocks,
    limits,
)

LABELS_KEPT = 300
_READING = (
    "axes",
    "background",
    "class_scores",
    "ignore",
    "label_map",
    "label_offset",
    "no_void",
    "spacing",
    "threshold",
)
_PLAIN_READING = Protocol(threshold_on="truth")
"""A threshold such as 128 may yet turn out to be meant for the truth's greys."""
_SAMPLED = 4001
_LARGE = 1 << 23
_ALIKE = 8
"""Nuclei and leaves are at most five times their median size, where organs and scenes range over 20 times."""


@dataclass
class MaskSummary:
    """What one item's truths, or its prediction, look like. It holds only what JSON can store."""

    source: str
    kind: str = "labels"
    """Either "labels", "levels" for a hierarchy or stack, or "boundaries" for a soft boundary map."""
    ndim: int = 2
    too_large: list[int] = field(default_factory=list)
    """Its shape, if that is over the limit for an array in memory."""
    annotators: int = 1
    labels: list[int] = field(default_factory=list)
    """The lowest `LABELS_KEPT` labels, void aside."""
    highest: int = 0
    numbered: bool = False
    """The labels run from 0 or 1 without a gap."""
    alike: bool = False
    """Its regions other than 0 are of similar sizes."""
    mostly_zero: bool = False
    """No label covers more pixels than 0 does."""
    fractional: bool = False
    blurred: bool = False
    scattered: bool = False

    task: str | None = None
    """This and the fields down to `in_patient` are what the file states."""
    background: int | None = None
    class_names: list[tuple[int, str]] = field(default_factory=list)
    palette: list[tuple[int, int]] = field(default_factory=list)
    """The colour of each label that occurs."""
    colour_coded: bool = False
    grey_colours: bool = False
    listed: bool = False
    """The file lists its objects."""
    ranked: bool = False
    """Its objects have confidence scores."""
    arbitrary_numbers: bool = False
    cropped: bool = False
    fill_rule: str | None = None
    """How its shapes became pixels, if it was drawn."""
    remarks: dict[str, int] = field(default_factory=dict)
    shapes: int = 0
    """The number of its drawn objects."""
    categories: list[int] = field(default_factory=list)
    """The classes that its drawn objects have."""
    unit: str | None = None
    """The unit of its spacing: empty if the file names none, and None if it has no spacing."""
    in_patient: bool = False
    """It is a volume with a position in a patient."""

    on_background: int | None = None
    """The predicted label that covers most of the true 0, where that is not 0."""
    inverted: bool = False
    """That label covers little of the true objects."""
    pieces: int = 0
    """The connected pieces of a coloured prediction whose truth is numbered."""
    repeats: int = 0
    """How many more of them than in the truth share a label with another, specks aside."""
    scaled_down_by: float | None = None
    """It lent its size to drawn shapes, and fits them only if it is enlarged by this factor."""
    fits_by_chance: bool = False
    """It lent its size to drawn shapes, and fits them no better than chance would."""

    @property
    def is_blank(self) -> bool:
        """Whether it is all one value, and so says nothing about how its side is encoded."""
        return self.kind == "labels" and len(self.labels) < 2 and not (self.fractional or self.listed)


def reading_of(options: Mapping[str, Any]) -> Protocol:
    """A protocol of just those options that bear on reading a mask before the rules have settled the rest."""
    given = {name: options[name] for name in _READING if name in options}
    return replace(_PLAIN_READING, **given) if given else _PLAIN_READING


def count_together(prediction: Segmentation, source: object, truth: Segmentation, reading: Protocol) -> None:
    """Count the overlaps of a large pair before either side is summed up. That one pass then serves all three."""
    if not (isinstance(prediction, Mask) and isinstance(truth, Mask) and in_blocks(prediction.labels)):
        return
    from segassay_api.tallies import is_countable, tally

    masks = spatial_prediction(prediction, reading, source), spatial_mask(truth, reading, "The truth")
    sides = [blocks for mask in masks if (blocks := in_blocks(mask.labels)) and is_countable(blocks)]
    if len(sides) == 2 and sides[0].shape == sides[1].shape:
        tally(*sides)


def summarise_truths(truths: Sequence[tuple[Segmentation, object]], reading: Protocol) -> MaskSummary:
    """Sum up an item's truths, each given with its source. `reading` holds the options that the user gave."""
    masks = [_prepared(mask, reading, source) for truth, source in truths for mask in annotators(truth, source)]
    summary = _summarise(masks, reading.ignore, truths[0][1])
    summary.annotators = len(masks)
    summary.scattered = len(summary.labels) > 6 and is_scattered(masks[0])
    return summary


def summarise_prediction(
    prediction: Segmentation, source: object, truth: Segmentation | None, reading: Protocol, lent_size: bool = False
) -> MaskSummary:
    """Sum up a prediction, and how it lies on the truth. With `lent_size`, the truth was drawn on its grid."""
    if isinstance(prediction, Stack):
        summary = _summarise([_prepared(prediction.masks[0], reading, source)], None, source)
        summary.kind = "levels"
        return summary
    if not isinstance(prediction, Mask):
        return MaskSummary(str(source), prediction_kind(prediction))
    prediction = _with_void(spatial_prediction(prediction, reading, source), reading)
    summary = _summarise([prediction], None, source)
    if prediction.segments:
        summary.ranked = any(segment.score is not None for segment in prediction.segments)
    summary.scattered = summary.fractional or (len(summary.labels) > 2 and is_scattered(prediction))
    # Booleans say which side is the object, so the truth has nothing to add.
    if isinstance(truth, Mask) and (lent_size or prediction.labels.dtype.kind != "b"):
        truth = _prepared(truth, reading, "The truth")
        if truth.shape == prediction.shape and not is_fractional(truth.labels):
            _compare_with_truth(summary, prediction, truth)
            if lent_size:
                from segassay.protocol.scaled_down import fit_to_shapes

                summary.scaled_down_by, summary.fits_by_chance = fit_to_shapes(prediction, truth)
    return summary


def _prepared(mask: Mask, reading: Protocol, source: object) -> Mask:
    return _with_void(spatial_mask(mask, reading, source), reading)


def _with_void(mask: Mask, reading: Protocol) -> Mask:
    mask = with_nan_as_void(mask)
    # Scoring asks about a file that calls 0 void, and until then it is best taken for the background.
    if mask.void is None or not (reading.no_void or (mask.axes and not (mask.void & (mask.labels != 0)).any())):
        return mask
    return replace(mask, void=None)


def _summarise(masks: Sequence[Mask], ignore: int | None, source: object) -> MaskSummary:
    first = masks[0]
    summary = MaskSummary(
        str(source),
        ndim=first.labels.ndim,
        too_large=list(first.shape) if first.labels.size > limits.MAX_PIXELS else [],
        task=first.task,
        background=None if first.background is None else int(first.background),
        class_names=sorted((int(label), str(name)) for label, name in first.class_names.items()),
        colour_coded=first.colour_coded,
        grey_colours=first.grey_colours,
        listed=first.segments is not None,
        arbitrary_numbers=first.arbitrary_numbers,
        cropped=first.cropped,
        unit=first.unit or "" if first.spacing else None,
        in_patient=first.labels.ndim == 3 and (first.orientation is not None or first.axes == "whd"),
        fractional=any(is_fractional(mask.labels) for mask in masks),
    )
    if first.fill_rule:
        _add_shapes(summary, masks)
    if summary.fractional or summary.listed:  # The numbers of listed objects mean nothing.
        return summary
    areas = [_areas_outside_void(mask, source) for mask in masks]
    summary.labels = sorted({label for each in areas for label in islice(each, LABELS_KEPT)})
    summary.highest = max([next(reversed(each), 0) for each in areas])
    if first.palette:
        summary.palette = [(label, first.palette[label]) for label in areas[0] if label in first.palette]
    summary.blurred = first.lossy or (len(summary.labels) > 2 and any(map(is_blurred, masks)))
    # A 255 that stands apart is not part of the numbering, whether or not it turns out to be void.
    regions = {label: area for label, area in areas[0].items() if label != ignore and (label != 255 or 254 in areas[0])}
    if sizes := sorted([area for label, area in regions.items() if label]):
        summary.numbered = min(regions) in (0, 1) and max(regions) - min(regions) < len(regions)
        summary.alike = sizes[-1] <= _ALIKE * sizes[len(sizes) // 2]
        summary.mostly_zero = areas[0].get(0, 0) >= sizes[-1]
    return summary


def _add_shapes(summary: MaskSummary, masks: Sequence[Mask]) -> None:
    segments = masks[0].segments or ()
    sizes = sorted(segment.area or 0 for segment in segments)
    summary.fill_rule, summary.shapes = masks[0].fill_rule, len(segments)
    summary.remarks = dict(sum((Counter(mask.remarks) for mask in masks), Counter[str]()))
    summary.categories = sorted({segment.category for segment in segments} - {NO_CATEGORY})
    # Among hundreds of cells a few are clumps, so the largest twentieth is left aside.
    summary.alike = bool(sizes) and sizes[-1 - len(sizes) // 20] <= _ALIKE * sizes[len(sizes) // 2]


def _areas_outside_void(mask: Mask, source: object) -> dict[int, int]:
    if not in_blocks(mask.labels):
        return _areas(as_labels(mask.labels if mask.void is None else mask.labels[~mask.void], source))
    labels = as_labels(mask.labels, source)
    table = Contingency.count(labels, np.zeros_like(labels, np.bool_) if mask.void is None else mask.void, ignore=True)
    return dict(zip(table.row_labels.tolist(), table.row_sums.tolist(), strict=True))


def _areas(labels: Labels) -> dict[int, int]:
    """The pixels of each label, in rising order of the labels."""
    if not labels.size or labels.dtype == np.bool_:
        true = int(np.count_nonzero(labels))
        return {label: area for label, area in ((0, labels.size - true), (1, true)) if area}
    # Two values are counted quickest by comparing. A sample that shows more saves those passes over a large volume.
    if labels.size < _LARGE or len(np.unique(labels[(slice(None, None, 8),) * labels.ndim])) <= 2:
        low, high = int(labels.min()), int(labels.max())
        highest = int(np.count_nonzero(labels if (low, high) == (0, 1) else labels == high))
        if high - low <= 1 or highest + np.count_nonzero(labels == low) == labels.size:
            return {low: labels.size - highest, high: highest}
    table = Contingency.count(labels, labels)
    return dict(zip(table.row_labels.tolist(), table.row_sums.tolist(), strict=True))


def _compare_with_truth(summary: MaskSummary, prediction: Mask, truth: Mask) -> None:
    if len(summary.labels) > 1 and prediction.labels.dtype.kind != "b" and not prediction.exact:
        _find_background(summary, prediction.labels, truth.labels)
    if len(summary.labels) > 2 and prediction.colour_coded and not truth.colour_coded:
        summary.pieces, further = count_pieces(prediction.labels, summary.on_background or 0)
        summary.repeats = further - count_pieces(as_labels(truth.labels), 0)[1]


def _find_background(summary: MaskSummary, predicted: Labels, true: Labels) -> None:
    if in_blocks(predicted) or in_blocks(true):
        table = Contingency.count(as_labels(predicted), as_labels(true))
        cells = table.counts.cumsum().searchsorted(np.linspace(1, table.total, _SAMPLED))
        sample, outside = table.predicted[cells], table.true[cells] == 0
    elif 0 in summary.labels and (predicted.flat[0] == 0 or true.flat[0] != 0):  # The usual case costs nothing.
        return
    else:
        places = np.linspace(0, true.size - 1, min(true.size, _SAMPLED), dtype=np.intp)
        sample, outside = predicted.flat[places], true.flat[places] == 0
    if not outside.any():
        return
    values, counts = np.unique(sample[outside], return_counts=True)
    commonest = int(values[counts.argmax()])
    if commonest and 2 * counts.max() > counts.sum():
        summary.on_background = commonest
        summary.inverted = bool(2 * np.count_nonzero(sample[~outside] == commonest) < np.count_nonzero(~outside))
