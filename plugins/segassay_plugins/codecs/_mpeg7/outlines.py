"""The outlines of all regions, traced in one pass however scattered a label is."""

from functools import lru_cache

import numpy as np

from segassay_api import Integers
from segassay_api.jit import kernel
from segassay_plugins.codecs._mpeg7.coordinates import polygon_numbers
from segassay_plugins.codecs._mpeg7.regions import Regions

_HOLE = ' unlocatedRegion="true"'


def polygons(regions: Regions) -> list[str]:
    """Each region's Polygon elements: one for each piece and each hole, and each after those that enclose it."""
    # A margin that belongs to no region saves the tracer from testing for the picture's edge.
    ranks = np.empty(len(regions.starts), np.int32)
    ranks[regions.order] = np.repeat(np.arange(len(regions.firsts)), np.diff(regions.firsts, append=len(ranks)))
    padded = np.full((regions.height + 2, regions.width + 2), -1, np.int32)
    padded[1:-1, 1:-1] = np.repeat(ranks, regions.lengths).reshape(regions.pixels.shape)
    row = regions.width + 2
    seeds = regions.starts + 2 * (regions.starts // regions.width) + row + 1
    # An outline turns only at the ends of runs, and passes each end no more than twice.
    corners, loops = np.empty(4 * len(seeds), np.int64), np.empty((len(seeds), 3), np.int64)
    loops = loops[: _trace(padded.reshape(-1), row, seeds, np.zeros(padded.size, np.uint8), corners, loops)]
    rows, columns = np.divmod(corners[: loops[-1, 1]] - row - 1, row)
    firsts = np.concatenate([[0], loops[:-1, 1]])
    owners, sizes, holes = loops[:, 0], loops[:, 1] - firsts, loops[:, 2]
    steps = polygon_numbers(np.stack([columns, rows], 1), firsts)
    order = np.argsort(owners, kind="stable")
    places = np.empty_like(order)
    places[order] = 2 * (np.cumsum(sizes[order]) - sizes[order])
    xs = np.arange(len(rows)) + np.repeat(places - firsts, sizes)
    numbers = np.empty(steps.size, np.int64)
    numbers[xs], numbers[xs + np.repeat(sizes, sizes)] = steps
    begins = np.diff(owners[order], prepend=0) > 0
    blanks = "".join(map(_blank, sizes[order].tolist(), holes[order].tolist(), begins.tolist()))
    return (blanks % tuple(numbers.tolist())).split("\n")


@lru_cache(maxsize=1024)
def _blank(corners: int, hole: bool, begins_region: bool) -> str:
    """Return a Polygon element with `%d` for each number. A line break marks where a new region begins."""
    coords = f'<Coords mpeg7:dim="{corners} 2">{" ".join(["%d"] * 2 * corners)}</Coords>'
    polygon = f"<Polygon{_HOLE if hole else ''}>{coords}</Polygon>"
    return f"\n{polygon}" if begins_region else polygon


@kernel
def _trace(ranks: Integers, row: int, seeds: Integers, seen: Integers, corners: Integers, loops: Integers) -> int:
    """Walk along each border with the region on the right, and note the pixels at which the path bends.

    A walk starts upwards along the left side of a run. Pixels that touch at a corner are one piece.
    Each row of `loops` gets the region, the end of its corners, and whether it is a hole. Returns their number.
    """
    steps = (-row, 1, row, -1)
    count = used = 0
    for seed in seeds:
        if seen[seed]:
            continue
        rank, place, heading, turns, last_move, first = ranks[seed], seed, 0, 0, 0, used
        while True:
            if heading == 0:
                seen[place] = 1
            move, diagonal = steps[heading], steps[heading] + steps[(heading + 3) & 3]
            if ranks[place + diagonal] == rank:
                move, heading, turns = diagonal, (heading + 3) & 3, turns - 1
            elif ranks[place + move] != rank:
                move, heading, turns = 0, (heading + 1) & 3, turns + 1
            if move and move != last_move:
                corners[used], last_move = place, move
                used += 1
            place += move
            if place == seed and heading == 0:
                break
        if used == first:
            corners[used] = seed
            used += 1
        loops[count, 0], loops[count, 1], loops[count, 2] = rank, used, turns < 0
        count += 1
    return count
