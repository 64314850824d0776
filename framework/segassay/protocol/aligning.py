"""Putting a prediction on its truth's grid, and refusing masks whose pixels cannot be paired."""

from dataclasses import replace

import numpy as np

from segassay.messages import log
from segassay_api import InputError, Mask, Protocol, Segmentation


def align(mask: Mask, truth: Mask, protocol: Protocol, background: int, source: object) -> Mask:
    """Return the mask with its pixels in the truth's order. `background` fills what it does not cover."""
    _compare_headers(mask, truth, protocol, source)
    labels = mask.labels
    if protocol.resize and labels.shape != truth.shape and labels.ndim == len(truth.shape):
        sides = zip(labels.shape, truth.shape, strict=True)
        labels = labels[np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in sides))]
        return replace(mask, labels=labels, spacing=None)
    return mask


def check_same_shape(prediction: Segmentation, truth: Mask, source: object) -> None:
    """Refuse a prediction whose shape is not its truth's."""
    if truth.shape != prediction.shape:
        cure = " To resize it by nearest neighbour, give --resize." if isinstance(prediction, Mask) else ""
        raise InputError(
            f"{source} has shape {prediction.shape}, but its truth has {truth.shape}."
            + (cure if len(truth.shape) == len(prediction.shape) else "")
        )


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
