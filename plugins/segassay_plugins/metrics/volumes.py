"""Precision and recall of a clip's regions, taken as volumes in space and time."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np

from segassay_api import Clip, Contingency, Metric, intermediate, metric

_Unlabelled: TypeAlias = Annotated[int | None, "A predicted label that is no volume. VSB100 takes 0."]
_Share: TypeAlias = tuple[int, int]


@intermediate
def _overlaps(clip: Clip) -> Contingency:
    tables: list[Contingency] = []
    for number in clip.truth.numbers:
        tables.append(clip.pair(number).contingency)
        # Adding up tables of like size keeps the time near linear, even if every frame has new labels.
        while len(tables) > 1 and 2 * len(tables[-1].counts) >= len(tables[-2].counts):
            tables[-2:] = [_added(tables[-2:])]
    return _added(tables)


def _added(tables: Sequence[Contingency]) -> Contingency:
    predicted, true, counts = np.hstack([(table.predicted, table.true, table.counts) for table in tables])
    return Contingency(predicted[true >= 0], true[true >= 0], counts[true >= 0])


def _labelled(clip: Clip, unlabelled: int | None) -> Contingency:
    table = _overlaps(clip)
    kept = table.predicted != unlabelled
    return Contingency(table.predicted[kept], table.true[kept], table.counts[kept])


def _pool(shares: Sequence[_Share]) -> float:
    found, possible = map(sum, zip(*shares, strict=True))
    return found / possible if possible else math.nan


def _volume_metric(possible: Callable[[Contingency], int]) -> Callable[[Callable[..., Any]], Metric]:
    def worst(clip: Clip) -> _Share:
        return 0, possible(_overlaps(Clip(clip.truth, clip.truth, clip.protocol)))

    return metric(better="higher", range=(0, 1), tasks=["video"], pool=_pool, worst=worst, ranks=False)


def _outside_largest(table: Contingency) -> int:
    return table.total - int(table.column_sums.max(initial=0))


def _beyond_one_each(table: Contingency) -> int:
    return table.total - len(table.column_sums)


@_volume_metric(_outside_largest)
def volume_precision(clip: Clip, *, unlabelled: _Unlabelled = None) -> _Share:
    """How far each predicted volume stays inside one true volume. One volume for the whole clip scores 0.

    Formula: (Σᵢ maxⱼ nᵢⱼ − m) / (N − m) over the annotated frames, where m is the largest true volume. Both sums
    run over all clips. Unlabelled pixels take no part.
    Empty: undefined if the truth is a single volume.
    Void: negative true labels are void too.
    Source: Galasso, Nagaraja, Cárdenas, Brox and Schiele, 2013.
    Verified: a naive implementation.
    """
    table = _labelled(clip, unlabelled)
    possible = _outside_largest(table)
    return int(table.row_max.sum()) - (table.total - possible), possible


@_volume_metric(_beyond_one_each)
def volume_recall(clip: Clip, *, unlabelled: _Unlabelled = None) -> _Share:
    """How much of each true volume a single predicted one covers. A volume for each pixel scores 0.

    Formula: (Σⱼ maxᵢ nᵢⱼ − V) / (N − V) over the annotated frames, for V true volumes. Both sums run over all
    clips. Unlabelled pixels count in N alone.
    Void: negative true labels are void too.
    Source: Galasso, Nagaraja, Cárdenas, Brox and Schiele, 2013.
    Verified: a naive implementation.
    """
    table = _labelled(clip, unlabelled)
    volumes = len(table.column_sums)
    return int(table.column_max.sum()) - volumes, _overlaps(clip).total - volumes
