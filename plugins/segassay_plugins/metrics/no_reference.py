"""Measures that need no truth. Those that look at the photograph compare segmentations of one image only."""

import math
from typing import Annotated, Literal

import numpy as np

from segassay_api import Contingency, InputError, Panel, metric
from segassay_plugins.metrics._regions import colour_errors, labels_of_photograph, neighbours, total_colour_error

_BORSOTTI_SCALE = 10_000


@metric(better="higher", range=(0, 1), needs=[], ranks=False)
def compactness(panel: Panel) -> float:
    """How round the regions of a 2-D image are, weighted by area. Squares score π/4, the most that pixels allow.

    Formula: Σ_i (a_i/N) 4π a_i / L_i², where L_i counts the pixel sides that face another label or the image's edge.
    Void: plays no part, nor does spacing.
    Source: Schick, Fischer and Stiefelhagen, 2012, with the perimeter of Stutz, Hermans and Leibe, 2018.
    Verified: a naive implementation. Schick's own estimate of the perimeter differs.
    """
    labels = np.atleast_2d(panel.prediction)
    if labels.ndim > 2:
        raise InputError(f"compactness is defined for 2-D images, not for shape {labels.shape}. Score single slices.")
    open_sides = np.full_like(labels, 4, np.uint8)
    for first, second in neighbours(2):
        joined = labels[first] == labels[second]
        open_sides[first] -= joined
        open_sides[second] -= joined
    table = Contingency.count(labels, open_sides)
    perimeters = np.bincount(table.rows, table.counts * table.true)
    return 4 * math.pi * float(((table.row_sums / perimeters) ** 2).sum()) / table.total


@metric(better="higher", range=(0, 1), needs=["image"], ranks=False)
def explained_variation(panel: Panel) -> float:
    """Share of the photograph's colour variance that the regions' mean colours explain. More regions raise it.

    Formula: Σ_i a_i ‖μ_i - μ‖² / Σ ‖I - μ‖², in RGB, with μ_i the mean of region i and μ that of the image.
    Empty: undefined for a photograph of one colour.
    Void: plays no part.
    Source: Moore, Prince, Warrell, Mohammed and Jones, 2008.
    Verified: a naive implementation.
    """
    (_, errors), total = colour_errors(panel), total_colour_error(panel)
    return max(0.0, 1 - float(errors.sum()) / total) if total else math.nan


def _pixels(panel: Panel) -> int:
    return math.prod(panel.image.shape[:2])


def _entropy_bound(panel: Panel) -> float:
    return math.log2(_pixels(panel))


@metric(better="lower", range=(0, math.inf), unit="bits", needs=["image"], worst=_entropy_bound, ranks=False)
def zhang_entropy(
    panel: Panel,
    *,
    term: Annotated[Literal["both", "region", "layout"], "The whole measure, or one of its two terms."] = "both",
) -> float:
    """Entropy of the luminance within regions, plus entropy of their layout. No partition beats a single region.

    Formula: Σ_i (a_i/N) H_i - Σ_i (a_i/N) log2(a_i/N), where H_i is the entropy of round(0.299 R + 0.587 G +
    0.114 B) in region i. A failed item counts as log2 N, the most that it can be.
    Void: plays no part.
    Source: Zhang, Fritts and Goldman, 2004.
    Verified: a naive implementation. Agreement with the paper and its authors' code is unconfirmed.
    """
    luminance = (panel.image @ np.array([299, 587, 114], np.int32) + 500) // 1000
    table = Contingency.count(labels_of_photograph(panel), luminance)
    region = float(table.counts.dot(np.log2(table.cell_row_sums / table.counts))) / table.total
    layout = float(table.row_sums.dot(np.log2(table.total / table.row_sums))) / table.total
    return {"both": region + layout, "region": region, "layout": layout}[term]


def _liu_yang_bound(panel: Panel) -> float:
    return math.sqrt(_pixels(panel)) * total_colour_error(panel)


@metric(better="lower", range=(0, math.inf), needs=["image"], worst=_liu_yang_bound, ranks=False)
def liu_yang_f(panel: Panel) -> float:
    """Colour error within regions, times a penalty on their number. One region for each pixel scores a perfect 0.

    Formula: √m Σ_i e_i² / √a_i, unscaled, for m regions, where e_i² = Σ ‖I - μ_i‖² over region i in RGB from 0 to 255.
    A failed item counts as the upper bound √N e², with e² the colour error of the image as one region.
    Void: plays no part.
    Source: Liu and Yang, 1994.
    Verified: a naive implementation. Agreement with the paper and its authors' code is unconfirmed.
    """
    areas, errors = colour_errors(panel)
    return math.sqrt(len(areas)) * float(errors.dot(areas**-0.5))


def _borsotti_f_bound(panel: Panel) -> float:
    return total_colour_error(panel) / _BORSOTTI_SCALE


@metric(better="lower", range=(0, math.inf), needs=["image"], worst=_borsotti_f_bound, ranks=False)
def borsotti_f(panel: Panel) -> float:
    """Borsotti's F': `liu_yang_f` with a heavier penalty on many small regions. One for each pixel still scores 0.

    Formula: √(Σ_A c(A)^(1 + 1/A)) Σ_i (e_i² / √a_i) / 10000N, where c(A) counts the regions of area A. A failed item
    counts as the upper bound e² / 10000, with e² the colour error of the image as one region.
    Void: plays no part.
    Source: Borsotti, Campadelli and Schettini, 1998.
    Verified: a naive implementation. Agreement with the paper and its authors' code is unconfirmed.
    """
    areas, errors = colour_errors(panel)
    sizes, counts = np.unique(areas, return_counts=True)
    penalty = math.sqrt((counts ** (1 + 1 / sizes)).sum())
    return penalty * float(errors.dot(areas**-0.5)) / (_BORSOTTI_SCALE * _pixels(panel))


def _borsotti_q_bound(panel: Panel) -> float:
    pixels = _pixels(panel)
    return (total_colour_error(panel) + pixels**3) / (_BORSOTTI_SCALE * math.sqrt(pixels))


@metric(better="lower", range=(0, math.inf), needs=["image"], worst=_borsotti_q_bound)
def borsotti_q(panel: Panel) -> float:
    """Borsotti's Q: colour error within regions, plus a penalty on small regions that holds even if they are uniform.

    Formula: √m Σ_i (e_i² / (1 + ln a_i) + (c(a_i) / a_i)²) / 10000N, with the terms of `liu_yang_f` and `borsotti_f`.
    A failed item counts as the upper bound √N (e² + N³) / 10000N, which one region for each pixel nearly reaches.
    Void: plays no part.
    Source: Borsotti, Campadelli and Schettini, 1998.
    Verified: a naive implementation. Agreement with the paper and its authors' code is unconfirmed.
    """
    areas, errors = colour_errors(panel)
    sizes, counts = np.unique(areas, return_counts=True)
    total = errors.dot(1 / (1 + np.log(areas))) + counts.dot((counts / sizes) ** 2)
    return math.sqrt(len(areas)) * float(total) / (_BORSOTTI_SCALE * _pixels(panel))
