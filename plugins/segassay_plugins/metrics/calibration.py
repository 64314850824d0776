"""Metrics on class probabilities: how well they are calibrated, and how well they rank the pixels."""

import math
import sys
from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, InputError, Integers, Pair, Range, Score, abbreviate, intermediate, metric

_Bins: TypeAlias = Annotated[int, Range(1, 1000), "The number of equal bins of confidence."]
_BINS = 15
_LEAST_PROBABILITY = sys.float_info.epsilon
_HIGHEST_LOSS = -math.log(_LEAST_PROBABILITY)
_ON_PROBABILITIES: dict[str, Any] = {
    "tasks": ["binary", "semantic"],
    "accepts": ["labels"],
    "needs": ["truth", "probabilities"],
}


def _true_planes(pair: Pair) -> NDArray[np.int32]:
    """For each pixel, the plane of its true class, or -1 in the void."""
    classes = pair.probabilities.class_labels
    if pair.truth_mask.members:
        raise InputError("The true classes overlap, but calibration needs one class for each pixel. Leave it out.")
    if unknown := sorted(set(pair.contingency.column_labels.tolist()) - set(classes)):
        cure = f"If {unknown[-1]} is void, give --ignore {unknown[-1]}."
        if len(classes) == 2 and unknown[-1] == 255 and 1 not in pair.contingency.column_labels:
            # Ignoring 255 would leave out the object itself.
            cure = "If 255 is the object, give --task binary, and name any void value, as in --ignore 128."
        elif len(classes) == 2:
            cure = f"To score all that is not background as one foreground, give --task binary. {cure}"
        raise InputError(
            f"The truth holds {abbreviate(unknown)}, but there are probabilities only for {abbreviate(sorted(classes))}"
            f". {cure} If the numbers differ, give --label-map."
        )
    planes = pair.truth.astype(np.int32, order="C")
    if classes != tuple(range(len(classes))):
        order = np.argsort(classes).astype(np.int32)
        planes = order.take(np.searchsorted(classes, pair.truth, sorter=order), mode="clip")
    if pair.void is not None:
        np.copyto(planes, -1, where=pair.void)
    return planes.ravel()


@intermediate
def _sums(pair: Pair, bins: int) -> tuple[Floats, float, float]:
    from segassay_plugins.metrics._calibration import calibration_sums

    probabilities = pair.probabilities
    is_single = len(probabilities.planes) == 1
    planes = np.ascontiguousarray(probabilities.values if is_single else probabilities.planes)
    logits = probabilities.logits and not is_single
    best, true = probabilities.likeliest_planes().ravel(), _true_planes(pair)
    return calibration_sums(planes.reshape(len(planes), -1), logits, best, true, bins, _LEAST_PROBABILITY)


def _scored_pixels(pair: Pair) -> int:
    return pair.truth.size - (0 if pair.void is None else int(np.count_nonzero(pair.void)))


def _pool_bins(items: Sequence[Any]) -> Score:
    pixels, confidences, correct = np.sum(items, axis=0).reshape(-1, 3).T
    used = pixels > 0
    if not used.any():
        return Score(math.nan, {"max": math.nan})
    gaps = np.abs(confidences - correct)[used]
    curve = {
        "confidence": (confidences[used] / pixels[used]).tolist(),
        "accuracy": (correct[used] / pixels[used]).tolist(),
        "share": (pixels[used] / pixels.sum()).tolist(),
    }
    parts = {"max": min(float((gaps / pixels[used]).max()), 1.0)}
    return Score(min(float(gaps.sum() / pixels.sum()), 1.0), parts, details={"reliability": curve})


def _sure_and_wrong(pair: Pair, *, bins: _Bins = _BINS) -> Floats:
    table = np.zeros((bins, 3))
    table[-1, :2] = _scored_pixels(pair)
    return table


@metric(better="lower", range=(0, 1), pool=_pool_bins, worst=_sure_and_wrong, ranks=False, **_ON_PROBABILITIES)
def ece(pair: Pair, *, bins: _Bins = _BINS) -> Floats:
    """Expected calibration error: how far the confidence of pixels is from the share of them that is right.

    Formula: a pixel's confidence is its largest probability. The pixels of all items fall into equal bins, closed
    below, and the last includes 1. A bin's gap is |mean confidence - share correct|. ECE is the mean gap weighted by
    pixels, and `.max` is the largest gap (MCE). One object's probability p counts as two classes, 1 - p and p.
    Empty: the background counts as any class does.
    Void: left out.
    Source: Naeini et al., 2015; Guo et al., 2017.
    Verified: torchmetrics' multiclass calibration error on a small example, and a plain implementation in float64.
    """
    return _sums(pair, bins)[0]


def _pool_mean(items: Sequence[Any]) -> float:
    pixels = sum(count for _, count in items)
    return math.fsum(total for total, _ in items) / pixels if pixels else math.nan


def _highest_loss(pair: Pair) -> tuple[float, int]:
    return _HIGHEST_LOSS * _scored_pixels(pair), _scored_pixels(pair)


@metric(better="lower", range=(0, math.inf), unit="nats", pool=_pool_mean, worst=_highest_loss, **_ON_PROBABILITIES)
def nll(pair: Pair) -> tuple[float, int]:
    """Negative log-likelihood, which is the cross-entropy loss.

    Formula: the mean of -ln p(true class) over the pixels of all items. A probability counts as at least 2.2e-16,
    so one pixel adds at most 36.04.
    Empty: the background counts as any class does.
    Void: left out.
    Source: Good, 1952.
    Verified: scikit-learn's `log_loss`.
    """
    table, log_loss, _ = _sums(pair, _BINS)
    return log_loss, int(table[:, 0].sum())


def _highest_error(pair: Pair) -> tuple[float, int]:
    return 2.0 * _scored_pixels(pair), _scored_pixels(pair)


@metric(better="lower", range=(0, 2), pool=_pool_mean, worst=_highest_error, **_ON_PROBABILITIES)
def brier(pair: Pair) -> tuple[float, int]:
    """Brier score: the squared error of the probabilities.

    Formula: the mean, over the pixels of all items, of the sum over classes of (p - [the class is true])². One object
    counts as two classes, which gives twice the mean of (p - y)².
    Empty: the background counts as any class does.
    Void: left out.
    Source: Brier, 1950.
    Verified: scikit-learn's `brier_score_loss` with `scale_by_half=False`.
    """
    table, _, squared_error = _sums(pair, _BINS)
    return squared_error, int(table[:, 0].sum())


@intermediate
def _ranking(pair: Pair) -> tuple[Integers, Integers, Integers, int]:
    """For each distinct probability of a true pixel, rising: the true pixels with it, and the false ones above it and
    with it. The last number counts all false pixels."""
    predicted, true = pair.object_probabilities()
    levels, hits = np.unique(predicted[true], return_counts=True)
    false = np.sort(predicted[~true])
    below, up_to = false.searchsorted(levels, "left"), false.searchsorted(levels, "right")
    return hits, len(false) - up_to, up_to - below, len(false)


@metric(better="higher", range=(0, 1), binary=True, handles_empty=True, **_ON_PROBABILITIES)
def auroc(pair: Pair) -> float:
    """Area under the ROC curve of an item's pixels, for the foreground or for each class against the rest.

    Formula: the chance that a true pixel has a higher probability than a false one, where a tie counts half. As with
    Dice, the result is the mean over items and classes.
    Empty: undefined unless the truth has pixels both in and outside the class.
    Void: left out.
    Source: Hanley and McNeil, 1982.
    Verified: scikit-learn's `roc_auc_score`.
    """
    hits, above, tied, false = _ranking(pair)
    if not len(hits) or not false:
        return math.nan
    return 1 - float((hits * (above + tied / 2)).sum()) / (int(hits.sum()) * false)


@metric(better="higher", range=(0, 1), binary=True, handles_empty=True, **_ON_PROBABILITIES)
def average_precision(pair: Pair) -> float:
    """Area under the precision-recall curve of an item's pixels. For objects with scores, see `coco_ap`.

    Formula: the sum, over all thresholds, of the precision times the gain in recall. As with Dice, the result is the
    mean over items and classes.
    Empty: undefined if the truth has no pixel of the class.
    Void: left out.
    Source: Manning et al., 2008, section 8.4.
    Verified: scikit-learn's `average_precision_score`.
    """
    hits, above, tied, _ = _ranking(pair)
    if not len(hits):
        return math.nan
    found = hits[::-1].cumsum()[::-1]
    return float((hits * (found / (found + above + tied))).sum() / found[0])
