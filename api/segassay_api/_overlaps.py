"""The pass over the pixels behind `Contingency`."""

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
def count_overlaps(predicted: Labels, true: Labels, start: int, cells: Integers) -> tuple[int, int]:
    """Count runs of equal label pairs from `start` until `cells` may fill up; return the end and the cells used.

    Run ends are found with vector comparisons, so pixels inside a run cost almost nothing. A small direct-mapped
    table remembers each pair's cell; after a collision the pair simply opens another cell.
    """
    slots = np.zeros(1 << _SLOT_BITS, np.uint32)
    ends = np.zeros(_BLOCK, np.uint8)
    words = ends.view(np.uint64)
    cell_predicted, cell_true, cell_counts = cells[0], cells[1], cells[2]
    used = 0
    while start < len(true) and used + _BLOCK <= len(cell_counts):
        p, t = predicted[start : start + _BLOCK], true[start : start + _BLOCK]
        for i in range(len(t) - 1):
            ends[i] = (p[i] != p[i + 1]) | (t[i] != t[i + 1])
        for i in range(len(t), _BLOCK):
            ends[i] = 0
        ends[len(t) - 1] = 1
        previous_end = np.int64(-1)
        for group in range(_BLOCK // 64):
            bits = np.uint64(0)
            for k in range(8):
                bits |= ((words[8 * group + k] * _GATHER_BITS) >> np.uint64(56)) << np.uint64(8 * k)
            while bits:
                end = 64 * group + np.int64(trailing_zeros(bits))
                bits &= bits - np.uint64(1)
                a, b = np.uint64(p[np.uint64(end)]), np.uint64(t[np.uint64(end)])
                slot = (a * _MIX_PREDICTED + b * _MIX_TRUE) >> np.uint64(64 - _SLOT_BITS)
                cell = slots[slot]
                if cell < used and cell_predicted[cell] == np.int64(a) and cell_true[cell] == np.int64(b):
                    cell_counts[cell] += end - previous_end
                else:
                    slots[slot] = used
                    cell_predicted[used], cell_true[used], cell_counts[used] = a, b, end - previous_end
                    used += 1
                previous_end = end
        start += len(t)
    return start, used
