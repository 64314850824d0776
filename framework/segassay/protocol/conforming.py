"""Applying the protocol to what was read, and refusing what cannot be compared."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from segassay.protocol.aligning import align, check_same_shape, cover_all
from segassay.protocol.components import split_components
from segassay.protocol.consensus import consensus_of
from segassay.protocol.interpreting import foreground, labels_of, relabelled
from segassay.protocol.presets import refuse_unknown_labels
from segassay.protocol.units import in_unit
from segassay_api import BoundaryMap, Image, InputError, Mask, Panel, Protocol, Stack
from segassay_api.levels import Segmentation


def annotators(truth: Segmentation, source: object) -> Sequence[Mask]:
    """Return a truth's masks, one for each annotator. Refuse a hierarchy or a boundary map."""
    if not isinstance(truth, Mask | Stack):
        raise InputError(f"{source} holds a hierarchy or boundary map, not a truth. The prediction comes first.")
    return truth.masks if isinstance(truth, Stack) else (truth,)


def conform_truth(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Return a stored truth as the metrics get it under the protocol."""
    mask = _by_category(mask if protocol.spacing else in_unit(mask, protocol.unit, source), protocol)
    labels, void = labels_of(mask, protocol, "truth", source), mask.void
    if protocol.task == "binary" and labels.dtype != np.bool_:
        selected = foreground(labels, protocol.background, protocol.ignore, source)
        if protocol.ignore is not None:
            void = labels == protocol.ignore if void is None else void | (labels == protocol.ignore)
        labels = selected if void is None else selected & ~void
    spacing = protocol.spacing or mask.spacing
    if spacing and len(spacing) != labels.ndim:
        raise InputError(
            f"The spacing has {len(spacing)} values, but {source} has shape {labels.shape}. "
            "Give one for each axis, in the array's order (--spacing)."
        )
    if labels is not mask.labels or void is not mask.void:
        mask = replace(mask, labels=labels, void=void)
    refuse_unknown_labels(mask, protocol, source, is_truth=True)
    split = protocol.components and protocol.components_on != "prediction"
    return split_components(mask, protocol, protocol.background, source) if split else mask


def conform_prediction(
    prediction: Segmentation, truths: Sequence[Mask], protocol: Protocol, source: object
) -> Segmentation:
    """Return a stored prediction as the metrics get it: under the protocol, and on the truths' grid."""
    if isinstance(prediction, Stack):
        levels = [conform_prediction(mask, truths, protocol, source) for mask in prediction.masks]
        return Stack(tuple(level for level in levels if isinstance(level, Mask)))
    if isinstance(prediction, Mask) and protocol.soft:
        prediction = _boundary_map(align(prediction, truths[0], protocol, 0, source) if truths else prediction, source)
    if isinstance(prediction, Mask):
        truths = cover_all(truths, prediction, protocol, source)
        prediction = _predicted_mask(prediction, truths, protocol, source)
    for truth in truths:
        check_same_shape(prediction, truth, source)
    return prediction


def make_panel(
    prediction: Segmentation | None, truths: Sequence[Mask], protocol: Protocol, image: Callable[[], Image] | None
) -> Panel:
    """Join a conformed prediction and its truths for the metrics. The prediction is None where it failed."""
    if isinstance(prediction, Mask) and truths and prediction.shape != truths[0].shape:
        truths = cover_all(truths, prediction, protocol, "The prediction")
    if protocol.consensus and truths:
        truths = [consensus_of(truths, protocol)]
    if isinstance(prediction, Mask) and prediction.spacing:
        truths = [
            truth if truth.spacing else replace(truth, spacing=prediction.spacing, unit=prediction.unit)
            for truth in truths
        ]
    return Panel(prediction, truths, protocol, image)


def _predicted_mask(mask: Mask, truths: Sequence[Mask], protocol: Protocol, source: object) -> Mask:
    mask = _by_category(mask, protocol)
    labels, renumber = labels_of(mask, protocol, "prediction", source), protocol.label_map.get
    if protocol.label_map and mask.segments is not None:
        segments = tuple(replace(each, category=renumber(each.category, each.category)) for each in mask.segments)
        mask = replace(mask, segments=segments)
    elif protocol.label_map:
        labels = relabelled(labels, lambda label: renumber(label, label))
    if protocol.task == "binary" and labels.dtype != np.bool_:
        exact = bool(mask.provenance) or mask.segments is not None
        background = protocol.prediction_background
        selected = labels != background if exact else foreground(labels, background, protocol.ignore, source)
        # Beside other objects the void label is no object; on its own it is how this program writes foreground.
        if protocol.ignore is not None and (others := selected & (labels != protocol.ignore)).any():
            selected = others
        labels = selected
    if labels is not mask.labels:
        mask = replace(mask, labels=labels)
    refuse_unknown_labels(mask, protocol, source, is_truth=False)
    if truths:
        mask = align(mask, truths[0], protocol, protocol.prediction_background or 0, source)
    split = protocol.components and protocol.components_on != "truth"
    return split_components(mask, protocol, protocol.prediction_background, source) if split else mask


def _by_category(mask: Mask, protocol: Protocol) -> Mask:
    """Where a file lists its objects, labels are object numbers. A semantic task wants their classes."""
    if mask.segments is None or protocol.task != "semantic":
        return mask
    categories = {segment.label: segment.category for segment in mask.segments}
    return replace(
        mask,
        labels=relabelled(mask.labels, lambda label: categories.get(label, label)),
        segments=None,
        colour_coded=False,
    )


def _boundary_map(mask: Mask, source: object) -> BoundaryMap:
    values = mask.labels
    strength = values / (np.iinfo(values.dtype).max if values.dtype in (np.uint8, np.uint16) else 1.0)
    if mask.colour_coded or not (strength.min() >= 0 and strength.max() <= 1):
        raise InputError(f"{source} is no soft boundary map. Save it in 8- or 16-bit grey, or as floats in 0..1.")
    return BoundaryMap(strength)


def prediction_kind(segmentation: object) -> str:
    """What a metric must list in `accepts` to score this prediction."""
    if isinstance(segmentation, Mask):
        return "labels"
    return "boundaries" if isinstance(segmentation, BoundaryMap) else "levels"
