"""Measures from the confusion matrix of classes. 0 is a class like any other."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeAlias

from segassay_api import ClassKey, InputError, Pair, Score, intermediate, metric
from segassay_plugins.metrics._agreement import agreeing_cells

_Areas: TypeAlias = Sequence[Sequence[Any]]
"""For each class: its label, then its pixels in both maps, in the prediction and in the truth. A failed item predicts
the label None."""

_Cells: TypeAlias = list[tuple[int, int | None, int]]
"""A true class, a predicted class (None in a failed item) and their pixels."""


def _is_scored(pair: Pair, label: int) -> bool:
    protocol = pair.protocol
    if protocol.task == "binary":  # The arrays are boolean by now, so the files' labels no longer apply.
        return True
    return label != protocol.ignore and (not protocol.classes or label in protocol.classes)


def _has_joined_classes(pair: Pair) -> bool:
    return pair.protocol.task == "semantic" and not pair.labels_are_classes


def _joined_classes(pair: Pair) -> list[ClassKey]:
    if pair.protocol.label_groups:
        return list(pair.protocol.label_groups)
    return [label for label in sorted(pair.present_classes) if _is_scored(pair, label)]


@intermediate
def _class_areas(pair: Pair) -> _Areas:
    if _has_joined_classes(pair):
        overlaps = {key: pair.of_class(key).overlap for key in _joined_classes(pair)}
        return [[key, hits, hits + extra, hits + missed] for key, (hits, extra, missed, _) in overlaps.items()]
    table = pair.contingency
    true = table.true
    same = table.predicted == true
    sides = (true[same], table.counts[same]), (table.row_labels, table.row_sums)
    areas: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
    for place, (labels, counts) in enumerate([*sides, (table.column_labels, table.column_sums)]):
        for label, count in zip(labels.tolist(), counts.tolist(), strict=True):
            areas[label][place] = count
    return [[label, *counts] for label, counts in areas.items() if _is_scored(pair, label)]


def scored_classes(pair: Pair) -> list[ClassKey]:
    """Return the classes of a pair that `miou` takes the mean of."""
    return [areas[0] for areas in _class_areas(pair)]


def _all_missed(pair: Pair) -> _Areas:
    itself = Pair(pair.truth_mask, pair.truth_mask, pair.protocol)
    if _has_joined_classes(itself):  # Classes may overlap, so each of them can be wrong at every pixel.
        return [[key, 0, itself.contingency.total - true, true] for key, _, _, true in _class_areas(itself)]
    return [
        *([label, 0, 0, true] for label, _, _, true in _class_areas(itself)),
        [None, 0, itself.contingency.total, 0],
    ]


def _totals(items: Sequence[_Areas]) -> tuple[Counter[int], Counter[Any], Counter[int]]:
    """For each class, its hits, its union and its true pixels."""
    hits, unions, truths = Counter[int](), Counter[Any](), Counter[int]()
    for areas in items:
        for label, both, predicted, true in areas:
            hits[label] += both
            unions[label] += predicted + true - both
            truths[label] += true
    return hits, unions, truths


def _worst_unions(unions: Counter[Any], weights: Mapping[int, int]) -> dict[int, float]:
    """Give the pixels of failed items to the classes, so that Σ weight / union falls as far as it can.

    That raises the unions to one multiple of the roots of their weights, except for those that are larger already.
    """
    strays = unions.pop(None, 0)
    roots = {label: math.sqrt(weights[label]) for label in unions if strays and weights[label]}
    order = sorted(roots, key=lambda label: (unions[label] / roots[label], label))
    sums = zip(accumulate(map(unions.__getitem__, order)), accumulate(map(roots.__getitem__, order)), strict=True)
    multiple = min(((strays + union) / root for union, root in sums), default=0)
    return {label: max(union, multiple * roots.get(label, 0)) for label, union in unions.items()}


def _share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def _class_mean(hits: Mapping[int, int], wholes: Mapping[int, float]) -> Score:
    shares = {label: hits[label] / wholes[label] for label in sorted(filter(wholes.get, wholes))}
    return Score(_share(sum(shares.values()), len(shares)), classes=shares, details={"classes_in_mean": len(shares)})


def _pool_iou(items: Sequence[_Areas]) -> Score:
    hits, unions, _ = _totals(items)
    return _class_mean(hits, _worst_unions(unions, hits))


def _pool_recall(items: Sequence[_Areas]) -> Score:
    hits, _, truths = _totals(items)
    return _class_mean(hits, truths)


def _pool_accuracy(items: Sequence[_Areas]) -> float:
    hits, _, truths = _totals(items)
    return _share(hits.total(), truths.total())


def _pool_weighted_iou(items: Sequence[_Areas]) -> float:
    hits, unions, truths = _totals(items)
    weights = {label: truths[label] * hits[label] for label in hits}
    worst = _worst_unions(unions, weights)
    return _share(sum(weights[label] / worst[label] for label in sorted(worst) if worst[label]), truths.total())


@metric(better="higher", range=(0, 1), tasks=["semantic"], default_for=["semantic"], pool=_pool_iou, worst=_all_missed)
def miou(pair: Pair) -> _Areas:
    """Mean intersection over union of the classes, with the pixels of all images pooled first.

    Formula: the mean over classes of TP / (TP + FP + FN). 0 is a class unless `classes` leaves it out. The pixels
    of a failed item are all missed, and are false for the classes where that costs most.
    Empty: a class in neither map stays out of the mean; one that is only predicted scores 0.
    Void: a valid pixel predicted as void is a miss for its true class, and counts against no other.
    Source: Everingham et al., 2010; Cordts et al., 2016.
    Verified: scikit-learn's `jaccard_score`.
    """
    return _class_areas(pair)


@metric(better="higher", range=(0, 1), tasks=["semantic"])
def miou_per_image(pair: Pair) -> float:
    """Mean intersection over union of the classes in one image. Its mean over images is not the benchmarks' `miou`.

    Formula: the mean of TP / (TP + FP + FN) over the classes that either map holds.
    Source: common use.
    Verified: scikit-learn's `jaccard_score`.
    """
    value = _pool_iou([_class_areas(pair)]).value
    assert value is not None
    return value


def _right_pixels(pair: Pair) -> _Areas:
    """The pixels of the scored classes, and those among them that have exactly their true classes."""
    if not _has_joined_classes(pair):
        return _class_areas(pair)
    right, is_scored = agreeing_cells(pair, _joined_classes(pair))
    counts = pair.contingency.counts
    hits = int(counts[right & is_scored].sum())
    return [[0, hits, hits, int(counts[is_scored].sum())]]


def _no_right_pixels(pair: Pair) -> _Areas:
    itself = Pair(pair.truth_mask, pair.truth_mask, pair.protocol)
    return [[label, 0, 0, true] for label, _, _, true in _right_pixels(itself)]


@metric(
    better="higher",
    range=(0, 1),
    tasks=["semantic", "binary"],
    default_for=["semantic"],
    pool=_pool_accuracy,
    worst=_no_right_pixels,
    ranks=False,
)
def pixel_accuracy(pair: Pair) -> _Areas:
    """Share of the pixels of all images that have the right class. Large classes dominate it.

    Formula: Σ_c TP_c / Σ_c n_c over the scored classes, where n_c counts the true pixels of class c. Where
    classes overlap, a pixel counts once, and is right if it is in exactly its true classes.
    Source: Long, Shelhamer and Darrell, 2015.
    Verified: scikit-learn's `accuracy_score`.
    """
    return _right_pixels(pair)


@metric(
    better="higher",
    range=(0, 1),
    tasks=["semantic", "binary"],
    default_for=["semantic"],
    pool=_pool_recall,
    worst=_all_missed,
)
def mean_accuracy(pair: Pair) -> _Areas:
    """Mean recall of the classes, also called balanced accuracy, with the pixels of all images pooled first.

    Formula: the mean over classes of TP / (TP + FN).
    Empty: a class without true pixels stays out of the mean.
    Source: Long, Shelhamer and Darrell, 2015.
    Verified: scikit-learn's `recall_score`.
    """
    return _class_areas(pair)


@metric(better="higher", range=(0, 1), tasks=["semantic"], pool=_pool_weighted_iou, worst=_all_missed)
def fwiou(pair: Pair) -> _Areas:
    """Frequency-weighted intersection over union: like `miou`, but each class weighs as much as its true area.

    Formula: Σ_c n_c IoU_c / Σ_c n_c, where n_c counts the true pixels of class c in all images. A failed item
    counts as for `miou`.
    Source: Long, Shelhamer and Darrell, 2015.
    Verified: scikit-learn's `jaccard_score`.
    """
    return _class_areas(pair)


def _pool_cells(items: Sequence[_Cells]) -> Score:
    pixels = Counter[tuple[int, int | None]]()
    for cells in items:
        for true, predicted, count in cells:
            pixels[true, predicted] += count
    wrong = sum(count for (true, predicted), count in pixels.items() if true != predicted)
    order = sorted(pixels, key=lambda cell: (cell[0], math.inf if cell[1] is None else cell[1]))
    matrix = [{"true": true, "predicted": predicted, "pixels": pixels[true, predicted]} for true, predicted in order]
    return Score(_share(wrong, pixels.total()), details={"matrix": matrix})


def _no_class(pair: Pair) -> _Cells:
    return [(label, None, true) for label, _, _, true in _all_missed(pair) if true]


@metric(better="lower", range=(0, 1), tasks=["semantic", "binary"], pool=_pool_cells, worst=_no_class, ranks=False)
def confusion(pair: Pair) -> _Cells:
    """The confusion matrix, whose non-empty cells are in the JSON output. The value is the share off its diagonal.

    Formula: the pixels of each true and predicted class, where either is scored. A failed item predicts `null`.
    Source: common use.
    Verified: scikit-learn's `confusion_matrix`.
    """
    if _has_joined_classes(pair):
        raise InputError(
            "A confusion matrix needs one class for each pixel, which label groups and overlapping segments do not "
            "give. Leave out -m confusion; precision and recall have a row for each class."
        )
    table = pair.contingency
    cells = zip(table.true.tolist(), table.predicted.tolist(), table.counts.tolist(), strict=True)
    return [cell for cell in cells if _is_scored(pair, cell[0]) or _is_scored(pair, cell[1])]
