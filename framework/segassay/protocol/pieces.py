"""Counting the connected pieces of a mask, which show whether its objects have numbers of their own."""

import numpy as np

from segassay.protocol.block_pieces import label_pieces, pieces_in_blocks
from segassay_api import Contingency, Labels, in_blocks

_SPECK = 0.1  # Of the largest piece with the same label.


def count_pieces(labels: Labels, background: int, fewest_pixels: int = 1) -> tuple[int, int]:
    """Return the number of pieces, and of those that are neither the largest of their label nor specks."""
    if blocks := in_blocks(labels):
        if len(values := np.unique(labels)) == 1:  # That is known without a pass.
            return int(values[0] != background), 0
        pieces, owners = pieces_in_blocks(blocks, background, labels.ndim)
        table = Contingency.count(pieces, pieces)
        areas = table.row_sums[table.row_labels != 0]
    else:
        pieces, owners = label_pieces(labels, background, labels.ndim)
        areas = np.bincount(pieces.ravel())[1:]
    count = len(areas)
    distinct, which = np.unique(owners[1:], return_inverse=True)
    largest = np.zeros(len(distinct), areas.dtype)
    np.maximum.at(largest, which, areas)
    sizeable = areas >= np.maximum(_SPECK * largest[which], fewest_pixels)
    return count, int(np.count_nonzero(sizeable) - np.count_nonzero(largest >= fewest_pixels))
