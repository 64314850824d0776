"""Sorting the wrong pixels of one class into boundary, extent and segment errors (Bernhard et al., 2024)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from segassay_api import Bools, ClassKey, InputError, Integers, Pair, Runs, RunTable
from segassay_plugins.metrics._error_kinds.run_sets import box_around, line_starts, lines_of, near, split
from segassay_plugins.metrics._pieces.components import meetings, pieces_of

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
        pair = Pair(pair.prediction_mask, replace(pair.truth_mask, void=None), replace(pair.protocol, ignore=None))
    for key in keys:
        runs = (pair.foreground if key is None else pair.of_class(key)).runs
        if void is not None:
            runs = runs._replace(truth=split(runs.truth, void)[1])
        false, missed = _ClassErrors(runs, width).by_kind()
        if void is not None:
            false = SortedErrors(*(split(part, void)[1] for part in false))
        yield runs, false, missed


def flat_runs(runs: RunTable, shape: tuple[int, ...]) -> Integers:
    """Return the start and the end of each run, as indices into the flattened image."""
    _, height, width = _as_volume(shape)
    lines = runs[:, 0].astype(np.int64) * height + runs[:, 1]
    return np.asarray(lines[:, None] * width + runs[:, 2:])


class _Targets:
    """Pixels whose surroundings are searched."""

    def __init__(self, runs: RunTable, box: Integers) -> None:
        self._runs, self._box, self._starts = runs, box, line_starts(runs, box)

    def near(self, runs: RunTable, reach: Integers) -> tuple[RunTable, Integers]:
        """Return the parts of `runs` within reach of a target, and the row that each part comes from."""
        parts, sources, count = near(runs, self._runs, self._starts, self._box, reach, 2 * len(runs))
        if count > 2 * len(runs):
            parts, sources, _ = near(runs, self._runs, self._starts, self._box, reach, count)
        return parts, sources


class _ClassErrors:
    def __init__(self, runs: Runs, width: float) -> None:
        self._runs, self._reach = runs, _reach(runs.shape, runs.spacing, width)
        self._hits, self._false = split(runs.prediction, runs.truth)
        self._missed = split(runs.truth, self._hits)[1]

    def by_kind(self) -> tuple[SortedErrors, SortedErrors]:
        return self._sorted(self._false, self._runs.prediction), self._sorted(self._missed, self._runs.truth)

    def _sorted(self, errors: RunTable, mask: RunTable) -> SortedErrors:
        if not len(errors) or not len(self._hits):
            return SortedErrors(errors[:0], errors[:0], errors)
        boundary = self._boundary(errors)
        rest = split(errors, boundary)[1]
        if not len(rest):
            return SortedErrors(boundary, rest, rest)
        pieces = pieces_of(mask)
        is_found = _flagged(len(pieces.sizes), pieces.of_run[meetings(self._hits, mask)[1]])
        in_found_piece = is_found[pieces.of_run[meetings(rest, mask)[1]]]
        return SortedErrors(boundary, rest[in_found_piece], rest[~in_found_piece])

    def _boundary(self, errors: RunTable) -> RunTable:
        seeds = errors
        for right in self._right_pixels:
            seeds, _ = right.near(seeds, self._reach)
        candidates, _ = _Targets(seeds, self._box).near(errors, self._reach)
        pieces = pieces_of(candidates)
        touches_both = np.ones(len(pieces.sizes), np.bool_)
        for right in self._right_pixels:
            _, touching = right.near(candidates, _TOUCHING)
            touches_both &= _flagged(len(pieces.sizes), pieces.of_run[touching])
        return candidates[touches_both[pieces.of_run]]

    @cached_property
    def _right_pixels(self) -> tuple[_Targets, _Targets]:
        """The true positives, and the true negatives inside the box."""
        unpredicted = split(lines_of(self._box), self._runs.prediction)[1]
        return _Targets(self._hits, self._box), _Targets(split(unpredicted, self._missed)[1], self._box)

    @cached_property
    def _box(self) -> Integers:
        """Both masks with a margin of one pixel. No true negative beyond that is the nearest to any error."""
        return box_around(self._runs.prediction, self._runs.truth, np.array(_as_volume(self._runs.shape)))


def _flagged(size: int, indices: Integers) -> Bools:
    flags = np.zeros(size, np.bool_)
    flags[indices] = True
    return flags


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
