"""The kernels of statistical region merging. An edge is 2 * pixel, plus 1 if it leads down and not right.

The kernels allocate nothing, which makes them quicker to compile and lets NumPy ask for huge pages.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

from segassay_api import Floats, Image, Labels
from segassay_api.jit import kernel
from segassay_plugins._union_find import find, number_sets
from segassay_plugins.segmenters._common.colour import read_only

_TABULATED = 1024
_CLIMB = 3
_BATCH = 128
_CACHED_PIXELS = 2**18
"""The arrays of a larger image do not fit the processor's cache."""
_AHEAD = 64
"""Fetching from memory takes no longer than the work on this many edges."""


def merge_statistically(image: Image, q: float) -> tuple[Labels, Floats]:
    """Return the regions, and their colour sums and areas, laid out as by `region_sums`."""
    height, width, _ = image.shape
    size, values = height * width, read_only(image).reshape(-1)
    edges, parents = _sorted_edges(values, width), np.arange(size, dtype=np.int32)
    is_grey = _is_grey(values)
    sums = np.empty((size, 2 if is_grey else 4), np.uint32 if 255 * size < 2**32 else np.uint64)
    _merge(values, width, edges, float(q), parents, sums, np.zeros(_TABULATED + 1), np.empty((_BATCH, 2), np.uint32))
    del edges
    roots = np.flatnonzero(parents == np.arange(size, dtype=np.int32))
    labels, count = number_sets(parents)
    gathered = np.empty((count, 4))
    gathered[labels[roots]] = sums[roots][:, [1, 1, 1, 0] if is_grey else [1, 2, 3, 0]]
    return labels.reshape(height, width), gathered


@kernel
def _is_grey(values: Image) -> bool:
    for start in range(0, len(values), 3072):
        block, differences = values[start : start + 3072], 0
        for pixel in range(len(block) // 3):
            differences |= (block[3 * pixel] ^ block[3 * pixel + 1]) | (block[3 * pixel] ^ block[3 * pixel + 2])
        if differences:
            return False
    return True


def _sorted_edges(values: Image, width: int) -> Labels:
    """All edges by rising weight, ties in raster order."""
    size = len(values) // 3
    right, down = np.empty(size, np.uint8), np.empty(size - width, np.uint8)
    _weigh(values, values[3:], right)
    _weigh(values, values[3 * width :], down)
    edges, counts = np.empty(2 * size - size // width - width, np.uint32), np.zeros(256, np.uint32)
    _place_edges(right, down, width, counts, edges, True)
    _place_edges(right, down, width, counts.cumsum(dtype=np.uint32) - counts, edges, False)
    return edges


@kernel
def _weigh(here: Image, there: Image, weights: Image) -> None:
    """The largest difference over the channels, for as many pixels as `there` has."""
    for pixel in range(len(there) // 3):
        weight = np.uint8(0)
        for channel in range(3):
            a, b = here[3 * pixel + channel], there[3 * pixel + channel]
            weight = max(weight, np.uint8(max(a, b) - min(a, b)))
        weights[pixel] = weight


@kernel
def _place_edges(right: Image, down: Image, width: int, places: Labels, edges: Labels, only_count: bool) -> None:
    """One pass of a counting sort. `places` holds where the next edge of each weight goes."""
    for start in range(0, len(right), width):
        for x in range(width):
            pixel = np.uint32(start + x)
            if x + 1 < width:
                if not only_count:
                    edges[places[right[pixel]]] = 2 * pixel
                places[right[pixel]] += 1
            if start < len(down):
                if not only_count:
                    edges[places[down[pixel]]] = 2 * pixel + 1
                places[down[pixel]] += 1


@kernel(error_model="numpy")
def _bound(area: float, size: int, q: float) -> float:
    """b(R)² for a region of `area` pixels in an image of `size`."""
    return 256**2 / (2 * q * area) * (min(256.0, area) * math.log(1 + area) + math.log(6.0 * size * size))


@kernel(error_model="numpy")
def _merge(
    values: Image, width: int, edges: Labels, q: float, parents: Labels, sums: Labels, enough: Floats, pending: Labels
) -> None:
    """Build the forest. A root's row of `sums` is its area, then the sums of one channel or of three."""
    size, colour = len(parents), sums.shape[1] > 2
    for pixel in range(size):
        sums[pixel, 0], sums[pixel, 1] = 1, values[3 * pixel]
        if colour:
            sums[pixel, 2], sums[pixel, 3] = values[3 * pixel + 1], values[3 * pixel + 2]
    # The smaller region's bound alone settles nearly every merge, without a logarithm.
    for area in range(1, _TABULATED):
        enough[area] = math.sqrt(_bound(float(area), size, q)) * area
    for start in range(0, len(edges), _BATCH):
        for index in range(_sift(edges, start, width, parents, sums, pending)):
            a, b = np.uint32(find(parents, pending[index, 0])), np.uint32(find(parents, pending[index, 1]))
            if a == b:
                continue
            swap = (a ^ b) * (sums[a, 0] < sums[b, 0])
            a, b = np.uint32(a ^ swap), np.uint32(b ^ swap)
            m, n = float(sums[a, 0]), float(sums[b, 0])
            gap = abs(sums[a, 1] * n - sums[b, 1] * m)  # The difference of the means, times both areas.
            if colour:
                gap = max(gap, max(abs(sums[a, 2] * n - sums[b, 2] * m), abs(sums[a, 3] * n - sums[b, 3] * m)))
            if gap > enough[min(sums[b, 0], np.uint32(_TABULATED))] * m:
                difference = gap / (m * n)
                if difference * difference > _bound(m, size, q) + _bound(n, size, q):
                    continue
            parents[b] = a
            sums[a, 0] += sums[b, 0]
            sums[a, 1] += sums[b, 1]
            if colour:
                sums[a, 2] += sums[b, 2]
                sums[a, 3] += sums[b, 3]


@kernel(inline="always")
def _sift(edges: Labels, start: int, width: int, parents: Labels, sums: Labels, pending: Labels) -> int:
    """Climb a fixed way from both ends of a batch of edges, and keep the pairs that have not met. Return their count.

    Half of all edges lie inside a region, and without branches they cost no mispredictions. On noise, edges of one
    weight lie far apart, so in a large image the parents and then the grandparents of later edges are fetched ahead.
    """
    kept = 0
    fetch_until = len(edges) - 2 * _AHEAD if len(parents) > _CACHED_PIXELS else 0
    for index in range(start, min(start + _BATCH, len(edges))):
        if index < fetch_until:
            a, b = _ends(edges[np.uint64(index + 2 * _AHEAD)], width)
            _prefetch(parents, a)
            _prefetch(parents, b)
            a, b = _ends(edges[np.uint64(index + _AHEAD)], width)
            _prefetch(parents, parents[a])
            _prefetch(parents, parents[b])
        first, second = _ends(edges[np.uint64(index)], width)
        a, b = first, second
        for _ in range(_CLIMB):
            a, b = np.uint32(parents[a]), np.uint32(parents[b])
        parents[first], parents[second] = a, b  # Their other edges then have less to climb.
        _prefetch(sums, a * sums.shape[1])
        _prefetch(sums, b * sums.shape[1])
        pending[np.uint32(kept), 0], pending[np.uint32(kept), 1] = a, b
        kept += a != b
    return kept


@kernel(inline="always")
def _ends(edge: int, width: int) -> tuple[np.uint32, np.uint32]:
    """The two pixels that an edge joins."""
    return np.uint32(edge >> 1), np.uint32((edge >> 1) + 1 + (edge & 1) * (width - 1))


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to bring the element at a flat index into its cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # To read, into the second cache, data. The first cache would allow fewer fetches at a time.
        builder.call(prefetch, [address, number(0), number(2), number(1)])

    return types.void(array, types.int64), generate
