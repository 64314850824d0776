"""What is traded against what: precision and recall, a parameter and the score, time and quality."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from segassay.registry.binding import parse_spec
from segassay.report import canvas
from segassay.report.blocks import Best, Block, Plot, Table, marked, on
from segassay.report.ranking import in_order
from segassay.statistics import wording
from segassay.statistics.entrants import Entrant, number
from segassay.statistics.runs import Contest

_MOST_LINES, _MOST_TICKS, _MOST_VARIANTS = 8, 7, 50
_RING: dict[str, Any] = {"marker": "o", "markersize": 12, "markerfacecolor": "none", "color": "black", "linestyle": ""}


def precision_recall(contest: Contest) -> Iterator[Block]:
    for metric in contest.metrics:
        entrants = [*in_order(contest, metric), *(each for each in contest.baselines if each.name == "human")]
        points = {each: point for each in entrants if not math.isnan(sum(point := _point(each, metric)))}
        if all(entrant.baseline for entrant in points):
            continue
        legend = []
        for entrant in points:
            name, curve = entrant.headline(metric), "recall" in entrant.scores["details"].get(metric, {})
            text = marked(f"{entrant.label}, F = {entrant.value(name):.3f}", entrant.optimistic(name))
            legend.append((text, canvas.style(contest, entrant, **{} if curve else {"linestyle": ""})))
        figure, (axes,) = canvas.panels(1, (4.2, 4.2), legend)
        _iso_f(axes)
        for (entrant, point), (_, look) in zip(points.items(), legend, strict=True):
            if look["linestyle"]:
                details = entrant.scores["details"][metric]
                curve_points = np.array([details["recall"], details["precision"]], np.float64)
                axes.plot(*curve_points[:, curve_points.any(axis=0)], **canvas.style(contest, entrant, marker=""))
            axes.plot(*point, **look, markersize=12 if entrant.baseline else 6.5, clip_on=False, zorder=3)
        caption = f"Precision and recall of {metric}{on(contest)}, over lines of equal F. A curve's mark is its ODS."
        yield Plot(f"precision-recall-{metric}{on(contest)}", caption, figure, [text for text, _ in legend])


def sweeps(contest: Contest) -> Iterator[Block]:
    for method in contest.methods:
        if not method.selection:
            continue
        chosen, by, where = (method.selection[key] for key in ("variant", "by", "on"))
        variants = method.scores.get("variants", {})
        summaries = method.scores.get("tuning") or {label: scores["summary"] for label, scores in variants.items()}
        values = {label: number(summary.get(by)) for label, summary in summaries.items()}
        entry = contest.metrics[method.statistics[by]["metric"]]
        title = wording.title(canvas.short(by), method.statistics[by]["better"], entry["unit"])
        caption = f"The sweep of {method.name}{on(contest)}, scored on {where}. The best by {by} is {chosen}."
        caption += " Its score is therefore optimistic." * method.selection["optimistic"]
        if len(values) > 1:
            yield Plot(f"sweep-{method.name}{on(contest)}", caption, _sweep_figure(values, chosen, title))
        names = list(dict.fromkeys([by, *(method.headline(metric) for metric in method.scores["metrics"])]))[:6]
        shown = [label for index, label in enumerate(values) if index < _MOST_VARIANTS or label == chosen]
        rows = [
            [
                Best(label) if label == chosen else label,
                *(wording.decimal(number(summaries[label].get(n))) for n in names),
            ]
            for label in shown
        ]
        caption += f" The first {_MOST_VARIANTS} variants are listed." * (len(shown) < len(values))
        yield Table(caption, ["variant", *names], rows, folded=f"The variants of {method.name}{on(contest)}")


def costs(contest: Contest) -> Iterator[Block]:
    methods, metric = [each for each in in_order(contest) if each.record.get("seconds")], contest.ranking_metric
    if not methods:
        return
    rows = []
    for method in methods:
        memory = method.record.get("peak_memory")
        time = f"{method.record['seconds'] * 1e3:,.1f}"
        rows.append([method.label, method.selection.get("variant", ""), time, f"{memory / 1e6:,.0f}" if memory else ""])
    header = ["method", "variant", "ms an item", "peak memory (MB)"]
    yield Table(f"The cost of segmenting{on(contest)}, on the machine of the run.", header, rows, 2)
    if len(methods) > 1:
        legend = [(canvas.label(contest, m, [metric]), canvas.style(contest, m, linestyle="-")) for m in methods]
        figure, (axes,) = canvas.panels(1, (5.0, 2.6), legend)
        for method, (_, look) in zip(methods, legend, strict=True):
            name, time_taken = contest.result(method, metric), method.record["seconds"] * 1e3
            low, high = method.interval(name)
            axes.plot([time_taken] * 3, [low, method.value(name), high], **look, markevery=[1])
        axes.set(xscale="log", xlabel="ms an item", ylabel=canvas.axis_title(contest, metric))
        start, end = axes.get_xlim()
        axes.set_xlim(start / 1.5, end * 1.5)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if end / start < 300 else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.xaxis.set_minor_locator(NullLocator())
        caption = f"Quality against time{on(contest)}, with normal 95% intervals."
        yield Plot(f"time{on(contest)}", caption, figure, [name for name, _ in legend])


def _point(entrant: Entrant, metric: str) -> tuple[float, float]:
    prefix = f"{metric}.ods_" if f"{metric}.ods_recall" in entrant.statistics else f"{metric}."
    return entrant.value(f"{prefix}recall"), entrant.value(f"{prefix}precision")


def _iso_f(axes: Axes) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="recall", ylabel="precision", xticks=np.linspace(0, 1, 6))
    axes.grid(False)
    for f in np.arange(1, 10) / 10:
        recall = np.geomspace(f / (2 - f), 1, 60)
        axes.plot(recall, f * recall / (2 * recall - f), color="#d0d0d0", linewidth=0.7, zorder=0)
        axes.text(1.005, f / (2 - f), f"{f:.1f}", color="#888888", size=7, va="center")


def _sweep_figure(values: Mapping[str, float], chosen: str, title: str) -> Figure:
    """The parameter with the most values runs along the axis, and each setting of the others is a line."""
    settings = {label: parse_spec(f":{label}")[1] for label in values}
    options = {key: list(dict.fromkeys(each[key] for each in settings.values())) for key in settings[chosen]}
    along = max(options, key=lambda key: len(options[key]))
    steps = _ascending(options[along])
    lines: dict[str, list[float]] = defaultdict(lambda: [math.nan] * len(steps))
    for label in (chosen, *values):
        others = {key: value for key, value in settings[label].items() if key != along}
        lines[wording.settings(others)][steps.index(settings[label][along])] = values[label]
    looks = [(name, canvas.nth_style(index)) for index, name in enumerate(list(lines)[:_MOST_LINES])]
    figure, (axes,) = canvas.panels(1, (5.0, 2.0), [*(looks if len(lines) > 1 else ()), ("chosen", _RING)])
    for name, look in looks:
        axes.plot(lines[name], **look)
    if rest := list(lines.values())[_MOST_LINES:]:
        axes.plot(
            np.tile([*range(len(steps)), math.nan], len(rest)),
            [y for r in rest for y in (*r, math.nan)],
            "#cccccc",
            zorder=1,
        )
    axes.plot(steps.index(settings[chosen][along]), values[chosen], **_RING)
    ticks = range(0, len(steps), math.ceil(len(steps) / _MOST_TICKS))
    axes.set_xticks(ticks, [canvas.short(steps[tick])[-14:] for tick in ticks])
    axes.set(xlabel=canvas.short(along), ylabel=title, ymargin=0.12)
    return figure


def _ascending(texts: list[str]) -> list[str]:
    try:
        return sorted(texts, key=float)
    except ValueError:
        return texts
