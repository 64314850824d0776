"""Running a network on overlapping windows of a picture or volume, and blending the results."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Channels: TypeAlias = NDArray[np.float32]
"""An array whose first axis holds channels or classes, and whose other axes are space."""
_WEIGHT_SPREAD = 1 / 8  # Of the window's side, as in nnU-Net and MONAI.


def blend_windows(
    predict: Callable[[Channels], Channels], image: Channels, window: tuple[int, ...], overlap: float
) -> Channels:
    """Return the weighted mean of `predict` over windows that cover the image.

    A window's middle counts most, since the network sees most around it. An image that is smaller than the window
    is mirrored at its end.
    """
    shape = image.shape[1:]
    if window == shape:
        return predict(image)
    missing = [(0, max(side - size, 0)) for side, size in zip(window, shape, strict=True)]
    padded = np.pad(image, [(0, 0), *missing], mode="symmetric")
    weights, total_weights = _weights(window), np.zeros(padded.shape[1:], np.float32)
    total = None
    for place in _places(padded.shape[1:], window, overlap):
        scores = predict(padded[:, *place])
        if total is None:
            total = np.zeros((len(scores), *padded.shape[1:]), np.float32)
        total[:, *place] += scores * weights
        total_weights[place] += weights
    assert total is not None
    total /= total_weights
    return total[:, *map(slice, shape)]


def _places(shape: tuple[int, ...], window: tuple[int, ...], overlap: float) -> Iterator[tuple[slice, ...]]:
    """Evenly spaced windows, of which the first and the last along each axis touch the image's ends."""
    along_axes = []
    for size, side in zip(shape, window, strict=True):
        count = math.ceil((size - side) / max(int(side * (1 - overlap)), 1)) + 1
        along_axes.append([slice(round(start), round(start) + side) for start in np.linspace(0, size - side, count)])
    return itertools.product(*along_axes)


def _weights(window: tuple[int, ...]) -> NDArray[np.float32]:
    weights = np.ones((), np.float32)
    for side in window:
        offsets = (np.arange(side) - (side - 1) / 2) / (side * _WEIGHT_SPREAD)
        weights = np.multiply.outer(weights, np.exp(-(offsets**2) / 2).astype(np.float32))
    return weights
