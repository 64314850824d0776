"""Everything that is checked and decided before any work: pairing, the protocol, the metrics."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from segassay.hashing import digest
from segassay.io.pairing import list_masks, pair_predictions
from segassay.io.parts import files_behind
from segassay.messages import describe_error
from segassay.pipeline import steps
from segassay.pipeline.cache import Cache
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Method, Saved
from segassay.progress import Progress, tracked
from segassay.protocol.inspecting import Look, MaskSummary
from segassay.protocol.options import bind_metrics, bind_options
from segassay.protocol.resolving import ScoringConfig, resolve_protocol
from segassay.protocol.task_choice import is_video
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.scoring.arrays import check_needs
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import Dataset, InputError, Item, Listing, Metric, PluginError, SegassayError, Source
from segassay_api.errors import abbreviate

_numbers = count()


@dataclass(frozen=True)
class PlannedMethod:
    """A method, ready to be scored on one data set."""

    method: Method
    config: ScoringConfig
    saved: Mapping[str, Source | None]
    """For saved masks, each item's prediction."""


@dataclass(frozen=True)
class Plan:
    """The items of one data set, and how each method is to be scored on them."""

    entries: Sequence[Entry]
    planned_methods: Sequence[PlannedMethod]
    config: ScoringConfig
    """For what is not read from the user's files: computed predictions and baselines."""

    def sources(self) -> Iterator[Path]:
        """Yield the file of every image, truth, scribble and saved prediction that the plan reads."""
        for entry in self.entries:
            yield from files_behind((entry.item.image, *entry.item.truths, entry.scribbles))
        for planned in self.planned_methods:
            yield from files_behind(planned.saved.values())


def list_items(dataset: Bound[Dataset]) -> Listing:
    """Call a data set's plugin, and return its items with absolute paths."""
    try:
        found = dataset.call(dataset.plugin.function)
        listing = found if isinstance(found, Listing) else Listing(list(found))
        return replace(listing, items=[_normalised(item) for item in listing.items])
    except SegassayError:
        raise
    except Exception as error:
        raise PluginError(f"The data set {dataset.text} could not list its items: {describe_error(error)}") from error


def entries_of(items: Sequence[Item]) -> list[Entry]:
    """Number the items for this run. Refuse none at all, and two of one name."""
    if not items:
        raise InputError("The data set has no items. Check its path.")
    if repeated := [name for name, times in Counter(item.name for item in items).items() if times > 1]:
        raise InputError(f"Several items are named {abbreviate(repeated)}. Each needs a name of its own.")
    return [Entry(item, next(_numbers)) for item in items]


@dataclass(frozen=True)
class Planner:
    """Pairs saved masks with their items and settles the protocol, before any method runs."""

    registry: Registry
    runner: Runner
    cache: Cache | None
    progress: Progress | None

    def plan(
        self,
        listing: Listing,
        methods: Sequence[Method | tuple[Saved, Listing]],
        given: Mapping[str, Any],
        metrics: Sequence[Bound[Metric]],
    ) -> Plan:
        """Saved masks may come with their listing, where the caller has paired them itself."""
        entries = entries_of(listing.items)
        options = {**bind_options(_protocol_for(listing, metrics), "the data set's protocol"), **given}
        listed = [entry if isinstance(entry, tuple) else (entry, None) for entry in methods]
        if any(not isinstance(method, Saved) for method, _ in listed) and (
            bare := [item.name for item in listing.items if item.image is None]
        ):
            raise InputError(
                f"The data set has no image for {abbreviate(bare)}. Only saved masks can be scored without."
            )
        metrics = self._suited(metrics, [method for method, _ in listed])
        planned_methods: dict[int, PlannedMethod] = {}
        notes: tuple[str, ...] = ()
        for index, (method, masks) in enumerate(listed):
            if isinstance(method, Saved):
                own = {**options, **method.options}
                masks = masks or list_masks(self.registry, method.location, is_video(own, metrics), listing.items)
                saved = self._pair(listing.items, method, masks, own.get("missing") == "worst")
                config = resolve_protocol(self.registry, own, metrics, self._look(entries, saved, own))
                planned_methods[index] = PlannedMethod(method, config, saved)
                options["task"], metrics, notes = (
                    config.protocol.task,
                    config.metrics,
                    notes or config.notes,
                )
                options |= {"colours": config.protocol.colours} if config.protocol.colours else {}
        if len(planned_methods) == len(listed):
            common = planned_methods[0].config
        else:
            common = resolve_protocol(self.registry, options, metrics, self._look(entries, {}, options))
        common = replace(common, protocol=replace(common.protocol, soft=False), notes=common.notes or notes)
        for item in listing.items:
            check_needs(common.metrics, bool(item.truths), item.image is not None, item.name)
        ordered = [
            planned_methods.get(index) or PlannedMethod(method, common, {}) for index, (method, _) in enumerate(listed)
        ]
        protocols = [each.config.protocol for each in ordered]
        if len({protocol.components_on == "prediction" for protocol in protocols if protocol.components}) > 1:
            raise InputError(
                'components would split the truth for some methods only. Give components_on = "prediction" or "both".'
            )
        if common.protocol.task == "video":
            entries = [replace(entry, is_video=True) for entry in entries]
        return Plan(entries, ordered, common)

    def _suited(self, metrics: Sequence[Bound[Metric]], methods: Sequence[Method]) -> Sequence[Bound[Metric]]:
        """A simulated user's results are counted in clicks, by the metrics that take nothing but levels."""
        computed = [method for method in methods if isinstance(method, Computed)]
        if not metrics and computed and all(method.clicks for method in computed):
            return bind_metrics(self.registry, [m for m in self.registry.all(Metric) if [*m.accepts] == ["levels"]])
        for method in computed:
            for bound in metrics if not method.clicks and not method.levels else ():
                if "labels" not in bound.plugin.accepts:
                    raise InputError(
                        f"{bound.text} cannot score {method.segmenter.text}. Give it a campaign of its own."
                    )
        return metrics

    def _pair(
        self, items: Sequence[Item], method: Saved, masks: Listing, allow_missing: bool
    ) -> dict[str, Source | None]:
        return pair_predictions(items, masks, method.location, allow_missing)

    def _look(self, entries: Sequence[Entry], saved: Mapping[str, Source | None], options: Mapping[str, Any]) -> Look:
        seen: dict[int, list[MaskSummary | None]] = {}
        first = next((entry for entry in entries if saved.get(entry.item.name) is not None), entries[0])

        def look(everything: bool) -> tuple[list[MaskSummary], list[MaskSummary]]:
            wanted = entries if everything else [first]
            new = [entry for entry in wanted if entry.number not in seen]
            jobs = (self._survey(entry, saved.get(entry.item.name), options.get("missing") == "worst") for entry in new)
            results = tracked(self.runner.in_order(jobs), len(new), "Reading masks", self.progress)
            seen.update({entry.number: facts for facts, entry in zip(results, new, strict=True)})
            truths, predictions = ([facts for entry in wanted if (facts := seen[entry.number][k])] for k in (0, 1))
            return truths, predictions

        return look

    def _survey(self, entry: Entry, source: Source | None, lenient: bool) -> Job[list[MaskSummary | None]]:
        try:
            if self.cache:
                truths, masks = (yield from self.cache.truths(entry)), (yield from self.cache.source(entry, "", source))
                key = digest("survey", truths, masks, lenient, entry.item.name)
                if stored := self.cache.get("facts", key):
                    return [facts and MaskSummary(**facts) for facts in stored]
            found: list[MaskSummary | None] = yield Task(steps.survey, (entry, source, lenient))
        except TaskFailed as error:
            raise InputError(f"Cannot read the masks of {entry.item.name}: {error}") from None
        if self.cache:
            self.cache.put("facts", [(key, [facts and vars(facts) for facts in found], [])])
        return found


def _protocol_for(listing: Listing, metrics: Sequence[Bound[Metric]]) -> Mapping[str, Any]:
    """Return a listing's protocol, with the first of its tasks that suits all the metrics."""
    for task in (listing.protocol.get("task"), *listing.other_tasks):
        if task and all(task in bound.plugin.tasks for bound in metrics):
            return {**listing.protocol, "task": task}
    return listing.protocol


def _normalised(item: Item) -> Item:
    """Workers have a folder of their own, so paths are made absolute. A lone truth needs no list."""

    def source(value: Any) -> Any:
        value = Path(value) if isinstance(value, str) else value
        return value.absolute() if isinstance(value, Path) else value

    truths = item.truths if isinstance(item.truths, list | tuple) else [item.truths]
    return replace(item, name=str(item.name), image=source(item.image), truths=[source(truth) for truth in truths])
