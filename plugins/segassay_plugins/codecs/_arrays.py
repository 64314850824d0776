"""Checks and conversions for formats that hold plain arrays."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Labels, Mask, Segmentation

MOST_AXES = 5
"""Three of space, one of classes or objects, and one for a batch."""


def array_mask(array: NDArray[Any], path: Path) -> Mask:
    """Take an array from a file as one label map, with the axes that it has."""
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype} values. Save a plain array of numbers.")
    if not 1 <= array.ndim <= MOST_AXES or not array.size:
        raise InputError(f"{path} holds an array of shape {array.shape}. Save one 2-D or 3-D label map in each file.")
    return Mask(np.asarray(array, array.dtype.newbyteorder("="), order="C" if array.ndim < 3 else "K"))


def only_mask(data: Segmentation, kind: str) -> Mask:
    """Refuse whatever a format for one label map cannot hold."""
    if not isinstance(data, Mask):
        raise InputError(f"A {kind} file holds one label map, not a {type(data).__name__}. Save it as .npz.")
    if not data.labels.size:
        raise InputError(f"Labels of shape {data.shape} have no pixels to save.")
    return data


def in_axis_order(mask: Mask, letters: str) -> Mask:
    """Turn a mask that knows its axes to a format's order: "dhw" for pictures, or "whd" for NIfTI."""
    axes = (mask.axes or "").replace("?", "d")
    if len(set(axes) & set(letters)) != mask.labels.ndim:
        return mask
    return mask.transposed([axes.index(letter) for letter in letters if letter in axes])


def narrowest(labels: Labels) -> Labels:
    """The same values in the smallest integer type that holds them."""
    low, high = int(labels.min()), int(labels.max())
    types = (np.uint8, np.uint16, np.int32, np.int64)
    fitting = next(kind for kind in types if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max)
    return labels.astype(fitting, copy=False)
