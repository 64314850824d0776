"""The scores of each subgroup of the items, such as each site or scanner."""

from collections.abc import Iterator

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, Table, on
from segassay.report.ranking import drawn_metrics
from segassay.report.score_tables import in_parts, summary_cell
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.method_results import MethodResults, class_names

_MOST_DRAWN_METHODS, _MOST_DRAWN_SUBGROUPS = 6, 20


def subgroups(dataset: DatasetResults) -> Iterator[Block]:
    """Yield, for each fact, the tables of its subgroups' scores and a figure of their intervals."""
    for fact, members in dataset.methods[0].subgroups.items():
        yield from _score_tables(dataset, fact)
        if 1 < len(members) <= _MOST_DRAWN_SUBGROUPS:
            yield _figure(dataset, fact)
        yield from _class_tables(dataset, fact)


def _rows(dataset: DatasetResults, fact: str) -> Iterator[tuple[str, MethodResults]]:
    """Yield each value of the fact with each method, the best of all items first."""
    methods = dataset.in_order()
    for value in methods[0].subgroups[fact]:
        for method in methods:
            yield value, method


def _score_tables(dataset: DatasetResults, fact: str) -> Iterator[Table]:
    for metrics in in_parts(list(dataset.metrics), 3):
        rows = []
        for value, method in _rows(dataset, fact):
            subgroup = method.subgroups[fact][value]
            names = [dataset.result(method, metric) for metric in metrics]
            cells = [wording.marked(summary_cell(subgroup.results.get(n)), method.optimistic(n)) for n in names]
            rows.append([value, method.label, f"{subgroup.size:,}", *cells])
        header = [fact, "method", "items", *(canvas.axis_title(dataset, metric) for metric in metrics)]
        caption = f"Scores by {fact}{on(dataset)}, with the normal 95% interval where a subgroup has two units."
        yield Table(f"subgroups-{fact}{on(dataset)}", caption, header, rows, 2)


def _class_tables(dataset: DatasetResults, fact: str) -> Iterator[Table]:
    for name in dict.fromkeys(name for method in dataset.methods for name in method.classes):
        titles = class_names(method.classes.get(name, {}) for method in dataset.methods)
        if len(titles) > 1:
            rows = [
                [value, method.label, titles[key], wording.marked(summary_cell(row), method.optimistic(name))]
                for value, method in _rows(dataset, fact)
                for key, row in method.subgroups[fact][value].classes.get(name, {}).items()
            ]
            title = f"{name} by {fact} and class{on(dataset)}"
            caption = f"{title}, with the normal 95% interval where two units hold the class."
            yield Table(f"subgroups-{title}", caption, [fact, "method", "class", name], rows, 3, title)


def _figure(dataset: DatasetResults, fact: str) -> Plot:
    metrics, methods = drawn_metrics(dataset), dataset.in_order()[:_MOST_DRAWN_METHODS]
    values = list(methods[0].subgroups[fact])
    legend = [(canvas.label(dataset, each, metrics), canvas.style(dataset, each, linestyle="-")) for each in methods]
    height = 0.2 + len(values) * (0.14 + 0.11 * len(methods))
    figure, grid = canvas.panels(len(metrics), (3.0, height), legend if len(methods) > 1 else (), rows=values)
    for axes, metric in zip(grid, metrics, strict=True):
        axes.set_xlabel(canvas.axis_title(dataset, metric))
        for place, (method, (_, look)) in enumerate(zip(methods, legend, strict=True)):
            offset = 0.7 * (place + 0.5) / len(methods) - 0.35
            for y, subgroup in enumerate(method.subgroups[fact].values()):
                if result := subgroup.results.get(dataset.result(method, metric)):
                    low, high = result.interval
                    axes.plot([low, result.value, high], [y + offset] * 3, **look, markevery=[1])
    caption = f"Scores by {fact}{on(dataset)}, with their normal 95% intervals."
    if len(methods) < len(dataset.methods):
        caption += f" The best {len(methods)} methods are drawn."
    return Plot(f"subgroups-{fact}{on(dataset)}", caption, figure, [name for name, _ in legend])
