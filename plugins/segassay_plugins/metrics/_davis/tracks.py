"""J and F of each true object through a clip, under DAVIS's two protocols."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from segassay_api import MAX_OVERLAPS, Clip, Contingency, InputError, Labels, Mask, Protocol, abbreviate, intermediate
from segassay_plugins.metrics._davis.frames import Agreement, around_objects, boundary_agreement, region_agreement

_VOID = 255
_NO_LABEL = -(2**62)
_MOST_PROPOSALS = 20


class Track(NamedTuple):
    """One true object through a clip: the predicted label that it is paired with, and its J and F in each frame."""

    true: int
    predicted: int | None
    j: list[float]
    f: list[float]
    numbers: Sequence[int]
    """The frames that `j` and `f` score."""


class _Frame(NamedTuple):
    j: Agreement
    f: Agreement


@intermediate
def tracks_of(clip: Clip) -> list[Track]:
    """Read each frame once. An object that comes late is scored from where either mask first shows it."""
    given = clip.protocol.ids == "given"
    numbers = _scored(clip)
    frames = [_compare(clip, number) for number in numbers]
    if not frames:
        return []
    from_start = _objects_in(clip, clip.truth.numbers[:1])
    objects = sorted(from_start.union(*(frame.j.true for frame in frames)))
    proposals = sorted(set[int]().union(*(frame.j.predicted for frame in frames)))
    if given:
        _refuse_strangers(clip, set(proposals).difference(objects))
    tracks = []
    for true, predicted in zip(objects, objects if given else _match(frames, proposals, objects), strict=True):
        shown = (true in from_start or true in frame.j.true or predicted in frame.j.predicted for frame in frames)
        own = frames[next(index for index, seen in enumerate(shown) if seen) :]
        j, f = ([agreement.of(predicted, true) for agreement in measure] for measure in zip(*own, strict=True))
        tracks.append(Track(true, predicted, j, f, numbers[-len(own) :]))
    return tracks


@intermediate
def lost_tracks(clip: Clip) -> list[Track]:
    """The tracks of a method that failed."""
    numbers = _scored(clip)
    objects = _objects_in(clip, {clip.truth.numbers[0], *numbers}) if numbers else set()
    return [Track(true, None, [0.0] * len(numbers), [0.0] * len(numbers), numbers) for true in sorted(objects)]


def _scored(clip: Clip) -> Sequence[int]:
    return clip.truth.numbers[1:-1] if clip.protocol.ids == "given" else clip.truth.numbers


def _void_label(protocol: Protocol) -> int:
    if protocol.no_void:
        return _NO_LABEL
    return _VOID if protocol.ignore is None else protocol.ignore


def _with_void_label(truth: Mask, protocol: Protocol) -> Labels:
    return truth.labels if truth.void is None else np.where(truth.void, np.int64(_void_label(protocol)), truth.labels)


def _objects_in(clip: Clip, numbers: Iterable[int]) -> set[int]:
    objects = set()
    for number in numbers:
        labels = _with_void_label(clip.truth.read(number), clip.protocol)
        objects.update(Contingency.count(labels, labels).row_labels.tolist())
    return objects - {clip.protocol.background, _void_label(clip.protocol)}


def _compare(clip: Clip, number: int) -> _Frame:
    pair, protocol = clip.pair(number), clip.protocol
    if len(pair.shape) != 2:
        raise InputError(f"The masks of frame {number} have shape {pair.shape}, but J and F compare 2-D masks.")
    prediction, truth = pair.prediction, _with_void_label(pair.truth_mask, protocol)
    backgrounds = protocol.prediction_background, protocol.background
    box = around_objects(prediction, truth, backgrounds)
    prediction, truth = np.ascontiguousarray(prediction[box]), np.ascontiguousarray(truth[box])
    given, void_label = protocol.ids == "given", _void_label(protocol)
    table = Contingency.count(prediction, truth, None if given else void_label)
    regions = region_agreement(table, backgrounds)
    regions = regions._replace(true=regions.true - {void_label})
    if table.total < truth.size:  # An object's outline runs around the void.
        prediction = np.where(truth == void_label, np.int64(_NO_LABEL), prediction)
    return _Frame(regions, boundary_agreement(prediction, truth, regions, pair.shape, given))


def _refuse_strangers(clip: Clip, labels: set[int]) -> None:
    labels = labels - {_void_label(clip.protocol)}
    if labels and (labels := labels - _objects_in(clip, clip.truth.numbers[-1:])):
        where = next((f" in {file.parent}" for file in clip.prediction.files.values()), "")
        if "segmenter" in clip.prediction.provenance:  # A campaign keeps its masks in a folder named by a digest.
            where = f" of {clip.prediction.provenance['segmenter']}{where}"
        raise InputError(
            f"The prediction{where} has labels that its truth lacks: {abbreviate(sorted(labels))}. If the method chose "
            "its own labels, match them to the truth's with --ids matched."
        )


def _match(frames: Sequence[_Frame], proposals: Sequence[int], objects: Sequence[int]) -> list[int | None]:
    """Each object's proposal, for the highest total of J and F."""
    from scipy.optimize import linear_sum_assignment

    if len(proposals) > _MOST_PROPOSALS:
        logging.getLogger("segassay").warning(
            f"A prediction has over {_MOST_PROPOSALS} labels. All are matched, but the DAVIS challenge would refuse it."
        )
    # DAVIS takes each unused id up to the highest, or up to the number of objects, for an empty proposal.
    unused = max([len(objects), *proposals]) - len(proposals)
    candidates = [*proposals, *[None] * min(unused, len(objects))]
    if len(candidates) * len(objects) > MAX_OVERLAPS:
        raise InputError(
            f"{len(proposals):,} predicted labels and {len(objects):,} true objects are too many to match. "
            "To score a partition, use -m volume_precision -m volume_recall."
        )
    rows, columns = ({label: index for index, label in enumerate(labels)} for labels in (proposals, objects))
    totals = np.zeros((len(candidates), len(objects)))
    for agreement in (agreement for frame in frames for agreement in frame):
        # Two absent objects agree. A constant for each object changes no match, so the present ones pay for it.
        absent = [columns[label] for label in objects if label not in agreement.true]
        totals[np.ix_([rows[label] for label in agreement.predicted], absent)] -= 1
        for (predicted, true), value in agreement.values.items():
            if true in columns:
                totals[rows[predicted], columns[true]] += value
    return [candidates[row] for row in linear_sum_assignment(totals.T, maximize=True)[1]]
