"""A leaderboard as tables and sentences, for the report and the terminal alike."""

import math
from collections.abc import Iterator, Sequence

from segassay.report.blocks import Best, Table
from segassay.results import wording
from segassay.results.leaderboards.criteria import Criterion
from segassay.results.leaderboards.leaderboard import Leaderboard, Stability
from segassay.results.long_names import shorten
from segassay.statistics.rankings import ALPHA, Scheme
from segassay_api.errors import abbreviate

_ACROSS, _MOST_RANK_COLUMNS = 6, 12
_SCORES: dict[Scheme, str] = {
    "mean": "its mean over the cases",
    "median": "its median over the cases",
    "mean_rank": "its mean rank over the cases",
    "significance": "the share of the other teams that it beats",
}


def leaderboard_tables(board: Leaderboard) -> Iterator[Table]:
    """Yield the leaderboard, the ranks under every scheme, and the ranks under the bootstrap."""
    criteria = board.criteria
    yield _main_table(board, criteria if len(criteria) <= _ACROSS else ())
    if len(criteria) > _ACROSS:
        for start in range(0, len(criteria), _ACROSS):
            yield _criteria_table(board, criteria[start : start + _ACROSS])
    if len(board.teams) > 1:
        yield _schemes_table(board)
    if board.stability:
        yield _bootstrap_table(board, board.stability)


def rules_in_words(board: Leaderboard) -> str:
    """Return the sentences of a paper that say how the teams were ranked."""
    rules, several = board.rules, len(board.criteria) > 1
    names = abbreviate(criterion.name for criterion in board.criteria)
    subject = f"each of {names}" if several else names
    if rules.scheme == "mean_rank":
        sentences = [f"In every case, teams are ranked on {subject}. The mean of all their ranks decides."]
    else:
        how, last_step = f"by their {rules.scheme}", "the mean of those ranks"
        if rules.scheme == "significance":
            correction = ", with Holm's correction" if rules.holm else ""
            how = f"by how many others they beat in one-sided Wilcoxon signed-rank tests at {ALPHA:.0%}{correction}"
            last_step = "the mean share of the others that they beat"
        then = f", and then by {last_step}" if several else ""
        sentences = [f"Teams are ranked on {subject} {how}{then}."]
    if rules.average_classes:
        sentences.append("The classes of a case are averaged first.")
    if board.tie_break:
        sentences.append(f"{board.tie_break.name} breaks ties.")
    sentences.append(f"Equal teams share {'the better rank' if rules.ties == 'min' else 'the mean of their ranks'}.")
    if board.missing:
        last = rules.scheme in ("mean_rank", "significance") and any(c.merits.missing.any() for c in board.criteria)
        worst = "is worse than any other in its case" if last else "counts as the worst value"
        sentences.append(f"A missing or failed result {worst}.")
    if any(criterion.absent for criterion in board.criteria):
        sentences.append(
            "Where neither the truth nor the prediction holds a class, the leaderboard counts the best value, so that "
            "all teams have the same cases."
        )
    return " ".join(sentences)


def disagreement(board: Leaderboard) -> str:
    """Return a warning if the winner depends on the scheme."""
    schemes_of: dict[str, list[str]] = {}
    for scheme, ranks in board.schemes.items():
        best = min(ranks.values())
        winners = sorted(team for team, rank in ranks.items() if rank == best)
        if len(winners) < len(ranks):  # A scheme under which all teams tie names no winner.
            schemes_of.setdefault(" and ".join(winners), []).append(scheme)
    if len(schemes_of) < 2:
        return ""
    verdicts = "; ".join(f"{winners} by {', '.join(schemes)}" for winners, schemes in schemes_of.items())
    return f"The schemes disagree on the first place: {verdicts}."


def _main_table(board: Leaderboard, shown: Sequence[Criterion]) -> Table:
    several, stability, overall = len(board.criteria) > 1, board.stability, board.overall
    titles, cells = _criterion_columns(board, shown)
    rows = [
        [
            f"{rank:g}",
            _label(board, team),
            f"{overall[team]:.2f}" if several else "",
            *cells[team],
            wording.rank_span(*stability.teams[team].interval) if stability else "",
            str(len(board.missing[team])) if team in board.missing else "",
        ]
        for team, rank in board.ranks.items()
    ]
    counts = sorted({len(criterion.units.items) for criterion in board.criteria})
    cases = wording.counted(counts[-1], "case") if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,} cases"
    caption = f"Leaderboard by {board.rules.scheme} over {cases}."
    if shown:
        caption += f" {_cells_in_words(board)}"
    header = ["rank", "team", board.overall_title, *titles, "95% ranks", "missing"]
    first_word, second_word = board.overall_title.split()
    stacked = {**titles, board.overall_title: (first_word, second_word), "95% ranks": ("95%", "ranks")}
    return Table("leaderboard", caption, header, rows, 2, stacked=stacked if len(shown) > 1 else {})


def _criteria_table(board: Leaderboard, shown: Sequence[Criterion]) -> Table:
    titles, cells = _criterion_columns(board, shown)
    rows = [[_label(board, team), *cells[team]] for team in board.ranks]
    title = f"{shown[0].name} to {shown[-1].name}" if len(shown) > 1 else shown[0].name
    caption = f"Criteria of the leaderboard. {_cells_in_words(board)}"
    return Table("leaderboard-criteria", caption, ["team", *titles], rows, folded=title, stacked=titles)


def _cells_in_words(board: Leaderboard) -> str:
    brackets = ", with its rank in brackets" if len(board.criteria) > 1 else ""
    return f"A team's score is {_SCORES[board.rules.scheme]}{brackets}."


def _criterion_columns(
    board: Leaderboard, shown: Sequence[Criterion]
) -> tuple[dict[str, tuple[str, str]], dict[str, list[str]]]:
    """Return the title of each criterion with its form in two lines, and each team's cells."""
    scores, ranks, scheme = board.scores, board.criterion_ranks, board.rules.scheme
    short = shorten(criterion.name for criterion in board.criteria)
    titles: dict[str, tuple[str, str]] = {}
    cells: dict[str, list[str]] = {team: [] for team in board.teams}
    for criterion in shown:
        name, scale = criterion.name, criterion.scale
        has_own_values = scheme in ("mean", "median")
        better, unit = (scale.better, scale.unit) if has_own_values else ("neither", "")
        title, metric = wording.title(short[name], better, unit), wording.title(criterion.metric, better, unit)
        titles[title] = (
            (metric, criterion.class_name) if criterion.class_name and not criterion.dataset else ("", title)
        )
        for team, score in scores[name].items():
            cell = wording.decimal(score) if has_own_values else f"{score:.2f}"
            if len(board.criteria) > 1:
                cell += f" ({ranks[name][team]:g})"
            leads = ranks[name][team] == min(ranks[name].values()) < max(ranks[name].values())
            cells[team].append(Best(cell) if leads else cell)
    return titles, cells


def _schemes_table(board: Leaderboard) -> Table:
    rows = []
    for team, own in board.ranks.items():
        ranks = [ranks[team] for ranks in board.schemes.values()]
        cells = [f"{rank:g}" if rank == own else Best(f"{rank:g}") for rank in ranks]
        spread = wording.rank_span(min(ranks), max(ranks)) if len(set(ranks)) > 1 else ""
        rows.append([_label(board, team), *cells, spread])
    rows.append(["(Kendall's tau)", *(_tau(tau) for tau in board.agreement.values()), ""])
    caption = f"Each team's rank under every scheme, and Kendall's tau-b against the ranking by {board.rules.scheme}."
    return Table("leaderboard-schemes", caption, ["team", *board.schemes, "disagree"], rows)


def _bootstrap_table(board: Leaderboard, stability: Stability) -> Table:
    taken = sorted({rank for team in stability.teams.values() for rank in team.shares})
    columns = taken if len(taken) <= _MOST_RANK_COLUMNS else []
    rows = [
        [
            _label(board, name),
            f"{team.median:g}",
            wording.rank_span(*team.interval),
            _share(team.shares.get(board.ranks[name], 0)) or "0%",
            *(_share(team.shares.get(rank, 0)) for rank in columns),
        ]
        for name, team in stability.teams.items()
    ]
    is_grouped = any(criterion.units.count < len(criterion.units.items) for criterion in board.criteria)
    drawn = "whole groups of cases" if is_grouped else "the cases"
    caption = f"Each team's ranks in {stability.samples:,} bootstrap samples of {drawn}."
    tau = stability.kendall_tau
    if not math.isnan(tau.mean):
        caption += (
            f" Kendall's tau-b against the leaderboard has the mean {_tau(tau.mean)}, the median {_tau(tau.median)} "
            f"and the quartiles {_tau(tau.quartiles[0])} and {_tau(tau.quartiles[1])}."
        )
    header = ["team", "median rank", "95% ranks", "keeps rank", *(f"rank {rank:g}" for rank in columns)]
    return Table("leaderboard-bootstrap", caption, header, rows)


def _label(board: Leaderboard, team: str) -> str:
    return wording.marked(team, team in board.optimistic)


def _tau(tau: float) -> str:
    return "undefined" if math.isnan(tau) else f"{tau:.2f}"


def _share(share: float) -> str:
    if 0 < share < 0.005:
        return "<1%"
    return f"{share:.0%}" if share else ""
