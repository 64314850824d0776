"""The 2x2 blocks in which the Berkeley and DAVIS benchmarks look for a boundary."""

import numpy as np

from segassay_api import Bools, Labels


def in_block(values: Labels, test: np.ufunc) -> Bools:
    """Where `test` holds between a pixel and its neighbour to the right, below or diagonally between those."""
    values = np.ascontiguousarray(np.atleast_2d(values))
    found = np.zeros(values.shape, np.bool_)
    test(values[:, :-1], values[:, 1:], out=found[:, :-1])
    found[:-1] |= test(values[:-1], values[1:])
    found[:-1, :-1] |= test(values[:-1, :-1], values[1:, 1:])
    return found
