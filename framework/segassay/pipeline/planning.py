"""Everything that is checked and decided before any work: pairing, the protocol, the metrics."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segassay.compact import Names, PackedList
from segassay.hashing import digest
from segassay.io.drawings import with_canvas
from segassay.io.name_tables import ItemTable
from segassay.io.pairing import list_masks, pair_predictions
from segassay.io.parts import files_behind
from segassay.io.saved_passes import SavedPasses
from segassay.messages import describe_error
from segassay.pipeline import steps
from segassay.pipeline.batches import holds_batches, split_items, split_predictions
from segassay.pipeline.entries import Entries, Entry
from segassay.pipeline.large_items import LargeItems, Purpose, UnreadableBlocksError, unfit_metrics
from segassay.pipeline.methods import Computed, Method, Saved
from segassay.progress import Progress, tracked
from segassay.protocol.classes import with_given
from segassay.protocol.inspecting import MaskSummary, reading_of
from segassay.protocol.options import bind_metrics, bind_options
from segassay.protocol.prompting import check_one_foreground
from segassay.protocol.resolving import ScoringConfig, is_video, resolve_protocol
from segassay.protocol.survey import ItemSummary, Survey
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.scoring.arrays import check_needs
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay_api import Dataset, InputError, Item, Listing, Metric, PluginError, Protocol, SegassayError, Source
from segassay_api.errors import abbreviate

if TYPE_CHECKING:
    from segassay.pipeline.cache import Cache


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

    entries: Entries
    planned_methods: Sequence[PlannedMethod]
    config: ScoringConfig
    """How computed predictions and baselines are scored. Saved masks have their own in `planned_methods`."""
    large_items: LargeItems | None = None
    """It holds what reading the masks has found of large items, so that scoring need not read them again."""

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
        listing = found if isinstance(found, Listing) else Listing(ItemTable(map(_normalised, found)))
        items = listing.items
        if isinstance(items, ItemTable) and all(_has_absolute_paths(item) for item in items.examples):
            return listing
        return replace(listing, items=ItemTable(map(_normalised, items)))
    except SegassayError:
        raise
    except Exception as error:
        raise PluginError(f"The data set {dataset.text} could not list its items: {describe_error(error)}") from error


@dataclass(frozen=True)
class Planner:
    """Pairs saved masks with their items and settles the protocol, before any method runs."""

    registry: Registry
    runner: Runner
    cache: Cache | None
    progress: Progress | None
    reworded: Callable[[str], str] = str
    """Puts the options that notes name in the words of the interface."""

    def plan(
        self,
        listing: Listing,
        methods: Sequence[Method | tuple[Saved, Listing]],
        given: Mapping[str, Any],
        metrics: Sequence[Bound[Metric]],
    ) -> Plan:
        """Plan the methods on a data set, under the `given` options and with these metrics or else the task's own.

        Saved masks may come with their listing, where the caller has listed them itself.
        """
        options = with_given(bind_options(_protocol_for(listing, metrics), "the data set's protocol"), given)
        batches = split_items(self.registry, listing.items, options) if holds_batches(options) else None
        entries = Entries.of(listing.items if batches is None else chain.from_iterable(batches.values()))
        listed = [entry if isinstance(entry, tuple) else (entry, None) for entry in methods]
        to_run = [method for method, _ in listed if not isinstance(method, Saved)]
        if to_run:
            _check_images(entries.items)
        metrics = self._suited(metrics, [method for method in to_run if isinstance(method, Computed)])

        # Saved masks each get a protocol of their own, since each method's files have their own encoding.
        of_saved: dict[int, PlannedMethod] = {}
        known_truths = PackedList[ItemSummary]()
        for index, (method, masks) in enumerate(listed):
            if isinstance(method, Saved):
                own = {**options, **method.options}
                masks = masks or list_masks(self.registry, method.location, is_video(own, metrics), listing.items)
                saved = pair_predictions(listing.items, masks, method.location, own.get("missing") == "worst")
                if batches is not None:
                    saved = split_predictions(self.registry, saved, batches, own)
                entries = replace(entries, completions=[*entries.completions, partial(_with_canvas, saved, own)])
                config = self._resolve(own, metrics, self._survey(entries, saved, own, metrics, known_truths))
                of_saved[index] = PlannedMethod(method, config, saved)
                metrics = config.metrics
        if to_run:
            truths = self._survey(entries, {}, options, metrics, known_truths)
            common = self._resolve(options, metrics, truths)
            if prompted := next((each for each in to_run if isinstance(each, Computed) and each.clicks), None):
                check_one_foreground(prompted.segmenter.plugin.name, common, truths)
        else:
            common = of_saved[0].config
        common = replace(common, protocol=replace(common.protocol, soft=False))

        for item in ItemTable.of(listing.items).examples:
            check_needs(common.metrics, bool(item.truths), item.image is not None, item.name)
        planned = [of_saved.get(index) or _with_own_options(method, common) for index, (method, _) in enumerate(listed)]
        if common.protocol.task == "video":
            entries = replace(entries, videos=Names(entries.items.names))
        return Plan(entries, planned, common, self._large_items)

    def _suited(self, metrics: Sequence[Bound[Metric]], methods: Sequence[Computed]) -> Sequence[Bound[Metric]]:
        """Check that the metrics can score these segmenters.

        If no metric is given and all of them are interactive, choose the metrics that count a simulated user's clicks.
        """
        if not metrics and methods and all(method.clicks for method in methods):
            of_clicks = [metric for metric in self.registry.all(Metric) if list(metric.accepts) == ["levels"]]
            return bind_metrics(self.registry, of_clicks)
        for method in methods:
            if method.clicks or method.levels:
                continue
            for bound in metrics:
                if "labels" not in bound.plugin.accepts:
                    raise InputError(
                        f"{bound.text} cannot score {method.segmenter.text}. Give it a campaign of its own."
                    )
        return metrics

    def _resolve(self, options: Mapping[str, Any], metrics: Sequence[Bound[Metric]], masks: Survey) -> ScoringConfig:
        config = replace(resolve_protocol(self.registry, options, metrics, masks), reworded=self.reworded)
        too_large = None if config.has_named_metrics else masks.too_large
        if not too_large:
            return config
        (unfit,) = self.runner.run([unfit_metrics(Purpose(config.metrics, config.protocol), too_large)])
        notes = [f"These usual metrics need the whole array at once, and are left out: {', '.join(unfit)}."]
        usual = tuple(bound for bound in config.metrics if bound.text not in unfit)
        return replace(config, metrics=usual, notes=(*config.notes, *notes)) if unfit and usual else config

    @cached_property
    def _large_items(self) -> LargeItems:
        return LargeItems(self.runner, SavedPasses(self.cache.store.folder) if self.cache else None, self.progress)

    def _survey(
        self,
        entries: Entries,
        saved: Mapping[str, Source | None],
        options: Mapping[str, Any],
        metrics: Sequence[Bound[Metric]],
        known_truths: PackedList[ItemSummary],
    ) -> Survey:
        """A survey that reads masks on the workers. `known_truths` spares later methods reading the truths again."""
        # A survey wants an item with a prediction first.
        names = entries.items.names if saved else ()
        first = next((position for position, name in enumerate(names) if saved.get(name) is not None), 0)
        swapped = {0: first, first: 0}
        reading, lenient = reading_of(options), options.get("missing") == "worst"

        def job(entry: Entry, with_prediction: bool) -> Job[ItemSummary]:
            source = saved.get(entry.item.name) if with_prediction else None
            if source is None and (known := known_truths.get(entry.position)):
                return known
            summary = yield from self._summarise(entry, source, reading, lenient, metrics)
            known_truths[entry.position] = ItemSummary(summary.truth, None)
            return summary

        def inspect(indices: Sequence[int], with_predictions: bool) -> Iterable[ItemSummary]:
            jobs = (job(entries.at(swapped.get(index, index)), with_predictions) for index in indices)
            return tracked(self.runner.in_order(jobs), len(indices), "Reading masks", self.progress)

        return Survey(len(entries), inspect)

    def _summarise(
        self, entry: Entry, source: Source | None, reading: Protocol, lenient: bool, metrics: Sequence[Bound[Metric]]
    ) -> Job[ItemSummary]:
        try:
            if self.cache:
                truths, masks = (yield from self.cache.truths(entry)), (yield from self.cache.source(entry, "", source))
                key = digest("summary", truths, masks, reading, lenient, entry.item.name)
                if stored := self.cache.get("facts", key):
                    return ItemSummary(*(fields and MaskSummary(**fields) for fields in stored))
            task = Task(steps.summarise, (entry, source, reading, lenient))
            found: ItemSummary = yield from self._large_items.run(task, entry, source, Purpose(metrics))
        except UnreadableBlocksError:
            if not lenient or source is None:
                raise
            return (yield from self._summarise(entry, None, reading, lenient, metrics))
        except TaskFailed as error:
            raise InputError(f"Cannot read the masks of {entry.item.name}: {error}") from None
        if self.cache:
            self.cache.put("facts", [(key, [summary and vars(summary) for summary in found], [])])
        return found


def _with_canvas(saved: Mapping[str, Source | None], options: Mapping[str, Any], item: Item) -> Item:
    return with_canvas(item, saved.get(item.name), options)


def _check_images(items: ItemTable) -> None:
    if any(item.image is None for item in items.examples):
        without_image = abbreviate(item.name for item in items if item.image is None)
        raise InputError(f"The data set has no image for {without_image}. Only saved masks can be scored without.")


def _with_own_options(method: Method, common: ScoringConfig) -> PlannedMethod:
    """Plan a method that has yet to run. It is scored as all others are, except for its own options."""
    if not method.options:
        return PlannedMethod(method, common, {})
    protocol = replace(common.protocol, **method.options)
    return PlannedMethod(method, replace(common, protocol=protocol, given=common.given.union(method.options)), {})


def _protocol_for(listing: Listing, metrics: Sequence[Bound[Metric]]) -> Mapping[str, Any]:
    """Return a listing's protocol, with the first of its tasks that suits all the metrics."""
    for task in (listing.protocol.get("task"), *listing.other_tasks):
        if task and all(task in bound.plugin.tasks for bound in metrics):
            return {**listing.protocol, "task": task}
    return listing.protocol


def _has_absolute_paths(item: Item) -> bool:
    return all(path.is_absolute() for path in files_behind((item.image, *item.truths)))


def _normalised(item: Item) -> Item:
    """Workers have a folder of their own, so paths are made absolute. A lone truth needs no list. Facts are text."""

    def source(value: Any) -> Any:
        value = Path(value) if isinstance(value, str) else value
        return value.absolute() if isinstance(value, Path) else value

    truths = item.truths if isinstance(item.truths, list | tuple) else [item.truths]
    facts = {str(fact): str(value) for fact, value in (item.facts or {}).items() if value is not None}
    return replace(item, name=str(item.name), image=source(item.image), truths=list(map(source, truths)), facts=facts)
