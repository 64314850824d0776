"""Connected components and region adjacency, on int32 labels that count from 0 in raster order.

Arrays are made outside the kernels: NumPy asks for huge pages, and numba takes long to compile an allocation.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins._union_find import number_sets, unite


def renumber(labels: Labels, numbers: Labels) -> None:
    """Replace each label by its entry in `numbers`, in place."""
    assert labels.flags.c_contiguous
    _renumber(labels.reshape(-1), numbers)


@kernel
def _renumber(flat: Labels, numbers: Labels) -> None:
    for pixel in range(len(flat)):
        flat[pixel] = numbers[np.uint32(flat[pixel])]


def components(values: Labels) -> tuple[Labels, int]:
    """Label the 4-connected areas of one value. Return their count too."""
    labels, parents = np.empty(values.shape, np.int32), np.empty(values.size, np.int32)
    numbers, count = number_sets(parents[: _link_runs(values, labels, parents)])
    renumber(labels, numbers)
    return labels, count


@kernel
def _link_runs(values: Labels, labels: Labels, parents: Labels) -> int:
    """Label each run of one value in a row, and unite those that touch. Return the count of runs."""
    height, width = values.shape
    runs = 0
    for y in range(height):
        row, above = values[y], values[y - 1]
        for x in range(width):
            parents[runs] = runs
            runs += x == 0 or row[x] != row[x - 1]
            labels[y, x] = runs - 1
        for x in range(width if y else 0):
            if (row[x] == above[x]) & ((x == 0) | (row[x] != row[x - 1]) | (above[x] != above[x - 1])):
                unite(parents, labels[y, x], labels[y - 1, x])
    return runs


def region_sums(labels: Labels, count: int, colours: NDArray[Any]) -> Floats:
    """For each region, the sums of its three colour channels, then its area."""
    sums = np.zeros((count, 4))
    _add_up(labels, colours, sums)
    return sums


@kernel
def _add_up(labels: Labels, colours: NDArray[Any], sums: Floats) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            region = np.uint32(labels[y, x])
            for channel in range(3):
                sums[region, channel] += colours[y, x, channel]
            sums[region, 3] += 1


@kernel
def centres(labels: Labels, count: int) -> Floats:
    """The mean row and column of each region."""
    places, areas = np.zeros((count, 2)), np.zeros(count)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            places[label, 0] += y
            places[label, 1] += x
            areas[label] += 1
    for row in range(count):
        places[row, 0] /= areas[row]
        places[row, 1] /= areas[row]
    return places


def frame_lengths(labels: Labels, count: int) -> Integers:
    """How much of the image's frame each region holds."""
    return np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=count)


def cracks(labels: Labels) -> Labels:
    """Rows of two flat indices: every pair of 4-neighbours with different labels."""
    pairs = np.empty((2 * labels.size, 2), np.int32)  # Pages that stay untouched take no memory.
    return pairs[: _list_cracks(labels, pairs)]


@kernel
def _list_cracks(labels: Labels, pairs: Labels) -> int:
    height, width = labels.shape
    used = 0
    for y in range(height):
        row, below = labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):
            pixel = y * width + x
            pairs[used, 0], pairs[used, 1] = pixel, pixel + 1
            used += row[x] != row[min(x + 1, width - 1)]
            pairs[used, 0], pairs[used, 1] = pixel, pixel + width
            used += row[x] != below[x]
    return used


def adjacency(labels: Labels, count: int) -> tuple[Labels, Floats]:
    """The pairs of regions that touch, lower label first, and the lengths of their borders as a column."""
    pairs, links = distinct_pairs(labels.take(cracks(labels)), count)
    return pairs, np.bincount(links).astype(np.float64).reshape(-1, 1)


def distinct_pairs(sides: Labels, count: int) -> tuple[Labels, Labels]:
    """The distinct unordered pairs among rows of two labels, and which of them each row is."""
    pairs, links = np.empty((len(sides), 2), np.int32), np.empty(len(sides), np.int32)
    first, latest = np.full((2, count), -1, np.int32)
    return pairs[: _list_distinct(sides, first, latest, pairs, links)], links


@kernel
def _list_distinct(sides: Labels, first: Labels, latest: Labels, pairs: Labels, links: Labels) -> int:
    """Chain the rows of each lower label from `first` through `links`, and then follow each chain."""
    for row in range(len(sides)):
        low = min(sides[row, 0], sides[row, 1])
        links[row], first[low] = first[low], row
    used = 0
    for low in range(len(first)):
        row, start = first[low], used
        while row >= 0:
            high = sides[row, 0] + sides[row, 1] - low
            if latest[high] < start:
                pairs[used, 0], pairs[used, 1], latest[high] = low, high, used
                used += 1
            links[row], row = latest[high], links[row]
    return used
