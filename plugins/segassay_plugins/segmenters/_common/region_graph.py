"""Regions that merge in sweeps, and the clean-up of small ones. After each sweep the graph is packed anew."""

import numpy as np

from segassay_api import Floats, Labels
from segassay_api.jit import kernel
from segassay_plugins._union_find import find, number_sets
from segassay_plugins.segmenters._common.regions import cracks, distinct_pairs, renumber

_END = np.uint32(0xFFFFFFFF)


class RegionGraph:
    """Neighbouring regions that merge. It takes over `labels` and their `region_sums`, and keeps their order."""

    def __init__(self, labels: Labels, sums: Floats) -> None:
        self._labels, self._sums = labels, sums
        self._numbers = np.arange(len(sums), dtype=np.int32)
        self._pairs = cracks(labels)
        renumber(self._pairs, labels.reshape(-1))

    def fuse(self, reach: float) -> bool:
        """Join at once all neighbours whose mean colours are nearer than `reach`. Tell whether there were any."""
        parents = np.arange(len(self._sums), dtype=np.int32)
        joined = _fuse(self._pairs, self._sums, float(reach), parents)
        if joined:
            self._pack(parents)
        return joined

    def merge_small(self, least: int) -> None:
        """Join each region under `least` pixels to its neighbour of nearest mean colour, smallest first."""
        # A union is at least twice the smallest area, so one sweep can settle all areas below that. The graph
        # shrinks geometrically, and the time is linear.
        while (smallest := int(self._sums[:, 3].min())) < min(least, self._labels.size):
            limit = min(2 * smallest, least)
            if len(self._pairs) > 6 * len(self._sums):  # Twice what a planar graph has without repeats.
                self._pairs, _ = distinct_pairs(self._pairs, len(self._sums))
            parents = np.arange(len(self._sums), dtype=np.int32)
            chains = np.full(len(self._sums), _END), np.empty(self._pairs.size, np.uint32)
            _join_nearest(self._pairs.reshape(-1), *chains, self._sums, _by_area(self._sums, limit), limit, parents)
            del chains
            self._pack(parents)

    def finish(self) -> Labels:
        """The pixels' labels after all merges."""
        renumber(self._labels, self._numbers)
        return self._labels

    def _pack(self, parents: Labels) -> None:
        numbers, count = number_sets(parents)
        self._pairs = self._pairs[: _pack(self._pairs, self._sums, parents, numbers)]
        self._sums = self._sums[:count]
        renumber(self._numbers, numbers)


def _by_area(sums: Floats, limit: int) -> Labels:
    due = np.flatnonzero(sums[:, 3] < limit)
    areas = sums[due, 3].astype(np.min_scalar_type(limit))  # Short keys sort by radix.
    order: Labels = areas.argsort(kind="stable")
    return due[order]


@kernel(inline="always")
def _join(sums: Floats, parents: Labels, a: int, b: int) -> None:
    kept, gone = np.uint32(min(a, b)), np.uint32(max(a, b))
    parents[gone] = kept
    for column in range(4):
        sums[kept, column] += sums[gone, column]


@kernel(inline="always")
def _squared_gap(sums: Floats, first: int, second: int) -> float:
    a, b, gap = np.uint32(first), np.uint32(second), 0.0
    for channel in range(3):
        difference = sums[a, channel] * sums[b, 3] - sums[b, channel] * sums[a, 3]
        gap += difference * difference
    areas = sums[a, 3] * sums[b, 3]
    return gap / (areas * areas)  # type: ignore[no-any-return]


@kernel(error_model="numpy")
def _fuse(pairs: Labels, sums: Floats, reach: float, parents: Labels) -> bool:
    near, found = np.empty(len(pairs), np.uint32), 0
    for pair in range(len(pairs)):
        near[found] = pair
        found += _squared_gap(sums, pairs[pair, 0], pairs[pair, 1]) < reach * reach
    for pair in near[:found]:
        a, b = find(parents, pairs[pair, 0]), find(parents, pairs[pair, 1])
        if a != b:
            _join(sums, parents, a, b)
    return found > 0


@kernel(error_model="numpy")
def _join_nearest(
    sides: Labels, first: Labels, following: Labels, sums: Floats, due: Labels, limit: int, parents: Labels
) -> None:
    """Chain each region's sides of the pairs, then merge those of `due` that have not grown."""
    for index in range(len(sides)):
        following[index], first[np.uint32(sides[index])] = first[np.uint32(sides[index])], index
    for region in due:
        if parents[region] != region or sums[region, 3] >= limit:
            continue
        nearest, least_gap, side = region, np.inf, first[region]
        while side != _END:
            other = find(parents, sides[np.uint32(side ^ 1)])
            gap = _squared_gap(sums, region, other)
            nearer = (gap < least_gap) | ((gap == least_gap) & (other < nearest))
            nearest, least_gap = nearest + nearer * (other - nearest), min(gap, least_gap)
            side = following[side]
        _join(sums, parents, region, nearest)


@kernel
def _pack(pairs: Labels, sums: Floats, parents: Labels, numbers: Labels) -> int:
    """Move the roots' sums and the pairs that are still apart to the front. Return the count of those pairs."""
    kept = 0
    for region in range(len(sums)):
        for column in range(4):
            sums[np.uint32(kept), column] = sums[region, column]
        kept += parents[region] == region
    kept = 0
    for pair in range(len(pairs)):
        a, b = numbers[np.uint32(pairs[pair, 0])], numbers[np.uint32(pairs[pair, 1])]
        pairs[np.uint32(kept), 0], pairs[np.uint32(kept), 1] = a, b
        kept += a != b
    return kept
