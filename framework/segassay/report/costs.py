"""What each segmenter costs, and its quality against its time."""

from collections.abc import Iterator

from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, Table, on
from segassay.results import wording
from segassay.results.dataset_results import DatasetResults
from segassay.results.method_results import MethodResults


def costs(dataset: DatasetResults) -> Iterator[Block]:
    """Yield the table of times, and for several methods the figure of quality against time."""
    methods, metric = [each for each in dataset.in_order() if each.seconds], dataset.ranking_metric
    if not methods:
        return
    rows = [[each.label, wording.variant(each.variant), f"{_milliseconds(each):,.1f}"] for each in methods]
    caption = f"The time to segment an item{on(dataset)}, on the machine of the run."
    if memory := max(each.peak_memory or 0 for each in methods):
        caption += f" A worker held at most {memory / 1e6:,.0f} MB, with all the methods and libraries that it loaded."
    yield Table(f"time{on(dataset)}", caption, ["method", "variant", "ms an item"], rows, 2)
    if len(methods) > 1:
        legend = [(canvas.label(dataset, m, [metric]), canvas.style(dataset, m, linestyle="-")) for m in methods]
        figure, (axes,) = canvas.panels(1, (5.0, 2.6), legend)
        for method, (_, look) in zip(methods, legend, strict=True):
            name, time_taken = dataset.result(method, metric), _milliseconds(method)
            low, high = method.interval(name)
            axes.plot([time_taken] * 3, [low, method.value(name), high], **look, markevery=[1])
        axes.set(xscale="log", xlabel="ms an item", ylabel=canvas.axis_title(dataset, metric))
        start, end = axes.get_xlim()
        axes.set_xlim(start / 1.5, end * 1.5)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if end / start < 300 else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axes.xaxis.set_minor_locator(NullLocator())
        caption = f"Quality against time{on(dataset)}, with normal 95% intervals."
        yield Plot(f"time{on(dataset)}", caption, figure, [name for name, _ in legend])


def _milliseconds(method: MethodResults) -> float:
    return (method.seconds or 0) * 1e3
