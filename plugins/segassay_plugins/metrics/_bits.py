"""Masks packed 64 pixels to a word, so that surfaces and bands cost next to nothing."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools

Bits: TypeAlias = NDArray[np.uint64]
"""Depth x height x words. The lowest bit of a word is its first pixel."""

_MARGIN = 2  # Surface elements reach one plane past a mask, and the search for the nearest wants an empty one.


class Grid(NamedTuple):
    """Two packed masks. A 2-D image has its rows along the depth, and a height of 1."""

    prediction: Bits
    truth: Bits
    axes: tuple[int, ...]
    """The axes of `Bits` that the image has: (0, 2) or (0, 1, 2)."""
    shape: tuple[int, ...]
    """The whole image's extent along each of `axes`."""
    spacing: tuple[float, ...]


def pack_pair(prediction: Bools, truth: Bools, shape: tuple[int, ...], spacing: tuple[float, ...]) -> Grid:
    """Pack two masks, not both empty, cropped to what they hold plus a margin at the far end of each axis."""
    if truth.ndim == 1:
        prediction, truth, shape, spacing = prediction[None], truth[None], (1, *shape), spacing * 2
    elif truth.strides[0] < truth.strides[-1]:  # Fortran order. No measure depends on the order of the axes.
        prediction, truth, shape, spacing = prediction.T, truth.T, shape[::-1], spacing[::-1]
    axes = (0, 2) if truth.ndim == 2 else (0, 1, 2)
    predicted, true = _pack(prediction), _pack(truth)
    either = predicted | true
    plane = np.bitwise_or.reduce(either, axis=0)
    used = either.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0)
    box = tuple(slice(found[0], found[-1] + 1 + _MARGIN) for found in map(np.flatnonzero, used))
    return Grid(np.ascontiguousarray(predicted[box]), np.ascontiguousarray(true[box]), axes, shape, spacing)


def count(bits: Bits) -> int:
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


def _pack(mask: Bools) -> Bits:
    rows = mask.reshape(len(mask), -1, mask.shape[-1])
    depth, height, width = rows.shape
    packed = np.zeros((depth + _MARGIN, height + (mask.ndim == 3), 8 * (width // 64 + 1)), np.uint8)
    packed[:depth, :height, : (width + 7) // 8] = np.packbits(rows, axis=2, bitorder="little")
    return packed.view("<u8")


def _moved(bits: Bits, axis: int, by: int) -> Bits:
    if not by:
        return bits
    moved = np.zeros(bits.shape, np.uint64)
    target, source = (slice(by, None), slice(-by)) if by > 0 else (slice(by), slice(-by, None))
    before = (slice(None),) * axis
    moved[(*before, target)] = bits[(*before, source)]
    return moved
