"""The kernels of statistical region merging. An edge is 2 * pixel, plus 1 if it leads down and not right."""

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
_BATCH = 128
_CLIMB = 3


def merge_statistically(image: Image, q: float) -> tuple[Labels, Floats]:
    """Return the regions, and their colour sums and areas."""
    height, width, _ = image.shape
    size, values = height * width, read_only(image).reshape(-1)
    edges, parents = np.empty(2 * size - height - width, np.uint32), np.arange(size, dtype=np.int32)
    _sort_edges(values, width, edges)
    sums = np.empty((size, 2 if _is_grey(values) else 4), np.uint32 if 255 * size < 2**32 else np.uint64)
    _merge(values, width, edges, float(q), parents, sums)
    labels, count = number_sets(parents)
    return labels.reshape(height, width), _gather(labels, count, parents, sums)


@kernel
def _is_grey(values: Image) -> bool:
    for start in range(0, len(values), 3072):
        block, differences = values[start : start + 3072], 0
        for pixel in range(len(block) // 3):
            differences |= (block[3 * pixel] ^ block[3 * pixel + 1]) | (block[3 * pixel] ^ block[3 * pixel + 2])
        if differences:
            return False
    return True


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
def _sort_edges(values: Image, width: int, edges: Labels) -> None:
    """Fill `edges` by rising weight, ties in raster order."""
    size = len(values) // 3
    right, down = np.empty(size, np.uint8), np.empty(size - width, np.uint8)
    _weigh(values, values[3:], right)
    _weigh(values, values[3 * width :], down)
    places = np.zeros(256, np.uint32)
    for counting in (True, False):
        for start in range(0, size, width):
            across, below = right[start : start + width - 1], down[start : start + width]
            for x in range(width):
                if x < len(across):
                    if not counting:
                        edges[places[across[x]]] = 2 * (start + x)
                    places[across[x]] += 1
                if x < len(below):
                    if not counting:
                        edges[places[below[x]]] = 2 * (start + x) + 1
                    places[below[x]] += 1
        total = 0
        for weight in range(256):
            places[weight], total = total, total + places[weight]


@kernel(error_model="numpy")
def _bound(area: float, size: int, q: float) -> float:
    """b(R)² for a region of `area` pixels in an image of `size`."""
    return 256**2 / (2 * q * area) * (min(256, area) * math.log(1 + area) + math.log(6.0 * size * size))


@kernel(error_model="numpy")
def _merge(values: Image, width: int, edges: Labels, q: float, parents: Labels, sums: Labels) -> None:
    """Build the forest. A root's row of `sums` is its area, then the sums of one channel or of three."""
    size, colour = len(parents), sums.shape[1] > 2
    for pixel in range(size):
        sums[pixel, 0], sums[pixel, 1] = 1, values[3 * pixel]
        if colour:
            sums[pixel, 2], sums[pixel, 3] = values[3 * pixel + 1], values[3 * pixel + 2]
    # The smaller region's bound alone settles nearly every merge, without a logarithm.
    enough = np.zeros(_TABULATED + 1)
    for area in range(1, _TABULATED):
        enough[area] = math.sqrt(_bound(float(area), size, q)) * area
    pending = np.empty((_BATCH, 2), np.uint32)
    for start in range(0, len(edges), _BATCH):
        count = _sift(edges[start : start + _BATCH], width, parents, sums, pending)
        for edge in edges[start + _BATCH : start + 2 * _BATCH]:
            _prefetch(parents, np.int64(edge >> 1))
            _prefetch(parents, np.int64((edge >> 1) + (edge & 1) * width))
        for index in range(count):
            a, b = np.uint32(find(parents, pending[index, 0])), np.uint32(find(parents, pending[index, 1]))
            if a == b:
                continue
            swap = (a ^ b) * (sums[a, 0] < sums[b, 0])
            a, b = np.uint32(a ^ swap), np.uint32(b ^ swap)
            m, n = float(sums[a, 0]), float(sums[b, 0])
            gap = abs(sums[a, 1] * n - sums[b, 1] * m)  # The difference of the means, times both areas.
            if colour:
                gap = max(gap, abs(sums[a, 2] * n - sums[b, 2] * m), abs(sums[a, 3] * n - sums[b, 3] * m))
            certain = gap <= enough[min(sums[b, 0], np.uint32(_TABULATED))] * m
            if certain or (gap / (m * n)) ** 2 <= _bound(m, size, q) + _bound(n, size, q):
                parents[b] = a
                sums[a, 0] += sums[b, 0]
                sums[a, 1] += sums[b, 1]
                if colour:
                    sums[a, 2] += sums[b, 2]
                    sums[a, 3] += sums[b, 3]


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to bring the element at a flat index into its cache, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [address, number(0), number(3), number(1)])  # Read, keep in all caches, data.

    return types.void(array, types.int64), generate


@kernel
def _sift(edges: Labels, width: int, parents: Labels, sums: Labels, pending: Labels) -> int:
    """Climb a fixed way from both ends of each edge, and keep the pairs that have not met. Return their count.

    Half of all edges lie inside a region. Without branches they cost no mispredictions, and cache misses overlap.
    On noise, edges of one weight lie far apart, so the sums that the merges will read are fetched ahead too.
    """
    kept = 0
    for index in range(len(edges)):
        first = np.uint32(edges[index] >> 1)
        second = np.uint32(first + 1 + (edges[index] & 1) * (width - 1))
        a, b = first, second
        for _ in range(_CLIMB):
            a, b = np.uint32(parents[a]), np.uint32(parents[b])
        pending[np.uint32(kept), 0], pending[np.uint32(kept), 1] = a, b
        _prefetch(sums, a * sums.shape[1])
        _prefetch(sums, b * sums.shape[1])
        kept += a != b
    return kept


@kernel
def _gather(labels: Labels, count: int, parents: Labels, sums: Labels) -> Floats:
    """The roots' sums, laid out as by `region_sums`."""
    gathered = np.empty((count, 4))
    for pixel in range(len(parents)):
        if parents[pixel] == pixel:
            gathered[labels[pixel], 3] = sums[pixel, 0]
            for channel in range(3):
                gathered[labels[pixel], channel] = sums[pixel, min(channel + 1, sums.shape[1] - 1)]
    return gathered
