"""Split, merged, missed and false objects: how many there are of each size, and what they take from PQ."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired, TypeAlias, TypedDict

import numpy as np

from segassay_api import Integers, Pair, Score, metric
from segassay_plugins.metrics._error_kinds import groups
from segassay_plugins.metrics._error_kinds.groups import KINDS, Groups
from segassay_plugins.metrics._objects.objects import ByCategory, Objects, objects_of, truth_alone

_Rule: TypeAlias = Annotated[Literal["groups", "deepcell", "caicedo"], "Whose definition of the kinds to follow."]
_Events: TypeAlias = list[tuple[str, int, int]]
"""A kind, a size class and how often they occur together."""
_ERRORS = KINDS[1:]
_LOSSES = ("outline", *_ERRORS)
"""All that a matched object can lose lies in its outline."""
_CAICEDO_TOUCH, _CAICEDO_MATCH = 0.1, 0.7


class _Counts(TypedDict):
    rows: list[list[Any]]
    """A category (None if there are none), a kind and a size class; then its true objects, its predicted objects and
    the total IoU of its matches."""
    places: NotRequired[list[dict[str, Any]]]


def _size_classes(areas: Integers) -> Integers:
    """Round each area down to a power of two: an object of 40 pixels is in the class 32."""
    return np.asarray(2 ** (np.frexp(areas)[1].astype(np.int64) - 1))


def _events(areas: Mapping[str, Integers]) -> _Events:
    return [
        (kind, size, count)
        for kind, of_kind in areas.items()
        for size, count in Counter(_size_classes(of_kind).tolist()).items()
    ]


def _group_events(found: Groups) -> _Events:
    """A split, a merge or a tangle counts once, with the size of its smallest true object."""
    areas, kinds = found.objects.true.areas, found.true_kinds
    by_size = np.argsort(areas, kind="stable")
    stands_for_group = np.isin(kinds, [groups.MATCHED, groups.MISSED])
    stands_for_group[by_size[np.unique(found.of_true[by_size], return_index=True)[1]]] = True
    events = {name: areas[stands_for_group & (kinds == kind)] for kind, name in enumerate(KINDS)}
    return _events(events | {"false": found.objects.predicted.areas[found.predicted_kinds == groups.FALSE]})


def _caicedo_events(found: Objects) -> _Events:
    true, predicted, touching = found.true.areas, found.predicted.areas, found.iou > _CAICEDO_TOUCH
    false, missed = found.unmatched(np.flatnonzero(found.iou > _CAICEDO_MATCH))
    is_split = np.bincount(found.columns[touching], minlength=len(true)) > 1
    is_merged = np.bincount(found.rows[touching], minlength=len(predicted)) > 1
    of_true = {"matched": true[~missed], "split": true[is_split], "missed": true[missed]}
    return _events(of_true | {"merged": predicted[is_merged], "false": predicted[false]})


def _all_missed(pair: Pair, *, by_category: ByCategory = True) -> _Events:
    areas = truth_alone(pair, by_category).true.areas
    return _events({"missed": areas, "false": areas})


def _pool_events(items: Sequence[_Events]) -> Score:
    by_size: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for events in items:
        for kind, size, count in events:
            by_size[size][kind] += count
    totals = sum(by_size.values(), Counter[str]())
    sizes = [
        {"from_pixels": size, "to_pixels": 2 * size - 1, **{kind: by_size[size][kind] for kind in KINDS}}
        for size in sorted(by_size)
    ]
    return Score(
        sum(totals[kind] for kind in _ERRORS), {kind: totals[kind] for kind in KINDS}, details={"sizes": sizes}
    )


@metric(
    better="lower",
    range=(0, math.inf),
    tasks=["instance", "panoptic"],
    pool=_pool_events,
    worst=_all_missed,
    neutral_parts=["matched"],
    accepts=["labels"],
    ranks=False,
)
def object_errors(pair: Pair, *, rule: _Rule = "groups", by_category: ByCategory = True) -> _Events:
    """The number of errors, with `.split`, `.merged`, `.missed`, `.false` and more. The JSON output has them by size.

    Formula: `groups` links two objects if more than half of either lies in the other, or if neither has a match at
    IoU > 0.5 and their IoU is at least 0.1. A group is `matched` if all of its objects are. Otherwise one true object
    with several predicted ones is `split`, the reverse `merged`, several of each `tangled`, and one of each
    `misdrawn`. A lone object is `missed` or `false`, and two that would match but for their categories are
    `wrong_class`. `deepcell` first sets aside the pairs with IoU > 0.6, and counts a misdrawn object as missed and
    false; its catastrophes are `tangled`, and unlike in DeepCell they are not correct as well. For `caicedo`, an
    object with IoU > 0.1 to several others is a split or a merge, and one without IoU > 0.7 to any is missed or false.
    In a failed item each true object counts as one missed and one false.
    Void: an unmatched prediction that lies mostly on void or a crowd is not false.
    Source: Caicedo et al., 2019; the `ObjectMetrics` of DeepCell.
    Verified: DeepCell's counts on a U-Net's nuclei, and a naive implementation.
    """
    if rule == "caicedo":
        return _caicedo_events(objects_of(pair, by_category))
    return _group_events((groups.groups_of if rule == "groups" else groups.deepcell_groups)(pair, by_category))


def _rows(found: Groups) -> list[list[Any]]:
    objects = found.objects
    iou = np.zeros(len(objects.true.labels))
    iou[objects.columns[found.matches]] = objects.iou[found.matches]
    sums: defaultdict[tuple[int, int, int], list[float]] = defaultdict(lambda: [0, 0, 0.0])
    for place, (side, kinds) in enumerate(
        [(objects.true, found.true_kinds), (objects.predicted, found.predicted_kinds)]
    ):
        keys = zip(side.categories.tolist(), kinds.tolist(), _size_classes(side.areas).tolist(), strict=True)
        overlaps = [0.0] * len(kinds) if place else iou.tolist()
        for key, overlap in zip(keys, overlaps, strict=True):
            sums[key][place] += 1
            sums[key][2] += overlap
    return [
        [category if objects.categorised else None, _LOSSES[kind], size, *numbers]
        for (category, kind, size), numbers in sorted(sums.items())
    ]


def _all_wrong(pair: Pair, *, by_category: ByCategory = True) -> _Counts:
    found = truth_alone(pair, by_category)
    true = Counter(zip(found.true.categories.tolist(), _size_classes(found.true.areas).tolist(), strict=True))
    rows: list[list[Any]] = []
    for (category, size), count in true.items():
        key = category if found.categorised else None
        rows += [[key, "missed", size, count, 0, 0.0], [key, "false", size, 0, count, 0.0]]
    return {"rows": rows if rows or found.categorised else [[None, "false", 1, 0, 1, 0.0]]}


def _pool_losses(items: Sequence[_Counts]) -> Score:
    weights: defaultdict[int | None, float] = defaultdict(float)
    lost: defaultdict[tuple[int | None, str], list[float]] = defaultdict(list)
    for item in items:
        for category, kind, _, true, predicted, iou in item["rows"]:
            weights[category] += (true + predicted) / 2
            lost[category, kind].append((true + predicted) / 2 - iou)
    if not weights:
        return Score(math.nan, dict.fromkeys(_LOSSES, math.nan))
    shares = {(key, kind): math.fsum(lost[key, kind]) / weight for key, weight in weights.items() for kind in _LOSSES}
    parts = {kind: math.fsum(shares[key, kind] for key in weights) / len(weights) for kind in _LOSSES}
    classes = {key: math.fsum(shares[key, kind] for kind in _LOSSES) for key in weights if key is not None}
    details = {"rows": items[0]["places"]} if len(items) == 1 and "places" in items[0] else {}
    return Score(math.fsum(parts.values()), parts, classes, details)


@metric(
    better="lower",
    range=(0, 1),
    tasks=["instance", "panoptic"],
    pool=_pool_losses,
    worst=_all_wrong,
    accepts=["labels"],
    ranks=False,
)
def pq_errors(
    pair: Pair,
    *,
    by_category: ByCategory = True,
    locate: Annotated[bool, "List the labels of the objects of each kind in each item's JSON output."] = False,
) -> _Counts:
    """1 − PQ, split by the kinds of `object_errors`. `.outline` is what the matched objects lose.

    Formula: each object weighs 1/2, and each match earns its IoU. A kind's part is its weight less its earnings,
    divided by the weight of all objects of the category, and averaged over the categories. The parts add up to
    1 − `pq`. In a failed item each true object counts as one missed and one false.
    Empty: a category without objects stays out of the means.
    Void: as for `pq`.
    Source: Kirillov, He, Girshick, Rother and Dollár, 2019, for PQ; the split is segassay's own.
    Verified: `pq`, and planted errors.
    """
    found = groups.groups_of(pair, by_category)
    if not locate:
        return {"rows": _rows(found)}
    true, predicted = found.objects.true.labels, found.objects.predicted.labels
    places = [
        {"kind": name, "true": true[found.true_kinds == kind], "predicted": predicted[found.predicted_kinds == kind]}
        for kind, name in enumerate(_LOSSES)
    ]
    return {"rows": _rows(found), "places": places}
