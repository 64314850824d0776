"""The largest inputs that are accepted."""

import math
from collections.abc import Iterable

from segassay_api.errors import InputError

MAX_PIXELS = 2**30
"""The most pixels of one array in memory. An array that is read in blocks may have more."""
LOADED_PIXELS = 2**27
"""An array with more pixels is read in blocks, if its format allows."""
MAX_COUNTED_PIXELS = 2**53
"""Doubles count exactly up to here."""
MAX_BLOCKS = 2**24
"""The most blocks that one pass reads. Absent ones do not count."""
MAX_OVERLAPS = 2**26
"""Pairs of a predicted and a true region that overlap, and so also the labels of one map."""


class TooLargeError(InputError):
    """An array would not fit in memory. Its `shape` is known all the same."""

    shape: tuple[int, ...] = ()


def check_size(shape: Iterable[int], source: object) -> None:
    """Refuse an array that is too large. Codecs call this with a header's shape, before decoding."""
    sides = list(map(int, shape))
    if math.prod(sides) > MAX_PIXELS:
        error = TooLargeError(
            f"{source} is {sides_text(sides)}, over the limit of {MAX_PIXELS:,} pixels. "
            "Larger labels are scored in blocks from Zarr, HDF5, NPY and one-band tiled TIFF files."
        )
        error.shape = tuple(sides)
        raise error


def is_large(shape: Iterable[int]) -> bool:
    """Whether a mask of this shape is better read in blocks. A `BlockArray` that is not large is simply loaded."""
    return math.prod(map(int, shape)) > LOADED_PIXELS


def sides_text(shape: Iterable[int]) -> str:
    """Write a shape for a message, as in 480x640."""
    return "x".join(map(str, shape))
