"""A binary partition tree, with what a random walk needs to know of its leaves. It is built once an image.

The odds of the merge that dissolves a border, altitude / (1 - altitude), are that border's strength.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from segassay_api import Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.regions import adjacency, centres, frame_lengths
from segassay_plugins.segmenters._rsst.appearance import PIXELS
from segassay_plugins.segmenters._rsst.syntactic import Powers
from segassay_plugins.segmenters._rsst.trees import syntactic_tree

_HALF_OPEN = 0.005  # A border of this strength lets half as many walks through.
_STEEPNESS = 1.25
_FRAME_CONDUCTANCE = 1.3
# Lengths are those in an image of PIXELS pixels.
_LEAST_STEP = 2.0
_MOST_CLEARANCE, _HALF_CLEAR = 100.0, 0.03  # Beside a border of this strength, a leaf has half of that clearance.
_UNIT_CLEARANCE = 21.0


@dataclass(frozen=True, eq=False)
class PartitionTree:
    """An image's M-RSST hierarchy, with the graph of its leaves through which scribbles spread."""

    leaves: Labels
    parents: Integers
    odds: Floats
    shares: Floats
    """Each node's share of the image."""
    pairs: Labels
    """The leaves that touch."""
    conductances: Floats
    """How readily a walk steps between each pair."""
    exits: Floats
    """How readily it steps from each leaf over the image's frame."""
    pulls: Floats
    """How readily it ends at a scribble on each leaf. One beside a strong border is a correction, and pulls little."""


def partition_tree(luv: NDArray[np.float32], most_leaves: int) -> PartitionTree:
    """Build the tree of an L*u*v* image. A long, weak border between two leaves conducts labels well."""
    tree = syntactic_tree(luv, most_leaves, Powers(), None)
    count, scale = len(tree.parents) // 2 + 1, math.sqrt(PIXELS / tree.leaves.size)
    odds = tree.altitudes / (1 - tree.altitudes)
    pairs, lengths = adjacency(tree.leaves, count)
    strengths = odds[_common_ancestors(tree.parents, pairs)]
    first, second = centres(tree.leaves, count)[pairs.T]
    steps = np.maximum(scale * np.hypot(*(first - second).T), _LEAST_STEP)
    conductances = scale * lengths[:, 0] / steps / (1 + (strengths / _HALF_OPEN) ** _STEEPNESS)
    frame = frame_lengths(tree.leaves, count)
    pulls = (_clearances(count, pairs, steps, strengths) / _UNIT_CLEARANCE) ** 2
    exits = _FRAME_CONDUCTANCE * frame / frame.sum()
    shares = np.bincount(tree.leaves.ravel(), minlength=len(odds)) / tree.leaves.size
    _add_upwards(tree.parents, shares)
    return PartitionTree(tree.leaves, tree.parents, odds, shares, pairs, conductances, exits, pulls)


def _clearances(count: int, pairs: Labels, steps: Floats, strengths: Floats) -> Floats:
    """Each leaf's distance from the nearest border, where a weak border counts as farther away."""
    own = np.full(count, _MOST_CLEARANCE)
    np.minimum.at(own, pairs.ravel(), (steps / 2 + _MOST_CLEARANCE / (1 + strengths / _HALF_CLEAR)).repeat(2))
    to_border = np.column_stack([np.arange(count), np.full(count, count)])
    graph = csr_array((np.append(steps, own), tuple(np.vstack([pairs, to_border]).T)), (count + 1, count + 1))
    return np.asarray(dijkstra(graph, directed=False, indices=count)[:count])


@kernel
def _add_upwards(parents: Integers, values: Floats) -> None:
    for node in range(len(parents) - 1):
        values[parents[node]] += values[node]


@kernel
def _common_ancestors(parents: Integers, pairs: Labels) -> Integers:
    ancestors = np.empty(len(pairs), np.int64)
    for index in range(len(pairs)):
        a, b = np.int64(pairs[index, 0]), np.int64(pairs[index, 1])
        while a != b:
            a, b = parents[min(a, b)], max(a, b)
        ancestors[index] = a
    return ancestors
