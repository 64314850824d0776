"""Segmenting without scoring: one image in this process, or many files on workers."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segassay.execution.runner import Runner
from segassay.execution.tasks import Job, TaskFailed
from segassay.execution.workspace import Workspace
from segassay.files import coding, finding
from segassay.pipeline import steps
from segassay.pipeline.entries import Entry
from segassay.pipeline.methods import Computed, Conditions
from segassay.pipeline.planning import entries_of
from segassay.pipeline.predictions import Setups
from segassay.pipeline.progress import Progress, tracked
from segassay.pipeline.segmenting import load_model, segment_pixels
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.registry import Extra, Registry, load_registry
from segassay_api import InputError, Item, Mask, Segmenter, as_labels
from segassay_api.errors import some
from segassay_api.pairing import pair_by_name

Location = str | os.PathLike[str]
_last_model: dict[object, Any] = {}


@dataclass(frozen=True)
class Segmented:
    """What `segment_files` did, by item name."""

    written: dict[str, Path] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def segment(
    image: ArrayLike | Location,
    segmenter: str | Segmenter = "srm",
    /,
    *,
    hierarchy: bool = False,
    scribbles: ArrayLike | Location | None = None,
    plugins: Iterable[Extra] = (),
    **parameters: Any,
) -> Any:
    """Segment one image, given as an array or a file, and return its labels.

    Args:
        segmenter: A spec such as "srm" or "srm:q=64", or a decorated function.
        hierarchy: Return the whole `Hierarchy`, from a segmenter that builds one.
        scribbles: For an interactive segmenter: labels where the user drew, 0 elsewhere.
        parameters: The segmenter's own.
    """
    registry, bound = _bind(segmenter, parameters, plugins)
    if isinstance(image, str | os.PathLike):
        image = coding.read(registry, Path(image), "image")
    if isinstance(scribbles, str | os.PathLike):
        scribbles = _scribbles(registry, Path(scribbles))
    marks = None if scribbles is None else as_labels(scribbles, "The scribbles")
    result = segment_pixels(bound, _model(bound), np.asarray(image), hierarchy, marks)
    return result.labels if isinstance(result, Mask) else result


def segment_files(
    inputs: Iterable[Location] | Location,
    segmenter: str | Segmenter,
    output: Location,
    *,
    parameters: Mapping[str, Any] | None = None,
    hierarchy: bool = False,
    scribbles: Location | None = None,
    views: Sequence[str] = (),
    timeout: float | None = None,
    plugins: Iterable[Extra] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Segmented:
    """Segment files, folders or patterns, and write `output/NAME.png` for each. A failure costs only its own file."""
    registry, bound = _bind(segmenter, parameters or {}, plugins)
    images = _images(registry, [inputs] if isinstance(inputs, str | os.PathLike) else inputs)
    if bound.plugin.interactive != (scribbles is not None):
        raise InputError(f"{bound.plugin.name} {'needs' if scribbles is None else 'takes no'} scribbles (--scribbles).")
    marks = _paired_scribbles(registry, Path(scribbles), list(images)) if scribbles else {}
    folder, method, setups = Path(output), Computed(bound, levels=hierarchy), Setups()
    if not hierarchy:
        _refuse_overwriting(registry, [folder / f"{name}.png" for name in images])
    done = Segmented()

    def job(entry: Entry) -> Job[None]:
        name = entry.item.name
        try:
            arguments = entry, method, timeout, marks.get(name), folder / name, views
            done.written[name] = yield setups.task(method, _segment_file, *arguments)
        except (TaskFailed, InputError) as error:
            if isinstance(error, InputError) and len(images) == 1:
                raise
            done.failures[name] = str(error)

    entries = entries_of([Item(name, path) for name, path in images.items()])
    inline = len(entries) == 1 and timeout is None and not registry.extras
    with Runner(registry, jobs, inline=inline) as runner:
        for _ in tracked(runner.run(map(job, entries)), len(entries), "Segmenting", progress):
            pass
    return Segmented(*({name: found[name] for name in images if name in found} for found in vars(done).values()))


def _segment_file(
    workspace: Workspace,
    entry: Entry,
    method: Computed,
    timeout: float | None,
    scribbles: Path | None,
    stem: Path,
    views: Sequence[str],
) -> Path:
    marks = scribbles and _scribbles(workspace.registry, scribbles)
    predicted, _ = steps.predict(workspace, entry, method, Conditions(timeout, scribbles=marks), stem)
    return predicted.path


def _bind(
    segmenter: str | Segmenter, parameters: Mapping[str, Any], plugins: Iterable[Extra]
) -> tuple[Registry, Bound[Segmenter]]:
    registry = load_registry(plugins, [segmenter] if isinstance(segmenter, Segmenter) else [])
    return registry, bind_spec(registry, Segmenter, segmenter, parameters)


def _model(bound: Bound[Segmenter]) -> Any:
    """Keeps the last model, so that a loop over images loads it once, but again after its files change."""
    if not bound.plugin.setup:
        return None
    files = [value for value in bound.values.values() if isinstance(value, str | Path) and os.path.isfile(value)]
    key = bound.plugin, repr(bound.values), *((os.stat(file).st_mtime_ns, os.stat(file).st_size) for file in files)
    if key not in _last_model:
        _last_model.clear()
        _last_model[key] = load_model(bound)
    return _last_model[key]


def _images(registry: Registry, inputs: Iterable[Location]) -> dict[str, Path]:
    found: dict[str, list[Path]] = defaultdict(list)
    for location in inputs:
        for name, paths in finding.find(Path(location), coding.suffixes(registry, "image")).items():
            found[name] += [path for path in paths if path not in found[name]]
    for name, paths in found.items():
        if len(paths) > 1:
            raise InputError(f"{some(paths)} would all be written to {name}.png. Segment them into separate folders.")
    return {name: paths[0] for name, paths in found.items()}


def _paired_scribbles(registry: Registry, location: Path, names: Sequence[str]) -> dict[str, Path]:
    if location.is_file() and len(names) == 1:
        return {names[0]: location}
    found = finding.find(location, coding.suffixes(registry, "labels"))
    return {name: found[other][0] for name, other in pair_by_name(names, found, "scribble file", location).items()}


def _scribbles(registry: Registry, path: Path) -> Any:
    found = coding.read_segmentation(registry, path)
    if not isinstance(found, Mask) or found.lossy:
        raise InputError(f"{path} is no single exact label map. Save scribbles as PNG, with 0 where nothing is drawn.")
    return as_labels(found.labels, path)


def _refuse_overwriting(registry: Registry, targets: Iterable[Path]) -> None:
    """Our own earlier output may be replaced; a photograph or somebody's truth may not."""
    for target in targets:
        if target.exists():
            try:
                ours = "segmenter" in getattr(coding.read_segmentation(registry, target), "provenance", ())
            except InputError:
                ours = False
            if not ours:
                raise InputError(f"{target} exists and was not written by `segment`. Choose another output folder.")
