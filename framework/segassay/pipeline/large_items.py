"""Sharing out the blocks of a large item among all workers.

A step runs on one worker, as for any item. When it needs a pass over the blocks, it hands that pass back. The runner
then spreads the pass over all workers, and the step starts again with its findings at hand.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from segassay.io.saved_passes import SavedPasses
from segassay.pipeline.entries import Entry
from segassay.progress import Progress, tracked
from segassay.registry.binding import Bound
from segassay.scoring.large import in_blocks_or_whole, needing_whole
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task
from segassay.workers.workspace import Workspace
from segassay_api import BlockPass, Columns, InputError, Integers, Metric, Protocol, limits
from segassay_api.passes import Session, WholeArrayNeeded, joined

_BYTES_KEPT = 2**27


class UnreadableBlocksError(InputError):
    """A pass met a block that it cannot use, such as a damaged chunk. It may be the truth's or the prediction's."""


@dataclass(frozen=True)
class Purpose:
    """What an item is read for."""

    metrics: Sequence[Bound[Metric]] = ()
    protocol: Protocol | None = None
    """None while the masks are read to settle it."""
    spared: Sequence[str] = ()
    """The metrics that nobody asked for. No large item is loaded for their sake."""


@dataclass
class LargeItems:
    """Runs the steps that read masks, and keeps what their passes have found for the item's next step."""

    runner: Runner
    saved: SavedPasses | None
    progress: Progress | None
    _known: dict[Hashable, dict[str, Columns]] = field(default_factory=dict)

    def run(self, task: Task, entry: Entry, prediction: object, purpose: Purpose) -> Job[Any]:
        """Return the result of a task that reads an item's truths and this prediction."""
        masks = entry.number, prediction if isinstance(prediction, Path) else id(prediction)
        known, is_checked = self._known.get(masks, {}), False
        while True:
            arguments = (known, purpose.spared, task.function, *task.arguments)
            result = yield Task(_handing_back, arguments, task.setup, task.workers, task.constants)
            if not isinstance(result, BlockPass):
                return result
            if math.prod(result.grid.shape) > limits.MAX_PIXELS and not is_checked:
                is_checked = True
                if unfit := (yield from unfit_metrics(purpose, result.grid.shape)):
                    raise WholeArrayNeeded(result.grid.shape, ", ".join(unfit)).refusal()
            try:
                known = known | {result.key: self._carry_out(result)}
            except InputError as error:
                raise UnreadableBlocksError(str(error)) from None
            self._keep(masks, known)

    def _carry_out(self, work: BlockPass) -> Columns:
        batches = work.batches()
        found = [self.saved.load(work, number) if self.saved else None for number in range(len(batches))]
        missing = [number for number, columns in enumerate(found) if not columns]
        tasks = (Task(_scan, (batches[number],), constants=(work,)) for number in missing)
        for index, columns in tracked(self.runner.spread(tasks), len(missing), work.doing, self.progress):
            found[missing[index]] = columns
            if self.saved:
                self.saved.save(work, missing[index], columns)
        return joined(filter(None, found))

    def _keep(self, masks: Hashable, known: dict[str, Columns]) -> None:
        """Keep the latest findings, and as many earlier ones as a little memory holds."""
        self._known.pop(masks, None)
        held = 0
        for earlier in reversed(list(self._known)):
            held += sum(column.nbytes for found in self._known[earlier].values() for column in found)
            if held > _BYTES_KEPT:
                del self._known[earlier]
        self._known[masks] = known


def unfit_metrics(purpose: Purpose, shape: tuple[int, ...]) -> Job[list[str]]:
    """Return the metrics that cannot score an item of this shape in blocks."""
    ndim = min(max(sum(side > 1 for side in shape), 2), 3)
    unfit: list[str] = yield Task(_unfit, (purpose.protocol, ndim), constants=tuple(purpose.metrics))
    return unfit


def without_loading(task: Task) -> Task:
    """Return a task that only looks at the headers of large masks."""
    return replace(task, function=_looking, arguments=(task.function, *task.arguments))


class _PassNeeded(BaseException):
    """It is no failure, so no handler of errors may catch it."""

    def __init__(self, work: BlockPass) -> None:
        self.work = work


def _hand_back(work: BlockPass) -> NoReturn:
    raise _PassNeeded(work)


def _handing_back(
    workspace: Workspace, known: dict[str, Columns], spared: Sequence[str], step: Callable[..., Any], *arguments: Any
) -> Any:
    try:
        return in_blocks_or_whole(Session(_hand_back, dict(known)), partial(step, workspace, *arguments), spared)
    except _PassNeeded as needed:
        return needed.work


def _looking(workspace: Workspace, step: Callable[..., Any], *arguments: Any) -> Any:
    return in_blocks_or_whole(Session(), partial(step, workspace, *arguments))


def _scan(_: Workspace, blocks: Integers, work: BlockPass) -> Columns:
    return work.scan_batch(blocks)


def _unfit(_: Workspace, protocol: Protocol | None, ndim: int, *metrics: Bound[Metric]) -> list[str]:
    return needing_whole(metrics, protocol, ndim)
