"""The kernel that sorts one class's wrong pixels.

It is one call, since on small masks passing arrays between Python and numba costs more than the work on them.
"""

import numpy as np

from segassay_api import Bools, Integers, RunTable
from segassay_api.jit import kernel
from segassay_plugins.metrics._error_kinds.run_sets import box_around, line_starts, lines_of, near, split
from segassay_plugins.metrics._pieces.components import meetings, number_pieces

_ALL_NEIGHBOURS = np.int64(3)  # For a plain constant, numba would compile the callee a second time.


@kernel
def sort_class(
    prediction: RunTable, truth: RunTable, shape: Integers, reach: Integers, touching: Integers
) -> tuple[tuple[RunTable, RunTable, RunTable], tuple[RunTable, RunTable, RunTable]]:
    """Return the false and the missed pixels, each as boundary, extent and segment errors.

    Args:
        reach: The ball within which a pixel is near another, as `near` takes it.
        touching: Likewise, a pixel's neighbours.
    """
    hits, false = split(prediction, truth)
    missed = split(truth, hits)[1]
    if not len(hits):
        return (hits, hits, false), (hits, hits, missed)
    box = box_around(prediction, truth, shape)  # No true negative beyond it is the nearest to any error.
    negatives = split(split(lines_of(box), prediction)[1], missed)[1]
    false_boundary = _boundary(false, hits, negatives, box, reach, touching)
    missed_boundary = _boundary(missed, hits, negatives, box, reach, touching)
    return _by_kind(false, false_boundary, prediction, hits), _by_kind(missed, missed_boundary, truth, hits)


@kernel
def _boundary(
    errors: RunTable, hits: RunTable, negatives: RunTable, box: Integers, reach: Integers, touching: Integers
) -> RunTable:
    seeds = _near(_near(errors, hits, box, reach)[0], negatives, box, reach)[0]
    candidates = _near(errors, seeds, box, reach)[0]
    pieces = number_pieces(candidates, int(_ALL_NEIGHBOURS))[0]
    touches_both = _in_pieces_with(pieces, _near(candidates, hits, box, touching)[1])
    touches_negative = _in_pieces_with(pieces, _near(candidates, negatives, box, touching)[1])
    for run in range(len(candidates)):
        touches_both[run] &= touches_negative[run]
    return _selected(candidates, touches_both)


@kernel
def _by_kind(
    errors: RunTable, boundary: RunTable, mask: RunTable, hits: RunTable
) -> tuple[RunTable, RunTable, RunTable]:
    rest = split(errors, boundary)[1]
    if not len(rest):
        return boundary, rest, rest
    is_found = _in_pieces_with(number_pieces(mask, int(_ALL_NEIGHBOURS))[0], meetings(hits, mask)[1])
    extent, segment = split(rest, _selected(mask, is_found))
    return boundary, extent, segment


@kernel
def _near(runs: RunTable, targets: RunTable, box: Integers, reach: Integers) -> tuple[RunTable, Integers]:
    """Return the parts of `runs` within reach of a target, and the row that each part comes from."""
    starts, room = line_starts(targets, box), 2 * len(runs)
    while True:
        parts, sources, count = near(runs, targets, starts, box, reach, room)
        if count <= room:
            return parts, sources
        room = count


@kernel
def _in_pieces_with(piece_of_run: Integers, chosen_runs: Integers) -> Bools:
    """Return which runs lie in the same piece as one of the chosen runs."""
    is_chosen, flags = np.zeros(len(piece_of_run), np.bool_), np.zeros(len(piece_of_run), np.bool_)
    for index in range(len(chosen_runs)):
        is_chosen[piece_of_run[chosen_runs[index]]] = True
    for run in range(len(piece_of_run)):
        flags[run] = is_chosen[piece_of_run[run]]
    return flags


@kernel
def _selected(runs: RunTable, flags: Bools) -> RunTable:
    """Return `runs[flags]`, which numba would take much longer to compile."""
    kept, count = np.empty((len(runs), 4), np.int32), 0
    for run in range(len(runs)):
        for column in range(4):
            kept[count, column] = runs[run, column]
        count += flags[run]
    return kept[:count]
