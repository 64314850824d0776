"""Exact Euclidean distances between two masks, in the units of the spacing."""

import math
from typing import Annotated, Literal, TypeAlias

import numpy as np

from segassay_api import Floats, Pair, Range, metric
from segassay_plugins.metrics._bits import count, eroded
from segassay_plugins.metrics._distances.intermediates import packed, surfaces
from segassay_plugins.metrics._distances.small_pictures import directed_means, is_quicker_without_kernels
from segassay_plugins.metrics._distances.surfaces import Surface

Convention: TypeAlias = Annotated[
    Literal["deepmind", "medpy", "monai"],
    "Whose definition to follow. deepmind puts the surface between pixels and weighs it by length or area; "
    "medpy and monai count the mask's pixels that share a side with the background.",
]
_FEWEST_ROWS = 32
# Three steps of 0.4 make 1.2000000000000002, and a spacing that was stored in 32 bits is further off.
_ROUNDING = 1e-6


def _diagonal(pair: Pair) -> float:
    return pair.diagonal


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal)
def mhd(pair: Pair) -> float:
    """Modified Hausdorff distance, over all foreground pixels and not only the surfaces.

    Formula: max(mean over S of the distance to G, mean over G of the distance to S).
    Empty: one empty mask counts as the image's diagonal.
    Void: cleared from both masks, with a warning. Distances run across it.
    Source: Dubuisson and Jain, 1994, as used by Minervini, Rusu and Tsaftaris.
    Verified: scikit-image's `hausdorff_distance(method="modified")`; with spacing, SciPy's distance transform.
    """
    if is_quicker_without_kernels(pair):
        return max(directed_means(pair.prediction, pair.truth))
    from segassay_plugins.metrics._distances.nearest import distance_sum

    grid = packed(pair)
    return max(
        distance_sum(source & ~target, target, grid.spacing) / count(source)
        for source, target in ((grid.prediction, grid.truth), (grid.truth, grid.prediction))
    )


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal, ranks=False)
def sampled_mhd(
    pair: Pair, *, step: Annotated[int, Range(1), "Measure from one in this many of the rows that hold errors."] = 8
) -> float:
    """An estimate of `mhd` that counts every wrong pixel, but measures the distance of only some.

    Formula: the larger of |S - G| / |S| × the mean distance to G over the sampled rows of S - G, and the reverse.
    The step shrinks to keep at least 32 rows. Rows are columns in a Fortran-ordered array, and slices in a volume.
    Empty: one empty mask counts as the image's diagonal.
    Source: defined here.
    Verified: SciPy's distance transform; equal to `mhd` at a step of 1.
    """
    from segassay_plugins.metrics._distances.nearest import distance_sum

    grid, means = packed(pair), [0.0]
    for source, target in ((grid.prediction, grid.truth), (grid.truth, grid.prediction)):
        wrong = source & ~target
        rows = np.flatnonzero(wrong.any(axis=(1, 2)))
        if len(rows):
            stride = max(min(step, len(rows) // _FEWEST_ROWS), 1)
            rows = rows[(len(rows) - 1) % stride // 2 :: stride]
            sample = np.zeros_like(wrong)
            sample[rows] = wrong[rows]
            means.append(distance_sum(sample, target, grid.spacing) / count(wrong[rows]) * count(wrong) / count(source))
    return max(means)


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal)
def hausdorff(pair: Pair, *, convention: Convention = "deepmind") -> float:
    """Hausdorff distance: the farthest that either surface strays from the other. One stray pixel decides it.

    Formula: the largest distance from an element of either surface to the other surface.
    Empty: one empty mask counts as the image's diagonal.
    Void: cleared from both masks, with a warning. Its rim counts as surface, and distances run across it.
    Source: Huttenlocher, Klanderman and Rucklidge, 1993.
    Verified: surface-distance 0.1 and MedPy 0.5.2. For monai, its formula but not the library.
    """
    return max(float(surface.distances.max()) for surface in surfaces(pair, convention))


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal, default_for=["binary"])
def hd95(pair: Pair, *, convention: Convention = "deepmind") -> float:
    """The 95th percentile of the distances between the surfaces. The three conventions can differ widely.

    Formula: deepmind: for each surface, the least distance that covers 95% of its length or area; then the larger.
    monai: for each surface, the linearly interpolated percentile; then the larger. medpy: the linearly interpolated
    percentile of both surfaces' distances together.
    Empty: one empty mask counts as the image's diagonal.
    Void: cleared from both masks, with a warning. Its rim counts as surface, and distances run across it.
    Source: Nikolov et al., 2018; MedPy; MONAI.
    Verified: surface-distance 0.1 and MedPy 0.5.2. For monai, its formula but not the library. Where exactly 95% of
    a volume's surface is covered, rounding may make surface-distance take the neighbouring distance.
    """
    from segassay_plugins.metrics._distances.quantile import covering_value

    both = surfaces(pair, convention)
    if convention == "deepmind":
        return max(covering_value(*surface, 0.95) for surface in both)
    if convention == "medpy":
        return _percentile_95(*map(np.concatenate, zip(*both, strict=True)))
    return max(_percentile_95(*surface) for surface in both)


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal, default_for=["binary"])
def assd(pair: Pair, *, convention: Convention = "deepmind") -> float:
    """Average symmetric surface distance: one mean over both surfaces, so the larger surface weighs more.

    Formula: Σ w d / Σ w over the elements of both surfaces, with d the distance to the other surface and w the
    element's length or area (deepmind) or 1 (medpy, monai).
    Empty: one empty mask counts as the image's diagonal.
    Void: cleared from both masks, with a warning. Its rim counts as surface, and distances run across it.
    Source: Heimann et al., 2009.
    Verified: MedPy 0.5.2, and the distances and areas of surface-distance 0.1, which itself reports only the two
    directed means. For monai (`symmetric=True`), its formula but not the library.
    """
    both = surfaces(pair, convention)
    return float(sum(distances.dot(weights) for distances, weights in both)) / _size(both)


@metric(better="lower", range=(0, math.inf), unit="length", binary=True, worst=_diagonal)
def masd(pair: Pair, *, convention: Convention = "deepmind") -> float:
    """Mean average surface distance, in which both surfaces weigh the same. Some tools call this ASSD.

    Formula: (mean distance from the predicted surface to the true one + the reverse) / 2.
    Empty: one empty mask counts as the image's diagonal.
    Void: cleared from both masks, with a warning. Its rim counts as surface, and distances run across it.
    Source: common use.
    Verified: the directed means of surface-distance 0.1 and MedPy 0.5.2.
    """
    predicted, true = surfaces(pair, convention)
    return (predicted.mean + true.mean) / 2


@metric(better="higher", range=(0, 1), binary=True, default_for=["binary"])
def nsd(
    pair: Pair,
    *,
    tolerance: Annotated[float, Range(0), "The largest distance that is no error, in the units of the spacing."] = 1.0,
    convention: Convention = "deepmind",
) -> float:
    """Normalised surface distance, or surface Dice: the share of both surfaces that lies close to the other.

    Formula: Σ w [d ≤ tolerance] / Σ w over the elements of both surfaces, with d and w as for `assd`.
    Void: cleared from both masks, with a warning. Its rim counts as surface, and distances run across it.
    Source: Nikolov et al., 2018.
    Verified: surface-distance 0.1. For monai, its formula but not the library. MedPy has no NSD; that convention
    gives the same as monai.
    """
    both = surfaces(pair, convention)
    limit = tolerance * (1 + _ROUNDING)
    return float(sum((weights * (distances <= limit)).sum() for distances, weights in both)) / _size(both)


@metric(better="higher", range=(0, 1), binary=True)
def boundary_iou(
    pair: Pair, *, ratio: Annotated[float, Range(0, 1), "The band's width as a share of the image's diagonal."] = 0.02
) -> float:
    """Intersection over union of the bands just inside the two masks' borders.

    Formula: IoU(S - eroded S, G - eroded G). The erosion is by a box that reaches max(1, round(ratio × diagonal /
    spacing)) pixels along each axis, with background outside the image.
    Void: cleared from both masks, with a warning. Its rim counts as border.
    Source: Cheng, Girshick, Dollár, Berg and Kirillov, 2021. Volumes and unequal spacing extend their definition.
    Verified: an implementation with SciPy's erosion.
    """
    grid = packed(pair)
    extent = list(zip(grid.shape, grid.spacing, strict=True))
    diagonals = [math.hypot(*(side * (step / unit) for side, step in extent)) for unit in grid.spacing]
    radii = [max(1, round(ratio * diagonal)) for diagonal in diagonals]
    predicted, true = (mask & ~eroded(mask, grid.axes, radii) for mask in (grid.prediction, grid.truth))
    return count(predicted & true) / count(predicted | true)


def _percentile_95(distances: Floats, counts: Floats) -> float:
    """The linearly interpolated percentile of distances that each occur so many times."""
    total = counts.sum()
    if total == len(distances):
        return float(np.percentile(distances, 95))
    order, rank = distances.argsort(), 0.95 * (total - 1)
    below, above = distances[order[counts[order].cumsum().searchsorted([math.floor(rank), math.ceil(rank)], "right")]]
    return float(below + (above - below) * (rank % 1))


def _size(both: tuple[Surface, Surface]) -> float:
    return float(sum(surface.weights.sum() for surface in both))
