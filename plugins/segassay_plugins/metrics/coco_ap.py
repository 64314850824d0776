"""COCO mask AP. The objects of each image are matched, and the outcomes of all images are then ranked by score."""

import logging
import math
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Annotated, Literal, TypeAlias, TypedDict

import numpy as np

from segassay_api import NO_CATEGORY, InputError, Mask, Pair, Range, Score, Segment, abbreviate, metric
from segassay_plugins._rle import rles_of, spans_of
from segassay_plugins.metrics._objects.objects import only_category
from segassay_plugins.metrics._objects.overlaps import areas_of, mostly_on_void, outside_void

_Ties: TypeAlias = Annotated[
    Literal["file", "mask"],
    "What orders an image's objects of equal score: their place in the file, as in pycocotools, or their masks.",
]
_MostDetections: TypeAlias = Annotated[
    int, Range(10), "How many of the best-scored detections count, for each image and category."
]
_PARTS = ("50", "75", "small", "medium", "large", "ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large")


class _Counts(TypedDict):
    image_id: int | str
    table: str
    """The table from `match`, in Base64. Lists would make a data set's counts huge, and pooling them slow."""
    unscored: list[int]
    """Predicted categories that are not among the protocol's classes."""
    cut_off: bool
    """The limit on detections left out some of them, in a category that has more true objects than that."""


_Object: TypeAlias = tuple[Segment, bytes, bool]
"""An object, its compressed runs outside void, and whether it lies mostly on void."""


def _objects(pair: Pair, mask: Mask, segments: Sequence[Segment], ties: str) -> list[_Object]:
    """The objects that are scored."""
    rles, excused = rles_of(mask), set[int]()
    if pair.void is not None:
        whole, rles = areas_of(rles), outside_void(rles, pair.void)
        outside = areas_of(rles)
        excused = set(compress(rles, mostly_on_void(outside, whole)))
        rles = dict(compress(rles.items(), outside))
    classes = pair.protocol.classes if mask.has_categories else {}
    objects = [
        (segment, rles[segment.label]["counts"], segment.label in excused)
        for segment in segments
        if segment.label in rles and (not classes or segment.category in classes)
    ]
    if ties == "mask":
        objects.sort(key=lambda entry: (entry[1], entry[0].area or 0, entry[0].crowd))
    return objects


def _true_objects(pair: Pair) -> Sequence[Segment]:
    """Return the objects that the truth lists. In a label image, each label but the background and void is one."""
    if pair.truth_mask.segments is not None:
        return pair.truth_mask.segments
    no_objects = (pair.protocol.background, pair.protocol.ignore)
    labels = pair.contingency.column_labels.tolist()
    return [Segment(label, NO_CATEGORY) for label in labels if label not in no_objects]


def _evaluate(pair: Pair, detections: list[_Object], ties: str, most: int) -> _Counts:
    from segassay_plugins.metrics._objects.average_precision import match

    truth = pair.truth_mask
    true = _objects(pair, truth, _true_objects(pair), ties)
    by_category = pair.protocol.categories == "match" and truth.has_categories
    if by_category and detections and not pair.prediction_mask.has_categories:
        category = only_category(pair.protocol)
        detections = [(replace(segment, category=category), runs, on_void) for segment, runs, on_void in detections]
    detections.sort(key=lambda entry: (entry[0].category if by_category else 0, -(entry[0].score or 0)))
    segments = [segment for segment, _, _ in true + detections]
    spans, firsts = spans_of([runs for _, runs, _ in true + detections], truth.shape, "A mask")
    categories = np.array([segment.category if by_category else 0 for segment in segments], np.int64)
    excused = [segment.crowd for segment, _, _ in true] + [on_void for _, _, on_void in detections]
    facts = [
        (math.nan if each.area is None else each.area, is_excused, each.score or 0)
        for each, is_excused in zip(segments, excused, strict=True)
    ]
    table = match(spans, firsts, categories, np.array(facts, np.float64).reshape(-1, 3), len(true), most)
    cut_off = len(table) < len(segments) and np.unique_counts(categories[: len(true)]).counts.max(initial=0) > most
    text = b64encode(table.astype("<i8", copy=False).tobytes()).decode()
    return {"image_id": truth.image_id or 0, "table": text, "unscored": [], "cut_off": bool(cut_off)}


def _pool(items: Sequence[_Counts]) -> Score:
    from segassay_plugins.metrics._objects.average_precision import CATEGORY, SCORE, summarise

    # Equal scores in different images go by image id, as in pycocotools, and never by the order of the items.
    ordered = sorted(items, key=lambda item: (isinstance(item["image_id"], str), item["image_id"], item["table"]))
    table = np.frombuffer(b"".join([b64decode(item["table"]) for item in ordered]), "<i8").reshape(-1, 5)
    order = np.lexsort((-table.view("<f8")[:, SCORE], table[:, CATEGORY]))
    categories, by_category, (value, *parts) = (array.tolist() for array in summarise(table.take(order, axis=0)))
    unscored = sorted({category for item in items for category in item["unscored"]})
    log = logging.getLogger("segassay")
    if unscored and len(items) > 1:  # Once for the data set, and not again for each item's row.
        log.warning(
            f"coco_ap leaves out predictions whose category is not among the classes: {abbreviate(unscored)}. "
            "If that is unexpected, check that both files number their categories alike."
        )
    details = {"classes_in_mean": len(categories), "unscored_categories": unscored}
    if cut_off := sum(item["cut_off"] for item in items):
        details["images_over_max_detections"] = cut_off
    return Score(value, dict(zip(_PARTS, parts, strict=True)), dict(zip(categories, by_category, strict=True)), details)


def _nothing_detected(pair: Pair) -> _Counts:
    return _evaluate(pair, [], "file", 100)


@metric(
    better="higher",
    range=(0, 1),
    tasks=["instance"],
    pool=_pool,
    worst=_nothing_detected,
    accepts=["labels"],
    needs=["truth", "scores"],
)
def coco_ap(pair: Pair, *, ties: _Ties = "file", max_detections: _MostDetections = 100) -> _Counts:
    """COCO mask average precision over IoU 0.5 to 0.95, with the other eleven COCO numbers as parts. It needs scores.

    Formula: the area under the precision-recall curve at 101 recall levels, from the 100 best-scored detections of
    each image and category, averaged over ten thresholds and the categories. `.50` and `.75` take one threshold;
    `.small`, `.medium` and `.large` one size; `.ar1`, `.ar10`, `.ar100` and `.ar_small` to `.ar_large` are recalls.
    For images with more than 100 objects of a category, such as cells, raise `max_detections`; `.ar100` follows it.
    Against a label image, which has no categories, all objects count as one category.
    Empty: a category without true objects stays out of the mean.
    Void: void pixels are cut out of all objects. A detection is dropped if it matches a crowd, or if it matches nothing
    and lies mostly on void.
    Source: Lin et al., 2014.
    Verified: the twelve published numbers of the COCO API's demo results, and pycocotools run on whole files.
    """
    segments = pair.prediction_mask.segments
    if segments is None or any(segment.score is None for segment in segments):
        raise InputError(
            "coco_ap ranks objects by their scores, and the prediction has objects without one. Give a COCO results "
            'file with scores, or use object_accuracy, which is the "AP" of cell imaging.'
        )
    counts = _evaluate(pair, _objects(pair, pair.prediction_mask, segments, ties), ties, max_detections)
    if pair.protocol.classes and pair.prediction_mask.has_categories:
        counts["unscored"] = sorted({segment.category for segment in segments} - pair.protocol.classes.keys())
    return counts
