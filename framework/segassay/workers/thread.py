"""A worker that needs no start-up: a thread of this process."""

import queue
import threading
from contextlib import ExitStack

from segassay.workers.process import Inbox
from segassay.workers.tasks import Task, attempt
from segassay.workers.workspace import Workspace

# The limit on BLAS holds for the whole process, so calls that overlap share it.
_lock, _limits = threading.Lock(), ExitStack()
_running: set["WorkerThread"] = set()


class WorkerThread:
    """It cannot be timed out and does not survive a crash, so it is only for plugins that need neither.

    Args:
        alone: No worker process will share the work, so its sums need not keep the order that theirs have.
    """

    def __init__(self, workspace: Workspace, inbox: Inbox, alone: bool = False) -> None:
        if not alone:
            self._limit_threads()
        self._workspace = workspace
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        threading.Thread(target=self._serve, args=(workspace, inbox), daemon=True).start()

    def send(self, task: Task) -> None:
        """Queue a task. Its outcome arrives in the inbox."""
        self._tasks.put(task)

    def stop(self) -> None:
        """End the thread. A task that was interrupted ends at its next frame, and saves nothing more."""
        self._workspace.stopped = True
        self._tasks.put(None)
        with _lock:
            _running.discard(self)
            if not _running:
                _limits.close()

    def _limit_threads(self) -> None:
        from threadpoolctl import threadpool_limits

        with _lock:
            _running.add(self)
            if len(_running) == 1:  # As in a worker process, so that sums keep their order.
                _limits.enter_context(threadpool_limits(1, "blas"))

    def _serve(self, workspace: Workspace, inbox: Inbox) -> None:
        while task := self._tasks.get():
            inbox.put((self, attempt(task, workspace)))
