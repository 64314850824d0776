"""Spreading scribbled labels through a binary partition tree."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._regions import adjacency, distinct_pairs, find, region_sums
from segassay_plugins.segmenters._syntactic import Powers
from segassay_plugins.segmenters._trees import syntactic_tree

_EMPTY = 0


@dataclass(frozen=True, eq=False)
class PartitionTree:
    leaves: Labels
    parents: Integers
    sums: Floats
    """For each leaf, the sums of its L*u*v* channels, then its area."""
    pairs: Labels
    """The leaves that touch."""


def partition_tree(luv: NDArray[np.float32], most_leaves: int) -> PartitionTree:
    tree = syntactic_tree(luv, most_leaves, Powers(), None)
    count = len(tree.parents) // 2 + 1
    pairs, _ = adjacency(tree.leaves, count)
    return PartitionTree(tree.leaves, tree.parents, region_sums(tree.leaves, count, luv), pairs)


def spread(tree: PartitionTree, scribbles: Labels, marked: Integers) -> Labels:
    """Give every pixel one of the labels in `scribbles`, which are at the flat indices `marked`."""
    marks, marked_leaves = scribbles.take(marked).astype(np.int64), tree.leaves.take(marked)
    labels, torn, subtrees = _climb(tree.parents, marked_leaves, marks)
    _adopt(labels, _borders_by_likeness(tree, subtrees))
    result = labels[subtrees].astype(scribbles.dtype).take(tree.leaves)
    if (disputed := torn[marked_leaves]).any():
        pixels, shares = _divide(tree.leaves, marked[disputed], marks[disputed])
        result.put(pixels, shares)
    return result


@kernel
def _climb(parents: Integers, marked_leaves: Labels, marks: Integers) -> tuple[Integers, Bools, Labels]:
    """Let labels rise until they meet. Return each node's label, whether it holds several, and each leaf's subtree.

    A leaf's subtree is its highest ancestor without a conflict.
    """
    labels, torn = np.zeros(len(parents), np.int64), np.zeros(len(parents), np.bool_)
    for index, leaf in enumerate(marked_leaves):
        torn[leaf] |= labels[leaf] != _EMPTY and labels[leaf] != marks[index]
        labels[leaf] = marks[index]
    for node, parent in enumerate(parents):
        if labels[node] != _EMPTY:
            torn[parent] |= torn[node] or (labels[parent] != _EMPTY and labels[parent] != labels[node])
            labels[parent] = labels[node]
    subtrees = np.arange(len(parents), dtype=np.int32)
    for node in range(len(parents) - 1, -1, -1):
        if not torn[parents[node]]:
            subtrees[node] = subtrees[parents[node]]
    return labels, torn, subtrees[: len(parents) // 2 + 1]


def _borders_by_likeness(tree: PartitionTree, subtrees: Labels) -> Labels:
    """The pairs of subtrees that touch, the nearest in mean colour first."""
    sides = subtrees.take(tree.pairs)
    pairs, _ = distinct_pairs(sides[sides[:, 0] != sides[:, 1]], len(tree.parents))
    sums = np.stack([np.bincount(subtrees, column).take(pairs) for column in tree.sums.T])
    gaps = np.linalg.norm(np.diff(sums[:3] / sums[3]), axis=0).ravel()
    return pairs.take(np.argsort(gaps, kind="stable"), axis=0)


@kernel
def _adopt(labels: Integers, pairs: Labels) -> None:
    """Label the unmarked subtrees in place: join the pairs in order, but never two groups that both have a label."""
    parents = np.arange(len(labels), dtype=np.int32)
    for index in range(len(pairs)):
        a, b = find(parents, pairs[index, 0]), find(parents, pairs[index, 1])
        if labels[a] == _EMPTY:
            parents[a] = b
        elif labels[b] == _EMPTY:
            parents[b] = a
    for node in range(len(labels)):
        labels[node] = labels[find(parents, node)]


@kernel
def _divide(leaves: Labels, seeds: Integers, marks: Integers) -> tuple[Labels, Integers]:
    """Share out the leaves under `seeds`, each pixel to the nearest seed in its leaf. Return pixels and labels."""
    height, width = leaves.shape
    pixels, labels = np.empty(leaves.size, np.int32), np.empty(leaves.size, np.int64)
    reached = np.zeros(leaves.size, np.bool_)
    for index, seed in enumerate(seeds):
        pixels[index], labels[index], reached[seed] = seed, marks[index], True
    done, used = 0, len(seeds)
    while done < used:
        y, x = divmod(pixels[done], width)
        for v, u in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
            if 0 <= v < height and 0 <= u < width and leaves[v, u] == leaves[y, x] and not reached[v * width + u]:
                pixels[used], labels[used], reached[v * width + u] = v * width + u, labels[done], True
                used += 1
        done += 1
    return pixels[:used], labels[:used]
