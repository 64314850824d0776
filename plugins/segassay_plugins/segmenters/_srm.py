"""The kernels of statistical region merging. An edge is 2 * pixel, plus 1 if it leads down and not right."""

import math

import numpy as np

from segassay_api import Floats, Image, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._colour import read_only
from segassay_plugins.segmenters._regions import find, number_sets, region_sums


def merge_statistically(image: Image, q: float) -> tuple[Labels, Floats]:
    """Return the regions, and their colour sums and areas."""
    image = read_only(image)
    numbers, count = number_sets(_merge(image, _sorted_edges(image), float(q)))
    labels = numbers.reshape(image.shape[:2])
    return labels, region_sums(labels, count, image)


@kernel
def _sorted_edges(image: Image) -> Labels:
    height, width, _ = image.shape
    weights = np.full(2 * height * width, 256, np.int16)
    for y in range(height):
        for x in range(width):
            for down in range(2):
                if x + 1 - down < width and y + down < height:
                    weight = 0
                    for c in range(3):
                        weight = max(weight, abs(np.int64(image[y, x, c]) - np.int64(image[y + down, x + 1 - down, c])))
                    weights[2 * (y * width + x) + down] = weight
    starts = np.zeros(258, np.int64)
    for weight in weights:
        starts[weight + 1] += 1
    starts = starts.cumsum()
    edges = np.empty(len(weights), np.uint32)
    for edge in range(len(weights)):
        edges[starts[weights[edge]]] = edge
        starts[weights[edge]] += 1
    return edges[: starts[255]]


@kernel(error_model="numpy")
def _merge(image: Image, edges: Labels, q: float) -> Labels:
    height, width, _ = image.shape
    size = height * width
    parents = np.arange(size, dtype=np.int32)
    sums = np.ones((size, 4))
    sums[:, :3] = image.reshape(size, 3)
    doubt = math.log(6.0 * size * size)
    for edge in edges:
        a, b = find(parents, edge >> 1), find(parents, (edge >> 1) + (width if edge & 1 else 1))
        if a != b:
            m, n = sums[a, 3], sums[b, 3]
            bound = (min(m, 256) * math.log(1 + m) + doubt) / m + (min(n, 256) * math.log(1 + n) + doubt) / n
            gap = 0.0
            for c in range(3):
                gap = max(gap, (sums[a, c] / m - sums[b, c] / n) ** 2)
            if gap <= bound * 32768 / q:
                a, b = (a, b) if m >= n else (b, a)
                parents[b] = a
                for c in range(4):
                    sums[a, c] += sums[b, c]
    return parents
