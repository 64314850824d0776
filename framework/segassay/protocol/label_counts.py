"""What scoring saw of one item's labels. It comes from the contingency table, so it costs no pass over the pixels."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import numpy as np

from segassay.protocol.pieces import count_pieces
from segassay_api import Clip, Contingency, Integers, Mask, Pair

CLASSES_KEPT = 300
_SMALLEST_OBJECT = 9


class LabelCounts(TypedDict):
    """It is stored with the item's scores, so it holds only what JSON can."""

    predicted: list[int]
    """The predicted classes. Of objects, only the lowest three and the highest two labels."""
    true: list[int]
    predicted_areas: NotRequired[list[int]]
    true_areas: NotRequired[list[int]]
    overlaps: NotRequired[list[list[int]]]
    """Three lists: predicted class, true class and pixels of each overlap that is over half of either class."""
    colours: NotRequired[list[int]]
    """The colour of each true class in the truth's palette."""
    named: NotRequired[list[int]]
    """The predicted classes that the file names, where the classes to score are listed. Their names paired them."""
    on_background: NotRequired[int]
    """The predicted label that covers over half of the true background, where that is another label."""
    unnumbered: NotRequired[str]
    """The side, or "both", whose one label covers what seem to be several objects."""
    ndim: NotRequired[int]
    numbering: NotRequired[list[int]]
    """Of the objects that match: how many there are, how many have the same label, and how many exchange theirs."""
    permuted: NotRequired[bool]
    """In a video's middle frame, a predicted object lies on a true object that has another id."""
    frames_without_truth: NotRequired[int]


def count_labels(pair: Pair) -> LabelCounts | None:
    """Sum up a pair's labels for the rules that span a data set. None if its classes overlap."""
    prediction, truth, protocol = pair.prediction_mask, pair.truth_mask, pair.protocol
    if prediction.members or truth.members:
        return None
    if prediction.has_categories and truth.has_categories:
        counts = _count_classes(_by_category(pair), {})
    elif protocol.task == "instance":
        return _count_objects(pair)
    elif truth.segments is None:
        counts = _count_classes(pair.contingency, truth.palette)
    else:
        return None
    if prediction.class_names and protocol.classes and not protocol.label_groups:
        counts["named"] = [label for label in counts["predicted"] if label in prediction.class_names]
    return counts


def count_clip_labels(clip: Clip) -> LabelCounts:
    """Sum up a video for the notes on it, from its middle frame."""
    numbers, protocol = clip.truth.numbers, clip.protocol
    unscored = len(set(clip.prediction.numbers).difference(numbers))
    counts: LabelCounts = {"predicted": [], "true": [], "frames_without_truth": unscored}
    middle = numbers[len(numbers) // 2]
    if protocol.ids == "given" and middle in clip.prediction.numbers:
        table = clip.pair(middle).contingency
        is_match = (table.iou > 0.5) & (table.true != protocol.background) & (table.true != 255)
        has_other_id = (table.predicted != table.true) & (table.predicted != protocol.prediction_background)
        counts["permuted"] = bool((is_match & has_other_id).any())
    return counts


def _count_classes(table: Contingency, palette: Mapping[int, int]) -> LabelCounts:
    is_major = 2 * table.counts > np.minimum(table.cell_row_sums, table.cell_column_sums)
    cells = is_major.nonzero()[0][: 2 * CLASSES_KEPT]
    counts: LabelCounts = {
        "predicted": table.row_labels[:CLASSES_KEPT].tolist(),
        "true": table.column_labels[:CLASSES_KEPT].tolist(),
        "predicted_areas": table.row_sums[:CLASSES_KEPT].tolist(),
        "true_areas": table.column_sums[:CLASSES_KEPT].tolist(),
        "overlaps": [side[cells].tolist() for side in (table.predicted, table.true, table.counts)],
    }
    if palette:
        counts["colours"] = [palette.get(label, 0) for label in counts["true"]]
    return counts


def _by_category(pair: Pair) -> Contingency:
    """The table of the objects' categories, without the pixels that belong to no true object."""
    table = pair.contingency
    predicted = _categories(pair.prediction_mask, table.row_labels)[table.rows]
    true = _categories(pair.truth_mask, table.column_labels)[table.columns]
    listed = (predicted >= 0) & (true >= 0)
    return Contingency(predicted[listed], true[listed], table.counts[listed])


def _categories(mask: Mask, labels: Integers) -> Integers:
    category_of = {segment.label: segment.category for segment in mask.segments or ()}
    return np.array([category_of.get(label, -1) for label in labels.tolist()], np.int64)


def _count_objects(pair: Pair) -> LabelCounts:
    table, protocol = pair.contingency, pair.protocol
    counts: LabelCounts = {"predicted": _ends(table.row_labels), "true": _ends(table.column_labels)}
    if pair.truth_mask.segments is not None or (protocol.components and protocol.components_on != "prediction"):
        counts["true"] = []
    if protocol.prediction_background not in counts["predicted"] and len(table.row_labels) > 1:
        covers = (table.true == protocol.background) & (2 * table.counts > table.cell_column_sums)
        if covers.any():
            counts["on_background"] = int(table.predicted[covers][0])
    if not protocol.components and 2 < len(table.column_labels) <= CLASSES_KEPT:
        counts["numbering"] = _compare_numbers(table, protocol.background)
    if not protocol.components and min(len(table.row_labels), len(table.column_labels)) <= 2:
        predicted, true = _hides_objects(pair, "prediction"), _hides_objects(pair, "truth")
        if predicted or true:
            counts["unnumbered"] = "both" if predicted and true else "prediction" if predicted else "truth"
            counts["ndim"] = len(pair.shape)
    return counts


def _compare_numbers(table: Contingency, background: int | None) -> list[int]:
    cells = (3 * table.counts > table.cell_row_sums + table.cell_column_sums).nonzero()[0]
    predicted, true = table.row_labels[table.rows[cells]], table.column_labels[table.columns[cells]]
    matches = dict(zip(true.tolist(), predicted.tolist(), strict=True))
    matches.pop(background, None)
    same = sum(label == other for label, other in matches.items())
    exchanged = sum(matches.get(other) == label for label, other in matches.items()) - same
    return [len(matches), same, exchanged]


def _ends(labels: Integers) -> list[int]:
    ends: list[int] = labels.tolist() if len(labels) <= 5 else [*labels[:3].tolist(), *labels[-2:].tolist()]
    return ends


def _hides_objects(pair: Pair, side: str) -> bool:
    """Whether this side has one label for what seem to be several objects."""
    table, protocol = pair.contingency, pair.protocol
    mask, background = pair.truth_mask, protocol.background
    own, others = table.column_labels, table.row_labels
    if side == "prediction":
        mask, background, own, others = pair.prediction_mask, protocol.prediction_background, others, own
    objects = [label for label in own[:3].tolist() if label != background]
    if len(objects) != 1 or mask.segments is not None or table.total < 4 * _SMALLEST_OBJECT:
        return False
    is_plainly_binary = mask.labels.dtype.kind == "b" or mask.boolean or objects == [255]
    may_be_planes = len(pair.shape) == 3 and not (mask.axes or mask.spacing or protocol.spacing)
    if is_plainly_binary and (len(others) > 2 or may_be_planes):
        return True
    return count_pieces(mask.labels == objects[0], 0, _SMALLEST_OBJECT)[1] > 0
