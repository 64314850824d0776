"""How good the held-out estimates are, beside those that need no learning."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from segassay_api import Bools, Floats
from segassay_plugins.surrogate._intervals import covered
from segassay_plugins.surrogate._no_reference.features import ANCHOR
from segassay_plugins.surrogate._no_reference.fitting import Fitter
from segassay_plugins.surrogate._no_reference.photograph import SPLITS
from segassay_plugins.surrogate._no_reference.samples import Sample

Report: TypeAlias = dict[str, Any]

_FEWEST_WITH_PROBABILITIES = 20
_LEAST_GAIN = 0.05  # The share of the error that probabilities must remove to be used.
_SIGNIFICANCE = 0.05


class _Estimates(NamedTuple):
    values: Floats
    covered: Bools | None = None
    """Whether each interval holds the exact value."""


def accuracy(estimates: Floats, values: Floats, better: str) -> dict[str, float]:
    """Return Spearman's ρ, the mean absolute error, and the share of the worst tenth in the fifth estimated worst.

    Equal estimates share the last places of that fifth, so a constant finds 20%.
    """
    sign = 1 if better == "higher" else -1
    worst = np.argsort(sign * values, kind="stable")[: math.ceil(len(values) / 10)]
    first, last = (stats.rankdata(sign * estimates, method)[worst] for method in ("min", "max"))
    flagged = np.clip((math.ceil(len(values) / 5) - first + 1) / (last - first + 1), 0, 1)
    varies = np.ptp(estimates) and np.ptp(values)
    return {
        "spearman": float(stats.spearmanr(estimates, values).statistic) if varies else math.nan,
        "mean_absolute_error": float(np.abs(estimates - values).mean()),
        "worst_found": float(flagged.mean()),
    }


def assess(fitter: Fitter, samples: Sequence[Sample], photographs: NDArray[np.str_]) -> Report:
    """Test the model with photographs held out, and with each segmenter left out as well, against its rivals."""
    values, target = fitter.values, fitter.target
    everything = np.ones(len(values), np.bool_)
    sources = np.array([sample.source for sample in samples])
    probabilities = _probabilities(fitter)
    with_probabilities = bool(probabilities and probabilities["used"])
    held_out = _held_out(fitter, everything, with_probabilities)
    left_out = _segmenter_left_out(fitter, samples, with_probabilities)
    unlearned_name, unlearned = _best_unlearned(fitter, samples)
    # One median of all samples flatters the constant a little, and keeps it from ranking them by fold.
    rivals = {"unlearned": unlearned, "constant": np.full(len(values), np.median(values))}
    network_alone = target.from_error(fitter.features[ANCHOR])

    def summary(estimates: _Estimates, rows: Bools = everything) -> dict[str, float]:
        coverage = {} if estimates.covered is None else {"coverage": float(estimates.covered[rows].mean())}
        return accuracy(estimates.values[rows], values[rows], target.better) | coverage

    def group(rows: Bools) -> Report:
        return {
            "samples": int(rows.sum()),
            "median": float(np.median(values[rows])),
            "held_out": summary(held_out, rows),
            "segmenter_left_out": left_out and summary(left_out, rows),
            "unlearned": summary(_Estimates(unlearned), rows),
        }

    degradations = np.array([sample.degradation for sample in samples])
    return {
        "metric": target.metric,
        "photographs": len(set(photographs)),
        "folds": len(set(fitter.folds)),
        **group(everything),
        "network_alone": summary(_Estimates(network_alone)),
        "constant": summary(_Estimates(rivals["constant"])),
        "unlearned_name": unlearned_name,
        "beats": {name: _beats(held_out.values, rival, values, photographs) for name, rival in rivals.items()},
        "left_out_beats": left_out
        and {name: _beats(left_out.values, rival, values, photographs) for name, rival in rivals.items()},
        "probabilities": probabilities,
        "sources": {name: group(sources == name) for name in dict.fromkeys(sources.tolist())},
        "degradations": {name: group(degradations == name) for name in dict.fromkeys(degradations.tolist())},
    }


def _held_out(fitter: Fitter, learn_from: Bools, with_probabilities: bool) -> _Estimates:
    """Estimates and intervals that rest only on the samples of `learn_from` in other folds."""
    exact, folds, perfect = fitter.values, fitter.folds, fitter.target.perfect
    estimates = fitter.held_out(learn_from)
    holds = covered(estimates, exact, perfect, [folds == fold for fold in np.unique(folds)], learn_from)
    rows = fitter.have_probabilities
    if with_probabilities and _enough_probabilities(fitter, learn_from):
        estimates[rows] = fitter.held_out(learn_from, with_probabilities=True)[rows]
        tests = [folds[rows] == fold for fold in np.unique(folds)]
        holds[rows] = covered(estimates[rows], exact[rows], perfect, tests, learn_from[rows])
    return _Estimates(estimates, holds)


def _segmenter_left_out(fitter: Fitter, samples: Sequence[Sample], with_probabilities: bool) -> _Estimates | None:
    """All settings of one segmenter are left out together. There is no result if no other segmenter can stand in."""
    families = np.array([sample.family for sample in samples])
    estimates, holds = np.empty(len(samples)), np.empty(len(samples), np.bool_)
    for family in np.unique(families):
        rows = families == family
        if len(set(fitter.folds[~rows])) < 2:
            return None
        result = _held_out(fitter, ~rows, with_probabilities)
        assert result.covered is not None
        estimates[rows], holds[rows] = result.values[rows], result.covered[rows]
    return _Estimates(estimates, holds)


def _enough_probabilities(fitter: Fitter, among: Bools) -> bool:
    rows = among & fitter.have_probabilities
    return bool(rows.sum() >= _FEWEST_WITH_PROBABILITIES and len(set(fitter.folds[rows])) > 1)


def _probabilities(fitter: Fitter) -> Report | None:
    """Whether the segmenters' own probabilities lower the held-out error of the masks that have them."""
    rows, everything = fitter.have_probabilities, np.ones(len(fitter.values), np.bool_)
    if not rows.any():
        return None
    if not _enough_probabilities(fitter, everything):
        return {"samples": int(rows.sum()), "used": False}
    plain, helped = (np.abs(fitter.held_out(everything, use) - fitter.values)[rows].mean() for use in (False, True))
    used = bool(helped < (1 - _LEAST_GAIN) * plain)
    return {"samples": int(rows.sum()), "used": used, "without": float(plain), "with": float(helped)}


def _best_unlearned(fitter: Fitter, samples: Sequence[Sample]) -> tuple[str, Floats]:
    """The unlearned estimate of least error. It is picked with all truths in view, which favours it."""
    target, candidates = fitter.target, {}
    for side in SPLITS:
        against = np.array([sample.against_splits[side] for sample in samples])
        candidates[f"{target.metric} against Otsu's {side} pixels"] = np.nan_to_num(against, nan=target.worst)

    def error(name: str) -> float:
        return float(np.abs(candidates[name] - fitter.values).mean())

    best = min(candidates, key=error)
    if target.metric == "dice" and fitter.have_probabilities.any():
        name = "the Dice that the probabilities expect" + (
            "" if fitter.have_probabilities.all() else f", or else {best}"
        )
        own = target.from_error(fitter.features["own_expected_error"])
        candidates[name] = np.where(fitter.have_probabilities, own, candidates[best])
        best = min(candidates, key=error)
    return best, candidates[best]


def _beats(estimates: Floats, rival: Floats, values: Floats, photographs: NDArray[np.str_]) -> str:
    """Return "yes", "no", or "unclear" if a one-sided t-test over the photographs allows that the lead is chance."""
    leads = np.abs(rival - values) - np.abs(estimates - values)
    if leads.mean() <= 0:
        return "no"
    means = np.array([leads[photographs == name].mean() for name in np.unique(photographs)])
    least = means.mean() - stats.t.ppf(1 - _SIGNIFICANCE, len(means) - 1) * stats.sem(means)
    return "yes" if least > 0 else "unclear"
