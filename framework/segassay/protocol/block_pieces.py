"""Connected pieces, of an array in memory or of one that is read in blocks.

Each block is labelled with one more pixel at its far sides, so that two neighbouring blocks share a face. Pieces
that hold the same pixel of such a face are one. The result is numbered exactly as that of the whole array.
"""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from segassay_api import BlockArray, BlockPass, Columns, Integers, Labels, Window, identity_of
from segassay_api.blocks import overlap_of, within

_SCALE = 4


def label_pieces(labels: Labels, skipped: int, connectivity: int) -> tuple[Any, Integers]:
    """Number the pieces from 1 in the order of their first pixels, and return the label that each number had.

    Pixels with the label `skipped` get 0. Neighbours may differ along as many axes as `connectivity` says.
    """
    pieces = _numbered(labels, skipped, connectivity)
    old = np.full(pieces.max() + 1, skipped)
    old[pieces] = labels
    return pieces, old


def pieces_in_blocks(labels: BlockArray, skipped: int, connectivity: int) -> tuple[Any, Integers]:
    """Return what `label_pieces` does, with the pieces as an array that is read in blocks."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    search = _FindPieces(labels, skipped, connectivity)
    sizes, face_sizes, old, first_pixels, face_pixels, face_pieces = search.findings()
    starts = np.concatenate([[0], sizes.cumsum()])
    order = face_pixels.argsort()
    linked = (face_pieces - 1 + np.repeat(starts[:-1], face_sizes))[order]
    shared = np.flatnonzero(np.diff(face_pixels[order]) == 0)
    links = coo_array((np.ones(len(shared), np.bool_), (linked[shared], linked[shared + 1])), (len(old),) * 2)
    count, joined = connected_components(links, directed=False)

    firsts = np.full(count, labels.size)
    np.minimum.at(firsts, joined, first_pixels)
    numbers = (firsts.argsort().argsort() + 1)[joined]
    owners = np.full(count + 1, skipped)
    owners[numbers] = old
    return _Pieces(search, starts, numbers), owners


def _numbered(labels: Labels, skipped: int, connectivity: int) -> Integers:
    from skimage.measure import label

    plain = labels if labels.dtype == np.bool_ and skipped == 0 else labels.astype(np.int64)
    pieces: Integers = label(plain, skipped, False, connectivity)
    return pieces


class _FindPieces(BlockPass):
    doing = "Finding connected pieces"

    def __init__(self, labels: BlockArray, skipped: int, connectivity: int) -> None:
        super().__init__([labels], skipped, connectivity, scale=_SCALE)
        self._skipped, self._connectivity = skipped, connectivity

    def blocks(self) -> Integers:
        is_sparse = self.arrays[0].fill == self._skipped
        return self.grid.stored(self.arrays, margin=1) if is_sparse else self.grid.everywhere()

    def labelled(self, window: Window) -> tuple[Labels, Integers]:
        """A block's labels and its own pieces, with the faces that it shares with the next blocks."""
        (array,) = self.arrays
        spans = zip(window, array.shape, strict=True)
        labels = array.part(tuple(slice(span.start, min(span.stop + 1, side)) for span, side in spans))
        return labels, _numbered(labels, self._skipped, self._connectivity)

    def scan(self, window: Window) -> Columns:
        """Return how many pieces and links there are, each piece's label and first pixel, and the links."""
        labels, pieces = self.labelled(window)
        origin, firsts = np.array([span.start for span in window]), _first_pixels(pieces)
        # Both blocks find the same pieces in a face alone, so the first pixel of each will do as a link.
        places = [np.empty((0, labels.ndim), np.int64)]
        for axis, end in product(range(labels.ndim), (0, -1)):
            face = labels.take([end], axis)
            found = _first_pixels(_numbered(face, self._skipped, 1))
            found[:, axis] = end % labels.shape[axis]
            places.append(found)
        links = np.concatenate(places)
        sizes = np.array([len(firsts)]), np.array([len(links)])
        old, link_pieces = labels[tuple(firsts.T)].astype(np.int64), pieces[tuple(links.T)].astype(np.int64)
        return *sizes, old, self._flat(firsts + origin), self._flat(links + origin), link_pieces

    def _flat(self, pixels: Integers) -> Integers:
        return np.asarray(np.ravel_multi_index(tuple(pixels.T), self.grid.shape), np.int64)


def _first_pixels(pieces: Integers) -> Integers:
    """The first pixel of the pieces 1, 2 and so on, with the shape (pieces, axes)."""
    flat = pieces.ravel()
    starts = np.flatnonzero(np.concatenate(([True], flat[1:] != flat[:-1])))
    numbers, first_runs = np.unique(flat[starts], return_index=True)
    return np.stack(np.unravel_index(starts[first_runs[numbers != 0]], pieces.shape), axis=1)


class _Pieces(BlockArray):
    """Labels a block again when it is read, and gives its pieces the numbers that they have in the whole."""

    def __init__(self, search: _FindPieces, starts: Integers, numbers: Integers) -> None:
        self._search, self._blocks, self._starts, self._numbers = search, search.blocks(), starts, numbers
        self.in_memory = search.arrays[0].in_memory
        super().__init__(search.grid.shape, np.int64, search.grid.block, identity_of("pieces", search.key))

    def stored_boxes(self) -> Integers:
        return self._search.grid.boxes(self._blocks)

    @cached_property
    def _latest(self) -> dict[int, Integers]:
        return {}

    def read(self, window: Window) -> Integers:
        grid, values = self._search.grid, np.zeros([span.stop - span.start for span in window], np.int64)
        for block in grid.touching(np.array([[[s.start for s in window], [s.stop for s in window]]])).tolist():
            own = grid.window(block)
            shared = overlap_of(own, window)
            values[within(shared, window)] = self._block(block, own)[within(shared, own)]
        return values

    def _block(self, block: int, window: Window) -> Integers:
        if block not in self._latest:
            place = int(self._blocks.searchsorted(block))
            if block not in self._blocks[place : place + 1]:
                return np.broadcast_to(np.int64(0), self.chunks)
            numbers = np.concatenate([[0], self._numbers[self._starts[place] : self._starts[place + 1]]])
            self._latest.clear()
            self._latest[block] = numbers[self._search.labelled(window)[1]]
        return self._latest[block]
