"""From the values that a file stores to labels: thresholds, colour tables and the foreground."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal, cast

import numpy as np

from segassay.io.packed_colours import GREY_TO_COLOUR, colour_name
from segassay.protocol.greyscale import has_many_shades, is_blurred
from segassay.protocol.planes import has_own_threshold, usual_threshold
from segassay_api import (
    Bools,
    Contingency,
    InputError,
    Integers,
    Labels,
    Mask,
    Protocol,
    as_labels,
    check_size,
    in_blocks,
    sample_of,
)
from segassay_api.errors import abbreviate
from segassay_api.limits import MAX_PIXELS

_MOST_SCALED_LABELS = 256
NEEDS_THRESHOLD = (
    "holds shades of grey from JPEG compression, smoothed edges or probabilities, not labels. "
    "Save masks as PNG without smoothing, or for a binary mask give a threshold such as --threshold 128 "
    "(--threshold 1 if every value above 0 is an object)."
)


def labels_of(mask: Mask, protocol: Protocol, side: Literal["prediction", "truth"], source: object) -> Mask:
    """Return the mask with labels in place of its stored values, which may be greys, probabilities or colours."""
    labels = _labels(mask, protocol, side, source)
    if protocol.colours and mask.palette:
        return replace(
            mask, labels=_by_colour_table(labels, mask.palette, protocol, source), palette={}, class_names={}
        )
    return mask if labels is mask.labels else replace(mask, labels=labels)


def _labels(mask: Mask, protocol: Protocol, side: Literal["prediction", "truth"], source: object) -> Labels:
    values = mask.labels
    if not 1 <= values.ndim <= 3 or not values.size:
        raise InputError(f"{source} has shape {values.shape}, but a mask has pixels along one, two or three axes.")
    if values.size > MAX_PIXELS and not in_blocks(values):
        check_size(values.shape, source)
    if values.dtype.kind == "b" or (mask.exact and values.dtype.kind != "f"):
        return values != 0 if mask.boolean and protocol.task == "binary" else values
    blurred = mask.lossy or (protocol.ignore != 255 and is_blurred(mask))
    threshold = None if has_own_threshold(protocol.axes) else protocol.threshold
    if threshold is not None and (blurred or protocol.threshold_on in (side, "both") or is_fractional(values)):
        return _thresholded(mask, threshold, protocol.ignore if side == "truth" else None, source)
    if blurred:
        raise InputError(f"{source} {NEEDS_THRESHOLD}")
    try:
        labels = as_labels(values, source)
    except InputError:
        if values.dtype.kind != "f":
            raise
        raise InputError(f"{source} {_fractions_advice(sample_of(values), protocol)}") from None
    if protocol.colours and (mask.colour_coded or mask.grey_colours):
        packed = labels if mask.colour_coded else labels * np.int64(GREY_TO_COLOUR)
        return _by_colour_table(packed, {}, protocol, source)
    if mask.colour_coded and protocol.task == "semantic":
        raise InputError(
            f"{source} codes classes by colour. Say which is which, as in --colours '#000000=0,#800000=1'."
        )
    return labels


def _fractions_advice(values: Labels, protocol: Protocol) -> str:
    """What to do about values that are no whole numbers. A threshold would merge classes, so it is not always right."""
    if not np.isfinite(values).all():
        return "holds NaN or infinite values. Replace them with numbers."
    levels = np.unique(values)
    example = levels[levels != np.rint(levels)][:1].tolist() or levels[-1:].tolist()
    problem = f"holds fractions such as {example[0]:g}, but labels are whole numbers."
    has_classes, low, high = protocol.task in ("semantic", "panoptic"), float(levels[0]), float(levels[-1])
    if np.abs(levels - np.rint(levels)).max() < 1e-3 and high > 0.5:
        return f"{problem} They are whole numbers but for rounding errors. Round them, and save integers."
    if protocol.task != "binary" and low >= 0 and high > 1 and np.mean(values == np.rint(values)) > 0.5:
        return f"{problem} If labels were interpolated, resample the original by nearest neighbour."
    is_flat = len(levels) <= _MOST_SCALED_LABELS and 16 * len(levels) < values.size
    if is_flat and protocol.task != "binary" and (has_classes or len(levels) > 2):
        return f"{problem} They look like labels that were scaled, as by 1/255. Scale them back and save integers."
    if has_classes:
        if values.ndim > 2:
            return f"{problem} If its planes are the logits of the classes, give --class-scores logits."
        return f"{problem} Save the class of each pixel, or one plane of scores for each class."
    usual = usual_threshold(low, high)
    # A binary mask that was divided by 255 stays below the usual threshold.
    threshold = f"--threshold {high / 2 if len(levels) == 2 and low == 0 and high < usual else usual:g}"
    if protocol.task == "instance":
        pieces = f"--components {8 if values.ndim < 3 else 26}"
        return f"{problem} For the probability of any object, give {threshold} {pieces}."
    return f"{problem} For {'logits' if levels[0] < 0 else 'probabilities'}, give a threshold such as {threshold}."


def with_nan_as_void(mask: Mask) -> Mask:
    """Make the pixels that hold NaN void. They get the label -1, which is then never scored."""
    values = mask.labels
    if values.dtype.kind != "f" or not values.size or not np.isnan(values.min()):
        return mask
    missing = np.isnan(values)
    return replace(
        mask, labels=np.where(missing, -1, values), void=missing if mask.void is None else mask.void | missing
    )


def present_labels(labels: Labels) -> list[int]:
    """The labels that occur, in rising order."""
    present: list[int] = Contingency.count(labels, labels).row_labels.tolist()
    return present


def is_fractional(values: Labels) -> bool:
    """Whether any value is no whole number."""
    if values.dtype.kind != "f":
        return False
    if in_blocks(values) and is_fractional(sample_of(values)):  # That spares a pass.
        return True
    return bool((values != np.rint(values)).any())


def foreground(labels: Labels, background: int | None, ignore: int | None, source: object) -> Bools:
    """Everything but the background, unless the values suggest that the mask is not meant that way."""
    selected: Bools = labels != background
    top = labels.max()
    if np.count_nonzero(selected) == np.count_nonzero(labels == top):
        return selected
    objects = selected if ignore is None else selected & (labels != ignore)
    low, high = labels.min(where=objects, initial=top), labels.max(where=objects, initial=labels.min())
    if low >= high:
        return selected
    if has_many_shades(Mask(labels), ignore):
        raise InputError(f"{source} {NEEDS_THRESHOLD}")
    found = [label for label in np.unique(labels).tolist() if label not in (background, ignore)]
    if high == 255 and not selected.all():
        raise InputError(
            f"{source} should be binary, but besides {background} and 255 it holds {abbreviate(found[:-1], 4)}. "
            f"For blurred edges give --threshold 128; "
            f"for a void label, --ignore {128 if found == [128, 255] else 255}; "
            "if every value above 0 is foreground, --threshold 1."
        )
    if len(found) == 2 and background is not None and selected.all():
        raise InputError(
            f"{source} holds {low} and {high}, but the background was taken to be {background}. "
            "Give --background and --prediction-background."
        )
    return selected


def _thresholded(mask: Mask, threshold: float, ignore: int | None, source: object) -> Labels:
    values = mask.labels
    if mask.colour_coded:
        raise InputError(f"{source} is in colour, so it cannot be thresholded. Save it in grey, or give --colours.")
    if values.dtype.kind not in "biuf":
        return as_labels(values, source)
    top = values.max()
    if top != top:
        raise InputError(f"{source} holds NaN. Replace it with a number.")
    fractions = top <= 1 and is_fractional(values)
    if (fractions and threshold > 1) or (0 < threshold < 1 and is_blurred(mask)):
        raise InputError(
            f"{source} runs from 0 to {'1' if fractions else '255'}, so a threshold of {threshold:g} is on the "
            f"wrong scale. Give one such as --threshold {0.5 if fractions else 128}."
        )
    labels = values >= threshold
    return labels if ignore is None or mask.lossy else np.where(values == ignore, np.int64(ignore), labels)


def _by_colour_table(values: Labels, palette: Mapping[int, int], protocol: Protocol, source: object) -> Labels:
    """The label of each pixel's colour. `values` are indices into `palette`, or without one, packed colours."""

    def label(value: int) -> int:
        colour = colour_name(palette.get(value, value))
        if colour in protocol.colours:
            return protocol.colours[colour]
        if palette and value == protocol.ignore:
            return value
        raise InputError(f"{source} holds the colour {colour}. Add it to the table (--colours).")

    return relabelled(values, label)


def relabelled(labels: Labels, new_label: Callable[[int], int]) -> Integers:
    """Replace each label, calling `new_label` once for each that occurs."""
    if blocks := in_blocks(labels):
        distinct = np.unique(labels)
        return cast(Integers, blocks.relabelled(distinct, _new_labels(distinct, new_label)))
    if labels.ndim > 1 and labels.flags.f_contiguous and not labels.flags.c_contiguous:
        return relabelled(labels.T, new_label).T
    flat = labels.ravel()
    starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    distinct, which = np.unique(flat[starts], return_inverse=True)
    return np.repeat(_new_labels(distinct, new_label)[which], np.diff(starts, append=flat.size)).reshape(labels.shape)


def _new_labels(labels: Labels, new_label: Callable[[int], int]) -> Labels:
    table = np.array([new_label(int(label)) for label in labels], np.int64)
    # A volume in 64 bits would take eight times the memory.
    return table.astype(np.uint8) if table.min() >= 0 and table.max() < 256 else table
