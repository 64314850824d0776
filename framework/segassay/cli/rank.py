"""`segassay rank`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from segassay.arguments import as_specs
from segassay.cli.options import Plugins
from segassay.messages import log

if TYPE_CHECKING:
    from segassay.results.leaderboards.leaderboard import Leaderboard


class Shown(StrEnum):
    """The forms in which a leaderboard can be printed."""

    table = "table"
    json = "json"
    csv = "csv"
    latex = "latex"
    markdown = "markdown"


def rank(
    source: Annotated[
        Path, Argument(metavar="RUN_OR_CSV", help="A run's folder, or a table with the columns team, case and metrics.")
    ],
    more_metrics: Annotated[list[str] | None, Argument(metavar="METRIC", help="More metrics, after -m.")] = None,
    metric: Annotated[
        list[str] | None,
        Option("--metric", "-m", metavar="METRIC...", help="dice, or for one class dice@tumour. [default: all]"),
    ] = None,
    scheme: Annotated[
        str | None, Option(metavar="S", help="mean, median, mean_rank or significance. [default: mean]")
    ] = None,
    ties: Annotated[str | None, Option(metavar="min|average", help="Equal teams rank 2, 2 or 2.5, 2.5.")] = None,
    holm: Annotated[bool | None, Option("--holm/--no-holm", help="Correct the tests for their number.")] = None,
    average_classes: Annotated[
        bool | None, Option("--average-classes/--no-average-classes", help="Rank on the mean of a case's classes.")
    ] = None,
    tie_break: Annotated[str | None, Option(metavar="METRIC", help="Decides between equal teams.")] = None,
    bootstrap: Annotated[bool | None, Option("--bootstrap/--no-bootstrap", help="How firm are the ranks?")] = None,
    higher: Annotated[list[str] | None, Option(metavar="COLUMN", help="Higher is better in this column.")] = None,
    lower: Annotated[list[str] | None, Option(metavar="COLUMN", help="Lower is better. Both take * and ?.")] = None,
    worst: Annotated[list[str] | None, Option(metavar="hd95=374", help="What a missing value counts as.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Rank a run on this data set alone.")] = None,
    form: Annotated[Shown, Option("--format", case_sensitive=False)] = Shown.table,
    plugin: Plugins = None,
) -> None:
    """Rank the methods of a run, or the teams of anyone's table, over several metrics and classes."""
    from segassay.api import ranking

    texts = [*(metric or ()), *(more_metrics or ())]
    metrics = [name for text in texts for name in as_specs(text)]
    rules = {
        "scheme": scheme and scheme.replace("-", "_"),
        "ties": ties,
        "holm": holm,
        "average_classes": average_classes,
        "tie_break": tie_break,
        "bootstrap": bootstrap,
    }
    board = ranking.rank(
        source,
        metrics,
        higher=higher or (),
        lower=lower or (),
        worst={name: value for name, _, value in (text.rpartition("=") for text in worst or ())},
        dataset=dataset,
        plugins=plugin or (),
        **{name: value for name, value in rules.items() if value is not None},
    )
    _print(board, form)
    for note in board.notes:
        log.warning(note)


def _print(board: "Leaderboard", form: Shown) -> None:
    from segassay.cli.tables import print_leaderboard
    from segassay.report.leaderboard_tables import leaderboard_tables, rules_in_words
    from segassay.report.markup import to_markdown, to_tabular
    from segassay.results.files import rows_to_csv, to_json

    if form is Shown.json:
        print(to_json(board.to_dict()), end="")
    elif form is Shown.csv:
        print(rows_to_csv(board.to_rows()), end="")
    elif form is Shown.latex:
        print(to_tabular(next(leaderboard_tables(board))), end="")
    elif form is Shown.markdown:
        print(to_markdown(leaderboard_tables(board), rules_in_words(board)), end="")
    else:
        print_leaderboard(board)
