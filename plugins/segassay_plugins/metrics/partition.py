"""Measures between two partitions, all from one contingency table. 0 is a region like any other."""

import math
from typing import Annotated

import numpy as np

from segassay_api import Contingency, Floats, Integers, Pair, intermediate, metric


@intermediate
def _shares(pair: Pair) -> tuple[Floats, Floats, Floats]:
    """For each cell, its share of the image, of its predicted region and of its true region."""
    table = pair.contingency
    counts = table.counts.astype(np.float64)
    return counts / table.total, counts / table.cell_row_sums, counts / table.cell_column_sums


@intermediate
def _pixel_pairs(pair: Pair) -> tuple[int, int, int, int]:
    return _pairs_in(pair.contingency)


def _pairs_in(table: Contingency) -> tuple[int, int, int, int]:
    """Pairs of pixels that share a region in both maps, in the prediction, in the truth; and all pairs."""

    def within(areas: Integers) -> int:
        if table.total**2 >= 2**63:  # From three billion pixels on, the squares overflow 64 bits.
            return sum(area * (area - 1) for area in areas.tolist()) // 2
        return (int(areas.dot(areas)) - table.total) // 2

    return within(table.counts), within(table.row_sums), within(table.column_sums), math.comb(table.total, 2)


def _most_bits(pair: Pair) -> float:
    return math.log2(math.prod(pair.shape))


@metric(better="lower", range=(0, 1), default_for=["partition"], ranks=False)
def gce(pair: Pair) -> float:
    """Global consistency error: how far either partition is from refining the other.

    Formula: min(Σ n_ij (1 - n_ij/a_i), Σ n_ij (1 - n_ij/b_j)) / N.
    Source: Martin, Fowlkes, Tal and Malik, 2001.
    Verified: a per-pixel implementation of the definition, and the SRM row of McGuinness et al., 2007.
    """
    weight, of_predicted, of_true = _shares(pair)
    return float(min(weight.dot(1 - of_predicted), weight.dot(1 - of_true)))


@metric(better="lower", range=(0, 1), default_for=["partition"], ranks=False)
def lce(pair: Pair) -> float:
    """Local consistency error: like GCE, but the direction of refinement may change from place to place.

    Formula: Σ n_ij min(1 - n_ij/a_i, 1 - n_ij/b_j) / N.
    Source: Martin, Fowlkes, Tal and Malik, 2001.
    Verified: a per-pixel implementation of the definition, and the SRM row of McGuinness et al., 2007.
    """
    weight, of_predicted, of_true = _shares(pair)
    return float(weight.dot(1 - np.maximum(of_predicted, of_true)))


@metric(better="higher", range=(0, 1), default_for=["partition"], ranks=False)
def huang_dom(pair: Pair) -> float:
    """Share of pixels inside their region's best match, over both directions.

    Formula: (Σ_i max_j n_ij + Σ_j max_i n_ij) / 2N.
    Source: Huang and Dom, 1995.
    Verified: a naive implementation, and the SRM row of McGuinness et al., 2007.
    """
    table = pair.contingency
    return int(table.row_max.sum() + table.column_max.sum()) / (2 * table.total)


@metric(better="higher", range=(0, 1), default_for=["partition"])
def rand(pair: Pair) -> float:
    """Rand index: share of pixel pairs on which the partitions agree. Its mean over annotators is the PRI.

    Formula: 1 - (A + B - 2X) / T; 1 for a single pixel.
    Source: Rand, 1971; Unnikrishnan, Pantofaru and Hebert, 2007.
    Verified: scikit-learn's `rand_score`.
    """
    both, predicted, true, total = _pixel_pairs(pair)
    return 1 - (predicted + true - 2 * both) / total if total else 1.0


@metric(better="higher", range=(-0.5, 1))
def adjusted_rand(pair: Pair) -> float:
    """Rand index corrected for chance.

    Formula: (X - AB/T) / ((A + B)/2 - AB/T); 1 if the denominator is 0.
    Source: Hubert and Arabie, 1985.
    Verified: scikit-learn's `adjusted_rand_score`.
    """
    both, predicted, true, total = _pixel_pairs(pair)
    denominator = (predicted + true) * total - 2 * predicted * true
    return 2 * (both * total - predicted * true) / denominator if denominator else 1.0


@metric(better="lower", range=(0, 1))
def adapted_rand_error(
    pair: Pair, *, keep_zero: Annotated[bool, "Count the pixels whose true label is 0, as one more region."] = False
) -> float:
    """Adapted Rand error of the SNEMI3D challenge: 1 minus the F-score of the pixel pairs that are joined.

    Formula: 1 - 2X / (A + B), without the pixels whose true label is 0; 0 if neither side joins a pair.
    Empty: undefined if the truth is 0 everywhere.
    Source: Arganda-Carreras et al., 2015.
    Verified: scikit-image's `adapted_rand_error`, on gala's electron microscopy volumes too.
    """
    table = pair.contingency
    if not keep_zero:
        kept = table.true != 0
        if not kept.any():
            return math.nan
        table = Contingency(table.predicted[kept], table.true[kept], table.counts[kept])
    both, predicted, true, _ = _pairs_in(table)
    return 1 - 2 * both / (predicted + true) if predicted + true else 0.0


@metric(better="higher", range=(0, 1), ranks=False)
def pair_precision(pair: Pair) -> float:
    """Share of the pixel pairs joined by the prediction that the truth joins too. Merging lowers it.

    Formula: X / A; 1 if the prediction joins no pair.
    Source: Fowlkes and Mallows, 1983.
    Verified: scikit-learn's `pair_confusion_matrix`.
    """
    both, predicted, _, _ = _pixel_pairs(pair)
    return both / predicted if predicted else 1.0


@metric(better="higher", range=(0, 1), ranks=False)
def pair_recall(pair: Pair) -> float:
    """Share of the pixel pairs joined by the truth that the prediction joins too. Splitting lowers it.

    Formula: X / B; 1 if the truth joins no pair.
    Source: Fowlkes and Mallows, 1983.
    Verified: scikit-learn's `pair_confusion_matrix`.
    """
    both, _, true, _ = _pixel_pairs(pair)
    return both / true if true else 1.0


@metric(better="lower", range=(0, math.inf), unit="bits", worst=_most_bits, default_for=["partition"])
def voi(pair: Pair) -> float:
    """Variation of information: `voi_split` plus `voi_merge`.

    Formula: -Σ (n_ij/N) log2(n_ij² / (a_i b_j)). A failed item counts as log2 N.
    Source: Meilă, 2003.
    Verified: scikit-image's `variation_of_information`.
    """
    weight, of_predicted, of_true = _shares(pair)
    return abs(float(weight.dot(np.log2(of_predicted * of_true))))


@metric(better="lower", range=(0, math.inf), unit="bits", worst=_most_bits, ranks=False)
def voi_split(pair: Pair) -> float:
    """The part of the variation of information that comes from splitting true regions.

    Formula: -Σ (n_ij/N) log2(n_ij/b_j). A failed item counts as log2 N.
    Source: Meilă, 2003.
    Verified: scikit-image's `variation_of_information`.
    """
    weight, _, of_true = _shares(pair)
    return abs(float(weight.dot(np.log2(of_true))))


@metric(better="lower", range=(0, math.inf), unit="bits", worst=_most_bits, ranks=False)
def voi_merge(pair: Pair) -> float:
    """The part of the variation of information that comes from merging true regions.

    Formula: -Σ (n_ij/N) log2(n_ij/a_i). A failed item counts as log2 N.
    Source: Meilă, 2003.
    Verified: scikit-image's `variation_of_information`.
    """
    weight, of_predicted, _ = _shares(pair)
    return abs(float(weight.dot(np.log2(of_predicted))))


@metric(better="lower", range=(0, 1))
def oce(pair: Pair) -> float:
    """Object-level consistency error, which punishes splitting and merging alike. Background is a region.

    Formula: min(E(S,G), E(G,S)), where E(S,G) = Σ_i (a_i/N)(1 - Σ_j w_ij J_ij) and w_ij is b_j over the area of
    all true regions that touch S_i.
    Source: Polak, Zhang and Pi, 2009.
    Verified: a naive implementation. Agreement with the authors' own code is unconfirmed.
    """
    table = pair.contingency

    def error(regions: Integers, areas: Integers, other_areas: Integers) -> float:
        agreement = np.bincount(regions, other_areas * table.iou) / np.bincount(regions, other_areas)
        return float(areas.dot(1 - agreement)) / table.total

    return min(
        error(table.rows, table.row_sums, table.cell_column_sums),
        error(table.columns, table.column_sums, table.cell_row_sums),
    )
