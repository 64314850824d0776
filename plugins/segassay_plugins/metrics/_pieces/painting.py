"""Between runs and bits."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api import Integers, RunTable
from segassay_api.jit import kernel
from segassay_plugins.metrics._bits import Bits

_ONE, _ALL = np.uint64(1), ~np.uint64(0)


@kernel
def bounds(first: RunTable, second: RunTable) -> tuple[Integers, Integers]:
    """The first plane, line and pixel of two masks that are not both empty, and those after their last."""
    front = top = left = 1 << 62
    back = bottom = right = 0
    for runs in (first, second):
        for run in range(len(runs)):
            front, back = min(front, runs[run, 0]), max(back, runs[run, 0] + 1)
            top, bottom = min(top, runs[run, 1]), max(bottom, runs[run, 1] + 1)
            left, right = min(left, runs[run, 2]), max(right, runs[run, 3])
    return np.array([front, top, left]), np.array([back, bottom, right])


@kernel
def painted(runs: RunTable, origin: Integers, size: Integers) -> Bits:
    """The box of this `origin` and `size`, which holds all the runs. Each line has at least one bit to spare."""
    bits = np.zeros((size[0], size[1], size[2] // 64 + 1), np.uint64)
    for run in range(len(runs)):
        z, y = runs[run, 0] - origin[0], runs[run, 1] - origin[1]
        _set_bits(bits, z, y, runs[run, 2] - origin[2], runs[run, 3] - origin[2])
    return bits


@kernel
def painted_dilated(runs: RunTable, origin: Integers, size: Integers, dilations: int) -> Bits:
    """As `painted`, after dilating the mask so many times with the 18-neighbourhood."""
    depth, height, width = size[0], size[1], size[2]
    bits = np.zeros((depth, height, width // 64 + 1), np.uint64)
    for run in range(len(runs)):
        plane, line = runs[run, 0] - origin[0], runs[run, 1] - origin[1]
        start, stop = runs[run, 2] - origin[2], runs[run, 3] - origin[2]
        for z in range(max(plane - dilations, 0), min(plane + dilations + 1, depth)):
            for y in range(max(line - dilations, 0), min(line + dilations + 1, height)):
                # Each dilation moves along at most two axes.
                reach = min(dilations, 2 * dilations - abs(z - plane) - abs(y - line))
                _set_bits(bits, z, y, max(start - reach, 0), min(stop + reach, width))
    return bits


@kernel(inline="always")
def _set_bits(bits: Bits, z: int, y: int, start: int, stop: int) -> None:
    word, last = start >> 6, (stop - 1) >> 6
    ones = _ALL << np.uint64(start & 63)
    while word < last:
        bits[z, y, word] |= ones
        ones, word = _ALL, word + 1
    bits[z, y, last] |= ones & _ALL >> np.uint64(-stop & 63)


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
