"""Shapes as an array that is painted one block at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import BlockArray, Integers, Window, identity_of
from segassay_plugins.codecs._drawn import kernels
from segassay_plugins.codecs._drawn.fills import Fills

_BLOCK = 1024


class PaintedShapes(BlockArray):
    """An image or a stack in which each of `shapes`, in turn, is painted with its entry in `values`.

    Args:
        planes: The slice of each of `shapes`. In an image they are all 0.
        fill: The value of all other pixels. Its type is that of the array.
    """

    def __init__(
        self, shape: tuple[int, ...], fills: Fills, shapes: Integers, planes: Integers, values: Integers, fill: Any
    ) -> None:
        self._runs, self._firsts = fills.runs, fills.firsts
        self._shapes, self._planes, self._values = shapes, planes, values.astype(np.int64)
        self._sides = np.ascontiguousarray(fills.boxes[shapes].T)
        identity = identity_of(shape, fills.runs, fills.firsts, shapes, planes, self._values, fill)
        super().__init__(shape, fill.dtype, (1, _BLOCK, _BLOCK)[-len(shape) :], identity, fill)

    def read(self, window: Window) -> NDArray[Any]:
        slices, rows, columns = (slice(0, 1), *window)[-3:]
        sides = [each.stop - each.start for each in (slices, rows, columns)]
        pixels = np.full(sides, self.fill, np.int32)
        top, left, bottom, right = self._sides
        near = np.flatnonzero(
            (top < rows.stop) & (bottom > rows.start) & (left < columns.stop) & (right > columns.start)
        )
        for plane, image in enumerate(pixels, slices.start):
            own = near[self._planes[near] == plane]
            shapes, values = self._shapes[own], self._values[own]
            kernels.paint(self._runs, self._firsts, shapes, values, rows.start, columns.start, image)
        return pixels.astype(self.dtype, copy=False).reshape(sides[-self.ndim :])

    def stored_boxes(self) -> Integers:
        top, left, bottom, right = self._sides
        corners = np.array([[self._planes, top, left], [self._planes + 1, bottom, right]])
        return corners.transpose(2, 0, 1)[:, :, -self.ndim :]
