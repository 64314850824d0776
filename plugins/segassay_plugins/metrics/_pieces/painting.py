"""Between runs and bits."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api import Integers, RunTable
from segassay_api.jit import kernel
from segassay_plugins.metrics._distances.bits import Bits

_ONE, _ALL = np.uint64(1), ~np.uint64(0)


@kernel
def bounds(first: RunTable, second: RunTable) -> tuple[Integers, Integers]:
    """The first plane, line and pixel of two masks that are not both empty, and those after their last."""
    low, high = np.full(3, 1 << 62), np.zeros(3, np.int64)
    for runs in (first, second):
        for run in range(len(runs)):
            for axis in range(3):
                low[axis] = min(low[axis], runs[run, axis])
                high[axis] = max(high[axis], runs[run, 3] if axis == 2 else runs[run, axis] + 1)
    return low, high


@kernel
def painted(runs: RunTable, origin: Integers, size: Integers, dilations: int) -> Bits:
    """The box of this `origin` and `size`, after dilating the mask so many times with the 18-neighbourhood.

    Each line has at least one bit to spare.
    """
    depth, height, width = size[0], size[1], size[2]
    bits = np.zeros((depth, height, width // 64 + 1), np.uint64)
    for run in range(len(runs)):
        plane, line = runs[run, 0] - origin[0], runs[run, 1] - origin[1]
        for z in range(max(plane - dilations, 0), min(plane + dilations + 1, depth)):
            for y in range(max(line - dilations, 0), min(line + dilations + 1, height)):
                # Each dilation moves along at most two axes.
                reach = min(dilations, 2 * dilations - abs(z - plane) - abs(y - line))
                start, stop = max(runs[run, 2] - origin[2] - reach, 0), min(runs[run, 3] - origin[2] + reach, width)
                for word in range(start >> 6, (stop + 63) >> 6):
                    from_start = _ALL << np.uint64(max(start - 64 * word, 0))
                    bits[z, y, word] |= from_start & _ALL >> np.uint64(max(64 * word + 64 - stop, 0))
    return bits


@kernel
def runs_of(bits: Bits, origin: Integers) -> RunTable:
    """The runs of a box at `origin`. The last bit of each line must be clear."""
    depth, height, words = bits.shape
    runs = np.empty((0, 4), np.int32)
    for writing in (False, True):
        edges = 0
        for z in range(depth):
            for y in range(height):
                carry = np.uint64(0)
                for word in range(words):
                    here = bits[z, y, word]
                    changes, carry = here ^ (here << _ONE | carry), here >> np.uint64(63)
                    while changes:
                        if writing:
                            runs[edges >> 1, 0], runs[edges >> 1, 1] = origin[0] + z, origin[1] + y
                            runs[edges >> 1, 2 + (edges & 1)] = (
                                origin[2] + 64 * word + np.int64(trailing_zeros(changes))
                            )
                        changes &= changes - _ONE
                        edges += 1
        if not writing:
            runs = np.empty((edges >> 1, 4), np.int32)
    return runs
