"""The file of a model that needs no truth, and the estimates that it gives."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from segassay_api import Floats, Host, InputError, Panel
from segassay_plugins.surrogate._measuring import pair_of
from segassay_plugins.surrogate._model import (
    FEATURE_SLACK,
    WITHOUT_TRUTH,
    Estimate,
    Interval,
    SavedModel,
    Strict,
    Target,
    in_range,
    read_model,
    size_in_range,
)
from segassay_plugins.surrogate._no_reference.features import (
    FEATURES,
    OF_PHOTOGRAPH,
    OF_PROBABILITIES,
    SCENE,
    Evidence,
    measure,
    measure_probabilities,
)
from segassay_plugins.surrogate._no_reference.network import Network
from segassay_plugins.surrogate._no_reference.photograph import Photograph, Split

_PHOTOGRAPH_SLACK = 0.25  # Photographs are far fewer than masks, so their ranges in training are less complete.


class Formula(Strict):
    """The square root of the error is `intercept + Σ weight × √feature`. An error is the distance from perfect."""

    intercept: float
    weights: dict[str, float]

    def values(self, features: Mapping[str, Floats | float], target: Target) -> Floats:
        """Return the metric's estimates, from one value or one column of each feature."""
        return target.clamp(target.from_error(np.maximum(self.root(features), 0) ** 2))

    def root(self, features: Mapping[str, Floats | float]) -> Floats:
        """Return the weighted sum, which estimates the square root of the error."""
        terms = [weight * np.sqrt(features[name]) for name, weight in self.weights.items()]
        return np.asarray(self.intercept + sum(terms))


class Estimator(Strict):
    """A formula, with the interval that it earned on held-out photographs."""

    formula: Formula
    interval: Interval


class NoReferenceModel(SavedModel):
    """A model that estimates one metric from a photograph and a mask."""

    _indent: ClassVar[int | None] = None  # The network's weights would take a line each.

    version: int = WITHOUT_TRUTH
    plain: Estimator
    with_probabilities: Estimator | None
    """For predictions that have probabilities, if those helped in training."""
    ranges: dict[str, tuple[float, float]]
    image_pixels: tuple[int, int]
    empty_truths: bool
    """Whether some photographs in training had no foreground."""
    split: Split
    network: Network

    @model_validator(mode="after")
    def _features_are_known(self) -> Self:
        unknown = set(self.plain.formula.weights) - set(FEATURES)
        others = [*self.ranges, *(self.with_probabilities.formula.weights if self.with_probabilities else ())]
        unknown |= set(others) - {*FEATURES, *OF_PROBABILITIES, *SCENE}
        if unknown:
            raise ValueError(f"{min(unknown)!r} is not a feature")
        return self

    def estimate(self, host: Host, panel: Panel) -> Estimate:
        """Estimate the metric for the panel's prediction. Its truths, if it has any, play no part."""
        prediction, image, protocol = panel.prediction_mask, panel.image, panel.protocol
        if prediction.shape != image.shape[:2]:
            raise InputError(
                f"The prediction has shape {prediction.shape}, but its photograph has {image.shape[:2]}. An estimate "
                "needs a 2-D mask and the image that was segmented."
            )
        scale = self.target.scale(spacing_of(panel))
        background = 0 if prediction.labels.dtype == np.bool_ else protocol.prediction_background
        mask = np.asarray(prediction.labels != background)
        exact = host.metric(self.target.metric)
        evidence = Evidence(Photograph(image), self.network, self.split, exact, self.target)
        if not mask.any():
            # Where training never saw an empty truth, an empty mask has missed something, whatever the network sees.
            stand_in = evidence.guess if self.empty_truths or evidence.guess.any() else ~mask
            value = exact(pair_of(mask, stand_in)) * scale
            return Estimate(value, value, value, tuple(self._outside(evidence.scene, mask.size)))
        features, estimator = measure(mask, evidence), self.plain
        if self.with_probabilities and (own := measure_probabilities(prediction, mask, protocol.prediction_background)):
            features, estimator = features | own, self.with_probabilities
        value = float(estimator.formula.values(features, self.target))
        return self._with_interval(value, estimator.interval, scale, self._outside(features, mask.size))

    def _outside(self, features: Mapping[str, float], pixels: int) -> list[str]:
        names = []
        for name, ends in self.ranges.items():
            slack = _PHOTOGRAPH_SLACK if name in (*OF_PHOTOGRAPH, *SCENE) else FEATURE_SLACK
            if name in features and not in_range(features[name], ends, slack):
                names.append(name)
        return names if size_in_range(pixels, self.image_pixels) else [*names, "image_pixels"]


def spacing_of(panel: Panel) -> tuple[float, ...]:
    """Return the size of a pixel: as the options, a truth's file or the prediction's file give it, or else 1."""
    masks = [*panel.truths, *([] if panel.segmentation is None else [panel.prediction_mask])]
    return panel.protocol.spacing or next((mask.spacing for mask in masks if mask.spacing), (1.0, 1.0))


def diagonal_of(panel: Panel) -> float:
    """Return the length of the photograph's diagonal, in the units of the spacing."""
    return math.hypot(*(side * step for side, step in zip(panel.image.shape[:2], spacing_of(panel), strict=False)))


def load_no_reference_model(path: Path) -> NoReferenceModel:
    """Read a model that `surrogate train --no-reference` saved."""
    return read_model(path, NoReferenceModel)
