"""A worker that needs no start-up: a thread of this process."""

import queue
import threading

from segassay.execution.process import Inbox
from segassay.execution.tasks import Task, attempt
from segassay.execution.workspace import Workspace


class WorkerThread:
    """It cannot be timed out and does not survive a crash, so it is only for plugins that need neither."""

    def __init__(self, workspace: Workspace, inbox: Inbox) -> None:
        from threadpoolctl import threadpool_limits

        self._limits = threadpool_limits(1, "blas")  # As in a worker process, so that sums keep their order.
        self._tasks: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        threading.Thread(target=self._serve, args=(workspace, inbox), daemon=True).start()

    def send(self, task: Task) -> None:
        self._tasks.put(task)

    def stop(self) -> None:
        self._tasks.put(None)
        self._limits.restore_original_limits()

    def _serve(self, workspace: Workspace, inbox: Inbox) -> None:
        while task := self._tasks.get():
            inbox.put((self, attempt(task, workspace)))
