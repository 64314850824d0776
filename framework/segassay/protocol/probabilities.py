"""Keeping a prediction's class probabilities beside its labels."""

from dataclasses import replace

import numpy as np

from segassay.protocol.axes import SPACE, letters_of, refuse_sigmoids, spatial_mask
from segassay.protocol.planes import without_axis
from segassay_api import InputError, Mask, Probabilities, Protocol, abbreviate


def spatial_prediction(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Do as `spatial_mask` does, and apply the options `class_scores` and `threshold` to probabilities."""
    if protocol.class_scores and mask.probabilities is None:
        mask = _as_stated(mask, protocol, source)
    mask = spatial_mask(mask, protocol, source)
    threshold = protocol.object_threshold or protocol.threshold
    if mask.probabilities is None and protocol.object_threshold:
        raise InputError(f"{source} has only labels. Return Probabilities, or leave out the method's threshold.")
    if mask.probabilities is None or threshold is None or (threshold > 1 and protocol.threshold_on == "truth"):
        return mask
    classes = mask.probabilities.class_labels
    if len(classes) > 2:
        raise InputError(
            f"{source} has the probabilities of {len(classes)} classes, and a pixel gets the likeliest. "
            "Leave out --threshold, which is for one object against its background."
        )
    if not 0 < threshold <= 1:
        raise InputError(
            f"The threshold is {threshold:g}, but it applies to probabilities, also where {source} holds "
            "logits. Give one above 0 and up to 1, such as --threshold 0.5."
        )
    # In the precision of the probabilities, 0.7 in float32 reaches a threshold of 0.7.
    precision = np.float64 if mask.probabilities.logits else mask.probabilities.planes.dtype
    keeps_its_meaning = mask.probabilities.is_of_one_object and not protocol.label_map
    if not keeps_its_meaning and protocol.mapped(classes[1]) == protocol.prediction_background:
        is_background = mask.probabilities.of(classes[:1]).astype(precision) < threshold
        return replace(mask, labels=is_background.view(np.uint8), boolean=False)
    is_object = mask.probabilities.of(classes[1:]).astype(precision) >= threshold
    return replace(mask, labels=is_object.view(np.uint8), boolean=True)


def refuse_missing_background(mask: Mask, protocol: Protocol, source: object) -> None:
    """Stop if no plane of the probabilities is the background's, since every pixel would then be object."""
    found, background = mask.probabilities, protocol.prediction_background
    if protocol.task != "binary" or found is None or found.is_of_one_object or background in found.class_labels:
        return
    raise InputError(
        f"{source} has probabilities for the classes {abbreviate(found.class_labels)}, but the background is "
        f"{background}. Say which of them is the background, as in --prediction-background {found.class_labels[0]}."
    )


def _as_stated(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Read an array as the option `class_scores` says. Where nothing names its axes, the classes come first."""
    if mask.labels.dtype.kind != "f":
        raise InputError(
            f"{source} holds whole numbers, not {protocol.class_scores}. Save them as floats, or return "
            "Probabilities from the segmenter. For labels, leave out --class-scores."
        )
    if protocol.class_scores == "probabilities":
        refuse_sigmoids(mask, source)
    letters = letters_of(mask, protocol.axes, source)
    if len(letters) > 2 and "c" not in letters:
        letters = letters.replace("?", "c", 1)
    if not set(letters) <= set(SPACE + "c?"):
        raise InputError(f"--class-scores is for one item's competing classes, but {source} has the axes {letters}.")
    axis = letters.find("c")
    planes = mask.labels[None] if axis < 0 else np.moveaxis(mask.labels, axis, 0)
    try:
        found = Probabilities.from_logits(planes) if protocol.class_scores == "logits" else Probabilities(planes)
        merged = Mask.from_probabilities(found)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if axis < 0:
        stated = replace(mask, labels=merged.labels, probabilities=merged.probabilities)
        return replace(stated, exact=True, boolean=True, lossy=False)
    space = letters.replace("c", "")
    return replace(without_axis(mask, merged, axis), axes=None if "?" in space else space)
