"""The clean-up that follows a segmentation: small regions join their neighbour of nearest colour."""

import numpy as np

from segassay_api import Floats, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._regions import find, number_sets, renumber

_NONE = -1


def merge_small(labels: Labels, sums: Floats, least: int) -> Labels:
    """Merge regions under `least` pixels, smallest first. Return the new number of each old region.

    `sums` is as from `region_sums`. Both it and `labels` are overwritten.
    """
    parents = _merge(sums, *_neighbours(labels, sums[:, 3] < least), min(least, labels.size))
    numbers, _ = number_sets(parents)
    renumber(labels, numbers)
    return numbers


@kernel
def _neighbours(labels: Labels, small: Labels) -> tuple[Labels, Labels]:
    """Chain the neighbours of each small region, with repeats. Return the heads, and rows of neighbour and next."""
    height, width = labels.shape
    first, links = np.full(len(small), _NONE, np.int32), np.empty((4 * height * width, 2), np.int32)
    used = 0
    for y in range(height):
        row, below = labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):
            for other in (row[min(x + 1, width - 1)], below[x]):
                if other != row[x]:
                    for a, b in ((row[x], other), (other, row[x])):
                        if small[a]:
                            links[used, 0], links[used, 1], first[a] = b, first[a], used
                            used += 1
    return first, links


@kernel(error_model="numpy")
def _merge(sums: Floats, first: Labels, links: Labels, least: int) -> Labels:
    """A region at least doubles whenever its chain is walked, so the time is n log `least` at worst."""
    count = len(sums)
    parents = np.arange(count, dtype=np.int32)
    waiting, queue = np.full(least, _NONE, np.int32), np.empty((2 * count, 2), np.int32)  # One stack for each area.
    queued = 0
    for region in range(count):
        area = int(sums[region, 3])
        if area < least:
            queue[queued, 0], queue[queued, 1], waiting[area] = region, waiting[area], queued
            queued += 1
    for area in range(1, least):
        entry = waiting[area]
        while entry != _NONE:
            region, entry = queue[entry, 0], queue[entry, 1]
            if sums[region, 3] != area:
                continue
            nearest, gap, link, head, tail = region, np.inf, first[region], _NONE, _NONE
            while link != _NONE:
                other, after = find(parents, links[link, 0]), links[link, 1]
                if other != region:
                    distance = 0.0
                    for channel in range(3):
                        distance += (sums[other, channel] / sums[other, 3] - sums[region, channel] / area) ** 2
                    if distance < gap:
                        nearest, gap = other, distance
                    tail = link if head == _NONE else tail
                    links[link, 1], head = head, link
                link = after
            parents[region] = nearest
            for column in range(4):
                sums[nearest, column] += sums[region, column]
            grown = int(sums[nearest, 3])
            if grown < least:
                links[tail, 1], first[nearest] = first[nearest], head
                queue[queued, 0], queue[queued, 1], waiting[grown] = nearest, waiting[grown], queued
                queued += 1
    return parents
