"""Splitting labels into their connected pieces."""

from dataclasses import replace

import numpy as np

from segassay.protocol.block_pieces import label_pieces, pieces_in_blocks
from segassay_api import InputError, Mask, Protocol, Segment, in_blocks

# By the number of axes and of neighbours. A volume of one slice has lost its third axis, so 2-D takes all five.
_AXES_THAT_MAY_DIFFER: dict[int, dict[int | None, int]] = {2: {4: 1, 8: 2, 6: 1, 18: 2, 26: 2}, 3: {6: 1, 18: 2, 26: 3}}


def split_components(mask: Mask, protocol: Protocol, background: int | None, source: object) -> Mask:
    """Give each connected piece a label of its own. Background, void and panoptic stuff stay whole."""
    if mask.members:
        raise InputError(
            f"The classes of {source} overlap, so they cannot be split into pieces. Leave out --components."
        )
    if mask.segments is not None:
        raise InputError(f"{source} already lists its objects. Leave out --components, or give --components-on.")
    labels = mask.labels.reshape(1, mask.labels.size) if mask.labels.ndim == 1 else mask.labels
    connectivity = _AXES_THAT_MAY_DIFFER[labels.ndim].get(protocol.components)
    if connectivity is None:
        raise InputError(f"{source} is a volume, so components must be 6, 18 or 26.")
    kept = [
        value for value in (None if protocol.task == "partition" else background, protocol.ignore) if value is not None
    ]
    skipped = kept[0] if kept else int(labels.min()) - 1
    blocks = in_blocks(labels)
    if blocks:
        pieces, old = pieces_in_blocks(blocks, skipped, connectivity)
    else:
        pieces, old = label_pieces(labels, skipped, connectivity)
    new = np.arange(len(old)) + max([0, *kept])
    if protocol.task == "panoptic" and protocol.things is not None:
        _, first, which = np.unique(old, return_index=True, return_inverse=True)
        new = np.where(np.isin(old, protocol.things), new, new[first][which])
    new = np.where(np.isin(old, kept), old, new)
    segments = None
    if protocol.task == "panoptic":
        categories = dict(zip(new[1:].tolist(), old[1:].tolist(), strict=True))
        segments = tuple(Segment(piece, category) for piece, category in categories.items() if category not in kept)
    numbered = pieces.relabelled(np.arange(len(new)), new) if blocks else new[pieces]
    return replace(mask, labels=numbered.reshape(mask.shape), segments=segments)
