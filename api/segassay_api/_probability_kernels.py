"""The likeliest class of each pixel. NumPy's argmax over a first axis takes several times as long."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api.jit import kernel

_BLOCK = 2048


@kernel(fastmath={"nnan", "nsz"})
def _block_argmax(planes: NDArray[Any], start: int, tops: NDArray[Any], indices: NDArray[np.int32]) -> None:
    """Take four planes at a time, so that a pixel's top stays in a register. The last plane may come up again."""
    tops[:], indices[:] = -np.inf, 0
    end, last = start + len(tops), len(planes) - 1
    for first in range(0, len(planes), 4):
        a, b = planes[first, start:end], planes[min(first + 1, last), start:end]
        c, d = planes[min(first + 2, last), start:end], planes[min(first + 3, last), start:end]
        for k in range(len(tops)):
            top, index = tops[k], indices[k]
            top, index = max(a[k], top), np.int32(first) if a[k] > top else index
            top, index = max(b[k], top), np.int32(first + 1) if b[k] > top else index
            top, index = max(c[k], top), np.int32(first + 2) if c[k] > top else index
            tops[k], indices[k] = max(d[k], top), np.int32(first + 3) if d[k] > top else index


@kernel(fastmath={"nnan", "nsz"})
def argmax(planes: NDArray[Any], best: NDArray[Any], logits: bool, tolerance: float) -> int:
    """Fill `best` from classes x pixels, and count the faulty pixels.

    Those are the ones whose logits are all minus infinity, or whose probabilities do not add up to 1.
    """
    scratch, indices, faulty = np.empty(_BLOCK, planes.dtype), np.empty(_BLOCK, np.int32), 0
    for start in range(0, planes.shape[1], _BLOCK):
        found = best[start : start + _BLOCK]
        values = scratch[: len(found)]
        _block_argmax(planes, start, values, indices[: len(found)])
        for k in range(len(found)):
            found[k] = indices[k]
            faulty += values[k] == -np.inf
        if logits:
            continue
        values[:] = 0
        for index in range(len(planes)):
            row = planes[index, start : start + _BLOCK]
            for k in range(len(row)):
                values[k] += row[k]
        for k in range(len(found)):
            faulty += abs(values[k] - 1) > tolerance
    return faulty
