"""Precision and recall for objects and parts."""

import math
from collections.abc import Sequence

import numpy as np

from segassay_api import Bools, Floats, Integers, Labels, Pair, Panel, Score, intermediate, metric
from segassay_plugins.metrics._hierarchies.levels import merges_done, once_for
from segassay_plugins.metrics._hierarchies.precision_recall import f_measure

_OBJECT_OVERLAP = 0.9
_PART_OVERLAP = 0.25
_PART_SCORE = 0.1
_CANDIDATE_PERCENT = 99


def _candidates(labels: Integers, areas: Integers, pair: Pair, side: str) -> Bools:
    """The largest regions, until they fill 99% of the image. Of equal ones, those that start later go first."""
    falling = np.sort(areas)[::-1]
    count = int(np.count_nonzero(100 * (falling.cumsum() - falling) < _CANDIDATE_PERCENT * falling.sum()))
    chosen: Bools = areas >= falling[count - 1]
    surplus = int(np.count_nonzero(chosen)) - count
    if surplus:
        pixels = getattr(pair, side)
        tied = np.flatnonzero(areas == falling[count - 1])
        order = _order_of_appearance(labels[tied], pixels.ravel() if pair.void is None else pixels[~pair.void])
        chosen[tied[order[:surplus]]] = False
    return chosen


def _order_of_appearance(labels: Integers, pixels: Labels) -> Integers:
    """Sort rising `labels` by their first pixel, and return their indices."""
    runs = pixels[np.concatenate(([True], pixels[1:] != pixels[:-1]))]
    return np.argsort(np.unique(runs[np.isin(runs, labels)], return_index=True)[1])


@intermediate
def _true_candidates(whole: Panel) -> dict[int, Bools]:
    """Filled in for each annotator on first use, since all levels have the same true regions."""
    return {}


def _roles(regions: Integers, inside: Floats, covered: Floats, eligible: Bools, count: int) -> Floats:
    """For each region: whether it is an object, whether it is a part, and how much of it fragments cover.

    For each cell, `inside` is its share of this side's region and `covered` its share of the other side's.
    """
    within, covers = inside >= _OBJECT_OVERLAP, covered >= _OBJECT_OVERLAP
    roles = np.zeros((3, count))
    roles[0, regions[eligible & within & covers]] = 1
    roles[1, regions[eligible & within & (covered >= _PART_OVERLAP)]] = 1
    roles[2] = np.bincount(regions, inside * (covers & ~within), count)
    return roles


def _scores(roles: Floats) -> Floats:
    return np.where(roles[0] > 0, 1, np.where(roles[1] > 0, _PART_SCORE, roles[2]))


def _precision_and_recall(panel: Panel) -> list[float]:
    pairs = {annotator: pair for annotator, pair in enumerate(panel.pairs) if pair.contingency.total}
    if not pairs:
        return []
    if panel.pairs[0].is_in_blocks:  # Ties need the whole array, and a refusal must not wait until one comes up.
        np.asarray(panel.prediction)
    # Annotators may differ in void. The one who leaves the most pixels settles the predicted regions.
    widest = max(pairs.values(), key=lambda pair: pair.contingency.total)
    labels = widest.contingency.row_labels
    candidates = _candidates(labels, widest.contingency.row_sums, widest, "prediction")
    true_candidates = _true_candidates(panel.whole or panel)
    roles, true_scores = np.zeros((3, len(labels))), []
    for annotator, pair in pairs.items():
        table = pair.contingency
        if annotator not in true_candidates:
            true_candidates[annotator] = _candidates(table.column_labels, table.column_sums, pair, "truth")
        wanted = true_candidates[annotator]
        places = np.minimum(np.searchsorted(labels, table.row_labels), len(labels) - 1)
        rows, known = places[table.rows], (labels[places] == table.row_labels)[table.rows]
        eligible = known & candidates[rows] & wanted[table.columns]
        of_predicted, of_true = table.counts / table.cell_row_sums, table.counts / table.cell_column_sums
        roles += _roles(rows, of_predicted * known, of_true, eligible, len(labels))
        true_scores.append(_scores(_roles(table.columns, of_true, of_predicted, eligible, len(wanted)))[wanted])
    return [float(_scores(roles / len(pairs))[candidates].mean()), float(np.concatenate(true_scores).mean())]


def _pool(results: Sequence[Sequence[float]]) -> Score:
    defined = [result for result in results if result]
    precision, recall = np.mean(defined, axis=0).tolist() if defined else (math.nan, math.nan)
    return Score(float(f_measure(precision, recall)), {"precision": precision, "recall": recall})


def _nothing_found(panel: Panel) -> list[float]:
    return [0.0, 0.0]


@metric(better="higher", range=(0, 1), pool=_pool, worst=_nothing_found)
def fop(panel: Panel) -> list[float]:
    """F-measure for objects and parts: how many regions, on either side, are whole objects or parts of one.

    Formula: 2PR / (P + R), of the means over images of P and R. P is the mean score of the predicted regions and R
    that of all annotators' regions, leaving out the smallest 1% of the area. A region scores 1 if it overlaps another
    by 90% of both; else 0.1 if 90% of it covers 25% of another; else the share of it that fragments cover.
    Source: Pont-Tuset and Marques, 2013, with the 90% of their SEISM code where the paper has 95%.
    Verified: two results that SEISM stores, to 0.000001, and a naive implementation.
    """
    return once_for(merges_done(panel), _precision_and_recall, panel)
