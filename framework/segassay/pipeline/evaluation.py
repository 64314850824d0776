"""Taking every item of a plan through both stages, for every method and baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from segassay.execution.runner import Runner
from segassay.execution.tasks import Job, Task, TaskFailed
from segassay.pipeline import steps
from segassay.pipeline.digests import digest
from segassay.pipeline.entries import Entry
from segassay.pipeline.marking import Marking
from segassay.pipeline.methods import Computed, Conditions, External, Method, Saved
from segassay.pipeline.planning import Contestant, Plan
from segassay.pipeline.predictions import Predictions, is_intact, remove
from segassay.pipeline.progress import Progress, tracked
from segassay.pipeline.provenance import Costs
from segassay.pipeline.subjects import Failure, Human, OneRegion, OtherScene, Prediction, Subject
from segassay.scoring.records import Record
from segassay.scoring.scores import Scores
from segassay.scoring.settling import Settlement
from segassay_api import InputError

BASELINES = ("human", "mismatched", "one_region")


@dataclass
class Evaluation:
    plan: Plan
    runner: Runner
    marking: Marking
    predictions: Predictions | None = None
    """Only saved masks can be scored without."""
    folders: Mapping[Method, str] = field(default_factory=dict)
    """Where each method's predictions are shown."""
    fresh: Collection[Method] = ()
    baselines: Collection[str] = ()
    progress: Progress | None = None
    costs: dict[Method, Costs] = field(default_factory=lambda: defaultdict(Costs))
    _seeded: dict[tuple[Method, int | None], tuple[Computed | External, Conditions]] = field(default_factory=dict)
    _records: dict[object, dict[str, list[Record]]] = field(default_factory=lambda: defaultdict(dict))
    _shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)

    def run(self) -> tuple[list[Scores], dict[str, Scores]]:
        """The scores of each contestant, and of each baseline that this data set allows."""
        # Methods share each decoded item, but each model gets a pass of its own, so that a worker holds only one.
        passes: dict[int, list[Contestant]] = defaultdict(list)
        for contestant in self.plan.contestants:
            passes[id(self.predictions and self.predictions.setups.of(contestant.method))].append(contestant)
        for number, contestants in enumerate(passes.values()):
            job = partial(self._item, contestants=contestants, with_baselines=not number)
            self._finish(map(job, self.plan.entries), "Scoring" if not number else f"Scoring with model {number + 1}")
        for method, costs in self.costs.items():
            if self.predictions:
                self.predictions.hide_others(self.folders[method], costs.files.values())
        if self._shapes:
            self._finish((self._mismatch(*pair) for pair in self._other_scenes()), "Mismatched baseline")
        methods = [self._scores(each.method, each.settlement, self._levels(each)) for each in self.plan.contestants]
        baselines = {name: self._scores(name, self.plan.settlement) for name in BASELINES if name in self._records}
        return methods, {name: s for name, s in baselines.items() if any(value == value for value in s.values())}

    def _finish(self, jobs: Iterable[Job[None]], doing: str) -> None:
        for _ in tracked(self.runner.run(jobs), len(self.plan.entries), doing, self.progress):
            pass

    def _item(self, entry: Entry, contestants: Sequence[Contestant], with_baselines: bool) -> Job[None]:
        name = entry.label
        for contestant in contestants:
            method = contestant.method
            job = self._saved(entry, contestant) if isinstance(method, Saved) else self._computed(entry, method)
            self._records[method][name] = yield from job
        if with_baselines and all(each.item.truths for each in self.plan.entries[:1]):
            for baseline, subject in (("human", Human()), ("one_region", OneRegion())):
                if baseline in self.baselines:
                    self._records[baseline][name] = yield from self._mark(entry, subject, baseline)
            if "mismatched" in self.baselines:
                self._shapes[entry.number] = yield from self._shape(entry)

    def _saved(self, entry: Entry, contestant: Contestant) -> Job[list[Record]]:
        if entry.item.name not in contestant.saved:
            return (yield from self._fail(entry, "Its prediction is missing.", contestant.settlement))
        source, cache = contestant.saved[entry.item.name], self.marking.cache
        known = (yield from cache.source(entry, "prediction", source)) if cache else ""
        fresh = contestant.method in self.fresh
        return (yield from self._mark(entry, Prediction(source), known, contestant.settlement, fresh))

    def _computed(self, entry: Entry, method: Computed | External) -> Job[list[Record]]:
        predictions, marking, settlement = self.predictions, self.marking, self.plan.settlement
        assert predictions
        fresh, folder, costs = method in self.fresh, self.folders[method], self.costs[method]
        if (method, entry.seed) not in self._seeded:  # Digests and pickles are remembered by identity.
            seeded = method.with_seed(entry.seed) if isinstance(method, Computed) else method
            self._seeded[method, entry.seed] = seeded, Conditions(marking.timeout, entry.seed or 0, settlement.protocol)
        method, conditions = self._seeded[method, entry.seed]
        key = yield from predictions.key(entry, method, conditions)
        predicted = None if fresh else predictions.stored(key)
        if predicted and not predictions.keep:
            known = marking.stored((yield from marking.keys(entry, predicted.digest, settlement)))
            if len(known) == len(settlement.metrics):
                costs.add(entry.label, predicted, None)
                return list(known.values())
        reused = predicted is not None and is_intact(predicted)
        try:
            if predicted is None or not reused:
                predicted = yield from predictions.compute(key, entry, method, conditions)
        except (TaskFailed, InputError) as error:
            if isinstance(error, InputError) and settlement.protocol.missing == "refuse":
                raise
            return (yield from self._fail(entry, str(error), settlement))
        costs.add(entry.label, predicted, predictions.show(predicted, folder, entry.label))
        try:
            subject = Prediction(predicted.path, predicted.digest)
            return (yield from self._mark(entry, subject, predicted.digest, settlement, fresh))
        finally:
            if not predictions.keep and not reused:
                remove(predicted.path)

    def _mark(
        self, entry: Entry, subject: Subject, known_as: str, settlement: Settlement | None = None, fresh: bool = False
    ) -> Job[list[Record]]:
        settlement = settlement or self.plan.settlement
        keys = yield from self.marking.keys(entry, known_as, settlement)
        known = {} if fresh else self.marking.stored(keys)
        return (yield from self.marking.complete(entry, subject, settlement, keys, known))

    def _fail(self, entry: Entry, cause: str, settlement: Settlement) -> Job[list[Record]]:
        return self.marking.complete(entry, Failure(cause), settlement, [], {})

    def _shape(self, entry: Entry) -> Job[tuple[int, ...]]:
        cache = self.marking.cache
        assert cache
        key = digest("shape", (yield from cache.truths(entry)))
        shape = cache.get("facts", key)
        if shape is None:
            shape = yield Task(steps.steps_for(self.plan.settlement.protocol).shape_of, (entry,))
            cache.put("facts", [(key, shape, [])])
        return tuple(shape)

    def _other_scenes(self) -> Iterable[tuple[Entry, Entry | None]]:
        """Pair each item with the next of its size and another group, in an order shuffled by the hash of its name."""
        rings: dict[tuple[int, ...], list[Entry]] = defaultdict(list)
        for entry in sorted(self.plan.entries, key=lambda entry: digest(entry.item.name)):
            rings[self._shapes[entry.number]].append(entry)
        for ring in rings.values():
            other, following = None, None
            pairs: list[tuple[Entry, Entry | None]] = []
            for entry in reversed(ring * 2):
                if following and _scene(following) != _scene(entry):
                    other = following
                pairs.append((entry, other))
                following = entry
            yield from reversed(pairs[len(ring) :])

    def _mismatch(self, entry: Entry, other: Entry | None) -> Job[None]:
        assert self.marking.cache
        known_as = digest("mismatched", other and (yield from self.marking.cache.truths(other)))
        self._records["mismatched"][entry.label] = yield from self._mark(entry, OtherScene(other), known_as)

    def _scores(self, key: object, settlement: Settlement, thresholds: Sequence[float] = ()) -> Scores:
        records, entries = self._records.pop(key), self.plan.entries
        groups = {each.label: each.item.group or each.item.name for each in entries if each.item.group or each.repeated}
        return Scores(settlement, {entry.label: records[entry.label] for entry in entries}, thresholds, groups=groups)

    def _levels(self, contestant: Contestant) -> list[float]:
        method, levels = contestant.method, contestant.settlement.protocol.levels
        if isinstance(method, Computed) and method.clicks:
            return [float(click + 1) for click in range(method.clicks)]
        asked = isinstance(method, Computed) and method.levels
        return [(level + 1) / (levels + 1) for level in range(levels)] if asked else []


def _scene(entry: Entry) -> object:
    return entry.number if entry.item.group is None else entry.item.group
