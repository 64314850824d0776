"""Counting the values of arrays that are read in blocks.

Only the values in the files are counted, once for a prediction and its truth together. The counts of whatever is
computed from them pixel by pixel, such as the foreground or the void, follow from that table without reading again.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segassay_api._block_views import Constant, Pixelwise
from segassay_api._cells import add_up, count_cells
from segassay_api._identity import identity_of
from segassay_api.arrays import Integers
from segassay_api.blocks import BlockArray, Window
from segassay_api.passes import BlockGrid, BlockPass, Columns, joined, known_of, need_whole

_MOST_TILES = 4096
_NAME_LENGTH = 16


class Tally(NamedTuple):
    """Rows of values that occur together in a pixel. The same values may have several rows."""

    values: list[NDArray[Any]]
    """A column for each array."""
    counts: Integers


class TiledTally(NamedTuple):
    """A tally whose rows also say where their pixels lie."""

    values: list[NDArray[Any]]
    counts: Integers
    tiles: Integers
    """Each row's number in `grid`."""
    grid: BlockGrid


def tally(*arrays: Any) -> Tally:
    """Count the values of one or two arrays."""
    sources = _sources_of(arrays)
    if len(sources) == 1 and (counted := _counted_beside_another(sources[0])):
        values, counts = counted
        return Tally([_evaluate(array, {sources[0].identity: values}, len(counts)) for array in arrays], counts)
    return Tally(*tally_by_tile(*arrays)[:2])


def tally_by_tile(*arrays: Any) -> TiledTally:
    """Count the values of one or two arrays in each of at most 4,096 tiles."""
    sources = _sources_of(arrays)
    count = _Count(sources or arrays[:1])
    tiles, counts, *columns = count.findings()
    stored = {source.identity: _from_bits(bits, source) for source, bits in zip(sources, columns, strict=False)}
    return TiledTally([_evaluate(array, stored, len(counts)) for array in arrays], counts, tiles, count.tiles)


def is_countable(array: BlockArray) -> bool:
    """Whether it holds labels, and not real numbers of which nearly each pixel has its own."""
    if array.dtype.kind != "f":
        return True
    if isinstance(array, Pixelwise):
        return all(map(is_countable, array.sources))
    sample = array.root.sample
    return bool(((sample == np.rint(sample)) | np.isnan(sample)).all())


def _sources_of(arrays: Sequence[Any]) -> list[BlockArray]:
    """The one or two arrays to count, from whose values those of `arrays` follow."""
    in_blocks = [array for array in arrays if isinstance(array, BlockArray)]
    if len(in_blocks) < len(arrays) or not all(map(is_countable, arrays)):
        need_whole(in_blocks[0].shape)
    sources = {source.identity: source for array in arrays for source in _innermost(array)}
    if len(sources) > 2:
        sources = {array.identity: array for array in arrays}
    return [sources[identity] for identity in sorted(sources)]


def _innermost(array: BlockArray) -> Iterator[BlockArray]:
    if isinstance(array, Pixelwise) and all(map(is_countable, array.sources)):
        for source in array.sources:
            yield from _innermost(source)
    elif not isinstance(array, Constant):
        yield array


def _evaluate(array: BlockArray, stored: dict[str, NDArray[Any]], rows: int) -> NDArray[Any]:
    if array.identity in stored:
        return stored[array.identity]
    if isinstance(array, Pixelwise):
        return array.apply(lambda source: _evaluate(source, stored, rows))
    return np.full(rows, array.fill, array.dtype)


def _counted_beside_another(array: BlockArray) -> tuple[NDArray[Any], Integers] | None:
    """An array's column of a count that is at hand. Turning an array does not change how often its values occur."""
    name = _name_of(array)
    for key, found in known_of(array).items():
        names = key.split("-")[1:]
        if name in names:
            values, counts = _from_bits(found[2 + names.index(name)], array), found[1]
            if absent := array.size - int(counts.sum()):
                return np.append(values, array.dtype.type(array.fill)), np.append(counts, absent)
            return values, counts
    return None


class _Count(BlockPass):
    """Finds four columns: a tile, a number of pixels, and their values in the first and the last array."""

    doing = "Counting overlaps"

    def __init__(self, arrays: Sequence[BlockArray]) -> None:
        super().__init__(arrays)
        self.key = "-".join([self.key, *map(_name_of, arrays)])
        self.tiles = self.grid
        while math.prod(self.tiles.counts) > _MOST_TILES:
            sides = list(self.tiles.block)
            growing = [axis for axis, count in enumerate(self.tiles.counts) if count > 1]
            sides[min(growing, key=sides.__getitem__)] *= 2
            self.tiles = BlockGrid(self.grid.shape, tuple(sides))

    def blocks(self) -> Integers:
        blocks = super().blocks()
        return blocks[np.argsort(self._tiles_of(blocks), kind="stable")]

    def scan(self, window: Window) -> Columns:
        parts = [_bits(array.part(window)) for array in self.arrays]
        return count_cells(parts[0], parts[-1])

    def scan_batch(self, blocks: Integers) -> Columns:
        tiles, found = self._tiles_of(blocks), []
        for tile in np.unique(tiles).tolist():
            first, last, counts = add_up(*super().scan_batch(blocks[tiles == tile]))
            found.append((np.full(len(counts), tile, np.int16), counts, first, last))
        return joined(found)

    def findings(self) -> Columns:
        return self._with_absent_blocks(super().findings())

    def _with_absent_blocks(self, found: Columns) -> Columns:
        """Add the pixels that were never read, since they all hold the arrays' fill values."""
        boxes = self.tiles.boxes(self.tiles.everywhere())
        read = np.bincount(found[0], found[1], len(boxes)).astype(np.int64)
        absent = (boxes[:, 1] - boxes[:, 0]).prod(axis=1) - read
        tiles = np.flatnonzero(absent)
        if not len(tiles):
            return found
        ends = self.arrays[0], self.arrays[-1]
        fills = [_bits(np.full(len(tiles), array.fill, array.dtype)).astype(np.int64) for array in ends]
        return joined([found, (tiles.astype(np.int16), absent[tiles], *fills)])

    def _tiles_of(self, blocks: Integers) -> Integers:
        return self.tiles.number_at(self.grid.boxes(blocks)[:, 0])


def _name_of(array: BlockArray) -> str:
    return identity_of(array.root)[:_NAME_LENGTH]


def _bits(values: NDArray[Any]) -> NDArray[Any]:
    """Integers that stand for any values, and fit in 64 bits with a sign."""
    is_plain = values.dtype.kind in "bi" or (values.dtype.kind == "u" and values.itemsize < 8)
    return values if is_plain else values.view(f"i{values.itemsize}")


def _from_bits(bits: Integers, array: BlockArray) -> NDArray[Any]:
    if array.dtype.kind == "f":
        return bits.astype(f"i{array.dtype.itemsize}").view(array.dtype)
    return bits.astype(array.dtype)
