"""Ranking the methods of a run, or the teams of anyone's table."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from segassay.arguments import as_list
from segassay.io import Location
from segassay.registry.registry import Extra, load_registry
from segassay.results.leaderboards.from_run import RunSource
from segassay.results.leaderboards.from_table import TableSource
from segassay.results.leaderboards.leaderboard import Leaderboard
from segassay.results.leaderboards.rules import Rules
from segassay.results.runs import read_run
from segassay_api import InputError
from segassay_api.parameters import Parameter

_WORST = Parameter("worst", dict[str, float])


def rank(
    source: Location,
    metrics: str | Iterable[str] = (),
    *,
    higher: str | Iterable[str] = (),
    lower: str | Iterable[str] = (),
    worst: Mapping[str, float | str] | None = None,
    dataset: str | None = None,
    plugins: Iterable[Extra] = (),
    **rules: Any,
) -> Leaderboard:
    """Rank teams over several metrics and classes, as in `rank("scores.csv", ["dice", "hd95"], scheme="median").ranks`.

    Args:
        source: A run's folder or results JSON, or a CSV table with the columns team, case and one for each metric.
        metrics: What to rank on. `dice` stands for each of its classes, and `dice@tumour` for one.
        higher, lower: A table's columns for which such values are better, where segassay does not know them by name.
        worst: What a value that is missing from a table counts as, such as `{"hd95": 374}`.
        dataset: Rank a run on this data set alone.
        plugins: Plugin files or decorated functions whose metrics a table names.
        rules: `scheme`, `ties`, `holm`, `average_classes`, `tie_break` and `bootstrap`, as in a campaign's
            `[leaderboard]` table. That table gives a run's defaults.
    """
    path = Path(source)
    if named := as_list(metrics):
        rules["metrics"] = named
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run's folder, or a CSV table.")
    if path.name == "results.csv" and path.with_name("results.json").is_file() and path.with_name("run.json").is_file():
        path = path.parent
    if path.is_dir() or path.suffix.lower() == ".json":
        if higher or lower or worst:
            raise InputError("A run knows its own metrics. Leave out --higher, --lower and --worst.")
        run = read_run(path)
        return Leaderboard(RunSource.of(run, dataset), Rules().updated(run.leaderboard or {}).updated(rules))
    if dataset is not None:
        raise InputError("A table has no data sets. Leave out --dataset.")
    worst_values = _WORST.convert(worst or {}, "the leaderboard")
    table = TableSource(TableSource.read(path), load_registry(plugins), as_list(higher), as_list(lower), worst_values)
    return Leaderboard(table, Rules().updated(rules))
