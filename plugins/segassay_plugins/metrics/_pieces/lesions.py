"""Pairing lesions with predicted pieces, by the rules of BraTS 2023 and by touch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from segassay_api import Bools, Integers, Pair, Runs, RunTable, intermediate
from segassay_plugins.metrics._pieces.components import Pieces, meetings, pieces_of
from segassay_plugins.metrics._pieces.painting import bounds, painted_dilated, runs_of


@dataclass(frozen=True, slots=True)
class Lesion:
    """One true lesion with the predicted pieces that enter its zone, or one predicted piece that enters no zone."""

    true_pixels: int
    predicted_pixels: int
    shared_pixels: int
    low: list[int]
    """The first plane, line and pixel of the lesion, or of the piece."""
    high: list[int]
    true_rows: Sequence[Integers] = ()
    """Where the lesion's runs are in the truth's table."""
    predicted_rows: Sequence[Integers] = ()
    """The same for each piece in the prediction's. A piece may match many lesions, so its runs are not copied."""

    def cut_from(self, runs: Runs) -> Runs:
        """The lesion and its pieces, without the rest of the two masks."""
        predicted, true = (np.sort(np.concatenate(rows)) for rows in (self.predicted_rows, self.true_rows))
        return runs._replace(prediction=runs.prediction[predicted], truth=runs.truth[true])


@intermediate
def pieces(pair: Pair, connectivity: int) -> tuple[Pieces, Pieces]:
    """The pieces of the prediction and of the truth."""
    return pieces_of(pair.runs.prediction, connectivity), pieces_of(pair.runs.truth, connectivity)


def touched(pair: Pair, connectivity: int) -> tuple[Bools, Bools]:
    """For each predicted piece and for each true one, whether it shares a pixel with the other mask."""
    predicted, true = pieces(pair, connectivity)
    predicted_rows, true_rows, _ = meetings(pair.runs.prediction, pair.runs.truth)
    return _is_listed(predicted.of_run[predicted_rows], predicted), _is_listed(true.of_run[true_rows], true)


def _is_listed(numbers: Integers, side: Pieces) -> Bools:
    return np.bincount(numbers, minlength=len(side.sizes)) > 0


def lesions(pair: Pair, dilations: int) -> Iterator[Lesion]:
    """The true lesions and then the false pieces. Each connected piece of the dilated truth is one lesion's zone."""
    runs, predicted = pair.runs, pieces(pair, 3)[0]
    zone_runs = _dilated(runs, dilations)
    zones = pieces_of(zone_runs)
    zone_of_run = zones.of_run[meetings(runs.truth, zone_runs)[1]]  # Each true run lies within one run of its zone.
    predicted_rows, zone_rows, _ = meetings(runs.prediction, zone_runs)
    entering = predicted.of_run[predicted_rows]

    _, true_rows, shared = meetings(runs.prediction, runs.truth)
    shared_in_zone = np.bincount(zone_of_run[true_rows], shared, len(zones.sizes)).astype(np.int64).tolist()

    rows_of_piece = _places(predicted.of_run, len(predicted.sizes))
    entries_of_zone = _places(zones.of_run[zone_rows], len(zones.sizes))
    for zone, rows in enumerate(_places(zone_of_run, len(zones.sizes))):
        truth, matched = runs.truth[rows], np.unique(entering[entries_of_zone[zone]])
        low, high = (corner.tolist() for corner in bounds(truth, truth))
        sizes = int((truth[:, 3] - truth[:, 2]).sum()), int(predicted.sizes[matched].sum()), shared_in_zone[zone]
        yield Lesion(*sizes, low, high, [rows], [rows_of_piece[piece] for piece in matched])

    is_false = ~_is_listed(entering, predicted)
    columns = (column[is_false].tolist() for column in (predicted.sizes, predicted.low, predicted.high))
    for size, low, high in zip(*columns, strict=True):
        yield Lesion(0, size, 0, low, high)


def _dilated(runs: Runs, dilations: int) -> RunTable:
    if not dilations or not len(runs.truth):
        return runs.truth
    image = (runs.shape[0], runs.shape[1] if len(runs.shape) == 3 else 1, runs.shape[-1])
    low, high = bounds(runs.truth, runs.truth)
    origin, end = np.maximum(low - dilations, 0), np.minimum(high + dilations, image)
    return runs_of(painted_dilated(runs.truth, origin, end - origin, dilations), origin)


def _places(numbers: Integers, count: int) -> list[Integers]:
    """For each number below `count`, the rising places at which it occurs."""
    order = np.argsort(numbers, kind="stable")
    starts = numbers[order].searchsorted(np.arange(count + 1)).tolist()
    return [order[start:stop] for start, stop in pairwise(starts)]
