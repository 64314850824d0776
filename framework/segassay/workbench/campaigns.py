"""A campaign's output folder, and what a request may name in it.

Its files may lie anywhere, so a request names an item, and only run.json names a file.
"""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from segassay.io import finding
from segassay.io.colour import ImageRange
from segassay.registry.registry import Registry
from segassay.results.dataset_results import DatasetResults
from segassay.results.files import RESULTS
from segassay.results.method_results import MethodResults
from segassay.results.runs import Run, read_run
from segassay.workbench.allowed_paths import is_campaign
from segassay.workbench.editable import can_write
from segassay_api import ClassKey, InputError

_Entry = TypeVar("_Entry")


def open_run(folder: Path) -> Run:
    """The run in a folder. It is read again once it has been written again."""
    if not is_campaign(folder):
        raise InputError(f"{folder.name} holds no results.json and run.json. Open a campaign's output folder.")
    return _read(folder, (folder / RESULTS).stat().st_mtime_ns)


def open_dataset(folder: Path, name: str) -> DatasetResults:
    """One data set of a run."""
    return _entry(open_run(folder).datasets, name, "data set")


def find_method(dataset: DatasetResults, label: str) -> MethodResults:
    """A variant or a baseline by the name that the screens show, such as `srm q=32`."""
    return _entry({method.full_label: method for method in (*dataset.variants, *dataset.baselines)}, label, "method")


def find_class(method: MethodResults, result: str, text: str | None) -> ClassKey | None:
    """Check that a method has a result, and return the key of the class that `text` names in it."""
    _entry(method.results, result, "result")
    return None if text is None else _entry({str(key): key for key in method.classes.get(result, {})}, text, "class")


def result_of(dataset: DatasetResults, method: MethodResults, result: str) -> str:
    """A method's counterpart of another's result: for `boundary_f`, a hierarchy has `boundary_f.ods`."""
    metric = dataset.metric_of.get(result, result)
    if result in method.results or metric not in method.metrics:
        return result
    return method.result_of(metric)


def image_of(dataset: DatasetResults, item: str) -> Path | None:
    """An item's photograph, if it is a file."""
    _entry(dataset.inputs, item, "item")
    return dataset.files(item).image


def image_range_of(dataset: DatasetResults) -> ImageRange | None:
    """The range from which the run scaled its images to 8 bits, if it scaled any."""
    stored = dataset.variants[0].protocol.get("image_range")
    return (stored[0], stored[1]) if stored else None


def own_masks(dataset: DatasetResults, item: str) -> list[Path]:
    """The masks that the user brought: the truths, and the predictions that other programs saved."""
    _entry(dataset.inputs, item, "item")
    saved = (dataset.prediction(method, item) for method in dataset.variants if method.saved)
    paths = dict.fromkeys([*dataset.files(item).truths, *filter(None, saved)])
    return [path for path in paths if not finding.is_pattern(path)]  # A mask in several files cannot be corrected.


def correctable_masks(registry: Registry, dataset: DatasetResults, item: str) -> list[Path]:
    """Those of a flat item's own masks that can be drawn on. That takes its image, and a format that can be written."""
    if image_of(dataset, item) is None:
        return []
    return [path for path in own_masks(dataset, item) if can_write(registry, path)]


@lru_cache(maxsize=2)
def _read(folder: Path, written: int) -> Run:
    return read_run(folder)


def _entry(known: Mapping[str, _Entry], name: str, kind: str) -> _Entry:
    if name not in known:
        raise InputError(f"This campaign has no {kind} {name!r}.")
    return known[name]
