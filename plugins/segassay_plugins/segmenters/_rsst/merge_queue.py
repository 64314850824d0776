"""Greedy region merging for any cost: always join the cheapest pair of neighbours, until one region is left.

Link e has two halves, 2e and 2e + 1, and each region chains the halves that touch it. The heap holds one entry
for each region, keyed by its cheapest link when it was last scanned. A merge scans every link of the union, so
a key that has gone stale hides nothing, and is repaired only when it reaches the top. The inner kernels allocate
nothing, so they go without reference counting (`_nrt=False`).
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from segassay_api import Floats, Integers, Labels
from segassay_api.jit import kernel

_NONE = -1
_PRICED_IN_TURN = 50


# Inlined, since numba cannot cache a kernel that is handed functions.
@kernel(inline="always")
def merge_greedily(
    count: int,
    pairs: Labels,
    model: Any,
    price: Callable[..., float],
    join: Callable[..., None],
    links: Floats,
    most_exact: int,
) -> tuple[Integers, Floats]:
    """Merge a connected graph of `count` regions. Return each node's parent and the cost at which it arose.

    `pairs[e]` are the two regions of link e, and `links[e]` its additive statistics; both are overwritten.
    `price(model, a, b, links, e)` is the cost of a merge. `join(model, a, b, links, e)` adds region b to region a.

    A union with over `most_exact` neighbours, such as a plain ground with many dots, reprices only its new links and
    a few of the others in turn. One dot more hardly moves their costs, and pricing them all takes quadratic time.
    """
    owner = pairs.reshape(-1)
    first, following, degrees = _chain(count, owner)
    costs = np.empty(len(pairs))
    for link in range(len(pairs)):
        costs[link] = price(model, owner[2 * link], owner[2 * link + 1], links, link)
    cheapest = np.empty(count, np.int32)
    keys, heap, places = np.full(count + 1, np.inf), np.arange(count), np.arange(count)
    for region in range(count):
        cheapest[region], cost = _scan(region, first, following, owner, costs)
        _settle(keys, heap, places, region + 1, region, region, cost)

    parents, heights = np.arange(2 * count - 1), np.zeros(2 * count - 1)
    node_of, link_to = np.arange(count), np.full(count, _NONE, np.int32)
    for node in range(count, 2 * count - 1):
        size = 2 * count - node
        while owner[2 * cheapest[heap[0]]] == _NONE or costs[cheapest[heap[0]]] != keys[0]:
            cheapest[heap[0]], cost = _scan(heap[0], first, following, owner, costs)
            _settle(keys, heap, places, size, 0, heap[0], cost)
        link = cheapest[heap[0]]
        kept, gone = owner[2 * link], owner[2 * link + 1]
        parents[node_of[kept]] = parents[node_of[gone]] = node
        node_of[kept], heights[node] = node, keys[0]
        join(model, kept, gone, links, link)
        owner[2 * link] = owner[2 * link + 1] = _NONE
        lesser = kept if degrees[kept] < degrees[gone] else gone
        degrees[kept] = _fuse(kept, gone, lesser, first, following, owner, links, costs, link_to)

        turns = 1 if degrees[kept] <= most_exact else degrees[kept] // _PRICED_IN_TURN
        half, cost = first[kept], np.inf
        while half != _NONE:
            link, neighbour = half >> 1, owner[half ^ 1]
            link_to[neighbour] = _NONE
            if turns == 1 or costs[link] == np.inf or np.uint32(link + node) % np.uint32(turns) == 0:
                costs[link] = price(model, kept, neighbour, links, link)
            if costs[link] < cost:
                cheapest[kept], cost = link, costs[link]
            half = following[half]
        if places[gone] < size - 1:
            _settle(keys, heap, places, size - 1, places[gone], heap[size - 1], keys[size - 1])
        _settle(keys, heap, places, size - 1, places[kept], kept, cost)
    return parents, heights


@kernel
def _chain(count: int, owner: Labels) -> tuple[Labels, Labels, Labels]:
    """Each region's first half-link, the one that follows each, and how many each region has."""
    degrees = np.zeros(count, np.int32)
    first, following = np.full(count, _NONE, np.int32), np.empty(len(owner), np.int32)
    for half in range(len(owner)):
        following[half] = first[owner[half]]
        first[owner[half]] = half
        degrees[owner[half]] += 1
    return first, following, degrees


@kernel(_nrt=False)
def _scan(region: int, first: Labels, following: Labels, owner: Labels, costs: Floats) -> tuple[int, float]:
    """A region's cheapest link and its cost."""
    half, best, cost = first[region], 0, np.inf
    while half != _NONE:
        if owner[half] != _NONE and costs[half >> 1] < cost:
            best, cost = half >> 1, costs[half >> 1]
        half = following[half]
    return best, cost


@kernel(_nrt=False)
def _fuse(
    kept: int,
    gone: int,
    lesser: int,
    first: Labels,
    following: Labels,
    owner: Labels,
    links: Floats,
    costs: Floats,
    link_to: Labels,
) -> int:
    """Chain the live links of both regions to `kept`, and count them. Two links to one neighbour add up to one.

    Those that the `lesser` of the two brings, or adds to, lose their cost.
    """
    fused, degree = _NONE, 0
    for half in (first[kept], first[gone]):
        while half != _NONE:
            after, neighbour = following[half], owner[half ^ 1]
            if neighbour != _NONE and link_to[neighbour] == _NONE:
                if owner[half] == lesser:
                    costs[half >> 1] = np.inf
                link_to[neighbour], owner[half], following[half] = half >> 1, kept, fused
                fused, degree = half, degree + 1
            elif neighbour != _NONE:
                for column in range(links.shape[1]):
                    links[link_to[neighbour], column] += links[half >> 1, column]
                owner[half] = owner[half ^ 1] = _NONE
                costs[link_to[neighbour]] = np.inf
            half = after
    first[kept] = fused
    return degree


@kernel(_nrt=False)
def _settle(keys: Floats, heap: Integers, places: Integers, size: int, place: int, region: int, key: float) -> None:
    """Put `region` into the heap's hole at `place`, and move it up or down to where `key` belongs."""
    while place and key < keys[(place - 1) >> 1]:
        above = (place - 1) >> 1
        keys[place], heap[place], places[heap[above]] = keys[above], heap[above], place
        place = above
    while 2 * place + 1 < size:
        below = 2 * place + 1
        below += (below + 1 < size) & (keys[below + 1] < keys[below])
        if key <= keys[below]:
            break
        keys[place], heap[place], places[heap[below]] = keys[below], heap[below], place
        place = below
    keys[place], heap[place], places[region] = key, region, place
