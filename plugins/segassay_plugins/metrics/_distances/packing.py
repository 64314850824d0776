"""From two boolean arrays to bits, cropped to what they hold."""

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Integers
from segassay_api.jit import kernel
from segassay_plugins.metrics._bits import Bits, Grid

MARGIN = 2  # Surface elements reach one plane past a mask, and the search for the nearest wants an empty one.


def pack_pair(prediction: Bools, truth: Bools, shape: tuple[int, ...], spacing: tuple[float, ...]) -> Grid:
    """Pack two masks, not both empty, leaving a margin at the far end of each axis."""
    if truth.ndim == 1:
        prediction, truth, shape, spacing = prediction[None], truth[None], (1, *shape), spacing * 2
    elif truth.strides[0] < truth.strides[-1]:  # Fortran order. No measure depends on the order of the axes.
        prediction, truth, shape, spacing = prediction.T, truth.T, shape[::-1], spacing[::-1]
    is_volume = truth.ndim == 3
    rows, width = truth.shape[1] if is_volume else 1, truth.shape[-1]
    both = np.zeros((2, len(truth) + MARGIN, rows + is_volume, width // 64 + 1), np.uint64)
    box = np.array([both.shape[1:], (0, 0, 0)])
    for mask, bits in zip((prediction, truth), both, strict=True):
        flat = np.packbits(mask, axis=None, bitorder="little")
        _lay_out(flat, len(truth), rows, width, bits, box)
    crop = tuple(slice(first, last + 1 + MARGIN) for first, last in box.T.tolist())
    predicted, true = (np.ascontiguousarray(bits[crop]) for bits in both)
    return Grid(predicted, true, (0, 1, 2) if is_volume else (0, 2), shape, spacing)


@kernel
def _lay_out(flat: NDArray[np.uint8], depth: int, height: int, width: int, bits: Bits, box: Integers) -> None:
    """Give each row of the packed pixels in `flat` words of its own. Widen `box`, the first and last word in use."""
    padded = np.zeros(len(flat) // 8 + 2, np.uint64)
    padded_bytes = padded.view(np.uint8)
    for i in range(len(flat)):
        padded_bytes[i] = flat[i]
    for z in range(depth):
        for y in range(height):
            start = (z * height + y) * width
            source, offset = padded[start >> 6 :], np.uint64(start & 63)
            first, last = -1, -1
            for word in range((width + 63) >> 6):
                value = source[word] >> offset | source[word + 1] << np.uint64(1) << (np.uint64(63) - offset)
                value &= ~np.uint64(0) >> np.uint64(max(64 * word + 64 - width, 0))
                if value:
                    bits[z, y, word] = value
                    first, last = word if first < 0 else first, word
            if last >= 0:
                box[0, 0], box[0, 1], box[0, 2] = min(box[0, 0], z), min(box[0, 1], y), min(box[0, 2], first)
                box[1, 0], box[1, 1], box[1, 2] = max(box[1, 0], z), max(box[1, 1], y), max(box[1, 2], last)
