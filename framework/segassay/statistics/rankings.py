"""The schemes by which challenges rank teams over many cases, and how firm such a ranking is.

They follow challengeR (Wiesenfarth et al., 2021). Each scheme takes `weights` of the shape (samples, blocks), which say
how often each sample holds each block of cases. The full data is one sample of ones, so it shares all code with the
bootstrap, in which a case that is drawn twice counts as two.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from statistics import NormalDist
from typing import Literal, TypeAlias, get_args

import numpy as np

from segassay.statistics.units import MOST_BLOCKS, Units
from segassay_api import Bools, Floats, Integers

Scheme: TypeAlias = Literal["mean", "median", "mean_rank", "significance"]
Ties: TypeAlias = Literal["min", "average"]
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)
ALPHA = 0.05
_ROUNDING = 1e-12
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Merits:
    """Every team's value in every case on one criterion, turned so that higher is better."""

    values: Floats
    """Of the shape (teams, cases). None is NaN, and minus infinity is worse than any number."""
    missing: Bools
    """Where a team gave no result. A mean or median takes what `values` holds there; ranks and tests put it last."""
    units: Units

    @cached_property
    def largest(self) -> float:
        """The greatest magnitude of a finite value."""
        return float(np.abs(self.values[np.isfinite(self.values)]).max(initial=0))

    @cached_property
    def finite(self) -> Floats:
        """The values with `floor` in place of minus infinity.

        Of two teams that each miss a case, the one that is better on the other cases then still ranks first.
        """
        return np.asarray(np.maximum(self.values, self.floor))

    @property
    def floor(self) -> float:
        """A number so low that no other cases can make up for it."""
        return -1e3 * int(self.values.shape[1]) * (self.largest or 1)


@dataclass(frozen=True)
class Ranking:
    """The outcome of one scheme. The last axis of each array is the team, and the one before it the sample."""

    scores: Floats
    """For each criterion: the mean or median merit, the mean rank, or the share of the other teams that are beaten."""
    criterion_ranks: Floats
    overall: Floats
    """What the teams are ranked by: the mean over the criteria of their rank, or of the share that they beat."""
    ranks: Floats


def rank_teams(
    criteria: Sequence[Merits],
    scheme: Scheme,
    *,
    ties: Ties = "min",
    holm: bool = False,
    tie_break: Merits | None = None,
    bootstrap: bool = False,
) -> Ranking:
    """Rank the teams on each criterion and then on all, in the full data or else in each bootstrap sample."""
    scores = np.array([_scores(merits, scheme, ties, holm, bootstrap) for merits in criteria])
    criterion_ranks = rank(-scores if scheme == "mean_rank" else scores, ties)
    # BraTS and FeTS average the ranks of all cases and criteria at once, with no ranking in between.
    # So it is with wins: a team that leaves out a case hands its rivals wins, which reorder the rivals' ranks.
    overall = (criterion_ranks if scheme in ("mean", "median") else scores).mean(axis=0)
    ranks = rank(overall if scheme == "significance" else -overall, ties)
    if tie_break is not None:
        second = rank_teams([tie_break], scheme, ties=ties, holm=holm, bootstrap=bootstrap).ranks
        ranks = rank(-(ranks * 2 * ranks.shape[-1] + second), ties)
    if scheme in ("mean", "median"):
        for row, merits in zip(scores, criteria, strict=True):
            row[row < -2 * (merits.largest or 1)] = -np.inf
    return Ranking(scores, criterion_ranks, overall, ranks)


def rank(merits: Floats, ties: Ties = "min") -> Floats:
    """Rank along the last axis, the highest first. Values that differ only by rounding are equal.

    Example:
        >>> [rank(np.array([0.9, 0.5, 0.5, 0.1]), ties).tolist() for ties in ("min", "average")]
        [[1.0, 2.0, 2.0, 4.0], [1.0, 2.5, 2.5, 4.0]]
    """
    ranks = np.empty(merits.shape)
    margins = np.where(np.isfinite(merits), _ROUNDING * np.abs(merits), 0)
    for team in range(merits.shape[-1]):
        own, margin = merits[..., team, None], margins[..., team, None]
        best = 1 + (merits > own + margin).sum(axis=-1)
        ranks[..., team] = best if ties == "min" else (best + (merits >= own - margin).sum(axis=-1)) / 2
    return ranks


def kendall_tau(ranks: Floats, others: Floats) -> Floats:
    """Return Kendall's tau-b between one ranking and each row of `others`. It is NaN where all teams tie."""
    agreement, untied, others_untied = np.zeros(len(others)), 0, np.zeros(len(others))
    for team in range(1, len(ranks)):
        order, other_orders = np.sign(ranks[:team] - ranks[team]), np.sign(others[:, :team] - others[:, team, None])
        agreement += (order * other_orders).sum(axis=1)
        untied += int(np.count_nonzero(order))
        others_untied += np.count_nonzero(other_orders, axis=1)
    scale = np.sqrt(untied * others_untied)
    return np.asarray(agreement / np.where(scale > 0, scale, np.nan))


def signed_rank_z(
    differences: Floats, blocks: Integers, weights: Floats, largest: float = math.inf
) -> tuple[Floats, Floats]:
    """Return the z of Wilcoxon's one-sided signed-rank test in each sample, for positive and for negative differences.

    Zeros are dropped, and ties and continuity are corrected for. A sample that has only zeros gives NaN.
    A difference beyond `largest` stands for a case that one side left out.
    """
    nonzero = np.flatnonzero(differences)
    if not len(nonzero):
        return np.full(len(weights), np.nan), np.full(len(weights), np.nan)
    order = nonzero[np.argsort(np.abs(differences[nonzero]))]
    starts = np.flatnonzero(np.diff(np.abs(differences[order]), prepend=0))
    counts = weights.take(blocks[order], axis=1)
    signed = counts * np.sign(differences[order])
    if len(starts) < len(order):
        counts, signed = np.add.reduceat(counts, starts, axis=1), np.add.reduceat(signed, starts, axis=1)
    mid_ranks = counts.cumsum(axis=1) - (counts - 1) / 2
    excess = np.einsum("ij,ij->i", signed, mid_ranks) / 2
    variance = np.einsum("ij,ij,ij->i", counts, mid_ranks, mid_ranks) / 4
    variances = [variance, variance]
    given = int(np.count_nonzero(np.abs(differences[order[starts]]) <= largest))
    if given < len(starts):
        # Ties make a win easier. So that leaving out a case cannot save a team by breaking a tie, such cases count as
        # tied with the commonest difference where the team might lose, and as untied where it might win.
        untied = variance + _tie_correction(counts[:, given:]).sum(axis=1)
        commonest = counts[:, :given].max(axis=1, initial=0)
        left_out, balance = counts[:, given:].sum(axis=1), signed[:, given:].sum(axis=1)
        by_loser = (left_out + balance) / 2, (left_out - balance) / 2
        variances = [untied + _tie_correction(commonest) - _tie_correction(commonest + each) for each in by_loser]
    first, second = (np.sqrt(np.where(each > 0, each, np.nan)) for each in variances)
    return (excess - 0.5) / first, (-excess - 0.5) / second


def _tie_correction(sizes: Floats) -> Floats:
    """Return what groups of equal differences take from the variance of the signed-rank statistic."""
    return (sizes**3 - sizes) / 48


def _scores(merits: Merits, scheme: Scheme, ties: Ties, holm: bool, bootstrap: bool) -> Floats:
    """Return each team's score on one criterion, in the shape (samples, teams)."""
    units = merits.units
    weights = units.weights if bootstrap else np.ones((1, min(units.count, MOST_BLOCKS)))
    if scheme == "mean":
        return _means(merits.finite, units.blocks, weights)
    if scheme == "mean_rank":
        in_each_case = rank(np.where(merits.missing, -np.inf, merits.finite).T, ties).T
        return _means(in_each_case, units.blocks, weights)
    teams, cases = merits.values.shape
    parts = np.array_split(weights, min(len(weights), math.ceil(len(weights) * max(cases, teams**2) / _CELLS_AT_ONCE)))
    if scheme == "median":
        return np.concatenate([_medians(merits.finite, units.blocks, part) for part in parts])
    # The test drops zeros, so a team could gain by giving up a narrow lead over a rival that scored the worst value.
    values = np.where(merits.missing, merits.floor, merits.finite)
    # A test needs independent values, so the cases of one subject are averaged first.
    by_unit = np.array([np.bincount(units.index, row) for row in values]) / np.bincount(units.index)
    blocks = np.arange(units.count) % MOST_BLOCKS
    largest = 4 * (merits.largest or 1)  # Above any difference of two results, and far below one with the floor.
    return np.concatenate([_wins(by_unit, blocks, part, holm, largest) for part in parts]) / max(teams - 1, 1)


def _means(values: Floats, blocks: Integers, weights: Floats) -> Floats:
    totals = np.array([np.bincount(blocks, row) for row in values])
    sizes = np.einsum("sb,b->s", weights, np.bincount(blocks).astype(np.float64))
    return np.asarray(np.einsum("sb,tb->st", weights, totals) / sizes[:, None])


def _medians(values: Floats, blocks: Integers, weights: Floats) -> Floats:
    medians = np.empty((len(weights), len(values)))
    for team, row in enumerate(values):
        order = np.argsort(row)
        reached = weights.take(blocks[order], axis=1).cumsum(axis=1)
        half = reached[:, -1:] / 2
        lower, upper = (reached < half).sum(axis=1), (reached <= half).sum(axis=1)
        medians[:, team] = (row[order[lower]] + row[order[upper]]) / 2
    return medians


def _wins(values: Floats, blocks: Integers, weights: Floats, holm: bool, largest: float) -> Floats:
    """Return how many other teams each team is significantly better than, in each sample."""
    teams = len(values)
    z = np.full((len(weights), teams, teams), np.nan)
    for first, second in combinations(range(teams), 2):
        differences = values[first] - values[second]
        z[:, first, second], z[:, second, first] = signed_rank_z(differences, blocks, weights, largest)
    least = _least_z_by_holm(z.reshape(len(z), -1))[:, None, None] if holm else _critical_z(1)
    return np.asarray((z >= least).sum(axis=2), np.float64)


def _least_z_by_holm(z: Floats) -> Floats:
    """Return the lowest z of each row that Holm's procedure finds significant, or infinity. NaN is no test."""
    least = np.full(len(z), np.inf)
    for sample, row in enumerate(z):
        descending = np.sort(row[~np.isnan(row)])[::-1].tolist()
        for passed, value in enumerate(descending):
            if value < _critical_z(len(descending) - passed):
                break
            least[sample] = value
    return least


@cache
def _critical_z(tests: int) -> float:
    return -NormalDist().inv_cdf(ALPHA / tests)
