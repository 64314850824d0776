"""One method's score as a sum over kinds of error, from which any kind can be mended.

Dice, IoU and PQ are each a ratio of two sums: the credit that was earned, over the weight that could have been. A
false pixel adds to the weight of IoU and earns nothing. Two matched objects weigh 1 in PQ and earn their IoU.
"""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from segassay.protocol.options import stored_protocol
from segassay.results.method_results import MethodResults
from segassay.scoring.error_kinds import OBJECT_SCORE
from segassay.statistics.comparisons import Comparison, compare
from segassay.statistics.estimates import Estimate
from segassay_api import Bools, ClassKey, Floats, Integers

KIND_NAMES = {
    "boundary": "boundary errors",
    "extent": "extent errors",
    "segment": "segment errors",
    "outline": "outlines of matched objects",
    "misdrawn": "misdrawn objects",
    "split": "split objects",
    "merged": "merged objects",
    "tangled": "tangled objects",
    "missed": "missed objects",
    "false": "false objects",
    "wrong_class": "objects of the wrong class",
    "failed": "failed items",
}
_CODES = {kind: code for code, kind in enumerate([*KIND_NAMES, "right"])}
_PIXEL_KINDS = ("boundary", "extent", "segment")


class _Formula(NamedTuple):
    pooled: bool
    """The sums run over all items. Otherwise each item has a score, and those are averaged."""
    hit_weight: int = 1
    binary: bool = False
    """It follows the protocol's `both_empty`."""


_FORMULAS = {
    "dice": _Formula(pooled=False, hit_weight=2, binary=True),
    "jaccard": _Formula(pooled=False, binary=True),
    "miou": _Formula(pooled=True),
    "miou_per_image": _Formula(pooled=False),
    "pq": _Formula(pooled=True),
}


class _Row(NamedTuple):
    key: ClassKey | None
    kind: str
    size: int
    credit: float
    weight: float
    mended: float
    """Both its credit and its weight, once it is as in the truth."""
    true: int
    """Its true objects, or its missed pixels."""


def losses_of(method: MethodResults) -> "Losses | None":
    """Return a method's losses, or None if its errors were not sorted."""
    entry = method.document.get("error_kinds")
    if not entry or not entry["items"]:
        return None
    losses = Losses(method, entry)
    return losses if losses.weights.any() else None


class Losses:
    """A table with a row for each item, annotator, class, kind of error and, for objects, size."""

    def __init__(self, method: MethodResults, entry: Mapping[str, Any]) -> None:
        score: str = entry["score"]
        self.method, self.score, self._formula = method, score, _FORMULAS[score]
        self.unsorted: Sequence[str] = entry["unsorted"]
        """The items whose errors could not be sorted, and which are therefore left out."""
        self._protocol, self.item_names = stored_protocol(method.protocol), list(method.items)
        failed, class_numbers = set(entry["failed"]), dict[ClassKey | None, int]()
        table, item_of_pair = array("d"), array("q")
        for number, item in enumerate(self.item_names):
            for stored in entry["items"].get(item, ()):
                rows = list(_object_rows(stored) if self.of_objects else self._pixel_rows(stored))
                if item in failed and not self._formula.pooled:
                    rows += _absent_in_failed_item(stored)
                for key, kind, *numbers in rows:
                    code = _CODES["failed" if item in failed else kind]
                    table.extend((len(item_of_pair), class_numbers.setdefault(key, len(class_numbers)), code, *numbers))
                if not self._formula.pooled:
                    item_of_pair.append(number)
            if self._formula.pooled:  # Its annotators' counts are summed, and not their scores averaged.
                item_of_pair.append(number)
        columns = np.frombuffer(table).reshape(-1, 8).T.copy()
        if score == "miou" and failed and not self.unsorted:
            columns = np.hstack([columns, *_false_in_failed_items(method, columns, class_numbers)])
        pairs, self.classes, self._kinds, self.sizes = columns[:4].astype(np.int64)
        self.credits, self.weights, self._mended, self.true = columns[4:]
        self.class_keys = list(class_numbers)
        self._item_of_pair = np.array(item_of_pair, np.int64)
        self.items: Integers = self._item_of_pair[pairs]
        cells, self._cells = np.unique(pairs * len(class_numbers) + self.classes, return_inverse=True)
        self._pair_of_cell = cells // max(1, len(class_numbers))

    @property
    def of_objects(self) -> bool:
        """Whether its rows count objects, and not pixels."""
        return self.score == OBJECT_SCORE

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of error that lose anything."""
        return [kind for kind in KIND_NAMES if self.shares[self.of_kind(kind)].any()]

    @cached_property
    def class_names(self) -> list[str]:
        """The name of each class, by the numbers in `classes`."""
        return ["" if key is None else self._protocol.class_name(key) for key in self.class_keys]

    @cached_property
    def estimate(self) -> Estimate:
        """The score itself."""
        return self._estimate(self.credits, self.weights, self._if_empty)

    @cached_property
    def item_scores(self) -> Floats:
        """The score of each item alone."""
        return self._item_means(self.credits, self.weights, self._if_empty)

    @cached_property
    def shares(self) -> Floats:
        """What each row takes from the score. The shares add up to 1 less the score."""
        if self._formula.pooled:
            weights = np.bincount(self.classes, self.weights)
            whole = weights[self.classes] * np.count_nonzero(weights)
        else:
            weights = np.bincount(self._cells, self.weights)
            classes = np.bincount(self._pair_of_cell, (weights > 0) | (self._if_empty == 1), len(self._item_of_pair))
            annotators = np.bincount(self._item_of_pair, classes > 0)
            of_cell = weights * classes[self._pair_of_cell]
            whole = of_cell[self._cells] * annotators[self.items] * np.count_nonzero(annotators)
        return _ratio(self.weights - self.credits, whole, 0)

    def of_kind(self, kind: str) -> Bools:
        """Return which rows are of a kind."""
        return np.asarray(self._kinds == _CODES[kind])

    def cost(self, rows: Bools) -> Comparison:
        """Return the score that is regained if these rows alone are made as in the truth."""
        credits, weights = (np.where(rows, self._mended, column) for column in (self.credits, self.weights))
        mended = self._estimate(credits, weights, self._if_empty)
        return compare(mended, self.estimate, "higher", self.method.units.count, largest=1)

    def lost(self, rows: Bools) -> Estimate:
        """Return the sum of these rows' shares, with its uncertainty."""
        return self._estimate((self.weights - self.credits) * rows, self.weights, 0 * self._if_empty)

    def by_item(self, rows: Bools | bool = True) -> Floats:
        """Return the shares of these rows, summed for each of `item_names`."""
        return np.asarray(np.bincount(self.items, self.shares * rows, len(self.item_names)), np.float64)

    def by_class(self, rows: Bools | bool = True) -> dict[str, float]:
        """Return the shares of these rows, summed for each class's name."""
        sums = dict.fromkeys(self.class_names, 0.0)
        for name, share in zip(self.class_names, np.bincount(self.classes, self.shares * rows).tolist(), strict=True):
            sums[name] += share
        return sums

    @property
    def _if_empty(self) -> float:
        """The score of a class that neither side holds."""
        return 1.0 if self._formula.binary and self._protocol.both_empty == "best" else np.nan

    def _pixel_rows(self, stored: Sequence[Sequence[Any]]) -> Iterator[_Row]:
        scale = self._formula.hit_weight
        for key, hits, *errors in stored:
            yield _Row(key, "right", 0, scale * hits, scale * hits, scale * hits, 0)
            for kind, false, missed in zip(_PIXEL_KINDS, errors[:3], errors[3:], strict=True):
                if false or missed:
                    yield _Row(key, kind, 0, 0, false + missed, scale * missed, missed)

    def _estimate(self, numerators: Floats, weights: Floats, if_empty: float) -> Estimate:
        units = self.method.units
        if not self._formula.pooled:
            values = self._item_means(numerators, weights, if_empty)
            return Estimate.of_mean(float(_defined_mean(values)), values, units.index)
        shape = int(units.folds.max()) + 1, len(self.class_keys)
        cells = units.folds[self.items] * shape[1] + self.classes
        above, below = (np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in (numerators, weights))
        value = _defined_mean(_ratio(above.sum(axis=0), below.sum(axis=0)))
        left_out = _defined_mean(_ratio(above.sum(axis=0) - above, below.sum(axis=0) - below))
        return Estimate.of_pooled(float(value), left_out)

    def _item_means(self, numerators: Floats, weights: Floats, if_empty: float) -> Floats:
        """Return each item's mean over its annotators of the mean over its classes."""
        of_cells = _ratio(np.bincount(self._cells, numerators), np.bincount(self._cells, weights), if_empty)
        of_pairs = _means_by(self._pair_of_cell, of_cells, len(self._item_of_pair))
        return _means_by(self._item_of_pair, of_pairs, len(self.item_names))


def _false_in_failed_items(
    method: MethodResults, columns: Floats, class_numbers: Mapping[ClassKey | None, int]
) -> Iterator[Floats]:
    """Yield each class's further rows for the pixels of failed items, which `miou` counts as false as well as missed.

    It decides over all items which classes take them, so the amounts are read from the IoUs that it reports.
    """
    pairs, classes, kinds, _, credits, weights, _, true = columns
    pixels = np.bincount(pairs.astype(np.int64), true * (kinds == _CODES["failed"]))
    failed = np.flatnonzero(pixels)
    for key, reported in method.classes.get("miou", {}).items():
        if key in class_numbers and reported.value > 0:
            own = classes == class_numbers[key]
            false = max(credits[own].sum() / reported.value - weights[own].sum(), 0)
            rows = np.zeros((len(columns), len(failed)))
            rows[0], rows[1], rows[2] = failed, class_numbers[key], _CODES["failed"]
            rows[5] = false * pixels[failed] / pixels.sum()
            yield rows


def _absent_in_failed_item(stored: Sequence[Sequence[Any]]) -> list[_Row]:
    """A failed item scores 0 even where its truth is empty, so each such class loses as if one pixel were false."""
    absent = [key for key, *pixels in stored if not any(pixels)] if stored else [None]
    return [_Row(key, "failed", 0, 0, 1, 0, 0) for key in absent]


def _object_rows(stored: Sequence[Sequence[Any]]) -> Iterator[_Row]:
    for category, kind, size, true, predicted, iou in stored:
        yield _Row(category, kind, size, iou, (true + predicted) / 2, true, true)


def _ratio(above: Any, below: Any, if_empty: float = np.nan) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(np.shape(above), if_empty, np.float64), where=below > 0))


def _defined_mean(values: Floats) -> Floats:
    """The mean along the last axis, without the undefined values."""
    return _ratio(np.nansum(values, axis=-1), np.count_nonzero(~np.isnan(values), axis=-1))


def _means_by(groups: Integers, values: Floats, size: int) -> Floats:
    return _ratio(np.bincount(groups, np.nan_to_num(values), size), np.bincount(groups, ~np.isnan(values), size))
