"""Keeps the latest tiles of large binary masks as bits, so that overlapping windows do not decode a chunk again."""

import threading

import numpy as np
from numpy.typing import NDArray

from segassay_api import BlockArray, BlockGrid, Bools, Window, overlap_of, within

_MOST_BYTES = 2**26
"""That holds both masks of 16,384² pixels, or the tiles around a row of blocks in a slide of 40,000²."""


class TileCache:
    """Reads windows of binary masks through tiles of whole chunks. The tile that was used longest ago goes first."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._tiles: dict[str, NDArray[np.uint8]] = {}
        self._free_bytes, self._lock = most_bytes, threading.Lock()

    def part(self, mask: BlockArray, window: Window) -> Bools:
        """Return what `mask.part(window)` does."""
        grid = BlockGrid.of([mask])
        values = np.zeros([span.stop - span.start for span in window], np.bool_)
        box = np.array([(span.start, span.stop) for span in window]).T
        for first, end in grid.boxes(grid.touching(box[None])).tolist():
            tile = tuple(map(slice, first, end))
            shared = overlap_of(tile, window)
            *rows, columns = within(shared, tile)
            packed = self._packed(mask, tile)[(*rows, slice(columns.start // 8, -(-columns.stop // 8)))]
            pixels = np.unpackbits(packed, axis=-1).view(np.bool_)
            values[within(shared, window)] = pixels[..., columns.start % 8 :][..., : columns.stop - columns.start]
        return values

    def _packed(self, mask: BlockArray, tile: Window) -> NDArray[np.uint8]:
        key = f"{mask.identity} {tile}"
        with self._lock:
            packed = self._tiles.pop(key, None)
            if packed is None:
                packed = np.packbits(mask.part(tile), axis=-1)
                self._free_bytes -= packed.nbytes
            self._tiles[key] = packed
            while self._free_bytes < 0:
                self._free_bytes += self._tiles.pop(next(iter(self._tiles))).nbytes
        return packed
