"""Undo PNG's row filters.

In a mask nearly all filtered bytes are zero. Eight zeros repeat the pixel to the left or copy the row above, so they
are undone as one little-endian word.
"""

import numpy as np
from numpy.typing import NDArray

from segassay_api.jit import kernel

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


@kernel
def unfilter(lines: NDArray[np.uint8], step: int) -> None:
    """Work in place on `lines`, each of which starts with its filter's number. A pixel is `step` bytes."""
    above = np.zeros(lines.shape[1] - 1, np.uint8)
    for y in range(len(lines)):
        kind, row = lines[y, 0], lines[y, 1:]
        if kind == _UP:
            for x in range(len(row)):
                row[x] += above[x]
        elif kind != _NONE:
            _undo_row(kind, above, row, step)
        above = row


@kernel
def _undo_row(kind: int, above: NDArray[np.uint8], row: NDArray[np.uint8], step: int) -> None:
    whole = len(row) // 8 * 8
    upper, words = above[:whole].view(np.uint64), row[:whole].view(np.uint64)
    last_pixel = np.uint64(64 - 8 * step)
    repeater = np.uint64(0)
    for shift in range(0, 64, 8 * step):
        repeater |= np.uint64(1) << np.uint64(shift)
    done = 0
    while done < len(row):
        word = done // 8
        if word and kind == _SUB:
            previous = words[word - 1]
            while word < len(words) and words[np.uint64(word)] == 0:
                words[np.uint64(word)] = previous = (previous >> last_pixel) * repeater
                word += 1
        elif word and kind == _PAETH and (words[word - 1] ^ upper[word - 1]) >> last_pixel == 0:
            while word < len(words) and words[np.uint64(word)] == 0:
                words[np.uint64(word)] = upper[np.uint64(word)]
                word += 1
        start = 8 * word
        word += 1
        while word < len(words) and words[np.uint64(word)] != 0:
            word += 1
        done = min(8 * word, len(row))
        for x in range(start, min(step, done)):
            row[x] += _prediction(kind, np.int64(0), np.int64(above[x]), np.int64(0))
        # Unsigned indices spare the check for negative ones.
        for x in range(np.uint64(max(start, step)), np.uint64(done)):
            before = x - np.uint64(step)
            row[x] += _prediction(kind, np.int64(row[before]), np.int64(above[x]), np.int64(above[before]))


@kernel
def _prediction(kind: int, left: np.int64, up: np.int64, corner: np.int64) -> np.int64:
    if kind == _SUB:
        return left
    if kind == _AVERAGE:
        return (left + up) >> 1
    # Paeth's choice of the nearest neighbour to left + up - corner, as two comparisons that need no branch.
    pivot = 3 * corner - left - up
    low, high = min(left, up), max(left, up)
    nearest = low if high <= pivot else corner
    return high if pivot <= low else nearest
