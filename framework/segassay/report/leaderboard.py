"""The leaderboard section of a report."""

from collections.abc import Iterator

from segassay.report import canvas
from segassay.report.blocks import Block, Note, Plot
from segassay.report.leaderboard_tables import disagreement, leaderboard_tables, rules_in_words
from segassay.results import wording
from segassay.results.leaderboards.from_run import RunSource
from segassay.results.leaderboards.leaderboard import Leaderboard, Stability
from segassay.results.leaderboards.rules import Rules
from segassay.results.runs import Run
from segassay_api import InputError

_MOST_TEAMS_UNASKED, _MOST_TICKS = 25, 15
_LARGEST_DOT = 260


def leaderboard_section(run: Run) -> tuple[list[Block], str]:
    """Return the blocks of the section, and the sentences that it adds to the methods paragraph.

    A campaign without a `[leaderboard]` table gets the tables of the default rules, if its scores are means of cases.
    """
    source = RunSource.of(run)
    if run.leaderboard is None and not _suits_a_leaderboard(source):
        return [], ""
    try:
        board = Leaderboard(source, Rules().updated(run.leaderboard or {}))
    except InputError as error:
        return ([] if run.leaderboard is None else [Note(f"There is no leaderboard. {error}", warning=True)]), ""
    blocks = list(_blocks(board))
    if run.leaderboard is None:
        blocks.insert(0, Note("The campaign has no [leaderboard] table, so these are the default rules."))
        return blocks, ""
    if board.stability:
        blocks.append(_blob_plot(board, board.stability))
    return blocks, rules_in_words(board)


def _suits_a_leaderboard(source: RunSource) -> bool:
    if not 1 < len(source.teams) <= _MOST_TEAMS_UNASKED or source.datasets[0].methods[0].units.count < 2:
        return False
    return not any(map(source.is_pooled, source.default_metrics()))


def _blocks(board: Leaderboard) -> Iterator[Block]:
    yield Note(rules_in_words(board))
    for text in filter(None, [disagreement(board), *board.notes]):
        yield Note(text, warning=True)
    yield from leaderboard_tables(board)


def _blob_plot(board: Leaderboard, stability: Stability) -> Plot:
    count = len(board.teams)
    labels = [wording.marked(team, team in board.optimistic) for team in stability.teams]
    figure, (axes,) = canvas.panels(1, (max(3.0, 0.3 * count), 0.2 + 0.28 * count), rows=labels)
    for y, (name, team) in enumerate(stability.teams.items()):
        colour = canvas.nth_style(board.teams.index(name))["color"]
        areas = [_LARGEST_DOT * share for share in team.shares.values()]
        axes.scatter(list(team.shares), [y] * len(areas), areas, colour, alpha=0.6, linewidths=0)
        axes.plot(team.interval, [y, y], color=colour, linewidth=1)
    axes.plot(list(board.ranks.values()), range(count), "x", color="black")
    axes.set(xlabel="rank", xlim=(0.4, count + 0.6), xticks=range(1, count + 1, 1 + count // _MOST_TICKS))
    caption = (
        "Each team's ranks under the bootstrap. The area of a dot is the share of the samples with that rank, "
        "the line spans 95% of them, and the cross is the rank on the leaderboard."
    )
    return Plot("leaderboard-bootstrap", caption, figure, labels)
