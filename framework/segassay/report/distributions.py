"""Scores item by item: ranked curves, histograms, and one metric against another."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from matplotlib.collections import PolyCollection

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, Table, marked, on
from segassay.report.ranking import drawn_metrics, in_order
from segassay.results import wording
from segassay.results.method_results import MethodResults
from segassay.results.runs import DatasetResults
from segassay.statistics.correlations import correlate
from segassay_api import Floats
from segassay_api.pooling import merit

_CURVE_POINTS, _SCATTER_POINTS, _SCATTERS, _MOST_BINS = 300, 1200, 6, 30
_MOST_CURVES, _LEADERS = 8, 6
_FAINT = {"color": "#cfcfcf", "linewidth": 0.8, "zorder": 1}


def distributions(contest: DatasetResults) -> Iterator[Block]:
    metrics = [m for m in drawn_metrics(contest) if any(len(_defined(contest, e, m)) > 1 for e in contest.methods)]
    if metrics:
        yield _ranked_curves(contest, metrics)
        yield _histograms(contest, metrics)


def correlations(contests: Sequence[DatasetResults]) -> Iterator[Block]:
    first = contests[0]
    metrics = list(dict.fromkeys([first.ranking_metric, *(name for each in contests for name in each.metrics)]))
    scopes = [("all", contests), *((each.name, [each]) for each in contests)] if contests[1:] else [("", contests)]
    needs_truth = {name: entry["needs_truth"] for each in contests for name, entry in each.metrics.items()}
    rows = []
    drawn: dict[tuple[str, str], float] = {}
    for pair in combinations(metrics, 2):
        for name, scope in scopes:
            found = correlate(*(_together(scope, metric) for metric in pair))
            if not math.isnan(found.pearson):
                titles = [metric if needs_truth[metric] else f"{metric} (no truth)" for metric in pair]
                rows.append([*titles, name, f"{found.pearson:.3f}", f"{found.spearman:.3f}", f"{found.count:,}"])
                drawn.setdefault(pair, found.pearson)
    if rows:
        caption = "Correlations between metrics, over the items of all methods, without baselines and failed items."
        yield Table(
            "correlations", caption, ["metric", "against", "data set", "Pearson", "Spearman", "points"], rows, 3
        )
        yield _scatter(contests, dict(list(drawn.items())[:_SCATTERS]))


def _values(contest: DatasetResults, entrant: MethodResults, metric: str) -> Floats:
    return entrant.values(contest.result(entrant, metric))


def _defined(contest: DatasetResults, entrant: MethodResults, metric: str) -> Floats:
    values = _values(contest, entrant, metric)
    return values[np.isfinite(values)]


def _measured(contest: DatasetResults, entrant: MethodResults, metric: str) -> Floats:
    """A failed item is the worst on every metric, which would pass for agreement between them."""
    values, failures = _values(contest, entrant, metric), entrant.scores["failures"]
    return np.where([item in failures for item in entrant.scores["items"]], np.nan, values) if failures else values


def _together(contests: Sequence[DatasetResults], metric: str, method: str | None = None) -> Floats:
    found = (_measured(c, each, metric) for c in contests for each in c.methods if method in (None, each.name))
    return np.concatenate([np.empty(0), *found])


def _ranked_curves(contest: DatasetResults, metrics: Sequence[str]) -> Plot:
    methods = in_order(contest)
    faint = methods[_LEADERS:] if len(methods) > _MOST_CURVES else []
    looks = {each: canvas.style(contest, each, marker="") for each in (*methods, *contest.baselines)}
    legend = [(canvas.label(contest, each, metrics), look) for each, look in looks.items() if each not in faint]
    if faint:
        optimistic = any(each.optimistic(contest.result(each, metric)) for each in faint for metric in metrics)
        legend.append((marked(f"{len(faint)} other methods", optimistic), _FAINT))
        looks |= dict.fromkeys(faint, _FAINT)
    figure, grid = canvas.panels(len(metrics), (3.4, 2.4), legend)
    for axes, metric in zip(grid, metrics, strict=True):
        axes.set(xlabel="items, best to worst", ylabel=canvas.axis_title(contest, metric))
        axes.locator_params("x", integer=True)
        for entrant, look in looks.items():
            values = _defined(contest, entrant, metric)
            values = values[np.argsort(-merit(values, contest.better(metric)))]
            places = np.linspace(0, len(values) - 1, min(len(values), _CURVE_POINTS)).round().astype(int)
            axes.plot(places + 1, values[places], **look)
    caption = f"Each method's items{on(contest)}, ranked from its best to its worst.{_own_level(contest, metrics)}"
    return Plot(f"ranked-curves{on(contest)}", caption, figure, [name for name, _ in legend])


def _histograms(contest: DatasetResults, metrics: Sequence[str]) -> Plot:
    entrants = [*in_order(contest), *(each for each in contest.baselines if each.name == "human")]
    labels, chance = [canvas.label(contest, each, metrics) for each in entrants], contest.baseline("mismatched")
    height = len(entrants) * min(1.5, max(0.32, 2.4 / len(entrants)))
    figure, grid = canvas.panels(len(metrics), (3.0, height), rows=labels)
    for axes, metric in zip(grid, metrics, strict=True):
        samples = [_defined(contest, each, metric) for each in entrants]
        behind = _defined(contest, chance, metric) if chance else np.empty(0)
        bins = min(_MOST_BINS, 6 + math.isqrt(2 * max(map(len, samples))))
        everything = np.concatenate([*samples, behind])
        edges = np.histogram_bin_edges(everything.round(9), bins)
        shares = [np.histogram(each.round(9), edges)[0] / max(len(each), 1) for each in (behind, *samples)]
        # One tall spike must not flatten every other row, so each row has its own scale.
        scales = [0.9 / max(shares[0].max(), own.max(), 1e-9) for own in shares[1:]]
        grey = [_steps(edges, y + 0.45, shares[0] * scale) for y, scale in enumerate(scales)]
        own = [_steps(edges, y + 0.45, shares[y + 1] * scale) for y, scale in enumerate(scales)]
        colours = [canvas.style(contest, each)["color"] for each in entrants]
        axes.add_collection(PolyCollection(grey, facecolors="#cfcfcf", linewidths=0))
        faces = [(colour, 0 if each.baseline else 0.35) for colour, each in zip(colours, entrants, strict=True)]
        axes.add_collection(PolyCollection(own, facecolors=faces, edgecolors=colours, linewidths=0.9))
        axes.set(xlim=(edges[0], edges[-1]), xlabel=canvas.axis_title(contest, metric))
    against = ", against the mismatched baseline in grey" if chance else ""
    caption = f"Histograms of the items' scores{on(contest)}{against}.{_own_level(contest, metrics)}"
    return Plot(f"histograms{on(contest)}", caption, figure, labels)


def _steps(edges: Floats, floor: float, heights: Floats) -> Floats:
    return np.column_stack([edges.repeat(2), floor - np.pad(heights.repeat(2), 1)])


def _own_level(contest: DatasetResults, metrics: Sequence[str]) -> str:
    levelled = any(contest.result(each, metric).endswith(".ods") for each in contest.methods for metric in metrics)
    return " A hierarchy's items are each at their own best level." * levelled


def _scatter(contests: Sequence[DatasetResults], pairs: dict[tuple[str, str], float]) -> Plot:
    methods = contests[0].methods
    legend = [(each.label, canvas.style(contests[0], each, linestyle="")) for each in methods]
    figure, grid = canvas.panels(len(pairs), (2.6, 2.4), legend if len(methods) > 1 else ())
    thinned = False
    for axes, (pair, pearson) in zip(grid, pairs.items(), strict=True):
        for method, (_, look) in zip(methods, legend, strict=True):
            points = np.array([_together(contests, metric, method.name) for metric in pair])
            most = max(1, _SCATTER_POINTS // len(methods))
            if points.shape[1] > most:
                points, thinned = np.random.default_rng(0).choice(points, most, replace=False, axis=1), True
            size = 4 if points.shape[1] * len(methods) < 200 else 2.5
            axes.plot(*points, **look, markersize=size, markeredgewidth=0, alpha=0.7)
        x, y = (canvas.axis_title(next(c for c in contests if metric in c.metrics), metric) for metric in pair)
        axes.set(xlabel=x, ylabel=y, title=f"r = {pearson:.3f}")
    caption = f"One metric against another, with Pearson's r over {wording.counted(len(methods), 'method')}."
    return Plot("correlations", caption + " A random sample of the items is drawn." * thinned, figure)
