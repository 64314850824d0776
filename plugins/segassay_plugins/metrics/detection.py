"""Objects counted as matched, false or missed. No confidence scores are involved; `coco_ap` ranks by those."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, TypeAlias

import numpy as np

from segassay_api import InputError, Metric, Pair, Range, Score, metric
from segassay_plugins.metrics._objects.matching import LowestIou, matches_of
from segassay_plugins.metrics._objects.objects import ByCategory, objects_of, truth_alone

_UpTo: TypeAlias = Annotated[float | None, Range(0, 1), "Average over the thresholds from `iou` up to this one."]
_Step: TypeAlias = Annotated[float, Range(0.001, 1), "The distance between those thresholds."]
_PerImage: TypeAlias = Annotated[bool, "Average the images' values, in place of adding up their counts."]

_Tally: TypeAlias = list[list[int]]
"""For each threshold: the matched, false and missed objects."""

_OUTCOMES = ("matched", "false", "missed")


def _thresholds(iou: float, up_to: float | None, step: float) -> list[float]:
    if up_to is None:
        return [iou]
    if up_to < iou:
        raise InputError(f"up_to={up_to:g} is below iou={iou:g}. Thresholds rise from iou to up_to.")
    # Unrounded, 0.5 + 7 × 0.05 would lie just above an IoU of 17/20.
    return [round(iou + k * step, 12) for k in range(int(round((up_to - iou) / step, 9)) + 1)]


def _tally(pair: Pair, by_category: bool, thresholds: Sequence[float]) -> _Tally:
    found = objects_of(pair, by_category)
    matches = (matches_of(pair, by_category, threshold) for threshold in thresholds)
    return [[len(cells), *(int(np.count_nonzero(side)) for side in found.unmatched(cells))] for cells in matches]


def _all_wrong(pair: Pair, *, iou: LowestIou = 0.5, up_to: _UpTo = None, step: _Step = 0.05) -> _Tally:
    true = len(truth_alone(pair, False).true.labels)
    return [[0, max(true, 1), true] for _ in _thresholds(iou, up_to, step)]


def _matched_share(
    false_weight: float, missed_weight: float, default: bool = True
) -> Callable[[Callable[..., _Tally]], Metric]:
    """Declare a metric of the form TP / (TP + `false_weight` FP + `missed_weight` FN)."""

    def share(tally: _Tally) -> float:
        shares = [
            matched / (matched + false_weight * false + missed_weight * missed) if matched else 0.0
            for matched, false, missed in tally
            if matched or false or missed
        ]
        return sum(shares) / len(shares) if shares else math.nan

    def pool(
        items: Sequence[_Tally],
        *,
        iou: LowestIou = 0.5,
        up_to: _UpTo = None,
        step: _Step = 0.05,
        per_image: _PerImage = False,
    ) -> Score:
        thresholds = _thresholds(iou, up_to, step)
        total = np.array(items, np.int64).reshape(-1, len(thresholds), 3).sum(axis=0)
        values = [value for value in map(share, items if per_image else [total.tolist()]) if not math.isnan(value)]
        details = {"iou": thresholds, **dict(zip(_OUTCOMES, total.T.tolist(), strict=True))}
        return Score(math.fsum(values) / len(values) if values else math.nan, details=details)

    return metric(
        better="higher",
        range=(0, 1),
        tasks=["instance", "panoptic"],
        default_for=["instance"] if default else [],
        pool=pool,
        worst=_all_wrong,
        ranks=bool(false_weight and missed_weight),
    )


@_matched_share(false_weight=0.5, missed_weight=0.5)
def object_f1(
    pair: Pair, *, iou: LowestIou = 0.5, up_to: _UpTo = None, step: _Step = 0.05, by_category: ByCategory = True
) -> _Tally:
    """F1 score of the objects, matched one to one at an IoU threshold or averaged over several.

    Formula: 2TP / (2TP + FP + FN), where TP is the largest possible number of pairs with IoU ≥ `iou`. In a failed
    item each true object counts as one missed and one false.
    Empty: undefined if neither mask has an object, and 0 if only one has.
    Void: void pixels belong to no object. An unmatched prediction that lies mostly on void or a crowd is not false.
    Source: Schmidt, Weigert, Broaddus and Myers, 2018.
    Verified: StarDist's `matching` and `matching_dataset`.
    """
    return _tally(pair, by_category, _thresholds(iou, up_to, step))


@_matched_share(false_weight=1, missed_weight=0)
def object_precision(
    pair: Pair, *, iou: LowestIou = 0.5, up_to: _UpTo = None, step: _Step = 0.05, by_category: ByCategory = True
) -> _Tally:
    """Share of the predicted objects that match a true one.

    Formula: TP / (TP + FP), matched as for `object_f1`.
    Empty: as for `object_f1`.
    Void: as for `object_f1`.
    Source: Schmidt, Weigert, Broaddus and Myers, 2018.
    Verified: StarDist's `matching` and `matching_dataset`.
    """
    return _tally(pair, by_category, _thresholds(iou, up_to, step))


@_matched_share(false_weight=0, missed_weight=1)
def object_recall(
    pair: Pair, *, iou: LowestIou = 0.5, up_to: _UpTo = None, step: _Step = 0.05, by_category: ByCategory = True
) -> _Tally:
    """Share of the true objects that match a predicted one.

    Formula: TP / (TP + FN), matched as for `object_f1`.
    Empty: as for `object_f1`.
    Void: as for `object_f1`.
    Source: Schmidt, Weigert, Broaddus and Myers, 2018.
    Verified: StarDist's `matching` and `matching_dataset`.
    """
    return _tally(pair, by_category, _thresholds(iou, up_to, step))


@_matched_share(false_weight=1, missed_weight=1, default=False)
def object_accuracy(
    pair: Pair, *, iou: LowestIou = 0.5, up_to: _UpTo = None, step: _Step = 0.05, by_category: ByCategory = True
) -> _Tally:
    """Matches among all matched, false and missed objects. Cell imaging calls this "AP", but it is not `coco_ap`.

    Formula: TP / (TP + FP + FN), matched as for `object_f1`.
    Empty: as for `object_f1`.
    Void: as for `object_f1`.
    Source: Schmidt, Weigert, Broaddus and Myers, 2018.
    Verified: `accuracy` in StarDist's `matching` and `matching_dataset`.
    """
    return _tally(pair, by_category, _thresholds(iou, up_to, step))
