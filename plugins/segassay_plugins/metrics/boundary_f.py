"""Boundary precision and recall, as the Berkeley benchmark measures them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from segassay_api import (
    Bools,
    BoundaryMap,
    Hierarchy,
    Integers,
    Labels,
    LevelPooling,
    LevelResults,
    Panel,
    Range,
    Score,
    intermediate,
    metric,
)
from segassay_plugins.metrics._boundaries.blocks import in_block
from segassay_plugins.metrics._hierarchies.levels import merges_done, once_for
from segassay_plugins.metrics._hierarchies.precision_recall import f_measure, precision_and_recall, summarise_curve

Tolerance: TypeAlias = Annotated[
    float, Range(0, 0.5), "How far apart two paired pixels may be, as a share of the image's diagonal."
]
_TOLERANCE = 0.0075


class _Truth(NamedTuple):
    pixels: list[tuple[Integers, Integers]]
    """Each annotator's boundary pixels, as rows and columns."""
    void: Bools | None
    """Where no annotator's boundaries count."""

    @property
    def size(self) -> int:
        return sum(len(ys) for ys, _ in self.pixels)


def _outside(void: Bools | None, boundaries: Bools) -> Bools:
    return boundaries if void is None else boundaries & ~void


@intermediate
def _truth(panel: Panel) -> _Truth:
    from segassay_plugins.metrics._boundaries.thinning import thin

    pixels, voids = [], []
    for pair in panel.pairs:
        void = None if pair.void is None else in_block(pair.void, np.logical_or) | pair.void
        stored = pair.truth_mask.boundaries
        if stored is None:
            boundaries = thin(_outside(void, in_block(pair.truth, np.not_equal)))
        else:
            boundaries = _outside(void, np.atleast_2d(stored))
        pixels.append(np.divmod(np.flatnonzero(boundaries), boundaries.shape[1]))
        if void is not None:
            voids.append(void)
    return _Truth(pixels, reduce(np.logical_and, voids) if len(voids) == len(pixels) else None)


@intermediate
def _strength(panel: Panel) -> Labels | None:
    """The boundary strengths, where the prediction states them."""
    source = panel.segmentation
    if isinstance(source, BoundaryMap):
        return np.ascontiguousarray(np.atleast_2d(source.strength))
    if isinstance(source, Hierarchy) and source.contours is not None:
        return np.ascontiguousarray(np.atleast_2d(source.contours))
    return None


def _matlab_threshold(threshold: float, count: int) -> float:
    """The threshold as MATLAB's `linspace` rounds it, which settles ties such as a strength of 85/255 at 1/3."""
    first, last, index = 1 / (count + 1), 1 - 1 / (count + 1), round(threshold * (count + 1)) - 1
    return last if index == count - 1 else first + index * (last - first) / (count - 1)


@intermediate
def _strong_enough(level: Panel) -> Bools | None:
    if level.whole is None or level.threshold is None or (strength := _strength(level.whole)) is None:
        return None
    return np.asarray(strength >= _matlab_threshold(level.threshold, level.protocol.levels))


def _match(panel: Panel, tolerance: float) -> list[int]:
    """Paired and all predicted pixels, then paired and all true pixels."""
    from segassay_plugins.metrics._boundaries.pixel_graph import Neighbourhoods
    from segassay_plugins.metrics._boundaries.pixel_matching import count_pairs, paired_pixels
    from segassay_plugins.metrics._boundaries.thinning import thin

    truth, boundaries = _truth(panel.whole or panel), _strong_enough(panel)
    if boundaries is None:
        boundaries = in_block(panel.prediction, np.not_equal)
    radius = tolerance * math.hypot(*boundaries.shape)
    predicted = Neighbourhoods(thin(_outside(truth.void, boundaries)))
    if len(truth.pixels) == 1:  # Which pixels are paired only matters where several annotators may share them.
        pairs = count_pairs(predicted, *truth.pixels[0], radius)
        return [pairs, predicted.size, pairs, truth.size]
    paired = [paired_pixels(predicted, *pixels, radius) for pixels in truth.pixels]
    return [int(np.count_nonzero(np.any(paired, axis=0))), predicted.size, int(np.count_nonzero(paired)), truth.size]


def _is_volume(panel: Panel) -> bool:
    volume = len(panel.truths[0].shape) > 2
    if volume:
        _explain_volumes()
    return volume


@cache
def _explain_volumes() -> None:
    logging.getLogger("segassay").warning("boundary_f is undefined for volumes. To compare surfaces, use nsd.")


def _nothing_paired(panel: Panel) -> list[int]:
    """As many pixels as an average annotator drew, all of them wrong, so that a failure costs precision too."""
    true = 0 if _is_volume(panel) else _truth(panel).size
    return [0, max(1, true // len(panel.truths)), 0, true]


def _method(tolerance: float) -> dict[str, Any]:
    return {"matching": "one-to-one", "thinning": True, "tolerance": tolerance}


def _pool(counts: Sequence[Sequence[int]], *, tolerance: Tolerance = _TOLERANCE) -> Score:
    total = np.array(counts, np.float64).sum(axis=0)
    precision, recall = map(float, precision_and_recall(total) if total.any() else (math.nan, math.nan))
    parts = {"precision": precision, "recall": recall}
    return Score(float(f_measure(precision, recall)), parts, details=_method(tolerance))


def _pool_levels(levels: LevelResults, *, tolerance: Tolerance = _TOLERANCE) -> Score:
    score = summarise_curve(levels)
    return replace(score, details={**_method(tolerance), **score.details})


@metric(
    better="higher",
    range=(0, 1),
    default_for=["partition"],
    accepts=["labels", "levels", "boundaries"],
    worst=_nothing_paired,
    pool=_pool,
    levels=LevelPooling(_pool_levels),
)
def boundary_f(panel: Panel, *, tolerance: Tolerance = _TOLERANCE) -> list[int]:
    """Boundary F-measure of the Berkeley benchmark. Thinned boundary pixels are paired one to one with each
    annotator's: the most pairs, then the least distance. Levels give `.ods`, `.ois` and `.ap`.

    Formula: 2PR / (P + R), where P is the share of predicted pixels paired with any annotator and R the share of all
    annotators' pixels that are paired. Counts are summed over images first.
    Empty: undefined if neither side has a boundary, and for volumes. Otherwise a share of no pixels is 0.
    Void: a boundary pixel is dropped if its 2x2 block touches void.
    Source: Martin, Fowlkes and Malik, 2004; Arbeláez, Maire, Fowlkes and Malik, 2011.
    Verified: the official BSDS500 results, to 0.001; SciPy's `linear_sum_assignment`; scikit-image's `thin`.
    """
    if _is_volume(panel):
        return [0, 0, 0, 0]
    strong = _strong_enough(panel)
    # Levels are nested, so two with as many pixels have the same ones.
    state = merges_done(panel) if strong is None else int(np.count_nonzero(strong))
    return once_for(state, _match, panel, tolerance)
