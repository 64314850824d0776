"""The likeliest class of each pixel. NumPy's argmax over a first axis takes several times as long."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api.jit import kernel

_BLOCK = 2048


@kernel(fastmath={"nnan", "nsz"})
def argmax(planes: NDArray[Any], best: NDArray[Any]) -> tuple[float, float]:
    """Fill `best` from classes x pixels. Return the lowest maximum of a pixel, and the farthest sum from 1."""
    tops, sums = np.empty(_BLOCK, planes.dtype), np.empty(_BLOCK, planes.dtype)
    indices = np.empty(_BLOCK, np.int32)
    lowest_top, worst_sum = np.inf, 0.0
    for start in range(0, planes.shape[1], _BLOCK):
        row = planes[0, start : start + _BLOCK]
        size = len(row)
        for k in range(size):
            tops[k], sums[k], indices[k] = row[k], row[k], 0
        for index in range(1, len(planes)):
            row = planes[index, start : start + _BLOCK]
            for k in range(size):
                value, top = row[k], tops[k]
                indices[k] = max(indices[k], np.int32(index) * np.int32(value > top))
                tops[k] = max(value, top)
                sums[k] += value
        found = best[start : start + _BLOCK]
        for k in range(size):
            found[k] = indices[k]
            lowest_top = min(lowest_top, tops[k])
            worst_sum = max(worst_sum, abs(sums[k] - 1.0))
    return lowest_top, worst_sum
