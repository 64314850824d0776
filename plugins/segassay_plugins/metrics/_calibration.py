"""One pass over class probabilities or logits that gives all that ECE, NLL and the Brier score need."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from segassay_api.jit import kernel

_BLOCK = 2048
_FAST = {"nnan", "nsz", "contract"}


@intrinsic  # type: ignore[untyped-decorator]
def _float_from_bits(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), generate


@kernel(fastmath=_FAST, inline="always")
def _exp(x: Any) -> Any:
    """The exponential of a float32 up to 0, to about seven digits. Unlike the C library's, it vectorises."""
    exponent = max(x * np.float32(1.4426950408889634), np.float32(-60))  # Of 2, and not of e.
    whole = np.rint(exponent)
    rest = exponent - whole
    series = np.float32(0.009671516) + rest * np.float32(0.0013264727)  # A minimax polynomial for 2 ** rest.
    series = np.float32(0.24022242) + rest * (np.float32(0.055507336) + rest * series)
    series = np.float32(1) + rest * (np.float32(0.693147) + rest * series)
    return series * _float_from_bits(np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)))


@kernel(fastmath=_FAST)
def _softmax_sums(planes: NDArray[Any], start: int, tops: NDArray[Any], sums: Any, squares: Any) -> None:
    """For each pixel of a block, the sum of exp(logit - top) over the classes, and the sum of their squares."""
    for index in range(len(planes)):
        row = planes[index, start : start + len(tops)]
        if planes.itemsize == 4:
            for k in range(len(tops)):
                power = _exp(np.float32(row[k] - tops[k]))
                sums[k] += power
                squares[k] += power * power
        else:
            for k in range(len(tops)):
                exact = math.exp(row[k] - tops[k])
                sums[k] += exact
                squares[k] += exact * exact


@kernel(fastmath=_FAST)
def _square_sums(planes: NDArray[Any], start: int, squares: NDArray[Any]) -> None:
    for index in range(len(planes)):
        row = planes[index, start : start + len(squares)]
        for k in range(len(squares)):
            squares[k] += row[k] * row[k]


@kernel(fastmath=_FAST, error_model="numpy")
def calibration_sums(
    planes: NDArray[Any],
    logits: bool,
    best_planes: NDArray[Any],
    true_planes: NDArray[np.int32],
    bins: int,
    least: float,
) -> tuple[NDArray[np.float64], float, float]:
    """Sum over the pixels of classes x pixels in float64, leaving out those whose true plane is -1.

    Return a row for each bin with its pixels, their confidences and the correct ones; the sum of -ln p(true class),
    where p is at least `least`; and the sum of the squared errors.
    """
    # Neighbours mostly share a bin. With tables in turn, one need not wait for the sum of the other.
    tables, log_loss, squared_error = np.zeros((4, bins, 3)), 0.0, 0.0
    scratch = np.empty((4, _BLOCK), planes.dtype)
    for start in range(0, planes.shape[1], _BLOCK):
        best, true = best_planes[start : start + _BLOCK], true_planes[start : start + _BLOCK]
        size = len(true)
        tops, sums, squares, own = scratch[0, :size], scratch[1, :size], scratch[2, :size], scratch[3, :size]
        sums[:], squares[:] = 0, 0
        for k in range(size):
            tops[k], own[k] = planes[best[k], start + k], planes[max(true[k], 0), start + k]
        if logits:
            _softmax_sums(planes, start, tops, sums, squares)
            _to_probabilities(tops, sums, squares, own)
        else:
            _square_sums(planes, start, squares)
        product = 1.0  # One logarithm serves many pixels.
        for k in range(size):
            if true[k] < 0:
                continue
            place = min(int(tops[k] * bins), bins - 1)
            tables[k & 3, place, 0] += 1
            tables[k & 3, place, 1] += tops[k]
            tables[k & 3, place, 2] += best[k] == true[k]
            squared_error += max(np.float64(squares[k]) - 2.0 * own[k] + 1.0, 0.0)
            product *= max(min(np.float64(own[k]), 1.0), least)
            if product < 1e-280:
                log_loss -= math.log(product)
                product = 1.0
        log_loss -= math.log(product)
    return tables[0] + tables[1] + tables[2] + tables[3], log_loss, squared_error


@kernel(fastmath=_FAST, error_model="numpy")
def _to_probabilities(tops: NDArray[Any], sums: NDArray[Any], squares: NDArray[Any], own: NDArray[Any]) -> None:
    """Turn the top logits and those of the true classes into probabilities, and scale the squares alike."""
    if tops.itemsize == 4:
        for k in range(len(tops)):
            own[k] = _exp(np.float32(own[k] - tops[k]))
    else:
        for k in range(len(tops)):
            own[k] = math.exp(own[k] - tops[k])
    for k in range(len(tops)):
        own[k] /= sums[k]
        squares[k] /= sums[k] * sums[k]
        tops[k] = np.float32(1) / sums[k]
