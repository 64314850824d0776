"""The Berkeley benchmark's summaries of a precision-recall curve."""

import math

import numpy as np
from numpy.typing import ArrayLike

from segassay_api import Floats, LevelResults, Score, best_index


def f_measure(precision: ArrayLike, recall: ArrayLike) -> Floats:
    """The harmonic mean, and 0 where both are 0."""
    total = np.add(precision, recall, dtype=np.float64)
    return np.asarray(2 * np.multiply(precision, recall) / np.where(total > 0, total, 1))


def precision_and_recall(counts: Floats) -> tuple[Floats, Floats]:
    """From counts of paired and all predicted pixels, and paired and all true ones, along the last axis."""
    shares = counts[..., ::2] / np.maximum(counts[..., 1::2], 1)
    return shares[..., 0], shares[..., 1]


def summarise_curve(levels: LevelResults) -> Score:
    """ODS, OIS and AP from each item's counts at each level."""
    counts = np.array(levels.results, np.float64)[:, :, 0]
    precision, recall = precision_and_recall(counts.sum(axis=0))
    threshold, ods_precision, ods_recall = _best_point(np.array([levels.thresholds, precision, recall]))
    own_best = f_measure(*precision_and_recall(counts)).argmax(axis=1)
    ois = precision_and_recall(counts[np.arange(len(counts)), own_best].sum(axis=0))
    parts = {
        "ods": float(f_measure(ods_precision, ods_recall)),
        "ois": float(f_measure(*ois)),
        "ap": _average_precision(precision, recall),
        "ods_precision": ods_precision,
        "ods_recall": ods_recall,
    }
    details = {
        "threshold": threshold,
        "thresholds": list(levels.thresholds),
        "curve": f_measure(precision, recall).tolist(),
        "precision": precision.tolist(),
        "recall": recall.tolist(),
        "ois_precision": float(ois[0]),
        "ois_recall": float(ois[1]),
    }
    return Score(parts=parts if counts.any() else dict.fromkeys(parts, math.nan), details=details)


def _best_point(curve: Floats) -> list[float]:
    """The first best (threshold, precision, recall) among 100 points on each straight piece of the curve."""
    if curve.shape[1] > 1:
        curve = (curve[:, :-1, None] + np.diff(curve)[:, :, None] * np.linspace(0, 1, 100)).reshape(3, -1)
    return [float(value) for value in curve[:, best_index(f_measure(curve[1], curve[2]), "higher")]]


def _average_precision(precision: Floats, recall: Floats) -> float:
    """The area under the curve, which counts as 0 beyond the recalls that it reaches."""
    recalls, lowest_levels = np.unique(recall, return_index=True)
    if len(recalls) < 2:
        return 0.0
    return float(np.interp(np.arange(101) / 100, recalls, precision[lowest_levels], left=0, right=0).sum()) / 100
