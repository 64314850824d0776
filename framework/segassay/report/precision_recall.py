"""Precision against recall, over lines of equal F."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, marked, on
from segassay.report.ranking import in_order
from segassay.results.grids import Grid
from segassay.results.method_results import MethodResults, number
from segassay.results.runs import DatasetResults
from segassay_api import Floats


def precision_recall(contest: DatasetResults) -> Iterator[Block]:
    for metric in contest.metrics:
        entrants = [*in_order(contest, metric), *(each for each in contest.baselines if each.name == "human")]
        points = {each: _point(each.scores["summary"], metric) for each in entrants}
        points = {each: point for each, point in points.items() if not math.isnan(sum(point))}
        if all(entrant.baseline for entrant in points):
            continue
        curves, legend = {entrant: _curve(entrant, metric) for entrant in points}, []
        for entrant, curve in curves.items():
            name = entrant.headline(metric)
            text = marked(f"{entrant.label}, F = {entrant.value(name):.3f}", entrant.optimistic(name))
            legend.append((text, canvas.style(contest, entrant, **{} if curve.size else {"linestyle": ""})))
        figure, (axes,) = canvas.panels(1, (4.2, 4.2), legend)
        _iso_f(axes)
        for (entrant, point), (_, look) in zip(points.items(), legend, strict=True):
            axes.plot(*curves[entrant], **canvas.style(contest, entrant, marker=""))
            axes.plot(*point, **look, markersize=12 if entrant.baseline else 6.5, clip_on=False, zorder=3)
        caption = f"Precision and recall of {metric}{on(contest)}, over lines of equal F."
        for entrant in (each for each, curve in curves.items() if curve.size and not _has_levels(each, metric)):
            caption += f" The curve of {entrant.label} follows {Grid(entrant.variants).along} through its best variant."
        caption += " The mark on a curve of levels is its ODS." * any(_has_levels(each, metric) for each in curves)
        yield Plot(f"precision-recall-{metric}{on(contest)}", caption, figure, [text for text, _ in legend])


def _point(summary: Mapping[str, float | None], metric: str) -> tuple[float, float]:
    prefix = f"{metric}.ods_" if f"{metric}.ods_recall" in summary else f"{metric}."
    return number(summary.get(f"{prefix}recall")), number(summary.get(f"{prefix}precision"))


def _has_levels(entrant: MethodResults, metric: str) -> bool:
    return "recall" in entrant.scores["details"].get(metric, {})


def _curve(entrant: MethodResults, metric: str) -> Floats:
    """Recalls and precisions over its levels, or else along a sweep that ran on the reported items."""
    curve = np.empty((2, 0))
    if _has_levels(entrant, metric):
        curve = np.array([entrant.scores["details"][metric][side] for side in ("recall", "precision")], np.float64)
    elif len(entrant.scores.get("variants", ())) > 1:
        grid = Grid(variants := entrant.variants)
        line = grid.lines()[grid.line_of(entrant.selection["variant"])]
        curve = np.array([_point(variants[label], metric) for label in line]).T
    return np.asarray(curve[:, curve.any(axis=0)])


def _iso_f(axes: Axes) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="recall", ylabel="precision", xticks=np.linspace(0, 1, 6))
    axes.grid(False)
    for f in np.arange(1, 10) / 10:
        recall = np.geomspace(f / (2 - f), 1, 60)
        axes.plot(recall, f * recall / (2 * recall - f), color="#d0d0d0", linewidth=0.7, zorder=0)
        axes.text(1.005, f / (2 - f), f"{f:.1f}", color="#888888", size=7, va="center")
