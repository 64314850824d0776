"""The look of every figure: sizes, colours and legends."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from segassay.results.dataset_results import DatasetResults
from segassay.results.long_names import shorten
from segassay.results.method_results import MethodResults
from segassay.results.wording import marked, title

STYLE = {
    "axes.formatter.useoffset": False,  # Close scores would be labelled 0.00005, with "+2.274e-1" in a corner.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # A fixed place spares measuring every tick.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.4,
    "lines.markersize": 5,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "segassay",
    "pdf.fonttype": 42,
}
MOST_PANELS = 8
# Okabe and Ito's colours, without the yellow that vanishes on white. Dashes and markers tell apart what they do not.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)))
_MARKERS = "os^Dv<>PXph"
_BASELINES: dict[str, dict[str, Any]] = {
    "human": {"color": "#000000", "linestyle": "-", "marker": "*"},
    "mismatched": {"color": "#777777", "linestyle": _DASHES[1], "marker": "x"},
    "one_region": {"color": "#777777", "linestyle": _DASHES[2], "marker": "+"},
}
_CHARACTER, _LINE = 0.075, 0.19
_LEFT, _RIGHT, _TOP, _BOTTOM, _WIDTH = 0.7, 0.2, 0.3, 0.55, 11.0


def style(dataset: DatasetResults, method: MethodResults, **changes: Any) -> dict[str, Any]:
    """Return the colour, dashes and marker that a method has in every figure."""
    return (_BASELINES[method.name] if method.baseline else nth_style(dataset.methods.index(method))) | changes


def nth_style(index: int) -> dict[str, Any]:
    """Return the colour, dashes and marker of the line with this number."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "linestyle": _DASHES[index // len(_COLOURS) % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
    }


def label(dataset: DatasetResults, method: MethodResults, metrics: Sequence[str]) -> str:
    """Return a method's label, with a star if it is optimistic on any of these metrics."""
    return marked(method.label, any(method.optimistic(dataset.result(method, metric)) for metric in metrics))


def axis_title(dataset: DatasetResults, metric: str) -> str:
    """Return the result that stands for a metric, with its direction and unit."""
    names = {dataset.result(method, metric) for method in dataset.methods}
    name = shorten([*dataset.metrics, *dataset.metric_of]).get(names.pop() if len(names) == 1 else metric, metric)
    return title(name, dataset.better(metric), dataset.metrics[metric].unit)


def panels(
    count: int,
    size: tuple[float, float] = (3.0, 2.3),
    legend: Sequence[tuple[str, Mapping[str, Any]]] = (),
    rows: Sequence[str] = (),
) -> tuple[Figure, list[Axes]]:
    """A grid of axes, with a legend below it, or with `rows` named down its left side from y = 0.

    Margins are worked out here, since Matplotlib's own layout would draw everything twice.
    """
    short = shorten([*rows, *(name for name, _ in legend)])
    rows, legend = [short[name] for name in rows], [(short[name], look) for name, look in legend]
    left = _text_width(rows) + 0.25 if rows else _LEFT
    gap = 0.45 if rows else _LEFT
    columns = math.ceil(count / math.ceil(count / 4))
    lines = math.ceil(count / columns)
    width, height = min(size[0], (_WIDTH - left - _RIGHT + gap) / columns - gap), size[1]
    entry_width = _text_width([name for name, _ in legend]) + 0.7
    legend_width = min(_WIDTH, 0.4 + entry_width * min(len(legend), 1 + len(legend) // 4))
    whole_width = max(left + columns * (width + gap) - gap + _RIGHT, legend_width)
    across = max(1, int((whole_width - 0.3) / entry_width))
    legend_height = math.ceil(len(legend) / across) * _LINE + 0.15 * bool(legend)
    whole_height = lines * (_TOP + height + _BOTTOM) + legend_height
    figure, grid = Figure((whole_width, whole_height)), []
    for index in range(count):
        line, column = divmod(index, columns)
        x, y = left + column * (width + gap), legend_height + _BOTTOM + (lines - 1 - line) * (_TOP + height + _BOTTOM)
        axes = figure.add_axes((x / whole_width, y / whole_height, width / whole_width, height / whole_height))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_label_coords(0.5, -0.3 / height)
        axes.yaxis.set_label_coords(-0.5 / width, 0.5)
        axes.grid(axis="x" if rows else "both")
        if rows:
            _name_rows(axes, rows, named=not column)
        grid.append(axes)
    if legend:
        handles, names = [Line2D([], [], **look) for _, look in legend], [name for name, _ in legend]
        figure.legend(
            handles,
            names,
            loc=(0.4 / whole_width, 0.05 / whole_height),
            ncols=across,
            handlelength=2.6,
            columnspacing=1.2,
        )
    return figure, grid


def _name_rows(axes: Axes, rows: Sequence[str], named: bool) -> None:
    axes.set(yticks=[], ylim=(len(rows) - 0.4, -0.6))
    axes.spines["left"].set_visible(False)
    for y, name in enumerate(rows if named else ()):
        axes.text(-0.04, y, name, ha="right", va="center", transform=axes.get_yaxis_transform())


def _text_width(texts: Sequence[str]) -> float:
    return _CHARACTER * max((len(text) + 1 for text in texts), default=0)
