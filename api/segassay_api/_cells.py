"""Counting the pixels of each two labels that overlap. Such a count is a cell of `Contingency`."""

import sys
from collections.abc import Iterator
from functools import cache
from types import ModuleType
from typing import TypeAlias

import numpy as np

from segassay_api.arrays import Integers, Labels
from segassay_api.errors import InputError
from segassay_api.limits import MAX_OVERLAPS

_Cells: TypeAlias = tuple[Integers, Integers, Integers]

_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}
_BATCH = 1 << 16
_DENSE_CELLS = 1 << 14
_SMALL_LABELS = 1 << 7
_NUMPY_BATCH = 1 << 18
_PIXELS_TO_A_RUN = 64
"""For NumPy, a run of equal labels costs as much as this many pixels."""
_SMALL_JOB, _LARGE_JOB = 1 << 26, 1 << 28

_work = 0
"""How much this process has counted, in pixels."""


def count_cells(prediction: Labels, truth: Labels) -> _Cells:
    """Return two labels and a number of pixels for each overlap. The same two labels may come up several times."""
    held: list[_Cells] = []
    size, limit = 0, _BATCH
    for cells in _partial_cells(prediction, truth):
        held.append(cells)
        size += len(cells[0])
        if size > limit:
            held = [add_up(*_joined(held))]
            size = len(held[0][0])
            if size > MAX_OVERLAPS:
                raise InputError(f"Over {MAX_OVERLAPS:,} pairs of regions overlap, which is the limit. Use tiles.")
            # Keeps the work linear when nearly every cell is distinct.
            limit = min(max(limit, 4 * size), 2 * MAX_OVERLAPS)
    return _joined(held)


def _kernels_pay(pixels: int) -> bool:
    """Loading numba takes as long as counting thousands of small masks without it, so a short job never does.

    Compiling the kernel takes a second, so a very short job does without it even if numba is loaded.
    """
    global _work
    _work += pixels
    return _work > (_SMALL_JOB if "numba" in sys.modules else _LARGE_JOB)


@cache
def _kernels() -> ModuleType:
    from segassay_api import _overlaps

    return _overlaps


def _partial_cells(prediction: Labels, truth: Labels) -> Iterator[_Cells]:
    """Batches of cells, in which one pair of labels may come up several times."""
    if prediction.flags.f_contiguous and truth.flags.f_contiguous:
        prediction, truth = prediction.T, truth.T
    return (_merged_runs if _kernels_pay(truth.size) or not truth.size else _runs)(prediction.ravel(), truth.ravel())


def _runs(prediction: Labels, truth: Labels) -> Iterator[_Cells]:
    global _work
    for start in range(0, len(truth), _NUMPY_BATCH):
        predicted, true = prediction[start : start + _NUMPY_BATCH], truth[start : start + _NUMPY_BATCH]
        ends = _run_ends(predicted, true)
        _work += _PIXELS_TO_A_RUN * len(ends)
        lengths = ends + 1
        lengths[1:] = ends[1:] - ends[:-1]
        yield predicted[ends].astype(np.int64), true[ends].astype(np.int64), lengths


def _run_ends(predicted: Labels, true: Labels) -> Integers:
    """The last pixel, and each after which either label changes."""
    last = len(true) - 1
    words = np.zeros(last // 8 + 1, np.uint64)
    is_end = words.view(np.bool_)
    np.not_equal(predicted[1:], predicted[:-1], out=is_end[:last])
    is_end[:last] |= true[1:] != true[:-1]
    is_end[last] = True
    # Ends are few, and looking at eight pixels at a time first finds them twice as fast.
    with_ends = (words != 0).nonzero()[0]
    places = words[with_ends].view(np.bool_).nonzero()[0]
    ends: Integers = 8 * with_ends[places >> 3] + (places & 7)
    return ends


def _merged_runs(prediction: Labels, truth: Labels) -> Iterator[_Cells]:
    predicted, true = _bits(prediction), _bits(truth)
    done = 0
    while True:
        cells = np.empty((3, _BATCH), np.int64)
        done, used = _kernels().count_overlaps(predicted, true, done, cells, _sign_bit(prediction), _sign_bit(truth))
        for side, labels in enumerate((prediction, truth)):
            if labels.dtype.kind == "b":  # Pillow's true is the byte 255.
                cells[side, :used] = cells[side, :used] != 0
        yield cells[0, :used], cells[1, :used], cells[2, :used]
        if done == len(true):
            return


def _bits(labels: Labels) -> Labels:
    """One read-only type for each width, since numba compiles anew for every type."""
    flat = labels.view(_UNSIGNED[labels.itemsize])
    flat.setflags(write=False)
    return flat


def _sign_bit(labels: Labels) -> int:
    return 1 << 8 * labels.itemsize - 1 if labels.dtype.kind == "i" and labels.itemsize < 8 else 0


def _joined(parts: list[_Cells]) -> _Cells:
    if len(parts) == 1:
        return parts[0]
    predicted, true, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
    return predicted, true, counts


def add_up(predicted: Labels, true: Labels, counts: Integers) -> _Cells:
    """Sort cells by their two labels, add up the equal ones, and leave out the empty ones."""
    if not len(counts):
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int64)
    predicted, true = predicted.astype(np.int64, copy=False), true.astype(np.int64, copy=False)
    (first_row, height), (first_column, width) = _span(predicted), _span(true)
    if height * width >= 2**63:
        (row_labels, rows, _), (column_labels, columns, _) = regions(predicted, counts), regions(true, counts)
        rows, columns, counts = add_up(rows, columns, counts)
        return row_labels[rows], column_labels[columns], counts
    keys = (predicted - first_row if first_row else predicted) * width
    keys += true
    if first_column:
        keys -= first_column
    if height * width <= max(_DENSE_CELLS, 2 * len(keys)):
        sums = np.bincount(keys, counts)  # Doubles count exactly up to 2**53.
        keys = sums.astype(np.bool_).nonzero()[0]
        counts = sums[keys].astype(np.int64)
    else:
        keys, counts = _sorted_with(keys, counts, height * width)
        starts = np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1])))
        keys, counts = keys[starts], np.add.reduceat(counts, starts)
        if not counts.all():
            keys, counts = keys[counts != 0], counts[counts != 0]
    rows, columns = np.divmod(keys, width)
    return rows + first_row if first_row else rows, columns + first_column if first_column else columns, counts


def _span(labels: Integers) -> tuple[int, int]:
    """The start and the length of a range that holds all labels. For small labels, it starts at 0."""
    if (limit := _limit(labels)) <= _SMALL_LABELS:
        return 0, limit
    least = int(labels.min())
    return least, int(labels.max()) - least + 1


def _sorted_with(keys: Integers, counts: Integers, key_limit: int) -> tuple[Integers, Integers]:
    bits = int(counts.max()).bit_length()
    if key_limit << bits >= 2**63:
        order = keys.argsort()
        return keys[order], counts[order]
    # Sorting values is several times faster than sorting indices, so the count rides in the low bits.
    keys <<= bits
    keys |= counts
    keys.sort()
    return keys >> bits, keys & ((1 << bits) - 1)


def regions(labels: Integers, counts: Integers) -> _Cells:
    """Return the distinct labels of some cells, each cell's index among them, and the pixels of each."""
    if len(labels) and _limit(labels) <= max(_DENSE_CELLS, 2 * len(labels)):
        table = np.bincount(labels, counts).astype(np.int64)
        distinct = table.nonzero()[0]
        areas = table[distinct]
        table[distinct] = np.arange(len(distinct))
        return distinct, table[labels], areas
    distinct, indices = np.unique(labels, return_inverse=True)
    return distinct, indices, np.bincount(indices, counts).astype(np.int64)


def _limit(labels: Integers) -> int:
    """One more than the highest label. A negative one is read as unsigned, and so makes it huge."""
    unsigned = labels.view(np.uint64)
    return int(unsigned.item(unsigned.argmax())) + 1  # A fifth of the cost of `max` on a small table.
