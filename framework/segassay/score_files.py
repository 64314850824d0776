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
from segassay.files.pairing import list_masks
from segassay.notes import log
from segassay.pipeline.cache import Cache
from segassay.pipeline.digests import Digests
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.marking import Marking
from segassay.pipeline.methods import Saved
from segassay.pipeline.planning import Planner
from segassay.pipeline.progress import Progress
from segassay.pipeline.provenance import dataset_record, run_record
from segassay.pipeline.store import Store
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.result_files import ensure_report, save_results
from segassay.scoring.arrays import as_truth
from segassay.scoring.scores import Scores
from segassay.scoring.task_choice import is_video
from segassay_api import InputError, Item, Listing, Metric
from segassay_api.pairing import merge_annotators, pair_by_name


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
    truth = truth[0] if isinstance(truth, list | tuple) and len(truth) == 1 and _is_path(truth[0]) else truth
    both_paths = _is_path(pred) and _is_path(truth)
    if "task" not in options and both_paths and all(finding.holds_sequences(Path(side)) for side in (pred, truth)):
        log.warning("The task is video: each sub-folder holds numbered frames.")
        options = {**options, "task": "video"}
    listing, saved = (_videos if is_video(options, metrics) else _stills)(registry, pred, truth, images)
    method = Saved(Path(pred) if _is_path(pred) else Path("the predictions"))
    with ExitStack() as stack:
        # One pair is scored sooner than a worker starts, but only a worker can survive an untried plugin.
        inline = len(listing.items) == 1 and not registry.extras
        tried = registry.are_built_in(bound.plugin for bound in metrics)
        runner = stack.enter_context(Runner(registry, jobs, inline=inline, head_start=tried))
        store = stack.enter_context(closing(Store(Path(output).absolute()))) if output else None
        cache = Cache(store, Digests(registry, Path.cwd(), store.folder)) if store else None
        plan = Planner(registry, runner, cache, progress).plan(listing, [(method, saved)], options, metrics)
        evaluation = Evaluation(plan, runner, Marking(cache, None), progress=progress)
        (scores,), _ = evaluation.run()
        if cache:
            names = {("predictions", ""): method}
            run = run_record({"": dataset_record(plan, names, evaluation.costs, cache)}, names)
            save_results(cache.store.folder, scores.document(), run)
            ensure_report(cache.store.folder, scores)
        return scores


def _stills(registry: Registry, pred: Any, truth: Any, images: Any) -> tuple[Listing, Listing]:
    saved = _masks(registry, pred)
    listing = _unlabelled(saved) if truth is None else _truths(registry, truth)
    if _is_single(pred, saved) and _is_single(truth, listing):
        listing, saved = _as_one(listing, saved, (listing if _is_path(truth) else saved).items[0].name)
    return listing if images is None else _with_images(registry, listing, images), saved


def _videos(registry: Registry, pred: Any, truth: Any, images: Any) -> tuple[Listing, Listing]:
    if not all(side is None or _is_path(side) for side in (pred, truth, images)):
        raise InputError("For video, give one folder of predictions and one of truths, with a sub-folder for each.")
    saved = list_masks(registry, Path(pred), video=True)
    listing = _unlabelled(saved) if truth is None else list_masks(registry, Path(truth), video=True)
    alone = truth is None or listing.items[0].truths == [Path(truth)]
    if alone and len(saved.items) == 1:
        listing, saved = _as_one(listing, saved, listing.items[0].name)
    if images is not None:
        found, names = (
            finding.find_sequences(Path(images), coding.suffixes(registry, "video")),
            [i.name for i in listing.items],
        )
        paired = (
            dict(zip(names, found, strict=True))
            if len(names) == len(found) == 1
            else pair_by_name(names, found, "video", images)
        )
        listing = Listing([replace(item, image=found[paired[item.name]]) for item in listing.items])
    else:
        folders = {each.name: each.truths[0] for each in saved.items}
        listing = replace(listing, items=[_with_own_video(item, folders.get(item.name)) for item in listing.items])
    return listing, saved


def _with_own_video(item: Item, folder: object) -> Item:
    """A sequence from `segment` names the video that it came from."""
    from segassay.video.index import read_index

    if isinstance(folder, Path) and folder.is_dir() and (index := read_index(folder)):
        source = folder.resolve() / index.source
        return replace(item, image=source) if source.exists() else item
    return item


def _unlabelled(saved: Listing) -> Listing:
    return Listing([Item(item.name) for item in saved.items])


def _as_one(listing: Listing, saved: Listing, name: str) -> tuple[Listing, Listing]:
    """Two things that the user has put side by side are a pair, whatever their names."""
    return Listing([replace(listing.items[0], name=name)]), Listing([replace(saved.items[0], name=name)])


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_single(source: Any, listing: Listing) -> bool:
    """Whether it is an array or the file of one mask, for each annotator, and so has no name that matters."""
    given = {Path(each) for each in (source if isinstance(source, list | tuple) else [source]) if _is_path(each)}
    return len(listing.items) == 1 and given <= {each for each in listing.items[0].truths if isinstance(each, Path)}


def _masks(registry: Registry, source: Any) -> Listing:
    if _is_path(source):
        return list_masks(registry, Path(source))
    return Listing([Item("0", truths=[coding.as_segmentation(source)])])


def _truths(registry: Registry, truth: Any) -> Listing:
    if _is_path(truth):
        return _masks(registry, truth)
    if not isinstance(truth, list | tuple) or not any(map(_is_path, truth)):
        return _masks(registry, as_truth(truth))
    listings = [_masks(registry, each) for each in truth]
    first, single = listings[0].items[0].name, all(map(_is_single, truth, listings))
    sources = merge_annotators(
        {first if single else item.name: item.truths for item in each.items} for each in listings
    )
    return Listing([Item(name, truths=each) for name, each in sources.items()])


def _with_images(registry: Registry, listing: Listing, images: Any) -> Listing:
    items = listing.items
    if not _is_path(images) or Path(images).is_file():
        if len(items) > 1:
            raise InputError(f"There are {len(items)} items but one image. Give the folder of images (--images).")
        return replace(
            listing, items=[replace(items[0], image=Path(images) if _is_path(images) else np.asarray(images))]
        )
    found = coding.find(registry, Path(images), "image")
    names = pair_by_name([item.name for item in items], found, "image", images)
    return replace(listing, items=[replace(item, image=found[names[item.name]][0]) for item in items])
