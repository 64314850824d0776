"""Least squares on standardised features."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from segassay_api import Floats

Support: TypeAlias = Sequence[int]
_DEPENDENT = 1e-6  # The share of a feature's deviation that the earlier ones must leave unexplained.


class Regression:
    """One training set, reduced by QR to a system with a row for each feature, so that trying a subset is cheap.

    Coefficients belong to the standardised features. Errors are root mean squares, weighted if there are `weights`.
    """

    def __init__(self, features: Floats, values: Floats, weights: Floats | None = None) -> None:
        weights = np.ones(len(values)) if weights is None else weights
        shares = weights**2 / weights.dot(weights)
        self.means: Floats = shares @ features
        self.intercept = float(shares @ values)
        deviations = np.sqrt(shares @ (features - self.means) ** 2)
        varying = deviations > 1e-12 * np.abs(self.means)
        self.deviations: Floats = np.where(varying, deviations, 1)
        rows = weights[:, None] / np.sqrt(len(values))
        standard = (features - self.means) / self.deviations * rows
        response = (values[:, None] - self.intercept) * rows
        triangle = np.asarray(np.linalg.qr(np.hstack([standard, response]), mode="r"))
        self.design: Floats = triangle[:, :-1]
        self.response: Floats = triangle[:, -1]
        self.usable = _independent(self.design, np.flatnonzero(varying).tolist())
        """The features that are neither constant nor a linear function of earlier ones."""
        self._errors: dict[frozenset[int], float] = {}

    def fit(self, support: Support) -> Floats:
        """Return the least-squares coefficients of the features in `support`, and 0 for all others."""
        coefficients = np.zeros(len(self.means))
        coefficients[list(support)] = np.linalg.lstsq(self.design[:, list(support)], self.response)[0]
        return coefficients

    def error(self, support: Support) -> float:
        """Return the norm of the residuals when only the features in `support` are fitted."""
        key = frozenset(support)
        if key not in self._errors:
            self._errors[key] = float(np.linalg.norm(self.response - self.design @ self.fit(support)))
        return self._errors[key]

    def bound(self, tolerance: float) -> float:
        """Return the largest error allowed: that of the full model times 1 + `tolerance`."""
        return (1 + tolerance) * self.error(self.usable) + 1e-10 * self.error([])

    def predict(self, coefficients: Floats, features: Floats) -> Floats:
        """Return the estimates for rows of features that have not been standardised."""
        return self.intercept + (features - self.means) / self.deviations @ coefficients


def _independent(columns: Floats, candidates: Support) -> list[int]:
    kept: list[int] = []
    for index in candidates:
        column, earlier = columns[:, index], columns[:, kept]
        rest = column - earlier @ np.linalg.lstsq(earlier, column)[0]
        if np.linalg.norm(rest) > _DEPENDENT * np.linalg.norm(column):
            kept.append(index)
    return kept
