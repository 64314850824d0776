"""How much work an interactive segmenter asks of the simulated user."""

import math
from typing import Annotated

import numpy as np

from segassay_api import Bools, LevelPooling, LevelResults, Pair, Range, Score, metric


def _count(
    levels: LevelResults, *, iou: Annotated[float, Range(0, 1), "The intersection over union to reach."] = 0.9
) -> Score:
    curves = np.array(levels.results, np.float64).reshape(len(levels.results), len(levels.thresholds))
    curves = curves[~np.isnan(curves).all(axis=1)]
    if not len(curves):
        return Score(math.nan, {"lasting": math.nan})
    reached = curves >= iou
    kept = np.logical_and.accumulate(reached[:, ::-1], axis=1)[:, ::-1]
    details = {
        "failures": int((~reached.any(axis=1)).sum()),
        "iou_by_click": np.nan_to_num(curves).mean(axis=0).tolist(),
        "largest_fall": float(np.nanmax(np.fmax.accumulate(curves, axis=1) - curves)),
    }
    return Score(_mean_first(reached), {"lasting": _mean_first(kept)}, details=details)


def _mean_first(reached: Bools) -> float:
    return float(np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, reached.shape[1]).mean())


@metric(
    better="lower",
    range=(0, math.inf),  # It also holds the IoU of each level.
    unit="clicks",
    tasks=["binary"],
    binary=True,
    worst=0.0,  # Each level yields an IoU, and 0 never reaches the goal.
    accepts=["levels"],
    levels=LevelPooling(_count),
)
def clicks(pair: Pair) -> float:
    """Number of clicks (NoC) that the simulated user needs to reach an intersection over union with the object.
    A later click can undo that, so `.lasting` counts the clicks after which it stays reached.

    Formula: the first click after which TP / (TP + FP + FN) ≥ `iou`. An item that never gets there, or that fails,
    counts as all the clicks allowed.
    Source: Xu, Price, Cohen, Yang and Huang, 2016; Sofiiuk, Petrov and Konushin, 2021.
    Verified: curves of known overlap, and a campaign on a plain shape.
    """
    from segassay_plugins.metrics.overlap import jaccard

    return float(jaccard(pair))
