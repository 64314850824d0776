"""The independent units of a data set, and the seeded ways to resample them."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache

import numpy as np

from segassay_api import Floats, Integers

DRAWS = 1000
MOST_BLOCKS = 2000
MOST_FOLDS = 30
_SEED = 1979


class Units:
    """An item is a unit, unless it has a group: then the group is.

    Every random choice depends on the units' names alone, so it is the same for each method and each run.
    """

    def __init__(self, items: Collection[str], groups: Mapping[str, str]) -> None:
        self.items, self.groups = items, groups

    @cached_property
    def index(self) -> Integers:
        """Each item's unit. Units are numbered at random, so that any stride through them is a fair sample."""
        is_grouped = np.fromiter((item in self.groups for item in self.items), np.bool_)
        names = np.array([str(self.groups.get(item, item)) for item in self.items], object)
        ranks, count = np.empty(len(names), np.int64), 0
        for members in (is_grouped, ~is_grouped):  # A group may have the name of an item outside it.
            distinct, own = np.unique(names[members], return_inverse=True)
            ranks[members], count = count + own, count + len(distinct)
        return np.random.default_rng(_SEED).permutation(count)[ranks]

    @cached_property
    def count(self) -> int:
        """How many units there are."""
        if not self.groups:
            return len(self.items)
        return int(self.index.max(initial=-1)) + 1

    @property
    def folds(self) -> Integers:
        """For each item, which turn of a pooled score's jackknife leaves it out."""
        return self.index % MOST_FOLDS

    @property
    def blocks(self) -> Integers:
        """For each item, what the bootstrap draws. Very many units go in random blocks, which are independent too."""
        return self.index % MOST_BLOCKS

    @property
    def draws(self) -> Integers:
        """The blocks of each bootstrap replicate, one replicate a row."""
        return _draws(min(self.count, MOST_BLOCKS))

    @property
    def weights(self) -> Floats:
        """How often each replicate holds each block."""
        return _weights(min(self.count, MOST_BLOCKS))


def _draws(size: int) -> Integers:
    return np.random.default_rng(_SEED).integers(size, size=(DRAWS, size))


@lru_cache(maxsize=2)
def _weights(size: int) -> Floats:
    weights = np.empty((DRAWS, size))
    for row, drawn in zip(weights, _draws(size), strict=True):
        row[:] = np.bincount(drawn, minlength=size)
    return weights
