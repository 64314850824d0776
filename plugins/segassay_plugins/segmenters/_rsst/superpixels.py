"""The first stage of RSST: from pixels to a few thousand regions, by colour alone.

A queue over millions of pixels spends its time waiting for memory. Here each round streams through the graph
once and joins every region to its cheapest neighbour, if that costs less than a rising limit. The graph shrinks
geometrically, so the whole takes about linear time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Labels
from segassay_api.jit import kernel
from segassay_plugins._union_find import find

_SHARE = 0.5  # Of the regions, those that are under a round's limit.
_SAMPLE = 2000
_LEAST_RISE = 1.2
_SLACK = 1.5  # How much dearer a merge may become through others in its round.


def superpixels(luv: NDArray[np.float32], most: int, *, smooth: bool) -> tuple[Labels, int]:
    """Label at most `most` connected regions from 0, and return their number too.

    The cost is Ward's. With `smooth` it is divided by the length of the shared border, which dissolves the slivers
    of mixed colour along edges, and neighbours of equal colour are joined however few regions there are.
    """
    height, width, _ = luv.shape
    regions = np.ones((height * width, 4), np.float32)  # Mean colour and area.
    regions[:, :3] = luv.reshape(-1, 3)
    # Allocated once and by NumPy, which asks for huge pages.
    links, scratch = (np.empty((2 * height * width - height - width, 3), np.int32) for _ in range(2))
    _fill_grid(links, height, width)
    renumberings: list[Labels] = []
    limit = 0.0
    while len(regions) > most or (smooth and len(regions) > 1 and not renumberings):
        partners, costs = _cheapest(regions, links, smooth)
        sample = costs[np.random.default_rng(0).integers(len(costs), size=_SAMPLE)]
        limit = max(float(np.quantile(sample, _SHARE)), _LEAST_RISE * limit)
        numbers, count = _join(regions, partners, costs, limit, len(regions) - most)
        regions, links = regions[:count], links[: _contract(links, numbers, count, scratch)]
        renumberings.append(numbers)
    labels = np.arange(len(regions), dtype=np.int32)
    while renumberings:
        labels = labels.take(renumberings.pop())
    return labels.reshape(height, width), len(regions)


@kernel
def _fill_grid(links: Labels, height: int, width: int) -> None:
    """Rows of two neighbours and the length of their border."""
    used = 0
    for y in range(height):
        for x in range(width):
            pixel = y * width + x
            if x + 1 < width:
                links[used, 0], links[used, 1], links[used, 2] = pixel, pixel + 1, 1
                used += 1
            if y + 1 < height:
                links[used, 0], links[used, 1], links[used, 2] = pixel, pixel + width, 1
                used += 1


@kernel(inline="always")
def ward(regions: NDArray[Any], a: int, b: int) -> float:
    """How much a merge adds to the squared colour error. A region's row starts with its mean colour and area."""
    light, u, v = regions[a, 0] - regions[b, 0], regions[a, 1] - regions[b, 1], regions[a, 2] - regions[b, 2]
    cost: float = (light * light + u * u + v * v) * regions[a, 3] * regions[b, 3] / (regions[a, 3] + regions[b, 3])
    return cost


@kernel(inline="always")
def absorb(regions: NDArray[Any], kept: int, gone: int) -> None:
    """Update the mean colour and area of `kept`. Equal colours stay exactly equal."""
    regions[kept, 3] += regions[gone, 3]
    share = regions[gone, 3] / regions[kept, 3]
    for channel in range(3):
        regions[kept, channel] += share * (regions[gone, channel] - regions[kept, channel])


@kernel(error_model="numpy")
def _cheapest(regions: NDArray[np.float32], links: Labels, smooth: bool) -> tuple[Labels, NDArray[np.float32]]:
    """Each region's cheapest neighbour, and the cost."""
    # Positive floats order like their bits, so one minimum without a branch finds both cost and neighbour.
    best = np.full(len(regions), np.iinfo(np.int64).max)
    for link in range(len(links)):
        a, b = np.uint32(links[link, 0]), np.uint32(links[link, 1])
        cost = np.float32(ward(regions, a, b) / np.float32(links[link, 2] if smooth else 1))  # type: ignore[arg-type]
        bits = np.int64(cost.view(np.int32)) << 32
        best[a], best[b] = min(best[a], bits | b), min(best[b], bits | a)
    partners, costs = np.empty(len(best), np.int32), np.empty(len(best), np.int32)
    for region in range(len(best)):
        partners[region], costs[region] = best[region] & 0xFFFFFFFF, best[region] >> 32
    return partners, costs.view(np.float32)


@kernel(error_model="numpy")
def _join(
    regions: NDArray[np.float32], partners: Labels, costs: NDArray[np.float32], limit: float, surplus: int
) -> tuple[Labels, int]:
    """Carry out a round's merges and pack the survivors. Return each region's new number, and how many there are."""
    parents, before = np.empty(len(regions), np.int32), np.empty(len(regions), np.float32)
    for region in range(len(regions)):
        parents[region], before[region] = region, ward(regions, region, partners[region])
    for region in range(len(regions)):
        if costs[region] > limit or (surplus <= 0 and costs[region] > 0):
            continue
        a, b = find(parents, region), find(parents, partners[region])
        if a == b:
            continue
        now = ward(regions, a, b)  # Its growth since `before` carries over to the cost, whatever the border.
        if now * costs[region] <= _SLACK * limit * before[region] and (before[region] > 0 or now <= limit):
            parents[max(a, b)] = min(a, b)
            absorb(regions, min(a, b), max(a, b))
            surplus -= 1
    count = 0
    for region in range(len(regions)):  # A parent precedes its children, so it already holds its new number.
        if parents[region] == region:
            for column in range(4):
                regions[count, column] = regions[region, column]
            parents[region] = count
            count += 1
        else:
            parents[region] = parents[parents[region]]
    return parents, count


@kernel
def _contract(links: Labels, numbers: Labels, count: int, grouped: Labels) -> int:
    """Renumber the links in place, dropping inner ones and adding up parallel ones. Return how many remain."""
    ends = np.zeros(count + 1, np.int32)
    outer = 0
    for link in range(len(links)):
        a, b = numbers[np.uint32(links[link, 0])], numbers[np.uint32(links[link, 1])]
        links[outer, 0], links[outer, 1], links[outer, 2] = min(a, b), max(a, b), links[link, 2]
        ends[np.uint32(min(a, b) + 1)] += a != b
        outer += a != b
    for region in range(count):
        ends[region + 1] += ends[region]
    for link in range(outer):
        a = np.uint32(links[link, 0])
        place = np.uint32(ends[a])
        grouped[place, 0], grouped[place, 1], grouped[place, 2] = a, links[link, 1], links[link, 2]
        links[link, 2] = 0
        ends[a] += 1
    last_seen = np.full((count, 2), -1, np.int32)  # For each neighbour: from which region, and as which link.
    used = 0
    for link in range(outer):
        a, b = grouped[link, 0], np.uint32(grouped[link, 1])
        new = last_seen[b, 0] != a
        place = np.uint32(used if new else last_seen[b, 1])
        last_seen[b, 0], last_seen[b, 1] = a, place
        links[place, 0], links[place, 1] = a, b
        links[place, 2] += grouped[link, 2]
        used += new
    return used
