"""The DominantColor descriptor of each region."""

import numpy as np

from segassay_api import Image, Integers
from segassay_api.jit import kernel
from segassay_plugins.codecs._mpeg7.regions import Regions

_MOST = 8
_NEAR = 48
"""Colours closer than this in RGB are one."""
_BLANKS = [
    '<VisualDescriptor xsi:type="DominantColorType"><SpatialCoherency>0</SpatialCoherency>'
    f"{'<Value><Percentage>%d</Percentage><Index>%d %d %d</Index></Value>' * count}</VisualDescriptor>"
    for count in range(_MOST + 1)
]


def descriptors(regions: Regions, image: Image) -> list[str]:
    """Each region's VisualDescriptor element: up to eight colours with their shares, the commonest first."""
    order = regions.order
    bounds = np.append(regions.firsts, len(order))
    sums = np.zeros((len(regions.firsts), _MOST, 4), np.int64)
    cells, used = np.zeros((512, 4), np.int64), np.empty(512, np.int64)
    _cluster(
        np.array(image, order="C").reshape(-1), regions.starts[order], regions.lengths[order], bounds, cells, used, sums
    )
    mixed = np.flatnonzero(sums[:, 1, 0])
    sums[mixed] = sums[mixed[:, None], np.argsort(-sums[mixed, :, 0], axis=1, kind="stable")]
    # Five bits for each, as in the reference software.
    shares = (31.9999 * sums[..., 0] / sums[..., 0].sum(axis=1, keepdims=True)).astype(np.int64)
    kept = sums[shares > 0]
    numbers = np.column_stack([shares[shares > 0], kept[:, 1:] // kept[:, :1] >> 3])
    blanks = "\n".join(_BLANKS[count] for count in np.count_nonzero(shares, axis=1).tolist())
    return (blanks % tuple(numbers.ravel().tolist())).split("\n")


@kernel
def _cluster(
    samples: Image,
    starts: Integers,
    lengths: Integers,
    bounds: Integers,
    cells: Integers,
    used: Integers,
    sums: Integers,
) -> None:
    """Count each region's pixels in 512 cells of RGB, and gather the cells into clusters, the fullest first.

    A row of `cells` or `sums` holds a number of pixels, and the totals of their red, green and blue.
    """
    for region in range(len(sums)):
        count = 0
        for run in range(bounds[region], bounds[region + 1]):
            line = samples[3 * starts[run] : 3 * (starts[run] + lengths[run])]
            for pixel in range(lengths[run]):
                red, green, blue = line[3 * pixel], line[3 * pixel + 1], line[3 * pixel + 2]
                cell = (red >> 5) * 64 + (green >> 5) * 8 + (blue >> 5)
                if not cells[cell, 0]:
                    used[count] = cell
                    count += 1
                cells[cell, 0] += 1
                cells[cell, 1] += red
                cells[cell, 2] += green
                cells[cell, 3] += blue
        before = 0
        for left in range(count, 0, -1):
            fullest = most = 0
            for index in range(left):
                if cells[used[index], 0] > most:
                    fullest, most = index, cells[used[index], 0]
                    if most == before:  # None is fuller than the last one was.
                        break
            before = most
            _join(cells[used[fullest]], sums[region])
            used[fullest] = used[left - 1]


@kernel
def _join(cell: Integers, clusters: Integers) -> None:
    """Empty a cell into the nearest cluster, or into a new one if none is near and there is room."""
    nearest, least = 0, np.inf
    for index in range(_MOST):
        distance = 0.0 if clusters[index, 0] else float(_NEAR**2)
        for channel in range(1, 4 if clusters[index, 0] else 1):
            distance += (cell[channel] / cell[0] - clusters[index, channel] / clusters[index, 0]) ** 2
        if distance < least:
            nearest, least = index, distance
    for column in range(4):
        clusters[nearest, column] += cell[column]
        cell[column] = 0
