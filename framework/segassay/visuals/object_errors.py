"""The error map of an instance or panoptic task: which objects match, and which are missed or false."""

import math
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from segassay import views
from segassay.registry.binding import bind_spec
from segassay.registry.registry import Registry
from segassay.visuals.errors import ErrorMap, blank_labels, looked_up
from segassay.visuals.focus import Focus
from segassay_api import Bools, Integers, Labels, Mask, Metric, Pair

_USUAL_IOU = 0.5
_LEGEND = {
    "right background": views.CLASS_LEGEND["right background"],
    "right": views.CLASS_LEGEND["right"],
    "missed": views.BLUE,
    "false": views.VERMILION,
    "missed and false": views.YELLOW,
    "missed part": views.SKY,
    "false part": views.PEACH,
    "wrong object": views.PINK,
    "void": views.CLASS_LEGEND["void"],
    "not scored": views.PALE,
}


class _Cover(NamedTuple):
    """What lies on each pixel. Several may, where objects overlap."""

    missed: Bools
    false: Bools
    right: Bools
    missed_part: Bools
    false_part: Bools
    unscored: Bools


class ObjectErrors(ErrorMap):
    """Objects as the metric `objects` matches them, at the threshold of the metric in focus."""

    legend = _LEGEND
    partners: dict[int, int]

    def __init__(self, registry: Registry, pair: Pair, focus: Focus) -> None:
        iou = focus.setting("iou", _USUAL_IOU)
        strict = focus.metric is not None and focus.metric.plugin.name == "pq"  # Its matches lie above the threshold.
        settings = {
            "iou": math.nextafter(iou, 1) if strict else iou,
            "by_category": focus.setting("by_category", pair.prediction_mask.segments is not None),
        }
        matching = Focus(bind_spec(registry, Metric, "objects", settings))
        assert matching.metric
        rows = matching.pooled([matching.metric.main(pair)]).details["rows"]
        if focus.label is not None:
            rows = [row for row in rows if row.get("category", focus.label) == focus.label]
        self.partners = {row["predicted"]: row["true"] for row in rows if row["status"] == "matched"}
        self.missed = [row["true"] for row in rows if row["status"] == "missed"]
        self.false = [row["predicted"] for row in rows if row["status"] == "false"]
        self.remark = f"Objects match {'above' if strict else 'from'} an IoU of {iou:g}."
        protocol = pair.protocol
        self._predicted_blanks = blank_labels(pair.prediction_mask, protocol.prediction_background, protocol.ignore)
        self._true_blanks = blank_labels(pair.truth_mask, protocol.background, protocol.ignore)

    def classify(self, predicted: Integers, true: Integers) -> Labels:
        has_match, is_found = np.isin(predicted, list(self.partners)), np.isin(true, list(self.partners.values()))
        right = has_match & (looked_up(self.partners, predicted) == true)
        anything = ~np.isin(predicted, self._predicted_blanks) | ~np.isin(true, self._true_blanks)
        missed, false = np.isin(true, self.missed), np.isin(predicted, self.false)
        return self._codes_of(_Cover(missed, false, right, is_found & ~right, has_match & ~right, anything))

    def codes(self, prediction: Mask, truth: Mask) -> Labels:
        if not any(segment.rle for mask in (prediction, truth) for segment in mask.segments or ()):
            return super().codes(prediction, truth)
        codes = self._codes_of(self._overlapping(prediction, truth))
        if truth.void is not None:
            codes[truth.void] = self.code("void")
        return codes

    def _overlapping(self, prediction: Mask, truth: Mask) -> _Cover:
        """A label map shows only the topmost object, so each is taken with its whole mask."""
        missed, false, right, missed_part, false_part = np.zeros((5, *truth.shape), bool)
        for pixels in whole_objects(truth, self.missed):
            missed |= pixels
        for pixels in whole_objects(prediction, self.false):
            false |= pixels
        matches = whole_objects(prediction, list(self.partners)), whole_objects(truth, list(self.partners.values()))
        for predicted, true in zip(*matches, strict=True):
            right |= predicted & true
            missed_part |= true & ~predicted
            false_part |= predicted & ~true
        anything = ~np.isin(prediction.labels, self._predicted_blanks) | ~np.isin(truth.labels, self._true_blanks)
        return _Cover(missed, false, right, missed_part, false_part, anything)

    def _codes_of(self, cover: _Cover) -> Labels:
        entries = {
            "missed and false": cover.missed & cover.false,
            "missed": cover.missed,
            "false": cover.false,
            "wrong object": cover.missed_part & cover.false_part,
            "missed part": cover.missed_part,
            "false part": cover.false_part,
            "right": cover.right,
            "not scored": cover.unscored,
        }
        codes = [np.uint8(self.code(name)) for name in entries]
        return np.select(list(entries.values()), codes, np.uint8(self.code("right background")))


def best_on_top(mask: Mask) -> Mask:
    """Where objects overlap, let the label map show the most confident, or without confidences the smallest."""
    overlapping = [segment for segment in mask.segments or () if segment.rle]
    if len(overlapping) < 2:
        return mask
    order = [each.label for each in sorted(overlapping, key=lambda each: (each.score or 0, -float(each.area or 0)))]
    labels = np.array(mask.labels, order="C")
    for label, pixels in zip(order, whole_objects(mask, order), strict=True):
        labels[pixels] = label
    return replace(mask, labels=labels)


def whole_objects(mask: Mask, labels: list[int]) -> Iterator[Bools]:
    """The pixels of each of these objects, with those that other objects cover."""
    runs = {segment.label: segment.rle for segment in mask.segments or () if segment.rle}
    for label in labels:
        if label in runs:
            yield np.ascontiguousarray(import_module("pycocotools.mask").decode(dict(runs[label])), bool)
        else:
            yield np.asarray(mask.labels == label)
