"""How much work an interactive segmenter asks of the simulated user."""

import math
from typing import Annotated

import numpy as np

from segassay_api import LevelPooling, LevelResults, Pair, Range, Score, metric


def _count(
    levels: LevelResults, *, iou: Annotated[float, Range(0, 1), "The intersection over union to reach."] = 0.9
) -> Score:
    curves = np.array(levels.results, np.float64).reshape(len(levels.results), len(levels.thresholds))
    curves = curves[~np.isnan(curves).all(axis=1)]
    if not len(curves):
        return Score(math.nan)
    reached = curves >= iou
    succeeded = reached.any(axis=1)
    needed = np.where(succeeded, reached.argmax(axis=1) + 1, curves.shape[1])
    details = {"failures": int((~succeeded).sum()), "iou_by_click": np.nan_to_num(curves).mean(axis=0).tolist()}
    return Score(float(needed.mean()), details=details)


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

    Formula: the first click after which TP / (TP + FP + FN) ≥ `iou`. An item that never gets there, or that fails,
    counts as all the clicks allowed.
    Source: Xu, Price, Cohen, Yang and Huang, 2016; Sofiiuk, Petrov and Konushin, 2021.
    Verified: curves of known overlap, and a campaign on a plain shape.
    """
    from segassay_plugins.metrics.overlap import jaccard

    return float(jaccard(pair))
