"""Worker processes on the machines of a Dask cluster. Dask only carries their messages, in batches."""

import logging
import queue
import secrets
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from segassay.messages import describe_error, log
from segassay.workers import relay
from segassay.workers.process import Inbox
from segassay_api import InputError, missing_extra

_POLL_SECONDS = 2.0
_GREETINGS = 1  # Messages to a new process that get no reply.


def _is_no_abandoned_fetch(record: logging.LogRecord) -> bool:
    """Dask logs a traceback when we give up on a lost machine's result, which is no error."""
    from distributed.client import AllExit

    return not (record.exc_info and isinstance(record.exc_info[1], AllExit))


class Cluster:
    """A connection to a Dask scheduler, on whose machines worker processes are started."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise missing_extra("Running on a cluster", "cluster") from None
        try:
            self.client: Any = Client(address, timeout=10, set_as_default=False, direct_to_workers=False)
        except (OSError, ValueError):
            raise InputError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
        logging.getLogger("asyncio").addFilter(_is_no_abandoned_fetch)
        self._address = address
        self._started: Counter[str] = Counter()
        self._machines: dict[str, int] = {}
        self._asked = -_POLL_SECONDS

    def close(self) -> None:
        """Disconnect. The cluster itself goes on."""
        with suppress(Exception):
            self.client.close(timeout=5)

    def machines(self, fresh: bool = False) -> dict[str, int]:
        """The threads of each Dask worker."""
        if fresh or time.monotonic() - self._asked > _POLL_SECONDS:
            try:
                self._machines, self._asked = self.client.nthreads(), time.monotonic()
            except Exception:
                raise InputError(f"The scheduler at {self._address} is gone. Run again to carry on.") from None
        return self._machines

    def threads(self) -> int:
        """The number of threads on all machines, and at least 1."""
        return max(sum(self.machines().values()), 1)

    def start(self, folder: Path | None, inbox: Inbox) -> "RemoteProcess":
        """Start a worker process on the least busy machine, waiting for one if there is none."""
        if not self.machines(fresh=True):
            log.warning(f"Waiting for a worker to join {self._address}.")
        while not (machines := self.machines()):
            time.sleep(0.2)
        machine = min(machines, key=lambda address: self._started[address] / machines[address])
        self._started[machine] += 1
        return RemoteProcess(self, machine, folder, inbox)

    def release(self, machine: str) -> None:
        """Note that a process on this machine has ended."""
        self._started[machine] -= 1


class RemoteProcess:
    """A worker process on another machine. It has the methods of `Worker`."""

    def __init__(self, cluster: Cluster, machine: str, folder: Path | None, inbox: Inbox) -> None:
        self._cluster, self._machine, self._token = cluster, machine, secrets.token_hex(8)
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._cause: str | None = None
        self._error: Exception | None = None
        self._stopped = False
        self.alive = True  # Its death always arrives through the inbox, after its last replies.
        threading.Thread(target=self._carry, args=(folder, inbox), daemon=True).start()

    def send(self, *payloads: bytes) -> None:
        """Queue messages for the next exchange."""
        for payload in payloads:
            self._outbox.put(payload)

    def stop(self) -> None:
        """End the process, if its machine can still be reached."""
        if not self._stopped:
            self._stopped = True
            self._cluster.release(self._machine)
            with suppress(Exception):  # Its machine may be gone.
                if self._machine in self._cluster.machines():
                    self._cluster.client.run(relay.stop, self._token, workers=[self._machine], on_error="ignore")

    def cause_of_death(self) -> str | None:
        """Say why it ended, or return None if its machine was lost."""
        if self._error:
            self._cluster.machines(fresh=True)  # Raises if it is the scheduler that has gone.
            raise InputError(
                f"The Dask worker {self._machine} cannot run segassay: {describe_error(self._error)}. "
                "It needs the same packages, and the campaign's files and output folder at the same paths."
            )
        return self._cause

    def _carry(self, folder: Path | None, inbox: Inbox) -> None:
        first, unanswered = True, -_GREETINGS
        try:
            while not self._stopped:
                payloads = self._take(wait=unanswered <= 0)
                unanswered += len(payloads)
                # Coming back at half leaves the process work for the time of the round trip.
                result = self._exchange(folder, first, payloads, (max(unanswered, 0) + 1) // 2)
                first, unanswered = False, max(unanswered - len(result.replies), 0)
                for reply in result.replies:
                    inbox.put((self, reply))
                if result.dead:
                    self._cause = result.cause
                    break
        except Exception as error:
            self._error = error
        inbox.put((self, None))

    def _take(self, wait: bool) -> list[bytes]:
        payloads = []
        with suppress(queue.Empty):
            payloads.append(self._outbox.get(timeout=0.25 if wait else 0.002))
            while True:
                payloads.append(self._outbox.get(timeout=0.002))
        return payloads

    def _exchange(self, folder: Path | None, first: bool, payloads: list[bytes], wanted: int) -> relay.Exchange:
        from distributed import KilledWorker

        call = partial(relay.exchange, self._token, folder, first, payloads, wanted)
        future = self._cluster.client.submit(call, workers=[self._machine], key=f"segassay-{secrets.token_hex(8)}")
        while True:
            try:
                result: relay.Exchange = future.result(timeout=_POLL_SECONDS)
                return result
            except KilledWorker:
                return relay.Exchange(dead=True)
            except TimeoutError:
                if self._stopped or self._machine not in self._cluster.machines(fresh=True):
                    future.cancel()
                    return relay.Exchange(dead=True)
