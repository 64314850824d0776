"""The objects of a pair, and which of them touch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from segassay_api import Bools, Floats, InputError, Integers, Mask, Pair, Protocol, intermediate
from segassay_plugins.metrics._objects.overlaps import mostly_on_void, overlaps_of

ByCategory: TypeAlias = Annotated[bool, "Match objects only within a category, where the truth has categories."]


class Side(NamedTuple):
    """The objects of one mask, in the order of their labels."""

    labels: Integers
    areas: Integers
    categories: Integers

    def only(self, kept: Bools) -> "Side":
        """Return the objects for which `kept` is true."""
        return Side(self.labels[kept], self.areas[kept], self.categories[kept])


@dataclass(frozen=True)
class Objects:
    """Predicted objects (rows), true objects (columns), and a cell, in row order, for each two that may match."""

    predicted: Side
    true: Side
    rows: Integers
    columns: Integers
    intersections: Integers
    excused: Bools
    """Predicted objects that lie mostly on void or on a crowd. If they match nothing, they are not false."""
    categorised: bool
    """If not, all objects are in category 0."""

    @cached_property
    def unions(self) -> Integers:
        """The area of the union of each two objects that overlap."""
        return self.predicted.areas[self.rows] + self.true.areas[self.columns] - self.intersections

    @cached_property
    def iou(self) -> Floats:
        """The intersection over union of each two objects that overlap."""
        return self.intersections / self.unions

    def only(self, predicted: Bools, true: Bools) -> "Objects":
        """Drop the other objects, with their cells."""
        cells = np.flatnonzero(predicted[self.rows] & true[self.columns])
        return Objects(
            self.predicted.only(predicted),
            self.true.only(true),
            (predicted.cumsum() - 1)[self.rows[cells]],
            (true.cumsum() - 1)[self.columns[cells]],
            self.intersections[cells],
            self.excused[predicted],
            self.categorised,
        )

    def only_predicted(self, kept: Bools) -> "Objects":
        """Drop the other predicted objects, and keep all true ones."""
        return self if kept.all() else self.only(kept, np.ones(len(self.true.labels), np.bool_))

    def unmatched(self, cells: Integers) -> tuple[Bools, Bools]:
        """The false predicted objects and the missed true ones, if `cells` are the matches."""
        false, missed = ~self.excused, np.ones(len(self.true.labels), np.bool_)
        false[self.rows[cells]] = missed[self.columns[cells]] = False
        return false, missed


@intermediate
def objects_of(pair: Pair, by_category: bool, /) -> Objects:
    """All labels but background, void, crowds and the categories that are not scored."""
    table, protocol = overlaps_of(pair), pair.protocol
    predicted, is_predicted = _side(
        pair.prediction_mask, table.predicted_labels, table.predicted_areas, protocol.prediction_background, protocol
    )
    true, is_true = _side(pair.truth_mask, table.true_labels, table.true_areas, protocol.background, protocol)
    categorised = by_category and protocol.categories == "match" and pair.truth_mask.has_categories
    rows, columns, counts = table.rows, table.columns, table.counts
    if categorised:
        if not pair.prediction_mask.has_categories and is_predicted.any():
            predicted.categories[:] = only_category(protocol)
        alike = predicted.categories[rows] == true.categories[columns]
        rows, columns, counts = rows[alike], columns[alike], counts[alike]
    else:
        predicted.categories[:] = true.categories[:] = 0

    unjudged = table.on_void
    if crowds := [segment for segment in pair.truth_mask.segments or () if segment.crowd]:
        last_of_each = {crowd.category: crowd.label for crowd in crowds}  # As panopticapi does.
        on_crowd = (is_true & np.isin(true.labels, list(last_of_each.values())))[columns]
        unjudged = unjudged + np.bincount(rows, counts * on_crowd, len(unjudged)).astype(np.int64)
        is_true &= ~np.isin(true.labels, [crowd.label for crowd in crowds])
    whole = predicted.areas + table.on_void
    excused = mostly_on_void(whole - unjudged, whole)
    return Objects(predicted, true, rows, columns, counts, excused, categorised).only(is_predicted, is_true)


def truth_alone(pair: Pair, by_category: bool) -> Objects:
    """The true objects beside no predicted ones, for an item that failed."""
    blank = Mask(np.zeros_like(pair.truth, np.uint8))
    return objects_of(Pair(blank, pair.truth_mask, replace(pair.protocol, prediction_background=0)), by_category)


def _side(
    mask: Mask, labels: Integers, areas: Integers, background: int | None, protocol: Protocol
) -> tuple[Side, Bools]:
    """Each label's area and category, and whether it is an object."""
    no_objects = [0] if mask.labels.dtype == np.bool_ else {background, protocol.ignore} - {None}
    is_object = areas > 0
    for label in no_objects:
        is_object &= labels != label
    categories = np.zeros_like(labels)
    if mask.has_categories:
        category_of = {segment.label: segment.category for segment in mask.segments or ()}
        try:
            categories[is_object] = [category_of[label] for label in labels[is_object].tolist()]
        except KeyError as error:
            raise InputError(f"A mask holds label {error}, which its list of segments lacks. Add it there.") from None
        if protocol.classes:
            is_object &= np.isin(categories, list(protocol.classes))
    return Side(labels, areas, categories), is_object


def only_category(protocol: Protocol) -> int:
    """Return the category of predicted objects that state none. With several to choose from, stop."""
    if len(protocol.classes) != 1:
        raise InputError(
            "The true objects have categories and the predicted ones have none. If each predicted label is an object, "
            "give --categories ignore to match them by overlap alone (or one metric by_category=false). "
            "If the labels are the categories' ids, give --task semantic."
        )
    return next(iter(protocol.classes))
