"""Union-find on an array that holds each node's parent. There may be up to 2³² nodes."""

import numpy as np

from segassay_api import Labels
from segassay_api.jit import kernel


@kernel(inline="always")
def find(parents: Labels, node: int) -> int:
    """The root above `node`, halving the path on the way. A root is its own parent."""
    # Unsigned indices spare numba's test for negative ones.
    here = np.uint32(node)
    above = np.uint32(parents[here])
    while above != parents[above]:
        parents[here] = parents[above]
        here = np.uint32(parents[above])
        above = np.uint32(parents[here])
    return np.int64(above)  # type: ignore[return-value]


@kernel(inline="always")
def unite(parents: Labels, a: int, b: int) -> None:
    """Join two sets under the lower root."""
    first, second = find(parents, a), find(parents, b)
    parents[np.uint32(max(first, second))] = min(first, second)


def number_sets(parents: Labels) -> tuple[Labels, int]:
    """Number the sets of a forest in order of their first members. Return each node's number, and the count."""
    numbers = np.full(len(parents), -1, np.int32)
    return numbers, _number(parents, numbers)


@kernel
def _number(parents: Labels, numbers: Labels) -> int:
    count = 0
    for node in range(len(parents)):
        root = np.uint32(find(parents, node))
        if numbers[root] < 0:
            numbers[root] = count
            count += 1
        numbers[node] = numbers[root]
    return count
