"""Regions of one colour mode, continued from the frame before."""

import numpy as np
from scipy.spatial import KDTree

from segassay_api import Bools, Contingency, Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.regions import adjacency, components
from segassay_plugins.segmenters._mean_shift.colour_modes import STEP, Histogram
from segassay_plugins.segmenters._video.motion import carry, cut, track
from segassay_plugins.segmenters._video.partition import Frame, Partition, regroup, winners

_MARGIN = 5 / STEP  # By how much another mode must be nearer before a pixel leaves its region's.


def follow(
    old: Partition, old_modes: Floats, frame: Frame, histogram: Histogram, modes: Floats, least: int
) -> tuple[Partition, Integers, Labels]:
    """Move the `old` regions, each of which has a row of `old_modes`, onto `frame`.

    Return the regions, their ancestors or -1, and each pixel's class.
    """
    pieces = cut(old)
    landed = np.append(pieces.within(old), np.int32(-1)).take(carry(pieces, frame, track(old.frame, frame)))
    classes = histogram.classify(modes)
    same = frame.luv == old.frame.luv
    still = same[..., 0] & same[..., 1] & same[..., 2] & (landed == old.labels)
    stays = _stay(histogram.bins, histogram.points, modes, landed, still, KDTree(modes).query(old_modes)[1], classes)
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
def _stay(
    bins: Labels, points: Integers, modes: Floats, landed: Labels, still: Bools, held: Integers, classes: Labels
) -> Bools:
    """Which pixels stay in the region that landed on them, as the `still` ones do. They get its `held` class."""
    stays = np.zeros(bins.shape, np.bool_)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            if landed[y, x] < 0:
                continue
            old, new = held[landed[y, x]], classes[y, x]
            to_old = to_new = 0.0
            if old != new and not still[y, x]:
                for axis in range(3):
                    to_old += (points[bins[y, x], axis] - modes[old, axis]) ** 2
                    to_new += (points[bins[y, x], axis] - modes[new, axis]) ** 2
            if np.sqrt(to_old) <= np.sqrt(to_new) + _MARGIN:
                stays[y, x], classes[y, x] = True, old
    return stays
