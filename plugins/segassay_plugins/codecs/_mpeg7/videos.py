"""A sequence as a Video: its shots, their frames, and a moving region for each label of a shot."""

import logging
import os
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path

from segassay_api import Host, Image, InputError, MaskSequence, Video
from segassay_plugins.codecs._mpeg7 import terms
from segassay_plugins.codecs._mpeg7.appearances import Appearances
from segassay_plugins.codecs._mpeg7.document import Document, annotation
from segassay_plugins.codecs._mpeg7.media import Media, check_fits
from segassay_plugins.codecs._mpeg7.regions import Regions
from segassay_plugins.codecs._mpeg7.subjects import Subject, folder_of, name_of
from segassay_plugins.codecs._mpeg7.times import Clock


def add_video(
    document: Document, identifier: str, subject: Subject, media: Media, rate: Fraction | None, host: Host
) -> None:
    """Describe one sequence of masks: its shots, and the moving regions in each."""
    sequence, colours = host.read_sequence(subject.labels), document.detail.colours
    numbers, given = sequence.numbers, media.of(subject, sequence.source)
    if not numbers:
        raise InputError(f"{subject.labels} holds none of its frames. Run `segment` again.")
    source = given or sequence.source
    if source is None or not os.path.exists(folder_of(source)):
        _report_missing(source, subject, colours)
    with ExitStack() as stack:
        video = frame = None
        if source and (given or colours):
            video = stack.enter_context(closing(host.open_video(source))) if source.is_file() else None
            frame = partial(_checked_frame, sequence, source, video, media, host)
            if not (colours and sequence.times):  # Otherwise each frame's own turn is soon enough.
                for number in sorted({numbers[0], numbers[len(numbers) // 2], numbers[-1]}):
                    frame(number, _regions(sequence, number))
        clock, shape = Clock(_times(sequence, rate, video)), _regions(sequence, numbers[0]).pixels.shape
        starts = sorted({0, len(numbers), *(bisect_left(numbers, cut) for cut in sequence.cuts)})
        shots = [numbers[start:stop] for start, stop in pairwise(starts)]
        writer = _Shots(document, identifier, sequence, shape, clock, frame if colours else None)
        with document.content("Video", identifier, source and folder_of(source), shape):
            document.add_title(subject.name)
            document.add_text(clock.span(numbers[0], numbers[-1]))
            with document.decomposition("Temporal", gap=any(a[-1] + 1 < b[0] for a, b in pairwise(shots))):
                for place, shot in enumerate(shots):
                    writer.add_shot(f"{identifier}.s{place}", shot)


@dataclass(frozen=True)
class _Shots:
    document: Document
    video: str
    sequence: MaskSequence
    shape: tuple[int, ...]
    clock: Clock
    frame: Callable[[int, Regions], Image] | None

    def add_shot(self, shot: str, numbers: Sequence[int]) -> None:
        document, first = self.document, _regions(self.sequence, numbers[0])
        shape = first.pixels.shape
        with document.open("VideoSegment", {"id": shot}), closing(Appearances()) as appearances:
            if shape != self.shape:  # As in a broadcast, or in files that were joined.
                document.add_format("Video", shape)
            document.add_text(self.clock.span(numbers[0], numbers[-1]))
            any_region = partly_described = False
            with document.decomposition("Temporal", gap=_skips(numbers)):
                for number in numbers:
                    regions = first if number == numbers[0] else _regions(self.sequence, number)
                    labels = self._add_frame(number, regions, shape)
                    appearances.add_frame(labels)
                    any_region |= bool(labels)
                    partly_described |= len(labels) < len(regions.firsts)
            if any_region:
                with document.decomposition("SpatioTemporal", gap=partly_described or _skips(numbers)):
                    for label, runs in appearances.finish():
                        self._add_moving_region(shot, label, [numbers[run] for run in runs])

    def _add_frame(self, number: int, regions: Regions, shape: tuple[int, ...]) -> list[int]:
        """Returns the labels that it described."""
        document, picture, file = self.document, f"{self.video}.f{number}", self.sequence.files[number]
        if regions.pixels.shape != shape:
            raise InputError(
                f"{file} is {regions.width}x{regions.height}, but the first frame is {shape[1]}x{shape[0]}. "
                "If these are separate images, omit --sequence."
            )
        image = self.frame(number, regions) if self.frame else None
        with document.open("StillRegion", {"id": picture}):
            document.add_mask(picture, f"frame {number}", file, [regions])
            document.add_text(annotation(terms.FRAME, number) + self.clock.point(number))
            return document.add_regions(picture, picture, regions, image)

    def _add_moving_region(self, shot: str, label: int, runs: list[Sequence[int]]) -> None:
        times = "".join(self.clock.span(run[0], run[-1]) for run in runs)
        stills = "".join(f'<StillRegionRef idref="{self.video}.f{number}.r{label}"/>' for run in runs for number in run)
        self.document.add_text(
            f'<MovingRegion id="{shot}.m{label}">{annotation(terms.LABEL, label)}'
            f"<SpatioTemporalLocator>{times}</SpatioTemporalLocator>"
            f'<TemporalDecomposition gap="{str(any(map(_skips, runs))).lower()}" overlap="false">{stills}'
            "</TemporalDecomposition></MovingRegion>"
        )


def _report_missing(source: Path | None, subject: Subject, needed: bool) -> None:
    if needed:
        missing = f", and {source} is missing" if source else ""
        raise InputError(f"Colours need the video or frames of {subject.labels}{missing}. Give them with --media.")
    if source:
        logging.getLogger("segassay").warning(f"{source} is missing. If it has moved, say where with --media.")


def _checked_frame(
    sequence: MaskSequence, source: Path, video: Video | None, media: Media, host: Host, number: int, regions: Regions
) -> Image:
    file = sequence.files[number]
    try:
        image = host.read_image(media.image(name_of(file), source)) if video is None else video[number]
    except IndexError as error:
        raise InputError(f"{error} Give the video that {file} was made from (--media).") from None
    check_fits(image, f"Frame {number} of {source}", regions.mask, file)
    return image


def _skips(numbers: Sequence[int]) -> bool:
    return numbers[-1] - numbers[0] >= len(numbers)


def _regions(sequence: MaskSequence, number: int) -> Regions:
    return Regions(sequence.read(number), sequence.files[number])


def _times(
    sequence: MaskSequence, rate: Fraction | None, video: Video | None
) -> Mapping[int, tuple[Fraction, Fraction]]:
    if rate:
        return {number: (number / rate, (number + 1) / rate) for number in sequence.numbers}
    if sequence.times or video is None or (times := video.times) is None:
        return sequence.times
    return {number: (times[number], times[number + 1]) for number in sequence.numbers}
