"""The outlines of labels along the edges of their pixels. Filled by the centre rule, they give those pixels again."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from segassay_api import BlockGrid, Integers, Mask, in_blocks
from segassay_plugins._rle import has_rles, rles_of
from segassay_plugins.codecs._drawn.fills import check_runs, runs_of_rle
from segassay_plugins.codecs._drawn.kernels import follow_cycles

Polygon: TypeAlias = list[Integers]
"""A piece's outer ring and then its holes. A ring lists the x and y of its corners, without repeating the first."""

_BLOCK = 1024
_RUNS_AT_ONCE = 2**18


def outlines(mask: Mask, source: object, wanted: Integers | None = None) -> Iterator[tuple[int, list[Polygon]]]:
    """Yield each label but 0, or else each of those `wanted`, with its pieces. Pixels join along their sides only."""
    runs = _labelled_runs(mask, source, wanted)
    firsts = np.flatnonzero(np.diff(runs[:, 0], prepend=runs[:1, 0] - 1))
    batches = firsts[np.flatnonzero(np.diff(firsts // _RUNS_AT_ONCE, prepend=-1))]
    for start, stop in pairwise([*batches, len(runs)]):
        yield from _traced(runs[start:stop]).items()


def _labelled_runs(mask: Mask, source: object, wanted: Integers | None) -> Integers:
    """Return the label, the row, the first column and the column after the last of each run, sorted in that order."""
    parts, count = [np.empty((0, 4), np.int64)], 0
    for part in _runs_of_objects(mask) if has_rles(mask) else _runs_of_blocks(mask):
        parts.append(part[part[:, 0] != 0 if wanted is None else np.isin(part[:, 0], wanted)])
        count += len(parts[-1])
        check_runs(count, source)
    runs = np.concatenate(parts)
    runs = runs[np.lexsort(runs.T[2::-1])]
    # A run that crosses a seam between two blocks is one again.
    goes_on = np.flatnonzero((runs[1:, :2] == runs[:-1, :2]).all(axis=1) & (runs[1:, 2] == runs[:-1, 3]))
    return np.column_stack([np.delete(runs[:, :3], goes_on + 1, axis=0), np.delete(runs[:, 3], goes_on)])


def _runs_of_objects(mask: Mask) -> Iterator[Integers]:
    for label, rle in rles_of(mask).items():
        yield np.insert(runs_of_rle(rle).astype(np.int64), 0, label, axis=1)


def _runs_of_blocks(mask: Mask) -> Iterator[Integers]:
    lazy = in_blocks(mask.labels)
    grid = BlockGrid.of([lazy]) if lazy else BlockGrid(mask.shape, (_BLOCK, _BLOCK))
    for number in grid.stored([lazy]) if lazy and not lazy.fill else grid.everywhere():
        window = grid.window(int(number))
        block, top, left = lazy.part(window) if lazy else mask.labels[window], window[0].start, window[1].start
        begins = np.ones(block.shape, np.bool_)
        begins[:, 1:] = block[:, 1:] != block[:, :-1]
        starts = np.flatnonzero(begins)
        rows, columns = np.divmod(starts, block.shape[1])
        stops = columns + np.diff(starts, append=block.size)
        yield np.column_stack([block[rows, columns].astype(np.int64), rows + top, columns + left, stops + left])


def _traced(runs: Integers) -> dict[int, list[Polygon]]:
    """Join the two ends of each run into rings.

    An outline goes up each run's left end and down its right end. On the line between two rows, the ends that meet it
    are joined in pairs from left to right: the first with the second, the third with the fourth, and so on.
    """
    count = len(runs)
    labels, rows, lefts, rights = runs.T
    owners, x = np.tile(labels, 2), np.concatenate([lefts, rights])
    arrivals, departures = np.concatenate([rows, rows + 1]), np.concatenate([rows + 1, rows])
    # Each end meets two lines. Where two pixels touch at a corner, the right end sorts first, which keeps them apart.
    keys = np.array([np.tile(np.arange(2 * count) < count, 2), np.tile(x, 2), np.append(arrivals, departures)])
    meetings = np.lexsort([*keys, np.tile(owners, 2)])
    order, rings = follow_cycles(_successors(meetings))
    # A ring that touches itself at a corner is no valid polygon, so it is cut there into two.
    before, after = meetings[1:-1:2], meetings[2::2]
    touches = (keys[1:, before] == keys[1:, after]).all(axis=0)
    touches &= rings[before % (2 * count)] == rings[after % (2 * count)]
    before[touches], after[touches] = after[touches], before[touches]
    successors = _successors(meetings)
    order, rings = follow_cycles(successors)

    turns = order[x[order] != x[successors[order]]]
    corners = np.column_stack([x[turns], arrivals[turns], x[successors[turns]], arrivals[turns]]).reshape(-1, 2)
    bounds = np.append(0, 2 * np.bincount(rings[turns]).cumsum()).tolist()
    is_hole = np.bincount(rings, x * (arrivals - departures)) < 0
    # The two ends of a run lie on rings of the same piece.
    links = coo_array((np.ones(count, np.bool_), (rings[:count], rings[count:])), shape=(len(is_hole),) * 2)
    pieces = connected_components(links, directed=False)[1]
    found: dict[int, list[Polygon]] = {}
    for ring in np.lexsort([is_hole, pieces]).tolist():
        polygons = found.setdefault(int(owners[turns[bounds[ring] // 2]]), [])
        if not is_hole[ring]:
            polygons.append([])
        polygons[-1].append(corners[bounds[ring] : bounds[ring + 1]])
    return found


def _successors(meetings: Integers) -> Integers:
    """Return the end that follows each end. Of two meetings that are joined, the lower number is the arrival."""
    pairs, ends = meetings.reshape(-1, 2), len(meetings) // 2
    successors = np.empty(ends, np.int64)
    successors[pairs.min(axis=1)] = pairs.max(axis=1) - ends
    return successors
