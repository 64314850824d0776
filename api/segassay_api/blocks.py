"""Arrays that are read in blocks, so that a mask may be larger than memory."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from segassay_api import limits
from segassay_api.errors import InputError
from segassay_api.passes import BlockGrid, need_whole, state_without_caches

Window: TypeAlias = tuple[slice, ...]
"""A slice for each axis. Each has a start and a stop inside the array, and no step."""

_SAMPLED_BLOCKS = 8


class BlockArray(NDArrayOperatorsMixin, ABC):
    """An array of which only a window is in memory at a time. A codec returns it as the `labels` of a `Mask`.

    A subclass defines `read`, and must be picklable, since each worker reads its own blocks. Operators, `np.where` and
    `np.isin` give another such array. `sum`, `min`, `max`, `any`, `all`, `np.unique` and `np.count_nonzero` are exact,
    and come from one count of its values. Anything else needs the whole array, which is loaded only if it fits.

    Args:
        chunks: The shape of the blocks in which it is cheapest to read.
        identity: Text that changes whenever the pixels do, and is cheap to get. Results are cached under it.
        fill: The value outside `stored_boxes`.

    >>> class Stripes(BlockArray):
    ...     def read(self, window):
    ...         return np.mgrid[window][1] % 2
    >>> (Stripes((10**6, 10**6), np.int64, (1024, 1024), "stripes") + 5)[:1, :4]
    array([[5, 6, 5, 6]])
    """

    in_memory = False
    """It cannot be sent to other workers, or holds so much that it should not be."""

    def __init__(
        self, shape: Sequence[int], dtype: DTypeLike, chunks: Sequence[int], identity: str, fill: Any = 0
    ) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype: np.dtype[Any] = np.dtype(dtype).newbyteorder("=")
        self.chunks = tuple(max(1, min(int(chunk), side)) for chunk, side in zip(chunks, self.shape, strict=True))
        self.identity, self.fill = identity, fill
        if self.size > limits.MAX_COUNTED_PIXELS:
            raise InputError(
                f"An array of {limits.sides_text(self.shape)} is over the limit of 2**53 pixels. Is its header right?"
            )

    @abstractmethod
    def read(self, window: Window) -> NDArray[Any]:
        """Return the pixels of a window. The caller does not write to them."""

    def stored_boxes(self) -> NDArray[np.int64] | None:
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
    def window(self) -> Window:
        """The window of all its pixels."""
        return tuple(slice(0, side) for side in self.shape)

    @property
    def root(self) -> "BlockArray":
        """The array from which this one comes by only turning, flipping or dropping axes."""
        return self

    @cached_property
    def known(self) -> dict[str, Any]:
        """What passes over its blocks have found, where no run keeps that."""
        return {}

    def part(self, window: Window) -> NDArray[Any]:
        """Return the pixels of a window that may reach beyond the array. It holds zeros there."""
        inside = overlap_of(window, self.window)
        if inside == window:
            return np.asarray(self.read(window), self.dtype)
        padded = np.zeros([span.stop - span.start for span in window], self.dtype)
        if all(span.start < span.stop for span in inside):
            padded[within(inside, window)] = self.read(inside)
        return padded

    def load(self) -> NDArray[Any]:
        """Return all of its pixels, if they are no more than a mask in memory may have."""
        if self.size > limits.MAX_PIXELS:
            need_whole(self.shape)
        whole, grid = np.full(self.shape, self.fill, self.dtype), BlockGrid.of([self])
        for window in map(grid.window, grid.stored([self]).tolist()):
            whole[window] = self.part(window)
        return whole

    @cached_property
    def sample(self) -> NDArray[Any]:
        """The busiest of a few blocks, for rules that tell from a mask's look what kind of values it holds."""
        grid = BlockGrid.of([self])
        blocks = grid.stored([self])
        places = np.unique((np.arange(_SAMPLED_BLOCKS) * 2 + 1) * len(blocks) // (2 * _SAMPLED_BLOCKS))
        parts = (self.part(grid.window(block)) for block in blocks[places].tolist())
        return max(parts, key=_changes)

    def along(self, axes: Sequence[int | None], flipped: Sequence[int] = ()) -> Any:
        """A view with these axes, in this order, and then with the `flipped` ones reversed.

        Axes that are left out must have length 1, and None adds such an axis.
        """
        if list(axes) == list(range(self.ndim)) and not flipped:
            return self
        return _views().Turned(self, axes, flipped)

    def transpose(self, axes: Sequence[int]) -> Any:
        """A view with its axes in this order."""
        return self.along([int(axis) for axis in axes])

    def squeeze(self) -> Any:
        """A view without the axes of length 1."""
        return self.along([axis for axis, side in enumerate(self.shape) if side > 1])

    def reshape(self, *shape: Any) -> Any:
        """A view with more or fewer axes of length 1. Any other change of shape needs the whole array."""
        sides = tuple(np.ravel(shape).tolist())
        if sides == self.shape:
            return self
        if [side for side in sides if side != 1] != [side for side in self.shape if side != 1]:
            return np.asarray(self).reshape(sides)
        long_axes = (axis for axis, side in enumerate(self.shape) if side != 1)
        return self.along([None if side == 1 else next(long_axes) for side in sides])

    def placed(self, start: Sequence[int], shape: Sequence[int], fill: Any) -> Any:
        """A view of another shape, in which this array begins at `start`. It holds `fill` where that does not reach."""
        if not any(start) and tuple(shape) == self.shape:
            return self
        return _views().Placed(self, start, shape, fill)

    def taken(self, indices: Sequence[NDArray[np.int64]], fill: Any) -> Any:
        """A view of the pixels at these rising indices along each axis, which may repeat. It is `fill` beyond them."""
        return _views().Taken(self, indices, fill)

    def astype(self, dtype: DTypeLike, copy: bool = False) -> Any:
        """A view with another type of values."""
        return self if self.dtype == dtype else _views().Pixelwise(_views().cast, self, np.dtype(dtype).str)

    def relabelled(self, old: NDArray[Any], new: NDArray[Any], others: Any = 0) -> Any:
        """A view in which each of the rising values `old` is its entry in `new`, and any other is `others`."""
        return _views().Pixelwise(_views().looked_up, self, old, new, others)

    def equals(self, value: float) -> Any:
        """A view that is true where this array has the value, such as a file's nodata value."""
        return self == value

    def __getstate__(self) -> dict[str, Any]:
        """Leave out every `cached_property`, so that an open file can be one."""
        return state_without_caches(self)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        given = index if isinstance(index, tuple) else (index,)
        if len(given) <= self.ndim and all(isinstance(each, slice) and each.step in (None, 1) for each in given):
            given += (slice(None),) * (self.ndim - len(given))
            spans = [range(side)[each] for each, side in zip(given, self.shape, strict=True)]
            if all(spans) and not limits.is_large(map(len, spans)):
                return self.part(tuple(slice(span.start, span.stop) for span in spans))
        return np.asarray(np.asarray(self)[index])

    def __len__(self) -> int:
        return self.shape[0]

    def __bool__(self) -> bool:
        """Always true, so that `if in_blocks(values)` reads well."""
        return True

    def __hash__(self) -> int:
        return id(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if limits.is_large(self.shape):
            need_whole(self.shape)
        return np.asarray(self.load(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return _numpy().apply_ufunc(ufunc, method, operands, options)

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, options: Any) -> Any:
        return _numpy().apply_function(self, function, arguments, options)

    def __getattr__(self, name: str) -> Any:
        if name in ("any", "all", "min", "max", "sum"):
            return lambda *arguments, **options: getattr(np, name)(self, *arguments, **options)
        if not name.startswith("_") and hasattr(np.ndarray, name) and "shape" in vars(self):
            return getattr(np.asarray(self), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def in_blocks(values: object) -> BlockArray | None:
    """Return a mask's `labels` or `void` if they are read in blocks, and None if they are in memory."""
    return None if type(values) is np.ndarray or not isinstance(values, BlockArray) else values


def sliced(values: Any) -> Any:
    """Return any array that takes NumPy's slices as a `BlockArray`."""
    return in_blocks(values) or _views().Sliced(values)


def sample_of(values: NDArray[Any]) -> NDArray[Any]:
    """Return an array in memory as it is, and of one that is read in blocks a block that shows its look."""
    blocks = in_blocks(values)
    return values if blocks is None else blocks.sample


def overlap_of(window: Window, other: Window) -> Window:
    """Return the pixels that two windows share. If there are none, some slice does not stop after its start."""
    return tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(window, other, strict=True))


def within(window: Window, outer: Window) -> Window:
    """Return the place of a window in the pixels of a larger one."""
    return tuple(
        slice(span.start - other.start, span.stop - other.start) for span, other in zip(window, outer, strict=True)
    )


def _changes(values: NDArray[Any]) -> int:
    """How many pixels differ from their left neighbours. NaN does not count."""
    left, right = values[..., :-1], values[..., 1:]
    return int(np.count_nonzero((left < right) | (left > right)))


# The views are subclasses of `BlockArray`, so these two modules can only be imported after this one.
def _views() -> Any:
    return import_module("segassay_api._block_views")


def _numpy() -> Any:
    return import_module("segassay_api._block_numpy")
