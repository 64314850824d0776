"""Having the workers hash small input files, many in one task, before their items' jobs begin.

Hashing an item's files would otherwise be a third of what the coordinator spends on it. That limits a run only while
tasks are quick, so at other times each job hashes its own files, as does any job that finds no digest waiting.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from segassay.pipeline.cache import InputDigests
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Saved
from segassay.pipeline.planning import PlannedMethod
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job
from segassay_api.codecs import Reads

_BATCHES_IN_A_TASK = 100


def hashing_ahead(
    job: Callable[[Sequence[Entry]], Job[Sequence[Entry]]],
    batches: Iterator[Sequence[Entry]],
    methods: Sequence[PlannedMethod],
    inputs: InputDigests,
    runner: Runner,
) -> Iterator[Job[Sequence[Entry]]]:
    """Yield the job of each batch, and between those some jobs that hash and return no entry."""
    has_images = not all(isinstance(planned.method, Saved) for planned in methods)

    def hash_files(entries: Iterable[Entry]) -> Job[Sequence[Entry]]:
        files: list[tuple[object, Reads]] = []
        for entry in entries:
            files += inputs.unknown_files(entry, has_images)
            files += [(planned.saved.get(entry.item.name), "labels") for planned in methods if planned.saved]
        yield from inputs.digests.hash_ahead(files)
        return ()

    waiting: deque[Sequence[Entry]] = deque()
    while True:
        # A task may wait behind all that are under way, so it is handed out well before it is needed.
        if runner.is_quick() and len(waiting) < 2 * runner.capacity():
            coming = list(islice(batches, _BATCHES_IN_A_TASK))
            waiting += coming
            if coming:
                yield hash_files(chain.from_iterable(coming))
        batch = waiting.popleft() if waiting else next(batches, None)
        if batch is None:
            return
        yield job(batch)
