"""Taking every item of a plan through both stages, for every method and baseline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby, starmap
from math import isnan
from typing import TYPE_CHECKING, TypeAlias

from segassay.compact import PackedList
from segassay.hashing import digest
from segassay.io.truth_files import TruthFiles
from segassay.messages import log
from segassay.pipeline import steps
from segassay.pipeline.entries import Entry
from segassay.pipeline.large_items import LargeItems, without_loading
from segassay.pipeline.method_notes import check_probabilities, method_notes, naming_the_table
from segassay.pipeline.methods import Computed, Conditions, External, Method, Saved
from segassay.pipeline.planning import Plan, PlannedMethod
from segassay.pipeline.predictions import Costs, Predicted, Request, remove
from segassay.pipeline.score_stage import ScoreStage
from segassay.pipeline.subjects import Failure, Human, OneRegion, OtherScene, Prediction, Subject, other_scenes
from segassay.progress import Progress, tracked
from segassay.protocol.resolving import ScoringConfig
from segassay.scoring.error_kinds import computed_metrics
from segassay.scoring.record_tables import RecordTable
from segassay.scoring.records import Record
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import InputError

if TYPE_CHECKING:
    from segassay.pipeline.predict_stage import PredictStage
    from segassay.pipeline.spot_checks import SpotChecks
    from segassay.results.scores import Scores

BASELINES = ("human", "mismatched", "one_region")
_Made: TypeAlias = dict[str, Predicted | TaskFailed | InputError]
"""What one segmenter has just made of some items, by their labels. The variants of a threshold sweep share it."""


@dataclass
class Evaluation:
    """Carries out one plan. `run`, `score` and `segment` all do; the plan of `segment` has no metrics."""

    plan: Plan
    runner: Runner
    score_stage: ScoreStage
    predict_stage: PredictStage | None = None
    """Only saved masks can be scored without."""
    folders: Mapping[Method, str] = field(default_factory=dict)
    """Where each method's predictions are shown."""
    fresh: Collection[Method] = ()
    baselines: Collection[str] = ()
    progress: Progress | None = None
    tables: Mapping[Method, str] = field(default_factory=dict)
    """Each method's table in a campaign file, such as `[methods.srm]`, for messages."""
    costs: dict[Method, Costs] = field(default_factory=lambda: defaultdict(Costs))
    failures: dict[Method, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """Why a method gave no prediction for an item, or only a part of one."""
    truth_files: TruthFiles | None = field(init=False)
    _discarded: set[Method] = field(default_factory=set)
    _seeded: dict[tuple[Method, int | None], tuple[Computed | External, Conditions]] = field(default_factory=dict)
    _records: dict[Method | str, RecordTable] = field(default_factory=dict)
    """Of each method, and of each baseline by its name."""
    _shapes: PackedList[tuple[int, ...]] = field(default_factory=PackedList)

    def __post_init__(self) -> None:
        self.truth_files = TruthFiles.of(self.plan.entries.items)

    def run(self) -> tuple[list[Scores], dict[str, Scores]]:
        """The scores of each method, and of each baseline that this data set allows."""
        self.score_stage.large_items = self.plan.large_items or LargeItems(self.runner, None, self.progress)
        for planned in self.plan.planned_methods:
            if not isinstance(planned.method, Saved) and planned.method not in self._discarded:
                self.discard_outdated(planned.method)
        if self.score_stage.cache:
            self._spot_checks.check_metrics()
        # Methods share each decoded item, but each model gets a pass of its own, so that a worker holds only one.
        passes: dict[tuple[int, int], list[PlannedMethod]] = defaultdict(list)
        for planned in self.plan.planned_methods:
            model = self.predict_stage and self.predict_stage.setups.of(planned.method)
            passes[id(model), _batch_size(planned.method)].append(planned)
        has_truths = bool(self.plan.entries.items[0].truths)
        for number, ((_, size), planned_methods) in enumerate(passes.items()):
            job = partial(self._items, planned_methods=planned_methods, with_baselines=not number and has_truths)
            doing = "Scoring" if not number else f"Scoring with model {number + 1}"
            self._finish(self._jobs(job, _batches(self.plan.entries, size), planned_methods), doing)
        for method, costs in self.costs.items():
            if self.predict_stage:
                self.predict_stage.store.hide_others(self.folders[method], costs)
        if not self.plan.config.metrics:
            return [], {}
        if self._shapes:
            self._finish(starmap(self._mismatch, other_scenes(self.plan.entries, self._shapes)), "Mismatched baseline")
        check_probabilities(
            {each.method: self._records[each.method] for each in self.plan.planned_methods}, self.tables
        )
        methods = [self._scores_of(planned) for planned in self.plan.planned_methods]
        baselines = {name: self._scores(name, self.plan.config) for name in BASELINES if name in self._records}
        return methods, {name: scores for name, scores in baselines.items() if not all(map(isnan, scores.values()))}

    def request(self, entry: Entry, method: Computed | External) -> Job[Request]:
        """Describe the prediction that a method of the plan is to make for an item."""
        assert self.predict_stage
        if (method, entry.seed) not in self._seeded:  # Digests and pickles are remembered by identity.
            seeded = method.with_seed(entry.seed) if isinstance(method, Computed) else method
            protocol, output = self.plan.config.protocol, self.predict_stage.store.output
            probabilities = isinstance(method, Computed) and _needs_probabilities(method, self.plan.config)
            every_click = _counts_clicks(self.plan.config)
            self._seeded[method, entry.seed] = (
                seeded,
                Conditions(self.score_stage.timeout, entry.seed or 0, protocol, output, probabilities, every_click),
            )
        return self.predict_stage.request(entry, *self._seeded[method, entry.seed])

    def discard_outdated(self, method: Computed | External) -> None:
        """Settle which of a method's predictions are outdated, and clear a mask folder of them before making any.

        Whether the run then fails, is interrupted or is killed, no old mask can pass for a new one.
        """
        assert self.predict_stage
        store, fresh = self.predict_stage.store, method in self.fresh
        requests: list[Request] = []
        if store.holds_one_version:
            self._discarded.add(method)
            requests = list(
                self.runner.run(self.request(each, method) for each in self.plan.entries if store.holds(each))
            )
            # Those of another method or input go first, since a spot check may take long.
            store.discard([request for request in requests if fresh or not store.find(request)])
        if not fresh:
            self._spot_checks.check_method(method)
            store.discard([request for request in requests if not store.current(request)])

    @property
    def _spot_checks(self) -> SpotChecks:
        from segassay.pipeline import spot_checks  # A `score` that stores nothing starts sooner without it.

        return spot_checks.SpotChecks(self.plan, self.runner, self.score_stage, self.predict_stage, self.request)

    def _jobs(
        self,
        job: Callable[[Sequence[Entry]], Job[Sequence[Entry]]],
        batches: Iterator[Sequence[Entry]],
        planned_methods: Sequence[PlannedMethod],
    ) -> Iterator[Job[Sequence[Entry]]]:
        if not self.score_stage.cache:
            return map(job, batches)
        from segassay.pipeline.hashing_ahead import hashing_ahead  # A `score` that stores nothing hashes nothing.

        return hashing_ahead(job, batches, planned_methods, self.score_stage.cache, self.runner)

    def _finish(self, jobs: Iterable[Job[Sequence[Entry]]], doing: str) -> None:
        for _ in tracked(chain.from_iterable(self.runner.run(jobs)), len(self.plan.entries), doing, self.progress):
            pass

    def _items(
        self, entries: Sequence[Entry], planned_methods: Sequence[PlannedMethod], with_baselines: bool
    ) -> Job[Sequence[Entry]]:
        """Take one item through both stages, or several if the segmenters take batches."""
        groups = [list(variants) for _, variants in groupby(planned_methods, _predictor)]
        if entries[0].position in (1, 3):
            # The second worker's first items go backwards, so that on first use it compiles other segmenters.
            groups.reverse()
        for variants in groups:
            yield from self._variants(entries, variants)
        if with_baselines:
            for entry in entries:
                yield from self._baselines(entry)
        return entries

    def _variants(self, entries: Sequence[Entry], variants: Sequence[PlannedMethod]) -> Job[None]:
        """Score methods that differ only in their threshold, and so share their predictions."""
        made: _Made = {}
        try:
            if len(entries) > 1:
                made |= yield from self._batch(entries, variants)
            for entry in entries:
                for planned in variants:
                    if isinstance(planned.method, Saved):
                        records = yield from self._saved(entry, planned)
                    else:
                        records = yield from self._computed(entry, planned.method, planned.config, made)
                    self._keep(planned.method, entry, records)
        finally:
            for predicted in made.values():
                if isinstance(predicted, Predicted) and self.predict_stage and not self.predict_stage.store.keep:
                    remove(predicted.path)

    def _baselines(self, entry: Entry) -> Job[None]:
        for baseline, subject in (("human", Human()), ("one_region", OneRegion())):
            if baseline in self.baselines:
                self._keep(baseline, entry, (yield from self._score(entry, subject, baseline)))
        if "mismatched" in self.baselines:
            self._shapes[entry.position] = yield from self._shape(entry)

    def _batch(self, entries: Sequence[Entry], variants: Sequence[PlannedMethod]) -> Job[_Made]:
        """Make the missing predictions in one go. If that fails, none is made, and each item then has its own try."""
        method, requests = variants[0].method, []
        assert self.predict_stage and isinstance(method, Computed)
        for entry in entries:
            request = yield from self.request(entry, method)
            stored = self._stored(request, method)
            if stored and stored.complete:
                continue
            for planned in variants:
                if (yield from self._known_scores(entry, stored, planned.config)) is None:
                    requests.append(request)
                    break
        if len(requests) < 2:
            return {}
        try:
            batch = yield from self.predict_stage.compute_batch(requests)
        except TaskFailed as error:
            log.warning(f"A batch of {method.segmenter.text} failed, so its items run one at a time: {error}")
            return {}
        except InputError:  # The item whose file is at fault will say so.
            return {}
        return {request.entry.label: predicted for request, predicted in zip(requests, batch, strict=True)}

    def _saved(self, entry: Entry, planned: PlannedMethod) -> Job[list[Record]]:
        if entry.item.name not in planned.saved:
            return (yield from self._fail(entry, "Its prediction is missing.", planned.config))
        source, cache = planned.saved[entry.item.name], self.score_stage.cache
        known = (yield from cache.source(entry, "prediction", source)) if cache else ""
        fresh = planned.method in self.fresh
        return (yield from self._score(entry, Prediction(source), known, planned.config, fresh))

    def _computed(
        self, entry: Entry, method: Computed | External, config: ScoringConfig, made: _Made
    ) -> Job[list[Record]]:
        stage, costs = self.predict_stage, self.costs[method]
        assert stage
        store, predicted = stage.store, made.get(entry.label)
        if predicted is None:
            request = yield from self.request(entry, method)
            predicted = self._stored(request, method)
            known = yield from self._known_scores(entry, predicted, config)
            if predicted and known is not None:
                costs.add(entry, predicted, None)
                return known
            if not (predicted and predicted.complete):
                try:
                    predicted = yield from stage.compute(request, resume=bool(predicted) and store.holds_one_version)
                except (TaskFailed, InputError) as error:
                    if isinstance(error, InputError) and config.protocol.missing == "refuse":
                        raise
                    predicted = error
                made[entry.label] = predicted
        if not isinstance(predicted, Predicted):
            self.failures[method][entry.label] = str(predicted)
            return (yield from self._fail(entry, str(predicted), config))
        costs.add(entry, predicted, store.show(predicted, self.folders[method], entry))
        if predicted.damage:
            self.failures[method][entry.label] = predicted.damage
        subject = Prediction(predicted.path, predicted.digest)
        return (yield from self._score(entry, subject, predicted.digest, config, method in self.fresh))

    def _stored(self, request: Request, method: Method) -> Predicted | None:
        assert self.predict_stage
        if method in self.fresh and method not in self._discarded:
            return None
        return self.predict_stage.store.current(request)

    def _known_scores(self, entry: Entry, stored: Predicted | None, config: ScoringConfig) -> Job[list[Record] | None]:
        """All the scores of a prediction whose file was not kept, if they are stored."""
        if not stored or not self.predict_stage or self.predict_stage.store.keep:
            return None
        known = self.score_stage.stored((yield from self.score_stage.keys(entry, stored.digest, config)), config)
        return list(known.values()) if len(known) == len(computed_metrics(config)) else None

    def _score(
        self, entry: Entry, subject: Subject, known_as: str, config: ScoringConfig | None = None, fresh: bool = False
    ) -> Job[list[Record]]:
        config = config or self.plan.config
        keys = yield from self.score_stage.keys(entry, known_as, config)
        known = {} if fresh else self.score_stage.stored(keys, config)
        return (yield from self.score_stage.complete(entry, subject, config, keys, known))

    def _fail(self, entry: Entry, cause: str, config: ScoringConfig) -> Job[list[Record]]:
        return self.score_stage.complete(entry, Failure(cause), config, [], {})

    def _shape(self, entry: Entry) -> Job[tuple[int, ...]]:
        cache = self.score_stage.cache
        assert cache
        key = digest("shape", (yield from cache.truths(entry)))
        shape = cache.get("facts", key)
        if shape is None:
            shape = yield without_loading(Task(steps.shape_of, (entry,)))
            cache.put("facts", [(key, shape, [])])
        return tuple(shape)

    def _mismatch(self, entry: Entry, other: Entry | None) -> Job[Sequence[Entry]]:
        assert self.score_stage.cache
        known_as = digest("mismatched", other and (yield from self.score_stage.cache.truths(other)))
        self._keep("mismatched", entry, (yield from self._score(entry, OtherScene(other), known_as)))
        return [entry]

    def _keep(self, scored: Method | str, entry: Entry, records: Sequence[Record]) -> None:
        if scored not in self._records:
            self._records[scored] = RecordTable(self.plan.entries.labels)
        self._records[scored].put(entry.position, records)

    def _scores_of(self, planned: PlannedMethod) -> Scores:
        method, methods = planned.method, [each.method for each in self.plan.planned_methods]
        notes = method_notes(method, self.tables.get(method, "The segmenter"), self._records[method], methods)
        config = replace(planned.config, notes=(*planned.config.notes, *notes))
        if method in self.tables:
            config = replace(config, reworded=naming_the_table(method, self.tables[method], config.reworded))
        try:
            return self._scores(method, config, self._levels(planned))
        except InputError as error:
            if method not in self.tables:
                raise
            raise InputError(f"{self.tables[method]}: {config.reworded(str(error))}") from None

    def _scores(self, scored: Method | str, config: ScoringConfig, thresholds: Sequence[float] = ()) -> Scores:
        from segassay.results.scores import Scores  # `segment` starts sooner without it.

        entries = self.plan.entries
        return Scores(config, self._records.pop(scored), thresholds, entries.groups, entries.facts, self.truth_files)

    def _levels(self, planned: PlannedMethod) -> list[float]:
        method, levels = planned.method, planned.config.protocol.levels
        if isinstance(method, Computed) and method.clicks:
            return [float(click + 1) for click in range(method.clicks)] if _counts_clicks(self.plan.config) else []
        asked = isinstance(method, Computed) and method.levels
        return [(level + 1) / (levels + 1) for level in range(levels)] if asked else []


def _counts_clicks(config: ScoringConfig) -> bool:
    return any("labels" not in bound.plugin.accepts for bound in config.metrics)


def _batch_size(method: Method) -> int:
    return (isinstance(method, Computed) and method.segmenter.plugin.batch) or 1


def _batches(entries: Sequence[Entry], size: int) -> Iterator[Sequence[Entry]]:
    """Images of one seed, `size` at a time. A video is a job of its own."""
    waiting: dict[int | None, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.is_video:
            yield [entry]
            continue
        waiting[entry.seed].append(entry)
        if len(waiting[entry.seed]) == size:
            yield waiting.pop(entry.seed)
    yield from waiting.values()


def _predictor(planned: PlannedMethod) -> object:
    """What makes a method's predictions. The variants of a threshold sweep have the same."""
    return planned.method.segmenter if isinstance(planned.method, Computed) else planned.method


def _needs_probabilities(method: Computed, config: ScoringConfig) -> bool:
    protocol = config.protocol
    if method.keep_probabilities or "object_threshold" in method.options or protocol.class_scores:
        return True
    return protocol.threshold is not None or any("probabilities" in bound.plugin.needs for bound in config.metrics)
