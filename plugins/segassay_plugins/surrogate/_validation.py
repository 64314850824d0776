"""Fitting each model, and testing it on samples that it has not seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold

from segassay_api import Bools, Floats, InputError
from segassay_plugins.surrogate._intervals import calibrate, covered
from segassay_plugins.surrogate._measuring import FEATURES, PAPER
from segassay_plugins.surrogate._model import Interval, Model, Target, Term
from segassay_plugins.surrogate._probing import Costs
from segassay_plugins.surrogate._regression import Regression
from segassay_plugins.surrogate._samples import Samples
from segassay_plugins.surrogate._selection import cheapest, full, greedy, irl1, pruned

_FOLDS = 10
_FEWEST_PLANTS, _FEWEST_SAMPLES = 3, 2 * (len(FEATURES) + 1)
_PAPER_SELECTIONS = {"full": full, "irl1": irl1, "greedy": greedy}


class Fit(NamedTuple):
    """A regression with the coefficients that a selection chose."""

    regression: Regression
    coefficients: Floats

    @property
    def kept(self) -> list[str]:
        """The names of the features whose coefficient is not 0."""
        return [FEATURES[index] for index in np.flatnonzero(self.coefficients)]


@dataclass(frozen=True)
class Trainer:
    """Fits any of the models to any subset of the samples."""

    samples: Samples
    target: Target
    costs: Costs
    tolerance: float
    """How far the error may exceed that of the full model."""
    relative_error: float
    """An error that always suffices for the cost-aware model."""
    _regressions: dict[bytes, Regression] = field(default_factory=dict)
    """The paper's features for each fold, shared by its selections at every tolerance."""

    def fit(self, name: str, rows: Bools) -> Fit:
        """Select features as the model `name` does, and fit them to the samples in `rows`."""
        features, values = self.samples.features[rows], self.samples.values[rows]
        if name != "cost_aware":
            if (key := rows.tobytes()) not in self._regressions:
                self._regressions[key] = Regression(features[:, : len(PAPER)], values)
            regression = self._regressions[key]
            if name == "pruned":
                folds = _inner_folds(self.samples.plants[rows])
                return Fit(regression, pruned(regression, features[:, : len(PAPER)], values, folds))
            return Fit(regression, _PAPER_SELECTIONS[name](regression, regression.bound(self.tolerance)))
        # Errors count relative to the value, or a few gross failures would decide the whole fit.
        gaps = np.abs(values - self.target.perfect)
        regression = Regression(features, values, 1 / (gaps + (np.median(gaps[gaps > 0]) if gaps.any() else 1)))
        bound = max(regression.bound(self.tolerance), self.relative_error)
        return Fit(regression, cheapest(regression, bound, lambda kept: self.costs.of(FEATURES[i] for i in kept)))

    def predict(self, fit: Fit) -> Floats:
        """The estimates of all samples."""
        features = self.samples.features[:, : len(fit.coefficients)]
        return self.target.clamp(fit.regression.predict(fit.coefficients, features))

    def model(self, fit: Fit, interval: Interval) -> Model:
        """Return a fit in the form that is saved."""
        regression, columns = fit.regression, self.samples.features.T
        terms = tuple(
            Term(
                name=FEATURES[index],
                mean=regression.means[index],
                deviation=regression.deviations[index],
                coefficient=fit.coefficients[index],
                range=(columns[index].min(), columns[index].max()),
            )
            for index in np.flatnonzero(fit.coefficients)
        )
        image, foreground = ((min(sizes), max(sizes)) for sizes in self.samples.sizes.T.tolist())
        return Model(
            target=self.target,
            intercept=regression.intercept,
            features=terms,
            interval=interval,
            image_pixels=image,
            foreground_pixels=foreground,
        )


class CrossValidation:
    """One model, fitted without each of the `folds` in turn. Features are selected anew each time."""

    def __init__(self, trainer: Trainer, name: str, folds: Sequence[Bools]) -> None:
        self._trainer, self._folds, self._values = trainer, folds, trainer.samples.values
        self.fits = [trainer.fit(name, ~fold) for fold in folds]
        self._estimates = [trainer.predict(fit) for fit in self.fits]

    @cached_property
    def held_out(self) -> Floats:
        """Each sample's estimate by the fit that did not see it."""
        return np.asarray(np.select(self._folds, self._estimates))

    def interval(self, rows: Bools) -> Interval:
        """Return the interval that is calibrated on the held-out estimates of these samples."""
        return calibrate(self.held_out[rows], self._values[rows], self._trainer.target.perfect)

    @cached_property
    def covered(self) -> Bools:
        """Whether each sample lies in an interval that was calibrated on the other folds."""
        everything = np.ones(len(self._values), np.bool_)
        return covered(self.held_out, self._values, self._trainer.target.perfect, self._folds, everything)

    def over_folds(self) -> dict[str, float]:
        """The means and deviations of the paper's Table III."""
        runs = list(zip(self._folds, self._estimates, strict=True))
        columns: dict[str, Sequence[float]] = {
            "train_r2": [r_squared(self._values[~fold], estimates[~fold]) for fold, estimates in runs],
            "test_r2": [r_squared(self._values[fold], estimates[fold]) for fold, estimates in runs],
            "support": [len(fit.kept) for fit in self.fits],
        }
        summary = {}
        for name, column in columns.items():
            defined = [value for value in column if not math.isnan(value)]
            summary[name] = float(np.mean(defined)) if defined else math.nan
            summary[f"{name}_std"] = float(np.std(defined, ddof=1)) if defined[1:] else math.nan
        return summary

    def on(self, rows: Bools) -> dict[str, Any]:
        """How well the held-out estimates of some samples did."""
        values, estimates = self._values[rows], self.held_out[rows]
        return {
            "pooled_r2": r_squared(values, estimates),
            "median_absolute_error": float(np.median(np.abs(estimates - values))),
            "coverage": float(self.covered[rows].mean()),
        }


def _inner_folds(plants: NDArray[np.str_]) -> list[Bools]:
    """Deal the training plants out in turn. The samples of a lone plant are dealt out instead."""
    turns = np.unique(plants, return_inverse=True)[1] if len(set(plants)) > 1 else np.arange(len(plants))
    return [turns % _FOLDS == fold for fold in range(min(_FOLDS, turns.max() + 1))]


def r_squared(values: Floats, estimates: Floats) -> float:
    """Return the share of the values' variance that the estimates explain, or NaN if the values do not vary."""
    return float(1 - np.mean((estimates - values) ** 2) / values.var()) if np.ptp(values) else math.nan


def check_enough(samples: Samples, metric: str) -> None:
    """Refuse samples that are too few, or too alike, to fit and test a model."""
    plants, count = len(set(samples.plants)), len(samples.values)
    if plants < _FEWEST_PLANTS:
        raise InputError(f"Testing on unseen plants needs {_FEWEST_PLANTS} truths or more, not {plants}. Add some.")
    if count < _FEWEST_SAMPLES:
        raise InputError(
            f"{count} samples are too few to fit {len(FEATURES)} features; {_FEWEST_SAMPLES} is the least. "
            "Add truths or predictions, or raise --grades."
        )
    if not np.ptp(samples.values):
        raise InputError(f"{metric} is {samples.values[0]:g} on every sample, so there is nothing to learn.")


def make_folds(samples: Samples, seed: int) -> tuple[list[Bools], list[Bools]]:
    """Folds that keep each plant's samples together, and as many of the paper's random ones."""
    count, everything = min(_FOLDS, len(set(samples.plants))), np.arange(len(samples.values))
    by_plant = GroupKFold(count, shuffle=True, random_state=seed).split(everything, groups=samples.plants)
    at_random = KFold(count, shuffle=True, random_state=seed).split(everything)
    return [np.isin(everything, test) for _, test in by_plant], [np.isin(everything, test) for _, test in at_random]
