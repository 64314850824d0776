"""Plots of the commands' reports."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from segassay_api import Host, InputError
from segassay_plugins.surrogate._writing import check_writable

_MARKERS = "osD^vx"
_PANELS_ACROSS = 3


def check_figure(host: Host, path: Path) -> None:
    """Refuse, before the work, a figure that could not be saved at this path."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot draw a figure as {path}. End its name in .png, .svg or .pdf.")
    check_writable(host, path)


def draw_sparsity(host: Host, report: dict[str, Any], path: Path) -> None:
    """Plot R² on unseen plants against the number of features that each selection keeps."""
    figure = Figure((5.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, points), marker in zip(report["sparsity"].items(), _MARKERS, strict=False):
        shown = [point for point in points if point["support"] >= 1]
        axes.plot([p["support"] for p in shown], [p["test_r2"] for p in shown], marker=marker, label=name)
    axes.axhline(report["models"]["full"]["test_r2"], color="grey", linestyle="--", label="all 13 features")
    axes.set(xlabel="features kept (mean over folds)", ylabel="R² on unseen plants", title=report["metric"])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    _save(host, figure, path)


def draw_response(host: Host, report: dict[str, Any], path: Path) -> None:
    """Plot each metric against the grade of each kind of error, with a panel for each metric."""
    count = len(report["metrics"])
    columns, rows = min(count, _PANELS_ACROSS), -(-count // _PANELS_ACROSS)
    figure = Figure((3.4 * columns + 1.8, 3.2 * rows), layout="constrained")
    for index, (spec, curves) in enumerate(report["metrics"].items()):
        axes = figure.add_subplot(rows, columns, index + 1, title=spec, xlabel="grade of the error")
        for (kind, values), marker in zip(curves.items(), _MARKERS, strict=True):
            axes.plot(report["grades"], values, marker=marker, markersize=4, label=kind.replace("_", " "))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    _save(host, figure, path)


def draw_sensor(host: Host, report: dict[str, Any], path: Path) -> None:
    """Plot each photograph's true error against the size of its JPEG, with the budget."""
    figure = Figure((6.5, 4.4), layout="constrained")
    axes = figure.subplots()
    items, budget, rival = list(report["items"].values()), report["budget"], report["best_fixed"]

    def points(trials: list[dict[str, Any]]) -> tuple[list[float], list[float]]:
        return [trial["bytes"] / 1000 for trial in trials], [trial["exact"] for trial in trials]

    for index, item in enumerate(items):
        axes.plot(
            *points(item["trials"]), color="0.8", linewidth=0.6, label="" if index else "one image, all qualities"
        )
    if rival:
        fixed = [trial for item in items for trial in item["trials"] if trial["quality"] == rival["quality"]]
        axes.plot(*points(fixed), "x", color="C1", label=f"fixed quality {rival['quality']}")
    axes.plot(*points(items), "o", color="C0", markersize=4, label="chosen by the surrogate")
    axes.axhline(budget, color="black", linestyle="--", linewidth=1, label="budget")
    axes.set_yscale("symlog", linthresh=budget / 10 or 0.01)
    axes.set(xscale="log", xlabel="size (kB)", ylabel=f"exact {report['metric']}")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(LogFormatter())
    axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.legend()
    _save(host, figure, path)


def _save(host: Host, figure: Figure, path: Path) -> None:
    drawn = io.BytesIO()
    figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=120)
    host.write_file(path, drawn.getvalue())
