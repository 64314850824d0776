"""Which pixels are right, where a pixel can be in several classes."""

from collections.abc import Iterable

import numpy as np

from segassay_api import Bools, ClassKey, Pair


def agreeing_cells(pair: Pair, classes: Iterable[ClassKey]) -> tuple[Bools, Bools]:
    """For each cell of the table: whether both sides put it in the same classes, and whether it has a true class."""
    table = pair.contingency
    predicted, true = table.predicted, table.true
    agrees, has_class = np.ones(len(true), np.bool_), np.zeros(len(true), np.bool_)
    for key in classes:
        predicted_labels, true_labels = pair.labels_of(key)
        is_true = np.isin(true, true_labels)
        agrees &= np.isin(predicted, predicted_labels) == is_true
        has_class |= is_true
    return agrees, has_class
