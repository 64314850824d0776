"""Arrays that are computed, block by block, from others."""

import uuid
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from segassay_api._identity import identity_of
from segassay_api.arrays import Integers
from segassay_api.blocks import BlockArray, Window, overlap_of, within
from segassay_api.passes import BlockGrid


class Pixelwise(BlockArray):
    """A function of each pixel's values in its `sources`. Its other operands are the same for all pixels."""

    def __init__(self, function: Callable[..., Any], *operands: Any) -> None:
        self._function, self._operands = function, operands
        self.sources = [operand for operand in operands if isinstance(operand, BlockArray)]
        self.in_memory = any(source.in_memory for source in self.sources)
        fill = self.apply(lambda source: np.array([source.fill], source.dtype))
        chunks = np.max([source.chunks for source in self.sources], axis=0)
        super().__init__(self.sources[0].shape, fill.dtype, chunks, identity_of(function.__name__, *operands), fill[0])

    def apply(self, values_of: Callable[[BlockArray], NDArray[Any]]) -> NDArray[Any]:
        """Call the function with some values of each source."""
        operands = [values_of(each) if isinstance(each, BlockArray) else each for each in self._operands]
        with np.errstate(all="ignore"):
            return np.asarray(self._function(*operands))

    def read(self, window: Window) -> NDArray[Any]:
        return self._read(window, {})

    def _read(self, window: Window, parts: dict[str, NDArray[Any]]) -> NDArray[Any]:
        """`parts` holds what has been read, so that a file which occurs twice in an expression is decoded once."""
        for source in self.sources:
            if source.identity not in parts:
                part = source._read(window, parts) if isinstance(source, Pixelwise) else source.part(window)
                parts[source.identity] = part
        return self.apply(lambda source: parts[source.identity])

    def stored_boxes(self) -> Integers | None:
        found = []
        for source in {source.identity: source for source in self.sources}.values():
            boxes = source.stored_boxes()
            if boxes is None:
                return None
            found.append(boxes)
        return found[0] if len(found) == 1 else np.unique(np.concatenate(found), axis=0)

    def along(self, axes: Sequence[int | None], flipped: Sequence[int] = ()) -> Any:
        turned = [each.along(axes, flipped) if isinstance(each, BlockArray) else each for each in self._operands]
        return Pixelwise(self._function, *turned)


def cast(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """Change the type of values."""
    return values.astype(dtype)


def looked_up(values: NDArray[Any], old: NDArray[Any], new: NDArray[Any], others: Any) -> NDArray[Any]:
    """Replace each of the rising values `old` by its entry in `new`, with one search for each run of equal values."""
    flat = values.ravel()
    starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    places = old.searchsorted(flat[starts]).clip(max=len(old) - 1)
    found = np.where(old[places] == flat[starts], new[places], new.dtype.type(others))
    return np.repeat(found, np.diff(starts, append=flat.size)).reshape(values.shape)


class Constant(BlockArray):
    """One value everywhere, in the shape and the chunks of another array."""

    def __init__(self, like: BlockArray, dtype: DTypeLike, value: Any) -> None:
        super().__init__(like.shape, dtype, like.chunks, identity_of(like.shape, np.array(value, dtype)), value)

    def read(self, window: Window) -> NDArray[Any]:
        return np.full([span.stop - span.start for span in window], self.fill, self.dtype)

    def stored_boxes(self) -> Integers:
        return np.empty((0, 2, self.ndim), np.int64)


class Turned(BlockArray):
    """See `BlockArray.along`."""

    def __init__(self, source: BlockArray, axes: Sequence[int | None], flipped: Sequence[int]) -> None:
        self._source, self._axes, self._flipped = source, list(axes), tuple(sorted(map(int, flipped)))
        self.in_memory = source.in_memory
        shape = [1 if axis is None else source.shape[axis] for axis in axes]
        chunks = [1 if axis is None else source.chunks[axis] for axis in axes]
        super().__init__(shape, source.dtype, chunks, identity_of(source, self._axes, self._flipped), source.fill)

    @property
    def root(self) -> BlockArray:
        return self._source.root

    def along(self, axes: Sequence[int | None], flipped: Sequence[int] = ()) -> Any:
        """Two turns make one, so that equal views have one identity, and are counted once."""
        own = [None if axis is None or self.shape[axis] == 1 else self._axes[axis] for axis in axes]
        reversed_twice = {place for place, axis in enumerate(axes) if axis in self._flipped}
        return self._source.along(own, sorted(reversed_twice.symmetric_difference(flipped)))

    def read(self, window: Window) -> NDArray[Any]:
        spans = list(window)
        for axis in self._flipped:
            spans[axis] = slice(self.shape[axis] - window[axis].stop, self.shape[axis] - window[axis].start)
        own = dict(zip(self._axes, spans, strict=True))
        source_axes = range(self._source.ndim)
        values = self._source.part(tuple(own.get(axis, slice(0, 1)) for axis in source_axes))
        order = [axis for axis in self._axes if axis is not None] + [axis for axis in source_axes if axis not in own]
        return np.flip(values.transpose(order).reshape([span.stop - span.start for span in window]), self._flipped)

    def stored_boxes(self) -> Integers | None:
        boxes = self._source.stored_boxes()
        if boxes is None:
            return None
        added = np.broadcast_to([0, 1], (len(boxes), 2))
        turned = np.stack([added if axis is None else boxes[:, :, axis] for axis in self._axes], axis=-1)
        for axis in self._flipped:
            turned[:, :, axis] = self.shape[axis] - turned[:, ::-1, axis]
        return turned


class Placed(BlockArray):
    """See `BlockArray.placed`."""

    def __init__(self, source: BlockArray, start: Sequence[int], shape: Sequence[int], fill: Any) -> None:
        self._source, self._start, self.in_memory = source, [int(place) for place in start], source.in_memory
        super().__init__(shape, source.dtype, source.chunks, identity_of(source, self._start, tuple(shape), fill), fill)

    def read(self, window: Window) -> NDArray[Any]:
        shifted = tuple(slice(s.start - by, s.stop - by) for s, by in zip(window, self._start, strict=True))
        inside = overlap_of(shifted, self._source.window)
        values = np.full([span.stop - span.start for span in window], self.fill, self.dtype)
        if all(span.start < span.stop for span in inside):
            values[within(inside, shifted)] = self._source.part(inside)
        return values

    def stored_boxes(self) -> Integers:
        return _boxes_of(self._source, self.fill) + self._start


class Taken(BlockArray):
    """See `BlockArray.taken`."""

    def __init__(self, source: BlockArray, indices: Sequence[Integers], fill: Any) -> None:
        self._source, self._indices, self.in_memory = source, list(indices), source.in_memory
        shape = [len(own) for own in indices]
        super().__init__(shape, source.dtype, source.chunks, identity_of(source, *indices, fill), fill)

    def read(self, window: Window) -> NDArray[Any]:
        """The source is read one block at a time, since a window of a shrunken view spans many."""
        wanted = [own[span] for own, span in zip(self._indices, window, strict=True)]
        values = np.full([len(own) for own in wanted], self.fill, self.dtype)
        grid, stored = self._source_blocks
        for places in product(*map(_spans_by_block, wanted, grid.shape, grid.block)):
            indices = [own[span] for own, span in zip(wanted, places, strict=True)]
            if grid.number_at(np.array([[own[0] for own in indices]])).item() not in stored:
                values[places] = self._source.fill
                continue
            part = self._source.part(tuple(slice(int(own[0]), int(own[-1]) + 1) for own in indices))
            for axis, own in enumerate(indices):
                part = part.take(own - own[0], axis)
            values[places] = part
        return values

    @cached_property
    def _source_blocks(self) -> tuple[BlockGrid, set[int]]:
        """The source's blocks, and those of them that are not absent."""
        grid = BlockGrid.of([self._source])
        return grid, set(grid.stored([self._source]).tolist())

    def stored_boxes(self) -> Integers:
        boxes = _boxes_of(self._source, self.fill).clip(0, self._source.shape)
        taken = np.stack([own.searchsorted(boxes[:, :, axis]) for axis, own in enumerate(self._indices)], axis=-1)
        return taken[(taken[:, 0] < taken[:, 1]).all(axis=1)]


def _spans_by_block(indices: Integers, side: int, block: int) -> list[slice]:
    """Cut rising indices into the parts that lie in one block each. Those beyond the array are left out."""
    cuts = np.unique(indices.searchsorted([*range(0, side, block), side])).tolist()
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def _boxes_of(source: BlockArray, fill: Any) -> Integers:
    """Boxes outside which the source has the value `fill`."""
    boxes = source.stored_boxes()
    if boxes is None or source.fill != fill:
        return np.array([[(0,) * source.ndim, source.shape]])
    return boxes


class Sliced(BlockArray):
    """Any object that NumPy's slices read, such as a Zarr, Dask or HDF5 array. It is never taken for unchanged."""

    in_memory = True

    def __init__(self, array: Any) -> None:
        self._array = array
        usual = (1024, 1024) if len(array.shape) == 2 else (128,) * len(array.shape)
        # Dask and xarray list the length of every chunk along an axis.
        chunks = [np.max(lengths) for lengths in getattr(array, "chunks", None) or usual]
        super().__init__(array.shape, array.dtype, chunks, uuid.uuid4().hex)

    def read(self, window: Window) -> NDArray[Any]:
        return np.asarray(self._array[window])

    def stored_boxes(self) -> Integers | None:
        return self._occupied if type(self._array) is np.ndarray else None

    @cached_property
    def _occupied(self) -> Integers:
        """The chunks of an array in memory that are not all 0. Stretched over a slide, the others save much time."""
        grid = BlockGrid(self.shape, self.chunks)
        numbers = [number for number in grid.everywhere().tolist() if self._array[grid.window(number)].any()]
        return grid.boxes(np.array(numbers, np.int64))
