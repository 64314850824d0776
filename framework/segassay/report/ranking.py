"""The ranking with its intervals, and which of its differences hold."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from segassay.report import canvas
from segassay.report.blocks import Block, Note, Plot, Table, marked, on
from segassay.results import wording
from segassay.results.method_results import MethodResults
from segassay.results.runs import DatasetResults
from segassay.statistics.comparisons import holm, rank_stability, ranks

_LEVEL, _FEW_UNITS, _MOST_FOR_ALL_PAIRS = 0.05, 10, 25


def in_order(contest: DatasetResults, metric: str | None = None) -> list[MethodResults]:
    """The methods from best to worst, by default on the ranking metric."""
    metric = metric or contest.ranking_metric
    places = ranks(np.array([_value(contest, method, metric) for method in contest.methods]), contest.better(metric))
    return [contest.methods[index] for index in np.argsort(places, kind="stable")]


def drawn_metrics(contest: DatasetResults) -> list[str]:
    return list(dict.fromkeys([contest.ranking_metric, *contest.metrics]))[: canvas.MOST_PANELS]


def ranking(contest: DatasetResults) -> Iterator[Block]:
    yield from (Note(f"{contest.name and f'{contest.name}: '}{text}", True) for text in _warnings(contest) if text)
    yield _ranking_table(contest)
    yield _intervals(contest)


def paired(contest: DatasetResults) -> Iterator[Block]:
    if len(contest.methods) < 2 or contest.methods[0].units.count < 2:
        return
    for metric in dict.fromkeys([contest.ranking_metric, *contest.metrics]):
        methods = [method for method in in_order(contest, metric) if metric in method.scores["metrics"]]
        every = len(methods) <= _MOST_FOR_ALL_PAIRS
        pairs = list(combinations(methods, 2)) if every else [(methods[0], other) for other in methods[1:]]
        found = [first.against(second, metric, contest.rank_by) for first, second in pairs]
        # The leader was picked by these scores, so its tests count as part of all the pairs.
        untested = [1.0] * (math.comb(len(methods), 2) - len(pairs))
        adjusted = holm([each.p for each in found] + untested)[: len(pairs)]
        rows = [
            [
                *(canvas.label(contest, method, [metric]) for method in pair),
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
            f"{canvas.axis_title(contest, metric)}{on(contest)}. The effect is Cohen's d for paired samples. "
            "Holm's correction covers the p-values of all pairs, but not the intervals."
        )
        header = ["ahead", "behind", "lead", "95% interval", "effect", "p (Holm)", "differ at 5%"]
        if rows:
            name = metric + on(contest)
            yield Table(f"paired-{name}", caption, header, rows, 2, "" if metric == contest.ranking_metric else name)


def _value(contest: DatasetResults, entrant: MethodResults, metric: str) -> float:
    return entrant.value(contest.result(entrant, metric))


def _warnings(contest: DatasetResults) -> Iterator[str]:
    metric, units = contest.ranking_metric, contest.methods[0].units.count
    if not contest.ranks_as_asked:
        yield f"rank_by names {contest.rank_by}, which no method has. The results are {', '.join(contest.metric_of)}."
    if baseline := contest.baseline("one_region"):
        values = {method.name: _value(contest, method, metric) for method in contest.methods}
        yield wording.one_region_note(metric, contest.better(metric), _value(contest, baseline, metric), values)
    if failing := [method.name for method in contest.methods if method.scores["failures"]]:
        yield f"Some items failed for {', '.join(failing)}. Each counts as the metric's worst value."
    if 1 < units < _FEW_UNITS:
        yield f"There are only {units} independent units, so intervals and tests are rough."


def _ranking_table(contest: DatasetResults) -> Table:
    metric, methods = contest.ranking_metric, in_order(contest)
    values = [_value(contest, method, metric) for method in methods]
    places = ranks(np.array(values), contest.better(metric))
    replicates = [method.replicates(contest.result(method, metric)) for method in methods]
    firmness = [["", ""]] * len(methods)
    if len(methods) > 1 and methods[0].units.count > 1 and all(map(len, replicates)):
        firmness = [
            [f"{each.lowest}–{each.highest}" if each.lowest < each.highest else str(each.lowest), f"{each.kept:.0%}"]
            for each in rank_stability(values, replicates, contest.better(metric))
        ]

    mixed = len({contest.result(method, metric) for method in methods}) > 1

    def row(entrant: MethodResults, place: str, firm: list[str]) -> list[str]:
        name = contest.result(entrant, metric)
        part = f"({name})" if mixed and name != metric else ""
        return [
            place,
            entrant.label,
            " ".join(filter(None, [wording.variant(entrant.selection.get("variant", "")), part])),
            marked(wording.decimal(entrant.value(name)), entrant.optimistic(name)),
            wording.span(entrant.interval(name)),
            wording.span(entrant.bootstrap(name)),
            *firm,
            wording.tally(entrant.statistics.get(name, {}).get("counts", {})),
        ]

    rows = [row(method, f"{place:.0f}", firm) for method, place, firm in zip(methods, places, firmness, strict=True)]
    rows += [row(baseline, "", ["", ""]) for baseline in contest.baselines]
    title = canvas.axis_title(contest, metric)
    caption = f"Ranking by {title}{on(contest)}."
    if firmness[0][0]:
        caption += " The ranks span 95% of the bootstrap replicates, beside the share in which a method keeps its own."
    caption += "".join(f" {each.label} is {wording.BASELINE_NOTES[each.name]}." for each in contest.baselines)
    header = ["rank", "method", "variant", title, "normal 95%", "bootstrap 95%", "ranks", "keeps rank", "items"]
    return Table(f"ranking{on(contest)}", caption, header, rows, 3)


def _intervals(contest: DatasetResults) -> Plot:
    metrics, entrants = drawn_metrics(contest), [*in_order(contest), *contest.baselines]
    labels = [canvas.label(contest, entrant, metrics) for entrant in entrants]
    figure, grid = canvas.panels(len(metrics), (3.0, 0.2 + 0.22 * len(entrants)), rows=labels)
    for axes, metric in zip(grid, metrics, strict=True):
        axes.set_xlabel(canvas.axis_title(contest, metric))
        for y, entrant in enumerate(entrants):
            name, look = contest.result(entrant, metric), canvas.style(contest, entrant, linestyle="-")
            low, high = entrant.interval(name)
            axes.plot([low, entrant.value(name), high], [y] * 3, **look, markevery=[1])
        if contest.baselines:
            axes.axhline(len(contest.methods) - 0.5, color="#cccccc", linewidth=0.6)
    caption = f"Scores{on(contest)} with their normal 95% intervals, in the order of the ranking."
    return Plot(f"ranking{on(contest)}", caption, figure, labels)
