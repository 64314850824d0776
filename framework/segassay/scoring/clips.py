"""Measuring a video: a video metric sees the whole clip, and any other is averaged over its frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from segassay.messages import describe_error
from segassay.protocol.conforming import conform_prediction, conform_truth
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
        self._may_be_binary, self._assumed = may_be_binary, False

    def __call__(self, mask: Mask) -> Mask:
        labels = mask.labels
        if labels.dtype == np.bool_:
            return replace(mask, labels=labels.view(np.uint8))
        if not self._may_be_binary:
            return mask
        white = labels == _WHITE
        count = np.count_nonzero(white)
        if count == np.count_nonzero(labels):
            self._assumed |= bool(count)
            return replace(mask, labels=white.view(np.uint8))
        self._may_be_binary = False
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
    true_labels, predicted_labels = _Labels(protocol.ignore != _WHITE), _Labels(True)
    true = truth and replace(truth, read=lambda n: true_labels(conform_truth(truth.read(n), protocol, _name(truth, n))))
    like = [true.read(true.numbers[0])] if true else []

    def read(sequence: MaskSequence, number: int) -> Mask:
        try:
            if number not in present:
                raise InputError(
                    f"The prediction lacks frame {number}: it has {len(present)} frames, and the truth has "
                    f"{len(truth.numbers) if truth else 0}. Add it, or count the video as failed with --missing worst."
                )
            mask = conform_prediction(sequence.read(number), like, protocol, _name(sequence, number))
        except InputError as error:
            raise UnusablePrediction(str(error)) from None
        assert isinstance(mask, Mask)
        return predicted_labels(mask)

    present = set() if isinstance(prediction, str) else set(prediction.numbers)
    while True:
        try:
            if isinstance(prediction, str):
                return [_failure(bound, Clip(None, true, protocol, frame), prediction) for bound in metrics]
            clip = Clip(replace(prediction, read=partial(read, prediction)), true, protocol, frame)
            return _measure(clip, metrics, bool(true))
        except _NotBinary:
            continue


def _measure(clip: Clip, metrics: Sequence[Bound[Metric]], has_truth: bool) -> list[Record]:
    framewise = [bound for bound in metrics if not bound.plugin.takes_clip]
    numbers = (clip.truth if has_truth else clip.prediction).numbers if framewise else ()
    rows = [measure(_panel(clip, number, clip.prediction.read(number), has_truth), framewise) for number in numbers]
    by_frames = {bound: averaged(column) for bound, column in zip(framewise, zip(*rows, strict=True), strict=False)}
    return [by_frames.get(bound) or _whole(bound, clip) for bound in metrics]


def _whole(bound: Bound[Metric], clip: Clip) -> Record:
    try:
        return replace(called(bound, clip), unit=bound.plugin.unit)
    except InputError:
        raise
    except Exception as error:
        return _failure(bound, clip.without_prediction(), f"{bound.text}: {describe_error(error)}")


def _failure(bound: Bound[Metric], clip: Clip, cause: str) -> Record:
    if bound.plugin.takes_clip:
        return replace(worst_record(bound, clip), cause=cause, unit=bound.plugin.unit)
    return averaged([failure(bound, _panel(clip, number, None, True), cause) for number in clip.truth.numbers])


def _panel(clip: Clip, number: int, prediction: Mask | None, has_truth: bool) -> Panel:
    protocol = replace(clip.protocol, ignore=_WHITE) if clip.protocol.ignore is None else clip.protocol
    return Panel(prediction, [clip.truth.read(number)] if has_truth else [], protocol, partial(clip.frame, number))


def _name(sequence: MaskSequence, number: int) -> object:
    return sequence.files.get(number, f"Frame {number}")
