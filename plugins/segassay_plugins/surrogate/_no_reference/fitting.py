"""Fitting the formula, and testing it on photographs and segmenters that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from segassay_api import Bools, Floats, Integers
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._no_reference.features import ANCHOR, FEATURES, OF_PROBABILITIES
from segassay_plugins.surrogate._no_reference.model import Formula

_PENALTIES = (0.002, 0.02, 0.2, 2.0, 20.0)
_REWEIGHTINGS = 8
_FEWEST_SAMPLES = 10


@dataclass(frozen=True)
class Fitter:
    """Fits formulas to any subset of the samples."""

    features: Mapping[str, Floats]
    """A column for each feature. Those of probabilities are NaN for a mask that has none."""
    values: Floats
    folds: Integers
    """The fold of each sample. All samples of one photograph share theirs."""
    target: Target

    @property
    def have_probabilities(self) -> Bools:
        """Which samples came with probabilities."""
        return np.asarray(~np.isnan(self.features[OF_PROBABILITIES[0]]))

    def fit(self, rows: Bools, with_probabilities: bool = False) -> Formula:
        """Fit the samples in `rows`. Probabilities, which few may have, only correct the plain formula."""
        others = [name for name in FEATURES if name != ANCHOR]
        plain = self._corrected(Formula(intercept=0, weights={ANCHOR: 1}), others, rows)
        if not with_probabilities:
            return plain
        return self._corrected(plain, OF_PROBABILITIES, rows & self.have_probabilities)

    def held_out(self, learn_from: Bools, with_probabilities: bool = False) -> Floats:
        """Estimate every sample by a formula fitted to those of `learn_from` that lie in the other folds."""
        estimates = np.empty(len(self.values))
        for fold in np.unique(self.folds):
            formula = self.fit(learn_from & (self.folds != fold), with_probabilities)
            estimates[self.folds == fold] = formula.values(self.features, self.target)[self.folds == fold]
        return estimates

    def _corrected(self, start: Formula, names: Sequence[str], rows: Bools) -> Formula:
        """Regress the residuals of `start` on its own result and on more features. Few samples change it little."""
        if rows.sum() < _FEWEST_SAMPLES:
            return start
        features = {name: column[rows] for name, column in self.features.items()}
        begun = start.root(features)
        residuals = np.sqrt(np.abs(self.values[rows] - self.target.perfect)) - begun
        design = np.column_stack([begun, *(np.sqrt(features[name]) for name in names)])
        intercept, weights = robust_ridge(design, residuals, _best_penalty(design, residuals, self.folds[rows]))
        factor, added = 1 + float(weights[0]), dict(zip(names, weights[1:].tolist(), strict=True))
        kept = {name: factor * weight for name, weight in start.weights.items()}
        return Formula(intercept=factor * start.intercept + intercept, weights=kept | added)


def _best_penalty(design: Floats, response: Floats, folds: Integers) -> float:
    """The penalty with the least absolute error on held-out folds of the training samples."""
    tests = [folds == fold for fold in np.unique(folds)]
    if len(tests) < 2:
        return _PENALTIES[-1]

    def error(penalty: float) -> float:
        total = 0.0
        for test in tests:
            intercept, weights = robust_ridge(design[~test], response[~test], penalty)
            total += np.abs(intercept + design[test] @ weights - response[test]).sum()
        return total

    return min(_PENALTIES, key=error)


def robust_ridge(design: Floats, response: Floats, penalty: float) -> tuple[float, Floats]:
    """Return the intercept and weights of a ridge regression on standardised columns, with Huber's loss.

    A residual beyond the median one counts linearly, or the few photographs that fool the network would decide the fit.
    """
    means, deviations = design.mean(axis=0), design.std(axis=0)
    deviations = np.where(deviations > 1e-9, deviations, np.inf)  # A constant column gets the weight 0.
    standard = np.column_stack([np.ones(len(design)), (design - means) / deviations])
    ridge = penalty * len(design) * np.diag([0.0] + [1.0] * len(means))
    trust = np.ones(len(design))
    for _ in range(_REWEIGHTINGS):
        weighted = standard.T * trust
        solution = np.linalg.solve(weighted @ standard + ridge, weighted @ response)
        residuals = np.abs(response - standard @ solution) + 1e-12
        trust = np.minimum(1, np.median(residuals) / residuals)
    weights = solution[1:] / deviations
    return float(solution[0] - weights @ means), weights
