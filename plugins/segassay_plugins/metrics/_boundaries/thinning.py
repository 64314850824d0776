"""MATLAB's `bwmorph(..., "thin", Inf)`, which the Berkeley benchmark applies to boundaries."""

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Integers
from segassay_api.jit import kernel

# Counter-clockwise from east.
_NEIGHBOURS = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])


def _deletable() -> Bools:
    """For each of the two passes and each of the 256 neighbourhoods, whether the centre goes (Guo and Hall, 1989)."""
    x = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.bool_)
    side, corner, next_side = x[::2], x[1::2], np.roll(x[::2], -1, axis=0)
    crossings = (~side & (corner | next_side)).sum(axis=0)
    neighbours = np.minimum((side | corner).sum(axis=0), (corner | next_side).sum(axis=0))
    simple = (crossings == 1) & (neighbours >= 2) & (neighbours <= 3)
    return np.array([simple & ~(x[k] & (x[k + 1] | x[k + 2] | ~x[k - 1])) for k in (0, 4)])


_DELETABLE = _deletable()


def thin(boundaries: Bools) -> Bools:
    """Wear lines down to the width of one pixel, without breaking them."""
    height, width = boundaries.shape
    padded = np.zeros((height + 2, width + 2), np.bool_)
    padded[1:-1, 1:-1] = boundaries
    _wear(padded.ravel().view(np.uint8), np.flatnonzero(padded), _NEIGHBOURS @ (width + 2, 1), _DELETABLE)
    return padded[1:-1, 1:-1].copy()


@kernel
def _wear(image: NDArray[np.uint8], queue: Integers, steps: Integers, deletable: Bools) -> None:
    """A pixel leaves the queue once it survives both passes, and returns when a neighbour goes."""
    passes_due = np.zeros(len(image), np.uint8)
    for pixel in queue:
        passes_due[pixel] = 2
    doomed = np.empty_like(queue)
    queued, turn = len(queue), 0
    while queued:
        kept = deleted = 0
        for index in range(queued):
            pixel = queue[index]
            neighbourhood = 0
            for bit in range(8):
                neighbourhood |= image[np.uint64(pixel + steps[bit])] << bit
            goes = deletable[turn, neighbourhood]
            passes_due[pixel] -= 1
            doomed[deleted] = queue[kept] = pixel
            deleted += goes
            kept += (not goes) & (passes_due[pixel] > 0)
        for index in range(deleted):
            image[doomed[index]] = 0
        for index in range(deleted):
            for step in steps:
                pixel = doomed[index] + step
                if image[pixel]:
                    if not passes_due[pixel]:
                        queue[kept] = pixel
                        kept += 1
                    passes_due[pixel] = 2
        queued, turn = kept, 1 - turn
