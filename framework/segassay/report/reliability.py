"""The reliability diagram: how often pixels of each confidence are right."""

from collections.abc import Iterator

import numpy as np

from segassay.report import canvas
from segassay.report.blocks import Block, Plot, on
from segassay.results.dataset_results import DatasetResults


def reliability(dataset: DatasetResults) -> Iterator[Block]:
    """Yield a figure for each metric whose details hold a reliability curve, as those of `ece` do."""
    for metric in dataset.metrics:
        methods = [each for each in dataset.in_order(metric) if "reliability" in each.details.get(metric, {})]
        if not methods:
            continue
        legend = [
            (f"{each.label}, {metric} = {each.value(metric):.3f}", canvas.style(dataset, each)) for each in methods
        ]
        figure, (accuracies, shares) = canvas.panels(2, (3.2, 3.2), legend)
        accuracies.plot([0, 1], [0, 1], color="#aaaaaa", linewidth=0.8, zorder=1)
        for method, (_, look) in zip(methods, legend, strict=True):
            curve = method.details[metric]["reliability"]
            accuracies.plot(curve["confidence"], curve["accuracy"], **look, clip_on=False)
            shares.plot(curve["confidence"], curve["share"], **look, clip_on=False)
        for axes, label in ((accuracies, "share that is right"), (shares, "share of all pixels")):
            axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel=label, xticks=np.linspace(0, 1, 6))
        caption = (
            f"Reliability by {metric}{on(dataset)}. Each mark is a bin of confidence. Below the diagonal, a method is "
            "too sure of itself. The right panel shows how many pixels each bin holds."
        )
        yield Plot(f"reliability-{metric}{on(dataset)}", caption, figure, [text for text, _ in legend])
