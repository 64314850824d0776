"""The compiled loops behind `Contingency`."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api.arrays import Integers, Labels
from segassay_api.jit import kernel

_BLOCK = 4096
_SLOT_BITS = 12
_GATHER_BITS = np.uint64(0x0102040810204080)  # Multiplying by this collects eight 0/1 bytes in the top byte.
_MIX_PREDICTED = np.uint64(0x9E3779B97F4A7C15)
_MIX_TRUE = np.uint64(0xC2B2AE3D27D4EB4F)


@kernel
def count_overlaps(
    predicted: Labels, true: Labels, start: int, cells: Integers, predicted_sign: int, true_sign: int
) -> tuple[int, int]:
    """Count runs of equal label pairs from `start` until `cells` may fill up; return the end and the cells used.

    Run ends are found with vector comparisons, so pixels inside a run cost almost nothing. A small direct-mapped
    table remembers each pair's cell; after a collision the pair simply opens another cell. `cells` has room for
    at most 65,536. Labels come as unsigned bits, and each `sign` is the bit, if any, that makes one negative.
    """
    slots = np.zeros(1 << _SLOT_BITS, np.uint16)
    ends, packed = np.zeros(_BLOCK, np.uint8), np.zeros(_BLOCK // 8, np.uint8)  # A byte for each pixel, then a bit.
    words, groups = ends.view(np.uint64), packed.view(np.uint64)
    places = np.zeros(_BLOCK + 1, np.uint16)
    cell_predicted, cell_true, cell_counts = cells[0], cells[1], cells[2]
    used = 0
    while start < len(true) and used + _BLOCK <= len(cell_counts):
        p, t = predicted[start : start + _BLOCK], true[start : start + _BLOCK]
        for i in range(len(t) - 1):
            ends[i] = (p[i] != p[i + 1]) | (t[i] != t[i + 1])
        for i in range(len(t), _BLOCK):
            ends[i] = 0
        ends[len(t) - 1] = 1
        for i in range(len(packed)):
            packed[i] = (words[i] * _GATHER_BITS) >> np.uint64(56)
        runs = np.uint64(0)
        for group in range(_BLOCK // 64):
            bits = groups[group]
            while bits:
                for _ in range(4):  # A fixed number at a time, since a branch for each would be mispredicted.
                    places[runs] = np.uint64(64 * group) + trailing_zeros(bits)
                    runs += np.uint64(bits != 0)
                    bits &= bits - np.uint64(1)
        previous_end = np.int64(-1)
        for end in places[:runs]:
            a, b = np.uint64(p[end]), np.uint64(t[end])
            slot = (a * _MIX_PREDICTED + b * _MIX_TRUE) >> np.uint64(64 - _SLOT_BITS)
            cell, length = slots[slot], np.int64(end) - previous_end
            if cell < used and cell_predicted[cell] == np.int64(a) and cell_true[cell] == np.int64(b):
                cell_counts[cell] += length
            else:
                slots[slot] = used
                cell_predicted[used], cell_true[used], cell_counts[used] = a, b, length
                used += 1
            previous_end = np.int64(end)
        start += len(t)
    for k in range(used):
        cell_predicted[k] -= 2 * (cell_predicted[k] & predicted_sign)
        cell_true[k] -= 2 * (cell_true[k] & true_sign)
    return start, used
