"""Segmentation covering."""

from segassay_api import Pair, metric


@metric(better="higher", range=(0, 1), default_for=["partition"])
def covering(pair: Pair) -> float:
    """Covering of the truth by the prediction: each true region's best IoU, weighted by its area.

    Formula: Σ_j b_j max_i J_ij / N.
    Source: Arbeláez, Maire, Fowlkes and Malik, 2011.
    Verified: a naive implementation.
    """
    table = pair.contingency
    return float(table.best_in_column(table.iou).dot(table.column_sums)) / table.total
