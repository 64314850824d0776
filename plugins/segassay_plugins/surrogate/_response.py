"""How metrics respond as each kind of error grows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import Floats, Host, InputError
from segassay_plugins.surrogate._errors import KINDS, Plant, generator
from segassay_plugins.surrogate._inputs import find_files, read_truth
from segassay_plugins.surrogate._measuring import pair_of
from segassay_plugins.surrogate._printing import number, print_table


def respond(host: Host, truth: Path, metrics: Sequence[str], steps: int, seed: int) -> dict[str, Any]:
    """For each metric and kind of error, the mean over the truths at each grade."""
    for spec in metrics:
        host.metric(spec)  # A mistyped name stops the run here, and not in each worker.
    files = [path for paths in find_files(host, truth, "labels").values() for path in paths]
    grades = [step / steps for step in range(steps + 1)]
    values = np.ma.masked_invalid(list(host.map(partial(_responses, host, metrics, grades, seed), files)))
    means = values.mean(axis=0).filled(np.nan).T.tolist()
    curves = {spec: dict(zip(KINDS, rows, strict=True)) for spec, rows in zip(metrics, means, strict=True)}
    return {"truths": len(files), "grades": grades, "metrics": curves}


def print_response(report: dict[str, Any]) -> None:
    """Print a table for each metric: its mean at each grade of each kind of error."""
    for spec, curves in report["metrics"].items():
        rows = [
            [f"{grade:.2f}", *(number(value, ".4g") for value in values)]
            for grade, *values in zip(report["grades"], *curves.values(), strict=True)
        ]
        print_table(f"{spec}, mean over {report['truths']} truths", ["grade", *curves], rows)


def _responses(host: Host, metrics: Sequence[str], grades: Sequence[float], seed: int, path: Path) -> Floats:
    """Grades x kinds x metrics."""
    plant, measures = Plant(read_truth(host, path)), [host.metric(spec) for spec in metrics]
    if not plant.size:
        raise InputError(f"{path} is empty, so no error can be made in it. Leave it out.")

    def measured(kind: str, grade: float) -> list[float]:
        mask = KINDS[kind](plant, grade, generator(seed, path.name, kind)) if grade else plant.mask
        pair = pair_of(mask, plant.mask)
        return [measure(pair) for measure in measures]

    return np.array([[measured(kind, grade) for kind in KINDS] for grade in grades])
