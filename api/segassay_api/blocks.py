"""Arrays that are read in blocks, so that a mask may be larger than memory."""

import hashlib
import math
import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from segassay_api import limits
from segassay_api.arrays import Integers, Labels
from segassay_api.errors import InputError

Window: TypeAlias = tuple[slice, ...]
"""A slice for each axis. Each has a start and a stop inside the array, and no step."""


class TooLargeToLoad(InputError):
    """Something asked for all pixels at once of an array that is over the limit for that."""


class BlockArray(ABC):
    """An array of which only a window is in memory at a time. A codec returns it as the `labels` of a `Mask`.

    A subclass defines `read`, and must be picklable, since each worker reads its own blocks. `np.asarray` loads all
    of it, if it has no more pixels than a mask in memory may.

    Args:
        chunks: The shape of the blocks in which it is cheapest to read.
        identity: Text that changes whenever the pixels do, and is cheap to get. Results are cached under it.
        fill: The value outside `stored_boxes`.

    >>> class Stripes(BlockArray):
    ...     def read(self, window):
    ...         return np.mgrid[window][1] % 2
    >>> Stripes((10**6, 10**6), np.int64, (1024, 1024), "stripes")[:1, :4]
    array([[0, 1, 0, 1]])
    """

    in_memory = False
    """It holds its pixels itself, so it is not worth sending to other workers."""

    def __init__(
        self, shape: Sequence[int], dtype: DTypeLike, chunks: Sequence[int], identity: str, fill: Any = 0
    ) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype: np.dtype[Any] = np.dtype(dtype).newbyteorder("=")
        self.chunks = tuple(max(1, min(int(chunk), side)) for chunk, side in zip(chunks, self.shape, strict=True))
        self.identity, self.fill = identity, fill

    @abstractmethod
    def read(self, window: Window) -> NDArray[Any]:
        """Return the pixels of a window. The caller does not write to them."""

    def stored_boxes(self) -> Integers | None:
        """Boxes outside which every pixel is `fill` and is never read, or None if any pixel may differ from it.

        The result has the shape (boxes, 2, axes): each box's first pixel, and the one after its last. They may overlap.
        """
        return None

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of pixels."""
        return math.prod(self.shape)

    @property
    def root(self) -> "BlockArray":
        """The array from which this one comes by only turning or dropping axes."""
        return self

    @cached_property
    def known(self) -> dict[str, Any]:
        """What passes over its blocks have found in this process."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave out every `cached_property`, so that an open file can be one."""
        kind = type(self)
        return {
            key: value for key, value in vars(self).items() if type(getattr(kind, key, None)) is not cached_property
        }

    def __getitem__(self, slices: slice | Sequence[slice]) -> NDArray[Any]:
        given = (slices,) if isinstance(slices, slice) else tuple(slices)
        given += (slice(None),) * (self.ndim - len(given))
        spans = [range(side)[each] for each, side in zip(given, self.shape, strict=True)]
        if any(span.step != 1 for span in spans):
            raise IndexError("An array that is read in blocks takes only slices without a step.")
        if not all(spans):
            return np.empty([len(span) for span in spans], self.dtype)
        return np.asarray(self.read(tuple(slice(span.start, span.stop) for span in spans)), self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        self._check_loadable()
        return np.array(self[:], dtype, copy=copy)

    def _check_loadable(self) -> None:
        if self.size > limits.MAX_PIXELS:
            raise TooLargeToLoad(
                f"needs the whole array at once, but {'x'.join(map(str, self.shape))} is over the limit of "
                f"{limits.MAX_PIXELS:,} pixels for that."
            )

    def along(self, axes: Sequence[int]) -> Any:
        """A view with these axes, in this order. Those that are left out must have length 1."""
        return self if list(axes) == list(range(self.ndim)) else _View(self, axes)

    transpose = along

    def squeeze(self) -> Any:
        """A view without the axes of length 1."""
        return self.along([axis for axis, side in enumerate(self.shape) if side > 1])

    def reshape(self, shape: Sequence[int]) -> Any:
        """A view without some axes of length 1. Any other change of shape loads the array."""
        kept: list[int] = []
        for axis, side in enumerate(self.shape):
            if len(kept) < len(shape) and shape[len(kept)] == side:
                kept.append(axis)
        if len(kept) == len(shape) and math.prod(shape) == self.size:
            return self.along(kept)
        return np.asarray(self).reshape(shape)

    def relabelled(self, old: Labels, new: Labels, others: Any = 0) -> Any:
        """A view in which each of the rising values `old` becomes its entry in `new`, and any other becomes `others`."""
        return Relabelled(self, old, new, others)

    def equals(self, value: float) -> Any:
        """A view that is true where this array has the value, such as a file's nodata value."""
        return self.relabelled(np.array([value]), np.array([True]), False)


class Relabelled(BlockArray):
    """A function of each pixel's value. Its counts follow from those of its source, without reading anything."""

    def __init__(self, source: BlockArray, old: Labels, new: Labels, others: Any) -> None:
        self.source, self.old, self.new, self.others = source, old, new, new.dtype.type(others)
        self.in_memory = source.in_memory
        identity = identity_of(source.identity, old, new, others)
        super().__init__(source.shape, new.dtype, source.chunks, identity, self.apply(np.array([source.fill]))[0])

    def apply(self, values: Labels) -> Labels:
        """Return what these values of the source become."""
        places = self.old.searchsorted(values).clip(max=len(self.old) - 1)
        return np.where(self.old[places] == values, self.new[places], self.others)

    def read(self, window: Window) -> NDArray[Any]:
        values = self.source[window]
        flat = values.ravel()
        starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
        return np.repeat(self.apply(flat[starts]), np.diff(starts, append=flat.size)).reshape(values.shape)

    def stored_boxes(self) -> Integers | None:
        return self.source.stored_boxes()

    def along(self, axes: Sequence[int]) -> Any:
        return Relabelled(self.source.along(axes), self.old, self.new, self.others)

    transpose = along


class Covered(BlockArray):
    """An array that has `value` wherever another, boolean one is true."""

    def __init__(self, source: BlockArray, cover: BlockArray, value: int) -> None:
        self._source, self._cover = source, cover
        self._value = np.array(value, np.result_type(source.dtype, np.min_scalar_type(value)))
        self.in_memory = source.in_memory or cover.in_memory
        identity = identity_of(source.identity, cover.identity, value)
        super().__init__(source.shape, self._value.dtype, source.chunks, identity, value if cover.fill else source.fill)

    def read(self, window: Window) -> NDArray[Any]:
        return np.where(self._cover[window], self._value, self._source[window])

    def stored_boxes(self) -> Integers | None:
        own, other = self._source.stored_boxes(), self._cover.stored_boxes()
        return None if own is None or other is None else np.concatenate([own, other])


class _View(BlockArray):
    def __init__(self, source: BlockArray, axes: Sequence[int]) -> None:
        self._source, self._axes, self.in_memory = source, [int(axis) for axis in axes], source.in_memory
        shape, chunks = ([sides[axis] for axis in axes] for sides in (source.shape, source.chunks))
        super().__init__(shape, source.dtype, chunks, identity_of(source.identity, self._axes), source.fill)

    @property
    def root(self) -> BlockArray:
        return self._source.root

    def read(self, window: Window) -> NDArray[Any]:
        own = dict(zip(self._axes, window, strict=True))
        dropped = [axis for axis in range(self._source.ndim) if axis not in own]
        values = self._source[[own.get(axis, slice(0, 1)) for axis in range(self._source.ndim)]]
        return values.transpose(*dropped, *self._axes)[(0,) * len(dropped)]

    def stored_boxes(self) -> Integers | None:
        boxes = self._source.stored_boxes()
        return None if boxes is None else boxes[:, :, self._axes]


class SlicedArray(BlockArray):
    """Any object that NumPy's slices read, such as a Zarr, Dask or HDF5 array. It is never taken for unchanged."""

    def __init__(self, array: Any) -> None:
        self._array, self._is_dask = array, hasattr(array, "__dask_graph__")
        # An open HDF5 file cannot be pickled, and a Zarr store without a folder may hold all of its chunks.
        self.in_memory = not (self._is_dask or hasattr(getattr(array, "store", None), "root"))
        chunks = getattr(array, "chunksize", None) or getattr(array, "chunks", None) or (1,) * len(array.shape)
        super().__init__(array.shape, array.dtype, chunks, uuid.uuid4().hex)

    def read(self, window: Window) -> NDArray[Any]:
        part = self._array[window]
        return np.asarray(part.compute(scheduler="synchronous") if self._is_dask else part)


def in_blocks(values: object) -> BlockArray | None:
    """Return a mask's `labels` or `void` if they are read in blocks, and None if they are in memory."""
    return None if type(values) is np.ndarray or not isinstance(values, BlockArray) else values


def as_blocks(values: object) -> BlockArray:
    """Return any array as one that is read in blocks."""
    return in_blocks(values) or SlicedArray(values)


def identity_of(*parts: object) -> str:
    """Return an identity for a `BlockArray` from arrays, text and numbers. A `Path` stands for its file's version.

    The version is the file's place, size and times of change, so a file is never read for it.
    """
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            status = os.stat(part)
            part = os.path.realpath(part), status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).tobytes())
            part = part.dtype.str, part.shape
        hasher.update(f"{part!a},".encode())
    return hasher.hexdigest()
