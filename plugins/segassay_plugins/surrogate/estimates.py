"""Metrics that evaluate a trained surrogate."""

import math
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from segassay_api import Counts, Host, InputError, Pair, Score, Task, metric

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
    from segassay_plugins.surrogate._model import Estimate, load_model

    target = load_model(model).target
    if target.better == "higher":
        return Estimate.exactly(min(target.worst, 0))
    return Estimate.exactly(pair.diagonal if target.scaling == "length" else target.worst)


def _model_for(name: str, path: Path) -> "Model":
    """Refuse a model whose results this metric would misname, or rank the wrong way round."""
    from segassay_plugins.surrogate._model import load_model

    model = load_model(path)
    suited = model.target.served_by
    if name not in suited:
        raise InputError(f"{path} estimates {model.target.metric}. Score it with {suited[0]}:model={path}.")
    return model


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
