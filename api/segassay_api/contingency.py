"""The sparse table of overlaps between two label maps, on which all region measures rest."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api._cells import add_up, count_cells, regions
from segassay_api.arrays import Floats, Integers, Labels
from segassay_api.blocks import in_blocks


class Contingency:
    """Pixel counts for each pair of a predicted region (row) and a true region (column) that overlap.

    Only non-empty cells are held, sorted by row and then column, so the size of the label values costs nothing.
    """

    counts: Integers
    """The pixels in each cell."""
    rows: Integers
    """Each cell's row, an index into `row_labels` and `row_sums`."""
    columns: Integers
    row_labels: Integers
    """The predicted labels, in rising order."""
    column_labels: Integers
    row_sums: Integers
    """The area of each predicted region."""
    column_sums: Integers
    total: int

    def __init__(self, predicted: Labels, true: Labels, counts: Integers) -> None:
        """Build the table from cells in any order. Cells of the same two labels add up."""
        predicted, true, self.counts = add_up(predicted, true, counts)
        self.row_labels, self.rows, self.row_sums = regions(predicted, self.counts)
        self.column_labels, self.columns, self.column_sums = regions(true, self.counts)
        self.total = int(np.add.reduce(self.row_sums))

    @classmethod
    def count(cls, prediction: Labels, truth: Labels, ignore: int | None = None) -> "Contingency":
        """Count the overlaps of two arrays of one shape, leaving out pixels whose true label is `ignore`."""
        if in_blocks(prediction) or in_blocks(truth):
            from segassay_api.tallies import tally

            (predicted, true), counts = tally(prediction, truth)
        else:
            predicted, true, counts = count_cells(prediction, truth)
        if ignore is not None:
            valid = true != ignore
            predicted, true, counts = predicted[valid], true[valid], counts[valid]
        return cls(predicted, true, counts)

    @property
    def predicted(self) -> Integers:
        """Each cell's predicted label."""
        return self.row_labels[self.rows]

    @property
    def true(self) -> Integers:
        """Each cell's true label."""
        return self.column_labels[self.columns]

    @cached_property
    def row_max(self) -> Integers:
        """Each predicted region's largest overlap."""
        return self.best_in_row(self.counts)

    @cached_property
    def column_max(self) -> Integers:
        """Each true region's largest overlap."""
        return self.best_in_column(self.counts)

    @property
    def cell_row_sums(self) -> Integers:
        """For each cell, the area of its predicted region."""
        return self.row_sums[self.rows]

    @property
    def cell_column_sums(self) -> Integers:
        """For each cell, the area of its true region."""
        return self.column_sums[self.columns]

    @property
    def iou(self) -> Floats:
        """Each cell's intersection over union."""
        return self.counts / (self.cell_row_sums + self.cell_column_sums - self.counts)

    def best_in_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """The largest of the cells' non-negative `values` in each row."""
        return _maxima(self.rows, values, len(self.row_labels))

    def best_in_column(self, values: NDArray[Any]) -> NDArray[Any]:
        """The largest of the cells' non-negative `values` in each column."""
        return _maxima(self.columns, values, len(self.column_labels))


def _maxima(groups: Integers, values: NDArray[Any], size: int) -> NDArray[Any]:
    maxima = np.zeros(size, values.dtype)
    np.maximum.at(maxima, groups, values)
    return maxima
