"""DAVIS's J and F between the predicted and the true objects of one frame."""

import math
from typing import NamedTuple, TypeAlias

from segassay_api import Bools, Contingency, Labels
from segassay_plugins.metrics._davis.outlines import outlines_of, pixels_near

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


def region_agreement(table: Contingency, backgrounds: tuple[int | None, int | None]) -> Agreement:
    """Return J, the intersection over union, of every two objects that overlap in a frame."""
    predicted = frozenset(table.row_labels.tolist()) - {backgrounds[0]}
    true = frozenset(table.column_labels.tolist()) - {backgrounds[1]}
    cells = zip(table.predicted.tolist(), table.true.tolist(), table.iou.tolist(), strict=True)
    return Agreement(predicted, true, {(p, t): iou for p, t, iou in cells if p in predicted and t in true})


def boundary_agreement(
    prediction: Labels, truth: Labels, void: Bools | None, regions: Agreement, same_ids: bool
) -> Agreement:
    """Compare the outlines of the objects in `regions`: each with its namesake, or all with all."""
    radius = math.ceil(_TOLERANCE * math.hypot(*truth.shape))
    predicted, true = outlines_of(prediction, void, regions.predicted), outlines_of(truth, None, regions.true)
    predicted_lengths, true_lengths = predicted.lengths(), true.lengths()
    found, values = pixels_near(true, predicted, radius, same_ids), {}
    for (p, t), right in pixels_near(predicted, true, radius, same_ids).items():
        precision, recall = right / predicted_lengths[p], found[t, p] / true_lengths[t]
        values[p, t] = 2 * precision * recall / (precision + recall)
    return Agreement(frozenset(predicted_lengths), frozenset(true_lengths), values)
