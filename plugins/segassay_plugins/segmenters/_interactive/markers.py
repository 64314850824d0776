"""Spreading scribbled labels through a binary partition tree: up small subtrees, then by a random walk among them.

If labels rose until they met, one small correction could claim half of the image. A walk weighs all scribbles.
"""

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from segassay_api import BACKGROUND, OBJECT, Bools, Floats, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._interactive.leaf_graph import PartitionTree

_EMPTY = 0
_SUBTREES = 400  # Away from the scribbles, the walk takes the cut with this many regions.
_MOST_SHARE = 0.002  # Of the image, what a label may claim by rising alone.
_DISTINCT = 5  # A region whose border is this much stronger than any inside it is an object, even on the frame.
_FIRM = 0.5  # A scribble that pulls less than this share of its label's strongest is a correction.


def spread(tree: PartitionTree, scribbles: Labels, marked: Integers) -> Labels:
    """Give every pixel one of the labels in `scribbles`, which are at the flat indices `marked`."""
    marks, marked_leaves = scribbles.take(marked).astype(np.int64), tree.leaves.take(marked)
    labels, torn = _climb(tree.parents, marked_leaves, marks)
    too_large = (labels != _EMPTY) & (tree.shares > _MOST_SHARE)
    too_large[1 - _SUBTREES :] = True
    subtrees = _highest(tree.parents, torn | too_large)
    exits = _exits(tree, marked_leaves, marks)
    result = _walk(tree, subtrees, labels, exits).astype(scribbles.dtype).take(tree.leaves)
    if (disputed := torn[marked_leaves]).any():
        pixels, shares = _divide(tree.leaves, marked[disputed], marks[disputed])
        result.put(pixels, shares)
    return result


def _exits(tree: PartitionTree, marked_leaves: Labels, marks: Integers) -> Floats:
    """The frame leans towards the background, if there is one, except along a distinct object."""
    if (marks.min(), marks.max()) != (OBJECT, BACKGROUND):
        return np.zeros_like(tree.exits)
    pulls, is_object = tree.pulls[marked_leaves], marks == OBJECT
    firm = pulls >= _FIRM * np.where(is_object, pulls[is_object].max(), pulls[~is_object].max())
    labels, torn = _climb(tree.parents, marked_leaves[firm], marks[firm])
    highest = _highest(tree.parents, torn)
    distinct = tree.odds[tree.parents[highest]] > _DISTINCT * tree.odds[highest]
    return np.where(distinct & (labels[highest] == OBJECT), 0, tree.exits)


@kernel
def _climb(parents: Integers, marked_leaves: Labels, marks: Integers) -> tuple[Integers, Bools]:
    """Let labels rise to the root. Return a label under each node, and whether there are several."""
    labels, torn = np.zeros(len(parents), np.int64), np.zeros(len(parents), np.bool_)
    for index, leaf in enumerate(marked_leaves):
        torn[leaf] |= labels[leaf] != _EMPTY and labels[leaf] != marks[index]
        labels[leaf] = marks[index]
    for node, parent in enumerate(parents):
        if labels[node] != _EMPTY:
            torn[parent] |= torn[node] or (labels[parent] != _EMPTY and labels[parent] != labels[node])
            labels[parent] = labels[node]
    return labels, torn


@kernel
def _highest(parents: Integers, barred: Bools) -> Labels:
    """Each leaf's highest ancestor that is not barred, or itself."""
    subtrees = np.arange(len(parents), dtype=np.int32)
    for node in range(len(parents) - 1, -1, -1):
        if not barred[parents[node]]:
            subtrees[node] = subtrees[parents[node]]
    return subtrees[: len(parents) // 2 + 1]


def _walk(tree: PartitionTree, subtrees: Labels, labels: Integers, exits: Floats) -> Integers:
    """Each leaf's label. An unmarked subtree takes the one at which a walk from it most likely ends (Grady, 2006).

    A walk that leaves by one of the `exits` ends at the background.
    """
    nodes, places = np.unique(subtrees, return_inverse=True)
    size, found, scribbled = len(nodes), labels[nodes], labels[: len(places)] != _EMPTY
    if found.all():
        return np.asarray(found[places])
    pulls, leaks = np.zeros(size), np.bincount(places, exits)
    np.maximum.at(pulls, places[scribbled], tree.pulls[scribbled])
    sides = places.take(tree.pairs.T)
    apart = np.flatnonzero(sides[0] != sides[1])
    sides, steps = sides.take(apart, axis=1), np.tile(tree.conductances.take(apart), 2)
    totals = np.bincount(sides.ravel(), steps) + pulls + leaks
    cells = np.hstack([sides, sides[::-1], np.tile(np.arange(size), (2, 1))])
    laplacian = csc_array((np.append(-steps, totals), tuple(cells)))
    names = np.unique(found[found != _EMPTY])
    endings = pulls[:, None] * (found[:, None] == names)
    endings[:, -1] += leaks  # Where there are any, the background is the last label.
    likeliest = names[splu(laplacian).solve(endings).argmax(axis=1)]
    return np.asarray(np.where(found == _EMPTY, likeliest, found)[places])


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
