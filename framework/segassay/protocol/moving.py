"""Moving a mask's pixels, together with all that is stored for each."""

import math
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from segassay.protocol.placement import Placement
from segassay_api import BlockArray, Mask, Probabilities, Segment, in_blocks, limits, missing_extra
from segassay_api.blocks import sliced
from segassay_api.passes import need_whole

_CERTAIN_LOGIT = 1000
Move = Callable[[NDArray[Any], int], NDArray[Any]]
"""Takes an array of a mask, and the value for pixels that it does not cover."""


def resizing(sides: tuple[int, ...], shape: tuple[int, ...]) -> Move:
    """Stretch an array to `sides` by nearest neighbour. `shape` is the same, less any added axes of length 1."""

    def resize(values: NDArray[Any], _: int) -> NDArray[Any]:
        indices = [(2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(values.shape, sides, strict=True)]
        if blocks := _in_blocks_for(values, shape):
            return _loaded_if_small(blocks.taken(indices, blocks.fill).reshape(shape))
        return values[np.ix_(*indices)].reshape(shape)

    return resize


def resampling(placement: Placement, shape: tuple[int, ...]) -> Move:
    """Give each pixel of the target the value of the nearest one of an array. Only a rotation needs it whole."""

    def resample(values: NDArray[Any], fill: int) -> NDArray[Any]:
        blocks = _in_blocks_for(turned(values, placement), shape)
        if not blocks or placement.nearest is None:
            if math.prod(shape) > limits.MAX_PIXELS:
                need_whole(shape)
            return placement.sampled(values, fill).reshape(shape)
        rising = [
            blocks.shape[axis] - 1 - indices if axis in placement.flipped else indices
            for axis, indices in enumerate(placement.nearest)
        ]
        return _loaded_if_small(blocks.taken(rising, fill).reshape(shape))

    return resample


def _loaded_if_small(view: BlockArray) -> NDArray[Any]:
    """A small truth is in memory, so the part of a large prediction that lies on it must be too."""
    return cast(NDArray[Any], view) if limits.is_large(view.shape) else view.load()


def _in_blocks_for(values: NDArray[Any], shape: tuple[int, ...]) -> BlockArray | None:
    """An array moves in blocks if it is read so, or if its new shape would not fit in memory."""
    return sliced(values) if math.prod(shape) > limits.MAX_PIXELS else in_blocks(values)


def turned(values: NDArray[Any], placement: Placement) -> NDArray[Any]:
    """A view of the source's values whose axes run as the target's do."""
    return np.flip(values.reshape(placement.source.shape).transpose(placement.order), placement.flipped)


def shifting(placement: Placement, shape: tuple[int, ...]) -> Move:
    """Turn, cut and pad an array whose pixels lie exactly on the target's."""
    start, stop = placement.box
    first, last = start.clip(0, placement.target.shape), stop.clip(0, placement.target.shape)

    def shift(values: NDArray[Any], fill: int) -> NDArray[Any]:
        if blocks := _in_blocks_for(turned(values, placement), shape):
            return _loaded_if_small(blocks.placed(start.tolist(), placement.target.shape, fill).reshape(shape))
        part = turned(values, placement)[tuple(map(slice, first - start, last - start))]
        if part.shape == placement.target.shape:
            return part.reshape(shape)
        result = np.full_like(part, fill, shape=placement.target.shape)
        result[tuple(map(slice, first, last))] = part
        return result.reshape(shape)

    return shift


def moved(mask: Mask, move: Move, background: int) -> Mask:
    """Move the labels, and with them all that is stored for each pixel."""
    labels = mask.labels
    if labels.dtype.kind in "iu" and not np.iinfo(labels.dtype).min <= background <= np.iinfo(labels.dtype).max:
        labels = labels.astype(np.int64)
    return replace(
        mask,
        labels=move(labels, background),
        void=None if mask.void is None else move(mask.void, 0),
        boundaries=None if mask.boundaries is None else move(mask.boundaries, 0),
        probabilities=mask.probabilities and _moved_probabilities(mask.probabilities, move, background),
        segments=mask.segments and tuple(_moved_segment(segment, move) for segment in mask.segments),
    )


def _moved_probabilities(probabilities: Probabilities, move: Move, background: int) -> Probabilities:
    """Where the prediction does not reach, the background is certain."""
    classes = probabilities.class_labels
    certain = classes.index(background) if background in classes else 0
    if len(probabilities.planes) == 1:
        fills = [_CERTAIN_LOGIT * (1 if certain else -1) if probabilities.logits else certain]
    else:
        fills = [(_CERTAIN_LOGIT if probabilities.logits else 1) * (k == certain) for k in range(len(classes))]
    return probabilities.with_planes(np.stack(list(map(move, probabilities.planes, fills))))


def _moved_segment(segment: Segment, move: Move) -> Segment:
    """An object that may overlap others has a mask of its own, which has to move too."""
    if segment.rle is None:
        return replace(segment, area=None)
    try:
        run_lengths = import_module("pycocotools.mask")
    except ModuleNotFoundError:
        raise missing_extra("Moving overlapping objects", "coco") from None
    rle = dict(segment.rle)
    return replace(segment, rle=run_lengths.encode(np.asfortranarray(move(run_lengths.decode(rle), 0))), area=None)
