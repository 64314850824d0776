"""The supervised runner: jobs go in, results come out, and a worker's death costs one task."""

import logging
import os
import pickle
import queue
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar

import cloudpickle

from segassay.messages import log
from segassay.registry.registry import Registry
from segassay.workers.pace import Pace
from segassay.workers.pickling import pickled
from segassay.workers.process import Inbox, Worker, WorkerProcess
from segassay.workers.tasks import Job, Outcome, Task, TaskFailed
from segassay.workers.thread import WorkerThread
from segassay.workers.workspace import Workspace
from segassay_api import InputError

if TYPE_CHECKING:
    from segassay.workers.cluster import Cluster

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")
# A worker never idles if the next task is already waiting. Across a cluster that takes a longer queue.
_JOBS_IN_TURN, _JOBS_IN_TURN_ON_A_CLUSTER = 2, 32
_MOST_QUICK_JOBS = 32
_QUICK_ANSWERS = 40  # In a fifth of a second.
_MOST_LOSSES = 3
_WORKER_START_SECONDS, _POLL_SECONDS = 0.4, 0.2


@dataclass
class _Slot:
    """A place for one worker. The first of `sent` is the task that it is running; a set-up has no job."""

    process: Worker | None = None
    sent: deque[tuple[Job[Any] | None, Task]] = field(default_factory=deque)
    held_back: list[bytes] = field(default_factory=list)
    """The messages of the last of `sent`. While the worker has enough to do, they gather for one write to its pipe."""
    setup: Task | None = None
    answered: bool = False

    def pass_on(self) -> None:
        """Send what has been held back."""
        if self.process and self.held_back:
            self.process.send(*self.held_back)
        self.held_back = []


_Answer: TypeAlias = tuple[Job[Any], Outcome, _Slot | None]


class Runner:
    """Runs jobs on up to `jobs` processes, which start when first needed.

    Args:
        folder: The workers' working directory.
        head_start: Begin in this process, and start workers only once the jobs have taken as long as that does.
        memory_gb: The most that one worker may allocate.
        cluster: Start the processes on these machines. There is at most one for each of their threads.
        items: How many items there are, if that is known. A lone one with a head start needs no worker at all.
    """

    def __init__(
        self,
        registry: Registry,
        jobs: int | None = None,
        folder: Path | None = None,
        head_start: bool = False,
        memory_gb: float | None = None,
        cluster: "Cluster | None" = None,
        items: int | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs must be at least 1, not {jobs}.")
        self._registry, self._folder, self._memory_gb, self._cluster = registry, folder, memory_gb, cluster
        self._full_width = jobs or (sys.maxsize if cluster else _cores())
        self._width = 1 if items == 1 else self._full_width
        self._in_turn = _JOBS_IN_TURN_ON_A_CLUSTER if cluster else _JOBS_IN_TURN
        self._pace = Pace()
        self._slots: list[_Slot] = []
        self._constants: dict[int, tuple[bytes, object]] = {}
        self._losses: Counter[Job[Any] | None] = Counter()
        self._inbox: Inbox = queue.SimpleQueue()
        self._answered: deque[_Answer] = deque()
        self._failed_setups: dict[int, Outcome] = {}
        self._notes: set[str] = set()
        self._thread = WorkerThread(Workspace(registry), self._inbox, alone=items == 1) if head_start else None
        self._thread_is_a_worker = head_start and items == 1
        """It has read the lone item's headers and loaded the kernels, so it takes its share of that item's parts."""
        self._thread_slot, self._thread_until = _Slot(), time.monotonic() + _WORKER_START_SECONDS

    def __enter__(self) -> Self:
        log.addFilter(self._is_new)
        return self

    def __exit__(self, *_: object) -> None:
        log.removeFilter(self._is_new)
        if self._thread:
            self._thread.stop()
        for slot in self._slots:
            if slot.process:
                slot.process.stop()

    def run(self, jobs: Iterable[Job[_Result]]) -> Iterator[_Result]:
        """Yield each job's result as it finishes. Only a few jobs are started ahead."""
        self._failed_setups.clear()
        return self._run(jobs, deque())

    def spread(self, tasks: Iterable[Task]) -> Iterator[tuple[int, Any]]:
        """Share out the parts of one item among all workers, and yield each one's number and result as it finishes.

        A job may call this. The other jobs then wait until it has returned.
        """
        errors: list[Exception] = []

        def job(number: int, task: Task) -> Job[tuple[int, Any] | None]:
            try:
                return number, (yield task)
            except Exception as error:  # It is raised once the parts that are under way have come back.
                errors.append(error)
                return None

        width, self._width = self._width, self._full_width
        others: deque[_Answer] = deque()
        try:
            yield from filter(None, self._run(takewhile(lambda _: not errors, map(job, count(), tasks)), others))
        finally:
            self._width = width
            self._answered += others
        if errors:
            raise errors[0]

    def _run(self, jobs: Iterable[Job[_Result]], others: deque[_Answer]) -> Iterator[_Result]:
        """The answers for jobs that are not among these go to `others`."""
        waiting, active = iter(jobs), set[Job[Any]]()
        while True:
            if self._answered:
                job, outcome, slot = answer = self._answered.popleft()
                if job not in active:
                    others.append(answer)
                    continue
                try:
                    task = job.throw(outcome.error) if outcome.error else job.send(outcome.value)
                except StopIteration as finished:
                    active.remove(job)
                    yield finished.value
                else:
                    self._dispatch(job, task, slot)
            elif not self._inbox.empty():  # Jobs are dealt by the length of the queues, which must be up to date.
                self._receive()
            elif len(active) < self.capacity() and (fresh := next(waiting, None)):
                active.add(fresh)
                self._answered.append((fresh, Outcome(), None))
            elif active:
                self._receive()
            else:
                return

    def in_order(self, jobs: Iterable[Job[_Result]]) -> Iterator[_Result]:
        """Yield the jobs' results in the order of the jobs."""

        def numbered(number: int, job: Job[_Result]) -> Job[tuple[int, _Result]]:
            return number, (yield from job)

        early: dict[int, _Result] = {}
        due = 0
        for number, result in self.run(numbered(*entry) for entry in enumerate(jobs)):
            early[number] = result
            while due in early:
                yield early.pop(due)
                due += 1

    def map(self, function: Callable[[_Input], _Result], inputs: Iterable[_Input]) -> Iterator[_Result]:
        """Apply a function to each input on the workers, and yield the results in order."""

        def job(value: _Input) -> Job[Any]:
            return (yield Task(_apply, (value,), constants=(function,)))

        return self.in_order(job(value) for value in inputs)

    def is_quick(self) -> bool:
        """Whether the workers have lately answered hundreds of tasks a second."""
        return self._pace.recent() > _QUICK_ANSWERS

    def capacity(self) -> int:
        """How many jobs may be under way. It follows a cluster as it grows."""
        if self._thread and (self._width == 1 or time.monotonic() < self._thread_until):
            return 1
        width = self._usable()
        for _ in range(width - self._thread_is_a_worker - len(self._slots)):
            self._slots.append(_Slot())
            if self._thread:
                self._send(self._slots[-1], None, Task(_apply, (None, bool)))  # Its answer says that it is ready.
        if not self._uses_processes():
            return 1
        return max(self._in_turn * width, min(self._pace.recent() // 2, _MOST_QUICK_JOBS * width))

    def _usable(self) -> int:
        return min(self._width, self._cluster.threads()) if self._cluster else self._width

    def _uses_processes(self) -> bool:
        return not self._thread or (self._width > 1 and any(slot.answered for slot in self._slots))

    def _dispatch(self, job: Job[Any], task: Task, slot: _Slot | None) -> None:
        if id(task.setup) in self._failed_setups:
            self._answered.append((job, self._failed_setups[id(task.setup)], None))
            return
        if not self._uses_processes():
            slot = self._thread_slot
        elif slot is None or task.workers:
            slots = [*self._slots, self._thread_slot] if self._thread_is_a_worker else self._slots
            slot = min(slots[: self._usable()][: task.workers], key=lambda slot: len(slot.sent))
        if task.setup and slot.setup is not task.setup:
            slot.setup = task.setup
            self._send(slot, None, task.setup)
        self._send(slot, job, task)

    def _send(self, slot: _Slot, job: Job[Any] | None, task: Task) -> None:
        slot.sent.append((job, task))
        if self._thread and slot is self._thread_slot:
            self._thread.send(task)
            return
        if not slot.process:
            slot.process = (self._cluster.start if self._cluster else WorkerProcess)(self._folder, self._inbox)
            kept = max(self._in_turn, _MOST_QUICK_JOBS)
            greeting = self._registry.pack(), self._memory_gb, kept
            slot.process.send(cloudpickle.dumps(greeting))
        constants = [self._pickled(constant) for constant in (task.function, *task.constants)]
        slot.held_back.append(pickled((task.arguments, constants)))
        if len(slot.sent) - len(slot.held_back) <= max(self._in_turn, len(slot.held_back)):
            slot.pass_on()

    def _pickled(self, constant: object) -> bytes:
        if id(constant) not in self._constants:  # It is kept too, so that its id stays its own.
            self._constants[id(constant)] = cloudpickle.dumps(constant), constant
        return self._constants[id(constant)][0]

    def _answer(self, slot: _Slot, outcome: Outcome) -> None:
        (job, task), slot.answered = slot.sent.popleft(), True
        if job:
            outcome = self._failed_setups.get(id(task.setup), outcome)
            # A job stays with the worker that has decoded its files, unless that worker is a scarce one.
            self._answered.append((job, outcome, None if task.workers else slot))
        elif outcome.error:
            slot.setup = None
            self._failed_setups[id(task)] = Outcome(error=TaskFailed(f"Its set-up failed: {outcome.error}"))

    def _receive(self) -> None:
        if self._inbox.empty():
            for each in self._slots:
                each.pass_on()
            if not self._cluster:
                self._pace.let_gather(sum(max(len(slot.sent) - _JOBS_IN_TURN, 0) for slot in self._slots) // 2)
        try:
            process, payload = self._inbox.get(timeout=_POLL_SECONDS)
        except queue.Empty:  # A process that a plugin forked can hold a dead worker's pipe open.
            for dead in [slot for slot in self._slots if slot.process and not slot.process.alive]:
                self._replace(dead)
            return
        if isinstance(payload, Outcome):
            self._answer(self._thread_slot, payload)
            return
        slot = next((slot for slot in self._slots if slot.process is process), None)
        if slot is None:
            return
        if payload is None:
            self._replace(slot)
        elif isinstance(message := pickle.loads(payload), Outcome):
            self._pace.count()
            self._answer(slot, message)
        else:
            log.warning(message)

    def _is_new(self, note: logging.LogRecord) -> bool:
        """Every item and worker may have the same thing to say."""
        new = note.getMessage() not in self._notes
        self._notes.add(note.getMessage())
        return new

    def _replace(self, slot: _Slot) -> None:
        """Fail the task that a dead worker was running, and hand out again those that were waiting for it."""
        assert slot.process
        if slot.sent:
            cause, running = slot.process.cause_of_death(), slot.sent[0][0]
            if cause is None:
                self._losses[running] += 1
                cause = "Its machine was lost each time." if self._losses[running] >= _MOST_LOSSES else None
            if cause:
                self._answer(slot, Outcome(error=TaskFailed(cause)))
        slot.process.stop()
        waiting = list(slot.sent)
        slot.process, slot.setup, slot.sent, slot.held_back = None, None, deque(), []
        for job, task in waiting:
            if job:
                self._dispatch(job, task, None)


def _apply(_: Workspace, value: object, function: Callable[[Any], Any]) -> Any:
    return function(value)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
