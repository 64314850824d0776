"""From the values that a file stores to labels: thresholds, colour tables and the foreground."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from segassay.protocol.greyscale import has_many_shades, is_blurred
from segassay_api import Bools, InputError, Integers, Labels, Mask, Protocol, as_labels, check_size
from segassay_api.errors import abbreviate
from segassay_api.limits import MAX_PIXELS

GREY_TO_COLOUR = 0x010101
NEEDS_THRESHOLD = (
    "holds shades of grey from JPEG compression, smoothed edges or probabilities, not labels. "
    "Save masks as PNG without smoothing, or for a binary mask give a threshold such as --threshold 128 "
    "(--threshold 1 if every value above 0 is an object)."
)


def labels_of(mask: Mask, protocol: Protocol, side: Literal["prediction", "truth"], source: object) -> Labels:
    """Return the labels that a mask's stored values stand for under the protocol, or refuse them."""
    values = mask.labels
    if not 1 <= values.ndim <= 3 or not values.size:
        raise InputError(f"{source} has shape {values.shape}, but a mask has pixels along one, two or three axes.")
    if values.size > MAX_PIXELS:
        check_size(values.shape, source)
    if values.dtype.kind == "b" or "segmenter" in mask.provenance:
        return values != 0 if mask.provenance.get("boolean") and protocol.task == "binary" else values
    blurred = mask.lossy or (protocol.ignore != 255 and is_blurred(mask))
    if protocol.threshold is not None and (blurred or protocol.threshold_on in (side, "both") or is_fractional(values)):
        return _thresholded(mask, protocol.threshold, protocol.ignore if side == "truth" else None, source)
    if blurred:
        raise InputError(f"{source} {NEEDS_THRESHOLD}")
    labels = as_labels(values, source)
    if protocol.colours and (mask.colour_coded or mask.grey_colours):
        return _by_colour_table(labels if mask.colour_coded else labels * np.int64(GREY_TO_COLOUR), protocol, source)
    if mask.colour_coded and protocol.task == "semantic":
        raise InputError(
            f"{source} codes classes by colour. Say which is which, as in --colours '#000000=0,#800000=1'."
        )
    return labels


def is_fractional(values: Labels) -> bool:
    """Return whether any value is not a whole number."""
    return values.dtype.kind == "f" and bool((values != np.rint(values)).any())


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
    found = np.unique(labels[objects]).tolist()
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


def colour_name(packed: int) -> str:
    """Return a packed colour as text: 255 gives "#ff0000"."""
    return f"#{packed & 255:02x}{packed >> 8 & 255:02x}{packed >> 16:02x}"


def packed_colour(name: str) -> int:
    """Undo `colour_name`."""
    return int.from_bytes(bytes.fromhex(name.removeprefix("#")), "little")


def _by_colour_table(packed: Labels, protocol: Protocol, source: object) -> Labels:
    def label(colour: int) -> int:
        if colour_name(colour) not in protocol.colours:
            raise InputError(f"{source} holds the colour {colour_name(colour)}. Add it to the table (--colours).")
        return protocol.colours[colour_name(colour)]

    return relabelled(packed, label)


def relabelled(labels: Labels, new_label: Callable[[int], int]) -> Integers:
    """Return a copy in which each label is replaced by `new_label(label)`, which is called once for each."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    distinct, which = np.unique(flat[starts], return_inverse=True)
    table = np.array([new_label(int(label)) for label in distinct], np.int64)
    return np.repeat(table[which], np.diff(starts, append=flat.size)).reshape(labels.shape)
