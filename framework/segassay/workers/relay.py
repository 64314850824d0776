"""The part of a cluster run that lives on a Dask worker: it passes messages to and from worker processes."""

import queue
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from segassay.workers.process import Inbox, WorkerProcess

_LONGEST_EXCHANGE, _ABANDONED_AFTER = 0.5, 30.0


@dataclass
class Exchange:
    """What one round trip brings back: the replies, and whether and why the process has died."""

    replies: list[bytes] = field(default_factory=list)
    dead: bool = False
    cause: str | None = None


@dataclass
class _Hosted:
    process: WorkerProcess
    inbox: Inbox
    last_call: float = field(default_factory=time.monotonic)


_hosted: dict[str, _Hosted] = {}


def exchange(token: str, folder: Path | None, first: bool, payloads: list[bytes], wanted: int) -> Exchange:
    """Hand tasks to a process, and return once `wanted` replies have come. The process works on meanwhile."""
    if first:
        inbox: Inbox = queue.SimpleQueue()
        _hosted[token] = _Hosted(WorkerProcess(folder, inbox), inbox)
        threading.Thread(target=_stop_if_abandoned, args=(token,), daemon=True).start()
    if (hosted := _hosted.get(token)) is None:
        return Exchange(dead=True)
    hosted.last_call = time.monotonic()
    hosted.process.send(*payloads)
    result, deadline = Exchange(), time.monotonic() + _LONGEST_EXCHANGE
    while not result.dead and (len(result.replies) < wanted or not hosted.inbox.empty()):
        try:
            _, reply = hosted.inbox.get(timeout=max(deadline - time.monotonic(), 0))
        except queue.Empty:
            result.dead = not result.replies and not hosted.process.alive
            break
        result.dead = reply is None
        if isinstance(reply, bytes):
            result.replies.append(reply)
    if result.dead:
        result.cause = hosted.process.cause_of_death()
        stop(token)
    return result


def stop(token: str) -> None:
    """End the process that was started under this token."""
    if hosted := _hosted.pop(token, None):
        hosted.process.stop()


def _stop_if_abandoned(token: str) -> None:
    """A coordinator that was killed cannot stop its processes."""
    while (hosted := _hosted.get(token)) and time.monotonic() - hosted.last_call < _ABANDONED_AFTER:
        time.sleep(1)
    stop(token)
