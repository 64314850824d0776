"""Panoptic quality."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, TypedDict

import numpy as np

from segassay_api import Floats, Integers, Pair, Range, Score, metric
from segassay_plugins.metrics._objects.matching import matches_of
from segassay_plugins.metrics._objects.objects import ByCategory, objects_of, truth_alone


class _Counts(TypedDict):
    categories: list[int]
    sums: list[list[float]]
    """For each category: TP, FP, FN and the total IoU of the matches."""
    categorised: bool
    things: list[int] | None
    """Those of the categories that are things, if the protocol tells things from stuff."""


def _counts(
    pair: Pair, categorised: bool, matched: Integers, false: Integers, missed: Integers, iou: Floats
) -> _Counts:
    """Add up by category, given the category of each matched, false and missed object."""
    categories = np.unique(np.concatenate([matched, false, missed]))
    groups = (matched, None), (false, None), (missed, None), (matched, iou)
    sums = [np.bincount(categories.searchsorted(group), weights, len(categories)) for group, weights in groups]
    things = pair.protocol.things if categorised and pair.protocol.task == "panoptic" else None
    return {
        "categories": categories.tolist(),
        "sums": np.transpose(sums).tolist(),
        "categorised": categorised,
        "things": None if things is None else sorted(set(things).intersection(categories.tolist())),
    }


def _all_wrong(pair: Pair, *, by_category: ByCategory = True) -> _Counts:
    found = truth_alone(pair, by_category)
    true = found.true.categories
    false = true if len(true) or found.categorised else np.zeros(1, np.int64)
    return _counts(pair, found.categorised, true[:0], false, true, np.empty(0))


def _qualities(matched: float, false: float, missed: float, iou: float) -> tuple[float, float, float]:
    """PQ, SQ and RQ of one category."""
    weight = matched + (false + missed) / 2
    return iou / weight, iou / matched if matched else 0.0, matched / weight


def _means(qualities: Iterable[Sequence[float]]) -> list[float]:
    return [sum(column) / len(column) for column in zip(*qualities, strict=True)] or [math.nan] * 3


def _pool(items: Sequence[_Counts]) -> Score:
    gathered = defaultdict(list)
    for item in items:
        for category, sums in zip(item["categories"], item["sums"], strict=True):
            gathered[category].append(sums)
    totals = {category: list(map(math.fsum, zip(*gathered[category], strict=True))) for category in sorted(gathered)}
    qualities = {category: _qualities(*sums) for category, sums in totals.items()}
    value, segmentation, recognition = _means(qualities.values())
    parts = {"sq": segmentation, "rq": recognition}
    if any(item["things"] is not None for item in items):
        things = {category for item in items for category in item["things"] or ()}
        for kind, members in (("things", things), ("stuff", qualities.keys() - things)):
            means = _means(qualities[category] for category in sorted(members))
            parts.update(zip((kind, f"{kind}_sq", f"{kind}_rq"), means, strict=True))
    details = {
        outcome: int(sum(sums[place] for sums in totals.values()))
        for place, outcome in enumerate(("matched", "false", "missed"))
    }
    if not any(item["categorised"] for item in items):
        return Score(value, parts, details=details)
    classes = {category: quality[0] for category, quality in qualities.items()}
    return Score(value, parts, classes, {**details, "classes_in_mean": len(classes)})


@metric(
    better="higher",
    range=(0, 1),
    tasks=["instance", "panoptic"],
    default_for=["instance", "panoptic"],
    pool=_pool,
    worst=_all_wrong,
)
def pq(
    pair: Pair,
    *,
    iou: Annotated[float, Range(0, 1), "Two objects can match if their IoU is above this."] = 0.5,
    by_category: ByCategory = True,
) -> _Counts:
    """Panoptic quality, with its factors: segmentation quality `.sq` and recognition quality `.rq`.

    Formula: for each category over all images, SQ = Σ IoU / TP, RQ = TP / (TP + FP/2 + FN/2) and PQ = SQ × RQ, with
    matches at IoU > 0.5. Each is then averaged over the categories; `.things` and `.stuff` average one kind. In a
    failed item each true object counts as one missed and one false.
    Empty: a category without objects stays out of the means.
    Void: void pixels belong to no object, and crowds are neither matched nor missed. An unmatched prediction is
    not false if more than half of it lies on void and on the last listed crowd of its category.
    Source: Kirillov, He, Girshick, Rother and Dollár, 2019.
    Verified: a naive implementation of panopticapi's rules, StarDist's `matching`, and panoptica's published
    values for a spine scan.
    """
    found = objects_of(pair, by_category)
    cells = matches_of(pair, by_category, math.nextafter(iou, math.inf))
    false, missed = found.unmatched(cells)
    true, predicted = found.true.categories, found.predicted.categories
    matched = true[found.columns[cells]]
    return _counts(pair, found.categorised, matched, predicted[false], true[missed], found.iou[cells])
