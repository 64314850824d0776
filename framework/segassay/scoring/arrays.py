"""Scoring arrays in this process: one pair at once, or many through an accumulator."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from segassay.io.codecs import as_segmentation
from segassay.io.colour import to_rgb
from segassay.protocol.conforming import annotators, conform_prediction, conform_truths, make_panel
from segassay.protocol.inspecting import MaskSummary, reading_of, summarise_prediction, summarise_truths
from segassay.protocol.resolving import ScoringConfig, resolve_protocol, task_from_options
from segassay.protocol.survey import ItemSummary, Survey
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.scoring.measuring import measure
from segassay.scoring.records import Record
from segassay_api import InputError, Mask, MaskSequence, Metric, Segmentation, Stack, Task, as_array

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
    """Resolve the protocol for pairs of a prediction and a truth."""
    count = len(pairs) if needs_summaries(options, metrics, pairs) else 0

    def inspect(indices: Sequence[int], _: bool) -> list[ItemSummary]:
        return [summarise_arrays(*pairs[index], options) for index in indices]

    if count > 1 or "preset" in options:  # A batch is read only as far as the rules ask. A preset's file may change.
        return resolve_protocol(registry, options, metrics, Survey(count, inspect))
    sides = summarise_arrays(*pairs[0], options) if count else ()
    fields = [side and list(vars(side).values()) for side in sides]  # Bare values pickle several times as fast.
    return _resolve_once(registry, metrics, pickle.dumps((dict(options), fields)))


@lru_cache(maxsize=64)
def _resolve_once(registry: Registry, metrics: tuple[Bound[Metric], ...], evidence: bytes) -> ScoringConfig:
    """The rules see only options and summaries, which seldom differ in a loop over pairs. Pickling makes them a key."""
    options, fields = pickle.loads(evidence)
    sides = [values and MaskSummary(*values) for values in fields]
    return resolve_protocol(registry, options, metrics, Survey.of([ItemSummary(*sides)] if sides else []))


def needs_summaries(
    options: Mapping[str, Any],
    metrics: tuple[Bound[Metric], ...],
    pairs: Sequence[tuple[Segmentation, Segmentation | None]],
) -> bool:
    """Whether a look at these arrays could tell anything that scoring them does not check anyway."""
    task = task_from_options(options, metrics) if options else _task_of_metrics(metrics)
    if task == "video":
        return False
    if not metrics or "threshold" in options or "colours" in options:
        return True
    if task == "partition":
        return all("boundaries" in bound.plugin.accepts for bound in metrics) or not _are_plain(pairs)
    return task in (None, "binary") or bool(options.get("components")) or not _are_plain(pairs)


def summarise_arrays(prediction: Segmentation, truth: Segmentation | None, options: Mapping[str, Any]) -> ItemSummary:
    """Sum up one pair for the protocol's rules."""
    reading = reading_of(options)
    true = summarise_truths([(truth, TRUTH)], reading) if truth else None
    return ItemSummary(true, summarise_prediction(prediction, PREDICTION, truth, reading))


def _are_plain(pairs: Sequence[tuple[Segmentation, Segmentation | None]]) -> bool:
    """Whether no mask has colours, names or a background of its own."""
    for mask in chain.from_iterable(pairs):
        if isinstance(mask, Mask) and (
            mask.colour_coded or mask.grey_colours or mask.class_names or mask.background is not None
        ):
            return False
    return True


@lru_cache(maxsize=64)
def _task_of_metrics(metrics: tuple[Bound[Metric], ...]) -> Task | None:
    return task_from_options({}, metrics)


def score_arrays(
    config: ScoringConfig, prediction: Segmentation, truth: Segmentation | None, image: Any = None
) -> list[Record]:
    """Return each metric's record for one prediction and truth that are in memory."""
    protocol = config.protocol
    if protocol.task == "video":
        from segassay.scoring.clips import measure_clip

        check_needs(config.metrics, truth is not None, image is not None)
        frame = None if image is None else lambda k: to_rgb(as_array(image[k]), "The frame", protocol.image_range)
        return measure_clip(_frames(prediction), _frames(truth) if truth else None, protocol, frame, config.metrics)
    truths = conform_truths([(mask, TRUTH) for mask in annotators(truth, TRUTH)], protocol) if truth else []
    check_needs(config.metrics, bool(truths), image is not None)
    conformed = conform_prediction(prediction, truths, protocol, PREDICTION)
    photograph = None if image is None else lambda: to_rgb(as_array(image), "The image", protocol.image_range)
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
