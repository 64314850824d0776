"""What is measured on a mask and its photograph. Every feature is 0 or more."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from segassay_api import Bools, Mask, Pixels
from segassay_plugins.surrogate._measuring import Measure, pair_of
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._no_reference.network import Network
from segassay_plugins.surrogate._no_reference.photograph import Photograph, Split

_SURE = 0.9
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Evidence:
    """Two guesses at a photograph's foreground: the network's, and an unlearned split. Its masks all share them."""

    def __init__(self, photograph: Photograph, network: Network, split: Split, exact: Measure, target: Target) -> None:
        self.photograph, self._exact, self._target = photograph, exact, target
        self.split = photograph.split(split)
        self.probability = np.concatenate([network.probability(strip) for strip in photograph.cues(self.split)])
        self.guess: Bools = self.probability > 0.5
        self.expected_area = max(cv2.sumElems(self.probability)[0], 1)
        self.both: Bools = self.guess & self.split
        self.either: Bools = self.guess | self.split
        self.outline = _outline(self.guess)

    def error(self, mask: Bools, stand_in: Bools) -> float:
        """Return how far the metric is from perfect if `stand_in` is taken for the truth."""
        value = self._exact(pair_of(mask, stand_in))
        return abs((self._target.worst if math.isnan(value) else value) - self._target.perfect)

    @cached_property
    def of_photograph(self) -> dict[str, float]:
        """The features that no mask changes."""
        return {
            "network_doubt": _doubt(self.probability) / self.expected_area,
            "network_against_split": self.error(self.split, self.guess),
            "network_thinness": _thinness(self.guess, self.outline),
        }

    @cached_property
    def scene(self) -> dict[str, float]:
        """What the photograph is like. These serve only to tell when it is unlike those in training."""
        light, green, yellow = self.photograph.mean_colour.round(4).tolist()
        return {
            "white_level": self.photograph.exposure[1],
            "mean_lightness": light,
            "mean_green": green,
            "mean_yellow": yellow,
            "foreground_share": _area(self.guess) / self.guess.size,
        }


@dataclass(frozen=True)
class _Case:
    """One mask that is not empty, beside the evidence of its photograph."""

    mask: Bools
    evidence: Evidence

    @cached_property
    def outline(self) -> Bools:
        return _outline(self.mask)

    @cached_property
    def area(self) -> int:
        return _area(self.mask)

    def share(self, pixels: Bools) -> float:
        """These pixels as a share of the mask and the network's guess together, which is how Dice counts errors."""
        return _area(pixels) / (self.area + _area(self.evidence.guess))


def _expected_error(case: _Case) -> float:
    return _expected_dice_loss(case.mask, case.evidence.probability)


def _unanimous_error(case: _Case) -> float:
    return case.share((case.mask & ~case.evidence.either) | (case.evidence.both & ~case.mask))


_OF_MASK: dict[str, Callable[[_Case], float]] = {
    "against_network": lambda case: case.evidence.error(case.mask, case.evidence.guess),
    "against_split": lambda case: case.evidence.error(case.mask, case.evidence.split),
    "against_both": lambda case: case.evidence.error(case.mask, case.evidence.both),
    "against_either": lambda case: case.evidence.error(case.mask, case.evidence.either),
    "expected_error": _expected_error,
    "unanimous_error": _unanimous_error,
    "extra": lambda case: case.share(case.mask & ~case.evidence.guess),
    "missing": lambda case: case.share(case.evidence.guess & ~case.mask),
    "surely_extra": lambda case: case.share(case.mask & (case.evidence.probability < 1 - _SURE)),
    "surely_missing": lambda case: case.share(~case.mask & (case.evidence.probability > _SURE)),
    "outline_error": lambda case: case.share((case.mask ^ case.evidence.guess) & case.evidence.outline),
    "outline_apart": lambda case: _area(case.outline & ~case.evidence.outline) / max(_area(case.outline), 1),
    "thinness": lambda case: _thinness(case.mask, case.outline),
}
OF_PHOTOGRAPH = ("network_doubt", "network_against_split", "network_thinness")
FEATURES = (*_OF_MASK, *OF_PHOTOGRAPH)
ANCHOR = "against_network"
"""The feature that is an estimate on its own. The regression learns only how to correct it."""
OF_PROBABILITIES = ("own_expected_error", "own_doubt")
"""The features of a segmenter's own probabilities."""
SCENE = ("white_level", "mean_lightness", "mean_green", "mean_yellow", "foreground_share")


def measure(mask: Bools, evidence: Evidence) -> dict[str, float]:
    """Return the `FEATURES` of a mask that is not empty, and the `SCENE` of its photograph."""
    case = _Case(np.ascontiguousarray(mask), evidence)
    return {name: feature(case) for name, feature in _OF_MASK.items()} | evidence.of_photograph | evidence.scene


def measure_probabilities(prediction: Mask, mask: Bools, background: int | None = 0) -> dict[str, float]:
    """Return the features `OF_PROBABILITIES` for a prediction whose foreground is `mask`, or nothing if it has none."""
    probabilities = prediction.probabilities
    if probabilities is None or probabilities.shape != mask.shape:
        return {}
    foreground = probabilities.of([label for label in probabilities.class_labels if label != background])
    foreground = np.ascontiguousarray(np.minimum(foreground, 1))
    return {
        "own_expected_error": _expected_dice_loss(np.ascontiguousarray(mask), foreground),
        "own_doubt": _doubt(foreground) / max(float(foreground.sum()), 1),
    }


def _expected_dice_loss(mask: Bools, probability: Pixels) -> float:
    """1 - 2 Σ_mask p / (|mask| + Σ p)."""
    area = _area(mask)
    inside = cv2.mean(probability, mask.view(np.uint8))[0] * area
    return max(1 - 2 * inside / max(area + cv2.sumElems(probability)[0], 1), 0)


def _doubt(probability: Pixels) -> float:
    """The number of pixels that these probabilities expect to get wrong."""
    return float(cv2.sumElems(np.minimum(probability, 1 - probability))[0])


def _outline(mask: Bools) -> Bools:
    """The pixels on either side of the border."""
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, _NEIGHBOURS)).view(np.bool_)


def _thinness(mask: Bools, outline: Bools) -> float:
    return _area(outline) / max(_area(mask) + _area(outline), 1)


def _area(mask: Bools) -> int:
    return int(np.count_nonzero(mask))
