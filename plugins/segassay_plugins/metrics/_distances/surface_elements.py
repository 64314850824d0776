"""The surface elements of Nikolov et al., 2018: windows of 2x2 or 2x2x2 pixels that hold both values.

The window at [z, y, x] ends at that pixel. Its code has bit 4i + 2j + k set if pixel [z - i, y - j, x - k] is.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from segassay_api import Floats
from segassay_api.jit import kernel
from segassay_plugins.metrics._bits import Bits

_AXIS_BITS = (4, 2, 1)
_ZERO, _ONE = np.uint64(0), np.uint64(1)


def surface_elements(mask: Bits, axes: tuple[int, ...], spacing: tuple[float, ...]) -> tuple[Bits, Floats]:
    """The elements, and the length or area of each in row-major order."""
    return _find_elements(mask, _lengths(*spacing) if len(axes) == 2 else _areas(*spacing))


@lru_cache(maxsize=16)
def _lengths(down: float, along: float) -> Floats:
    """The length of the contour through a 2x2 window, by code."""
    corner = math.sqrt(down**2 + along**2) / 2
    lengths = np.full(256, corner)
    lengths[[0b00_0011, 0b11_0000]] = along
    lengths[[0b01_0001, 0b10_0010]] = down
    lengths[[0b01_0010, 0b10_0001]] = 2 * corner
    return lengths


@lru_cache(maxsize=16)
def _areas(z: float, y: float, x: float) -> Floats:
    """The area of the marching-cubes surface through a 2x2x2 window, by code."""
    faces = (y * x, z * x, z * y)
    slopes = [math.hypot(*faces[:axis], *faces[axis + 1 :]) for axis in range(3)]
    terms = _area_terms() * [*faces, *slopes, math.hypot(*faces)]
    return np.array([math.fsum(row) for row in terms.tolist()])  # The same in any order of the axes.


@cache
def _area_terms() -> Floats:
    """Each code's area, in multiples of the voxel's three faces, its three diagonal cuts, and the norm of the faces."""
    terms = np.zeros((256, 7))
    for code, row in enumerate(terms):
        faces, slopes, norm = row[:3], row[3:6], row[6:]
        minority = code if code.bit_count() <= 4 else ~code
        for piece in _pieces({corner for corner in range(8) if minority >> corner & 1}):
            links = [[axis for axis, bit in enumerate(_AXIS_BITS) if corner ^ bit in piece] for corner in piece]
            flat = [axis for axis in range(3) if not any(axis in link for link in links)]
            ends = [link[0] for link in links if len(link) == 1]
            if len(piece) == 1:
                norm += 1 / 8
            elif len(piece) == 2:
                slopes[ends[0]] += 1 / 2
            elif len(piece) == 3:
                faces[flat] += 1 / 2
                norm += 3 / 8
            elif flat:
                faces[flat] += 1
            elif len(ends) == 3:  # A voxel with its three neighbours.
                norm += 3 / 4
            else:  # A twisted chain.
                slopes[ends] += 1 / 4
                norm += 1 / 2
    return terms


def _pieces(corners: set[int]) -> Iterator[list[int]]:
    """Split corners of a cube into the groups that its edges connect."""
    while corners:
        piece = [corners.pop()]
        for corner in piece:
            neighbours = corners & {corner ^ bit for bit in _AXIS_BITS}
            corners -= neighbours
            piece += neighbours
        yield piece


@kernel
def _find_elements(mask: Bits, by_code: Floats) -> tuple[Bits, Floats]:
    depth, height, words = mask.shape
    elements = np.empty((depth, height, words), np.uint64)
    size = 0
    for z in range(depth):
        for y in range(height):
            some_before = every_before = _ZERO
            for word in range(words):
                a, b, c, d = _lines(mask, z, y, word)
                some, every = a | b | c | d, a & c if height == 1 else a & b & c & d
                bits = _left_neighbours(some, some_before) | some
                bits &= ~(_left_neighbours(every, every_before) & every)
                elements[z, y, word], some_before, every_before = bits, some, every
                while bits:
                    bits &= bits - _ONE
                    size += 1
    weights = np.empty(size)
    done = 0
    for z in range(depth):
        for y in range(height):
            for word in range(words):
                bits = elements[z, y, word]
                if not bits:
                    continue
                lines, before = _lines(mask, z, y, word), _lines(mask, z, y, word - 1)
                while bits:
                    bit, code = trailing_zeros(bits), _ZERO
                    for line in range(4):
                        previous = _left_neighbours(lines[line], before[line])
                        code |= (lines[line] >> bit & _ONE | (previous >> bit & _ONE) << _ONE) << np.uint64(2 * line)
                    weights[done] = by_code[code]
                    bits &= bits - _ONE
                    done += 1
    return elements, weights


@kernel
def _lines(mask: Bits, z: int, y: int, word: int) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """One word from each row of a window. Index -1 wraps round to the margin, which is empty."""
    if word < 0:
        return _ZERO, _ZERO, _ZERO, _ZERO
    if mask.shape[1] == 1:
        return mask[z, 0, word], _ZERO, mask[z - 1, 0, word], _ZERO
    return mask[z, y, word], mask[z, y - 1, word], mask[z - 1, y, word], mask[z - 1, y - 1, word]


@kernel
def _left_neighbours(word: np.uint64, before: np.uint64) -> np.uint64:
    return word << _ONE | before >> np.uint64(63)
