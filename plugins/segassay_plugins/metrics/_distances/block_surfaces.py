"""Exact distances between the surfaces of two masks that are read in blocks.

Each block is measured as a mask in memory is, together with a margin. The few elements that may have a nearer
neighbour beyond the margin then search the blocks around. A surface that lies far from the other one waits for a second
pass, which knows where in each block there is something to find. Elements with equal distances are added up, so the
memory does not grow with the surfaces.

A box has the shape (2, axes): its first place, and the one after its last. Points have the shape (axes, points).
"""

import math
from collections.abc import Sequence

import numpy as np

from segassay_api import BlockArray, BlockPass, Bools, Columns, Floats, Integers, Window
from segassay_plugins.metrics._bits import Bits, Grid
from segassay_plugins.metrics._distances.nearest import distances
from segassay_plugins.metrics._distances.packing import MARGIN
from segassay_plugins.metrics._distances.strays import points_of
from segassay_plugins.metrics._distances.surfaces import Surface, elements_of
from segassay_plugins.metrics._distances.tile_cache import TileCache

_SCALE = 16
_MARGIN_STEPS = 16
"""The margin around a block, in its smallest steps."""
_REACH = 1 / 4
"""How far the first pass searches around a block, as a share of the side of a cube that is as large."""
_tiles = TileCache()
"""One for the process, since each pass reaches a worker as a new object."""


def surfaces_in_blocks(
    masks: Sequence[BlockArray], spacing: tuple[float, ...], between_pixels: bool
) -> tuple[Surface, Surface]:
    """The predicted surface and the true one. One entry stands for all elements at one distance."""
    near = _NearSurfaces(masks, spacing, between_pixels)
    sides, lengths, weights, blocks, is_far, boxes = near.findings()
    if is_far.any():
        far = _FarSurfaces(near, blocks, is_far, boxes).findings()
        sides, lengths, weights = map(np.concatenate, zip((sides, lengths, weights), far, strict=True))
    predicted, true = (Surface(*_added_up(lengths[sides == side], weights[sides == side])) for side in (0, 1))
    return predicted, true


class _Patch:
    """The surface of one mask within a box."""

    def __init__(self, mask: BlockArray, box: Integers, spacing: tuple[float, ...], between_pixels: bool) -> None:
        # Cutting a mask gives it a false surface. With one more pixel on each side, that lies outside the box.
        self._origin, self._axes = box[0] - 1, (0, 1, 2) if mask.ndim == 3 else (0, 2)
        packed = _packed(_tiles.part(mask, tuple(map(slice, self._origin.tolist(), (box[1] + 1).tolist()))))
        grid = Grid(packed, packed, self._axes, mask.shape, spacing)
        self._bits, self._weights = elements_of(packed, grid, between_pixels)

    def bits_in(self, box: Integers) -> Bits:
        """The elements in a part of its box. They keep their places, so patches of one box can be compared."""
        *rows, columns = map(slice, *(box - self._origin).tolist())
        is_kept = np.zeros(64 * self._bits.shape[-1], np.bool_)
        is_kept[columns] = True
        kept = np.zeros_like(self._bits)
        kept[tuple(rows)] = self._bits[tuple(rows)] & np.packbits(is_kept, bitorder="little").view(np.uint64)
        return kept

    def elements_in(self, box: Integers) -> tuple[Floats, Floats]:
        """The same elements as points in the whole array, and their weights."""
        origins = np.zeros((len(self._bits), 3), np.int64)
        origins[:, self._axes] = self._origin
        origins[:, 0] += np.arange(len(origins))
        points = points_of(self._bits, origins)[list(self._axes)]
        is_inside = ((points >= box[0, :, None]) & (points < box[1, :, None])).all(axis=0)
        return points.compress(is_inside, axis=1), self._weights[is_inside]


class _NearSurfaces(BlockPass):
    doing = "Measuring surfaces"

    def __init__(self, masks: Sequence[BlockArray], spacing: tuple[float, ...], between_pixels: bool) -> None:
        super().__init__(masks, spacing, between_pixels, scale=_SCALE)
        self._spacing, self._between_pixels = spacing, between_pixels
        self._steps = np.array(spacing)[:, None]
        self._margin = _MARGIN_STEPS * min(spacing)
        cube_side = (math.prod(self.grid.block) * math.prod(spacing)) ** (1 / len(spacing))
        self._reach = max(_REACH * cube_side, self._margin)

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
        """Return the distances, and a row for the block: its number, and for each surface if it is far and its box."""
        number = self.number_of(window)
        around = self.grid.touching(self._widened(self._boxes_of(number), self._reach))
        neighbours = self._boxes_of(around[around != number])
        is_far, boxes, found = np.zeros((1, 2), np.bool_), np.zeros((1, 2, 2, len(window)), np.int64), {}
        for side, (points, lengths, weights) in enumerate(self.measure(number)):
            if len(lengths):
                boxes[0, side] = points.min(axis=1), points.max(axis=1) + 1
                is_far[0, side] = lengths.max() > self._reach
            if not is_far[0, side]:
                found[side] = self.shortened(number, points, lengths, 1 - side, neighbours), weights
        return *_rows(found), number, is_far, boxes

    def number_of(self, window: Window) -> Integers:
        """A block's number, as an array of one."""
        return self.grid.number_at(np.array([[span.start for span in window]]))

    def measure(self, number: Integers) -> list[tuple[Floats, Floats, Floats]]:
        """Each side's points in a block, their distances to the other surface up to the margin, and their weights."""
        (block,) = self._boxes_of(number)
        box = self._widened(block, self._margin)
        patches = [_Patch(mask, box, self._spacing, self._between_pixels) for mask in self.arrays]
        measured = []
        for own, other in (patches, patches[::-1]):
            (points, weights), targets = own.elements_in(block), other.bits_in(box)
            if len(weights) and targets.any():
                measured.append((points, distances(own.bits_in(block), targets, self._spacing), weights))
            else:
                measured.append((points, np.full(len(weights), math.inf), weights))
        return measured

    def shortened(self, number: Integers, points: Floats, lengths: Floats, side: int, boxes: Integers) -> Floats:
        """Lower a block's distances in place to those to one side's surface in other `boxes`, and return them."""
        first, end = self._boxes_of(number)[0, :, :, None]
        # Only a point that is further from the other surface than from the margin's edge can have a nearer one.
        doubtful = np.flatnonzero(lengths > self._margin)
        room = np.minimum(points[:, doubtful] - first, end - points[:, doubtful]) * self._steps
        doubtful = doubtful[lengths[doubtful] > room.min(axis=0) + self._margin]
        if len(doubtful):
            lengths[doubtful] = self._search(points.take(doubtful, axis=1), lengths[doubtful], side, boxes)
        return lengths

    def _search(self, points: Floats, best: Floats, side: int, boxes: Integers) -> Floats:
        """Try the nearest boxes first, and of each only the part that could lower some point's `best`."""
        from scipy.spatial import KDTree

        firsts, lasts = boxes[:, 0].T, boxes[:, 1].T - 1
        bounds = self._gaps(points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True), firsts, lasts)
        for index in bounds.argsort().tolist():
            if bounds[index] >= best.max():
                break
            may_gain = self._gaps(points, points, firsts[:, [index]], lasts[:, [index]]) < best
            if not may_gain.any():
                continue
            queries, radii = points.compress(may_gain, axis=1), best[may_gain] / self._steps
            wanted = np.array([(queries - radii).min(axis=1), (queries + radii).max(axis=1) + 1])
            box = wanted.clip(*boxes[index]).astype(np.int64)
            targets, _ = _Patch(self.arrays[side], box, self._spacing, self._between_pixels).elements_in(box)
            if targets.size:
                # These settings build the tree fastest, and more than halve the time of distant queries.
                tree = KDTree((targets * self._steps).T, leafsize=64, compact_nodes=False, balanced_tree=False)
                found, _ = tree.query((queries * self._steps).T)
                best[may_gain] = np.minimum(best[may_gain], found)
        return best

    def _gaps(self, first: Floats, last: Floats, other_first: Integers, other_last: Integers) -> Floats:
        """The least distances between boxes, whose first and last places are given as points."""
        gaps = np.maximum(other_first - last, first - other_last).clip(0) * self._steps
        return np.asarray(np.linalg.norm(gaps, axis=0))

    def _boxes_of(self, numbers: Integers) -> Integers:
        """The elements between pixels reach one place beyond the array, and the last blocks take those."""
        boxes = self.grid.boxes(numbers)
        boxes[:, 1] += boxes[:, 1] == self.grid.shape
        return boxes

    def _widened(self, boxes: Integers, length: float) -> Integers:
        """Add this length on each side, as far as there can be elements."""
        places = np.ceil(length / np.array(self._spacing)).astype(np.int64)
        return np.asarray((boxes + np.array([-places, places])).clip(0, np.add(self.grid.shape, 1)))


class _FarSurfaces(BlockPass):
    doing = "Measuring distant surfaces"

    def __init__(self, near: _NearSurfaces, blocks: Integers, is_far: Bools, boxes: Integers) -> None:
        super().__init__(near.arrays, near.key, scale=_SCALE)
        self._near, self._blocks, self._is_far, self._boxes = near, blocks, is_far, boxes

    def blocks(self) -> Integers:
        return self._blocks[self._is_far.any(axis=1)]

    def scan(self, window: Window) -> Columns:
        number, found = self._near.number_of(window), {}
        is_own = self._blocks == number
        for side, (points, lengths, weights) in enumerate(self._near.measure(number)):
            if self._is_far[is_own, side].item():
                boxes = self._boxes[~is_own, 1 - side]
                boxes = boxes[boxes.any(axis=(1, 2))]  # A block without a surface has a box of zeros.
                found[side] = self._near.shortened(number, points, lengths, 1 - side, boxes), weights
        return _rows(found)


def _packed(mask: Bools) -> Bits:
    """Pack a mask as `pack_pair` does, but without cropping it."""
    volume = mask.reshape(len(mask), -1, mask.shape[-1])
    depth, height, width = volume.shape
    bits = np.zeros((depth + MARGIN, height + (mask.ndim == 3), width // 64 + 1), np.uint64)
    bits.view(np.uint8)[:depth, :height, : -(-width // 8)] = np.packbits(volume, axis=-1, bitorder="little")
    return bits


def _added_up(lengths: Floats, weights: Floats) -> tuple[Floats, Floats]:
    distinct = np.unique(lengths)
    return distinct, np.bincount(distinct.searchsorted(lengths), weights, len(distinct)).astype(np.float64)


def _rows(found: dict[int, tuple[Floats, Floats]]) -> Columns:
    """Three columns for the distances and weights of some sides: the side, a distance, and its total weight."""
    nothing = np.empty(0), np.empty(0)
    lengths, weights = zip(*(_added_up(*found.get(side, nothing)) for side in (0, 1)), strict=True)
    return np.repeat(np.arange(2, dtype=np.uint8), list(map(len, lengths))), np.hstack(lengths), np.hstack(weights)
