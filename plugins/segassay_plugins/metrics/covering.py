"""Segmentation covering."""

import numpy as np

from segassay_api import Floats, LevelPooling, LevelResults, Pair, Panel, Score, best_index, metric
from segassay_plugins.metrics._hierarchies.levels import merges_done


def _best_ious(pair: Pair) -> Floats:
    table = pair.contingency
    return table.best_in_column(table.iou)


def _covered(pair: Pair, ious: Floats) -> float:
    return float(ious.dot(pair.contingency.column_sums)) / pair.contingency.total


def _weight_and_oracle(panel: Panel) -> tuple[int, float]:
    """The annotated pixels, and the covering if each true region may take its match from any level."""
    areas = [pair.truth.size - (0 if pair.void is None else int(np.count_nonzero(pair.void))) for pair in panel.pairs]
    best: dict[int, Floats] = {}
    previous, pairs = None, panel.pairs
    for level in panel.levels():
        state = merges_done(level)
        if state is None or state != previous:
            previous, pairs = state, level.pairs
            for annotator in np.flatnonzero(areas).tolist():
                best[annotator] = np.maximum(best.get(annotator, 0), _best_ious(pairs[annotator]))
    coverings = [_covered(pairs[annotator], ious) for annotator, ious in best.items()]
    return sum(areas), sum(coverings) / max(1, len(coverings))


def _pool_levels(levels: LevelResults) -> Score:
    """Unlike a plain mean over images, the benchmark weighs each by its annotated pixels."""
    values = np.array(levels.results, np.float64)
    weights, oracles = np.array(levels.extras, np.float64).T
    weights /= weights.sum()
    curve = weights @ values
    best = best_index(curve, "higher")
    parts = {"ods": curve[best], "ois": weights @ values.max(axis=1), "oracle": weights @ oracles}
    details = {"threshold": levels.thresholds[best], "thresholds": list(levels.thresholds), "curve": curve.tolist()}
    return Score(parts={name: float(value) for name, value in parts.items()}, details=details)


@metric(better="higher", range=(0, 1), default_for=["partition"], levels=LevelPooling(_pool_levels, _weight_and_oracle))
def covering(pair: Pair) -> float:
    """Covering of the truth by the prediction: each true region's best IoU, weighted by its area. Levels give
    `.ods`, `.ois` and `.oracle`, for which each true region takes its match from any level.

    Formula: Σ_j b_j max_i J_ij / N. Over levels, an image weighs as much as its annotators times its pixels.
    Source: Arbeláez, Maire, Fowlkes and Malik, 2011.
    Verified: a naive implementation, and the official BSDS500 results to 0.00001.
    """
    return _covered(pair, _best_ious(pair))
