"""Distance sums in NumPy alone, for a command that scores one small picture and would mostly wait for numba to load."""

import sys

import numpy as np

from segassay_api import Bools, Pair

_steps_left = 1 << 28
"""So many steps take as long as loading numba. A picture of 640 x 640 may need them all."""


def is_quicker_without_kernels(pair: Pair) -> bool:
    """Whether this is one of a process's first few pairs, and a small picture with a spacing of 1."""
    global _steps_left
    if "numba" in sys.modules or pair.spacing != (1, 1) or pair.class_key is not None or pair.is_in_blocks:
        return False
    height, width = pair.shape
    _steps_left -= height * width * max(height, width)
    return _steps_left >= 0


def directed_means(prediction: Bools, truth: Bools) -> tuple[float, float]:
    """The mean distance from each mask's pixels to the other mask. It equals the kernels' to the last bit."""
    if truth.strides[0] < truth.strides[-1]:  # They add up in the order of memory.
        prediction, truth = prediction.T, truth.T
    return _mean_distance(prediction, truth), _mean_distance(truth, prediction)


def _mean_distance(source: Bools, target: Bools) -> float:
    xs, far = np.arange(target.shape[1], dtype=np.int32), sum(target.shape)
    left = np.maximum.accumulate(np.where(target, xs, -far), axis=1)
    right = np.minimum.accumulate(np.where(target, xs, len(xs) + far)[:, ::-1], axis=1)[:, ::-1]
    within_row = np.minimum(xs - left, right - xs) ** 2
    squares = np.where(source, within_row, 0)
    for down in range(1, len(target)):
        if down**2 >= squares.max():
            break
        np.minimum(squares[down:], within_row[:-down] + down**2, out=squares[down:])
        np.minimum(squares[:-down], within_row[down:] + down**2, out=squares[:-down])
    row_sums = np.sqrt(squares).cumsum(axis=1)[:, -1]  # Unlike `sum`, this adds one by one.
    return float(row_sums.cumsum()[-1] / np.count_nonzero(source))
