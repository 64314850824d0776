"""Exact one-to-one matching of boundary pixels: the most pairs, and among those the least total distance.

Only the set of paired predicted pixels is wanted. Every largest matching has the scarce ones, so distances need
minimising only where predicted pixels outnumber true ones (Dulmage and Mendelsohn, 1958).
"""

import math

import numpy as np

from segassay_api import Bools, Integers
from segassay_api.jit import kernel
from segassay_plugins.metrics._boundaries.largest_matching import FREE, largest_matching
from segassay_plugins.metrics._boundaries.pixel_graph import Indices, Links, Neighbourhoods

_FAR = 1 << 60
_FEW_LINKS = 16


def paired_pixels(predicted: Neighbourhoods, ys: Integers, xs: Integers, radius: float) -> Bools:
    """The predicted pixels that the best matching pairs with the true ones at these places."""
    # If short links pair every predicted pixel, so does the best matching, whatever its distances.
    may_pair_all = _is_dense(predicted, radius) and predicted.size <= len(ys)
    if may_pair_all and count_pairs(predicted, ys, xs, radius / 2) == predicted.size:
        return np.ones(predicted.size, np.bool_)
    links = predicted.links(ys, xs, radius)
    owners, scarce = largest_matching(links, predicted.size)
    rows = np.zeros(len(links.starts) - 1, np.bool_)
    rows[owners[~scarce & (owners != FREE)]] = True
    return np.asarray(scarce | (_assign(links, rows, scarce) != FREE))


def count_pairs(predicted: Neighbourhoods, ys: Integers, xs: Integers, radius: float) -> int:
    """The size of the best matching of these true pixels, which is quicker to find than its pixels.

    The radius grows with the image, so dense boundaries have links in proportion to the square of the pixels. But
    there, short links mostly pair every pixel of one side already, and longer ones could not add a pair.
    """
    reach = math.sqrt(_FEW_LINKS / (math.pi * predicted.density)) if _is_dense(predicted, radius) else radius
    while True:
        owners, _ = largest_matching(predicted.links(ys, xs, reach), predicted.size)
        pairs = int(np.count_nonzero(owners != FREE))
        if reach == radius or pairs == min(len(ys), predicted.size):
            return pairs
        reach = 2 * reach if 3 * reach < radius else radius


def _is_dense(predicted: Neighbourhoods, radius: float) -> bool:
    return math.pi * radius**2 * predicted.density > 2 * _FEW_LINKS


@kernel
def _augment(column: int, reached_from: Indices, owners: Indices, partners: Indices) -> None:
    """Pass each column on the path that ends at this free one to the row that reached it."""
    while column != FREE:
        row = reached_from[column]
        owners[column] = row
        column, partners[row] = partners[row], column


@kernel
def _assign(links: Links, rows: Bools, barred: Bools) -> Indices:
    """Give each of `rows` a column that is not barred, at the least total cost; return each column's row.

    Rows take their nearest column if it is free, and the others a shortest augmenting path (Jonker and Volgenant,
    1987). No link costs less than its row's budget minus its column's price, and links in use cost exactly that.
    """
    starts, columns, costs = links
    owners, partners = np.full(len(barred), FREE, np.int32), np.full(len(rows), FREE, np.int32)
    budgets, prices = np.zeros(len(rows), np.int64), np.zeros(len(barred), np.int64)
    for column in range(len(barred)):
        prices[column] = _FAR * barred[column]
    for row in range(len(rows)):
        if rows[row]:
            least, nearest = _FAR, FREE
            for link in range(starts[row], starts[row + 1]):
                at = np.uint32(columns[np.uint64(link)])
                rank = 2 * (costs[np.uint64(link)] + prices[at]) + (owners[at] != FREE)
                if rank < least:
                    least, nearest = rank, int(columns[link])
            budgets[row] = least // 2
            if owners[nearest] == FREE:
                owners[nearest], partners[row] = row, nearest

    unreached = _FAR // 2
    distances = np.full(len(barred), unreached, np.int64)
    reached_from, reached = np.empty(len(barred), np.int32), np.empty(len(barred), np.int32)
    for root in range(len(rows)):
        if not rows[root] or partners[root] != FREE:
            continue
        row, distance, found, bound = root, 0, FREE, unreached
        settled = count = 0  # `reached` holds the settled columns first, and then the frontier.
        while True:
            base = distance - budgets[row]
            for link in range(starts[row], starts[row + 1]):
                at = np.uint32(columns[np.uint64(link)])
                through = base + costs[np.uint64(link)] + prices[at]
                if through < min(distances[at], bound):
                    reached_from[at] = row
                    if owners[at] == FREE:
                        found, bound = int(columns[link]), through
                    else:
                        reached[count] = at
                        count += distances[at] == unreached
                        distances[at] = through
            distance, closest = bound, -1
            for index in range(settled, count):
                if distances[np.uint32(reached[np.uint64(index)])] < distance:
                    distance, closest = distances[np.uint32(reached[np.uint64(index)])], index
            if closest < 0:
                break
            reached[settled], reached[closest] = reached[closest], reached[settled]
            row = owners[reached[settled]]
            settled += 1
        budgets[root] += bound
        for column in reached[:count]:
            rise = max(0, bound - distances[column])
            prices[column] += rise
            budgets[owners[column]] += rise
            distances[column] = unreached
        _augment(found, reached_from, owners, partners)
    return owners
