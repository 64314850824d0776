"""The criteria of a leaderboard, taken from anyone's CSV table with a row for each team and case."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from unicodedata import normalize

import numpy as np

from segassay.io.csv_tables import CsvTable, read_csv_table
from segassay.io.written_numbers import read_numbers
from segassay.messages import shell_words
from segassay.registry.registry import Registry
from segassay.results.columns import range_of
from segassay.results.leaderboards.criteria import Criterion, Scale, of_class, split_class
from segassay.statistics.units import Units
from segassay_api import Floats, InputError, Metric, unknown_name
from segassay_api.errors import abbreviate
from segassay_api.pooling import Better, merit

_TEAM, _CASE, _CLASS = ("team", "method"), ("case", "item"), ("class", "label", "region")
_OTHER_NAMES = {"dsc": "dice", "iou": "jaccard"}
_PARTS_LIKE_THEIR_METRIC = ("best", "ods", "ois", "precision", "recall", "sq", "rq")
_SUMMARIES = {"mean", "average", "median", "total", "std", "sd", "overall"}
_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")
_LIKE_A_NUMBER = re.compile(r"\W*\d[\d\W]*(e\W?\d+)?", re.IGNORECASE)
_MOST_CELLS = 20_000_000


@dataclass
class TableSource:
    """A table with a column for each metric, or with the columns `metric` and `value`. It may have one for classes.

    Args:
        higher, lower: The metrics for which such values are better. `*` and `?` match as in a shell.
        worst: What a missing value counts as, for a metric or a pattern.
    """

    table: CsvTable
    registry: Registry
    higher: Sequence[str] = ()
    lower: Sequence[str] = ()
    worst: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        path, rows = self.table.path, self.table.rows
        if {"scope", "status", "variance"} <= set(self.table.columns):
            raise InputError(f"{path} is segassay's own table. Give the run's folder, or what --format json printed.")
        if not rows:
            raise InputError(f"{path} has a header but no rows.")
        for pattern in (*self.higher, *self.lower, *self.worst):
            if not any(_matches(metric, pattern) for metric in self._rows_of):
                raise unknown_name("metric", pattern, self._rows_of, str(path))
        classes, cases = len(set(self._classes)), len(set(self._cases))
        if len(self.teams) * cases * classes > _MOST_CELLS:
            raise InputError(
                f"{path} has {len(self.teams):,} teams, {cases:,} cases and {classes:,} classes, which is more than "
                f"{_MOST_CELLS:,} values for a metric. Check that all teams name their cases alike."
            )

    @staticmethod
    def read(path: Path) -> CsvTable:
        """Read a table that has a column for the team and one for the case."""
        return read_csv_table(path, [_TEAM, _CASE])

    @cached_property
    def teams(self) -> list[str]:
        """The teams in the order of the table."""
        return list(dict.fromkeys(self._teams))

    def default_metrics(self) -> list[str]:
        """Return every column that holds a number."""
        found = []
        for metric, (column, rows) in self._rows_of.items():
            if any(_LIKE_A_NUMBER.fullmatch(self.table.rows[row][column]) for row in rows):
                found.append(metric)
        if not found:
            raise InputError(f"{self.table.path} has no column of numbers. Add one for each metric, such as dice.")
        return found

    def criteria(self, asked: str) -> Sequence[Criterion]:
        """Return a criterion for each class of a metric, or for one class as in `dice@tumour`."""
        spelled = next((metric for metric in self._rows_of if metric.casefold() == asked.casefold()), asked)
        metric, class_name = split_class(spelled, list(self._rows_of))
        column, rows = self._rows_of[metric]
        numbers = dict(zip(rows, self._numbers(column, rows), strict=True))
        scale = self._scale(metric, np.array(list(numbers.values())))
        by_class: dict[str, dict[int, float]] = {}
        for row, number in numbers.items():
            by_class.setdefault(self._classes[row], {})[row] = number
        criteria = [self._criterion(metric, scale, name, values) for name, values in by_class.items()]
        criteria = [criterion for criterion in criteria if criterion.units.items]
        if not criteria:
            raise InputError(f"{self.table.path} has no value for {metric}. Name other metrics with -m.")
        return of_class(criteria, class_name)

    def optimistic(self, criteria: Sequence[Criterion]) -> set[str]:
        """Return no team, since a table does not say how its values came about."""
        return set()

    def notes(self, criteria: Sequence[Criterion]) -> Iterator[str]:
        """Yield what a reader must know about these criteria."""
        endless = dict.fromkeys(each.metric for each in criteria if np.isinf(each.values[each.missing]).any())
        for metric in endless:
            yield (
                f"{metric} has no known worst value, so a missing one counts as worse than any number. "
                f"To count it as a number, give --worst {shell_words(f'{metric}=NUMBER')}."
            )

    @cached_property
    def _teams(self) -> list[str]:
        return self._names(_TEAM)

    @cached_property
    def _cases(self) -> list[str]:
        return self._names(_CASE)

    @cached_property
    def _classes(self) -> list[str]:
        column = self.table.find(_CLASS)
        return ["" if column is None else _cleaned(row[column]) for row in self.table.rows]

    @cached_property
    def _rows_of(self) -> dict[str, tuple[int, Sequence[int]]]:
        """The column and the rows that hold each metric's values."""
        table = self.table
        value = table.find(["value"])
        if value is not None and table.find(["metric"]) is not None:
            rows: dict[str, list[int]] = {}
            for row, metric in enumerate(self._names(["metric"])):
                rows.setdefault(metric, []).append(row)
            return {metric: (value, found) for metric, found in rows.items()}
        keys = {table.find(names) for names in (_TEAM, _CASE, _CLASS)}
        return {name: (at, range(len(table.rows))) for at, name in enumerate(table.columns) if at not in keys}

    def _names(self, titles: Sequence[str]) -> list[str]:
        """Return a column of names. Two spellings of one name would split a team or a case in two."""
        table, column = self.table, self.table.find(titles)
        assert column is not None
        title = table.columns[column]
        names = [_cleaned(row[column]) for row in table.rows]
        spellings: dict[str, str] = {}
        uses = Counter(names)
        for line, name in zip(table.lines, names, strict=True):
            if not name:
                raise InputError(f"{table.path}, line {line}, has no {title}. Name it, or delete the row.")
            # A team may be called Average, but it then has more than one row.
            if _spelling(name) in _SUMMARIES and (titles == _CASE or (titles == _TEAM and uses[name] == 1)):
                raise InputError(f"{table.path}, line {line}, has {name!r} in place of a {title}. Delete such rows.")
            if (other := spellings.setdefault(_spelling(name), name)) != name:
                raise InputError(
                    f"{table.path}, line {line}, has the {title} {name!r}, and an earlier line {other!r}. "
                    "Spell them alike, or rename one if they differ."
                )
        return names

    def _numbers(self, column: int, rows: Sequence[int]) -> Iterator[float]:
        table = self.table
        cells = [table.rows[row][column] for row in rows]
        for row, cell, number in zip(rows, cells, read_numbers(cells), strict=True):
            if number is None:
                raise InputError(
                    f"{table.path}, line {table.lines[row]}, has {cell!r} for {table.columns[column]}. Write a number "
                    "with a decimal point and no other marks, or leave the cell empty if the value is missing."
                )
            yield number

    def _scale(self, metric: str, numbers: Floats) -> Scale:
        """Return the scale of the installed metric of this name, or else the one that the user stated."""
        higher, lower = (any(_matches(metric, each) for each in patterns) for patterns in (self.higher, self.lower))
        scale = _installed_scale(self.registry, metric, numbers)
        if higher and lower:
            raise InputError(f"Both --higher and --lower name {metric}. Give one of them.")
        if higher or lower:
            better: Better = "higher" if higher else "lower"
            scale = scale if scale and scale.better == better else Scale(better)
        if scale is None:
            raise InputError(
                f"segassay does not know whether a higher or a lower {metric} is better. Give --higher "
                f"{shell_words(metric)} or --lower {shell_words(metric)}, or name the other metrics with -m."
            )
        return scale

    def _criterion(self, metric: str, scale: Scale, class_name: str, numbers: Mapping[int, float]) -> Criterion:
        self._refuse_repeats(numbers)
        # A case for which no team has a value, such as one whose truth lacks the class, is left out for all.
        given = {row: number for row, number in numbers.items() if not math.isnan(number)}
        cases = {case: at for at, case in enumerate(sorted({self._cases[row] for row in given}))}
        teams = {team: at for at, team in enumerate(self.teams)}
        values = np.full((len(teams), len(cases)), np.nan)
        for row, number in given.items():
            values[teams[self._teams[row]], cases[self._cases[row]]] = number
        merits = merit(values, scale.better)
        if (merits == np.inf).any():
            raise InputError(f"{self.table.path} has an infinitely good {metric}. Write a number in its place.")
        missing = np.isnan(values)
        stated = next((value for pattern, value in self.worst.items() if _matches(metric, pattern)), None)
        values[missing | (merits == -np.inf)] = self._worst(metric, scale, values, stated)
        units = Units(list(cases), {})
        return Criterion(metric, scale, values, missing, units, class_name, worst_is_stated=stated is not None)

    def _worst(self, metric: str, scale: Scale, values: Floats, stated: float | None) -> float:
        """Return what a missing value counts as. It is never better than a value that some team gave."""
        finite = values[np.isfinite(values)]
        worst = scale.worst if stated is None else stated
        worse = finite[merit(finite, scale.better) < merit(worst, scale.better)]
        if not len(worse):
            return worst
        if stated is None:  # The table has another scale, such as percent.
            return replace(scale, range=(-math.inf, math.inf)).worst
        lowest = worse[np.argmin(merit(worse, scale.better))]
        raise InputError(
            f"A team has the {metric} {lowest:g}, which is worse than {stated:g}, so leaving out that case would help "
            f"it. Give --worst {shell_words(f'{metric}={lowest}')}."
        )

    def _refuse_repeats(self, rows: Mapping[int, float]) -> None:
        first_row: dict[tuple[str, str], int] = {}
        for row in rows:
            team, case = self._teams[row], self._cases[row]
            if (earlier := first_row.setdefault((team, case), row)) != row:
                lines = abbreviate(self.table.lines[each] for each in (earlier, row))
                raise InputError(
                    f"{self.table.path} has the team {team} with the case {case} twice (lines {lines}). Keep one row, "
                    "or if they are of different classes, name those in a column `class`."
                )


def _installed_scale(registry: Registry, text: str, numbers: Floats) -> Scale | None:
    """Know a column only by a metric's very name, as in `Dice` or `nsd:tolerance=2`. `dice_loss` is not one."""
    name, _, part = re.split("[:@]", text.casefold())[0].partition(".")
    installed = {metric.name.casefold(): metric for metric in registry.all(Metric)}
    metric = installed.get(name) or installed.get(_OTHER_NAMES.get(name, name))
    if metric is None or (part and part not in metric.lower_parts and part not in _PARTS_LIKE_THEIR_METRIC):
        return None
    return Scale(metric.better_for(part), range_of(metric, part or None, numbers.tolist()))


def _matches(metric: str, pattern: str) -> bool:
    return metric.casefold() == pattern.casefold() or fnmatchcase(metric.casefold(), pattern.casefold())


@lru_cache(maxsize=4096)
def _spelling(name: str) -> str:
    """Return what two ways to type a name share. Capitals, full-width letters and a last full stop do not count."""
    return normalize("NFKC", name).casefold().removesuffix(".")


@lru_cache(maxsize=4096)
def _cleaned(name: str) -> str:
    """Return a name without the differences that nobody can see, such as a no-break space or a padding NUL."""
    return " ".join(normalize("NFC", name).translate(_INVISIBLE).split())
