"""Size limits, which codecs check on a file's header before they allocate."""

import math
from collections.abc import Iterable

from segassay_api.errors import InputError

MAX_PIXELS = 2**30
"""The most pixels of one array in memory. An array that is read in blocks may have more."""
LOADED_PIXELS = 2**26
MAX_OVERLAPS = 2**26
"""Pairs of a predicted and a true region that overlap, and so also the labels of one map."""


def check_size(shape: Iterable[int], source: object) -> None:
    """Refuse an image or volume of more than `MAX_PIXELS` pixels."""
    sides = list(map(int, shape))
    if math.prod(sides) > MAX_PIXELS:
        raise InputError(
            f"{source} is {'x'.join(map(str, sides))}, over the limit of {MAX_PIXELS:,} pixels. "
            "Labels of any size are read in blocks from Zarr, HDF5, tiled TIFF and NPY files."
        )


def is_large(shape: Iterable[int]) -> bool:
    """Whether a mask of this shape is better read in blocks. A `BlockArray` that is not large is simply loaded."""
    return math.prod(map(int, shape)) > LOADED_PIXELS
