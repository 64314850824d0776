"""What a sequential decode finds, gathered only as far as it is asked for."""

import sys
from array import array
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av

from segassay_plugins.codecs._video.decoder import Decoder
from segassay_plugins.codecs._video.pictures import checksum

NO_STAMP = -(2**63)
_USUAL_RATE = Fraction(25)


class Survey:
    """The checksum and time of each frame, in a few machine words a frame."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._frames = self._decoder.frames()
        stream = self._decoder.stream
        self.tick = stream.time_base or 1 / _USUAL_RATE
        self._period = max(1, round(1 / (stream.guessed_rate or _USUAL_RATE) / self.tick))
        self.checksums, self.stamps, self.keys = array("Q"), array("q"), array("q")
        self.starts = array("q", [0])
        """In ticks. The last is where the latest frame would end."""
        self.in_order = True
        """Every frame so far has a time stamp, later than the one before."""
        self.latest: av.VideoFrame | None = None
        self.first_damaged: int | None = None
        self.ended_early = False
        self._finished = False
        self._origin: int | None = None

    @property
    def lead(self) -> int:
        """The most ticks by which a frame has been decoded before it is shown."""
        return self._decoder.lead

    def reach(self, number: int = sys.maxsize) -> bool:
        """Decode up to a frame, or to the end. False if there is no such frame."""
        while len(self.checksums) <= number and not self._finished:
            frame = next(self._frames, None)
            if self._decoder.damaged and self.first_damaged is None:
                self.first_damaged = len(self.checksums)
            if frame is None:
                self.ended_early = self._decoder.ended_early()
                self.close()
            else:
                self._add(frame)
        return number < len(self.checksums)

    def close(self) -> None:
        """Stop decoding, and close the file."""
        self._finished = True
        self._decoder.close()

    def _add(self, frame: av.VideoFrame) -> None:
        number, stamp = len(self.checksums), NO_STAMP if frame.pts is None else frame.pts
        self.in_order &= stamp > (self.stamps[-1] if number else NO_STAMP)
        if frame.key_frame and stamp != NO_STAMP:
            self.keys.append(number)
        self.stamps.append(stamp)
        self.checksums.append(checksum(frame))
        self.latest = frame
        # AVI stores no presentation times, and those that FFmpeg makes up are out of order around B-frames.
        shown = frame.dts if self._decoder.format == "avi" else frame.pts
        if shown is not None:
            if self._origin is None or (number and shown - self._origin <= self.starts[-2]):
                self._origin = shown - self.starts[-1]  # The clock starts, or starts again where files were joined.
            self.starts[-1] = shown - self._origin
        duration = getattr(frame, "duration", 0)  # PyAV 14 does not tell it.
        self.starts.append(self.starts[-1] + (duration if duration > 0 else self._period))


class Times(Sequence[Fraction]):
    """Each frame's start and the last one's end, in seconds."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def __len__(self) -> int:
        self._survey.reach()
        return len(self._survey.starts)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        self._survey.reach(number if number >= 0 else sys.maxsize)
        return self._survey.starts[number] * self._survey.tick
