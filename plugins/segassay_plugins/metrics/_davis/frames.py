"""DAVIS's J and F between the predicted and the true objects of one frame."""

import math
from typing import NamedTuple, TypeAlias

from segassay_api import Bools, Contingency, Labels
from segassay_plugins.metrics._davis.outlines import near_any, near_namesakes, outlines_of

Couple: TypeAlias = tuple[int, int]
"""A predicted label and a true one."""

_TOLERANCE = 0.008


class Agreement(NamedTuple):
    """One measure on one frame. Couples that are not listed have nothing in common."""

    predicted: frozenset[int]
    true: frozenset[int]
    values: dict[Couple, float]

    def of(self, predicted: int | None, true: int) -> float:
        """Return the agreement of two objects in this frame. It is 1 if both are absent."""
        if predicted is None or predicted not in self.predicted:
            return float(true not in self.true)
        return self.values.get((predicted, true), 0.0)


def around_objects(
    prediction: Labels, truth: Labels, backgrounds: tuple[int | None, int | None]
) -> tuple[slice, slice]:
    """Return the part of a frame that holds all but background, with a margin of one pixel. Often that is a fifth."""
    held = (prediction != backgrounds[0]) | (truth != backgrounds[1])
    rows = _span(held.any(axis=1))
    return rows, _span(held[rows].any(axis=0))


def _span(held: Bools) -> slice:
    places = held.nonzero()[0]
    return slice(max(places[0] - 1, 0), places[-1] + 2) if len(places) else slice(1)


def region_agreement(table: Contingency, backgrounds: tuple[int | None, int | None]) -> Agreement:
    """Return J, the intersection over union, of every two objects that overlap in a frame."""
    predicted = frozenset(table.row_labels.tolist()) - {backgrounds[0]}
    true = frozenset(table.column_labels.tolist()) - {backgrounds[1]}
    cells = zip(table.predicted.tolist(), table.true.tolist(), table.iou.tolist(), strict=True)
    return Agreement(predicted, true, {(p, t): iou for p, t, iou in cells if p in predicted and t in true})


def boundary_agreement(
    prediction: Labels, truth: Labels, regions: Agreement, shape: tuple[int, ...], same_ids: bool
) -> Agreement:
    """Compare the outlines of the objects in `regions`: each with its namesake, or all with all.

    `shape` is the whole frame's, of which the arrays may be a part.
    """
    radius = math.ceil(_TOLERANCE * math.hypot(*shape))
    predicted, true = outlines_of(prediction, regions.predicted), outlines_of(truth, regions.true)
    predicted_lengths, true_lengths = predicted.lengths(), true.lengths()
    pixels_near = near_namesakes if same_ids else near_any
    found, values = pixels_near(true, predicted, radius), {}
    for (p, t), right in pixels_near(predicted, true, radius).items():
        precision, recall = right / predicted_lengths[p], found[t, p] / true_lengths[t]
        values[p, t] = 2 * precision * recall / (precision + recall)
    return Agreement(frozenset(predicted_lengths), frozenset(true_lengths), values)
