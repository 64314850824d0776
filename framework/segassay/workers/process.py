"""The coordinator's handle on one worker process."""

import os
import pickle
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol, TypeAlias, cast

from segassay.workers.tasks import Outcome
from segassay_api._files import when_free

Inbox: TypeAlias = "queue.SimpleQueue[tuple[object, bytes | Outcome | None]]"
"""Receives each reply with its worker, and None when that worker has died."""
_PROGRAM = "import segassay.startup as s; s.start_quickly(); import segassay.workers.worker as w; w.serve()"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# Otherwise glibc hands each item's arrays back to the kernel, and the next item pays for fresh pages.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
# Ctrl+C is for the coordinator alone. A worker would take it for its item's failure.
_OWN_GROUP_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
_SIGKILL = 9
_FIRST_WINDOWS_CRASH = 0xC0000000  # From here on, an exit status is the code of an exception.


class Worker(Protocol):
    """A worker process, on this machine or another."""

    @property
    def alive(self) -> bool:
        """Whether the process is still running."""

    def send(self, *payloads: bytes) -> None:
        """Pass it pickled messages."""

    def stop(self) -> None:
        """End it, and whatever it started."""

    def cause_of_death(self) -> str | None:
        """None if its machine was lost, which need not be the fault of its task."""


class WorkerProcess:
    """A fresh interpreter on a pair of pipes. Unlike `multiprocessing`, it never imports the user's main script."""

    def __init__(self, folder: Path | None, inbox: Inbox) -> None:
        self._crash_log = Path(tempfile.mkdtemp(prefix="segassay-"), "crash.log")
        self._crash_log.touch()
        search_path = [os.path.abspath(entry) for entry in sys.path]
        # One thread each, whatever their number: workers give the parallelism, and sums keep their order.
        environment = dict.fromkeys(_THREAD_VARIABLES, "1") | _KEEP_FREED_MEMORY | dict(os.environ)
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-c", _PROGRAM, self._crash_log],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=environment,
            start_new_session=True,
            creationflags=_OWN_GROUP_ON_WINDOWS,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()
        self.send(pickle.dumps(search_path))

    @property
    def alive(self) -> bool:
        """Whether the process is still running."""
        return self._process.poll() is None

    def send(self, *payloads: bytes) -> None:
        """Pass it pickled messages."""
        with suppress(OSError):  # A dead worker is noticed through its replies.
            self._requests.write(b"".join(map(pickle.dumps, payloads)))
            self._requests.flush()

    def stop(self) -> None:
        """End it, and whatever it started."""
        if sys.platform != "win32":  # There its children end with it, as `worker.py` has arranged.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._requests.close()
        with suppress(OSError):
            when_free(lambda: shutil.rmtree(self._crash_log.parent))

    def cause_of_death(self) -> str:
        """Say why it ended, and in which line of a plugin if that is known."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        dump = self._crash_log.read_text(errors="replace")
        frames = re.findall(r'File "(.*)", line (\d+)', dump.rpartition("most recent call first")[2])
        frames = [frame for frame in frames if _is_a_plugins(Path(frame[0]))]
        where = f" ({Path(frames[0][0]).name}, line {frames[0][1]})" if frames else ""
        if re.search(r"^Timeout", dump, re.MULTILINE):  # Windows also logs exceptions that were handled.
            return f"It ran past the timeout{where}."
        status = self._process.returncode or 0
        if status >= _FIRST_WINDOWS_CRASH:
            names = re.findall(r"Windows fatal exception: ([a-z ]+)$", dump, re.MULTILINE)
            name = f", {names[-1]}" if names else ""
            return f"Its process crashed with code 0x{status:X}{name}{where}."
        if status >= 0:
            return f"Its process exited with status {status}."
        hint = " The machine may have run out of memory." if -status == _SIGKILL else ""
        return f"Its process crashed with signal {-status}, {signal.strsignal(-status)}{where}.{hint}"

    def _listen(self, inbox: Inbox) -> None:
        with cast(IO[bytes], self._process.stdout) as replies, suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put((self, pickle.load(replies)))
        inbox.put((self, None))


def _is_a_plugins(file: Path) -> bool:
    """A line of Python's own library, or of the application, would tell the user nothing."""
    pythons = file.is_relative_to(Path(os.__file__).parent) and "site-packages" not in file.parts
    return file.is_absolute() and not pythons and not file.is_relative_to(Path(__file__).parents[1])
