"""From saved results back to the masks that were scored, for the report and the workbench alike."""

import math
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from segassay.io import finding
from segassay.io.drawings import with_canvas
from segassay.io.pairing import list_masks, pair_predictions
from segassay.io.parts import parts_by_pattern, source_record
from segassay.io.saved_passes import SavedPasses
from segassay.pipeline.planning import list_items
from segassay.protocol.options import stored_protocol
from segassay.registry.binding import Bound, Kind, bind_spec
from segassay.registry.registry import Registry
from segassay.results.dataset_results import DatasetResults
from segassay.results.files import RESULTS
from segassay.results.method_results import MethodResults
from segassay.scoring.items import LoadedItem
from segassay.visuals.focus import Focus
from segassay.visuals.scored import ScoredImage, ScoredItem
from segassay.visuals.scored_large import in_places_if_large
from segassay.visuals.scored_video import ScoredVideo
from segassay_api import ClassKey, Dataset, InputError, Item, Listing, Metric, Source, is_hidden
from segassay_api.pairing import merge_annotators

_ROUNDING = 1e-6


class RunInputs:
    """The items and predictions of one data set of a run.

    Most are files that run.json names. Where a data set gives functions, as COCO and Cityscapes do, it is listed again.
    """

    def __init__(self, registry: Registry, dataset: DatasetResults, may_call: Callable[[Metric], bool] | None = None):
        """`may_call` says which metrics may run in this process. By default all may."""
        self._registry, self.dataset, self._may_call = registry, dataset, may_call
        self._parts: dict[MethodResults | None, Mapping[str | None, Source]] = {}
        self._saved: dict[MethodResults, Mapping[str, Source | None]] = {}

    def load(self, item: str) -> LoadedItem:
        """An item by its name in the results. Nothing is read yet."""
        listed, method = self._item(item), next((each for each in self.dataset.methods if item in each.items), None)
        if method is not None:
            prediction = None
            with suppress(InputError):
                prediction = self.prediction(method, item)
            listed = with_canvas(listed, prediction, method.protocol)
        return LoadedItem(self._registry, listed)

    def _item(self, item: str) -> Item:
        entry, files = self.dataset.inputs.get(item), self.dataset.files(item)
        if entry is None:
            raise InputError(f"The run names no files for {item}.")
        if entry.get("needs_listing") or len(files.truths) < len(entry["truths"]):
            listed = self._listed.get(self.dataset.without_seed(item))
            if listed is None:
                raise InputError(f"The data set no longer lists {item}.")
            return replace(listed, image=files.image) if files.image else listed
        truths = [self._with_its_classes(path, None) for path in files.truths]
        return Item(item, files.image, truths)

    def prediction(self, method: MethodResults, item: str) -> Source | None:
        """A method's prediction. None stands for one in which nothing was found."""
        if path := self.dataset.prediction(method, item):
            return self._with_its_classes(path, method)
        if item in method.failures:
            raise InputError(method.failures[item])
        if not method.saved:
            raise InputError("The run kept no prediction for this item. To keep them, set keep_predictions = true.")
        if method not in self._saved:
            self._saved[method] = self._pair_again(method)
        if self.dataset.without_seed(item) not in self._saved[method]:
            raise InputError(f"The predictions of {method.name} no longer hold {item}.")
        return self._saved[method][self.dataset.without_seed(item)]

    def scored(self, loaded: LoadedItem, source: Source | None, method: MethodResults, focus: Focus) -> ScoredItem:
        """An item and a prediction under the protocol by which that method was scored."""
        protocol = stored_protocol(method.protocol)
        if protocol.task == "video":
            return ScoredVideo(self._registry, loaded, source, protocol, focus)
        scored = ScoredImage(self._registry, loaded, source, protocol, focus)
        return in_places_if_large(scored, SavedPasses(self.dataset.folder))

    def focus(
        self, method: MethodResults, item: str, result: str, label: ClassKey | None = None, annotator: int = 0
    ) -> Focus:
        """What a method's result, such as `davis_j.recall`, says about one item."""
        costed_in = (method.document.get("error_kinds") or {}).get("score")
        if result not in method.results:
            return Focus(label=label, annotator=annotator, costed_in=costed_in)
        text = method.results[result].metric
        details = method.details.get(text, {})
        level = details.get("item_thresholds", {}).get(item)
        if method.metrics[text].unit == "clicks":  # Its value is the level.
            level = method.items[item].get(result)
        part = result.removeprefix(text).removeprefix(".") or None
        own_details = details.get("items", {}).get(item, {})
        return Focus(self._metric(text), part, label, annotator, level, own_details, costed_in)

    def has_changed(self, scored: ScoredItem, method: MethodResults, item: str, result: str) -> bool:
        """Whether the truths or the prediction are no longer those that were scored.

        A newer file or a moved project is only a reason to look, since copying makes all files look new. The score
        decides, if it can be computed again.
        """
        paths = [
            Path(path) for source in (*scored.loaded.item.truths, scored.source) if (path := source_record(source))
        ]
        written = (self.dataset.folder / RESULTS).stat().st_mtime_ns
        newer = any(written < _last_written(path) <= time.time_ns() for path in paths)
        moved, then = self.dataset.origin.has_moved, method.items[item].get(result)
        if not newer and not moved:
            return False
        now = replace(scored, focus=replace(scored.focus, label=None)).score()
        if then is None or math.isnan(now):
            return not moved
        return not math.isclose(now, then, rel_tol=_ROUNDING, abs_tol=_ROUNDING)

    def _with_its_classes(self, path: Path, method: MethodResults | None) -> Source:
        """A mask with a file for each class numbers its classes together with the others of its side.

        That side is a method's predictions, or without `method` the truths.
        """
        if "{class}" not in str(path):
            return path
        if method not in self._parts:
            dataset = self.dataset
            if method:
                paths = [dataset.prediction(method, item) for item in method.predictions]
            else:
                paths = [truth for item in dataset.inputs for truth in dataset.files(item).truths]
            patterns = {str(number): each for number, each in enumerate(paths) if each and "{class}" in str(each)}
            found = parts_by_pattern(self._registry, patterns)
            self._parts[method] = {source_record(parts): parts for sources in found.values() for parts in sources}
        return self._parts[method].get(source_record(path), path)

    def _metric(self, text: str) -> Bound[Metric] | None:
        """None if its plugin is not at hand. Pictures then follow the task alone."""
        try:
            bound = self._bind(Metric, text, {})
        except InputError:
            return None
        return bound if self._may_call is None or self._may_call(bound.plugin) else None

    @cached_property
    def _base(self) -> Path:
        """The campaign's folder at the time. 0.2.0 did not record it, but the run's folder is usually inside it."""
        origin = self.dataset.origin
        return Path(origin.base) if origin.base else origin.folder.absolute().parent

    @cached_property
    def _listed(self) -> dict[str, Item]:
        return {item.name: item for item in self._listing().items}

    def _listing(self) -> Listing:
        table, origin = self.dataset.table, self.dataset.origin
        if not table:
            if not origin.truths:
                raise InputError("The truths were not given as files, and the run did not keep them.")
            annotators = [list_masks(self._registry, origin.locate(truth)) for truth in origin.truths]
            if len(annotators) == 1:
                return annotators[0]
            truths = merge_annotators({item.name: item.truths for item in each.items} for each in annotators)
            return Listing([Item(name, truths=sources) for name, sources in truths.items()])
        name = str(table["name"])
        if name.partition(":")[0] not in [dataset.name for dataset in self._registry.all(Dataset)]:
            raise InputError(f"The data set {name} comes from a plugin. Give that plugin's file with --plugin.")
        known = self._registry.get(Dataset, name.partition(":")[0]).parameters
        settings = {key: value for key, value in table.items() if key in known}
        return list_items(self._bind(Dataset, name, settings))

    def _bind(self, kind: type[Kind], spec: str, settings: Mapping[str, object]) -> Bound[Kind]:
        """A plugin as the run bound it, with the files among its settings where they are now."""
        bound = bind_spec(self._registry, kind, spec, settings, self._base)
        moved = {key: self._located(value) for key, value in bound.values.items() if isinstance(value, Path)}
        return replace(bound, values={**bound.values, **moved})

    def _located(self, path: Path) -> Path:
        return self.dataset.origin.locate(os.path.normpath(path))

    def _pair_again(self, method: MethodResults) -> Mapping[str, Source | None]:
        written = str(method.parameters["predictions"]).replace("{dataset}", self.dataset.name)
        location = self._located(self._base / written)
        if not location.exists():
            raise InputError(f"The predictions were given as arrays, or have gone: {location} does not exist.")
        if not self.dataset.table and not self.dataset.origin.truths:  # Scored without a truth.
            return {item.name: item.truths[0] for item in list_masks(self._registry, location).items}
        scored = {self.dataset.without_seed(item) for item in method.items}
        items = [each for each in self._listed.values() if each.name in scored]
        return pair_predictions(items, list_masks(self._registry, location, items=items), location, True)


def _last_written(path: Path) -> int:
    """A video's masks are a folder of files, and so are the parts of a pattern such as `case1/{class}.png`."""
    path = finding.root_of(path) if finding.is_pattern(path) else finding.holder_of(path)
    if finding.is_store(path):
        files = list(path.rglob("*"))
    else:
        files = [file for file in path.iterdir() if not is_hidden(file.name)] if path.is_dir() else [path]
    return max((file.stat().st_mtime_ns for file in files if file.exists()), default=0)
