"""A table with one row for each object."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from segassay_api import Integers, Pair, Score, metric
from segassay_plugins.metrics._objects.matching import LowestIou, matches_of
from segassay_plugins.metrics._objects.objects import ByCategory, Objects, objects_of, truth_alone

_Columns: TypeAlias = dict[str, list[Any]]


def _columns(found: Objects, cells: Integers) -> _Columns:
    """The matches, then the missed true objects, then the other predicted ones."""
    false, is_missed = found.unmatched(cells)
    is_left = np.ones_like(false)
    is_left[found.rows[cells]] = False
    missed, left = np.flatnonzero(is_missed), np.flatnonzero(is_left)
    true, predicted = np.concatenate([found.columns[cells], missed]), found.rows[cells]

    def of_true(values: Integers) -> list[Any]:
        return [*values[true].tolist(), *[None] * len(left)]

    def of_predicted(values: Integers) -> list[Any]:
        return [*values[predicted].tolist(), *[None] * len(missed), *values[left].tolist()]

    others = np.where(false[left], "false", "ignored").tolist()
    columns = {
        "status": ["matched"] * len(cells) + ["missed"] * len(missed) + others,
        "true": of_true(found.true.labels),
        "predicted": of_predicted(found.predicted.labels),
        "iou": found.iou[cells].tolist() + [None] * (len(missed) + len(left)),
        "true_pixels": of_true(found.true.areas),
        "predicted_pixels": of_predicted(found.predicted.areas),
    }
    if found.categorised:
        columns["category"] = found.true.categories[true].tolist() + found.predicted.categories[left].tolist()
    return columns


def _all_missed(pair: Pair, *, by_category: ByCategory = True) -> _Columns:
    return _columns(truth_alone(pair, by_category), np.empty(0, np.int64))


def _pool(items: Sequence[_Columns]) -> Score:
    statuses = Counter(status for columns in items for status in columns["status"])
    details = {}
    if len(items) == 1:
        details["rows"] = [dict(zip(items[0], row, strict=True)) for row in zip(*items[0].values(), strict=True)]
    parts = {status: statuses[status] for status in ("false", "missed")}
    return Score(statuses["matched"], parts, details=details)


@metric(
    better="higher",
    range=(0, np.inf),
    tasks=["instance", "panoptic"],
    pool=_pool,
    worst=_all_missed,
    lower_parts=["false", "missed"],
    ranks=False,
)
def objects(pair: Pair, *, iou: LowestIou = 0.5, by_category: ByCategory = True) -> _Columns:
    """The number of matched objects, with the false and the missed. Each item's JSON output has a row for each object.

    Formula: matched as for `object_f1`. A row has the status, both labels and areas, the IoU and any category.
    Void: an unmatched prediction that lies mostly on void or a crowd is "ignored". One wholly on void has no row.
    Source: common use.
    Verified: the pairs of StarDist's `matching`, and panoptica's published IoUs for a spine scan.
    """
    return _columns(objects_of(pair, by_category), matches_of(pair, by_category, iou))
