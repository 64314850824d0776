"""The program that a worker process runs: read a task, do it, reply."""

import faulthandler
import logging
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import IO

from segassay.messages import describe_error, log
from segassay.registry.registry import Registry
from segassay.startup import print_in_utf8
from segassay.workers.pickling import pickled
from segassay.workers.tasks import Outcome, Task, TaskFailed, attempt
from segassay.workers.workspace import Workspace
from segassay_api import _windows


class _Replies(logging.Handler):
    """Sends outcomes, and notes as soon as they are logged."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe = pipe
        self._sending = threading.Lock()

    def send(self, message: Outcome | str) -> None:
        payload = pickled(message)
        with self._sending:
            pickle.dump(payload, self._pipe)
            self._pipe.flush()

    def emit(self, record: logging.LogRecord) -> None:
        self.send(record.getMessage())


def serve() -> None:
    """Answer the tasks that arrive on standard input, until the coordinator is gone."""
    if sys.platform == "win32":
        _windows.end_children_with_this_process()
        _windows.crash_without_a_dialog()
    requests, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # What a plugin prints must not mix with replies or results.
    sys.stdout = sys.stderr
    print_in_utf8()
    log.addHandler(replies)
    log.propagate = False
    crashes = Path(sys.argv[1]).open("w")  # noqa: SIM115  It stays open for as long as the process lives.
    faulthandler.enable(crashes)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, crashes), daemon=True).start()
    sys.path[:] = pickle.loads(inbox.get())
    registry, memory_gb, jobs_in_turn = pickle.loads(inbox.get())
    workspace = Workspace(Registry.start_worker(*registry), crashes, jobs_in_turn)
    if memory_gb and sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_gb * 2**30),) * 2)
    unpickle_once = lru_cache(maxsize=256)(pickle.loads)
    while True:
        try:
            arguments, shared = pickle.loads(inbox.get())
            function, *constants = map(unpickle_once, shared)
            replies.send(attempt(Task(function, (*arguments, *constants)), workspace))
        except Exception as error:
            replies.send(Outcome(error=TaskFailed(describe_error(error))))


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[bytes]", crashes: IO[str]) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:  # The coordinator is gone, and no worker or external command may outlive it.
        crashes.close()  # Windows deletes no open file.
        shutil.rmtree(Path(crashes.name).parent, ignore_errors=True)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)
