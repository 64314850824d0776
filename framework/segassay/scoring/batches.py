"""Splitting a batch of masks into its items."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from segassay.io import codecs
from segassay.protocol.axes import class_axis, letters_of, likely_channels, split_batch
from segassay.registry.registry import Registry
from segassay_api import InputError, Mask, Probabilities, Segmentation, Source


def is_a_list_of_masks(value: Any) -> bool:
    """Whether it lists arrays, masks, probabilities or dicts of objects, and is no nested list of numbers."""
    return (
        isinstance(value, list | tuple)
        and bool(value)
        and all(isinstance(e, Mask | Probabilities | Mapping) or getattr(e, "ndim", 0) > 1 for e in value)
    )


def items_by_axes(value: Any, axes: str, source: object) -> list[Segmentation]:
    """The items of a list, an array or probabilities whose axes are stated. Those of a list have no batch axis."""
    if is_a_list_of_masks(value):
        return [item for each in value for item in items_by_axes(each, axes.replace("b", ""), source)]
    if isinstance(value, Probabilities):
        return _probability_items(value, axes, source)
    found = codecs.as_segmentation(value)
    if not isinstance(found, Mask) or found.probabilities or found.segments is not None:
        return [found]
    return items_of(found, axes, source)


def _probability_items(probabilities: Probabilities, axes: str, source: object) -> list[Segmentation]:
    planes = probabilities.planes
    single = axes.replace("b", "")
    letters = next(
        (each for each in (axes, single, f"c{single}", single.replace("c", "")) if len(each) == planes.ndim), ""
    )
    if not letters or letters.count("c") > 1 or set("ln") & set(letters):
        raise InputError(f"{source} has probabilities of shape {planes.shape}, which axes={axes!r} does not fit.")
    for letter in "cb":
        if letter not in letters:
            planes, letters = planes[None], letter + letters
    batch = np.moveaxis(planes, (letters.index("b"), letters.index("c")), (0, 1))
    space = letters.replace("b", "").replace("c", "")
    return [replace(Mask.from_probabilities(probabilities.with_planes(item)), axes=space) for item in batch]


def items_of(batch: Segmentation, axes: str, source: object) -> list[Segmentation]:
    """The items along the axis that `axes` calls `b`."""
    if not isinstance(batch, Mask):
        raise InputError(f"{source} is no array, so it cannot be a batch. Leave the b out of --axes.")
    return [*split_batch(batch, letters_of(batch, axes, source))]


def items_by_ndim(value: Any, ndim: int | None, source: str) -> list[Segmentation]:
    """The items of an accumulator's input whose axes are not stated: a list, a mask, or an array with leading axes.

    An item has `ndim` axes, 2 by default. Axes of length 1 play no part, and a class axis is kept with its item.
    """
    if is_a_list_of_masks(value):
        return [item for each in value for item in items_by_ndim(each, ndim, source)]
    if isinstance(value, Probabilities):
        if ndim is None and value.planes.ndim == 5:
            raise InputError(
                f"{source} has probabilities of shape {value.planes.shape}. For a batch of volumes, give ndim=3."
            )
        items = _probability_items(value, "bc" + "." * (ndim or 2), source)
        return [replace(item, axes=None) for item in items if isinstance(item, Mask)]
    mask, item_axes = codecs.as_segmentation(value), ndim or 2
    if isinstance(mask, Mask) and (mask.probabilities or mask.segments is not None):
        return [mask]
    if not isinstance(mask, Mask) or mask.axes or mask.spacing or mask.labels.ndim < item_axes:
        return [mask]
    if mask.labels.ndim == item_axes:
        return [mask if item_axes == 2 else replace(mask, axes="." * item_axes)]
    shape = list(mask.shape)
    for axis in (*range(len(shape) - 1, 0, -1), 0):
        is_a_row_of_a_batch = len(shape) == item_axes + 1 and 0 < axis < len(shape) - 1
        if len(shape) > item_axes and shape[axis] == 1 and not is_a_row_of_a_batch:
            del shape[axis]
    extra, space = len(shape) - item_axes, "." * item_axes
    is_one_volume = extra == 1 and mask.shape[0] == 1 and shape[0] > 1  # As a batch of one, 1 x D x H x W, is.
    classes = class_axis(mask.labels.reshape(shape), [extra - 1, len(shape) - 1]) if extra else None
    # One full tile among empty ones adds up to 1 as well.
    is_in_doubt = (
        extra == 1 and classes == 0 and all(plane.min() == plane.max() for plane in mask.labels.reshape(shape))
    )
    if classes is not None and not is_in_doubt:
        space, extra = f"c{space}" if classes == extra - 1 else f"{space}c", extra - 1
    elif (
        is_in_doubt
        or ((extra > 1 or is_one_volume) and ndim is None)
        or (extra and likely_channels(tuple(shape[-3:])) == "hwc" and item_axes == 2)
    ):
        raise InputError(
            f"{source} has shape {mask.shape}, which may hold classes or volumes as well as a batch. Name its axes, as "
            "in axes='bchw' for class scores, axes='bhwc' with the classes last, axes='bhw' for pictures, "
            "or axes='bdhw' for volumes."
        )
    shape = [-1, *shape[extra:]]
    batch = replace(
        mask, labels=mask.labels.reshape(shape), void=None if mask.void is None else mask.void.reshape(shape)
    )
    if not mask.labels.size:
        return []
    return [*split_batch(batch, f"b{space}")]


@dataclass(frozen=True)
class BatchItem:
    """A source that gives one item of a file which holds a batch."""

    registry: Registry
    path: Path
    axes: str
    index: int

    def __call__(self) -> Segmentation:
        """Read the item. A worker decodes the file once for all of its items."""
        return _read_batch(self.registry, self.path, self.axes, self.path.stat().st_mtime_ns)[self.index]


def batch_sources(registry: Registry, source: Source, options: Mapping[str, Any], name: str) -> list[Source]:
    """A source for each item of a file or array that holds a batch."""
    axes = options["axes"]
    if isinstance(source, Path):
        size = len(_read_batch(registry, source, axes, source.stat().st_mtime_ns))
        return [BatchItem(registry, source, axes, index) for index in range(size)]
    return [*items_of(codecs.as_segmentation(source() if callable(source) else source), axes, name)]


@lru_cache(maxsize=2)
def _read_batch(registry: Registry, path: Path, axes: str, changed: int) -> list[Segmentation]:
    return items_of(codecs.read_segmentation(registry, path), axes, path)
