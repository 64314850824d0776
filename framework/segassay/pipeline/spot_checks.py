"""Computing a few stored results again, to learn whether changed files that were not seen to be read matter.

A check changes no stored result. If all its items agree, the other results are kept; if one differs or fails, all are
computed again. A method that is random beyond its seed therefore never passes, which costs time but is safe.
"""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from segassay.hashing import digest
from segassay.io import codecs
from segassay.messages import log
from segassay.pipeline import steps
from segassay.pipeline.entries import Entries, Entry
from segassay.pipeline.evidence import Evidence
from segassay.pipeline.methods import Computed, Conditions, External, Saved
from segassay.pipeline.planning import Plan, PlannedMethod
from segassay.pipeline.predict_stage import PredictStage
from segassay.pipeline.predictions import Destination, Predicted, Request, remove
from segassay.pipeline.score_stage import ScoreStage
from segassay.pipeline.subjects import Prediction
from segassay.pipeline.surroundings import Watch
from segassay.registry.binding import Bound
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Integers, Mask, Metric, Segmentation, Stack
from segassay_api.errors import abbreviate

SAMPLE_SIZE = 3
_Check: TypeAlias = tuple[Evidence, Callable[[], Job[bool]]]
"""The evidence of an unsure result, and a job that says whether computing it again gives the same."""


@dataclass(frozen=True)
class SpotChecks:
    """Settles the unsure results of one plan, before any of them is used."""

    plan: Plan
    runner: Runner
    score_stage: ScoreStage
    predict_stage: PredictStage | None
    request: Callable[[Entry, Computed | External], Job[Request]]

    def check_method(self, method: Computed | External) -> None:
        """Confirm or refute the unsure predictions of a method, for each of its seeds."""
        assert self.predict_stage
        entries, freshness = self.plan.entries, self.predict_stage.store.freshness
        if freshness.is_built_in(method):
            return
        by_watch: dict[Watch | None, list[int | None]] = defaultdict(list)
        for seed in entries.seeds:
            by_watch[freshness.watch(method.with_seed(seed) if isinstance(method, Computed) else method)].append(seed)
        name = method.segmenter.text if isinstance(method, Computed) else " ".join(method.arguments)
        for watch, seeds in by_watch.items():
            self._settle(watch, name, replace(entries, seeds=seeds), partial(self._prediction_check, method))

    def check_metrics(self) -> None:
        """Confirm or refute the unsure scores of each metric. Call it after `check_method`."""
        if self.score_stage.cache:
            for bound in self.plan.config.metrics:
                watch = self.score_stage.cache.freshness.watch(bound)
                self._settle(watch, bound.text, self.plan.entries, partial(self._score_check, bound))

    def _settle(
        self, watch: Watch | None, name: str, entries: Entries, find: Callable[[Entry], Job[_Check | None]]
    ) -> None:
        if watch is None or not watch.changed:
            return
        (checks,) = self.runner.run([_sample(entries, watch, find)])
        if not checks:
            return
        sampled = [evidence for evidence, _ in checks]
        changed = abbreviate(sorted(watch.changes_of(sampled)), 3)
        agreements: set[bool] = set()
        for agrees in self.runner.run(_agrees(check()) for _, check in checks if False not in agreements):
            agreements.add(agrees)
        if False not in agreements:
            watch.confirm(sampled)
            log.warning(
                f"Changed since the last run: {changed}. In a spot check of {len(checks)} of its items, {name} "
                "gave the same results, so all are kept."
            )
        else:
            watch.refute()
            log.warning(f"Changed since the last run: {changed}. {name} now gives other results, so it runs again.")

    def _prediction_check(self, method: Computed | External, entry: Entry) -> Job[_Check | None]:
        assert self.predict_stage
        stage, request = self.predict_stage, (yield from self.request(entry, method))
        stored = stage.store.find(request) if stage.store.holds(entry) else None
        if stored is None or not stage.store.freshness.is_unsure(request.method, stored.evidence):
            return None

        def check() -> Job[bool]:
            return bool((yield stage.task(_predicts_the_same, request, stored)))

        return stored.evidence, check

    def _score_check(self, bound: Bound[Metric], entry: Entry) -> Job[_Check | None]:
        for planned in self.plan.planned_methods:
            found = yield from self._stored_score(bound, entry, planned)
            if found:
                return found
        return None

    def _stored_score(self, bound: Bound[Metric], entry: Entry, planned: PlannedMethod) -> Job[_Check | None]:
        scoring, stage, method = self.score_stage, self.predict_stage, planned.method
        config, lost = replace(planned.config, metrics=(bound,)), None
        assert scoring.cache
        if isinstance(method, Saved):
            if entry.item.name not in planned.saved:
                return None
            subject = Prediction(planned.saved[entry.item.name])
            known_as = yield from scoring.cache.source(entry, "prediction", subject.source)
        else:
            assert stage
            request = yield from self.request(entry, method)
            predicted = stage.store.current(request)
            if predicted is None or (stage.store.keep and not predicted.complete):
                return None
            subject, known_as = Prediction(predicted.path, predicted.digest), predicted.digest
            lost = None if predicted.complete else request
        keys = yield from scoring.keys(entry, known_as, planned.config)
        row, evidence = scoring.cache.find("scores", keys[list(planned.config.metrics).index(bound)])
        if row is None or not scoring.cache.freshness.is_unsure(bound, evidence):
            return None

        def check() -> Job[bool]:
            made = (yield from stage.compute(lost)) if stage and lost else None  # Predictions are not kept.
            try:
                scored = Prediction(made.path, made.digest) if made else subject
                return (yield from scoring.gives(entry, scored, config, row))
            finally:
                if made:
                    remove(made.path)

        return evidence, check


def _sample(entries: Entries, watch: Watch, find: Callable[[Entry], Job[_Check | None]]) -> Job[list[_Check]]:
    """Every item that a changed file is named after, as `priors/cat.png` is after `cat`, and others up to three."""
    names = set(_names_in(watch.changed))
    checks: list[_Check] = []
    is_suspect = np.repeat([name.rpartition("/")[2] in names for name in entries.items.names], len(entries.seeds))
    suspects, others = np.flatnonzero(is_suspect), np.flatnonzero(~is_suspect)
    for number, position in enumerate(chain(suspects, _spread(others))):
        if number >= len(suspects) and len(checks) >= SAMPLE_SIZE:
            break
        check = yield from find(entries.at(int(position)))
        if check:
            checks.append(check)
    return checks


def _spread(positions: Integers) -> Integers:
    """The first, the last and the middle one come before the rest."""
    first = list(dict.fromkeys((0, len(positions) - 1, len(positions) // 2) if len(positions) else ()))
    return np.concatenate([positions[first], np.delete(positions, first)])


def _names_in(files: Iterable[str]) -> Iterator[str]:
    """The item names that these files may stand for: `a/b_c.png` gives `a`, `b_c`, `b` and `c`."""
    for file in files:
        for part in file.split(os.sep):
            starts = [0, *(gap.end() for gap in re.finditer(r"[\W_]", part))]
            ends = [*(gap.start() for gap in re.finditer(r"[\W_]", part)), len(part)]
            yield from (part[start:end] for start in starts for end in ends if start < end)


def _agrees(check: Job[bool]) -> Job[bool]:
    with suppress(TaskFailed, InputError):  # Computing it in earnest will report the error.
        return (yield from check)
    return False


def _predicts_the_same(
    workspace: Workspace, entry: Entry, stored: Predicted, method: Computed | External, conditions: Conditions
) -> bool:
    """Predict into a scratch folder, and compare the result with the stored one."""
    if entry.is_video and isinstance(method, Computed) and stored.path.is_dir():
        from segassay.pipeline.video_checks import frames_agree

        return frames_agree(workspace, entry, stored.path, method, conditions)
    with tempfile.TemporaryDirectory(dir=workspace.scratch) as scratch:
        new = steps.load(workspace, entry).predict(Destination(Path(scratch, "check")), method, conditions)
        if new.digest == stored.digest:
            return True
        # The files may differ in a date or a key alone.
        return stored.complete and _saved_content(workspace, new.path) == _saved_content(workspace, stored.path)


def _saved_content(workspace: Workspace, path: Path) -> str:
    registry = workspace.registry
    if path.is_dir():
        found = codecs.find(registry, path, "labels")
        return digest({name: [_saved_content(workspace, file) for file in files] for name, files in found.items()})
    return digest(_content(codecs.read_segmentation(registry, path)))


def _content(segmentation: Segmentation) -> Any:
    if isinstance(segmentation, Stack):
        return [_content(mask) for mask in segmentation.masks]
    return replace(segmentation, provenance={}) if isinstance(segmentation, Mask) else segmentation
