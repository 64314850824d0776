"""Masks as runs of pixels, so that work on one class costs as much as that class and not as much as the image."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from segassay_api.arrays import Labels, RunTable


class Runs(NamedTuple):
    """Two boolean masks as runs. Their axes are in the order of memory, which for a NIfTI volume is the reverse."""

    prediction: RunTable
    truth: RunTable
    shape: tuple[int, ...]
    """The whole image's extent, with two or three values."""
    spacing: tuple[float, ...]
    transposed: bool
    """The axes are in the reverse of the arrays' order."""

    @property
    def box(self) -> tuple[slice, ...]:
        """The least part of the arrays that holds both masks; one pixel if they are empty."""
        both = np.concatenate([self.prediction, self.truth])
        if not len(both):
            return (slice(0, 1),) * len(self.shape)
        low, high = both.min(axis=0).tolist(), both.max(axis=0).tolist()
        spans = [slice(low[0], high[0] + 1), slice(low[1], high[1] + 1), slice(low[2], high[3])]
        if len(self.shape) == 2:
            del spans[1]
        return tuple(spans[::-1] if self.transposed else spans)


class LabelRuns:
    """The runs of every label but 0 in one array, found in a single pass."""

    def __init__(self, labels: Labels, transposed: bool) -> None:
        from segassay_api._run_kernels import find_runs, joined_runs

        stored = np.ascontiguousarray(np.atleast_2d(labels.T if transposed else labels))
        volume = stored.reshape(len(stored), -1, stored.shape[-1])
        # One read-only type for each width, since numba compiles anew for every type.
        bits = volume.view(f"u{volume.itemsize}")
        bits.setflags(write=False)
        self._table, found = find_runs(bits)
        values = found.view(volume.dtype)
        values = (values != 0).view(np.uint8) if values.dtype == np.bool_ else values
        self._order = np.argsort(values, kind="stable")
        ordered = values[self._order]
        starts = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist()] if len(ordered) else []
        self._spans = dict(zip(ordered[starts].tolist(), pairwise([*starts, len(ordered)]), strict=True))
        self._join = joined_runs

    def of(self, labels: Sequence[int]) -> RunTable:
        """The runs of the union of these labels."""
        parts = [self._order[slice(*self._spans[label])] for label in labels if label in self._spans]
        rows = parts[0] if len(parts) == 1 else np.sort(np.concatenate([self._order[:0], *parts]))
        return self._join(self._table, rows)
