"""Felzenszwalb and Huttenlocher's merging along a spanning tree. Each pixel has an edge for 2 or 4 of `_WAYS`."""

import cv2
import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Image, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins._union_find import find, number_sets

_WAYS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])
# Weights are held as 16-bit square roots, which sort by radix. A large region only grows by tiny rises in weight,
# so the low weights need the finest steps.
_STEPS = 3100
_NO_EDGE = 0xFFFF


def grow_regions(
    image: Image, scale: float, sigma: float, least: int, barriers: Bools | None = None
) -> tuple[Labels, int]:
    """Regions of at least `least` pixels, and their count. No tree grows through `barriers`."""
    height, width, _ = image.shape
    colours = image.astype(np.float32, order="C")
    if sigma:
        cv2.GaussianBlur(colours, (0, 0), sigma, colours)
    ways = _WAYS if barriers is None else _WAYS[:2]  # Diagonal edges would slip through thin barriers.
    weights = _weigh(colours, ways).reshape(-1)
    order, reaches = weights.argsort(kind="stable"), ways @ (width, 1)
    parents, areas = np.arange(height * width, dtype=np.int32), np.ones(height * width, np.int32)
    loose = np.zeros(height * width, np.bool_) if barriers is None else barriers.flatten()
    refused = _grow(order, weights, reaches, float(scale * _STEPS**2), loose, parents, areas)
    _tidy(order[:refused], reaches, least, loose, parents, areas)
    numbers, count = number_sets(parents)
    return numbers.reshape(height, width), count


def contours(grey: Image) -> Bools:
    """Canny's edges, with the upper threshold at the strongest tenth of the gradients."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.4)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_16S, across, 1 - across) for across in (1, 0))
    high = float(np.percentile(np.hypot(dx[::4, ::4], dy[::4, ::4]), 90))
    return np.asarray(cv2.Canny(dx, dy, 0.4 * high, high, L2gradient=True) > 0)


@kernel
def _weigh(colours: NDArray[np.float32], ways: Integers) -> NDArray[np.uint16]:
    height, width, _ = colours.shape
    weights = np.full((height, width, len(ways)), _NO_EDGE, np.uint16)
    for y in range(height):
        for way in range(len(ways) if y + 1 < height else 1):
            down, across = ways[way]
            left, right = max(-across, 0), max(across, 0)
            here, there = colours[y].reshape(-1)[3 * left :], colours[y + down].reshape(-1)[3 * right :]
            row = weights[y].reshape(-1)[len(ways) * left + way :]
            for x in range(width - left - right):
                squares = np.float32(0)
                for channel in range(3):
                    squares += (here[3 * x + channel] - there[3 * x + channel]) ** 2
                row[len(ways) * x] = np.sqrt(np.sqrt(squares)) * np.float32(_STEPS)
    return weights


@kernel(inline="always")
def _ends(edge: int, reaches: Integers) -> tuple[int, int]:
    pixel = edge >> (len(reaches) >> 1)
    return np.uint32(pixel), np.uint32(pixel + reaches[edge & (len(reaches) - 1)])  # type: ignore[return-value]


@kernel(inline="always")
def _join(parents: Labels, areas: Labels, a: int, b: int) -> int:
    """Hang the smaller of two roots under the larger, and return that."""
    swap = (a ^ b) * (areas[np.uint32(a)] < areas[np.uint32(b)])
    kept, gone = np.uint32(a ^ swap), np.uint32(b ^ swap)
    parents[gone] = kept
    areas[kept] += areas[gone]
    return kept  # type: ignore[return-value]


@kernel(error_model="numpy")
def _grow(
    order: Integers, weights: Labels, reaches: Integers, scale: float, barriers: Bools, parents: Labels, areas: Labels
) -> int:
    """Move the edges that were refused to the front of `order`, and return their count."""
    limits = np.full(len(parents), scale, np.float32)
    refused = 0
    for edge in order:
        weight = np.float32(weights[np.uint64(edge)]) ** 2
        if weights[np.uint64(edge)] == _NO_EDGE:
            break
        first, second = _ends(edge, reaches)
        a, b = np.uint32(find(parents, first)), np.uint32(find(parents, second))
        if a == b:
            continue
        if barriers[first] | barriers[second] | (weight > min(limits[a], limits[b])):
            order[refused] = edge
            refused += 1
        else:
            root = _join(parents, areas, a, b)  # type: ignore[arg-type]
            limits[root] = weight + scale / areas[root]
    return refused


@kernel
def _tidy(edges: Integers, reaches: Integers, least: int, loose: Bools, parents: Labels, areas: Labels) -> None:
    """Attach each barrier pixel along its lightest edge, and then each small region."""
    for edge in edges:
        first, second = _ends(edge, reaches)
        if loose[first] != loose[second]:
            _join(parents, areas, find(parents, first), find(parents, second))
            loose[first] = loose[second] = False
    for edge in edges:
        first, second = _ends(edge, reaches)
        a, b = find(parents, first), find(parents, second)
        if a != b and min(areas[a], areas[b]) < least:
            _join(parents, areas, a, b)
