"""A largest matching of rows to columns, by push-relabel (Kaya, Langguth, Manne and Uçar, 2013).

Augmenting paths are quicker on photographs, but take quadratic time where two dense meshes of boundaries balance.
"""

import numpy as np

from segassay_api import Bools, Integers
from segassay_api.jit import kernel
from segassay_plugins.metrics._boundaries.pixel_graph import Indices, Links

FREE = -1
_CUT_OFF = 1 << 30


def largest_matching(links: Links, column_count: int) -> tuple[Indices, Bools]:
    """Each column's row or `FREE`, and the scarce columns: those that every largest matching uses."""
    starts, columns, _ = links
    transposed = _transpose(starts, columns, column_count)
    owners, partners = np.full(column_count, FREE, np.int32), np.full(len(starts) - 1, FREE, np.int32)
    _take_first_free(starts, columns, owners, partners)
    waiting, steps = np.flatnonzero(partners == FREE), np.empty(column_count, np.int32)
    _count_steps(*transposed, owners, partners, steps)
    while len(waiting):
        waiting = waiting[: _push(starts, columns, owners, partners, steps, waiting)]
        _count_steps(*transposed, owners, partners, steps)
    return owners, steps == _CUT_OFF


@kernel
def _transpose(starts: Integers, columns: Indices, column_count: int) -> tuple[Integers, Indices]:
    ends = np.zeros(column_count + 2, np.int64)
    for column in columns:
        ends[np.uint32(column + 2)] += 1
    for column in range(column_count):
        ends[column + 2] += ends[column + 1]
    rows = np.empty_like(columns)
    for row in range(len(starts) - 1):
        for link in range(starts[row], starts[row + 1]):
            at = np.uint32(columns[np.uint64(link)] + 1)
            rows[np.uint64(ends[at])] = row
            ends[at] += 1
    return ends, rows  # Filling has moved each column's start to the next one's.


@kernel
def _take_first_free(starts: Integers, columns: Indices, owners: Indices, partners: Indices) -> None:
    for row in range(len(partners)):
        for link in range(starts[row], starts[row + 1]):
            column = np.uint32(columns[np.uint64(link)])
            if owners[column] == FREE:
                owners[column], partners[row] = row, column
                break


@kernel
def _count_steps(starts: Integers, rows: Indices, owners: Indices, partners: Indices, steps: Indices) -> None:
    """For each column, the fewest rows that must move to free it."""
    queue, unseen = np.empty(len(owners) + 1, np.int32), partners.copy()
    head = tail = 0
    for column in range(len(owners)):
        steps[column] = 0 if owners[column] == FREE else _CUT_OFF
        queue[tail] = column
        tail += (owners[column] == FREE) & (starts[column] < starts[column + 1])
    while head < tail:
        column = queue[head]
        head += 1
        for link in range(starts[column], starts[column + 1]):
            row = np.uint32(rows[np.uint64(link)])
            if unseen[row] != FREE:
                queue[tail], steps[unseen[row]], unseen[row] = unseen[row], steps[column] + 1, FREE
                tail += 1


@kernel
def _push(
    starts: Integers, columns: Indices, owners: Indices, partners: Indices, steps: Indices, waiting: Integers
) -> int:
    """Let waiting rows take the column that is easiest to free, until `steps` is due a recount. Return who is left."""
    count, pushes = len(waiting), 0
    while count and 4 * pushes < len(partners):
        pushes += count
        evicted = 0
        for row in waiting[:count]:
            least, second, best = _CUT_OFF, _CUT_OFF, FREE
            for link in range(starts[row], starts[row + 1]):
                column = columns[np.uint64(link)]
                needed = steps[np.uint32(column)]
                second = min(second, max(least, needed))
                if needed < least:
                    least, best = needed, column
            if best != FREE:
                loser = owners[best]
                owners[best], partners[row], steps[best] = row, best, second + 1
                if loser != FREE:
                    partners[loser], waiting[evicted] = FREE, loser
                    evicted += 1
        count = evicted
    return count
