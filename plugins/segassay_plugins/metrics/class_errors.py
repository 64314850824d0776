"""The missing IoU of each class, split into boundary, extent and segment errors."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, NotRequired, TypeAlias, TypedDict

from segassay_api import ClassKey, Pair, Range, Score, metric
from segassay_plugins.metrics.semantic import scored_classes

_KINDS = ("boundary", "extent", "segment")
_FOREGROUND = 1
_Background: TypeAlias = Annotated[bool, "The background is a class, as for `miou`; or it is not, as for `jaccard`."]


class _Counts(TypedDict):
    rows: list[list[Any]]
    """For each class: its key, its true positives, its false pixels of each kind and its missed ones."""
    places: NotRequired[list[dict[str, Any]]]


def _classes(pair: Pair, background: bool) -> Sequence[ClassKey | None]:
    """Return the classes of `miou`, or those of the binary metrics. None stands for the foreground."""
    if pair.protocol.task != "semantic":
        return [None]
    return scored_classes(pair) if background else pair.classes


def _all_missed(pair: Pair, *, background: _Background = True) -> _Counts:
    itself, rows = Pair(pair.truth_mask, pair.truth_mask, pair.protocol), []
    for key in _classes(itself, background):
        pixels = (itself if key is None else itself.of_class(key)).overlap.true_positives
        rows.append([_FOREGROUND if key is None else key, 0, 0, 0, 0, 0, 0, pixels])
    return {"rows": rows}


def _shares(hits: int, *errors: int) -> dict[str, float]:
    boundary, extent, segment = (false + missed for false, missed in zip(errors[:3], errors[3:], strict=True))
    union = hits + boundary + extent + segment
    return {
        "boundary": boundary / union,
        "extent": extent / union,
        "segment": segment / union,
        "boundary_renormalised": boundary / (hits + boundary) if hits else math.nan,
        "extent_renormalised": extent / (hits + boundary + extent) if hits else math.nan,
    }


def _mean(values: Sequence[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return math.fsum(defined) / len(defined) if defined else math.nan


def _pool(items: Sequence[_Counts]) -> Score:
    gathered = defaultdict(list)
    for item in items:
        for key, *pixels in item["rows"]:
            gathered[key].append(pixels)
    totals = {key: [sum(column) for column in zip(*rows, strict=True)] for key, rows in gathered.items()}
    shares = {key: _shares(*pixels) for key, pixels in totals.items() if any(pixels)}
    losses = {key: sum(share[kind] for kind in _KINDS) for key, share in shares.items()}
    parts = {part: _mean([share[part] for share in shares.values()]) for part in _shares(1, 0, 0, 0, 0, 0, 0)}
    by_class = [
        {"class": key, "right": totals[key][0], "false": totals[key][1:4], "missed": totals[key][4:], **share}
        for key, share in shares.items()
    ]
    details: dict[str, Any] = {"classes": by_class}
    if len(items) == 1 and "places" in items[0]:
        details["rows"] = items[0]["places"]
    return Score(_mean(list(losses.values())), parts, losses, details)


@metric(
    better="lower",
    range=(0, 1),
    tasks=["semantic", "binary"],
    pool=_pool,
    worst=_all_missed,
    accepts=["labels"],
    ranks=False,
)
def iou_errors(
    pair: Pair,
    *,
    width: Annotated[float, Range(0, 0.1, open=True), "A boundary's width, as a share of the diagonal."] = 0.01,
    background: _Background = True,
    locate: Annotated[bool, "List the runs of pixels of each kind in each item's JSON output."] = False,
) -> _Counts:
    """1 − mIoU, split into `.boundary`, `.extent` and `.segment` errors. A binary task has the foreground alone.

    Formula: d is `width` times the diagonal, rounded to whole steps of the finest spacing and at least one. A wrong
    pixel within d of both a TP and a TN of its class is a seed. A connected stretch of wrong pixels within d of a seed
    is a boundary error if it touches both a TP and a TN. Any other wrong pixel is an extent error if its connected
    piece of S (if false) or G (if missed) holds a TP, and else a segment error. Each kind is summed over all images,
    divided by the class's union and averaged over the classes. `.boundary_renormalised` is E_b / (TP + E_b), and
    `.extent_renormalised` is E_e / (TP + E_b + E_e). In a failed item all true pixels are missed segments.
    Empty: a class in neither map stays out of the means.
    Void: while errors are sorted, a void pixel is not of the class in G. It is never counted.
    Source: Bernhard, Amoroso, Kindermann, Baraldi, Cucchiara, Tresp and Schubert, 2024.
    Verified: the authors' `beyond-iou` on PASCAL VOC, and a naive implementation in two and three dimensions.
    """
    from segassay_plugins.metrics._error_kinds.pixels import flat_runs, sort_errors
    from segassay_plugins.metrics._error_kinds.run_sets import area

    classes, rows, places = _classes(pair, background), [], []
    for key, (runs, false, missed) in zip(classes, sort_errors(pair, classes, width), strict=True):
        name, errors = _FOREGROUND if key is None else key, [area(part) for part in (*false, *missed)]
        rows.append([name, area(runs.truth) - sum(errors[3:]), *errors])
        for side, parts in (("false", false), ("missed", missed)) if locate else ():
            for kind, part in zip(_KINDS, parts, strict=True):
                place = {"runs": flat_runs(part, runs.shape), "order": "F" if runs.transposed else "C"}
                places.append({"class": name, "side": side, "kind": kind, **place})
    return {"rows": rows, "places": places} if locate else {"rows": rows}
