"""What a few examples tell about the metric and the features: how they behave, and what they cost."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, TypeAlias

import numpy as np

from segassay_api import Bools, Floats, Host, InputError, Pair
from segassay_plugins.surrogate._errors import Plant
from segassay_plugins.surrogate._inputs import read_truth
from segassay_plugins.surrogate._measuring import FEATURES, SHARED, Measure, feature, pair_of
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._samples import Recipe, Subject, wrong_masks

Example: TypeAlias = tuple[Bools, Bools]
_PLANTS, _REPEATS = 2, 3


@dataclass(frozen=True)
class Costs:
    """The seconds that the metric and each feature take for one pair of masks."""

    own: dict[str, float]
    """Of each feature, once its shared intermediate exists."""
    shared: dict[str, float]

    def of(self, names: Iterable[str]) -> float:
        """Return the seconds that these features take together. An intermediate that they share counts once."""
        chosen = set(names)
        intermediates = [cost for group, cost in self.shared.items() if not chosen.isdisjoint(SHARED[group])]
        return sum(self.own[name] for name in chosen) + sum(intermediates)


def examples(host: Host, subjects: Sequence[Subject], recipe: Recipe) -> list[Example]:
    """A wrong mask from each source, with its truth, for a few plants."""
    found = []
    for subject in islice(subjects, 0, None, math.ceil(len(subjects) / _PLANTS)):
        plant = Plant(read_truth(host, subject.truth))
        masks = wrong_masks(host, replace(recipe, grades=1), subject, plant)
        found += [(mask, plant.mask) for _, mask in masks if mask.any()]
    return found


def describe(host: Host, metric: str, pairs: Sequence[Example], values: Floats) -> Target:
    """Find out by trial a metric's perfect value, its direction, and how it scales with the spacing."""
    exact = host.metric(metric)
    ideal = [exact(pair_of(truth, truth)) for _, truth in pairs]
    perfect = round(ideal[0], 9)
    lower = bool(values.min() >= perfect - 1e-9)
    if not np.allclose(ideal, perfect) or not (lower or values.max() <= perfect + 1e-9):
        raise InputError(
            f"{metric} is not at one best value for all identical masks, so it measures no error to learn."
        )
    plain, scaled = (np.array([exact(pair_of(*pair, step)) for pair in pairs]) for step in (1.0, 4.0))
    scaling: Literal["length", "none", "other"] = "other"
    if np.allclose(scaled, plain, equal_nan=True):
        scaling = "none"
    elif np.allclose(scaled, 4 * plain, equal_nan=True):
        scaling = "length"
    worst = float(values.max() if lower else values.min())
    return Target(metric=metric, better="lower" if lower else "higher", perfect=perfect, worst=worst, scaling=scaling)


def measure_costs(host: Host, metric: str, pairs: Sequence[Example]) -> Costs:
    """Time the metric and each feature. What a feature saves after another is the cost of their shared part."""
    measures = {name: feature(host, name, metric) for name in FEATURES}
    own = {name: seconds(measures[name], pairs) for name in FEATURES if not any(name in g for g in SHARED.values())}
    shared = {}
    for group, names in SHARED.items():
        own |= {name: seconds(measures[name], pairs, prepare=measures[names[0]]) for name in names}
        shared[group] = max(seconds(measures[names[0]], pairs) - own[names[0]], 0)
    return Costs({name: own[name] for name in FEATURES}, shared)


def seconds(job: Callable[[Pair], object], pairs: Sequence[Example], prepare: Measure | None = None) -> float:
    """The mean over the examples of the fastest of a few runs, each on a pair that remembers nothing."""

    def once(example: Example) -> float:
        pair = pair_of(*example)
        if prepare:
            prepare(pair)
        start = time.perf_counter()
        job(pair)
        return time.perf_counter() - start

    # An example's runs lie apart, so that one busy moment of the machine cannot slow them all.
    return float(np.min([[once(example) for example in pairs] for _ in range(_REPEATS)], axis=0).mean())
