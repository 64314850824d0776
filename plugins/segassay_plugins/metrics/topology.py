"""Measures for vessels, airways and other structures whose connections matter more than their volume."""

import math
from typing import Annotated, Literal

import numpy as np

from segassay_api import Bools, Pair, Score, intermediate, metric

_NAMES = ("pieces", "loops", "cavities")


@metric(better="higher", range=(0, 1), binary=True)
def cldice(
    pair: Pair,
    *,
    order: Annotated[
        Literal["anatomical", "stored"],
        "Thinning depends on the order and direction of the axes. anatomical turns a scan that says how it lies in "
        "the patient to RAS first, so that storage plays no part; stored takes the truth's array as it is, like the "
        "authors' code.",
    ] = "anatomical",
) -> float:
    """Centre-line Dice: how much of each mask's skeleton lies inside the other mask.

    Formula: 2PR / (P + R), where P is the share of the prediction's skeleton inside the truth, and R the reverse.
    Skeletons are scikit-image's, which ignore the spacing. Where thinning removes a whole mask, the mask itself
    stands in for its skeleton; the authors' code gives NaN.
    Source: Shit et al., 2021.
    Verified: the authors' code, with order=stored.
    """
    prediction, truth = np.atleast_2d(pair.prediction, pair.truth)
    if order == "anatomical" and pair.grid and (codes := pair.grid.orientation):
        prediction, truth = _turned_to_ras(prediction, codes), _turned_to_ras(truth, codes)
    precision, recall = _skeleton_inside(prediction, truth), _skeleton_inside(truth, prediction)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _turned_to_ras(mask: Bools, codes: str) -> Bools:
    forwards = np.flip(mask, tuple(axis for axis, code in enumerate(codes) if code in "LPI"))
    return forwards.transpose(sorted(range(len(codes)), key=lambda axis: "RLAPSI".index(codes[axis])))


def _skeleton_inside(mask: Bools, other: Bools) -> float:
    from skimage.morphology import skeletonize

    box = _box_of(mask)
    own = np.ascontiguousarray(mask[box] != 0)
    skeleton = skeletonize(own)
    return float(np.mean(other[box][skeleton if skeleton.any() else own] != 0))


def _box_of(mask: Bools) -> tuple[slice, ...]:
    box = []
    for axis in range(mask.ndim):
        held = np.flatnonzero(mask.any(axis=tuple(other for other in range(mask.ndim) if other != axis)))
        box.append(slice(held[0], held[-1] + 1))
    return tuple(box)


@intermediate
def _betti(pair: Pair) -> list[tuple[int, int]]:
    """For each dimension, the Betti number of the prediction and that of the truth."""
    from segassay_plugins.metrics._pieces.betti import betti_numbers

    is_volume = len(pair.shape) == 3
    sides = betti_numbers(pair.runs.prediction, is_volume), betti_numbers(pair.runs.truth, is_volume)
    return list(zip(*sides, strict=True))


def _pixels(pair: Pair) -> float:
    return math.prod(pair.shape)


_betti_metric = metric(better="lower", range=(0, math.inf), binary=True, handles_empty=True, worst=_pixels, ranks=False)


@_betti_metric
def betti_error(pair: Pair) -> Score:
    """The sum of the errors in the numbers of pieces, loops and cavities. The JSON output has those numbers.

    Formula: Σ_k |b_k(S) - b_k(G)|. The masks connect by corners (26 neighbours, or 8 in 2-D) and the background by
    sides, with background all round the image. A failed item counts as the number of pixels.
    Empty: an empty mask has Betti numbers 0.
    Source: Hu, Li, Samaras and Chen, 2019.
    Verified: gudhi's cubical complex on an aorta, and scikit-image's `label` and `euler_number`.
    """
    numbers = _betti(pair)
    rows = [{"of": name, "predicted": found, "true": true} for name, (found, true) in zip(_NAMES, numbers, strict=True)]
    return Score(sum(abs(found - true) for found, true in numbers), details={"rows": rows})


def _error(pair: Pair, dimension: int) -> int:
    predicted, true = _betti(pair)[dimension]
    return abs(predicted - true)


@_betti_metric
def betti0_error(pair: Pair) -> float:
    """The error in the number of connected pieces.

    Formula: |b_0(S) - b_0(G)|, as for `betti_error`.
    Empty: an empty mask has no pieces.
    Source: Hu, Li, Samaras and Chen, 2019; Yang et al., 2023 (TopCoW).
    Verified: as for `betti_error`.
    """
    return _error(pair, 0)


@_betti_metric
def betti1_error(pair: Pair) -> float:
    """The error in the number of loops, which in 2-D are holes.

    Formula: |b_1(S) - b_1(G)|, as for `betti_error`.
    Empty: an empty mask has no loops.
    Source: Hu, Li, Samaras and Chen, 2019.
    Verified: as for `betti_error`.
    """
    return _error(pair, 1)


@_betti_metric
def betti2_error(pair: Pair) -> float:
    """The error in the number of closed cavities, of which a 2-D mask has none.

    Formula: |b_2(S) - b_2(G)|, as for `betti_error`.
    Empty: an empty mask has no cavities.
    Source: Hu, Li, Samaras and Chen, 2019.
    Verified: as for `betti_error`.
    """
    return _error(pair, 2)
