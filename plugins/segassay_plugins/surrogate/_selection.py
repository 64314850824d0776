"""Choosing few features, or cheap ones, while the error stays within a bound. Each way returns coefficients."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from segassay_api import Bools, Floats
from segassay_plugins.surrogate._regression import Regression, Support

_ROUNDS, _OFFSET = 5, 1e-7  # The paper's M and c.


def full(regression: Regression, bound: float) -> Floats:
    """Fit every usable feature. It takes `bound` only to be called like the other selections."""
    return regression.fit(regression.usable)


def greedy(regression: Regression, bound: float) -> Floats:
    """Drop the feature that is missed least, until the next would take the error over the bound."""
    within = takewhile(lambda support: regression.error(support) <= bound, _eliminations(regression))
    return regression.fit([regression.usable, *within][-1])


def pruned(regression: Regression, features: Floats, values: Floats, folds: Sequence[Bools]) -> Floats:
    """Eliminate as `greedy` does, but stop by the error on held-out samples, and not at a bound.

    The smallest set within one standard error of the best is kept (Breiman, Friedman, Olshen and Stone, 1984).
    """
    supports = [regression.usable, *_eliminations(regression)]
    errors = np.empty((len(folds), len(supports)))
    for row, fold in zip(errors, folds, strict=True):
        rest = Regression(features[~fold], values[~fold])
        fits = np.transpose([rest.fit([index for index in kept if index in rest.usable]) for kept in supports])
        row[:] = np.mean((rest.predict(fits, features[fold]) - values[fold, None]) ** 2, axis=0)
    means = errors.mean(axis=0)
    limit = means.min() + errors[:, means.argmin()].std(ddof=1) / math.sqrt(len(folds))
    return regression.fit(supports[np.flatnonzero(means <= limit)[-1]])


def _eliminations(regression: Regression) -> Iterator[Support]:
    """Ever smaller sets, each without the feature that is missed least."""
    support = regression.usable
    while support:
        support = min(([kept for kept in support if kept != dropped] for dropped in support), key=regression.error)
        yield support


def irl1(regression: Regression, bound: float) -> Floats:
    """Iteratively reweighted L1 minimisation (Candès, Wakin and Boyd, 2008)."""
    design, coefficients = regression.design[:, regression.usable], np.zeros(len(regression.means))
    weights = np.ones(design.shape[1])
    for _ in range(_ROUNDS if regression.usable else 0):
        found = least_l1(design, regression.response, weights, bound)
        coefficients[regression.usable] = found
        weights = 1 / (np.abs(found) + _OFFSET)
    return coefficients


def least_l1(design: Floats, response: Floats, weights: Floats, bound: float) -> Floats:
    """Minimise `Σ weights |β|` subject to `‖response - design β‖ ≤ bound`.

    The solution lies on the lasso path, where the residual has shrunk to the bound. The path is straight between
    its corners, so that point is the root of a quadratic.
    """
    size = float(np.linalg.norm(response))
    if size <= bound:
        return np.zeros(len(weights))
    # The path stops at an absolute tolerance, so a large response makes it run to its end.
    scales, magnified = weights.min() / weights, 1e9 / size
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # About columns of negligible weight.
        path: Floats = lars_path(design * scales, response * magnified, method="lasso")[2].T * scales / magnified
    path[np.abs(path) < 1e-12 * np.abs(path).max(axis=1, keepdims=True)] = 0  # What rounding leaves of a dropped one.
    residuals = response - path @ design.T
    within = np.flatnonzero(np.linalg.norm(residuals, axis=1) <= bound)
    if not len(within):
        return np.asarray(np.linalg.lstsq(design, response)[0])
    corner = within[0]
    start, step = residuals[corner - 1], residuals[corner] - residuals[corner - 1]
    a, half_b, c = step.dot(step), start.dot(step), start.dot(start) - bound**2
    share = c / (math.sqrt(max(half_b**2 - a * c, 0)) - half_b)
    return np.asarray(path[corner - 1] + share * (path[corner] - path[corner - 1]))


def cheapest(regression: Regression, bound: float, cost: Callable[[Support], float]) -> Floats:
    """The subset of least cost, by branch and bound. Adding a feature never raises the error or lowers the cost."""
    usable = regression.usable
    best = usable

    def search(chosen: list[int], undecided: list[int]) -> None:
        nonlocal best
        if regression.error(chosen) <= bound:
            best = chosen
            return
        for position, index in enumerate(undecided):
            limit = cost(best)
            if cost([*chosen, index]) >= limit:
                continue
            rest = [other for other in undecided[position + 1 :] if cost([*chosen, index, other]) < limit]
            if regression.error([*chosen, index, *rest]) <= bound:
                search([*chosen, index], rest)

    # With the features that are missed most in front, a good subset is found early and most others fail at once.
    search([], sorted(usable, key=lambda index: -regression.error([other for other in usable if other != index])))
    return regression.fit(best)
