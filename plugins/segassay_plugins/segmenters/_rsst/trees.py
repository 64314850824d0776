"""The merge trees of RSST and M-RSST, with altitudes that mean the same in every image."""

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Hierarchy, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.regions import adjacency, region_sums
from segassay_plugins.segmenters._rsst.merge_queue import merge_greedily
from segassay_plugins.segmenters._rsst.superpixels import absorb, superpixels, ward
from segassay_plugins.segmenters._rsst.syntactic import Powers, describe, merge_syntactically

_DEFAULT_LEVEL = 0.5
_WARD_STOP = 20.0  # Added squared error, in L*u*v* units for each pixel of the image.
_LEAST_MEAN_AREA = 25
_TIE_BREAK = 1e-6


def ward_tree(luv: NDArray[np.float32], most_leaves: int, regions: int | None) -> Hierarchy:
    """Return RSST's hierarchy: superpixels merged by the least added squared colour error."""
    leaves, count = superpixels(luv, most_leaves, smooth=False)
    means = region_sums(leaves, count, luv)
    means[:, :3] /= means[:, 3:]
    parents, costs = _merge_by_colour(means, *adjacency(leaves, count))
    return _hierarchy(leaves, parents, np.sqrt(costs / (_WARD_STOP * leaves.size)), regions)


def syntactic_tree(
    luv: NDArray[np.float32],
    most_leaves: int,
    powers: Powers,
    regions: int | None,
    features: NDArray[np.float32] | None = None,
) -> Hierarchy:
    """Return M-RSST's hierarchy: superpixels merged by appearance, borders, shape and any `features`."""
    # Shape and texture say nothing about a few pixels, so a small image gets fewer leaves.
    enough = max(16, luv.size // 3 // _LEAST_MEAN_AREA)
    leaves, count = superpixels(luv, min(most_leaves, enough), smooth=True)
    parents, costs = merge_syntactically(describe(luv, leaves, count, features), powers)
    if features is not None:  # More cues spread the costs, and all fine levels would lie under an altitude of 0.01.
        costs /= 2
    return _hierarchy(leaves, parents, np.exp(costs), regions)


def _hierarchy(leaves: Labels, parents: Integers, odds: Floats, regions: int | None) -> Hierarchy:
    """`odds` is 1 for a merge at which the stopping rule is undecided."""
    count = len(parents) // 2 + 1
    # Costs can fall after a merge, but altitudes must not. They rise strictly, so that every count has its cut.
    highest = np.maximum.accumulate(odds[count:])
    altitudes = np.zeros(len(parents))
    altitudes[count:] = (1 - _TIE_BREAK) * highest / (1 + highest) + _TIE_BREAK * np.arange(1, count) / count
    level = _DEFAULT_LEVEL if regions is None else float(altitudes[-min(regions, count)])
    return Hierarchy(leaves, parents, altitudes, level)


@kernel
def _merge_by_colour(means: Floats, pairs: Labels, links: Floats) -> tuple[Integers, Floats]:
    return merge_greedily(len(means), pairs, means, _price, _join, links, len(means))


@kernel(error_model="numpy", _nrt=False)
def _price(means: Floats, a: int, b: int, links: Floats, link: int) -> float:
    # Among equal colours the smallest regions go first, or one would swallow a flat area pixel by pixel.
    return ward(means, a, b) + 1e-15 * float(means[a, 3] + means[b, 3])


@kernel(_nrt=False)
def _join(means: Floats, kept: int, gone: int, links: Floats, link: int) -> None:
    absorb(means, kept, gone)
