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
from segassay_plugins.metrics._bits import Bits, count, shifted

_AXIS_BITS = (4, 2, 1)
_ONE = np.uint64(1)


def surface_elements(mask: Bits, axes: tuple[int, ...], spacing: tuple[float, ...]) -> tuple[Bits, Floats]:
    """The elements, and the length or area of each in row-major order."""
    some = every = mask
    for axis in axes:
        some, every = some | shifted(some, axis, 1), every & shifted(every, axis, 1)
    elements = some & ~every
    weights = np.empty(count(elements))
    _weigh(mask, elements, _lengths(*spacing) if len(axes) == 2 else _areas(*spacing), weights)
    return elements, weights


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
def _weigh(mask: Bits, elements: Bits, by_code: Floats, weights: Floats) -> None:
    depth, height, words = mask.shape
    corners = np.empty(8, np.uint64)
    done = 0
    for z in range(depth):
        for y in range(height):
            for word in range(words):
                bits = elements[z, y, word]
                if not bits:
                    continue
                for line in range(4):
                    i, j = z - (line >> 1), y - (line & 1)
                    inside = i >= 0 and j >= 0
                    here = mask[i, j, word] if inside else np.uint64(0)
                    before = mask[i, j, word - 1] if inside and word else np.uint64(0)
                    corners[2 * line], corners[2 * line + 1] = here, here << _ONE | before >> np.uint64(63)
                while bits:
                    bit, code = trailing_zeros(bits), np.uint64(0)
                    for corner in range(8):
                        code |= (corners[corner] >> bit & _ONE) << np.uint64(corner)
                    weights[done] = by_code[code]
                    bits &= bits - _ONE
                    done += 1
