"""What one worker keeps between tasks, and its clock."""

import faulthandler
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from segassay.registry.registry import Registry
from segassay.workers.tasks import TaskFailed
from segassay_api import clock
from segassay_api.seeding import seed_globals

_Value = TypeVar("_Value")
_ALWAYS_KEPT, _SECONDS_KEPT = 2, 1.0


@dataclass
class Stopwatch:
    """The seconds that a timed block has taken."""

    seconds: float = 0.0


@dataclass
class Workspace:
    """A worker's plugins, its model and the items that it has decoded lately."""

    registry: Registry
    crash_log: IO[str] | None = None
    """Set in a worker process, which may be ended when time runs out."""
    jobs_in_turn: int = _ALWAYS_KEPT
    model: Any = None
    stopped: bool = False
    """The run is over. A thread cannot be killed, so it gives up when its timed block ends."""
    _recent: dict[str, dict[Hashable, tuple[float, Any]]] = field(default_factory=dict)

    @property
    def scratch(self) -> Path | None:
        """A folder that is removed with the worker, even if that is killed."""
        return Path(self.crash_log.name).parent if self.crash_log else None

    def seed(self, seed: int | None) -> None:
        """Only in a worker process: elsewhere the generators are the caller's."""
        if self.crash_log:
            seed_globals(seed or 0)

    def recall(self, shelf: str, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Keep the last few things of a kind, so that the steps of one item decode each file once."""
        recent = self._recent.setdefault(shelf, {})
        now = time.monotonic()
        if key in recent:
            value = recent.pop(key)[1]
        else:
            # Only quick items, which are small ones, are kept in numbers.
            for oldest, (used, _) in list(recent.items())[: 1 - _ALWAYS_KEPT]:
                if len(recent) >= self.jobs_in_turn or now - used > _SECONDS_KEPT:
                    del recent[oldest]
            value = make()
        recent[key] = now, value
        return cast(_Value, value)

    @contextmanager
    def timed(self, timeout: float | None) -> Iterator[Stopwatch]:
        """Time the block, less any compiling, and end this process if that exceeds `timeout`."""
        watch = Stopwatch()
        started, depth = 0.0, 0

        def start() -> None:
            nonlocal started
            if timeout is not None and self.crash_log:
                # This watchdog is a C thread, so it also fires when the plugin never releases the interpreter.
                faulthandler.dump_traceback_later(max(timeout - watch.seconds, 1e-3), exit=True, file=self.crash_log)
            started = time.perf_counter()

        def stop() -> None:
            watch.seconds += time.perf_counter() - started
            if timeout is not None and self.crash_log:
                faulthandler.cancel_dump_traceback_later()

        @contextmanager
        def pause() -> Iterator[None]:
            nonlocal depth
            depth += 1
            if depth == 1:
                stop()
            try:
                yield
            finally:
                depth -= 1
                if not depth:
                    start()

        clock.pauses.append(pause)
        start()
        try:
            yield watch
        finally:
            stop()
            clock.pauses.remove(pause)
        if self.stopped:
            raise TaskFailed("The run was interrupted.")
