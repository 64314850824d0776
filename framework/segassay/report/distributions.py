"""Scores item by item: ranked curves, histograms, and one metric against another."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from matplotlib.collections import PolyCollection

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, Table, on
from segassay.report.ranking import drawn_metrics
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.method_results import MethodResults
from segassay.statistics.correlations import correlate
from segassay_api import Floats
from segassay_api.pooling import merit

_CURVE_POINTS, _SCATTER_POINTS, _SCATTERS, _MOST_BINS = 300, 1200, 6, 30
_MOST_CURVES, _LEADERS = 8, 6
_FAINT = {"color": "#cfcfcf", "linewidth": 0.8, "zorder": 1}


def distributions(dataset: DatasetResults) -> Iterator[Block]:
    """Yield the ranked curves and the histograms of the metrics that have several defined items."""
    metrics = [m for m in drawn_metrics(dataset) if any(len(_defined(dataset, e, m)) > 1 for e in dataset.methods)]
    if metrics:
        yield _ranked_curves(dataset, metrics)
        yield _histograms(dataset, metrics)


def correlations(datasets: Sequence[DatasetResults]) -> Iterator[Block]:
    """Yield the correlations between all pairs of metrics, and scatter plots of the first pairs."""
    first = datasets[0]
    metrics = list(dict.fromkeys([first.ranking_metric, *(name for each in datasets for name in each.metrics)]))
    scopes = [("all", datasets), *((each.name, [each]) for each in datasets)] if datasets[1:] else [("", datasets)]
    needs_truth = {name: entry.needs_truth for each in datasets for name, entry in each.metrics.items()}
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
        yield _scatter(datasets, dict(list(drawn.items())[:_SCATTERS]))


def _values(dataset: DatasetResults, method: MethodResults, metric: str) -> Floats:
    return method.values(dataset.result(method, metric))


def _defined(dataset: DatasetResults, method: MethodResults, metric: str) -> Floats:
    values = _values(dataset, method, metric)
    return values[np.isfinite(values)]


def _measured(dataset: DatasetResults, method: MethodResults, metric: str) -> Floats:
    """A failed item is the worst on every metric, which would pass for agreement between them."""
    values, failures = _values(dataset, method, metric), method.failures
    return np.where([item in failures for item in method.items], np.nan, values) if failures else values


def _together(datasets: Sequence[DatasetResults], metric: str, method: str | None = None) -> Floats:
    found = (_measured(c, each, metric) for c in datasets for each in c.methods if method in (None, each.name))
    return np.concatenate([np.empty(0), *found])


def _ranked_curves(dataset: DatasetResults, metrics: Sequence[str]) -> Plot:
    methods = dataset.in_order()
    faint = methods[_LEADERS:] if len(methods) > _MOST_CURVES else []
    looks = {each: canvas.style(dataset, each, marker="") for each in (*methods, *dataset.baselines)}
    legend = [(canvas.label(dataset, each, metrics), look) for each, look in looks.items() if each not in faint]
    if faint:
        optimistic = any(each.optimistic(dataset.result(each, metric)) for each in faint for metric in metrics)
        legend.append((wording.marked(f"{len(faint)} other methods", optimistic), _FAINT))
        looks |= dict.fromkeys(faint, _FAINT)
    figure, grid = canvas.panels(len(metrics), (3.4, 2.4), legend)
    for axes, metric in zip(grid, metrics, strict=True):
        axes.set(xlabel="items, best to worst", ylabel=canvas.axis_title(dataset, metric))
        axes.locator_params("x", integer=True)
        for method, look in looks.items():
            values = _defined(dataset, method, metric)
            values = values[np.argsort(-merit(values, dataset.better(metric)))]
            places = np.linspace(0, len(values) - 1, min(len(values), _CURVE_POINTS)).round().astype(int)
            axes.plot(places + 1, values[places], **look)
    caption = f"Each method's items{on(dataset)}, ranked from its best to its worst.{_own_level(dataset, metrics)}"
    return Plot(f"ranked-curves{on(dataset)}", caption, figure, [name for name, _ in legend])


def _histograms(dataset: DatasetResults, metrics: Sequence[str]) -> Plot:
    methods = [*dataset.in_order(), *(each for each in dataset.baselines if each.name == "human")]
    labels, chance = [canvas.label(dataset, each, metrics) for each in methods], dataset.baseline("mismatched")
    height = len(methods) * min(1.5, max(0.32, 2.4 / len(methods)))
    figure, grid = canvas.panels(len(metrics), (3.0, height), rows=labels)
    for axes, metric in zip(grid, metrics, strict=True):
        samples = [_defined(dataset, each, metric) for each in methods]
        behind = _defined(dataset, chance, metric) if chance else np.empty(0)
        bins = min(_MOST_BINS, 6 + math.isqrt(2 * max(map(len, samples))))
        everything = np.concatenate([*samples, behind])
        edges = np.histogram_bin_edges(everything.round(9), bins)
        shares = [np.histogram(each.round(9), edges)[0] / max(len(each), 1) for each in (behind, *samples)]
        # One tall spike must not flatten every other row, so each row has its own scale.
        scales = [0.9 / max(shares[0].max(), own.max(), 1e-9) for own in shares[1:]]
        grey = [_steps(edges, y + 0.45, shares[0] * scale) for y, scale in enumerate(scales)]
        own = [_steps(edges, y + 0.45, shares[y + 1] * scale) for y, scale in enumerate(scales)]
        colours = [canvas.style(dataset, each)["color"] for each in methods]
        axes.add_collection(PolyCollection(grey, facecolors="#cfcfcf", linewidths=0))
        faces = [(colour, 0 if each.baseline else 0.35) for colour, each in zip(colours, methods, strict=True)]
        axes.add_collection(PolyCollection(own, facecolors=faces, edgecolors=colours, linewidths=0.9))
        axes.set(xlim=(edges[0], edges[-1]), xlabel=canvas.axis_title(dataset, metric))
    against = ", against the mismatched baseline in grey" if chance else ""
    caption = f"Histograms of the items' scores{on(dataset)}{against}.{_own_level(dataset, metrics)}"
    return Plot(f"histograms{on(dataset)}", caption, figure, labels)


def _steps(edges: Floats, floor: float, heights: Floats) -> Floats:
    return np.column_stack([edges.repeat(2), floor - np.pad(heights.repeat(2), 1)])


def _own_level(dataset: DatasetResults, metrics: Sequence[str]) -> str:
    levelled = any(dataset.result(each, metric).endswith(".ods") for each in dataset.methods for metric in metrics)
    return " A hierarchy's items are each at their own best level." if levelled else ""


def _scatter(datasets: Sequence[DatasetResults], pairs: dict[tuple[str, str], float]) -> Plot:
    methods = datasets[0].methods
    legend = [(each.label, canvas.style(datasets[0], each, linestyle="")) for each in methods]
    figure, grid = canvas.panels(len(pairs), (2.6, 2.4), legend if len(methods) > 1 else ())
    thinned = False
    for axes, (pair, pearson) in zip(grid, pairs.items(), strict=True):
        for method, (_, look) in zip(methods, legend, strict=True):
            points = np.array([_together(datasets, metric, method.name) for metric in pair])
            most = max(1, _SCATTER_POINTS // len(methods))
            if points.shape[1] > most:
                points, thinned = np.random.default_rng(0).choice(points, most, replace=False, axis=1), True
            size = 4 if points.shape[1] * len(methods) < 200 else 2.5
            axes.plot(*points, **look, markersize=size, markeredgewidth=0, alpha=0.7)
        x, y = (canvas.axis_title(next(c for c in datasets if metric in c.metrics), metric) for metric in pair)
        axes.set(xlabel=x, ylabel=y, title=f"r = {pearson:.3f}")
    caption = f"One metric against another, with Pearson's r over {wording.counted(len(methods), 'method')}."
    if thinned:
        caption += " A random sample of the items is drawn."
    return Plot("correlations", caption, figure)
