"""Statistics of predicted regions. Each is read from a table of regions against some value of their pixels."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from segassay_api import Contingency, Floats, InputError, Integers, Labels, Panel, intermediate

_Index: TypeAlias = tuple[slice, ...]


def neighbours(dimensions: int) -> Iterator[tuple[_Index, _Index]]:
    """For each axis, two indices that pair every pixel with the next."""
    for axis in range(dimensions):
        before = (slice(None),) * axis
        yield (*before, slice(-1)), (*before, slice(1, None))


def labels_of_photograph(panel: Panel) -> Labels:
    """Return the predicted labels, and refuse them if their size is not the photograph's."""
    labels, shape = np.atleast_2d(panel.prediction), panel.image.shape[:2]
    if labels.shape != shape:
        raise InputError(
            f"The prediction has shape {labels.shape}, but its photograph has {shape}. Give the image that was "
            "segmented."
        )
    return labels


@intermediate
def colour_errors(panel: Panel) -> tuple[Integers, Floats]:
    """Each region's area, and the sum of its pixels' squared distances from its mean colour."""
    return _scatter(labels_of_photograph(panel), panel)


def total_colour_error(panel: Panel) -> float:
    """The colour error of the image as one region. The errors of no partition add up to more."""
    return _total_colour_error(panel.whole or panel)


@intermediate
def _total_colour_error(panel: Panel) -> float:
    return float(_scatter(np.zeros(panel.image.shape[:2], np.uint8), panel)[1][0])


def _scatter(labels: Labels, panel: Panel) -> tuple[Integers, Floats]:
    errors = []
    for channel in np.moveaxis(panel.image, 2, 0):
        table = Contingency.count(labels, channel)
        means = np.bincount(table.rows, table.counts * table.true) / table.row_sums
        errors.append(np.bincount(table.rows, table.counts * (table.true - means[table.rows]) ** 2))
    return table.row_sums, np.sum(errors, axis=0)
