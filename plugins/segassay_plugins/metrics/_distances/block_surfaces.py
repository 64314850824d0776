"""Exact distances between the surfaces of two masks that are read in blocks.

The first pass reads each block with a margin. That settles every element whose nearest neighbour is closer than the
edge of what was read. The second pass searches the other blocks for the rest, the nearest blocks first. Elements with
equal distances are added up, so the memory does not grow with the surfaces.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from segassay_api import BlockArray, BlockPass, Bools, Columns, Floats, Integers, Window
from segassay_plugins.metrics._distances.bits import Bits, Grid
from segassay_plugins.metrics._distances.nearest import distances
from segassay_plugins.metrics._distances.packing import MARGIN
from segassay_plugins.metrics._distances.strays import points_of
from segassay_plugins.metrics._distances.surfaces import Surface, elements_of

_SCALE = 16
_REACH = 16
"""The margin around a block, in its smallest steps."""
_CUT = 2
"""Cutting a mask gives it a false surface, which lies within this many pixels of the cut."""
_TREES_KEPT = 9


def surfaces_in_blocks(
    masks: Sequence[BlockArray], spacing: tuple[float, ...], between_pixels: bool
) -> tuple[Surface, Surface]:
    """The predicted surface and the true one. One entry stands for all elements at one distance."""
    near = _NearElements(masks, spacing, between_pixels)
    sides, lengths, weights, blocks, unsettled, boxes = near.findings()
    if unsettled.any():
        far = _FarElements(near, blocks[unsettled], blocks, boxes).findings()
        sides, lengths, weights = map(np.concatenate, zip((sides, lengths, weights), far, strict=True))
    predicted, true = (Surface(*_added_up(lengths[sides == side], weights[sides == side])) for side in (0, 1))
    return predicted, true


class _Elements(NamedTuple):
    """The surface of one mask in and around a block."""

    bits: Bits
    is_own: Bools
    """For each element in `bits`, whether it belongs to the block. The other fields hold only those."""
    pixels: Floats
    """Their places in the whole array, with the shape (elements, axes)."""
    weights: Floats


class _NearElements(BlockPass):
    doing = "Measuring surfaces"

    def __init__(self, masks: Sequence[BlockArray], spacing: tuple[float, ...], between_pixels: bool) -> None:
        super().__init__(masks, spacing, between_pixels, scale=_SCALE)
        self.spacing, self._between_pixels = spacing, between_pixels

    def blocks(self) -> Integers:
        stored, shape = self.grid.stored(self.arrays, margin=1), self.grid.shape
        if not any(mask.fill for mask in self.arrays):
            return stored
        # Where absent chunks are foreground, the faces of the whole array are surface too.
        faces = np.tile([(0,) * len(shape), shape], (2 * len(shape), 1, 1))
        for axis, side in enumerate(shape):
            faces[2 * axis, 1, axis], faces[2 * axis + 1, 0, axis] = 1, side - 1
        return np.union1d(stored, self.grid.touching(faces))

    def scan(self, window: Window) -> Columns:
        """Return the settled distances, and a row for the block: its number, any doubt, and each surface's box."""
        both, found = self.measure(window)
        boxes = np.full((1, 2, 2, len(window)), math.inf)
        for side, elements in enumerate(both):
            if len(elements.pixels):
                boxes[0, side] = elements.pixels.min(axis=0), elements.pixels.max(axis=0)
        settled = [~np.isnan(lengths) for lengths in found]
        rows = _rows([(found[side][settled[side]], both[side].weights[settled[side]]) for side in (0, 1)])
        number = self.grid.number_at(np.array([[span.start for span in window]]))
        return *rows, number, np.array([not all(each.all() for each in settled)]), boxes

    def measure(self, window: Window) -> tuple[list[_Elements], list[Floats]]:
        """Each side's elements, and their distances to the other surface: NaN where that may be further out."""
        margins = [math.ceil(_REACH * min(self.spacing) / step) + _CUT for step in self.spacing]
        both = [self.elements(side, window, margins) for side in (0, 1)]
        low = np.array([span.start - margin + _CUT for span, margin in zip(window, margins, strict=True)], float)
        high = np.array([span.stop + margin - _CUT for span, margin in zip(window, margins, strict=True)], float)
        low[low <= 0], high[high >= self.grid.shape] = -math.inf, math.inf  # Nothing lies beyond the array.
        found = []
        for own, other in (both, both[::-1]):
            lengths = np.full(len(own.pixels), math.nan)
            if len(own.pixels) and len(other.is_own):
                lengths = distances(own.bits, other.bits, self.spacing)[own.is_own]
                room = (np.minimum(own.pixels - low, high - own.pixels) * self.spacing).min(axis=1)
                lengths[lengths > room] = math.nan
            found.append(lengths)
        return both, found

    def elements(self, side: int, window: Window, margins: Sequence[int]) -> _Elements:
        """Find the surface of one side, reading this far around a block."""
        around = tuple(slice(span.start - by, span.stop + by) for span, by in zip(window, margins, strict=True))
        packed, is_volume = _packed(self.arrays[side].part(around)), len(window) == 3
        grid = Grid(packed, packed, (0, 1, 2) if is_volume else (0, 2), self.grid.shape, self.spacing)
        bits, weights = elements_of(packed, grid, self._between_pixels)
        planes = np.outer(np.arange(len(bits)), (1, 0, 0))
        pixels = points_of(bits, planes)[list(grid.axes)].T + [span.start for span in around]
        # The elements between pixels reach one place beyond the array, and the last block takes those.
        stops = [span.stop + (span.stop == whole) for span, whole in zip(window, self.grid.shape, strict=True)]
        is_own = ((pixels >= [span.start for span in window]) & (pixels < stops)).all(axis=1)
        return _Elements(bits, is_own, pixels[is_own], weights[is_own])


class _FarElements(BlockPass):
    doing = "Measuring distant surfaces"

    def __init__(self, near: _NearElements, unsettled: Integers, blocks: Integers, boxes: Floats) -> None:
        super().__init__(near.arrays, near.key, scale=_SCALE)
        self._near, self._unsettled, self._blocks, self._boxes = near, unsettled, blocks, boxes * near.spacing

    def blocks(self) -> Integers:
        return self._unsettled

    def scan_batch(self, blocks: Integers) -> Columns:
        try:
            return super().scan_batch(blocks)
        finally:
            vars(self).pop("_tree", None)

    def scan(self, window: Window) -> Columns:
        sides = []
        for side, (elements, lengths) in enumerate(zip(*self._near.measure(window), strict=True)):
            is_far = np.isnan(lengths)
            points = elements.pixels[is_far] * self._near.spacing
            sides.append((self._nearest(points, 1 - side), elements.weights[is_far]))
        return _rows(sides)

    def _nearest(self, points: Floats, side: int) -> Floats:
        """The distance from each point to the whole surface of one side."""
        best = np.full(len(points), math.inf)
        if not len(points):
            return best
        boxes = self._boxes[:, side]
        bounds = _gaps(points.min(axis=0), points.max(axis=0), boxes[:, 0], boxes[:, 1])
        for index in bounds.argsort().tolist():
            if bounds[index] >= best.max():
                break
            may_gain = _gaps(points, points, *boxes[index]) < best
            if may_gain.any():
                found, _ = self._tree(side, int(self._blocks[index])).query(points[may_gain])
                best[may_gain] = np.minimum(best[may_gain], found)
        return best

    @cached_property
    def _tree(self) -> Any:
        """Gives the search tree of one side's surface in one block. The next block needs many of the same."""
        from scipy.spatial import KDTree

        def tree(side: int, block: int) -> Any:
            elements = self._near.elements(side, self.grid.window(block), [_CUT] * len(self.grid.shape))
            return KDTree(elements.pixels * self._near.spacing, balanced_tree=False)

        return lru_cache(_TREES_KEPT)(tree)


def _packed(mask: Bools) -> Bits:
    """Pack a mask as `pack_pair` does, but without cropping it."""
    volume = mask.reshape(len(mask), -1, mask.shape[-1])
    depth, height, width = volume.shape
    bits = np.zeros((depth + MARGIN, height + (mask.ndim == 3), width // 64 + 1), np.uint64)
    bits.view(np.uint8)[:depth, :height, : -(-width // 8)] = np.packbits(volume, axis=-1, bitorder="little")
    return bits


def _gaps(low: Floats, high: Floats, other_low: Floats, other_high: Floats) -> Floats:
    """The least distances between boxes."""
    return np.asarray(np.linalg.norm(np.maximum(other_low - high, low - other_high).clip(0), axis=-1))


def _added_up(lengths: Floats, weights: Floats) -> tuple[Floats, Floats]:
    distinct, which = np.unique(lengths, return_inverse=True)
    return distinct, np.bincount(which, weights, len(distinct)).astype(np.float64)


def _rows(sides: Sequence[tuple[Floats, Floats]]) -> Columns:
    """Three columns for the distances and weights of both sides: the side, a distance, and its total weight."""
    lengths, weights = zip(*(_added_up(*side) for side in sides), strict=True)
    return np.repeat(np.arange(2, dtype=np.uint8), list(map(len, lengths))), np.hstack(lengths), np.hstack(weights)
