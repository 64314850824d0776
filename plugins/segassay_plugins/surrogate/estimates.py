"""Metrics that evaluate a trained surrogate."""

import math
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from segassay_api import Counts, Host, Pair, Panel, Score, Task, metric

if TYPE_CHECKING:
    from segassay_plugins.surrogate._model import Model

ModelFile: TypeAlias = Annotated[Path, "The file that `segassay surrogate train` wrote."]


def _pool(estimates: list[Counts]) -> Score:
    """Average the estimates and the ends of their intervals."""
    defined = [estimate for estimate in estimates if not math.isnan(estimate[0])]
    if not defined:
        return Score(math.nan)
    values, lows, highs, outside = zip(*defined, strict=True)
    parts = {"low": fmean(lows), "high": fmean(highs), "out_of_range": fmean(map(bool, outside))}
    names = sorted(set().union(*outside))
    return Score(fmean(values), parts, details={"outside_training_range": ", ".join(names)} if names else {})


def _failed(pair: Pair, *, model: ModelFile) -> Counts:
    from segassay_plugins.surrogate._model import load_model

    return load_model(model).failure(lambda: pair.diagonal)


def _model_for(name: str, path: Path) -> "Model":
    from segassay_plugins.surrogate._model import load_model

    model = load_model(path)
    model.check_served_by(name, path)
    return model


def _without_truth(name: str, path: Path, host: Host, panel: Panel) -> Counts:
    from segassay_plugins.surrogate._no_reference.model import load_no_reference_model

    model = load_no_reference_model(path)
    model.check_served_by(name, path)
    return model.estimate(host, panel)


def _failed_without_truth(panel: Panel, *, model: ModelFile) -> Counts:
    from segassay_plugins.surrogate._no_reference.model import diagonal_of, load_no_reference_model

    return load_no_reference_model(model).failure(lambda: diagonal_of(panel))


_TASKS: tuple[Task, ...] = ("binary", "instance")
_ESTIMATE: dict[str, Any] = {
    "unit": "estimate",
    "tasks": _TASKS,
    "binary": True,
    "pool": _pool,
    "worst": _failed,
    "part_ranges": {"out_of_range": (0, 1)},
}


@metric(better="lower", range=(0, math.inf), **_ESTIMATE)
def mhd_surrogate(host: Host, pair: Pair, *, model: ModelFile) -> Counts:
    """A learned estimate of `mhd`, in the units of the spacing. `.low` and `.high` are the ends of its 90% interval,
    and `.out_of_range` is 1 for an item unlike those it was trained on.

    Formula: max(0, intercept + Σ coefficient × (feature - mean) / deviation); exactly 0 for identical masks.
    Empty: as for `mhd`.
    Source: Minervini, Rusu and Tsaftaris.
    Verified: scikit-learn's `LinearRegression`, and the exact `mhd` on plants that it was not trained on.
    """
    return _model_for("mhd_surrogate", model).estimate(host, pair)


@metric(better="lower", range=(0, math.inf), **_ESTIMATE)
def error_surrogate(host: Host, pair: Pair, *, model: ModelFile) -> Counts:
    """A learned estimate of any metric for which lower is better, such as `hd95`. It has the parts of `mhd_surrogate`.

    Formula: as for `mhd_surrogate`, clamped at the value for identical masks.
    Empty: as for the exact metric.
    Source: Minervini, Rusu and Tsaftaris.
    """
    return _model_for("error_surrogate", model).estimate(host, pair)


@metric(better="higher", lower_parts=["out_of_range"], **_ESTIMATE)
def score_surrogate(host: Host, pair: Pair, *, model: ModelFile) -> Counts:
    """A learned estimate of any metric for which higher is better, such as `boundary_f`. It has the parts of
    `mhd_surrogate`.

    Formula: as for `mhd_surrogate`, clamped between 0 and the value for identical masks.
    Empty: as for the exact metric.
    Source: Minervini, Rusu and Tsaftaris.
    """
    return _model_for("score_surrogate", model).estimate(host, pair)


_WITHOUT_TRUTH: dict[str, Any] = {
    **_ESTIMATE,
    "tasks": ("binary",),
    "binary": False,
    "needs": ["image"],
    "worst": _failed_without_truth,
}


@metric(better="higher", lower_parts=["out_of_range"], accepts=["labels"], **_WITHOUT_TRUTH)
def estimate(host: Host, panel: Panel, *, model: ModelFile) -> Counts:
    """A learned estimate of `dice`, or of another metric for which higher is better, that needs no truth. It reads the
    photograph and the mask. The model comes from `segassay surrogate train --no-reference`, and the parts are those of
    `mhd_surrogate`.

    Formula: perfect - max(0, intercept + Σ weight × √feature)². The main feature is the metric itself, with the guess
    of a small network in place of the truth.
    Empty: an empty mask scores the metric's worst value. It is undefined only if the network sees no foreground either,
    and some truths were empty in training.
    Void: plays no part, nor does any truth.
    Verified: the exact `dice` on photographs and segmenters that it was not trained on.
    """
    return _without_truth("estimate", model, host, panel)


@metric(better="lower", range=(0, math.inf), accepts=["labels"], **_WITHOUT_TRUTH)
def error_estimate(host: Host, panel: Panel, *, model: ModelFile) -> Counts:
    """As `estimate`, for a metric for which lower is better, such as `mhd`.

    Formula: perfect + max(0, intercept + Σ weight × √feature)².
    Empty: as for `estimate`.
    Void: plays no part, nor does any truth.
    """
    return _without_truth("error_estimate", model, host, panel)
