"""The 2x2 blocks in which the Berkeley and DAVIS benchmarks look for a boundary."""

import numpy as np

from segassay_api import Bools, Labels


def in_block(values: Labels, test: np.ufunc) -> Bools:
    """Where `test`, "differ" or "either", holds for some two pixels of the block that a pixel starts."""
    values = np.atleast_2d(values)
    flat, width = values.ravel(), values.shape[1]  # Whole arrays are compared several times as fast as their rows.
    found, down = np.empty(flat.size, np.bool_), test(flat[:-width], flat[width:])
    test(flat[:-1], flat[1:], out=found[:-1])
    found[: len(down[1:])] |= down[1:]
    found[width - 1 :: width] = False
    found[: len(down)] |= down
    return found.reshape(values.shape)
