"""Each sweep's score against its parameters."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.figure import Figure

from segassay.report import canvas
from segassay.report.blocks import Best, Block, Note, Plot, Table, on
from segassay.report.methods_text import chosen_on
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import number
from segassay.results.grids import Grid
from segassay.results.long_names import shorten

_MOST_LINES, _MOST_TICKS, _MOST_VARIANTS, _LONGEST_TICK = 8, 7, 50, 14
_RING: dict[str, Any] = {"marker": "o", "markersize": 12, "markerfacecolor": "none", "color": "black", "linestyle": ""}


def sweeps(dataset: DatasetResults) -> Iterator[Block]:
    """Yield a figure and a table for each method that swept a parameter."""
    for method in dataset.methods:
        if not method.selection:
            continue
        chosen, by, summaries = method.variant, method.selection.by, method.sweep
        values = {label: number(summary.get(by)) for label, summary in summaries.items()}
        result = method.results[by]
        title = wording.title(shorten(method.results)[by], result.better, dataset.metrics[result.metric].unit)
        name, grid = f"sweep-{method.name}{on(dataset)}", Grid(values)
        caption = f"The sweep of {method.name}{on(dataset)}, scored on {chosen_on(dataset, method.selection)}."
        caption += f" The best by {by} is {wording.variant(chosen)}."
        if method.selection.optimistic:
            caption += " Its score is therefore optimistic."
        if note := grid.edge_note(method.name + on(dataset), chosen):
            yield Note(note, warning=True)
        if len(values) > 1:
            yield Plot(name, caption, _figure(grid, values, chosen, title))
        names = list(dict.fromkeys([by, *(method.result_of(metric) for metric in method.metrics)]))[:6]
        shown = [label for index, label in enumerate(values) if index < _MOST_VARIANTS or label == chosen]
        rows = [
            [
                (Best if label == chosen else str)(wording.variant(label)),
                *(wording.decimal(number(summaries[label].get(n))) for n in names),
            ]
            for label in shown
        ]
        if len(shown) < len(values):
            caption += f" The first {_MOST_VARIANTS} variants are listed."
        yield Table(name, caption, ["variant", *names], rows, folded=f"The variants of {method.name}{on(dataset)}")


def _figure(grid: Grid, values: Mapping[str, float], chosen: str, title: str) -> Figure:
    steps, variants = grid.steps[grid.along], grid.lines()
    lines = {name: [values[label] for label in variants[name]] for name in (grid.line_of(chosen), *variants)}
    looks = [(name, canvas.nth_style(index)) for index, name in enumerate(list(lines)[:_MOST_LINES])]
    figure, (axes,) = canvas.panels(1, (5.0, 2.0), [*(looks if len(lines) > 1 else ()), ("chosen", _RING)])
    for name, look in looks:
        axes.plot(lines[name], **look)
    if rest := list(lines.values())[_MOST_LINES:]:
        heights = [y for line in rest for y in (*line, math.nan)]
        axes.plot([*range(len(steps)), math.nan] * len(rest), heights, "#cccccc", zorder=1)
    axes.plot(steps.index(grid.settings[chosen][grid.along]), values[chosen], **_RING)
    ticks = range(0, len(steps), math.ceil(len(steps) / _MOST_TICKS))
    short = shorten(steps, _LONGEST_TICK)
    axes.set_xticks(ticks, [short[steps[tick]] for tick in ticks])
    axes.set(xlabel=shorten([grid.along])[grid.along], ylabel=title, ymargin=0.12)
    return figure
