"""Scoring files and folders: the pipeline with saved masks in place of a segmenter."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from segassay.io import Location, codecs, finding
from segassay.io.pairing import list_masks, list_sequences, list_trees
from segassay.io.subfolders import Tree, find_in, folders_of, within
from segassay.messages import log
from segassay.pipeline.cache import Cache
from segassay.pipeline.digests import Digests
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.freshness import Freshness
from segassay.pipeline.methods import Saved
from segassay.pipeline.planning import Planner
from segassay.pipeline.provenance import dataset_record, origin_record, run_record
from segassay.pipeline.score_stage import ScoreStage
from segassay.pipeline.store import Store
from segassay.progress import Progress
from segassay.protocol.task_choice import is_video
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.results.files import save_results
from segassay.results.scores import Scores
from segassay.scoring.arrays import as_truth
from segassay.workers.runner import Runner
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
    output: Location | None,
    progress: Progress | None,
) -> Scores:
    truth = truth[0] if isinstance(truth, list | tuple) and len(truth) == 1 and _is_path(truth[0]) else truth
    masks = [pred, *(truth if isinstance(truth, list | tuple) else [] if truth is None else [truth])]
    avoided = [finding.root_of(Path(each)).resolve() for each in (*masks, images, output) if _is_path(each)]
    trees = [Tree(registry, Path(each), avoided) for each in masks] if all(map(_is_path, masks)) else []
    if "task" not in options and len(trees) == 2 and _are_sequences(*trees):
        log.warning("The task is video: each sub-folder holds numbered frames.")
        options = {**options, "task": "video"}
    listing, saved = (_videos if is_video(options, metrics) else _stills)(registry, pred, truth, images, trees)
    method = Saved(Path(pred) if _is_path(pred) else Path("the predictions"))
    with ExitStack() as stack:
        # A few pairs are scored sooner than a worker starts, but only a worker can survive an untried plugin.
        tried = registry.are_built_in(bound.plugin for bound in metrics)
        runner = stack.enter_context(Runner(registry, jobs, head_start=tried, items=len(listing.items)))
        store = stack.enter_context(closing(Store(Path(output).absolute()))) if output else None
        if store:
            store.check_results("score")
        cache = Cache(store, Freshness(Digests(registry, Path.cwd(), store.folder))) if store else None
        plan = Planner(registry, runner, cache, progress).plan(listing, [(method, saved)], options, metrics)
        if cache:
            stack.enter_context(closing(cache.freshness)).surroundings.ignore(plan.sources())
        evaluation = Evaluation(plan, runner, ScoreStage(cache, None), progress=progress)
        (scores,), _ = evaluation.run()
        if cache:
            from segassay.report import ensure_report

            names = {("predictions", ""): method}
            origin = origin_record(cache.store.folder, Path.cwd(), masks[1:])
            run = run_record({"": dataset_record(plan, names, evaluation.costs, cache)}, names, origin)
            save_results(cache.store.folder, scores.document(), run)
            ensure_report(cache.store.folder, scores, registry)
        return scores


def _are_sequences(pred: Tree, truth: Tree) -> bool:
    if not (pred.location.is_dir() and truth.location.is_dir()) or pred.stills:
        return False
    return pred.clips == pred.folders != [] or all(finding.holds_sequences(side.location) for side in (pred, truth))


def _stills(registry: Registry, pred: Any, truth: Any, images: Any, trees: Sequence[Tree]) -> tuple[Listing, Listing]:
    if trees:
        saved, *truths = list_trees(trees)
    else:
        saved, truths = _masks(registry, pred), _truths(registry, truth)
    listing = _merged(truth, truths) if truths else _unlabelled(saved)
    listing = _with_suffixed_names(registry, listing, saved)
    if _is_single(pred, saved) and _is_single(truth, listing):
        listing, saved = _as_one(listing, saved, (listing if _is_path(truth) else saved).items[0].name)
    return listing if images is None else _with_images(registry, listing, images), saved


def _videos(registry: Registry, pred: Any, truth: Any, images: Any, trees: Sequence[Tree]) -> tuple[Listing, Listing]:
    if not all(side is None or _is_path(side) for side in (pred, truth, images)):
        raise InputError("For video, give one folder of predictions and one of truths, with a sub-folder for each.")
    saved, *truths = (list_sequences(tree, trees[0]) for tree in trees)
    listing = _with_suffixed_names(registry, truths[0], saved) if truths else _unlabelled(saved)
    alone = truth is None or listing.items[0].truths == [Path(truth)]
    if alone and len(saved.items) == 1:
        listing, saved = _as_one(listing, saved, listing.items[0].name)
    if images is not None:
        names, suffixes = [item.name for item in listing.items], codecs.suffixes(registry, "video")
        found = {
            f"{folder}/{name}".removeprefix("/"): path
            for folder in folders_of(names)
            for name, path in finding.find_sequences(within(Path(images), folder), suffixes).items()
        }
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
    from segassay.io.video.index import read_index

    if isinstance(folder, Path) and folder.is_dir() and (index := read_index(folder)):
        source = folder.resolve() / index.source
        return replace(item, image=source) if source.exists() else item
    return item


def _unlabelled(saved: Listing) -> Listing:
    return Listing([Item(item.name) for item in saved.items])


def _with_suffixed_names(registry: Registry, listing: Listing, saved: Listing) -> Listing:
    """`segment` keeps the suffix of an input that shares its name, as in `clip.jpg.png`. Its truth need not."""
    suffixes = codecs.suffixes(registry, "image") | codecs.suffixes(registry, "video")
    split = (item.name.rpartition(".") for item in saved.items)
    longer = {stem: f"{stem}.{suffix}" for stem, _, suffix in split if f".{suffix.lower()}" in suffixes}
    items = [
        replace(item, aliases=(*item.aliases, longer[item.name])) if item.name in longer else item
        for item in listing.items
    ]
    return replace(listing, items=items)


def _as_one(listing: Listing, saved: Listing, name: str) -> tuple[Listing, Listing]:
    """Two things that the user has put side by side are a pair, whatever their names."""
    return Listing([replace(listing.items[0], name=name)]), Listing([replace(saved.items[0], name=name)])


def _is_path(value: object) -> TypeGuard[Location]:
    return isinstance(value, str | os.PathLike)


def _is_single(source: Any, listing: Listing) -> bool:
    """Whether it is an array or the file of one mask, for each annotator, and so has no name that matters."""
    given = {Path(each) for each in (source if isinstance(source, list | tuple) else [source]) if _is_path(each)}
    return len(listing.items) == 1 and given <= {each for each in listing.items[0].truths if isinstance(each, Path)}


def _masks(registry: Registry, source: Any) -> Listing:
    if _is_path(source):
        return list_masks(registry, Path(source))
    return Listing([Item("0", truths=[codecs.as_segmentation(source)])])


def _truths(registry: Registry, truth: Any) -> list[Listing]:
    if isinstance(truth, list | tuple) and any(map(_is_path, truth)):
        return [_masks(registry, each) for each in truth]
    return [] if truth is None else [_masks(registry, truth if _is_path(truth) else as_truth(truth))]


def _merged(truth: Any, listings: Sequence[Listing]) -> Listing:
    """The listings of several annotators as one."""
    if len(listings) == 1:
        return listings[0]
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
    # Where masks have kept the suffixes of their photographs, a name may have several files.
    whole = {item.name: [path] for item in items if os.path.isfile(path := Path(images, item.name))}
    location, taken = Path(images, "{name}*" if whole else ""), {path for (path,) in whole.values()}
    found = find_in(registry, location, folders_of(item.name for item in items), "image")
    found = {name: paths for name, paths in found.items() if taken.isdisjoint(paths)} | whole
    names = pair_by_name([item.name for item in items], found, "image", images)
    return replace(listing, items=[replace(item, image=found[names[item.name]][0]) for item in items])
