"""How well small regions respect the true ones, after Stutz, Hermans and Leibe, 2018."""

import math
from typing import Annotated, Literal, TypeAlias

import numpy as np

from segassay_api import Bools, Labels, Pair, Range, metric
from segassay_plugins.metrics._regions import neighbours

Variant: TypeAlias = Annotated[
    Literal["neubert", "levinshtein", "best_overlap", "achanta"], "Whose definition of the leak to follow."
]

_ACHANTA_PARTS = 20  # An overlap counts if it is more than one part in this many of the superpixel.


@metric(better="higher", range=(0, 1), ranks=False)
def boundary_recall(
    pair: Pair,
    *,
    tolerance: Annotated[
        int | None, Range(0), "Pixels that a boundary may be off along each axis. By default 0.25% of the diagonal."
    ] = None,
) -> float:
    """Share of the true boundary pixels that have a predicted one nearby. More regions always raise it.

    Formula: a boundary pixel shares a side with another label. It is found if a predicted one lies in the square
    that reaches `tolerance` pixels from it, by default round(0.0025 × diagonal). Spacing plays no part.
    Empty: undefined if the truth has no boundary, where the benchmark of Stutz et al. gives 0.
    Void: a side that touches void is no boundary in either map, so regions parted by a void band have none.
    Source: Martin, Fowlkes and Malik, 2004, as defined by Stutz, Hermans and Leibe, 2018.
    Verified: a naive implementation.
    """
    from scipy.ndimage import maximum_filter

    true = _boundary(pair.truth, pair.void)
    if not true.any():
        return math.nan
    reach = int(0.0025 * math.hypot(*pair.shape) + 0.5) if tolerance is None else min(tolerance, max(pair.shape))
    near = maximum_filter(_boundary(pair.prediction, pair.void), 2 * reach + 1, mode="constant")
    return int(np.count_nonzero(near & true)) / int(np.count_nonzero(true))


@metric(better="higher", range=(0, 1), ranks=False)
def asa(pair: Pair) -> float:
    """Achievable segmentation accuracy: the accuracy if each superpixel took its commonest true label.

    Formula: Σ_i max_j n_ij / N.
    Source: Liu, Tuzel, Ramalingam and Chellappa, 2011.
    Verified: a naive implementation.
    """
    return int(pair.contingency.row_max.sum()) / pair.contingency.total


def _largest_leak(pair: Pair, *, variant: Variant = "neubert") -> float:
    if variant in ("neubert", "best_overlap"):
        return 1.0
    areas = Pair(pair.truth_mask, pair.truth_mask, pair.protocol).contingency.column_sums
    if variant == "achanta":
        return min(len(areas), _ACHANTA_PARTS - 1) - 1.0
    return float(np.mean(areas.sum() / areas)) - 1


@metric(better="lower", range=(-1, math.inf), worst=_largest_leak, ranks=False)
def undersegmentation_error(pair: Pair, *, variant: Variant = "neubert") -> float:
    """How far superpixels leak across true boundaries. 0 is no leak; values of different variants do not compare.

    Formula: neubert: Σ min(n_ij, a_i - n_ij) / N. best_overlap: 1 - `asa`. levinshtein: the mean over true regions
    of (Σ a_i over the superpixels that touch it - b_j) / b_j. achanta: (Σ a_i over the cells with n_ij > 0.05 a_i
    - N) / N, which falls below 0 if a superpixel has no such cell. A failed item counts as 1 (neubert,
    best_overlap), as one superpixel (levinshtein), or as min(true regions, 19) - 1 (achanta).
    Source: Neubert and Protzel, 2012; Levinshtein et al., 2009; Achanta et al., 2012; Stutz, Hermans and Leibe, 2018.
    Verified: a naive implementation. Agreement of achanta with its authors' code is unconfirmed.
    """
    table = pair.contingency
    inside, areas = table.counts, table.cell_row_sums
    if variant == "neubert":
        return int(np.minimum(inside, areas - inside).sum()) / table.total
    if variant == "best_overlap":
        return int((table.row_sums - table.row_max).sum()) / table.total
    if variant == "levinshtein":
        return float(np.mean(np.bincount(table.columns, areas - inside) / table.column_sums))
    return int(areas[_ACHANTA_PARTS * inside > areas].sum()) / table.total - 1


def _boundary(labels: Labels, void: Bools | None) -> Bools:
    boundary = np.zeros_like(labels, np.bool_)
    for first, second in neighbours(labels.ndim):
        differs = labels[first] != labels[second]
        if void is not None:
            differs &= ~(void[first] | void[second])
        boundary[first] |= differs
        boundary[second] |= differs
    return boundary
