"""Applying the protocol to what was read, and refusing what cannot be compared."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from segassay.notes import log
from segassay.scoring.components import split_components
from segassay.scoring.greyscale import is_blurred
from segassay_api import BoundaryMap, Image, InputError, Labels, Mask, Panel, Protocol, Stack, as_labels
from segassay_api.arrays import Integers
from segassay_api.errors import some
from segassay_api.levels import Segmentation
from segassay_api.limits import check_size

_GREY_TO_COLOUR = 0x010101


def annotators(truth: Segmentation, source: object) -> Sequence[Mask]:
    if not isinstance(truth, Mask | Stack):
        raise InputError(f"{source} holds a hierarchy or boundary map, not a truth. The prediction comes first.")
    return truth.masks if isinstance(truth, Stack) else (truth,)


def conform_truth(mask: Mask, protocol: Protocol, source: object) -> Mask:
    mask = _by_category(mask, protocol, source)
    labels, void = _labels(mask, protocol, source), mask.void
    if protocol.task == "binary" and labels.dtype != np.bool_:
        _refuse_shades(labels, protocol, source)
        if protocol.ignore is not None:
            void = labels == protocol.ignore if void is None else void | (labels == protocol.ignore)
        labels = labels != protocol.background if void is None else (labels != protocol.background) & ~void
    spacing = protocol.spacing or mask.spacing
    if spacing and len(spacing) != labels.ndim:
        raise InputError(
            f"The spacing has {len(spacing)} values, but {source} has shape {labels.shape}. "
            "Give one for each axis, in the array's order (--spacing)."
        )
    if labels is not mask.labels or void is not mask.void:
        mask = replace(mask, labels=labels, void=void)
    return split_components(mask, protocol, protocol.background) if protocol.components else mask


def conform_prediction(
    prediction: Segmentation, truths: Sequence[Mask], protocol: Protocol, source: object
) -> Segmentation:
    if isinstance(prediction, Stack):
        levels = [conform_prediction(mask, truths, protocol, source) for mask in prediction.masks]
        return Stack(tuple(level for level in levels if isinstance(level, Mask)))
    if isinstance(prediction, Mask) and protocol.soft:
        prediction = _boundary_map(prediction, source)
    if isinstance(prediction, Mask):
        prediction = _predicted_mask(prediction, truths, protocol, source)
    for truth in truths:
        if truth.shape != prediction.shape:
            cure = " To resize it by nearest neighbour, give --resize." if isinstance(prediction, Mask) else ""
            raise InputError(
                f"{source} has shape {prediction.shape}, but its truth has {truth.shape}."
                + (cure if len(truth.shape) == len(prediction.shape) else "")
            )
    return prediction


def make_panel(
    prediction: Segmentation | None, truths: Sequence[Mask], protocol: Protocol, image: Callable[[], Image] | None
) -> Panel:
    if isinstance(prediction, Mask) and prediction.spacing:
        truths = [
            truth if truth.spacing else replace(truth, spacing=prediction.spacing, unit=prediction.unit)
            for truth in truths
        ]
    return Panel(prediction, truths, protocol, image)


def _predicted_mask(mask: Mask, truths: Sequence[Mask], protocol: Protocol, source: object) -> Mask:
    mask = _by_category(mask, protocol, source)
    labels, renumber = _labels(mask, protocol, source), protocol.label_map.get
    if protocol.label_map and mask.segments is not None:
        segments = tuple(replace(each, category=renumber(each.category, each.category)) for each in mask.segments)
        mask = replace(mask, segments=segments)
    elif protocol.label_map:
        labels = _relabelled(labels, lambda label: renumber(label, label))
    if protocol.task == "binary" and labels.dtype != np.bool_:
        _refuse_shades(labels, protocol, source)
        foreground = labels != protocol.prediction_background
        # Beside other objects the void label is no object; on its own it is how this program writes foreground.
        if protocol.ignore is not None and (others := foreground & (labels != protocol.ignore)).any():
            foreground = others
        labels = foreground
    if truths:
        _compare_headers(mask, truths[0], protocol, source)
        if protocol.resize and labels.shape != truths[0].shape and labels.ndim == len(truths[0].shape):
            sides = zip(labels.shape, truths[0].shape, strict=True)
            labels = labels[np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sides))]
            mask = replace(mask, spacing=None)
    if labels is not mask.labels:
        mask = replace(mask, labels=labels)
    return split_components(mask, protocol, protocol.prediction_background) if protocol.components else mask


def _by_category(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Where a file lists its objects, labels are object numbers. A semantic task wants their classes."""
    if mask.segments is not None and protocol.components:
        raise InputError(f"{source} already lists its objects. Leave out --components.")
    if mask.segments is None or protocol.task != "semantic":
        return mask
    categories = {segment.label: segment.category for segment in mask.segments}
    return replace(mask, labels=_relabelled(mask.labels, lambda label: categories.get(label, label)), segments=None)


def _labels(mask: Mask, protocol: Protocol, source: object) -> Labels:
    values = mask.labels
    if not 1 <= values.ndim <= 3 or not values.size:
        raise InputError(f"{source} has shape {values.shape}, but a mask has pixels along one, two or three axes.")
    check_size(values.shape, source)
    if protocol.threshold is not None and (mask.lossy or values.dtype != np.bool_):
        return _thresholded(mask, protocol, protocol.threshold, source)
    if mask.lossy:
        raise InputError(
            f"{source} is compressed with loss, so its values are not labels. "
            "Save masks as PNG, or for a binary mask give a threshold such as --threshold 128."
        )
    labels = as_labels(values, source)
    if protocol.colours and (mask.colour_coded or mask.grey_colours):
        return _by_colour_table(labels if mask.colour_coded else labels * np.int64(_GREY_TO_COLOUR), protocol, source)
    return labels


def _thresholded(mask: Mask, protocol: Protocol, threshold: float, source: object) -> Labels:
    values = mask.labels
    if mask.colour_coded:
        raise InputError(f"{source} is in colour, so it cannot be thresholded. Save it in grey, or give --colours.")
    if values.dtype.kind not in "biuf":
        return as_labels(values, source)
    top = values.max()
    if top != top:
        raise InputError(f"{source} holds NaN. Replace it with a number.")
    if not mask.lossy and top < threshold and ((values == 0) | (values == top)).all() and top == int(top):
        return as_labels(values, source)  # Already a mask, written as 0 and 1.
    fractions = values.dtype.kind == "f" and top <= 1
    if (fractions and threshold > 1) or (threshold < 1 and is_blurred(mask)):
        raise InputError(
            f"{source} runs from 0 to {'1' if fractions else '255'}, so a threshold of {threshold:g} is on the "
            f"wrong scale. Give one such as --threshold {0.5 if fractions else 128}."
        )
    labels = values >= threshold
    if protocol.ignore is None or mask.lossy:
        return labels
    return np.where(values == protocol.ignore, np.int64(protocol.ignore), labels)


def _refuse_shades(labels: Labels, protocol: Protocol, source: object) -> None:
    """Between black and white, a grey may be an object, a blurred edge or void. The file cannot tell which."""
    if labels.max() != 255 or protocol.ignore == 255 or labels.min() != 0:
        return
    shades = (labels != 0) & (labels != 255)
    if protocol.ignore is not None:
        shades &= labels != protocol.ignore
    if shades.any():
        found = np.unique(labels[shades]).tolist()
        raise InputError(
            f"{source} should be binary, but besides 0 and 255 it holds {some(found, 4)}. For blurred edges give "
            f"--threshold 128; for a void label, --ignore {found[0] if found == [128] else 255}; "
            "if every value above 0 is foreground, --threshold 1."
        )


def colour_name(packed: int) -> str:
    return f"#{packed & 255:02x}{packed >> 8 & 255:02x}{packed >> 16:02x}"


def _by_colour_table(packed: Labels, protocol: Protocol, source: object) -> Labels:
    def label(colour: int) -> int:
        if colour_name(colour) not in protocol.colours:
            raise InputError(f"{source} holds the colour {colour_name(colour)}. Add it to the table (--colours).")
        return protocol.colours[colour_name(colour)]

    return _relabelled(packed, label)


def _relabelled(labels: Labels, new_label: Callable[[int], int]) -> Integers:
    flat = labels.ravel()
    starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    distinct, which = np.unique(flat[starts], return_inverse=True)
    table = np.array([new_label(int(label)) for label in distinct], np.int64)
    return np.repeat(table[which], np.diff(starts, append=flat.size)).reshape(labels.shape)


def _compare_headers(mask: Mask, truth: Mask, protocol: Protocol, source: object) -> None:
    if mask.orientation and truth.orientation and mask.orientation != truth.orientation:
        raise InputError(
            f"{source} has the axes {mask.orientation}, but its truth has {truth.orientation}. "
            "Reorient the prediction to the truth."
        )
    resized = protocol.resize and mask.shape != truth.shape
    if mask.spacing and truth.spacing and not protocol.spacing and not resized:
        alike = len(mask.spacing) == len(truth.spacing) and np.allclose(mask.spacing, truth.spacing, 1e-3, 0)
        if not alike:
            raise InputError(
                f"{source} has the spacing {mask.spacing}, but its truth has {truth.spacing}. "
                "Resample the prediction, or if a header is wrong, give the right spacing with --spacing."
            )
    if mask.exif_orientation != truth.exif_orientation:
        log.warning(
            f"{source} has EXIF orientation {mask.exif_orientation} and its truth has {truth.exif_orientation}. "
            "Both are scored as a viewer shows them."
        )


def _boundary_map(mask: Mask, source: object) -> BoundaryMap:
    values = mask.labels
    strength = values / (np.iinfo(values.dtype).max if values.dtype in (np.uint8, np.uint16) else 1.0)
    if mask.colour_coded or not (strength.min() >= 0 and strength.max() <= 1):
        raise InputError(f"{source} is no soft boundary map. Save it in 8- or 16-bit grey, or as floats in 0..1.")
    return BoundaryMap(strength)
