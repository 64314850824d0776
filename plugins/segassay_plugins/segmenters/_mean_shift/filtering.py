"""Mean shift in the joint space of position and L*u*v* colour: filtering, and the grouping of modes."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import Image, Labels
from segassay_api.jit import kernel
from segassay_plugins._union_find import number_sets, unite
from segassay_plugins.segmenters._common.colour import to_luv
from segassay_plugins.segmenters._common.region_graph import RegionGraph
from segassay_plugins.segmenters._common.regions import region_sums
from segassay_plugins.segmenters._mean_shift.window import LANES, strip_sums

_MOST_STEPS = 100
_LEAST_STEP = 0.01  # Squared, in bandwidths.
_MOST_PASSES = 10
_FAR = 1e6  # The colour of the padding, outside every window.
_NEAR_PATH, _NEAR_MODE = np.float32(0.5), np.float32(0.125)  # Squared, in colour bandwidths.
_SMOOTH = 0.8  # A window that holds this share of its disc is worth searching for followers.
_UNSEEN, _FOLLOWING, _SETTLED = range(3)

_f: TypeAlias = np.float32
_Colours: TypeAlias = NDArray[np.float32]
_Point: TypeAlias = tuple[np.float32, ...]


def filter_modes(image: Image, spatial: float, tonal: float, shortcuts: bool) -> _Colours:
    """The colour of the mode to which each pixel climbs."""
    height, width, _ = image.shape
    modes = to_luv(image)
    planes = np.full((height, 3, width + LANES), _FAR, np.float32)
    planes[:, :, :width] = modes.transpose(0, 2, 1)
    _climb(planes, _f(spatial), _f(tonal), shortcuts, modes.reshape(-1, 3))
    return modes


def group_modes(modes: _Colours, tonal: float) -> RegionGraph:
    """Join neighbouring pixels of one mode, then regions whose modes are within half a bandwidth."""
    parents = np.arange(modes.size // 3, dtype=np.int32)
    _link(modes, _f(min(1, tonal / 4)), parents)
    labels, count = number_sets(parents)
    labels = labels.reshape(modes.shape[:2])
    graph = RegionGraph(labels, region_sums(labels, count, modes))
    for _ in range(_MOST_PASSES):
        if not graph.fuse(tonal / 2):
            break
    return graph


@kernel(error_model="numpy")
def _climb(planes: _Colours, spatial: _f, tonal: _f, shortcuts: bool, modes: _Colours) -> None:
    """Fill `modes`. With shortcuts, the pixels that a climb picks up share its mode and do not climb."""
    height, width = planes.shape[0], planes.shape[2] - LANES
    states = np.zeros(len(modes), np.uint8)
    followers = np.empty(_MOST_STEPS + 2 + int(2 * spatial + 2) ** 2, np.int64)
    for row in range(height):
        for column in range(width):
            pixel = row * width + column
            if states[pixel] == _SETTLED:
                continue
            # The position is relative to the pixel, which keeps float32 precise in a large image.
            x, y, light, u, v = _f(0), _f(0), planes[row, 0, column], planes[row, 1, column], planes[row, 2, column]
            followers[0], length, states[pixel] = pixel, 1, _FOLLOWING
            for _ in range(_MOST_STEPS):
                dx, dy, dl, du, dv, count = _shift(planes, row, column, (x, y, light, u, v), spatial, tonal)
                x, y, light, u, v = x + dx, y + dy, light + dl, u + du, v + dv
                if (dx * dx + dy * dy) / spatial**2 + (dl * dl + du * du + dv * dv) / tonal**2 < _LEAST_STEP:
                    if shortcuts and count > _SMOOTH * math.pi * spatial**2:
                        length = _recruit(
                            planes, row, column, (x, y, light, u, v), spatial, tonal, states, followers, length
                        )
                    break
                i, j = row + math.floor(y + _f(0.5)), column + math.floor(x + _f(0.5))
                i, j = min(max(i, 0), height - 1), min(max(j, 0), width - 1)
                if shortcuts and _squared_gap(planes, i, j, light, u, v) < _NEAR_PATH * tonal**2:
                    passed = i * width + j
                    if states[passed] == _SETTLED:
                        light, u, v = modes[passed, 0], modes[passed, 1], modes[passed, 2]
                        break
                    if states[passed] == _UNSEEN:
                        followers[length], states[passed] = passed, _FOLLOWING
                        length += 1
            for index in range(length):
                passed = np.uint32(followers[index])
                modes[passed, 0], modes[passed, 1], modes[passed, 2], states[passed] = light, u, v, _SETTLED


@kernel(inline="always")
def _span(origin: int, offset: _f, reach: _f, side: int) -> tuple[int, int]:
    return max(origin + math.ceil(offset - reach), 0), min(origin + math.floor(offset + reach) + 1, side)


@kernel(inline="always")
def _shift(planes: _Colours, row: int, column: int, point: _Point, spatial: _f, tonal: _f) -> _Point:
    """The way from a point to the mean of its window, then the pixels in that window."""
    x, y, light, u, v = point
    top, bottom = _span(row, y, spatial, planes.shape[0])
    left, right = _span(column, x, spatial, planes.shape[2] - LANES)
    dx = dy = dl = du = dv = count = _f(0)
    while left < right:
        centre = (x - _f(left - column), y - _f(top - row), light, u, v)
        sums = strip_sums(planes, 3 * top * planes.shape[2] + left, bottom - top, centre, (spatial**2, tonal**2))
        dx, dy, dl, du, dv = dx + sums[0], dy + sums[1], dl + sums[2], du + sums[3], dv + sums[4]
        count, left = count + sums[5], left + LANES
    share = _f(1) / (count if count else _f(1))
    return dx * share, dy * share, dl * share, du * share, dv * share, count


@kernel
def _recruit(
    planes: _Colours,
    row: int,
    column: int,
    mode: _Point,
    spatial: _f,
    tonal: _f,
    states: Labels,
    followers: Labels,
    length: int,
) -> int:
    """Add the unseen pixels of a mode's window that nearly have its colour to the followers. Return their count."""
    x, y, light, u, v = mode
    width = planes.shape[2] - LANES
    top, bottom = _span(row, y, spatial, planes.shape[0])
    for i in range(max(top, row), bottom):
        left, right = _span(column, x, np.sqrt(abs(spatial**2 - (_f(i - row) - y) ** 2)), width)
        for j in range(left, right):
            followers[np.uint32(length)] = pixel = i * width + j
            near = _squared_gap(planes, i, j, light, u, v) < _NEAR_MODE * tonal**2
            length += near & (states[np.uint32(pixel)] == _UNSEEN)
    return length


@kernel(inline="always")
def _squared_gap(planes: _Colours, row: int, column: int, light: _f, u: _f, v: _f) -> _f:
    i, j = np.uint32(row), np.uint32(column)
    gap: _f = (planes[i, 0, j] - light) ** 2 + (planes[i, 1, j] - u) ** 2 + (planes[i, 2, j] - v) ** 2
    return gap


@kernel
def _link(modes: _Colours, tolerance: _f, parents: Labels) -> None:
    """Unite 4-neighbours whose modes agree in every channel."""
    height, width, _ = modes.shape
    flat = modes.reshape(-1, 3)
    for y in range(height):
        for x in range(width):
            pixel = y * width + x
            if x and _agree(flat, pixel, pixel - 1, tolerance):
                parents[pixel] = parents[pixel - 1]
            if y and parents[pixel] != parents[pixel - width] and _agree(flat, pixel, pixel - width, tolerance):
                unite(parents, pixel, pixel - width)


@kernel(inline="always")
def _agree(modes: _Colours, first: int, second: int, tolerance: _f) -> bool:
    a, b = np.uint32(first), np.uint32(second)
    gap = max(abs(modes[a, 0] - modes[b, 0]), abs(modes[a, 1] - modes[b, 1]), abs(modes[a, 2] - modes[b, 2]))
    return gap < tolerance  # type: ignore[no-any-return]
