"""Precision against recall, over lines of equal F."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, on
from segassay.results.dataset_results import DatasetResults
from segassay.results.entries import number
from segassay.results.grids import Grid
from segassay.results.method_results import MethodResults
from segassay.results.wording import marked
from segassay_api import Floats


def precision_recall(dataset: DatasetResults) -> Iterator[Block]:
    """Yield a figure for each metric that has a precision and a recall."""
    for metric in dataset.metrics:
        methods = [*dataset.in_order(metric), *(each for each in dataset.baselines if each.name == "human")]
        points = {each: _point(each.document["summary"], metric) for each in methods}
        points = {each: point for each, point in points.items() if not math.isnan(sum(point))}
        if all(method.baseline for method in points):
            continue
        curves, legend = {method: _curve(method, metric) for method in points}, []
        for method, curve in curves.items():
            name = method.result_of(metric)
            text = marked(f"{method.label}, F = {method.value(name):.3f}", method.optimistic(name))
            legend.append((text, canvas.style(dataset, method, **{} if curve.size else {"linestyle": ""})))
        figure, (axes,) = canvas.panels(1, (4.2, 4.2), legend)
        _iso_f(axes)
        for (method, point), (_, look) in zip(points.items(), legend, strict=True):
            axes.plot(*curves[method], **canvas.style(dataset, method, marker=""))
            axes.plot(*point, **look, markersize=12 if method.baseline else 6.5, clip_on=False, zorder=3)
        caption = f"Precision and recall of {metric}{on(dataset)}, over lines of equal F."
        for method in (each for each, curve in curves.items() if curve.size and not _has_levels(each, metric)):
            caption += f" The curve of {method.label} follows {Grid(method.sweep).along} through its best variant."
        if any(_has_levels(each, metric) for each in curves):
            caption += " The mark on a curve of levels is its ODS."
        yield Plot(f"precision-recall-{metric}{on(dataset)}", caption, figure, [text for text, _ in legend])


def _point(summary: Mapping[str, float | None], metric: str) -> tuple[float, float]:
    prefix = f"{metric}.ods_" if f"{metric}.ods_recall" in summary else f"{metric}."
    return number(summary.get(f"{prefix}recall")), number(summary.get(f"{prefix}precision"))


def _has_levels(method: MethodResults, metric: str) -> bool:
    return "recall" in method.details.get(metric, {})


def _curve(method: MethodResults, metric: str) -> Floats:
    """Recalls and precisions over its levels, or else along a sweep that ran on the reported items."""
    curve = np.empty((2, 0))
    if _has_levels(method, metric):
        curve = np.array([method.details[metric][side] for side in ("recall", "precision")], np.float64)
    elif len(method.sweep) > 1 and method.selection and method.selection.optimistic:
        grid = Grid(method.sweep)
        line = grid.lines()[grid.line_of(method.variant)]
        curve = np.array([_point(method.sweep[label], metric) for label in line]).T
    return np.asarray(curve[:, curve.any(axis=0)])


def _iso_f(axes: Axes) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="recall", ylabel="precision", xticks=np.linspace(0, 1, 6))
    axes.grid(False)
    for f in np.arange(1, 10) / 10:
        recall = np.geomspace(f / (2 - f), 1, 60)
        axes.plot(recall, f * recall / (2 * recall - f), color="#d0d0d0", linewidth=0.7, zorder=0)
        axes.text(1.005, f / (2 - f), f"{f:.1f}", color="#888888", size=7, va="center")
