"""Random access that equals sequential decoding.

No container seeks exactly, and decoders may give other pixels after a seek. So a frame found by seeking counts
only if its checksum is that of the sequential decode. Otherwise the search starts earlier, at last from frame 0.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from segassay_api import Frames, Image, InputError
from segassay_plugins.codecs._video.decoder import Decoder
from segassay_plugins.codecs._video.pictures import Upright, checksum
from segassay_plugins.codecs._video.survey import NO_STAMP, Survey, Times

_KEYS_BACK = (0, 1, 3)
_REORDERING = 16  # The most frames by which decoding and showing order differ.


class VideoFile:
    """A `Video` that gives the same frame for a number whether it was reached in order or by seeking."""

    def __init__(self, path: Path) -> None:
        self._name, self._open = path, partial(Decoder, path.absolute(), path)
        self._survey = Survey(self._open())
        self._survey.reach(0)
        if self._survey.latest is None:
            raise InputError(f"No frame of {path} decodes. Copy or convert the file again.")
        self._upright, self._converter = Upright(self._survey.latest), VideoReformatter()
        self._seeker: Decoder | None = None
        self._ahead: Iterator[av.VideoFrame] = iter(())
        self._position: int | None = None
        """The number of the next frame in `_ahead`."""
        self._stamps_hold = True
        """Seeking by time stamp alone, on several threads, has not failed yet."""

    @property
    def times(self) -> Sequence[Fraction]:
        """The second at which each frame starts, and then the second at which the last one ends."""
        return Times(self._survey)

    @property
    def rotation(self) -> int:
        """The degrees by which stored frames are turned, anticlockwise."""
        return self._upright.rotation

    @property
    def damage(self) -> str | None:
        """A sentence that says how far a truncated or corrupt file decodes, or None if it is whole."""
        count, first = len(self), self._survey.first_damaged
        decoded = f"{count:,} frames ({float(self.times[-1]):.2f} s) decode"
        if self._survey.ended_early:
            return f"{self._name} is cut short or has a gap: only {decoded}."
        if first is not None:
            return f"{self._name} is damaged or cut short near frame {min(first, count - 1):,}: {decoded}."
        return None

    def __len__(self) -> int:
        self._survey.reach()
        return len(self._survey.checksums)

    def __getitem__(self, number: int) -> Image:
        survey = self._survey
        if number < 0 or not survey.reach(number):
            raise IndexError(f"{self._name} has no frame {number}: it has {len(self):,}, numbered from 0.")
        latest = survey.latest if number == len(survey.checksums) - 1 else None
        return self._upright(latest or self._find(number), self._converter)

    def __iter__(self) -> Frames:
        converter = VideoReformatter()
        with closing(self._open()) as decoder:
            for frame in decoder.frames():
                yield self._upright(frame, converter)

    def close(self) -> None:
        """Close every decoder of the file."""
        self._survey.close()
        if self._seeker is not None:
            self._seeker.close()

    def _find(self, number: int) -> av.VideoFrame:
        frame = self._search(number, by_stamp=True) if self._stamps_hold else None
        if frame is None:
            if self._stamps_hold:
                self._stamps_hold, self._position = False, None
                self._reopen()
            frame = self._search(number, by_stamp=False) or self._count_from_start(number)
        self._position = number + 1
        return frame

    def _search(self, number: int, by_stamp: bool) -> av.VideoFrame | None:
        """`by_stamp` spares the checksums of other frames, and the decoding of those that nothing depends on."""
        survey = self._survey
        stamp, wanted = survey.stamps[number], survey.checksums[number]
        by_stamp &= stamp != NO_STAMP
        seeker = self._seeker or self._reopen()
        seeker.wanted_from = min(survey.stamps[number : number + _REORDERING]) if by_stamp else None
        for frames in self._approaches(seeker, number):
            for frame in frames:
                if not by_stamp or frame.pts is None or frame.pts == stamp:
                    if checksum(frame) == wanted:
                        return frame
                elif frame.pts > stamp and survey.in_order:
                    break
        return None

    def _approaches(self, seeker: Decoder, number: int) -> Iterator[Iterator[av.VideoFrame]]:
        """Runs of frames that should hold the wanted one, the shortest first."""
        keys, stamps = self._survey.keys, self._survey.stamps
        nearest = bisect_right(keys, number) - 1
        if self._position is not None and (keys[nearest] if nearest >= 0 else 0) <= self._position <= number:
            yield islice(self._ahead, number - self._position + _REORDERING)
        self._position = None
        for key in (nearest - back for back in _KEYS_BACK if back <= nearest):
            self._ahead = seeker.seek(stamps[keys[key]], self._survey.lead)
            yield islice(self._ahead, number - keys[key] + _REORDERING)
        if nearest < _KEYS_BACK[-1]:
            yield islice(self._rewind(seeker.wanted_from), number + 1)

    def _count_from_start(self, number: int) -> av.VideoFrame:
        frame = next(islice(self._rewind(None), number, None), None)
        if frame is None:
            raise InputError(f"{self._name} changed while it was being read. Open it again.")
        return frame

    def _rewind(self, wanted_from: int | None) -> Iterator[av.VideoFrame]:
        seeker = self._reopen()
        seeker.wanted_from = wanted_from
        self._ahead = seeker.frames()
        return self._ahead

    def _reopen(self) -> Decoder:
        if self._seeker is not None:
            self._seeker.close()
        self._seeker = self._open(threaded=self._stamps_hold)
        return self._seeker
