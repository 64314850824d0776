"""Maximum-weight matching on a sparse graph. SciPy's solvers spend time on every column for every row."""

from heapq import heappop, heappush

import numpy as np

from segassay_api import Floats, Integers
from segassay_api.jit import kernel


@kernel
def assign(starts: Integers, rows: Integers, columns: Integers, weights: Floats, width: int) -> Integers:
    """Return each row's chosen edge, or -1. The edges of row r are `starts[r]` up to `starts[r + 1]`.

    Rows join one at a time along a shortest augmenting path, which ends at a free column or at a row that gives
    its column up. Column prices keep the steps non-negative, so a search stays among the row's near rivals.
    """
    height = len(starts) - 1
    chosen, owners = np.full(height, -1), np.full(width, -1)
    reached_in, settled_in = np.full(width, -1), np.full(width, -1)
    arrivals, settled = np.full(width, -1), np.full(width, -1)
    prices, losses = np.zeros(width), np.zeros(width)
    for newcomer in range(height):
        heap = [(0.0, 0, 0)]
        heap.pop()
        row, loss_so_far, count, pushes = newcomer, 0.0, 0, 0
        least_loss, last_row, last_edge = np.inf, -1, -1
        while row >= 0:
            if loss_so_far < least_loss:
                least_loss, last_row, last_edge = loss_so_far, row, -1
            for edge in range(starts[row], starts[row + 1]):
                column = columns[edge]
                loss = loss_so_far + prices[column] - weights[edge]
                if loss >= least_loss or settled_in[column] == newcomer:
                    continue
                if owners[column] < 0:
                    least_loss, last_row, last_edge = loss, row, edge
                elif reached_in[column] != newcomer or loss < losses[column]:
                    reached_in[column], losses[column], arrivals[column] = newcomer, loss, edge
                    pushes += 1  # Equal losses are taken breadth first, which finds the nearest way out.
                    heappush(heap, (loss, pushes, column))
            row = -1
            while row < 0 and len(heap) and heap[0][0] < least_loss:
                loss, _, column = heappop(heap)
                if settled_in[column] != newcomer:
                    settled_in[column], settled[count] = newcomer, column
                    count += 1
                    row = owners[column]
                    loss_so_far = loss + weights[chosen[row]] - prices[column]
        for column in settled[:count]:
            prices[column] += least_loss - losses[column]
        while True:
            released, chosen[last_row] = chosen[last_row], last_edge
            if last_edge >= 0:
                owners[columns[last_edge]] = last_row
            if last_row == newcomer:
                break
            last_edge = arrivals[columns[released]]
            last_row = rows[last_edge]
    return chosen
