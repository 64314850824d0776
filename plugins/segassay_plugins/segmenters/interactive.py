"""Segmenters that a user guides with scribbles: a label where they drew, and 0 elsewhere."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from segassay_api import BACKGROUND, OBJECT, Image, InputError, Integers, Labels, Range, segmenter

if TYPE_CHECKING:
    from segassay_plugins.segmenters._interactive.leaf_graph import PartitionTree


def _marked(scribbles: Labels, shape: tuple[int, ...]) -> Integers:
    """The flat indices of the scribbled pixels."""
    if scribbles.shape != shape:
        raise InputError(f"The scribbles have shape {scribbles.shape}, but the image has {shape}. Draw at its size.")
    marked = np.flatnonzero(scribbles != 0)
    if not len(marked):
        raise InputError("The scribbles are all 0, which means unmarked. Mark each region with a label from 1.")
    return marked


def _build_tree(
    image: Image, *, leaves: Annotated[int, Range(1), "The most regions in the tree's finest level."] = 6000
) -> "PartitionTree":
    from segassay_plugins.segmenters._common.colour import to_luv
    from segassay_plugins.segmenters._interactive.leaf_graph import partition_tree

    return partition_tree(to_luv(image), leaves)


@segmenter(prepare=_build_tree)
def bpt(tree: "PartitionTree", scribbles: Labels) -> Labels:
    """Binary partition tree: scribbles claim small regions of the `mrsst` hierarchy, and spread across weak borders.

    Takes any number of labels. Every pixel gets one of them, and a scribbled pixel keeps its own. With just 1
    (object) and 2 (background), the image's frame leans towards the background.

    Source: after Salembier and Garrido, 2000, McGuinness and O'Connor, 2010, and Grady, 2006.
    """
    from segassay_plugins.segmenters._interactive.markers import spread

    return spread(tree, scribbles, _marked(scribbles, tree.leaves.shape))


@segmenter
def grabcut(
    image: Image,
    scribbles: Labels,
    *,
    iterations: Annotated[int, Range(1, 1000), "Rounds of fitting the colour models and cutting the graph."] = 5,
    seed: Annotated[int, Range(0, 2**31 - 1), "Seeds the clustering that starts the colour models."] = 0,
) -> Labels:
    """OpenCV's GrabCut, from scribbles of 1 on the object and 2 on the background. The result holds 1 and 2.

    Unmarked pixels start as probable background, or as probable object if only the background is marked.

    Source: Rother, Kolmogorov and Blake, 2004.
    """
    import cv2

    marks = scribbles.take(_marked(scribbles, image.shape[:2]))
    if len(others := np.setdiff1d(marks, [OBJECT, BACKGROUND])):
        raise InputError(
            f"The scribbles hold {others[0]}, but grabcut takes only 1 (object) and 2 (background). "
            "For more labels, use bpt."
        )
    mask = np.full(scribbles.shape, cv2.GC_PR_BGD if OBJECT in marks else cv2.GC_PR_FGD, np.uint8)
    mask[scribbles == OBJECT], mask[scribbles == BACKGROUND] = cv2.GC_FGD, cv2.GC_BGD
    if 0 < np.count_nonzero(mask & cv2.GC_FGD) < mask.size:  # Each colour model needs a pixel.
        cv2.setRNGSeed(seed)
        back, front = np.zeros((2, 1, 65))
        cv2.grabCut(np.ascontiguousarray(image), mask, (0, 0, 0, 0), back, front, iterations, cv2.GC_INIT_WITH_MASK)
    return np.where(mask & cv2.GC_FGD, OBJECT, BACKGROUND).astype(np.uint8)
