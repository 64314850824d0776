"""Applying the protocol to the masks that were read, and refusing those that cannot be compared."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from segassay.protocol.aligning import align, align_truths, check_same_shape, cover_all
from segassay.protocol.axes import spatial_mask
from segassay.protocol.components import split_components
from segassay.protocol.consensus import consensus_of
from segassay.protocol.interpreting import foreground, labels_of, relabelled, with_nan_as_void
from segassay.protocol.names import paired_by_name, renumbered, with_common_numbers
from segassay.protocol.palettes import paired_by_colour, refuse_doubtful_greys
from segassay.protocol.presets import refuse_unknown_labels
from segassay.protocol.probabilities import refuse_missing_background, spatial_prediction
from segassay.protocol.units import in_unit
from segassay_api import BoundaryMap, Image, InputError, Mask, Panel, Protocol, Segmentation, Stack


def annotators(truth: Segmentation, source: object) -> Sequence[Mask]:
    """The masks that a truth holds, one for each annotator."""
    if not isinstance(truth, Mask | Stack):
        raise InputError(f"{source} holds a hierarchy or boundary map, not a truth. The prediction comes first.")
    return truth.masks if isinstance(truth, Stack) else (truth,)


def conform_truths(truths: Iterable[tuple[Mask, object]], protocol: Protocol) -> list[Mask]:
    """Conform each annotator's mask, given with its source, and put them all on the first one's grid."""
    return align_truths([(conform_truth(mask, protocol, source), source) for mask, source in truths], protocol)


def conform_truth(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Return one truth as metrics get it: with axes of space only, and labels that mean what the protocol says."""
    mask = _with_void(spatial_mask(mask, protocol, source), protocol, source)
    if mask.spacing and len(mask.spacing) != mask.labels.ndim:
        raise InputError(
            f"The spacing has {len(mask.spacing)} values, but {source} has shape {mask.shape}. "
            "Give one for each axis, in the array's order (--spacing). An accumulator of volumes needs ndim=3."
        )
    if mask.spacing and not all(0 < size < math.inf for size in mask.spacing):
        raise InputError(f"{source} has the spacing {mask.spacing}. Give a positive length for each axis (--spacing).")
    mask = labels_of(_by_category(mask, protocol, protocol.background, source), protocol, "truth", source)
    if mask.class_names:
        mask = with_common_numbers(mask, protocol)
    if protocol.own_backgrounds and (own := mask.background):
        mask = replace(renumbered(mask, lambda label: {own: 0, 0: own}.get(label, label)), background=0)
    refuse_unknown_labels(mask, protocol, source, is_truth=True)
    if protocol.task == "binary" and mask.labels.dtype != np.bool_:
        mask = _true_foreground(mask, protocol, source)
    if protocol.components and protocol.components_on != "prediction":
        return split_components(mask, protocol, protocol.background, source)
    return mask


def conform_prediction(
    prediction: Segmentation, truths: Sequence[Mask], protocol: Protocol, source: object
) -> Segmentation:
    """Return a prediction as metrics get it: on the grid of its conformed truths, and in their numbering."""
    if isinstance(prediction, Stack):
        levels = [conform_prediction(mask, truths, protocol, source) for mask in prediction.masks]
        return Stack(tuple(level for level in levels if isinstance(level, Mask)))
    if not isinstance(prediction, Mask):
        if truths:
            check_same_shape(prediction, truths[0], source)
        return prediction
    mask = _without_void(spatial_prediction(prediction, protocol, source), protocol)
    if not protocol.soft:
        mask = _predicted_labels(mask, truths[0] if truths else None, protocol, source)
    if truths:
        target = cover_all(truths, mask, protocol, source)[0]
        mask = align(mask, target, protocol, protocol.prediction_background or 0, source)
        check_same_shape(mask, target, source)
    if protocol.soft:
        return _boundary_map(mask, source)
    if protocol.components and protocol.components_on != "truth":
        return split_components(mask, protocol, protocol.prediction_background, source)
    return mask


def make_panel(
    prediction: Segmentation | None, truths: Sequence[Mask], protocol: Protocol, image: Callable[[], Image] | None
) -> Panel:
    """Put a conformed prediction beside its conformed truths."""
    if isinstance(prediction, Mask) and truths and prediction.shape != truths[0].shape:
        truths = cover_all(truths, prediction, protocol, "The prediction")
    if protocol.unit and not protocol.spacing:
        # Only now, since a prediction that names no unit shares the one in its truth's file.
        truths = [in_unit(truth, protocol.unit, "The truth") for truth in truths]
    if protocol.consensus and truths:
        truths = [consensus_of(truths, protocol)]
    return Panel(prediction, truths, protocol, image)


def prediction_kind(segmentation: object) -> str:
    """What a metric must list in `accepts` to score this prediction."""
    if isinstance(segmentation, Mask):
        return "labels"
    return "boundaries" if isinstance(segmentation, BoundaryMap) else "levels"


def _with_void(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Settle the void that a truth's file states: NaN, or the pixels that have no data."""
    if protocol.no_void:
        return mask if mask.void is None else replace(mask, void=None)
    mask = with_nan_as_void(mask)
    if mask.void is None or mask.axes is None or protocol.ignore == 0:
        return mask
    if mask.void.any() and np.array_equal(mask.void, mask.labels == 0):
        raise InputError(
            f"{source} says that 0 means no data, so no prediction there would count as false. "
            "Give --ignore 0 if 0 is void, or --ignore none if it is the background."
        )
    return mask


def _without_void(mask: Mask, protocol: Protocol) -> Mask:
    """Only a truth can declare void. Where a prediction has no data, it has predicted nothing."""
    if mask.void is None:
        return mask
    nothing = protocol.prediction_background
    if nothing is None or (protocol.task == "semantic" and protocol.ignore is not None):
        nothing = -1 if protocol.ignore is None else protocol.ignore
    filler = np.array(nothing, np.min_scalar_type(nothing)) if mask.labels.dtype != np.bool_ else np.False_
    # A drawn prediction's own regions do not take its objects out of the scoring.
    is_empty = mask.void & (mask.labels == 0) if mask.fill_rule else mask.void
    return replace(mask, labels=np.where(is_empty, filler, mask.labels), void=None)


def _true_foreground(mask: Mask, protocol: Protocol, source: object) -> Mask:
    labels, void = mask.labels, mask.void
    if void is not None:
        labels = np.where(void, np.int64(protocol.background or 0), labels)
    if protocol.ignore is None and not protocol.no_void and labels.dtype.kind == "i":
        lowest = int(labels.min())
        if lowest < 0 and lowest != protocol.background:
            raise InputError(
                f"{source} holds {lowest}, which may be void or foreground. "
                f"Give --ignore {lowest} if it is void, or --ignore none if it is foreground."
            )
    selected = foreground(labels, protocol.background, protocol.ignore, source)
    if protocol.ignore is not None:
        ignored = mask.labels == protocol.ignore
        void = ignored if void is None else void | ignored
    return replace(mask, labels=selected if void is None else selected & ~void, void=void, members={})


def _predicted_labels(mask: Mask, truth: Mask | None, protocol: Protocol, source: object) -> Mask:
    mask = labels_of(
        _by_category(mask, protocol, protocol.prediction_background, source), protocol, "prediction", source
    )
    if protocol.label_map or protocol.label_offset:
        mask = renumbered(mask, protocol.mapped)
    elif protocol.name_map:
        mask = paired_by_name(mask, truth or Mask(mask.labels), protocol, source)
    elif truth and protocol.by_name and mask.class_names and not _may_pair_by_colour(mask, truth):
        mask = paired_by_name(mask, truth, protocol, source)
    elif truth and protocol.by_name and mask.palette:
        mask = paired_by_colour(mask, truth, protocol, source)
    if truth and protocol.by_name:
        refuse_doubtful_greys(mask, truth, protocol, source)
    refuse_unknown_labels(mask, protocol, source, is_truth=False)
    refuse_missing_background(mask, protocol, source)
    if protocol.task != "binary" or mask.labels.dtype == np.bool_:
        return mask
    labels, background = mask.labels, protocol.prediction_background
    is_exact = mask.exact or mask.segments is not None
    selected = labels != background if is_exact else foreground(labels, background, protocol.ignore, source)
    if protocol.ignore is not None:
        # Beside other objects the void label is no object; on its own it is how this program writes foreground.
        others = selected & (labels != protocol.ignore)
        selected = others if others.any() else selected
    return replace(mask, labels=selected, members={})


def _may_pair_by_colour(mask: Mask, truth: Mask) -> bool:
    """Whether a truth's palette goes before a prediction's names. It cannot if those are all that tells its classes."""
    return bool(truth.palette) and not (truth.class_names or mask.cropped or mask.arbitrary_numbers)


def _by_category(mask: Mask, protocol: Protocol, background: int | None, source: object) -> Mask:
    """Where a file lists its objects, labels are object numbers. A semantic task wants their classes."""
    if mask.fill_rule and protocol.task == "binary":
        return replace(mask, labels=mask.labels != 0, segments=None, class_names={})
    if mask.segments is None or protocol.task != "semantic":
        return mask
    if not mask.has_categories:
        raise InputError(f"{source} holds objects without classes. Give --task instance.")
    categories = {segment.label: segment.category for segment in mask.segments}
    empty = protocol.ignore if mask.task == "panoptic" and protocol.ignore is not None else background or 0
    if empty in categories.values():
        option = "--ignore" if mask.task == "panoptic" else "--background"
        raise InputError(
            f"{source} has a category {empty}, which is also the label of the pixels without an object. "
            f"Give those a number that no category has, as in {option} {max(254, empty, *mask.class_names) + 1}."
        )
    categories.setdefault(0, empty)
    labels = relabelled(mask.labels, lambda label: categories.get(label, label))
    return replace(mask, labels=labels, segments=None, colour_coded=False)


def _boundary_map(mask: Mask, source: object) -> BoundaryMap:
    values = mask.labels
    strength = values / (np.iinfo(values.dtype).max if values.dtype in (np.uint8, np.uint16) else 1.0)
    if mask.colour_coded or not (strength.min() >= 0 and strength.max() <= 1):
        raise InputError(f"{source} is no soft boundary map. Save it in 8- or 16-bit grey, or as floats in 0..1.")
    return BoundaryMap(strength)
