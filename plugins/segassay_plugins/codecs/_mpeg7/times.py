"""Media times, which count whole fractions of a second and so are exact."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction

_POINT = re.compile(r"T(\d+)(?::(\d+)(?::(\d+)(?::(\d+))?)?)?(?:F(\d+))?")
_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?(?:(\d+)N)?(?:(\d+)F)?")
_DAY = 24 * 3600


class Clock:
    """Writes the times of frames: in seconds where those are known, and else as frame numbers."""

    def __init__(self, times: Mapping[int, tuple[Fraction, Fraction]]) -> None:
        self._times = times
        self._ticks = math.lcm(*{time.denominator for span in times.values() for time in span})

    def point(self, number: int) -> str:
        """The element that says when a frame starts."""
        if not self._times:
            return f"<MediaRelIncrTimePoint>{number}</MediaRelIncrTimePoint>"
        start = self._count(self._times[number][0])
        if start >= _DAY * self._ticks:  # A time point is a time of day.
            return f"<MediaRelTimePoint>{self._duration(start)}</MediaRelTimePoint>"
        hours, minutes, seconds, ticks = self._split(start)
        return f"<MediaTimePoint>T{hours:02}:{minutes:02}:{seconds:02}:{ticks}F{self._ticks}</MediaTimePoint>"

    def span(self, first: int, last: int) -> str:
        """The element for the time from the start of one frame to the end of another."""
        if self._times:
            length = self._count(self._times[last][1]) - self._count(self._times[first][0])
            duration = f"<MediaDuration>{self._duration(length)}</MediaDuration>"
        else:
            duration = f"<MediaIncrDuration>{last - first + 1}</MediaIncrDuration>"
        return f"<MediaTime>{self.point(first)}{duration}</MediaTime>"

    def _count(self, time: Fraction) -> int:
        return time.numerator * (self._ticks // time.denominator)

    def _split(self, count: int) -> tuple[int, int, int, int]:
        seconds, ticks = divmod(count, self._ticks)
        return seconds // 3600, seconds // 60 % 60, seconds % 60, ticks

    def _duration(self, count: int) -> str:
        *whole, ticks = self._split(count)
        parts = "".join(f"{value}{unit}" for value, unit in zip(whole, "HMS", strict=True) if value)
        return f"PT{parts}{ticks}N{self._ticks}F"


def seconds_of(text: str) -> Fraction | None:
    """The seconds in a time point or a duration, or None if it is neither."""
    match = _POINT.fullmatch(text.strip()) or _DURATION.fullmatch(text.strip())
    if not match:
        return None
    hours, minutes, seconds, ticks, per_second = (int(part or 0) for part in match.groups())
    if ticks and not per_second:
        return None
    return 3600 * hours + 60 * minutes + seconds + Fraction(ticks, per_second or 1)
