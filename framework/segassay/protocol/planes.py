"""Merging a plane for each class or object into one label map."""

import math
from dataclasses import replace

import numpy as np

from segassay_api import Bools, InputError, Labels, Mask, Probabilities, Protocol, mask_from_classes, mask_from_objects
from segassay_api.probabilities import SUM_TOLERANCE


def merge_planes(mask: Mask, axis: int, letter: str, protocol: Protocol, source: object) -> Mask:
    """Return the mask without this axis, whose letter is `c` for classes, `l` for labels or `n` for objects."""
    planes = np.moveaxis(mask.labels, axis, 0)
    if planes.dtype.kind == "f" and planes.size and math.isnan(planes.min()) and mask.void is None:
        raise InputError(f"{source} holds NaN in its planes. Replace it with a number.")
    if letter == "c":
        merged = _from_classes(planes, protocol, source)
    elif not len(planes):  # A detector found nothing.
        merged = Mask(np.zeros(planes.shape[1:], np.uint8), task="instance", exact=True)
    elif letter == "n":
        merged = mask_from_objects(_thresholded(planes, protocol, source))
    else:
        merged = mask_from_classes(enumerate(_thresholded(planes, protocol, source), 1), len(planes))
    return without_axis(mask, merged, axis)


def has_own_threshold(axes: str | None) -> bool:
    """Whether these axes have planes that are each thresholded, so that a threshold does not make the task binary."""
    return not set("ln").isdisjoint(axes or "")


def usual_threshold(lowest: float, highest: float) -> float:
    """Return the threshold to advise for values in this range: 0 for logits, 0.5 for probabilities, 128 for greys."""
    if lowest < 0:
        return 0
    return 0.5 if highest <= 1 else 128


def add_up_to_one(planes: Labels) -> bool:
    """Whether the values along the first axis are those of one-hot masks or probabilities."""
    sums = planes.sum(axis=0, dtype=np.float32)
    return bool(planes.min() >= 0 and np.abs(sums - 1).max() <= SUM_TOLERANCE)


def is_binary(planes: Labels) -> bool:
    """Whether the planes hold only 0 and one other value."""
    return planes.dtype.kind == "b" or np.count_nonzero(planes) == np.count_nonzero(planes == (planes.max() or 1))


def is_grey_picture(planes: Labels) -> bool:
    """Whether they are the three equal channels of a grey picture that was loaded as RGB."""
    return planes.dtype == np.uint8 and len(planes) == 3 and bool((planes == planes[0]).all())


def _thresholded(planes: Labels, protocol: Protocol, source: object) -> Bools:
    is_exact = planes.dtype.kind == "b" or (is_binary(planes) and planes.max() in (0, 1, 255))
    if is_exact:
        return np.asarray(planes != 0)
    if protocol.threshold is None:
        threshold = usual_threshold(planes.min(), planes.max())
        raise InputError(f"The planes of {source} are not binary. Give a threshold, such as --threshold {threshold}.")
    return np.asarray(planes >= protocol.threshold)


def _from_classes(planes: Labels, protocol: Protocol, source: object) -> Mask:
    """The class of each pixel, from one-hot planes or from scores."""
    if is_grey_picture(planes):
        return Mask(planes[0])
    # Logits never add up to 1 at every pixel, so this is no guess.
    is_soft = planes.dtype.kind == "f" and add_up_to_one(planes)
    if is_soft and (protocol.threshold is None or len(planes) == 2):
        return Mask.from_probabilities(Probabilities(planes.clip(max=1) if planes.max() > 1 else planes))
    multi_label = (protocol.axes or "chw").replace("c", "l")
    if protocol.threshold is not None:
        raise InputError(
            f"{source} has a plane for each class, and a pixel gets the class with the highest score. Leave out "
            f"--threshold, or give --axes {multi_label} to threshold each plane as a class of its own."
        )
    if is_binary(planes) and (np.count_nonzero(planes, axis=0) != 1).any():
        raise InputError(
            f"{source} is not one-hot: some pixels are in no plane or in several. Give --axes {multi_label} if the "
            "planes are the classes from 1 up, with none for the background. If it is a colour picture, save it as PNG."
        )
    if planes.dtype.kind != "f" and not is_binary(planes):
        raise InputError(
            f"{source} has whole numbers in its {len(planes)} channels, which may be colours, labels or scores. Save "
            "colours as PNG, labels as one channel, and scores as floats."
        )
    labels = planes.argmax(axis=0).astype(np.min_scalar_type(len(planes)))
    return Mask(labels, task="semantic" if len(planes) > 2 else None, exact=True)


def without_axis(mask: Mask, merged: Mask, axis: int) -> Mask:
    """What the planes amount to, with the file's own metadata."""
    has_own_step = mask.spacing is not None and len(mask.spacing) == mask.labels.ndim
    others = [index for index in range(mask.labels.ndim) if index != axis]
    return replace(
        mask,
        labels=merged.labels,
        segments=merged.segments,
        members=merged.members,
        probabilities=merged.probabilities,
        task=merged.task,
        exact=merged.exact,
        boolean=merged.boolean,
        void=None if mask.void is None else np.asarray(mask.void.any(axis=axis)),
        spacing=tuple(mask.spacing[index] for index in others) if mask.spacing and has_own_step else mask.spacing,
        grid=mask.grid.along(others) if mask.grid and len(mask.grid.steps) == mask.labels.ndim else mask.grid,
        orientation=None,
    )
