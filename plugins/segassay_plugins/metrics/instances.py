"""The measures of the nucleus, cell and leaf challenges. They take no account of categories."""

import math
from collections.abc import Sequence

import numpy as np

from segassay_api import Floats, Integers, Pair, intermediate, metric
from segassay_plugins.metrics._objects.matching import PQ_IOU, heaviest_matching, judged
from segassay_plugins.metrics._objects.objects import Objects, objects_of, truth_alone


@intermediate
def _judged(pair: Pair) -> Objects:
    """The objects, less the predictions that `pq` neither matches nor counts as false."""
    found = objects_of(pair, False)
    return found.only_predicted(judged(found, PQ_IOU))


def _best(objects: Integers, values: Floats, count: int) -> Floats:
    """The highest of the cells' `values` for each of `count` objects, or 0."""
    best = np.zeros(count)
    np.maximum.at(best, objects, values)
    return best


def _aggregated_jaccard(found: Objects, cells: Integers) -> float:
    union = int(found.unions[cells].sum())
    for side, paired in ((found.predicted, found.rows), (found.true, found.columns)):
        union += int(np.delete(side.areas, paired[cells]).sum())
    return int(found.intersections[cells].sum()) / union if union else math.nan


@metric(better="higher", range=(0, 1), tasks=["instance", "panoptic"], default_for=["instance"])
def aji(pair: Pair) -> float:
    """Aggregated Jaccard index: each true object takes the prediction that fits it best, even one already taken.

    Formula: Σ intersections / (Σ unions + the areas of all unpaired objects). The lowest label wins a tie in IoU.
    Empty: undefined if neither mask has an object, and 0 if only one has.
    Void: void pixels and crowds are no objects, and nor are the predictions that `pq` excuses for lying on them.
    Source: Kumar et al., 2017, as coded for HoVer-Net.
    Verified: a naive implementation.
    """
    found = _judged(pair)
    best = np.flatnonzero(found.iou == _best(found.columns, found.iou, len(found.true.labels))[found.columns])
    return _aggregated_jaccard(found, best[np.unique(found.columns[best], return_index=True)[1]])


@metric(better="higher", range=(0, 1), tasks=["instance", "panoptic"])
def aji_plus(pair: Pair) -> float:
    """Aggregated Jaccard index with one-to-one pairs, so that a merged prediction is not counted twice.

    Formula: as `aji`, over the one-to-one pairs with the highest total IoU.
    Empty: as for `aji`.
    Void: as for `aji`.
    Source: Graham et al., 2019.
    Verified: a naive implementation on SciPy's `linear_sum_assignment`.
    """
    found = _judged(pair)
    return _aggregated_jaccard(found, heaviest_matching(found, np.arange(len(found.iou)), found.iou))


@metric(better="higher", range=(0, 1), tasks=["instance", "panoptic"], default_for=["instance"])
def sbd(pair: Pair) -> float:
    """Symmetric best Dice of the leaf segmentation challenge. Gaps in the numbering are not objects.

    Formula: the lower of two means, over the predicted and over the true objects, of each one's best Dice.
    Empty: as for `aji`.
    Void: as for `aji`.
    Source: Scharr et al., 2016.
    Verified: a naive implementation.
    """
    found = _judged(pair)
    dice = 2 * found.intersections / (found.unions + found.intersections)
    sides = (found.rows, len(found.predicted.labels)), (found.columns, len(found.true.labels))
    return min((float(_best(objects, dice, count).mean()) for objects, count in sides if count), default=math.nan)


def _true_count(pair: Pair) -> int:
    return len(truth_alone(pair, False).true.labels)


def _mean_over_objects(items: Sequence[Sequence[float]]) -> float:
    count = sum(true for _, true in items)
    return math.fsum(total for total, _ in items) / count if count else math.nan


@metric(
    better="higher",
    range=(0, 1),
    tasks=["instance", "panoptic"],
    pool=_mean_over_objects,
    worst=lambda pair: [0, _true_count(pair)],
    ranks=False,
)
def seg(pair: Pair) -> list[float]:
    """SEG of the Cell Tracking Challenge: the mean IoU of the true objects of all images. False objects cost nothing.

    Formula: a true object scores its IoU with the prediction that covers more than half of it, or else 0.
    Empty: undefined without true objects.
    Void: void pixels and crowds are no objects.
    Source: Maška et al., 2014.
    Verified: a naive implementation.
    """
    found = objects_of(pair, False)
    covers = 2 * found.intersections > found.true.areas[found.columns]
    count = len(found.true.labels)
    return [float(_best(found.columns, found.iou * covers, count).sum()), count]


def _worst_miscount(pair: Pair) -> int:
    return max(_true_count(pair), 1)


@metric(
    better="near zero",
    unit="objects",
    tasks=["instance", "panoptic"],
    worst=lambda pair: -_worst_miscount(pair),
    ranks=False,
)
def count_difference(pair: Pair) -> float:
    """Predicted minus true objects (DiC). It shows bias, and 0 is best: compare methods by the absolute difference.

    Formula: predicted count - true count. A failed item counts as missing every object, and at least one.
    Void: as for `aji`.
    Source: Scharr et al., 2016.
    Verified: the published leaf counts of the challenge's set A1.
    """
    found = _judged(pair)
    return len(found.predicted.labels) - len(found.true.labels)


@metric(
    better="lower",
    range=(0, math.inf),
    unit="objects",
    tasks=["instance", "panoptic"],
    default_for=["instance"],
    worst=_worst_miscount,
    ranks=False,
)
def absolute_count_difference(pair: Pair) -> float:
    """How far the number of predicted objects is from the true number (|DiC|).

    Formula: |predicted count - true count| for each image. A failed item counts as the true count, and at least 1.
    Void: as for `aji`.
    Source: Scharr et al., 2016.
    Verified: the published leaf counts of the challenge's set A1.
    """
    return abs(float(count_difference(pair)))
