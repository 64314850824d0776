"""The areas and overlaps of all labels outside void, from two label maps or from masks that may overlap."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from segassay_api import Bools, Contingency, Integers, Pair, intermediate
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
    whole_areas = areas_of(predicted)
    if pair.void is not None:
        predicted, true = outside_void(predicted, pair.void), outside_void(true, pair.void)
    predicted_areas = areas_of(predicted)
    # Against a crowd, pycocotools divides the intersection by the predicted area alone.
    shares = tools.iou(list(predicted.values()), list(true.values()), [1] * len(true))
    shares = np.reshape(shares, (len(predicted), len(true)))
    rows, columns = shares.nonzero()
    return Overlaps(
        np.fromiter(predicted, np.int64),
        predicted_areas,
        whole_areas - predicted_areas,
        np.fromiter(true, np.int64),
        areas_of(true),
        rows,
        columns,
        np.rint(shares[rows, columns] * predicted_areas[rows]).astype(np.int64),
    )


def outside_void(rles: Mapping[int, Rle], void: Bools) -> dict[int, Rle]:
    """Cut each label's mask down to the pixels that are scored."""
    tools = pycocotools("mask")
    valid = tools.encode(np.asfortranarray(~void, np.uint8))
    return {label: tools.merge([rle, valid], intersect=True) for label, rle in rles.items()}


def areas_of(rles: Mapping[int, Rle]) -> Integers:
    """Return the number of pixels in each mask."""
    return np.fromiter(map(pycocotools("mask").area, rles.values()), np.int64)


def mostly_on_void(outside: Integers, whole: Integers) -> Bools:
    """Tell from their areas which predicted objects are not false, even if they match nothing."""
    return 2 * outside < whole
