"""Masks packed 64 pixels to a word, so that surfaces and bands cost next to nothing."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bits: TypeAlias = NDArray[np.uint64]
"""Depth x height x words. The lowest bit of a word is its first pixel."""


class Grid(NamedTuple):
    """Two packed masks. A 2-D image has its rows along the depth, and a height of 1."""

    prediction: Bits
    truth: Bits
    axes: tuple[int, ...]
    """The axes of `Bits` that the image has: (0, 2) or (0, 1, 2)."""
    shape: tuple[int, ...]
    """The whole image's extent along each of `axes`."""
    spacing: tuple[float, ...]


def count(bits: Bits) -> int:
    """Return the number of pixels that are set."""
    return int(np.bitwise_count(bits).sum())


def shifted(bits: Bits, axis: int, by: int) -> Bits:
    """Move the pixels `by` places up an axis, or down if it is negative. Background comes in from outside."""
    if axis < 2:
        return _moved(bits, axis, by)
    words, rest = divmod(by, 64)
    if not rest:
        return _moved(bits, 2, words)
    return (_moved(bits, 2, words) << np.uint64(rest)) | (_moved(bits, 2, words + 1) >> np.uint64(64 - rest))


def eroded(bits: Bits, axes: Sequence[int], radii: Sequence[int]) -> Bits:
    """Erode by a box, with background outside the image. The time grows with the logarithm of its size."""
    for axis, radius in zip(axes, radii, strict=True):
        reached = 0
        while reached < radius:
            step = min(2 * reached + 1, radius - reached)
            bits = bits & shifted(bits, axis, step) & shifted(bits, axis, -step)
            reached += step
    return bits


def _moved(bits: Bits, axis: int, by: int) -> Bits:
    if not by:
        return bits
    moved = np.zeros(bits.shape, np.uint64)
    target, source = (slice(by, None), slice(-by)) if by > 0 else (slice(by), slice(-by, None))
    before = (slice(None),) * axis
    moved[(*before, target)] = bits[(*before, source)]
    return moved
