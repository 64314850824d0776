"""Metrics that pool over a data set, or over the levels of a hierarchy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from segassay_api.arrays import Floats

Better: TypeAlias = Literal["higher", "lower", "near zero"]
Counts: TypeAlias = Any
"""Numbers, text, arrays, lists, and dicts with text keys. They are stored as JSON, so arrays come back as lists."""


@dataclass(frozen=True)
class Score:
    """The result of pooling, where it is more than one number. NaN means undefined."""

    value: float | None = None
    """Reported under the metric's own name; None if it only has parts."""
    parts: Mapping[str, float] = field(default_factory=dict)
    """Each is reported as `metric.part`."""
    classes: Mapping[Any, float] = field(default_factory=dict)
    """A value for each label, or for the name of each label group."""
    details: Mapping[str, Counts] = field(default_factory=dict)
    """Curves, matrices and rows, for the JSON output."""


@dataclass(frozen=True)
class LevelResults:
    """A metric's results at every level of every item."""

    thresholds: Sequence[float]
    results: Sequence[Sequence[Any]]
    """`results[item][level]` is the mean over annotators (NaN if undefined), or for a pooled metric a list of
    counts: one for each annotator, or a single one if the metric takes a `Panel`."""
    extras: Sequence[Counts]
    """For each item, what `LevelPooling.extra` returned."""


@dataclass(frozen=True)
class LevelPooling:
    """Replaces the usual `.ods` and `.ois` of a metric, where a benchmark defines them in its own way."""

    pool: Callable[..., Score]
    """From `LevelResults` to a score."""
    extra: Callable[..., Counts] | None = None
    """From an item's whole `Panel` to counts that span its levels. A failed item has no levels."""


def best_index(values: ArrayLike, better: Better) -> int:
    """Return the index of the first best value, as among a hierarchy's levels. An undefined value never wins."""
    merits = merit(values, better)
    return int(np.argmax(np.where(np.isnan(merits), -np.inf, merits)))


def merit(values: ArrayLike, better: Better) -> Floats:
    """Return values turned so that higher is better: negated for "lower", and minus their size for "near zero"."""
    numbers = np.asarray(values, dtype=np.float64)
    return numbers if better == "higher" else -numbers if better == "lower" else -np.abs(numbers)
