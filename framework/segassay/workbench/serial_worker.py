"""One supervised worker for each kind of work, so that a slow segmenter never holds up the pictures."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from segassay.pipeline.methods import Computed
from segassay.pipeline.predictions import Setups
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import Segmenter

_Result = TypeVar("_Result")


class Stopped(TaskFailed):
    """The user ended the task."""


class SerialWorker:
    """Runs one task at a time, for any thread. Its process starts when first needed, and again after its death."""

    def __init__(self, registry: Registry, timeout: float | None) -> None:
        self._exits = ExitStack()
        self._runner = self._exits.enter_context(Runner(registry, jobs=1))
        self._timeout, self._setups, self._turn = timeout, Setups(), threading.Lock()
        self._busy_process: int | None = None
        self._stopped = self._closed = False

    def run(self, task: Callable[..., _Result], *arguments: Any, needs: Bound[Segmenter] | None = None) -> _Result:
        """Call `task(workspace, *arguments)`, after the set-up of the segmenter that it `needs`."""

        def job() -> Job[_Result]:
            try:
                self._busy_process = yield Task(_process_id, ())
            except TaskFailed:  # It died while idle, which is no fault of this task.
                self._busy_process = yield Task(_process_id, ())
            if self._stopped:
                raise Stopped
            setup = self._setups.of(Computed(needs)) if needs else None
            result: _Result = yield Task(_timed, (self._timeout, task, arguments), setup)
            return result

        with self._turn:
            self._stopped = False
            if self._closed:
                raise Stopped("The workbench has ended.")
            try:
                return next(self._runner.run([job()]))
            except TaskFailed:
                if self._stopped:
                    raise Stopped("Stopped.") from None
                raise
            finally:
                self._busy_process = None

    def stop(self) -> None:
        """End the running task, if there is one. The runner takes that for a crash, and replaces the process."""
        self._stopped = True
        if process := self._busy_process:
            with suppress(ProcessLookupError):
                os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))

    def close(self) -> None:
        self._closed = True
        self.stop()
        with self._turn:
            self._exits.close()


def _process_id(_: Workspace) -> int:
    return os.getpid()


def _timed(workspace: Workspace, timeout: float | None, task: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with workspace.timed(timeout):
        return task(workspace, *arguments)
