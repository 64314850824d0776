"""A supervised worker process that runs one task at a time. Each kind of work has its own."""

import os
import signal
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from segassay.pipeline.methods import Computed
from segassay.pipeline.predict_stage import Setups
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.workbench.clients import client_left
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import Segmenter

_Result = TypeVar("_Result")
_POLL_SECONDS = 0.05
# Ending a task ends its process, with the model and the decoded files. So an abandoned task may go on for this
# long, or for as long as its model took to load.
_GRACE_SECONDS = 1.5


class Stopped(TaskFailed):
    """The user ended the task, or no longer waits for it."""


@dataclass(eq=False)
class _Request:
    """One call of `SerialWorker.run`, from the moment that it starts to wait."""

    setup: Task | None
    work: Hashable
    client_left: threading.Event
    stopped: bool = False
    setting_up: bool = False
    process: int | None = None
    """The id of the worker's process, while the task is there."""

    def stop(self) -> None:
        """The runner takes this for a crash, and replaces the process."""
        self.stopped = True
        if process := self.process:
            with suppress(OSError):  # It has ended already.
                os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))

    def helps(self, other: "_Request") -> bool:
        """Whether `other` needs what this request is computing now."""
        if self.setting_up:
            return self.setup is other.setup
        return self.work is not None and self.work == other.work


class SerialWorker:
    """Runs tasks for any thread. Its process starts when first needed, and again after its death."""

    def __init__(self, registry: Registry, timeout: float | None) -> None:
        self._exits = ExitStack()
        self._runner = self._exits.enter_context(Runner(registry, jobs=1))
        self._timeout = timeout
        self._setups = Setups()
        self._turn = threading.Lock()
        self._requests: list[_Request] = []
        self._closed = False
        self._longest_setup: dict[int, float] = {}

    def run(
        self,
        task: Callable[..., _Result],
        *arguments: Any,
        needs: Bound[Segmenter] | None = None,
        work: Hashable = None,
        cancellable: bool = True,
    ) -> _Result:
        """Call `task(workspace, *arguments)` in the worker, and return its result.

        If the page stops waiting, a task that has not begun is dropped, and one that is running is ended.

        Args:
            needs: A segmenter whose model must be loaded first.
            work: Names a costly result that the worker keeps. An abandoned task goes on while another request waits
                for the same work, as when the user changes the view of a slow segmentation.
            cancellable: False for a save, which must finish although its page has gone.
        """
        never = threading.Event()
        setup = self._setups.of(Computed(needs)) if needs else None
        request = _Request(setup, work, client_left.get(never) if cancellable else never)
        with self._turn_of(request), self._ending_if_abandoned(request):
            try:
                return next(self._runner.run([self._job(request, task, arguments)]))
            except TaskFailed:
                if request.stopped:
                    raise Stopped("Stopped.") from None
                raise
            finally:
                request.process = None

    def stop(self) -> None:
        """End the running task, and drop those that wait."""
        for request in list(self._requests):
            request.stop()

    def close(self) -> None:
        """End the process for good."""
        self._closed = True
        self.stop()
        with self._turn:
            self._exits.close()

    def _job(self, request: _Request, task: Callable[..., _Result], arguments: tuple[Any, ...]) -> Job[_Result]:
        try:
            request.process = yield Task(_process_id, ())
        except TaskFailed:  # The process died while idle, which is no fault of this task.
            request.process = yield Task(_process_id, ())
        if request.setup and not request.stopped:
            request.setting_up, started = True, time.monotonic()
            yield Task(_process_id, (), request.setup)
            request.setting_up, key = False, id(request.setup)
            self._longest_setup[key] = max(self._longest_setup.get(key, 0), time.monotonic() - started)
        if request.stopped or request.client_left.is_set():
            raise Stopped("Stopped.")
        result: _Result = yield Task(_timed, (self._timeout, task, arguments), request.setup)
        return result

    @contextmanager
    def _turn_of(self, request: _Request) -> Iterator[None]:
        self._requests.append(request)
        with ExitStack() as held:
            held.callback(self._requests.remove, request)
            while not self._turn.acquire(timeout=_POLL_SECONDS):
                if request.stopped or request.client_left.is_set():
                    raise Stopped("Stopped.")
            held.callback(self._turn.release)
            if self._closed:
                raise Stopped("The workbench has ended.")
            yield

    @contextmanager
    def _ending_if_abandoned(self, request: _Request) -> Iterator[None]:
        finished = threading.Event()

        def watch() -> None:
            last_wanted = time.monotonic()
            while not finished.wait(_POLL_SECONDS):
                grace = max(_GRACE_SECONDS, self._longest_setup.get(id(request.setup), 0))
                if not request.process or self._is_wanted(request):
                    last_wanted = time.monotonic()
                elif time.monotonic() - last_wanted > grace:
                    request.stop()
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()  # Otherwise it might end the next task.

    def _is_wanted(self, request: _Request) -> bool:
        waiting = [each for each in list(self._requests) if not each.client_left.is_set()]
        return any(each is request or request.helps(each) for each in waiting)


def _process_id(_: Workspace) -> int:
    return os.getpid()


def _timed(workspace: Workspace, timeout: float | None, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with workspace.timed(timeout):
        return task(workspace, *arguments)
