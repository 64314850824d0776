"""Regions of one colour mode: found afresh in a still image, or continued from the frame before."""

import numpy as np

from segassay_api import Bools, Contingency, Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._colour_modes import STEP, Histogram
from segassay_plugins.segmenters._partition import Frame, Partition, regroup, winners
from segassay_plugins.segmenters._region_graph import RegionGraph
from segassay_plugins.segmenters._regions import adjacency, components, region_sums

_MARGIN = 5 / STEP  # By how much another mode must be nearer before a pixel leaves its region's.


def connect(frame: Frame, classes: Labels, least: int) -> Partition:
    labels, count = components(classes)
    graph = RegionGraph(labels, region_sums(labels, count, frame.luv))
    graph.merge_small(least)
    labels = graph.finish()
    return Partition(frame, labels, int(labels.max()) + 1)


def majority(regions: Partition, classes: Labels) -> Integers:
    """The class of most of each region's pixels."""
    return winners(Contingency.count(regions.labels, classes), np.zeros(regions.count))


def follow(
    old: Partition, old_modes: Floats, frame: Frame, histogram: Histogram, modes: Floats, least: int
) -> tuple[Partition, Integers, Labels]:
    """Move the `old` regions, each of which has a row of `old_modes`, onto `frame`.

    Return the regions, their ancestors or -1, and each pixel's class.
    """
    from scipy.spatial import KDTree

    from segassay_plugins.segmenters._motion import Pieces, carry, track

    pieces = Pieces.cut(old)
    landed = np.append(pieces.regions, np.int32(-1)).take(carry(pieces.parts, frame, track(old.frame, frame)))
    classes = histogram.classify(modes)
    stays = _stay(histogram.bins, histogram.points, modes, landed, KDTree(modes).query(old_modes)[1], classes)
    parts = Partition(frame, *components(np.where(stays, ~landed, classes)))
    ancestors, part_classes = np.empty((2, parts.count), np.int64)
    ancestors[parts.labels], part_classes[parts.labels] = np.where(stays, landed, -1), classes
    # A part that changed class joins a region of that class beside it. A small one with none stays where it was.
    adopted = _adopt(parts, ancestors, part_classes)
    beneath = winners(Contingency.count(parts.labels, landed, ignore=-1), np.zeros(parts.count))
    ancestors = np.select([ancestors >= 0, adopted >= 0, parts.sums[:, 3] < least], [ancestors, adopted, beneath], -1)
    return *regroup(parts, ancestors, least), classes


def _adopt(parts: Partition, ancestors: Integers, classes: Integers) -> Integers:
    """For each part, the ancestor of the neighbours in its class with which it shares the longest border."""
    pairs, borders = adjacency(parts.labels, parts.count)
    part, other = np.vstack([pairs, pairs[:, ::-1]]).T
    kept = (ancestors[other] >= 0) & (classes[part] == classes[other])
    lengths = np.tile(borders[:, 0].astype(np.int64), 2)
    return winners(Contingency(part[kept], ancestors[other[kept]], lengths[kept]), np.zeros(parts.count))


@kernel
def _stay(bins: Labels, points: Integers, modes: Floats, landed: Labels, held: Integers, classes: Labels) -> Bools:
    """Which pixels stay in the region that landed on them. Those get the class that it has `held`."""
    stays = np.zeros(bins.shape, np.bool_)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            if landed[y, x] < 0:
                continue
            old, new = held[landed[y, x]], classes[y, x]
            to_old = to_new = 0.0
            if old != new:
                for axis in range(3):
                    to_old += (points[bins[y, x], axis] - modes[old, axis]) ** 2
                    to_new += (points[bins[y, x], axis] - modes[new, axis]) ** 2
            if np.sqrt(to_old) <= np.sqrt(to_new) + _MARGIN:
                stays[y, x], classes[y, x] = True, old
    return stays
