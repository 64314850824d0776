"""Size limits, which codecs check on a file's header before they allocate."""

import math
from collections.abc import Iterable

from segassay_api.errors import InputError

MAX_PIXELS = 2**30
MAX_OVERLAPS = 2**26
"""Pairs of a predicted and a true region that overlap, and so also the labels of one map."""


def check_size(shape: Iterable[int], source: object) -> None:
    """Refuse an image or volume of more than `MAX_PIXELS` pixels."""
    sides = list(map(int, shape))
    if math.prod(sides) > MAX_PIXELS:
        raise InputError(
            f"{source} is {'x'.join(map(str, sides))}, over the limit of {MAX_PIXELS:,} pixels. Cut it into tiles."
        )
