"""DAVIS's J and F between the predicted and the true objects of one frame."""

import math
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from segassay_api import Contingency, Integers, Labels
from segassay_plugins.metrics._blocks import in_block
from segassay_plugins.metrics._nearest import distances
from segassay_plugins.metrics._packing import pack_pair
from segassay_plugins.metrics._precision_recall import f_measure

Couple: TypeAlias = tuple[int, int]
"""A predicted label and a true one."""

_TOLERANCE = 0.008


class Agreement(NamedTuple):
    """One measure on one frame. Couples that are not listed have nothing in common."""

    predicted: frozenset[int]
    true: frozenset[int]
    values: dict[Couple, float]

    def of(self, predicted: int | None, true: int) -> float:
        if predicted is None or predicted not in self.predicted:
            return float(true not in self.true)
        return self.values.get((predicted, true), 0.0)


class _Outline(NamedTuple):
    points: Integers
    """Rows, then columns."""
    low: Integers
    high: Integers


def region_agreement(table: Contingency, backgrounds: tuple[int | None, int | None]) -> Agreement:
    predicted = frozenset(table.row_labels.tolist()) - {backgrounds[0]}
    true = frozenset(table.column_labels.tolist()) - {backgrounds[1]}
    cells = zip(table.predicted.tolist(), table.true.tolist(), table.iou.tolist(), strict=True)
    return Agreement(predicted, true, {(p, t): iou for p, t, iou in cells if p in predicted and t in true})


def boundary_agreement(
    prediction: Labels, truth: Labels, void: Labels | None, regions: Agreement, same_ids: bool
) -> Agreement:
    """Compare the outlines of the objects in `regions`: each with its namesake, or all with all."""
    radius = math.ceil(_TOLERANCE * math.hypot(*truth.shape))
    predicted = _outlines(prediction, void, regions.predicted)
    true = _outlines(truth, void, regions.true)
    couples: Iterable[Couple] = (
        ((label, label) for label in predicted if label in true) if same_ids else _near(predicted, true, radius)
    )
    values = {(p, t): _outline_f(predicted[p], true[t], radius) for p, t in couples}
    return Agreement(frozenset(predicted), frozenset(true), values)


def _outlines(labels: Labels, void: Labels | None, objects: frozenset[int]) -> dict[int, _Outline]:
    """A pixel lies on the outline of each label in its 2×2 block, unless the block holds just one."""
    height, width = labels.shape
    varied = labels != labels[0, 0]
    rows = np.flatnonzero((varied if void is None else varied | void).any(axis=1))
    if not len(rows):
        return {}
    band = slice(max(rows[0] - 1, 0), rows[-1] + 2)
    changes = in_block(labels[band], np.not_equal)
    if void is not None:
        changes |= in_block(void[band], np.not_equal)
    ys, xs = np.divmod(np.flatnonzero(changes) + band.start * width, width)
    below, right = np.minimum(ys + 1, height - 1), np.minimum(xs + 1, width - 1)
    block = np.array([ys, ys, below, below]), np.array([xs, right, xs, right])
    corners = labels[block]
    counted = np.ones(corners.shape, np.bool_) if void is None else ~void[block]
    for corner in range(3):
        counted[corner + 1 :] &= (corners[corner + 1 :] != corners[corner]) | ~counted[corner]
    owners = corners[counted]
    order = owners.argsort(kind="stable")
    points = np.array([ys, xs])[:, counted.nonzero()[1][order]]
    found, starts = np.unique(owners[order], return_index=True)
    return {
        int(label): _Outline(own, own.min(axis=1), own.max(axis=1))
        for label, own in zip(found.tolist(), np.split(points, starts[1:], axis=1), strict=False)
        if label in objects
    }


def _near(predicted: dict[int, _Outline], true: dict[int, _Outline], radius: int) -> Iterable[Couple]:
    labels = list(predicted)
    lows, highs = (np.reshape([outline[end] for outline in predicted.values()], (-1, 2)) for end in (1, 2))
    for label, outline in true.items():
        near = (np.maximum(lows, outline.low) - np.minimum(highs, outline.high) <= radius).all(axis=1)
        yield from ((labels[index], label) for index in np.flatnonzero(near))


def _outline_f(predicted: _Outline, true: _Outline, radius: int) -> float:
    # Only the points near both boxes can find a partner.
    low = np.maximum(predicted.low, true.low)[:, None] - radius
    high = np.minimum(predicted.high, true.high)[:, None] + radius
    kept = [side.points[:, ((side.points >= low) & (side.points <= high)).all(axis=0)] for side in (predicted, true)]
    if not all(points.size for points in kept):
        return 0.0
    shape = tuple((high - low + 1).ravel().tolist())
    masks = np.zeros((2, *shape), np.bool_)
    for mask, points in zip(masks, kept, strict=True):
        mask[tuple(points - low)] = True
    grid = pack_pair(masks[0], masks[1], shape, (1.0, 1.0))
    precision = np.count_nonzero(distances(grid.prediction, grid.truth, grid.spacing) <= radius)
    recall = np.count_nonzero(distances(grid.truth, grid.prediction, grid.spacing) <= radius)
    return float(f_measure(precision / predicted.points.shape[1], recall / true.points.shape[1]))
