"""A leaderboard: the ranks under one scheme, how firm they are, and what the other schemes say."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from segassay.results import wording
from segassay.results.leaderboards.criteria import Criterion, average_classes
from segassay.results.leaderboards.rules import Rules
from segassay.statistics.rankings import SCHEMES, Ranking, Scheme, kendall_tau, rank_teams
from segassay_api import Floats, InputError
from segassay_api.errors import abbreviate

MOST_TEAMS = 300
_TEAMS_NAMED = 10


class Source(Protocol):
    """Where the values come from: a run, or a table."""

    @property
    def teams(self) -> Sequence[str]:
        """The teams, in the order of the rows of each criterion."""

    def default_metrics(self) -> Sequence[str]:
        """Return what to rank on if the rules name no metric."""

    def criteria(self, asked: str) -> Sequence[Criterion]:
        """Return the criteria that a name such as `dice` or `dice@tumour` stands for."""

    def optimistic(self, criteria: Sequence[Criterion]) -> Collection[str]:
        """Return the teams for which something was picked by looking at the truths that rank them."""

    def notes(self, criteria: Sequence[Criterion]) -> Iterator[str]:
        """Yield what a reader must know about these criteria."""


@dataclass(frozen=True)
class TeamStability:
    """The ranks that one team takes in the bootstrap samples."""

    shares: dict[float, float]
    """The share of the samples in which it has each rank."""
    median: float
    interval: tuple[float, float]
    """Its best and worst rank in the middle 95% of the samples."""


@dataclass(frozen=True)
class Tau:
    """Kendall's tau-b between the ranking and those of the bootstrap samples: 1 if they are the same."""

    mean: float
    median: float
    quartiles: tuple[float, float]


@dataclass(frozen=True)
class Stability:
    """How the ranking changes when the cases are drawn again with replacement."""

    samples: int
    kendall_tau: Tau
    teams: dict[str, TeamStability]


class Leaderboard:
    """Teams ranked on several criteria, each of which is one metric on one class."""

    def __init__(self, source: Source, rules: Rules) -> None:
        self.rules, self.teams = rules, list(source.teams)
        if len(self.teams) > MOST_TEAMS:
            raise InputError(f"There are {len(self.teams):,} teams. A leaderboard takes at most {MOST_TEAMS}.")
        found = (each for asked in rules.metrics or source.default_metrics() for each in source.criteria(asked))
        self.criteria = list({criterion.name: criterion for criterion in found}.values())
        self.missing = self._missing()
        """The cases that each team left out or failed, for the teams that have any."""
        self.notes = [*self._missing_notes(), *source.notes(self.criteria)]
        """Which cases are missing, and whatever else a reader must know."""
        self.optimistic = source.optimistic(self.criteria)
        """The teams whose variant or level was picked on these same cases."""
        if rules.average_classes:
            self.criteria = average_classes(self.criteria)
        self.tie_break = _tie_break(source, rules.tie_break) if rules.tie_break else None
        self._full = self._ranking(rules.scheme)

    @cached_property
    def ranks(self) -> dict[str, float]:
        """Each team's rank, from the best to the worst."""
        return self._by_team(self._full.ranks[0])

    @property
    def overall(self) -> dict[str, float]:
        """What each team is ranked by: its mean rank over the criteria, or with `significance` its mean share."""
        return self._by_team(self._full.overall[0])

    @property
    def overall_title(self) -> str:
        """The heading of a column of `overall`."""
        return "mean share" if self.rules.scheme == "significance" else "mean rank"

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """For each criterion, each team's mean, median, mean rank, or share of the other teams that it beats."""
        scores = {}
        for criterion, (row,) in zip(self.criteria, self._full.scores, strict=True):
            turned = self.rules.scheme in ("mean", "median") and criterion.scale.better != "higher"
            scores[criterion.name] = self._by_team(-row if turned else row, whole=False)
        return scores

    @property
    def criterion_ranks(self) -> dict[str, dict[str, float]]:
        """For each criterion, each team's rank on it alone."""
        rows = self._full.criterion_ranks[:, 0]
        return {criterion.name: self._by_team(row) for criterion, row in zip(self.criteria, rows, strict=True)}

    @cached_property
    def schemes(self) -> dict[Scheme, dict[str, float]]:
        """Each team's rank under each scheme."""
        own = self.rules.scheme
        return {each: self.ranks if each == own else self._by_team(self._ranking(each).ranks[0]) for each in SCHEMES}

    @property
    def agreement(self) -> dict[Scheme, float]:
        """Kendall's tau-b between this ranking and that of each scheme."""
        others = np.array([list(ranks.values()) for ranks in self.schemes.values()], np.float64)
        taus = kendall_tau(np.array(list(self.ranks.values()), np.float64), others)
        return dict(zip(self.schemes, taus.tolist(), strict=True))

    @cached_property
    def stability(self) -> Stability | None:
        """The bootstrap, unless it is turned off or there are not two teams and two units to draw."""
        if not self.rules.bootstrap or len(self.teams) < 2 or all(each.units.count < 2 for each in self.criteria):
            return None
        drawn = self._ranking(self.rules.scheme, bootstrap=True).ranks
        teams = dict(zip(self.teams, map(_team_stability, drawn.T), strict=True))
        tau = _summary_of(kendall_tau(self._full.ranks[0], drawn))
        return Stability(len(drawn), tau, {team: teams[team] for team in self.ranks})

    def to_dict(self) -> dict[str, Any]:
        """Return everything, as `rank --format json` prints it."""
        scores, ranks = self.scores, self.criterion_ranks
        criteria = {
            criterion.name: {
                "better": criterion.scale.better,
                "cases": len(criterion.units.items),
                "scores": scores[criterion.name],
                "ranks": ranks[criterion.name],
            }
            for criterion in self.criteria
        }
        return {
            "ranks": self.ranks,
            "scheme": self.rules.scheme,
            "rules": asdict(self.rules),
            "overall": self.overall,
            "criteria": criteria,
            "schemes": {
                name: {"ranks": self.schemes[name], "kendall_tau": tau} for name, tau in self.agreement.items()
            },
            "bootstrap": self.stability and asdict(self.stability),
            "missing": self.missing,
            "optimistic": [team for team in self.ranks if team in self.optimistic],
            "notes": self.notes,
        }

    def to_rows(self) -> list[list[Any]]:
        """Return a header and a row for each team, as `rank --format csv` prints them."""
        columns = {self.overall_title: self.overall}
        ranks = self.criterion_ranks
        for name, scores in self.scores.items():
            columns |= {name: scores, f"{name} rank": ranks[name]}
        rows = [[rank, team, *(column[team] for column in columns.values())] for team, rank in self.ranks.items()]
        return [["rank", "team", *columns], *rows]

    def __repr__(self) -> str:
        return f"Leaderboard({self.ranks})"

    def _ranking(self, scheme: Scheme, bootstrap: bool = False) -> Ranking:
        return rank_teams(
            [criterion.merits for criterion in self.criteria],
            scheme,
            ties=self.rules.ties,
            holm=self.rules.holm,
            tie_break=self.tie_break.merits if self.tie_break else None,
            bootstrap=bootstrap,
        )

    def _by_team(self, values: Floats, whole: bool = True) -> dict[str, float]:
        """Name the values, in the order of the ranking. With `whole`, the rank 2.0 becomes 2."""
        order = sorted(range(len(self.teams)), key=lambda team: (self._full.ranks[0, team], self.teams[team]))
        return {self.teams[team]: _tidy(values[team]) if whole else float(values[team]) + 0.0 for team in order}

    def _missing(self) -> dict[str, list[str]]:
        missing: dict[str, dict[str, None]] = {}
        for criterion in self.criteria:
            cases = list(criterion.units.items)
            for team, case in np.argwhere(criterion.missing).tolist():
                name = f"{criterion.dataset}/{cases[case]}" if criterion.dataset else cases[case]
                missing.setdefault(self.teams[team], {})[name] = None
        return {team: list(missing[team]) for team in sorted(missing)}

    def _missing_notes(self) -> Iterator[str]:
        missing = list(self.missing.items())
        for team, cases in missing[:_TEAMS_NAMED]:
            yield f"{team} lacks results for {wording.counted(len(cases), 'case')}: {abbreviate(cases, 4)}."
        if rest := missing[_TEAMS_NAMED:]:
            yield f"Results are also missing for {abbreviate(team for team, _ in rest)}."


def _tie_break(source: Source, asked: str) -> Criterion:
    first, *others = average_classes(source.criteria(asked))
    if others:
        raise InputError(f"{asked} cannot break ties over several data sets. Choose one with --dataset.")
    return first


def _team_stability(ranks: Floats) -> TeamStability:
    taken, counts = np.unique(ranks, return_counts=True)
    best, median, worst = map(_tidy, np.quantile(ranks, [0.025, 0.5, 0.975], method="inverted_cdf"))
    return TeamStability(
        dict(zip(map(_tidy, taken), (counts / len(ranks)).tolist(), strict=True)), median, (best, worst)
    )


def _summary_of(taus: Floats) -> Tau:
    """Samples in which all teams tie have no tau, and are left out."""
    defined = taus[~np.isnan(taus)]
    if not len(defined):
        return Tau(math.nan, math.nan, (math.nan, math.nan))
    lower, median, upper = np.quantile(defined, [0.25, 0.5, 0.75]).tolist()
    return Tau(float(defined.mean()), median, (lower, upper))


def _tidy(rank: float) -> float:
    return int(rank) if float(rank).is_integer() else float(rank)
