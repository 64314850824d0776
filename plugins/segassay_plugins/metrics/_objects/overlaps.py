"""The areas and overlaps of all labels outside void, from two label maps or from masks that may overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segassay_api import Contingency, Integers, Pair, intermediate
from segassay_plugins._rle import Rle, has_rles, pycocotools, rles_of


class Overlaps(NamedTuple):
    """A sparse table like `Contingency`, except that a label's cells need not add up to its area."""

    predicted_labels: Integers
    predicted_areas: Integers
    on_void: Integers
    """The further pixels of each predicted label that lie on void."""
    true_labels: Integers
    true_areas: Integers
    rows: Integers
    columns: Integers
    counts: Integers


@intermediate
def overlaps_of(pair: Pair) -> Overlaps:
    """Count the areas and overlaps of a pair's objects, from their own pixels where they have them."""
    return _of_rles(pair) if has_rles(pair.prediction_mask) or has_rles(pair.truth_mask) else _of_label_maps(pair)


def _of_label_maps(pair: Pair) -> Overlaps:
    table = pair.contingency
    on_void = np.zeros_like(table.row_sums)
    if pair.void is not None:
        whole = Contingency.count(pair.prediction, pair.void)
        on_void = whole.row_sums[whole.row_labels.searchsorted(table.row_labels)] - table.row_sums
    return Overlaps(
        table.row_labels,
        table.row_sums,
        on_void,
        table.column_labels,
        table.column_sums,
        table.rows,
        table.columns,
        table.counts,
    )


def _of_rles(pair: Pair) -> Overlaps:
    tools = pycocotools("mask")
    predicted, true = (dict(sorted(rles_of(mask).items())) for mask in (pair.prediction_mask, pair.truth_mask))
    whole_areas = _areas(list(predicted.values()))
    if pair.void is not None:
        valid = tools.encode(np.asfortranarray(~pair.void, np.uint8))
        predicted, true = (
            {label: tools.merge([rle, valid], intersect=True) for label, rle in side.items()}
            for side in (predicted, true)
        )
    predicted_areas = _areas(list(predicted.values()))
    # Against a crowd, pycocotools divides the intersection by the predicted area alone.
    shares = tools.iou(list(predicted.values()), list(true.values()), [1] * len(true))
    shares = np.reshape(shares, (len(predicted), len(true)))
    rows, columns = shares.nonzero()
    return Overlaps(
        np.fromiter(predicted, np.int64),
        predicted_areas,
        whole_areas - predicted_areas,
        np.fromiter(true, np.int64),
        _areas(list(true.values())),
        rows,
        columns,
        np.rint(shares[rows, columns] * predicted_areas[rows]).astype(np.int64),
    )


def _areas(rles: Sequence[Rle]) -> Integers:
    return np.fromiter(map(pycocotools("mask").area, rles), np.int64)
