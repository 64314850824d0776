"""How fast workers answer. Quick tasks are cheaper to hand out and take back in bursts."""

import time
from collections import deque

_WINDOW_SECONDS = 0.2


class Pace:
    """Counts the workers' answers over the last fifth of a second."""

    def __init__(self) -> None:
        self._times: deque[float] = deque()

    def count(self) -> None:
        """Note that an answer has arrived."""
        self._times.append(time.monotonic())

    def recent(self) -> int:
        """The answers of the last moment."""
        while self._times and self._times[0] < time.monotonic() - _WINDOW_SECONDS:
            self._times.popleft()
        return len(self._times)

    def let_gather(self, answers: int) -> None:
        """Sleep for about as long as this many answers take, if they are coming that fast."""
        if 0 < answers < (recent := self.recent()):
            time.sleep(_WINDOW_SECONDS * answers / recent)
