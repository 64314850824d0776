"""Sorting the wrong pixels of one class into boundary, extent and segment errors (Bernhard et al., 2024)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from segassay_api import ClassKey, InputError, Integers, Pair, Runs, RunTable
from segassay_plugins.metrics._error_kinds.run_sets import split
from segassay_plugins.metrics._error_kinds.sorting import sort_class

_TOUCHING = np.array([(planes, lines, 1) for planes, lines in product((0, -1, 1), repeat=2)])


class SortedErrors(NamedTuple):
    """The false or the missed pixels of one class, by kind."""

    boundary: RunTable
    extent: RunTable
    segment: RunTable


def sort_errors(
    pair: Pair, keys: Sequence[ClassKey | None], width: float
) -> Iterator[tuple[Runs, SortedErrors, SortedErrors]]:
    """Yield each class's masks, false pixels and missed pixels. The key None stands for the foreground.

    While errors are sorted, a void pixel is merely not of the class in the truth. It is dropped afterwards.
    """
    if len(pair.shape) > 3:
        raise InputError(f"Errors are sorted into kinds in two or three dimensions, but the masks have {pair.shape}.")
    void = None
    if pair.void is not None:
        in_truth_order = np.empty_like(pair.truth, np.bool_)
        in_truth_order[...] = pair.void
        void = Pair(in_truth_order, in_truth_order).runs.truth
        prediction, protocol = pair.prediction_mask, pair.protocol
        if None in keys and protocol.ignore is not None and pair.prediction.dtype != np.bool_:
            # A predicted void label is no foreground, as for `dice`.
            selected = (pair.prediction != protocol.prediction_background) & (pair.prediction != protocol.ignore)
            prediction = replace(prediction, labels=selected, members={})
        pair = Pair(prediction, replace(pair.truth_mask, void=None), replace(protocol, ignore=None))
    for key in keys:
        runs = (pair.foreground if key is None else pair.of_class(key)).runs
        if void is not None:
            runs = runs._replace(truth=split(runs.truth, void)[1])
        shape, reach = np.array(_as_volume(runs.shape)), _reach(runs.shape, runs.spacing, width)
        false, missed = map(SortedErrors._make, sort_class(runs.prediction, runs.truth, shape, reach, _TOUCHING))
        if void is not None:
            false = SortedErrors(*(split(part, void)[1] for part in false))
        yield runs, false, missed


def flat_runs(runs: RunTable, shape: tuple[int, ...]) -> Integers:
    """Return the start and the end of each run, as indices into the flattened image."""
    _, height, width = _as_volume(shape)
    lines = runs[:, 0].astype(np.int64) * height + runs[:, 1]
    return np.asarray(lines[:, None] * width + runs[:, 2:])


def _as_volume(shape: tuple[int, ...]) -> tuple[int, ...]:
    """In a table of runs, each line of a 2-D image is a plane of its own."""
    return shape if len(shape) == 3 else (shape[0], 1, shape[1])


@lru_cache(maxsize=8)
def _reach(shape: tuple[int, ...], spacing: tuple[float, ...], width: float) -> Integers:
    """Return the ball of all distances that round to the boundary's width or less, as `near` takes it.

    Distances are counted in the finest step of the spacing.
    """
    steps = [step / min(spacing) for step in spacing]
    diagonal = math.hypot(*(side * step for side, step in zip(shape, steps, strict=True)))
    radius = max(1, round(width * diagonal)) + 0.5
    sides = _as_volume(shape)
    steps = steps if len(shape) == 3 else [steps[0], 1, steps[1]]
    farthest = [min(int(radius / step), side - 1) for side, step in zip(sides, steps, strict=True)]
    planes, lines = (axis.ravel() for axis in np.mgrid[-farthest[0] : farthest[0] + 1, -farthest[1] : farthest[1] + 1])
    left = radius**2 - (planes * steps[0]) ** 2 - (lines * steps[1]) ** 2
    order = np.argsort(-left, kind="stable")[: np.count_nonzero(left > 0)]
    half_widths = np.ceil(np.sqrt(left[order]) / steps[2]).astype(np.int64) - 1
    return np.stack([planes[order], lines[order], half_widths], axis=1)
