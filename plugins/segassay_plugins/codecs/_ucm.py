"""Berkeley's ultrametric contour maps, read as hierarchies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Hierarchy, InputError, Integers
from segassay_api.jit import kernel
from segassay_plugins._union_find import find, unite


def from_ucm(ucm2: NDArray[Any], source: object = "The array") -> Hierarchy:
    """The hierarchy whose cut at t has the 8-connected components of `ucm2 <= t` as its regions.

    Pixel [y, x] sits at [2y + 1, 2x + 1]. Cells with one even index are cracks, and those with two are corners.
    """
    _check(ucm2, source)
    grid = np.ascontiguousarray(ucm2, np.float64)
    leaves, first, second, strengths = _leaves_and_cracks(grid)
    order = np.argsort(strengths, kind="stable")
    parents, altitudes = _merge(int(leaves.max()) + 1, first[order], second[order], strengths[order])
    return Hierarchy(leaves, parents, altitudes, contours=grid[2::2, 2::2].copy())


def _check(ucm2: NDArray[Any], source: object) -> None:
    if ucm2.ndim != 2 or any(side < 3 or side % 2 == 0 for side in ucm2.shape):
        raise InputError(
            f"{source} has shape {ucm2.shape}, but a ucm2 is (2H + 1) x (2W + 1) for an image of H x W. "
            "Save the double-size map, or score an image-size one as a soft boundary map (--soft)."
        )
    if ucm2.dtype.kind not in "biuf" or not (ucm2.min() >= 0 and ucm2.max() <= 1):
        raise InputError(f"{source} is no ucm2: its values must be numbers from 0 to 1. Rescale them.")
    if ucm2[1::2, 1::2].any():
        raise InputError(
            f"{source} is no ucm2: it has contours on the pixels themselves, at odd rows and columns. "
            "Save the double-size map, or score this one as a soft boundary map (--soft)."
        )


@kernel
def _leaves_and_cracks(grid: Floats) -> tuple[NDArray[np.int32], Integers, Integers, Floats]:
    """Number the regions at 0. For each crack between two of them, give both regions and its strength."""
    height, width = grid.shape[0] // 2, grid.shape[1] // 2
    links = np.arange(height * width)
    first, second = np.empty(2 * len(links), np.int64), np.empty(2 * len(links), np.int64)
    strengths = np.empty(2 * len(links))
    cracks = 0
    for y in range(height):
        for x in range(width):
            for down in range(2):
                right = 1 - down
                if y + down == height or x + right == width:
                    continue
                row, column = 2 * y + 1 + down, 2 * x + 1 + right
                # With 8 neighbours, a region also leaks through the corner at either end of a crack.
                strength = min(grid[row, column], grid[row - right, column - down], grid[row + right, column + down])
                pixel, neighbour = y * width + x, (y + down) * width + x + right
                if strength > 0:
                    first[cracks], second[cracks], strengths[cracks] = pixel, neighbour, strength
                    cracks += 1
                else:
                    unite(links, pixel, neighbour)
    leaves = np.empty(len(links), np.int32)
    count = 0
    for pixel in range(len(links)):
        if links[pixel] == pixel:
            leaves[pixel] = count
            count += 1
        else:
            leaves[pixel] = leaves[links[pixel]]  # Links point backwards, so that one is numbered already.
    for crack in range(cracks):
        first[crack], second[crack] = leaves[first[crack]], leaves[second[crack]]
    return leaves.reshape(height, width), first[:cracks], second[:cracks], strengths[:cracks]


@kernel
def _merge(leaf_count: int, first: Integers, second: Integers, strengths: Floats) -> tuple[Integers, Floats]:
    """Kruskal's algorithm on cracks sorted by strength: the parent and the altitude of each node."""
    parents, links = np.arange(2 * leaf_count - 1), np.arange(2 * leaf_count - 1)
    altitudes = np.zeros(len(parents))
    node = leaf_count
    for crack in range(len(strengths)):
        a, b = find(links, first[crack]), find(links, second[crack])
        if a != b:
            parents[a] = parents[b] = links[a] = links[b] = node
            altitudes[node] = strengths[crack]
            node += 1
    return parents, altitudes
