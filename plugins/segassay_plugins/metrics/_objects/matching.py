"""One-to-one matching of objects."""

import math
from typing import Annotated, TypeAlias

import numpy as np

from segassay_api import Bools, Floats, Integers, Pair, Range, intermediate
from segassay_plugins.metrics._objects.objects import Objects, objects_of

LowestIou: TypeAlias = Annotated[float, Range(0, 1), "The lowest IoU at which two objects that touch can match."]
PQ_IOU = math.nextafter(0.5, 1)
"""The lowest IoU at which `pq` matches two objects by default."""


@intermediate
def matches_of(pair: Pair, by_category: bool, threshold: float, /) -> Integers:
    """The cells of `objects_of` that match."""
    return matches_among(objects_of(pair, by_category), threshold)


def matches_among(objects: Objects, threshold: float) -> Integers:
    """The cells that match: as many as possible with IoU ≥ `threshold`, then the highest total IoU."""
    cells = np.flatnonzero(objects.iou >= threshold)
    # All the IoUs together then weigh less than one more match.
    return heaviest_matching(objects, cells, 1 + objects.iou[cells] / (len(cells) + 1))


def heaviest_matching(objects: Objects, cells: Integers, weights: Floats) -> Integers:
    """Those of `cells` that use no object twice and have the highest total of their positive `weights`."""
    rows, columns = objects.rows[cells], objects.columns[cells]
    in_row, in_column = np.bincount(rows), np.bincount(columns)
    if len(cells) == np.count_nonzero(in_row) == np.count_nonzero(in_column):  # No rivals, as above an IoU of 0.5.
        return cells
    from segassay_plugins.metrics._objects.assignment import assign

    chosen = assign(np.concatenate(([0], in_row.cumsum())), rows, columns, weights, len(in_column))
    return cells[chosen[chosen >= 0]]


def judged(objects: Objects, threshold: float) -> Bools:
    """The predicted objects that count: all but those that match nothing and lie mostly on void or a crowd."""
    is_judged = ~objects.excused
    if not is_judged.all():
        is_judged[objects.rows[matches_among(objects, threshold)]] = True
    return is_judged
