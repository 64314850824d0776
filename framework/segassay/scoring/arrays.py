"""Scoring arrays in this process: one pair at once, or many through an accumulator."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from segassay.io.codecs import as_segmentation
from segassay.io.colour import to_rgb
from segassay.protocol.aligning import align_truths
from segassay.protocol.conforming import annotators, conform_prediction, conform_truth, make_panel
from segassay.protocol.inspecting import MaskSummary, look_at_prediction, look_at_truths
from segassay.protocol.resolving import ScoringConfig, resolve_protocol
from segassay.protocol.task_choice import task_from_metrics
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.scoring.measuring import measure
from segassay.scoring.records import Record
from segassay_api import InputError, Mask, MaskSequence, Metric, Segmentation, Stack

PREDICTION, TRUTH = "The prediction", "The truth"


def as_truth(truth: Any) -> Segmentation:
    """A list of 2-D or 3-D arrays holds one for each annotator."""
    if (
        isinstance(truth, list | tuple)
        and truth
        and all(isinstance(t, Mask) or getattr(t, "ndim", 0) > 1 for t in truth)
    ):
        return Stack(tuple(mask for each in truth for mask in annotators(as_segmentation(each), TRUTH)))
    return as_segmentation(truth)


def resolve_for_arrays(
    registry: Registry,
    options: Mapping[str, Any],
    metrics: tuple[Bound[Metric], ...],
    pairs: Sequence[tuple[Segmentation, Segmentation | None]],
) -> ScoringConfig:
    """Settle the protocol and the metrics for pairs of a prediction and a truth that are in memory."""
    if metrics and not options and (sure := _settled_by_metrics(registry, metrics)):
        return sure

    @cache
    def look(everything: bool) -> tuple[list[MaskSummary], list[MaskSummary]]:
        chosen = pairs if everything else pairs[:1]
        truths = [look_at_truths([(truth, TRUTH)]) for _, truth in chosen if truth]
        return truths, [look_at_prediction(prediction, PREDICTION, truth) for prediction, truth in chosen]

    task = options.get("task") or task_from_metrics(metrics, options)
    plain = all(isinstance(prediction, Mask) and prediction.labels.dtype.kind != "f" for prediction, _ in pairs)
    # Under these tasks a look changes nothing that scoring does not check anyway.
    blind = bool(metrics) and plain and task in ("semantic", "instance", "panoptic")
    blind = blind and "threshold" not in options and not options.get("components")
    return resolve_protocol(registry, options, metrics, (lambda _: ([], [])) if blind else look)


@lru_cache(maxsize=64)
def _settled_by_metrics(registry: Registry, metrics: tuple[Bound[Metric], ...]) -> ScoringConfig | None:
    soft = all("boundaries" in bound.plugin.accepts for bound in metrics)
    if soft or task_from_metrics(metrics, {}) != "partition":
        return None
    return resolve_protocol(registry, {}, metrics, lambda _: ([], []))


def score_arrays(
    config: ScoringConfig, prediction: Segmentation, truth: Segmentation | None, image: Any = None
) -> list[Record]:
    """Return each metric's record for one prediction and truth that are in memory."""
    protocol = config.protocol
    if protocol.task == "video":
        from segassay.scoring.clips import measure_clip

        check_needs(config.metrics, truth is not None, image is not None)
        frame = None if image is None else lambda number: to_rgb(np.asarray(image[number]), "The frame")
        return measure_clip(_frames(prediction), _frames(truth) if truth else None, protocol, frame, config.metrics)
    stored = annotators(truth, TRUTH) if truth else ()
    truths = align_truths([(conform_truth(mask, protocol, TRUTH), TRUTH) for mask in stored], protocol)
    check_needs(config.metrics, bool(truths), image is not None)
    conformed = conform_prediction(prediction, truths, protocol, PREDICTION)
    photograph = None if image is None else lambda: to_rgb(np.asarray(image), "The image")
    return measure(make_panel(conformed, truths, protocol, photograph), config.metrics)


def _frames(clip: Segmentation) -> MaskSequence:
    masks = clip.masks if isinstance(clip, Stack) else ()
    if isinstance(clip, Mask) and clip.labels.ndim == 3:
        masks = tuple(map(Mask, clip.labels))
    if not masks:
        raise InputError(f"A video's masks are frames x height x width, but these have shape {clip.shape}.")
    return MaskSequence(range(len(masks)), masks.__getitem__)


def check_needs(metrics: Iterable[Bound[Metric]], truth: bool, image: bool, item: str = "") -> None:
    """Refuse a metric that needs a truth or a photograph where there is none."""
    for bound in metrics:
        if not truth and "truth" in bound.plugin.needs:
            raise InputError(f"{bound.text} needs a truth{item and f', and {item} has none'}.")
        if not image and "image" in bound.plugin.needs:
            raise InputError(f"{bound.text} looks at the photograph{item and f' of {item}'}. Give it with --images.")
