"""COCO mask AP. pycocotools matches the objects of each image, and later accumulates the outcomes."""

import io
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

import numpy as np

from segassay_api import NO_CATEGORY, InputError, Mask, Pair, Score, Segment, abbreviate, metric
from segassay_plugins._rle import pycocotools, rles_of

_Ties: TypeAlias = Annotated[
    Literal["file", "mask"],
    "What orders an image's objects of equal score: their place in the file, as in pycocotools, or their masks.",
]
_Annotation: TypeAlias = dict[str, Any]

_PARTS = ("50", "75", "small", "medium", "large", "ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large")
_SIZES, _THRESHOLDS = 4, 10
_MATCHED, _IGNORED, _ZERO = 1, 2, ord("0")


class _Category(TypedDict):
    scores: list[float]
    outcomes: str
    """One digit for each size range, threshold and detection. Lists would make a data set's counts huge."""
    true: list[int]
    """For each size range, the true objects that count."""


class _Counts(TypedDict):
    image_id: int | str
    categories: dict[str, _Category]
    unscored: list[int]
    """Predicted categories that are not among the protocol's classes."""


def _annotations(pair: Pair, mask: Mask, segments: Sequence[Segment], ties: str) -> list[_Annotation]:
    rles, area_of = rles_of(mask), pycocotools("mask").area
    by_category = pair.protocol.categories == "match" and pair.truth_mask.has_categories
    classes = pair.protocol.classes if mask.has_categories else {}
    annotations: list[_Annotation] = [
        {
            "image_id": 0,
            "category_id": segment.category if by_category else 0,
            "segmentation": rles[segment.label],
            "area": int(area_of(rles[segment.label])) if segment.area is None else segment.area,
            "iscrowd": segment.crowd,
            "score": segment.score,
        }
        for segment in segments
        if segment.label in rles and (not classes or segment.category in classes)
    ]
    if ties == "mask":
        annotations.sort(key=lambda entry: (entry["segmentation"]["counts"], entry["area"], entry["iscrowd"]))
    # pycocotools reads an id of 0 as "no match".
    return [{**annotation, "id": number} for number, annotation in enumerate(annotations, 1)]


def _true_objects(pair: Pair) -> Sequence[Segment]:
    """Return the objects that the truth lists. In a label image, each label but the background and void is one."""
    if pair.truth_mask.segments is not None:
        return pair.truth_mask.segments
    no_objects = (pair.protocol.background, pair.protocol.ignore)
    labels = pair.contingency.column_labels.tolist()
    return [Segment(label, NO_CATEGORY) for label in labels if label not in no_objects]


def _evaluate(pair: Pair, detections: list[_Annotation], ties: str) -> _Counts:
    truth = pair.truth_mask
    true = _annotations(pair, truth, _true_objects(pair), ties)
    categories = sorted({annotation["category_id"] for annotation in true + detections})
    height, width = truth.shape
    shared = {"images": [{"id": 0, "height": height, "width": width}], "categories": [{"id": c} for c in categories]}
    indexes = [pycocotools("coco").COCO() for _ in range(2)]
    with redirect_stdout(io.StringIO()):
        for index, annotations in zip(indexes, (true, detections), strict=True):
            index.dataset = {**shared, "annotations": annotations}
            index.createIndex()
        evaluation = pycocotools("cocoeval").COCOeval(*indexes, "segm")
        evaluation.evaluate()
    packed = {str(c): _pack(evaluation.evalImgs[k * _SIZES : (k + 1) * _SIZES]) for k, c in enumerate(categories)}
    return {"image_id": truth.image_id or 0, "categories": packed, "unscored": []}


def _pack(sizes: Sequence[Mapping[str, Any]]) -> _Category:
    digits = [_ZERO + _MATCHED * (size["dtMatches"] > 0) + _IGNORED * size["dtIgnore"] for size in sizes]
    return {
        "scores": sizes[0]["dtScores"],
        "outcomes": np.array(digits, np.uint8).tobytes().decode(),
        "true": [int((size["gtIgnore"] == 0).sum()) for size in sizes],
    }


def _unpack(category: _Category | None, size: int) -> dict[str, Any] | None:
    if category is None:
        return None
    digits = np.frombuffer(category["outcomes"].encode(), np.uint8).reshape(_SIZES, _THRESHOLDS, -1)[size]
    return {
        "dtScores": category["scores"],
        "dtMatches": digits & _MATCHED,
        "dtIgnore": digits & _IGNORED,
        "gtIgnore": np.zeros(category["true"][size]),
    }


def _pool(items: Sequence[_Counts]) -> Score:
    # Equal scores in different images go by image id, as in pycocotools, and never by the order of the items.
    ordered = sorted(items, key=lambda item: (isinstance(item["image_id"], str), item["image_id"], repr(item)))
    images = [item["categories"] for item in ordered]
    categories = sorted({int(name) for image in images for name, counts in image.items() if counts["true"][0]})
    unscored = sorted({category for item in items for category in item["unscored"]})
    details = {"classes_in_mean": len(categories), "unscored_categories": unscored}
    if unscored and len(items) > 1:  # Once for the data set, and not again for each item's row.
        logging.getLogger("segassay").warning(
            f"coco_ap leaves out predictions whose category is not among the classes: {abbreviate(unscored)}. "
            "If that is unexpected, check that both files number their categories alike."
        )
    if not categories:
        return Score(math.nan, dict.fromkeys(_PARTS, math.nan), details=details)
    evaluation = pycocotools("cocoeval").COCOeval(iouType="segm")
    evaluation.params.imgIds, evaluation.params.catIds = list(range(len(images))), categories
    evaluation._paramsEval = evaluation.params
    evaluation.evalImgs = [
        _unpack(image.get(name), size) for name in map(str, categories) for size in range(_SIZES) for image in images
    ]
    with redirect_stdout(io.StringIO()):
        evaluation.accumulate()
        evaluation.summarize()
    value, *parts = np.where(evaluation.stats < 0, np.nan, evaluation.stats).tolist()
    by_category = evaluation.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))
    return Score(
        value,
        dict(zip(_PARTS, parts, strict=True)),
        dict(zip(categories, by_category.tolist(), strict=True)),
        details,
    )


def _nothing_detected(pair: Pair) -> _Counts:
    return _evaluate(pair, [], "file")


@metric(
    better="higher",
    range=(0, 1),
    tasks=["instance"],
    pool=_pool,
    worst=_nothing_detected,
    accepts=["labels"],
    needs=["truth", "scores"],
)
def coco_ap(pair: Pair, *, ties: _Ties = "file") -> _Counts:
    """COCO mask average precision over IoU 0.5 to 0.95, with the other eleven COCO numbers as parts. It needs scores.

    Formula: the area under the precision-recall curve at 101 recall levels, from the 100 best-scored detections of
    each image and category, averaged over ten thresholds and the categories. `.50` and `.75` take one threshold;
    `.small`, `.medium` and `.large` one size; `.ar1`, `.ar10`, `.ar100` and `.ar_small` to `.ar_large` are recalls.
    Against a label image, which has no categories, all objects count as one category.
    Empty: a category without true objects stays out of the mean.
    Void: a detection that matches a crowd is dropped. Void pixels get no special treatment.
    Source: Lin et al., 2014, computed by pycocotools.
    Verified: the twelve published numbers of the COCO API's demo results, and pycocotools run on whole files.
    """
    segments = pair.prediction_mask.segments
    if segments is None or any(segment.score is None for segment in segments):
        raise InputError(
            "coco_ap ranks objects by their scores, and the prediction has objects without one. Give a COCO results "
            'file with scores, or use object_accuracy, which is the "AP" of cell imaging.'
        )
    counts = _evaluate(pair, _annotations(pair, pair.prediction_mask, segments, ties), ties)
    if pair.protocol.classes:
        counts["unscored"] = sorted({segment.category for segment in segments} - pair.protocol.classes.keys())
    return counts
