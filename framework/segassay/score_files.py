"""Scoring files and folders: the pipeline with saved masks in place of a segmenter."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from segassay.execution.runner import Runner
from segassay.files import coding, finding
from segassay.files.pairing import list_masks, lists_items
from segassay.pipeline.cache import Cache
from segassay.pipeline.digests import Digests
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.marking import Marking
from segassay.pipeline.methods import Saved
from segassay.pipeline.planning import Planner
from segassay.pipeline.progress import Progress
from segassay.pipeline.store import Store
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.result_files import save_results
from segassay.scoring.arrays import as_truth
from segassay.scoring.scores import Scores
from segassay_api import InputError, Item, Listing, Metric
from segassay_api.pairing import pair_by_name


def score_files(
    registry: Registry,
    pred: Any,
    truth: Any,
    images: Any,
    metrics: Sequence[Bound[Metric]],
    options: Mapping[str, Any],
    jobs: int | None,
    output: str | os.PathLike[str] | None,
    progress: Progress | None,
) -> Scores:
    saved = _masks(registry, pred)
    if truth is None:
        listing = Listing([Item(item.name) for item in saved.items])
    else:
        listing = _truths(registry, truth)
        if _is_single(registry, pred) and _is_single(registry, truth):
            name = (listing if _is_path(truth) else saved).items[0].name
            listing, saved = (Listing([replace(side.items[0], name=name)]) for side in (listing, saved))
    if images is not None:
        listing = _with_images(registry, listing, images)
    method = Saved(Path(pred) if _is_path(pred) else Path("the predictions"))
    with ExitStack() as stack:
        # One pair is scored sooner than a worker starts, but only a worker can survive an untried plugin.
        runner = stack.enter_context(Runner(registry, jobs, inline=len(listing.items) == 1 and not registry.extras))
        store = stack.enter_context(closing(Store(Path(output).absolute()))) if output else None
        cache = store and Cache(store, Digests(registry, Path.cwd(), store.folder))
        plan = Planner(registry, runner, cache, progress).plan(listing, [(method, saved)], options, metrics)
        (scores,), _ = Evaluation(plan, runner, Marking(cache, None), progress=progress).run()
        if store:
            save_results(store, scores.to_dict())
        return scores


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_single(registry: Registry, source: Any) -> bool:
    if isinstance(source, list | tuple):
        return all(_is_single(registry, each) for each in source)
    return not _is_path(source) or (Path(source).is_file() and not lists_items(registry, Path(source)))


def _masks(registry: Registry, source: Any) -> Listing:
    if _is_path(source):
        return list_masks(registry, Path(source))
    return Listing([Item("0", truths=[coding.as_segmentation(source)])])


def _truths(registry: Registry, truth: Any) -> Listing:
    if _is_path(truth):
        return _masks(registry, truth)
    if not isinstance(truth, list | tuple) or not any(map(_is_path, truth)):
        return _masks(registry, as_truth(truth))
    listings, single = [_masks(registry, each) for each in truth], _is_single(registry, truth)
    sources: dict[str, list[Any]] = {}
    for listing in listings:
        for item in listing.items:
            sources.setdefault(listings[0].items[0].name if single else item.name, []).extend(item.truths)
    return listings[0] if len(listings) == 1 else Listing([Item(name, truths=each) for name, each in sources.items()])


def _with_images(registry: Registry, listing: Listing, images: Any) -> Listing:
    items = listing.items
    if _is_single(registry, images):
        if len(items) > 1:
            raise InputError(f"There are {len(items)} items but one image. Give the folder of images (--images).")
        return replace(
            listing, items=[replace(items[0], image=Path(images) if _is_path(images) else np.asarray(images))]
        )
    found = finding.find(Path(images), coding.suffixes(registry, "image"))
    names = pair_by_name([item.name for item in items], found, "image", images)
    return replace(listing, items=[replace(item, image=found[names[item.name]][0]) for item in items])
