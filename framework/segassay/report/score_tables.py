"""Every score in tables: all metrics at a glance, each in full, each class, and what failed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from segassay.messages import by_cause
from segassay.report import canvas
from segassay.report.blocks import Best, Block, Table, on
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import MetricDefinition, Summary
from segassay.results.long_names import shorten
from segassay.results.method_results import MethodResults, class_names
from segassay_api.errors import abbreviate

_ACROSS, _ACROSS_IN_FULL = 4, 3
_MOST_CAUSES, _LONGEST_CAUSE, _ROWS_OPEN = 20, 400, 16
_Member = TypeVar("_Member")


def overview(dataset: DatasetResults) -> Iterator[Block]:
    """Yield every method's value of every metric."""
    methods = [*dataset.in_order(), *dataset.baselines]
    for metrics in in_parts(list(dataset.metrics)):
        columns = [_overview_column(dataset, methods, metric) for metric in metrics]
        rows = [[method.label, *cells] for method, *cells in zip(methods, *columns, strict=True)]
        caption = f"Scores{on(dataset)}{_with_intervals(methods)}."
        if len(dataset.methods) > 1:
            caption += " The best method is in bold."
        if any(dataset.result(each, metric).endswith(".ods") for each in methods for metric in metrics):
            caption += " A hierarchy's score is its ODS."
        header = ["method", *(canvas.axis_title(dataset, metric) for metric in metrics)]
        yield Table(f"scores{on(dataset)}", caption, header, rows)


def in_full(datasets: Sequence[DatasetResults]) -> Iterator[Block]:
    """Yield a table for each metric, over all data sets: the layout of McGuinness et al.'s Tables 1 to 3."""
    methods = [(method, dataset.name) for dataset in datasets for method in dataset.with_baselines]
    first_seen = list(dict.fromkeys(method.label for method, _ in methods))
    methods.sort(key=lambda pair: (pair[0].baseline, first_seen.index(pair[0].label)))
    for metric, definition in {name: entry for each in datasets for name, entry in each.metrics.items()}.items():
        alike = defaultdict(list)  # Hierarchies have other results than single segmentations.
        for method, dataset in methods:
            alike[method.result_of(metric)].append((method, dataset))
        for members in alike.values():
            yield from _full_tables(metric, definition, members)


def classes(dataset: DatasetResults) -> Iterator[Block]:
    """Yield a table of classes against methods for each result that has classes."""
    methods = dataset.in_order()
    short = shorten(method.label for method in methods)
    for position, name in enumerate(dict.fromkeys(name for method in methods for name in method.classes)):
        for some_methods in in_parts(methods):
            tables = [method.classes.get(name, {}) for method in some_methods]
            titles = class_names(tables)
            rows = [[title, *(summary_cell(table.get(key)) for table in tables)] for key, title in titles.items()]
            header = ["class", *(wording.marked(short[each.label], each.optimistic(name)) for each in some_methods)]
            caption = f"{name} for each class{on(dataset)}, with the normal 95% interval where two units hold it."
            title = name + on(dataset)
            part = "" if len(some_methods) == len(methods) else f": {abbreviate(header[1:])}"
            yield Table(f"classes-{title}", caption, header, rows, folded=title + part if position else "")


def failures(dataset: DatasetResults) -> Iterator[Block]:
    """Yield the failed items of every variant and baseline, by cause."""
    rows = []
    for method in (*dataset.variants, *dataset.baselines):
        groups = sorted(by_cause(method.failures), key=lambda group: -len(group.items))
        causes = [
            (each.cause if each.is_exact else f"As on {each.items[0]}: {each.cause}", each.items) for each in groups
        ]
        if rest := [item for _, items in causes[_MOST_CAUSES:] for item in items]:
            causes[_MOST_CAUSES:] = [("Other causes, which results.json lists.", rest)]
        for cause, items in causes:
            told = cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}…"
            rows.append([method.label, method.variant, told, abbreviate(items, 4), f"{len(items):,}"])
    if rows:
        caption = f"Failed items{on(dataset)}. Each counts as the metric's worst value."
        yield Table(f"failures{on(dataset)}", caption, ["method", "variant", "cause", "items", "count"], rows, 4)


def _full_tables(
    metric: str, definition: MetricDefinition, members: Sequence[tuple[MethodResults, str]]
) -> Iterator[Table]:
    found = (name for method, _ in members for name, result in method.results.items() if result.metric == metric)
    for names in in_parts(list(dict.fromkeys(found)), _ACROSS_IN_FULL):
        header = ["method", "data set", names[0], "bootstrap 95%", "variance"]
        for name in names[1:]:
            header += [name, "variance"]
        rows = [[method.label, dataset, *_full_cells(method, names)] for method, dataset in members]
        title = wording.title(metric, definition.better, definition.unit)
        caption = f"{title}{_with_intervals(method for method, _ in members)}."
        if f"{metric}.best" in names:
            caption += f" {metric} is the mean over annotators, and {metric}.best the best match."
        folded = f"{names[0]} in full" if len(rows) > _ROWS_OPEN else ""
        yield Table(f"full-{names[0]}", caption, header, rows, 2, folded)


def _with_intervals(methods: Iterable[MethodResults]) -> str:
    """Return the words by which a caption names the intervals, which one unit alone does not have."""
    return ", with normal 95% intervals" if any(method.units.count > 1 for method in methods) else ""


def in_parts(members: Sequence[_Member], size: int = _ACROSS) -> list[Sequence[_Member]]:
    """Split the columns of a table into so few that each part fits a page."""
    return [members[start : start + size] for start in range(0, len(members), size)]


def _overview_column(dataset: DatasetResults, methods: Sequence[MethodResults], metric: str) -> list[str]:
    places = dataset.ranks(metric)
    cells = []
    for method in methods:
        cell = _cell(method, dataset.result(method, metric))
        best = len(places) > 1 and places.get(method) == 1 and not math.isnan(dataset.value(method, metric))
        cells.append(Best(cell) if best else cell)
    return cells


def _cell(method: MethodResults, name: str) -> str:
    if name not in method.results:
        return ""
    return wording.marked(wording.with_interval(method.value(name), method.interval(name)), method.optimistic(name))


def _full_cells(method: MethodResults, names: Sequence[str]) -> Iterator[str]:
    for index, name in enumerate(names):
        yield _cell(method, name)
        if not index:
            yield wording.span(method.bootstrap(name))
        yield wording.decimal(method.results[name].variance, "") if name in method.results else ""


def summary_cell(row: Summary | None) -> str:
    """Return a value with its interval, after the number of items that were missed or failed."""
    if row is None:
        return ""
    return f"{wording.losses(row.counts)} {wording.with_interval(row.value, row.interval)}".strip()
