"""COCO's run-length masks, in time proportional to their runs and not to the image.

All objects of an image are held in two arrays. `spans` has a row for each stretch of pixels, with its start and end
counted down the columns. The rows of object k are those from `firsts[k]` up to `firsts[k + 1]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Integers
from segassay_api.jit import kernel

_MOST_DIGITS = 8


@kernel
def decode(text: NDArray[np.uint8], lengths: Integers, size: int) -> tuple[Integers, Integers, int]:
    """Read compressed runs, which follow one another in `text`, and return `spans` and `firsts`.

    The last value is the first object whose runs are invalid or do not add up to `size`, or else -1.
    A length is a signed number in digits of five bits; from the fourth on it is added to the last but one.
    """
    spans, firsts = np.empty((len(text) // 2, 2), np.int64), np.zeros(len(lengths) + 1, np.int64)
    count = start = 0
    for index in range(len(lengths)):
        position = runs = length = shift = last = last_but_one = 0
        for character in text[start : start + lengths[index]]:
            digit = np.int64(character) - 48
            if not 0 <= digit < 64 or shift > 30:
                return spans, firsts, index
            length |= int(digit & 31) << shift
            shift += 5
            if digit & 32:
                continue
            if digit & 16:
                length -= 1 << shift
            if runs > 2:
                length += last_but_one
            if not 0 <= length <= size - position:
                return spans, firsts, index
            if runs % 2 and length:
                spans[count, 0], spans[count, 1] = position, position + length
                count += 1
            position, runs, last_but_one, last = position + length, runs + 1, last, length
            length = shift = 0
        if position != size or shift:
            return spans, firsts, index
        start, firsts[index + 1] = start + lengths[index], count
    return spans[:count], firsts, -1


@kernel
def paint(spans: Integers, firsts: Integers, flat: NDArray[Any]) -> None:
    """Give the pixels of each object its number, counted from 1. The last object is on top."""
    for index in range(len(firsts) - 1):
        for row in range(firsts[index], firsts[index + 1]):
            flat[spans[row, 0] : spans[row, 1]] = index + 1


@kernel
def encode(spans: Integers, firsts: Integers, size: int) -> tuple[NDArray[np.uint8], Integers]:
    """Undo `decode`. Return the text, and where each object's part of it starts and the last one ends."""
    text, places = np.empty(_MOST_DIGITS * (2 * len(spans) + len(firsts)), np.uint8), np.zeros_like(firsts)
    count = 0
    for index in range(len(firsts) - 1):
        edges = spans[firsts[index] : firsts[index + 1]].ravel()
        position = last = last_but_one = 0
        for run in range(len(edges) + (not len(edges) or edges[-1] < size)):
            length = (edges[run] if run < len(edges) else size) - position
            number = length - last_but_one if run > 2 else length
            while not -16 <= number < 16:
                text[count], count, number = 48 + 32 + (number & 31), count + 1, number >> 5
            text[count], count = 48 + (number & 31), count + 1
            position, last_but_one, last = position + length, last, length
        places[index + 1] = count
    return text[:count], places
