"""Finding the one range of values from which all of a run's images are scaled to 8 bits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from segassay.hashing import digest
from segassay.io import codecs
from segassay.io.colour import Extent, extent_of, range_of_run
from segassay.io.extents import may_need_scaling
from segassay.pipeline.methods import Computed, Method
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.scoring.items import LoadedItem
from segassay.workers.runner import Runner
from segassay.workers.tasks import Job, Task, TaskFailed
from segassay.workers.workspace import Workspace
from segassay_api import InputError, Item, Metric, Source

if TYPE_CHECKING:
    from segassay.pipeline.cache import Cache


def with_image_range(
    options: Mapping[str, Any],
    images: Iterable[Source | None],
    methods: Iterable[Method],
    metrics: Iterable[Bound[Metric]],
    registry: Registry,
    runner: Runner,
    cache: Cache | None = None,
) -> Mapping[str, Any]:
    """Add the option `image_range`, if it is not given and a segmenter or a metric gets images that need scaling."""
    is_segmented = any(isinstance(method, Computed) and not method.segmenter.plugin.raw for method in methods)
    if options.get("image_range") or not (is_segmented or any("image" in bound.plugin.needs for bound in metrics)):
        return options
    found = range_of_run(runner.run(_extent(image, cache) for image in _candidates(registry, images)))
    return {**options, "image_range": found} if found else options


def _candidates(registry: Registry, images: Iterable[Source | None]) -> Iterator[Source]:
    """Yield the images and frames that may not have 8 bits. Any that cannot be read will fail in its own step."""
    for source in images:
        if not isinstance(source, Path):
            if source is not None:
                yield source
            continue
        files = [source]
        if not source.is_file():
            from segassay.io.video.numbering import frame_files

            with suppress(InputError):
                files = list(frame_files(source, codecs.suffixes(registry, "image")).values())
        yield from (file.absolute() for file in files if may_need_scaling(registry, file))


def _extent(image: Source, cache: Cache | None) -> Job[Extent | None]:
    key = None
    try:
        if cache and isinstance(image, Path):
            content, is_whole = yield from cache.digests.input_file(image, "image")
            key = digest("extent", content) if is_whole else None
        if cache and key and (stored := cache.get("facts", key)) is not None:
            return Extent(*stored) if stored else None
        extent: Extent | None = yield Task(_read_extent, (image,))
    except (InputError, TaskFailed):
        return None
    if cache and key:
        cache.put("facts", [(key, list(extent or ()), [])])
    return extent


def _read_extent(workspace: Workspace, image: Source) -> Extent | None:
    return extent_of(LoadedItem(workspace.registry, Item("", image)).pixels)
