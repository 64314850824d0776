"""A sequence as a Video: its shots, their frames, and a moving region for each label of a shot."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from segassay_api import Host, Image, InputError, MaskSequence, Video
from segassay_plugins.codecs._mpeg7 import terms
from segassay_plugins.codecs._mpeg7.appearances import Appearances
from segassay_plugins.codecs._mpeg7.document import Document, annotation, check_fits
from segassay_plugins.codecs._mpeg7.regions import Regions
from segassay_plugins.codecs._mpeg7.subjects import Subject, folder_of, images_named, name_of
from segassay_plugins.codecs._mpeg7.times import Clock


def add_video(document: Document, identifier: str, subject: Subject, rate: Fraction | None, host: Host) -> None:
    sequence = host.read_sequence(subject.labels)
    numbers, media = sequence.numbers, subject.media or sequence.source
    if not numbers:
        raise InputError(f"{subject.labels} holds no frame yet. Run `segment` again.")
    with ExitStack() as stack:
        wanted = document.detail.colours or not (sequence.times or rate)
        video = stack.enter_context(closing(host.open_video(media))) if wanted and media and media.is_file() else None
        frame = _frames(sequence, subject, media, video, host) if document.detail.colours else None
        clock = Clock(_times(sequence, rate, video, media))
        first = Regions(sequence.read(numbers[0]), sequence.files[numbers[0]])
        starts = sorted({0, len(numbers), *(bisect_left(numbers, cut) for cut in sequence.cuts)})
        shots = [numbers[start:stop] for start, stop in pairwise(starts)]
        writer = _Shots(document, identifier, sequence, first.pixels.shape, clock, media, frame)
        with document.content("Video", identifier, media and folder_of(media), first):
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
    media: Path | None
    frame: Callable[[int], Image] | None

    def add_shot(self, shot: str, numbers: Sequence[int]) -> None:
        document = self.document
        with document.open("VideoSegment", {"id": shot}), closing(Appearances()) as appearances:
            document.add_text(self.clock.span(numbers[0], numbers[-1]))
            any_region = partly_described = False
            with document.decomposition("Temporal", gap=_skips(numbers)):
                for number in numbers:
                    labels, total = self._add_frame(number)
                    appearances.add_frame(labels)
                    any_region |= bool(labels)
                    partly_described |= len(labels) < total
            if any_region:
                with document.decomposition("SpatioTemporal", gap=partly_described or _skips(numbers)):
                    for label, runs in appearances.finish():
                        self._add_moving_region(shot, label, [numbers[run] for run in runs])

    def _add_frame(self, number: int) -> tuple[list[int], int]:
        """Returns the labels that it described, and how many the frame has."""
        document, picture, file = self.document, f"{self.video}.f{number}", self.sequence.files[number]
        regions = Regions(self.sequence.read(number), file)
        if regions.pixels.shape != self.shape:
            raise InputError(
                f"{file} is {regions.width}x{regions.height}, but the first frame is {self.shape[1]}x{self.shape[0]}. "
                "If these are separate images, omit --sequence."
            )
        image = self.frame(number) if self.frame else None
        if image is not None:
            check_fits(image, self.media, regions, file)
        with document.open("StillRegion", {"id": picture}):
            document.add_mask(picture, f"frame {number}", file, [regions])
            document.add_text(annotation(terms.FRAME, number) + self.clock.point(number))
            return document.add_regions(picture, picture, regions, image), len(regions.firsts)

    def _add_moving_region(self, shot: str, label: int, runs: list[Sequence[int]]) -> None:
        times = "".join(self.clock.span(run[0], run[-1]) for run in runs)
        stills = "".join(f'<StillRegionRef idref="{self.video}.f{number}.r{label}"/>' for run in runs for number in run)
        self.document.add_text(
            f'<MovingRegion id="{shot}.m{label}">{annotation(terms.LABEL, label)}'
            f"<SpatioTemporalLocator>{times}</SpatioTemporalLocator>"
            f'<TemporalDecomposition gap="{str(any(map(_skips, runs))).lower()}" overlap="false">{stills}'
            "</TemporalDecomposition></MovingRegion>"
        )


def _skips(numbers: Sequence[int]) -> bool:
    return numbers[-1] - numbers[0] >= len(numbers)


def _times(
    sequence: MaskSequence, rate: Fraction | None, video: Video | None, media: Path | None
) -> Mapping[int, tuple[Fraction, Fraction]]:
    if rate:
        return {number: (number / rate, (number + 1) / rate) for number in sequence.numbers}
    if sequence.times or video is None or (times := video.times) is None:
        return sequence.times
    if sequence.numbers[-1] >= len(video):
        raise _too_short(media, video, sequence.numbers[-1])
    return {number: (times[number], times[number + 1]) for number in sequence.numbers}


def _frames(
    sequence: MaskSequence, subject: Subject, media: Path | None, video: Video | None, host: Host
) -> Callable[[int], Image]:
    if media is None or not folder_of(media).exists():
        missing = f", and {media} is missing" if media else ""
        raise InputError(f"Colours need the video or frames of {subject.labels}{missing}. Give them with --media.")
    if video is None:
        names = {number: name_of(file) for number, file in sequence.files.items()}
        files = images_named(list(names.values()), media, host)
        return lambda number: host.read_image(files[names[number]])

    def frame(number: int) -> Image:
        try:
            return video[number]
        except IndexError:
            raise _too_short(media, video, number) from None

    return frame


def _too_short(media: Path | None, video: Video, number: int) -> InputError:
    return InputError(
        f"{media} has {len(video):,} frames, numbered from 0, but there is a mask for frame {number}. "
        "Give the video that was segmented (--media)."
    )
