"""The second cached stage: scoring a subject, by those metrics whose results are not already stored."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from segassay.hashing import digest
from segassay.pipeline import steps
from segassay.pipeline.entries import Entry
from segassay.pipeline.large_items import LargeItems, Purpose, UnreadableBlocksError
from segassay.pipeline.subjects import Failure, Prediction, Subject
from segassay.protocol.resolving import ScoringConfig
from segassay.protocol.scored_checks import check_one_item
from segassay.registry.binding import Bound
from segassay.scoring.error_kinds import computed_metrics
from segassay.scoring.records import Record
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import InputError, Metric

if TYPE_CHECKING:
    from segassay.pipeline.cache import Cache
    from segassay.pipeline.evidence import Evidence


@dataclass
class ScoreStage:
    """Computes the scores that its cache lacks. Without a cache it computes them all."""

    cache: Cache | None
    timeout: float | None
    computed: int = 0
    large_items: LargeItems = field(init=False)
    """The evaluation sets it to that of its plan."""
    _protocols: dict[int, str] = field(default_factory=dict)

    def keys(self, entry: Entry, subject_digest: str, config: ScoringConfig) -> Job[list[str]]:
        """Return the key of each metric's score for a subject, or no keys if there is no cache."""
        if not self.cache:
            return []
        if id(config) not in self._protocols:
            self._protocols[id(config)] = digest(replace(config.protocol, missing="refuse"))
        shared = subject_digest + (yield from self.cache.truths(entry)) + self._protocols[id(config)]
        start, keys = digest(shared)[:32], []  # With one beginning, an item's rows share a page of the store's index.
        for bound in computed_metrics(config):
            own = self.cache.digests.bound(bound)
            if "image" in bound.plugin.needs:
                own = digest(own, (yield from self.cache.image(entry)))
            keys.append(start + own[:32])
        return keys

    def stored(self, keys: Sequence[str], config: ScoringConfig) -> dict[int, Record]:
        """Return the current records among those stored under these keys, by the number of their metric."""
        if not self.cache or not keys:
            return {}
        metrics, is_current = computed_metrics(config), self.cache.freshness.is_current
        found = self.cache.find_all("scores", keys)
        return {index: Record(**row) for index, (row, used) in found.items() if is_current(metrics[index], used)}

    def gives(self, entry: Entry, subject: Subject, config: ScoringConfig, row: Any) -> Job[bool]:
        """Return whether scoring again, by the only metric of `config`, gives this stored row. Nothing is stored."""
        ((record, _),) = yield from self._score(entry, subject, config, config.metrics, stamped=False)
        return json.dumps(record.to_dict()) == json.dumps(row)  # As text, NaN equals NaN.

    def complete(
        self, entry: Entry, subject: Subject, config: ScoringConfig, keys: Sequence[str], known: dict[int, Record]
    ) -> Job[list[Record]]:
        """Every metric's record, given the `known` ones. A failure is not stored, so the next run tries again."""
        metrics = computed_metrics(config)
        wanted = [index for index in range(len(metrics)) if index not in known]
        if wanted:
            asked = [metrics[index] for index in wanted if index < len(config.metrics)]
            try:
                results = yield from self._score(entry, subject, config, [metrics[k] for k in wanted], bool(keys))
            except InputError:
                if len(asked) == len(wanted):
                    raise
                # The metric that nobody asked for may be the one that cannot score this item.
                results = (yield from self._score(entry, subject, config, asked, bool(keys))) if asked else []
                results.append((Record("undefined"), ()))
            new = dict(zip(wanted, results, strict=True))
            known = known | {index: record for index, (record, _) in new.items()}
            self.computed += len(asked)
            if self.cache and keys:
                rows = [(keys[k], record.to_dict(), used) for k, (record, used) in new.items() if not record.cause]
                self.cache.put("scores", rows)
                for index, (_, evidence) in new.items():
                    self.cache.freshness.notice(metrics[index], evidence)
        records = [known[index] for index in range(len(known))]
        if records and records[0].labels:
            check_one_item(config, entry.item.name, records[0].labels)
        return records

    def _score(
        self, entry: Entry, subject: Subject, config: ScoringConfig, metrics: Sequence[Bound[Metric]], stamped: bool
    ) -> Job[list[tuple[Record, Evidence]]]:
        results: list[tuple[Record, Evidence]] = []
        timeout = None if isinstance(subject, Failure) else self.timeout
        stampers = [self.cache.freshness.stamper(bound) if self.cache and stamped else None for bound in metrics]
        try:
            task = Task(steps.score, (entry, subject, timeout, stampers), constants=(config.protocol, *metrics))
            spared = [bound.text for bound in metrics if bound not in config.metrics]
            source = subject.source if isinstance(subject, Prediction) else None
            results = yield from self.large_items.run(task, entry, source, Purpose(metrics, config.protocol, spared))
        except UnreadableBlocksError as error:
            if config.protocol.missing == "refuse" or not isinstance(subject, Prediction):
                raise
            # Reading the truths alone stops the run if the damage is theirs.
            alone = Task(steps.summarise, (entry, None, config.protocol, False))
            yield from self.large_items.run(alone, entry, None, Purpose())
            return (yield from self._score(entry, Failure(str(error)), config, metrics, False))
        except TaskFailed as error:
            if isinstance(subject, Failure):
                raise InputError(f"Cannot score {entry.item.name}: {error}") from None
            if len(metrics) == 1:
                return (yield from self._score(entry, Failure(f"{metrics[0].text}: {error}"), config, metrics, False))
            for bound in metrics:  # One at a time, to find which of them hangs or crashes.
                results += yield from self._score(entry, subject, config, [bound], stamped)
        return results
