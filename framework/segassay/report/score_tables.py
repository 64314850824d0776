"""Every score in tables: all metrics at a glance, each in full, each class, and what failed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from segassay.report import canvas
from segassay.report.blocks import Best, Block, Table, marked, on
from segassay.report.ranking import in_order
from segassay.results import wording
from segassay.results.method_results import MethodResults, number
from segassay.results.runs import DatasetResults
from segassay.statistics.comparisons import ranks
from segassay_api.errors import abbreviate

_ACROSS, _MOST_CAUSES, _LONGEST_CAUSE, _ROWS_OPEN = 5, 20, 400, 16
_Member = TypeVar("_Member")


def overview(contest: DatasetResults) -> Iterator[Block]:
    entrants = [*in_order(contest), *contest.baselines]
    for metrics in _in_parts(list(contest.metrics)):
        columns = [_overview_column(contest, entrants, metric) for metric in metrics]
        rows = [[entrant.label, *cells] for entrant, *cells in zip(entrants, *columns, strict=True)]
        caption = f"Scores{on(contest)}, ± half their normal 95% interval."
        caption += " The best method is in bold." * (len(contest.methods) > 1)
        if any(contest.result(each, metric).endswith(".ods") for each in entrants for metric in metrics):
            caption += " A hierarchy's score is its ODS."
        header = ["method", *(canvas.axis_title(contest, metric) for metric in metrics)]
        yield Table(f"scores{on(contest)}", caption, header, rows)


def in_full(contests: Sequence[DatasetResults]) -> Iterator[Block]:
    """A table for each metric, over all data sets: the layout of McGuinness et al.'s Tables 1 to 3."""
    for metric, entry in {name: entry for each in contests for name, entry in each.metrics.items()}.items():
        entrants = [(each, contest.name) for contest in contests for each in contest.entrants]
        first_seen = list(dict.fromkeys(entrant.label for entrant, _ in entrants))
        entrants.sort(key=lambda pair: (pair[0].baseline, first_seen.index(pair[0].label)))
        alike = defaultdict(list)  # Hierarchies have other results than single segmentations.
        for entrant, dataset in entrants:
            alike[entrant.headline(metric)].append((entrant, dataset))
        for members in alike.values():
            yield from _full_tables(metric, entry, members)


def classes(contest: DatasetResults) -> Iterator[Block]:
    methods = in_order(contest)
    for position, name in enumerate(dict.fromkeys(name for each in methods for name in each.scores["classes"])):
        for some_methods in _in_parts(methods):
            tables = [method.scores["classes"].get(name, {}) for method in some_methods]
            titles = {label: row["name"] for table in tables for label, row in table.items()}
            rows = [[titles[label], *(_class_cell(t.get(label)) for t in tables)] for label in sorted(titles, key=int)]
            header = ["class", *(marked(method.label, method.optimistic(name)) for method in some_methods)]
            caption = f"{name} for each class{on(contest)}, ± half the normal 95% interval where two units hold it."
            title = name + on(contest)
            yield Table(f"classes-{title}", caption, header, rows, folded=title if position else "")


def failures(contest: DatasetResults) -> Iterator[Block]:
    rows = []
    for entrant in contest.entrants:
        for variant, scores in (entrant.scores.get("variants") or {"": entrant.scores}).items():
            items_by_cause = defaultdict(list)
            for item, cause in scores["failures"].items():
                items_by_cause[cause].append(item)
            causes = sorted(items_by_cause.items(), key=lambda entry: -len(entry[1]))
            if rest := [item for _, items in causes[_MOST_CAUSES:] for item in items]:
                causes[_MOST_CAUSES:] = [("Other causes, which results.json lists.", rest)]
            for cause, items in causes:
                told = cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}…"
                rows.append([entrant.label, variant, told, abbreviate(items, 4), f"{len(items):,}"])
    if rows:
        caption = f"Failed items{on(contest)}. Each counts as the metric's worst value."
        yield Table(f"failures{on(contest)}", caption, ["method", "variant", "cause", "items", "count"], rows, 4)


def _full_tables(
    metric: str, entry: Mapping[str, Any], members: Sequence[tuple[MethodResults, str]]
) -> Iterator[Table]:
    found = (name for each, _ in members for name, own in each.statistics.items() if own["metric"] == metric)
    for names in _in_parts(list(dict.fromkeys(found))):
        header = ["method", "data set"]
        for index, name in enumerate(names):
            header += [name, *["bootstrap 95%"] * (not index), "variance"]
        rows = [[entrant.label, dataset, *_full_cells(entrant, names)] for entrant, dataset in members]
        caption = f"{wording.title(metric, entry['better'], entry['unit'])}, ± half the normal 95% interval."
        if f"{metric}.best" in names:
            caption += f" {metric} is the mean over annotators, and {metric}.best the best match."
        yield Table(
            f"full-{names[0]}", caption, header, rows, 2, f"{names[0]} in full" if len(rows) > _ROWS_OPEN else ""
        )


def _in_parts(members: list[_Member]) -> list[list[_Member]]:
    """So few to a table that it fits a page."""
    return [members[start : start + _ACROSS] for start in range(0, len(members), _ACROSS)]


def _overview_column(contest: DatasetResults, entrants: Sequence[MethodResults], metric: str) -> list[str]:
    cells = [_cell(entrant, contest.result(entrant, metric)) for entrant in entrants]
    values = np.array([each.value(contest.result(each, metric)) for each in entrants[: len(contest.methods)]])
    if len(values) > 1:
        for index in np.flatnonzero((ranks(values, contest.better(metric)) == 1) & ~np.isnan(values)):
            cells[index] = Best(cells[index])
    return cells


def _cell(entrant: MethodResults, name: str) -> str:
    if name not in entrant.statistics:
        return ""
    text = f"{wording.decimal(entrant.value(name))} {wording.margin(entrant.interval(name))}"
    return marked(text.strip(), entrant.optimistic(name))


def _full_cells(entrant: MethodResults, names: Sequence[str]) -> Iterator[str]:
    for index, name in enumerate(names):
        yield _cell(entrant, name)
        if not index:
            yield wording.span(entrant.bootstrap(name))
        yield wording.decimal(number(entrant.statistics.get(name, {}).get("variance")), "")


def _class_cell(row: Mapping[str, Any] | None) -> str:
    if row is None:
        return ""
    low, high = map(number, row["interval"])
    lost = wording.tally({status: row["counts"][status] for status in ("missed", "failed")})
    return f"{lost and f'({lost}) '}{wording.decimal(number(row['mean']))} {wording.margin((low, high))}".strip()
