"""Telling grey levels from labels. Labels fill areas; the greys of an edge or a probability are scattered."""

import numpy as np

from segassay_api import Mask, sample_of

_FEWEST_SHADES = 6


def is_scattered(mask: Mask) -> bool:
    """Whether the values between black and white rarely equal both their right and lower neighbours."""
    if mask.labels.ndim != 2 or mask.exact or mask.labels.dtype.kind == "b":
        return False
    values = sample_of(mask.labels)
    corner = values[:-1, :-1]
    shades = (corner != 0) & (corner != 255)
    flat = shades & (corner == values[1:, :-1]) & (corner == values[:-1, 1:])
    return bool(np.count_nonzero(flat) < 0.5 * np.count_nonzero(shades))


def is_blurred(mask: Mask) -> bool:
    """Whether it is a black-and-white picture with JPEG noise or anti-aliased edges."""
    values = mask.labels
    if mask.lossy:
        return True
    if values.ndim != 2 or values.dtype.char != "B":
        return False
    values = sample_of(values)
    if values.max() != 255 or np.count_nonzero(values) == np.count_nonzero(values == 255):
        return False
    shades = values[(values != 0) & (values != 255)]
    if not 0 < 2 * shades.size < values.size or not shades.min() < 128 < shades.max():
        return False
    return len(np.unique(shades)) >= _FEWEST_SHADES and is_scattered(mask)


def has_many_shades(mask: Mask, ignore: int | None = None) -> bool:
    """Whether it looks like a probability map, on any scale."""
    return is_scattered(mask) and len(set(np.unique(mask.labels).tolist()) - {0, ignore}) >= _FEWEST_SHADES
