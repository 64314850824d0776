"""Resampling a score that is no mean, such as mIoU or ODS, by pooling its counts again."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from segassay.messages import log
from segassay.statistics.units import MOST_BLOCKS, MOST_FOLDS, Units
from segassay_api import Floats, Score

POOLED_DRAWS = 400
_ITEMS_A_DRAW, _FEWEST_BLOCKS = 2000, 50


@dataclass
class Resampling:
    """Shared by all columns of one metric. Nothing is computed until a column asks."""

    pool: Callable[[Sequence[Any]], Score]
    entries: Mapping[str, Any]
    """What `pool` takes, for each item that is defined, in the order of the units' items."""
    units: Units

    @cached_property
    def left_out(self) -> list[Score]:
        """The score without each fold."""
        if self.units.count < 2:
            return []
        folds = self.units.folds[self._is_defined]
        turns, entries = range(min(self.units.count, MOST_FOLDS)), list(self.entries.values())
        return [self._pooled(list(compress(entries, (folds != fold).tolist()))) for fold in turns]

    def replicates(self, read: Callable[[Score], float], value: float) -> Floats:
        """Bootstrap replicates of one column, whose value on all items is `value`."""
        scores, share = self._drawn
        found = np.array([read(score) for score in scores], np.float64)
        if share == 1 or np.isnan(found).all():
            return found
        return np.asarray(value + (found - np.nanmean(found)) * math.sqrt(share))

    @cached_property
    def _drawn(self) -> tuple[list[Score], float]:
        """A large data set is drawn only in part (the m-out-of-n bootstrap). Also returns the share that was."""
        units = self.units
        if units.count < 2:
            return [], 1
        blocks: list[list[Any]] = [[] for _ in range(min(units.count, MOST_BLOCKS))]
        for entry, block in zip(self.entries.values(), units.blocks[self._is_defined].tolist(), strict=True):
            blocks[block].append(entry)
        size = min(len(blocks), max(_FEWEST_BLOCKS, len(blocks) * _ITEMS_A_DRAW // len(units.items)))
        draws = units.draws[:POOLED_DRAWS, :size].tolist()
        return [self._pooled(list(chain(*map(blocks.__getitem__, draw)))) for draw in draws], size / len(blocks)

    @property
    def _is_defined(self) -> list[bool]:
        return [item in self.entries for item in self.units.items]

    def _pooled(self, entries: Sequence[Any]) -> Score:
        was_disabled, log.disabled = log.disabled, True  # A pool's warnings were given for the whole data set.
        try:
            return replace(self.pool(entries), details={}) if entries else Score()
        finally:
            log.disabled = was_disabled
