"""Overlap of two foregrounds, without any smoothing constant."""

from segassay_api import Pair, metric
from segassay_plugins.metrics._agreement import agreeing_cells


@metric(better="higher", range=(0, 1), binary=True, default_for=["binary", "semantic"])
def dice(pair: Pair) -> float:
    """Dice coefficient, the F1 score of the foreground pixels.

    Formula: 2TP / (2TP + FP + FN).
    Source: Dice, 1945.
    Verified: scikit-learn's `f1_score`.
    """
    hits, extra, missed, _ = pair.overlap
    return 2 * hits / (2 * hits + extra + missed)


@metric(better="higher", range=(0, 1), binary=True, default_for=["binary"])
def jaccard(pair: Pair) -> float:
    """Jaccard index, the intersection over union of the foregrounds.

    Formula: TP / (TP + FP + FN).
    Source: Jaccard, 1901.
    Verified: scikit-learn's `jaccard_score`.
    """
    hits, extra, missed, _ = pair.overlap
    return hits / (hits + extra + missed)


@metric(better="higher", range=(0, 1), binary=True, default_for=["binary"], ranks=False)
def precision(pair: Pair) -> float:
    """Share of the predicted foreground that is true.

    Formula: TP / (TP + FP).
    Source: common use.
    Verified: scikit-learn's `precision_score`.
    """
    hits, extra, _, _ = pair.overlap
    return hits / (hits + extra)


@metric(better="higher", range=(0, 1), binary=True, default_for=["binary"], ranks=False)
def recall(pair: Pair) -> float:
    """Share of the true foreground that is predicted.

    Formula: TP / (TP + FN).
    Source: common use.
    Verified: scikit-learn's `recall_score`.
    """
    hits, _, missed, _ = pair.overlap
    return hits / (hits + missed)


@metric(better="higher", range=(0, 1), tasks=["binary", "semantic", "instance"], ranks=False)
def accuracy(pair: Pair) -> float:
    """Share of an image's pixels with the right class, or on the right side of the foreground.

    Formula: (TP + TN) / N; for a semantic task Σ_c TP_c / N. Where classes overlap, a pixel is right if it is in
    exactly its true classes.
    Source: common use.
    Verified: scikit-learn's `accuracy_score`.
    """
    if pair.protocol.task == "semantic" and not pair.labels_are_classes:
        right, _ = agreeing_cells(pair, pair.protocol.label_groups or pair.present_classes)
        return int(pair.contingency.counts[right].sum()) / pair.contingency.total
    table = (pair if pair.protocol.task == "semantic" else pair.foreground).contingency
    return int(table.counts[table.predicted == table.true].sum()) / table.total
