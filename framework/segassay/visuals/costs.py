"""Finding the slice of a volume that cost a metric most.

A slice's own score would mislead: one wrong voxel in an otherwise empty slice has a Dice of 0. So an error costs what
the volume's score gains when that error is put right.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from segassay import views
from segassay.visuals.errors import ErrorMap, ForegroundErrors, PartitionErrors, looked_up
from segassay.visuals.focus import Focus
from segassay.visuals.object_errors import ObjectErrors
from segassay_api import Bools, Contingency, Floats, Integers, Mask, Pair, Panel
from segassay_api.pooling import merit

_Repair: TypeAlias = Callable[[Integers, Integers], Integers]
"""From the predicted and the true label of pixels to their new predicted label."""

_VOXEL_BUDGET = 2**25  # How many voxels may be scored again, for a metric that needs more than overlaps.
_MOST_REPAIRS, _CLASS_BUDGET = 48, 1200  # The same in slices, and in slices times classes, for a metric that does not.
_LANDMARKS = 5000
_DIGITS = 12


def worst_slice(pair: Pair, errors: ErrorMap, focus: Focus, axis: int) -> int | None:
    """The index of the slice whose errors cost the score in focus most, or None if no slice has an error."""
    if isinstance(errors, ForegroundErrors):
        pair = _as_binary(pair)
        errors = ForegroundErrors(pair)
    volume = _Volume(pair, errors, focus, axis)
    if not volume.wrong.any():
        return None
    if isinstance(errors, ObjectErrors):
        measures = _by_kind(volume, _object_faults(volume, errors))
    elif isinstance(errors, PartitionErrors):
        measures = _by_kind(volume, _partition_faults(volume, errors))
    else:
        measures = _by_slice(volume)
    return int(max(np.unique(volume.slices[volume.wrong]), key=lambda index: [each[index] for each in measures]))


class _Volume:
    """A pair as cells: a slice, a predicted label, a true label and the number of voxels that have all three."""

    def __init__(self, pair: Pair, errors: ErrorMap, focus: Focus, axis: int) -> None:
        self.pair, self.errors, self.focus, self.axis = pair, errors, focus, axis
        self.slices, self.predicted, self.true, self.counts = _cells(pair, axis)
        self.codes = views.for_each_pixel(errors.classify, self.predicted, self.true)
        self.wrong = errors.is_wrong(self.codes)

    def of_kind(self, *names: str) -> Bools:
        return np.isin(self.codes, [self.errors.code(name) for name in names])

    def per_slice(self, weights: Floats) -> Floats:
        """The total in each slice, given a weight for each voxel of each cell."""
        return np.asarray(np.bincount(self.slices, weights * self.counts, self.pair.shape[self.axis]), np.float64)

    def share_of(self, labels: Integers) -> Floats:
        """For each cell, the share that one voxel has of its label's region."""
        regions = np.unique(labels, return_inverse=True)[1]
        return np.asarray(1 / np.bincount(regions, self.counts)[regions], np.float64)

    @cached_property
    def affordable(self) -> int:
        """How many repairs can be scored."""
        pair, metric = self.pair, self.focus.metric
        if not metric or pair.prediction_mask.members != pair.truth_mask.members:
            return 0
        if self._overlaps_suffice:
            classes = len(pair.contingency.column_labels) if metric.plugin.binary else 1
            return min(_MOST_REPAIRS, _CLASS_BUDGET // classes)
        return min(_MOST_REPAIRS, _VOXEL_BUDGET // pair.truth.size)

    def gain(self, repair: _Repair, index: int | None = None) -> float:
        """How much the score improves by a repair of one slice, or of all."""
        pair = self.pair
        if self._overlaps_suffice:
            chosen = slice(None) if index is None else self.slices == index
            predicted = self.predicted.copy()
            predicted[chosen] = views.for_each_pixel(repair, self.predicted[chosen], self.true[chosen], np.int64)
            after = self._merit(pair.prediction_mask, Contingency(predicted, self.true, self.counts))
        else:
            part = (*[slice(None)] * self.axis, slice(None) if index is None else index)
            # A slice takes labels from the truth, but a repair of the whole may need new ones.
            dtype = np.dtype(np.int64) if index is None else np.result_type(pair.prediction, pair.truth)
            labels = pair.prediction.astype(dtype)
            labels[part] = views.for_each_pixel(repair, pair.prediction[part], pair.truth[part], dtype)
            after = self._merit(replace(pair.prediction_mask, labels=labels))
        if np.isnan(after):  # The only error is gone, and with it all that there was to score.
            return 0.0 if np.isnan(self._actual) else np.inf
        return round(float(np.nan_to_num(after - self._actual)), _DIGITS)

    @cached_property
    def _actual(self) -> float:
        return self._merit(self.pair.prediction_mask, self.pair.contingency)

    @cached_property
    def _overlaps_suffice(self) -> bool:
        """Whether the metric reads only the table of overlaps. It then ignores being handed perfect pixels."""
        assert self.focus.metric
        if self.focus.metric.plugin.unit == "length":
            return False
        perfect = replace(self.pair.prediction_mask, labels=self.pair.truth)
        return self._merit(perfect, self.pair.contingency) == self._actual

    def _merit(self, prediction: Mask, table: Contingency | None = None) -> float:
        panel = Panel(prediction, [self.pair.truth_mask], self.pair.protocol)
        if table is not None:
            vars(panel.pairs[0])["contingency"] = table
        return float(merit(self.focus.value(self.focus.record(panel)), self.focus.better))


def _as_binary(pair: Pair) -> Pair:
    foreground = pair.foreground
    protocol = replace(pair.protocol, task="binary", spacing=pair.spacing, background=0, prediction_background=0)
    return Pair(foreground.prediction_mask, foreground.truth_mask, protocol)


def _cells(pair: Pair, axis: int) -> Integers:
    """Four rows: the slice, the predicted label, the true label and the count. Void is left out."""
    predictions, truths = np.moveaxis(pair.prediction, axis, 0), np.moveaxis(pair.truth, axis, 0)
    void = None if pair.void is None else np.moveaxis(pair.void, axis, 0)
    columns = []
    for index, (prediction, truth) in enumerate(zip(predictions, truths, strict=True)):
        if void is not None:
            prediction, truth = prediction[~void[index]], truth[~void[index]]
        if truth.size:
            table = Contingency.count(prediction, truth)
            columns.append(np.stack([np.full_like(table.counts, index), table.predicted, table.true, table.counts]))
    return np.hstack(columns) if columns else np.empty((4, 0), np.int64)


def _by_slice(volume: _Volume) -> list[Floats]:
    """Repair one slice at a time. If there are too many, estimates choose the slices to try."""
    voxels = volume.per_slice(volume.wrong.astype(np.float64))
    if not volume.focus.metric:
        return [voxels]
    missed = volume.per_slice(volume.share_of(volume.true) * (volume.wrong & ~volume.of_kind("false")))
    false = volume.per_slice(volume.share_of(volume.predicted) * (volume.wrong & ~volume.of_kind("missed")))
    estimates = [missed + false, voxels, missed, false]
    if volume.focus.metric.plugin.unit == "length":
        estimates.insert(0, _farthest_errors(volume))

    def repair(predicted: Integers, true: Integers) -> Integers:
        return np.where(volume.errors.is_wrong(volume.errors.classify(predicted, true)), true, predicted)

    by_turns = np.stack([np.argsort(-estimate, kind="stable") for estimate in estimates], axis=1).ravel()
    faulty = set(volume.slices[volume.wrong].tolist())
    candidates = [index for index in dict.fromkeys(by_turns.tolist()) if index in faulty]
    gains = np.full(len(estimates[0]), -np.inf)
    if len(candidates) > 1 and volume.affordable > 1:
        for index in candidates[: volume.affordable]:
            gains[index] = volume.gain(repair, index)
    return [gains, *estimates]


def _farthest_errors(volume: _Volume) -> Floats:
    """For each slice, about how far its wrong voxels lie from the other mask, summed over the classes."""
    from scipy.spatial import KDTree

    pair = volume.pair
    places = _outline(pair)
    predicted, true = pair.prediction[places], pair.truth[places]
    wrong = volume.errors.is_wrong(views.for_each_pixel(volume.errors.classify, predicted, true))
    points, total = np.transpose(places) * pair.spacing, np.zeros(pair.shape[volume.axis])
    for label in set(np.union1d(predicted[wrong], true[wrong]).tolist()) - {pair.protocol.background}:
        farthest = np.zeros_like(total)
        for own, other in ((predicted, true), (true, predicted)):
            strays, targets = wrong & (own == label), points[other == label]
            distances = pair.diagonal
            if len(targets):
                distances = KDTree(targets[:: 1 + len(targets) // _LANDMARKS]).query(points[strays])[0]
            np.maximum.at(farthest, places[volume.axis][strays], distances)
        total += farthest
    return total


def _outline(pair: Pair) -> tuple[Integers, ...]:
    """Where the runs of two labels start and end. Those voxels outline every region and every error."""
    order: Literal["F", "C"] = "F" if pair.truth.flags.f_contiguous else "C"
    predicted, true = pair.prediction.ravel(order), pair.truth.ravel(order)
    starts = views.run_starts(predicted, true)
    kept = (predicted[starts] != pair.protocol.background) | (true[starts] != pair.protocol.background)
    ends = np.concatenate([starts[kept], np.append(starts[1:], true.size)[kept] - 1])
    if pair.void is not None:
        ends = ends[~pair.void.ravel(order)[ends]]
    return np.unravel_index(ends, pair.shape, order)


def _by_kind(volume: _Volume, faults: Sequence[tuple[Floats, _Repair]]) -> list[Floats]:
    """Repair one kind of fault at a time, and share the gain among its voxels by their weights.

    One slice cannot be repaired alone: a missed object that is drawn in one slice only is a false one.
    """
    costs = np.zeros(volume.pair.shape[volume.axis])
    for weights, repair in faults:
        if weights.any() and volume.affordable:
            shares = volume.per_slice(weights)
            costs += np.clip(volume.gain(repair), 0, np.finfo(np.float32).max) * shares / shares.sum()
    return [costs.round(_DIGITS), volume.per_slice(np.sum([weights for weights, _ in faults], axis=0))]


def _object_faults(volume: _Volume, errors: ObjectErrors) -> list[tuple[Floats, _Repair]]:
    """Missed objects, false objects and the outlines of matched ones. Each object weighs the same."""
    background, unused = volume.pair.protocol.prediction_background or 0, _unused_labels(volume)
    partner_of = {true: predicted for predicted, true in errors.partners.items()}

    def add_missed(predicted: Integers, true: Integers) -> Integers:
        return np.where(np.isin(true, errors.missed), looked_up(unused, true), predicted)

    def remove_false(predicted: Integers, true: Integers) -> Integers:
        return np.where(np.isin(predicted, errors.false), background, predicted)

    def fit_outlines(predicted: Integers, true: Integers) -> Integers:
        trimmed = np.where(np.isin(predicted, list(errors.partners)), background, predicted)
        return np.where(np.isin(true, list(partner_of)), looked_up(partner_of, true), trimmed)

    of_true, of_predicted = volume.share_of(volume.true), volume.share_of(volume.predicted)
    outlines = of_true * volume.of_kind("missed part", "wrong object")
    outlines += of_predicted * volume.of_kind("false part", "wrong object")
    return [
        (of_true * np.isin(volume.true, errors.missed), add_missed),
        (of_predicted * np.isin(volume.predicted, errors.false), remove_false),
        (outlines, fit_outlines),
    ]


def _partition_faults(volume: _Volume, errors: PartitionErrors) -> list[tuple[Floats, _Repair]]:
    """Parts that are split off, and parts that are merged in. Each voxel weighs the same."""
    table, unused = errors.table, _unused_labels(volume)
    best = table.row_labels[views.best_matches(table.columns, table.rows, table.counts)]
    home = dict(zip(table.column_labels.tolist(), best.tolist(), strict=True))
    both = "split off and merged in"

    def is_of(predicted: Integers, true: Integers, *names: str) -> Bools:
        return np.isin(errors.classify(predicted, true), [errors.code(name) for name in names])

    def rejoin(predicted: Integers, true: Integers) -> Integers:
        return np.where(is_of(predicted, true, "split off", both), looked_up(home, true), predicted)

    def separate(predicted: Integers, true: Integers) -> Integers:
        return np.where(is_of(predicted, true, "merged in", both), looked_up(unused, true), predicted)

    return [
        (volume.of_kind("split off", both).astype(np.float64), rejoin),
        (volume.of_kind("merged in", both).astype(np.float64), separate),
    ]


def _unused_labels(volume: _Volume) -> dict[int, int]:
    """For each true label, a predicted one that means nothing yet."""
    protocol = volume.pair.protocol
    first = 1 + max(int(volume.predicted.max()), protocol.ignore or 0, protocol.prediction_background or 0)
    return {label: first + number for number, label in enumerate(np.unique(volume.true).tolist())}
