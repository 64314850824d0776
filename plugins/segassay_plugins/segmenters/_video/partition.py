"""The regions of one frame of a video, and the ids that they hand on to the next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Contingency, Floats, Image, Integers, Labels
from segassay_plugins.segmenters._common.colour import to_luv
from segassay_plugins.segmenters._common.region_graph import RegionGraph
from segassay_plugins.segmenters._common.regions import components, region_sums, renumber

_TENURE = 4  # How far below the least size a known region may shrink. Without it, regions near that size flicker.


class Frame:
    """What segmenting needs of one frame. It is a copy, since a decoder may reuse its buffer."""

    def __init__(self, image: Image) -> None:
        self.luv: NDArray[np.float32] = to_luv(image)

    @cached_property
    def grey(self) -> Image:
        """The frame's lightness, as bytes."""
        return (self.luv[..., 0] * np.float32(2.55)).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class Partition:
    """The regions of one frame."""

    frame: Frame
    labels: Labels
    """int32, using every number below `count`."""
    count: int

    @cached_property
    def sums(self) -> Floats:
        """For each region, the sums of its L*, u* and v*, then its area."""
        return region_sums(self.labels, self.count, self.frame.luv)

    @cached_property
    def colours(self) -> Floats:
        """Each region's mean L*u*v* colour."""
        return self.sums[:, :3] / self.sums[:, 3:]

    def within(self, coarser: "Partition") -> Labels:
        """For each region, the one of `coarser` that holds it."""
        owners = np.empty(self.count, np.int32)
        owners[self.labels] = coarser.labels
        return owners


def winners(votes: Contingency, needed: NDArray[Any]) -> Integers:
    """For each row label, the first column label with most votes if it has more than `needed`, or else -1."""
    chosen = np.full(len(needed), -1)
    won = np.flatnonzero((votes.counts == votes.row_max[votes.rows]) & (votes.counts > needed[votes.predicted]))
    rows, firsts = np.unique(votes.predicted[won], return_index=True)
    chosen[rows] = votes.true[won[firsts]]
    return chosen


def majority(regions: Partition, classes: Labels) -> Integers:
    """The class of most of each region's pixels."""
    return winners(Contingency.count(regions.labels, classes), np.zeros(regions.count))


def connect(frame: Frame, classes: Labels, least: int) -> Partition:
    """The connected areas of one class, with those under `least` pixels merged."""
    labels, count = components(classes)
    graph = RegionGraph(labels, region_sums(labels, count, frame.luv))
    graph.merge_small(least)
    labels = graph.finish()
    return Partition(frame, labels, int(labels.max()) + 1)


def regroup(parts: Partition, ancestors: Integers, least: int) -> tuple[Partition, Integers]:
    """Unite the parts of one ancestor and merge small regions. Return the regions, and their ancestors or -1."""
    keys, groups = np.unique(np.where(ancestors >= 0, ancestors, -1 - np.arange(parts.count)), return_inverse=True)
    labels = parts.labels.copy()
    renumber(labels, groups.astype(np.int32))
    sums = np.stack([np.bincount(groups, column) for column in parts.sums.T], axis=1).astype(np.float64)
    sums[keys >= 0] *= _TENURE
    graph = RegionGraph(labels, sums)
    graph.merge_small(least)
    labels = graph.finish()
    regions = Partition(parts.frame, labels, int(labels.max()) + 1)
    shares = Contingency.count(labels, parts.labels)
    votes = Contingency(shares.predicted, groups[shares.true], shares.counts)
    return regions, np.maximum(keys[winners(votes, np.zeros(regions.count))], -1)


class Ids:
    """The lasting id of each current region. No id is given out twice."""

    def __init__(self) -> None:
        self._current: Labels = np.empty(0, np.int32)
        self._used = 0

    def restart(self, count: int) -> None:
        """Give each of `count` regions an id that has never been used."""
        self._current = np.arange(self._used, self._used + count, dtype=np.int32)
        self._used += count

    def inherit(self, ancestors: Integers) -> None:
        """Give each region the id of its ancestor in the last frame, or a new id where that is -1."""
        self._current, new = self._current[ancestors], np.flatnonzero(ancestors < 0)
        self._current[new] = self._used + np.arange(len(new))
        self._used += len(new)

    def paint(self, labels: Labels) -> Labels:
        """Return a copy of `labels` with each region's number replaced by its id."""
        painted = labels.astype(np.int32)
        renumber(painted, self._current)
        return painted
