"""Results as tables for the terminal. Names are plain text, and a narrow window never cuts a number."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import ClassResult, Result
from segassay.results.method_results import MethodResults, class_names
from segassay.results.wording import BASELINE_NOTES, PICKED, decimal, marked

if TYPE_CHECKING:
    from segassay.results.campaign import CampaignResults
    from segassay.results.compare import Changes
    from segassay.results.leaderboards.leaderboard import Leaderboard
    from segassay.results.scores import Scores

_WORST_SHOWN = 5
_STATISTICS = ("mean", "95% interval", "variance", "median", "items")


def print_scores(scores: "Scores", per_item: bool) -> None:
    """Print what `score` found: the results, the classes, and the worst items or with `per_item` all of them."""
    (dataset,) = scores.to_run().datasets.values()
    (method,) = dataset.methods
    print(_scope([method]))
    results = method.results
    if len(method.items) == 1:
        rows = [[_title(method, name), decimal(r.value), wording.tally(r.counts, "ok")] for name, r in results.items()]
        print_table(["metric", "value", ""], rows)
    else:
        rows = [[_title(method, name), *_statistics(result)] for name, result in results.items()]
        print_table(["metric", *_STATISTICS], rows)
    _print_classes(method)
    _print_subgroups([method], named=False)
    ranking = dataset.result(method)
    if per_item:
        items = [item for item, _ in method.worst_first(ranking)]
        print_table(["item", *results], [[item, *map(decimal, scores.rows[item].values())] for item in items])
    elif len(method.items) > _WORST_SHOWN:
        worst = method.worst_first(ranking)[:_WORST_SHOWN]
        print_table(["worst items", ranking], [[item, decimal(value)] for item, value in worst])
    _print_picked([method])
    _print_missed([method])
    _print_details(method)


def print_campaign(results: "CampaignResults") -> None:
    """Print a table of every variant and baseline for each data set of a campaign."""
    for dataset in results.to_run().datasets.values():
        everyone = [*dataset.variants, *dataset.baselines]
        first = everyone[0]
        scope = _scope(dataset.variants or everyone)
        print(f"{dataset.name}: {scope}" if dataset.name else scope)
        header = ["metric", "method", *_STATISTICS[:3], f"best match {PICKED}", *_STATISTICS[3:]]
        print_table(header, _campaign_rows(everyone), text_columns=2)
        _print_subgroups(dataset.methods, named=True)
        _print_selections(dataset)
        _print_picked(everyone)
        _print_missed(everyone)
        for baseline in dataset.baselines:
            print(f"{baseline.label} is {BASELINE_NOTES[baseline.name]}.")
        _print_details(first, parameters_only=True)
        if warning := dataset.one_region_warning():
            print(warning)


def print_leaderboard(board: "Leaderboard") -> None:
    """Print a leaderboard's rules, and the tables that the report has."""
    from segassay.report.leaderboard_tables import disagreement, leaderboard_tables, rules_in_words

    print(rules_in_words(board), end="\n\n")
    for table in leaderboard_tables(board):
        print(table.caption)
        print_table(table.header, table.rows, table.text_columns)
    if warning := disagreement(board):
        print(warning)


def print_changes(found: "Changes") -> None:
    """Print what `compare` found, and whether it is a regression."""
    print_table(*found.table(), 3)
    if any(change.optimistic for change in found.changes):
        print(wording.PICKED_NOTE)
    if any(change.verdict == "no clear change" and change.comparison.gain < 0 for change in found.changes):
        print("Some scores fell, but within the tolerance or the noise. To count every fall, give --alpha 1.")
    print(found.conclusion)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str] | None], text_columns: int = 1) -> None:
    """Print a table whose first `text_columns` hold words and the rest numbers.

    A row of None is a gap. Columns without any content are left out.
    """
    body = list(rows)
    shown = [index for index in range(len(header)) if any(row and row[index] for row in body)]
    # Importing Rich's own table would take a tenth of a short command.
    cells = [[wording.printable(row[index]) if row else "" for index in shown] for row in (header, *body)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(index: int, text: str, width: int) -> str:
        gap = " " * (width - cell_len(text))
        return text + gap if index < text_columns else gap + text

    lines = [f" {'  '.join(map(padded, shown, row, widths))}".rstrip() for row in cells]
    print("", lines[0], f" {'─' * (sum(widths) + 2 * len(widths) - 2)}", *lines[1:], "", sep="\n")


def _campaign_rows(methods: Sequence[MethodResults]) -> Iterator[list[str] | None]:
    names = dict.fromkeys(name for method in methods for name in method.results if not name.endswith(".best"))
    for index, name in enumerate(names):
        if index:
            yield None
        having = [method for method in methods if name in method.results]
        for method in having:
            title = _title(method, name) if method is having[0] else ""
            label = marked(method.full_label, bool(method.selection and method.selection.optimistic))
            cells = _statistics(method.results[name])
            yield [title, label, *cells[:3], decimal(method.value(f"{name}.best"), ""), *cells[3:]]


def _statistics(result: Result) -> list[str]:
    unbounded = math.isinf(result.range[1])
    return [
        decimal(result.value),
        wording.span(result.interval),
        "pooled" if result.pooled else decimal(result.variance, ""),
        decimal(result.median, "") if unbounded else "",
        wording.tally(result.counts),
    ]


def _print_classes(method: MethodResults) -> None:
    tables = method.classes.values()
    rows = [[name, *(_class_cell(table.get(key)) for table in tables)] for key, name in class_names(tables).items()]
    if rows:
        print_table(["class", *method.classes], rows)


def _print_subgroups(methods: Sequence[MethodResults], named: bool) -> None:
    for fact in methods[0].subgroups:
        header = ["metric", fact, "method", *_STATISTICS[:2], "items"]
        print_table(header, _subgroup_rows(methods, fact, named), text_columns=3)


def _subgroup_rows(methods: Sequence[MethodResults], fact: str, named: bool) -> Iterator[list[str]]:
    for name in dict.fromkeys(name for method in methods for name in method.results):
        having = [method for method in methods if name in method.results]
        title = _title(having[0], name)
        for value in having[0].subgroups[fact]:
            for method in having:
                if result := method.subgroups[fact][value].results.get(name):
                    cells = [decimal(result.value), wording.span(result.interval), wording.tally(result.counts)]
                    yield [title, value, method.label if named else "", *cells]
                    title = ""


def _class_cell(row: ClassResult | None) -> str:
    return "" if row is None else f"{wording.losses(row.counts)} {decimal(row.value)}".strip()


def _title(method: MethodResults, name: str) -> str:
    result = method.results[name]
    return wording.title(marked(name, result.optimistic), result.better, method.metrics[result.metric].unit)


def _scope(methods: Sequence[MethodResults]) -> str:
    method = methods[0]
    options = wording.stated_protocols((each.name, each.protocol) for each in methods)
    groups = f" in {wording.counted(method.units.count, 'independent group')}" if method.groups else ""
    return f"{wording.counted(len(method.items), 'item')}{groups}; {options}"


def _print_selections(dataset: DatasetResults) -> None:
    for method in dataset.methods:
        selection = method.selection
        if selection and selection.optimistic:
            print(f"{PICKED} The best of {method.name} by {selection.by} on these same items, so it is optimistic.")
        elif selection:
            print(f"{method.full_label} is the best by {selection.by} on the tuning items.")


def _print_picked(methods: Iterable[MethodResults]) -> None:
    results = (entry for method in methods for entry in method.results.items())
    parts = dict.fromkeys(name.removeprefix(result.metric) for name, result in results if result.optimistic)
    if parts:
        print(f"{PICKED} Optimistic: the level or annotator behind {', '.join(parts)} is picked on these same items.")


def _print_missed(methods: Iterable[MethodResults]) -> None:
    if any(result.counts["missed"] for method in methods for result in method.results.values()):
        print(wording.MISSED_NOTE)


def _print_details(method: MethodResults, parameters_only: bool = False) -> None:
    """Print the settings behind each number, and the single figures among its details, such as the best threshold."""
    metrics_by_settings: dict[str, list[str]] = {}
    for metric, definition in method.metrics.items():
        details = {} if parameters_only else method.details.get(metric, {})
        facts = [*wording.by_class(definition.parameters).items(), *details.items()]
        plain = {key: value for key, value in facts if isinstance(value, int | float | str)}
        metrics_by_settings.setdefault(wording.settings(plain), []).append(metric)
    for settings, metrics in metrics_by_settings.items():
        if settings:
            print(f"{', '.join(metrics)}: {settings}")
