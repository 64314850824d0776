"""The ranking with its intervals, and which of its differences hold."""

import math
from collections.abc import Iterator
from itertools import combinations

from segassay.report import canvas
from segassay.report.blocks import Block, Note, Plot, Table, on
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.method_results import MethodResults
from segassay.statistics.comparisons import holm, rank_stability

_LEVEL, _FEW_UNITS, _MOST_FOR_ALL_PAIRS = 0.05, 10, 25


def drawn_metrics(dataset: DatasetResults) -> list[str]:
    """Return the metrics that figures show, with the ranking one first."""
    return list(dict.fromkeys([dataset.ranking_metric, *dataset.metrics]))[: canvas.MOST_PANELS]


def ranking(dataset: DatasetResults) -> Iterator[Block]:
    """Yield the warnings about the ranking, its table, and the figure of the intervals."""
    for text in filter(None, _warnings(dataset)):
        yield Note(f"{dataset.name}: {text}" if dataset.name else text, warning=True)
    yield _ranking_table(dataset)
    if dataset.methods[0].units.count > 1:  # One unit has no interval.
        yield _intervals(dataset)


def paired(dataset: DatasetResults) -> Iterator[Block]:
    """Yield a table of paired tests for each metric."""
    if len(dataset.methods) < 2 or dataset.methods[0].units.count < 2:
        return
    for metric in dict.fromkeys([dataset.ranking_metric, *dataset.metrics]):
        methods = [method for method in dataset.in_order(metric) if metric in method.metrics]
        every = len(methods) <= _MOST_FOR_ALL_PAIRS
        pairs = list(combinations(methods, 2)) if every else [(methods[0], other) for other in methods[1:]]
        found = [first.against(second, metric, dataset.rank_by) for first, second in pairs]
        # The leader was picked by these scores, so its tests count as part of all the pairs.
        untested = [1.0] * (math.comb(len(methods), 2) - len(pairs))
        adjusted = holm([each.p for each in found] + untested)[: len(pairs)]
        rows = [
            [
                *(canvas.label(dataset, method, [metric]) for method in pair),
                wording.decimal(each.gain),
                wording.span(each.interval),
                wording.effect_size(each.effect),
                wording.p_value(p),
                "" if math.isnan(p) else "yes" if p < _LEVEL else "no",
            ]
            for pair, each, p in zip(pairs, found, adjusted, strict=True)
        ]
        caption = (
            f"{'Every pair of methods' if every else 'The leader against the rest'} by "
            f"{canvas.axis_title(dataset, metric)}{on(dataset)}. The effect is Cohen's d for paired samples. "
            "Holm's correction covers the p-values of all pairs, but not the intervals."
        )
        header = ["ahead", "behind", "lead", "95% interval", "effect", "p (Holm)", "differ at 5%"]
        if rows:
            name = metric + on(dataset)
            yield Table(f"paired-{name}", caption, header, rows, 2, "" if metric == dataset.ranking_metric else name)


def _warnings(dataset: DatasetResults) -> Iterator[str]:
    units = dataset.methods[0].units.count
    if not dataset.ranks_as_asked:
        yield f"rank_by names {dataset.rank_by}, which no method has. The results are {', '.join(dataset.metric_of)}."
    yield dataset.one_region_warning()
    if failing := [method.name for method in dataset.methods if method.failures]:
        yield f"Some items failed for {', '.join(failing)}. Each counts as the metric's worst value."
    notes = (note for method in dataset.methods for note in method.notes)
    yield from dict.fromkeys(note for note in notes if wording.SIMULATED_USER in note)
    if 1 < units < _FEW_UNITS:
        yield f"There are only {units} independent units, so intervals and tests are rough."


def _ranking_table(dataset: DatasetResults) -> Table:
    places, stability = dataset.ranks(), _stability(dataset)
    mixed = len({dataset.result(method) for method in places}) > 1
    rows = []
    for method in (*places, *dataset.baselines):
        name = dataset.result(method)
        part = f"({name})" if mixed and name != dataset.ranking_metric else ""
        rows.append(
            [
                str(places.get(method, "")),
                method.label,
                f"{wording.variant(method.variant)} {part}".strip(),
                wording.marked(wording.decimal(method.value(name)), method.optimistic(name)),
                wording.span(method.interval(name)),
                wording.span(method.bootstrap(name)),
                *stability.get(method, ("", "")),
                wording.tally(method.results[name].counts) if name in method.results else "",
            ]
        )
    title = canvas.axis_title(dataset, dataset.ranking_metric)
    caption = f"Ranking by {title}{on(dataset)}."
    if stability:
        caption += " The ranks span 95% of the bootstrap replicates, beside the share in which a method keeps its own."
    caption += "".join(f" {each.label} is {wording.BASELINE_NOTES[each.name]}." for each in dataset.baselines)
    if any("missed" in row[-1] for row in rows):
        caption += f" {wording.MISSED_NOTE}"
    header = ["rank", "method", "variant", title, "normal 95%", "bootstrap 95%", "ranks", "keeps rank", "items"]
    return Table(f"ranking{on(dataset)}", caption, header, rows, 3)


def _stability(dataset: DatasetResults) -> dict[MethodResults, tuple[str, str]]:
    """Return the ranks that each method takes under the bootstrap, and how often it keeps its own."""
    methods = dataset.methods
    replicates = [method.replicates(dataset.result(method)) for method in methods]
    if len(methods) < 2 or methods[0].units.count < 2 or not all(map(len, replicates)):
        return {}
    values = [dataset.value(method) for method in methods]
    found = rank_stability(values, replicates, dataset.better(dataset.ranking_metric))
    return {
        method: (wording.rank_span(each.lowest, each.highest), f"{each.kept:.0%}")
        for method, each in zip(methods, found, strict=True)
    }


def _intervals(dataset: DatasetResults) -> Plot:
    metrics, methods = drawn_metrics(dataset), [*dataset.in_order(), *dataset.baselines]
    labels = [canvas.label(dataset, method, metrics) for method in methods]
    figure, grid = canvas.panels(len(metrics), (3.0, 0.2 + 0.22 * len(methods)), rows=labels)
    for axes, metric in zip(grid, metrics, strict=True):
        axes.set_xlabel(canvas.axis_title(dataset, metric))
        for y, method in enumerate(methods):
            name, look = dataset.result(method, metric), canvas.style(dataset, method, linestyle="-")
            low, high = method.interval(name)
            axes.plot([low, method.value(name), high], [y] * 3, **look, markevery=[1])
        if dataset.baselines:
            axes.axhline(len(dataset.methods) - 0.5, color="#cccccc", linewidth=0.6)
    caption = f"Scores{on(dataset)} with their normal 95% intervals, in the order of the ranking."
    return Plot(f"ranking{on(dataset)}", caption, figure, labels)
