"""Measuring a video: a video metric sees the whole clip, and any other is averaged over its frames."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from segassay.messages import describe_error
from segassay.protocol.conforming import conform_prediction, conform_truth
from segassay.protocol.label_counts import count_clip_labels
from segassay.registry.binding import Bound
from segassay.scoring.measuring import called, failure, measure, worst_record
from segassay.scoring.records import Record, averaged
from segassay_api import Clip, Image, InputError, Mask, MaskSequence, Metric, Panel, Protocol

_WHITE = 255


class UnusablePrediction(InputError):
    """A predicted frame is absent, unreadable or of the wrong shape."""


class _NotBinary(InputError):
    pass


class _Labels:
    """A sequence that holds only 0 and 255 is binary. That is assumed, to read it once, until a frame disproves it."""

    def __init__(self, may_be_binary: bool) -> None:
        self.may_be_binary, self._assumed = may_be_binary, False

    def __call__(self, mask: Mask) -> Mask:
        labels = mask.labels
        if labels.dtype == np.bool_:
            return replace(mask, labels=labels.view(np.uint8))
        if not self.may_be_binary:
            return mask
        white = labels == _WHITE
        count = np.count_nonzero(white)
        if count == np.count_nonzero(labels):
            self._assumed |= bool(count)
            return replace(mask, labels=white.view(np.uint8))
        self.may_be_binary = False
        if self._assumed:
            raise _NotBinary
        return mask


def measure_clip(
    prediction: MaskSequence | str,
    truth: MaskSequence | None,
    protocol: Protocol,
    frame: Callable[[int], Image] | None,
    metrics: Sequence[Bound[Metric]],
) -> list[Record]:
    """Each metric's record. In place of a prediction, text is the cause of a failure."""
    true = truth and _conformed_truth(truth, protocol, _Labels(protocol.ignore != _WHITE))
    predicted = (
        None if isinstance(prediction, str) else _conformed_prediction(prediction, true, protocol, _Labels(True))
    )
    while True:
        try:
            clip = Clip(predicted, true, protocol, frame)
            if isinstance(prediction, str):
                return [_failure(bound, clip, prediction, bool(true)) for bound in metrics]
            return _measure(clip, metrics, bool(true))
        except _NotBinary:
            continue


def conform_clip(
    prediction: MaskSequence | None, truth: MaskSequence | None, protocol: Protocol
) -> tuple[MaskSequence | None, MaskSequence | None]:
    """The predicted and the true sequence as `measure_clip` scores them, for reading their frames in any order."""
    true_labels, predicted_labels = _Labels(protocol.ignore != _WHITE), _Labels(True)
    true = truth and _conformed_truth(truth, protocol, true_labels)
    if true:
        _find_encoding(true, true.numbers, true_labels)
    predicted = prediction and _conformed_prediction(prediction, true, protocol, predicted_labels)
    if predicted:
        _find_encoding(predicted, (true or predicted).numbers, predicted_labels)
    return predicted, true


def _find_encoding(sequence: MaskSequence, numbers: Sequence[int], labels: _Labels) -> None:
    """Read on until a frame shows that the sequence holds more than 0 and 255, or to its end."""
    for number in numbers:
        if not labels.may_be_binary:
            return
        with suppress(_NotBinary, UnusablePrediction):
            sequence.read(number)


def _conformed_truth(truth: MaskSequence, protocol: Protocol, labels: _Labels) -> MaskSequence:
    return replace(truth, read=lambda number: labels(conform_truth(truth.read(number), protocol, _name(truth, number))))


def _conformed_prediction(
    prediction: MaskSequence, truth: MaskSequence | None, protocol: Protocol, labels: _Labels
) -> MaskSequence:
    present = set(prediction.numbers)
    like = [truth.read(truth.numbers[0])] if truth else []

    def read(number: int) -> Mask:
        try:
            if number not in present:
                raise InputError(
                    f"The prediction lacks frame {number}: it has {len(present)} frames, and the truth has "
                    f"{len(truth.numbers) if truth else 0}. Add it, or count the video as failed with --missing worst."
                )
            mask = conform_prediction(prediction.read(number), like, protocol, _name(prediction, number))
        except InputError as error:
            raise UnusablePrediction(str(error)) from None
        assert isinstance(mask, Mask)
        return labels(mask)

    return replace(prediction, read=read)


def _measure(clip: Clip, metrics: Sequence[Bound[Metric]], has_truth: bool) -> list[Record]:
    framewise = [bound for bound in metrics if not bound.plugin.takes_clip]
    numbers = (clip.truth if has_truth else clip.prediction).numbers if framewise else ()
    rows = [
        measure(frame_panel(clip, number, clip.prediction.read(number), has_truth), framewise) for number in numbers
    ]
    by_frames = {bound: averaged(column) for bound, column in zip(framewise, zip(*rows, strict=True), strict=False)}
    records = [by_frames.get(bound) or _whole(bound, clip) for bound in metrics]
    labels = count_clip_labels(clip) if has_truth else None
    return [replace(record, labels=labels) for record in records]


def _whole(bound: Bound[Metric], clip: Clip) -> Record:
    try:
        return replace(called(bound, clip), unit=bound.plugin.unit)
    except InputError:
        raise
    except Exception as error:
        return _failed_clip(bound, clip.without_prediction(), f"{bound.text}: {describe_error(error)}")


def _failed_clip(bound: Bound[Metric], clip: Clip, cause: str) -> Record:
    return replace(worst_record(bound, clip), cause=cause, unit=bound.plugin.unit)


def _failure(bound: Bound[Metric], clip: Clip, cause: str, has_truth: bool) -> Record:
    if bound.plugin.takes_clip:
        return _failed_clip(bound, clip, cause)
    if not has_truth:  # Nothing then says which frames there are.
        return failure(bound, Panel(None, [], clip.protocol), cause)
    return averaged([failure(bound, frame_panel(clip, number, None, True), cause) for number in clip.truth.numbers])


def frame_panel(clip: Clip, number: int, prediction: Mask | None, has_truth: bool) -> Panel:
    """One frame, as a metric for still images receives it."""
    protocol = clip.protocol
    if protocol.ignore is None and not protocol.no_void:
        protocol = replace(protocol, ignore=_WHITE)
    return Panel(prediction, [clip.truth.read(number)] if has_truth else [], protocol, partial(clip.frame, number))


def _name(sequence: MaskSequence, number: int) -> object:
    return sequence.files.get(number, f"Frame {number}")
