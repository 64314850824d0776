"""Counting the connected pieces of a mask, which show whether its objects have numbers of their own."""

import numpy as np

from segassay_api import Labels

_SPECK = 0.1  # Of the largest piece with the same label.


def count_pieces(labels: Labels, background: int, fewest_pixels: int = 1) -> tuple[int, int]:
    """Return the number of pieces, and of those that are neither the largest of their label nor specks."""
    from skimage.measure import label

    pieces, count = label(labels, background, return_num=True)
    owners = np.zeros(count + 1, labels.dtype)
    owners[pieces] = labels
    distinct, which = np.unique(owners[1:], return_inverse=True)
    areas = np.bincount(pieces.ravel())[1:]
    largest = np.zeros(len(distinct), areas.dtype)
    np.maximum.at(largest, which, areas)
    sizeable = areas >= np.maximum(_SPECK * largest[which], fewest_pixels)
    return count, int(np.count_nonzero(sizeable) - np.count_nonzero(largest >= fewest_pixels))
