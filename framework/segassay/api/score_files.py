"""Scoring files and folders: the pipeline with saved masks in place of a segmenter."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from segassay.io import Location, codecs, finding
from segassay.io.discovery import Kind
from segassay.io.expansion import refuse_expanded
from segassay.io.facts import with_facts
from segassay.io.listing import is_single, list_items, merged, with_images
from segassay.io.pairing import candidates
from segassay.io.parts import read_file_or_parts, source_record
from segassay.io.sides import Side
from segassay.io.truth_files import TruthFiles
from segassay.messages import log
from segassay.pipeline.evaluation import Evaluation
from segassay.pipeline.explaining import explained
from segassay.pipeline.methods import Saved
from segassay.pipeline.planning import Planner
from segassay.pipeline.score_stage import ScoreStage
from segassay.progress import Progress
from segassay.protocol.resolving import task_from_options
from segassay.registry.binding import Bound
from segassay.registry.registry import Registry
from segassay.results.files import save_results
from segassay.results.scores import Scores
from segassay.scoring.arrays import as_truth
from segassay.workers.runner import Runner
from segassay_api import InputError, Item, Listing, Mask, Metric

if TYPE_CHECKING:
    from segassay.pipeline.cache import Cache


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
    facts: Location | None = None,
    resample_by: str | None = None,
) -> Scores:
    """Do the work of `segassay.score` where a side is a path, or the results are to be kept."""
    truth = truth[0] if isinstance(truth, list | tuple) and len(truth) == 1 and _is_path(truth[0]) else truth
    if truth is not None and not any(map(_is_path, truth if isinstance(truth, list | tuple) else [truth])):
        truth = as_truth(truth)
    truths = [] if truth is None else [truth]
    if isinstance(truth, list | tuple):
        truths = list(truth)
    task = task_from_options(options, metrics)
    listing, saved = _listings(registry, pred, truths, images, task, output)
    listing = with_facts(listing, Path(facts) if facts else None, resample_by)
    if listing.protocol.get("task") == "video":
        options = {**options, "task": "video"}
    if options.get("task") == "instance" and "categories" not in options and _lack_categories(registry, listing, saved):
        log.warning("The predicted objects have no categories, so they are matched by overlap alone.")
        options = {**options, "categories": "ignore"}
    method = Saved(Path(pred) if _is_path(pred) else Path("the predictions"))
    with ExitStack() as stack:
        # A few pairs are scored sooner than a worker starts, but only a worker can survive an untried plugin.
        tried = registry.are_built_in(bound.plugin for bound in metrics)
        runner = stack.enter_context(Runner(registry, jobs, head_start=tried, items=len(listing.items)))
        cache = stack.enter_context(_opened_output(registry, Path(output).absolute())) if output else None
        if images is not None:
            from segassay.pipeline.image_ranges import with_image_range

            sources = (item.image for item in listing.items)
            options = with_image_range(options, sources, (), metrics, registry, runner, cache)
        plan = Planner(registry, runner, cache, progress).plan(listing, [(method, saved)], options, metrics)
        if cache:
            stack.enter_context(closing(cache.freshness)).surroundings.ignore(plan.sources())
            plan = explained(registry, plan)
        evaluation = Evaluation(plan, runner, ScoreStage(cache, None), progress=progress)
        if not evaluation.truth_files and len(truths) == 1 and _is_path(truths[0]) and os.path.isfile(truths[0]):
            evaluation.truth_files = TruthFiles([Item("", truths=[Path(truths[0])])])  # One file lists all, as COCO's.
        (scores,), _ = evaluation.run()
        if cache:
            _save(scores, evaluation, cache, truths)
        return scores


@contextmanager
def _opened_output(registry: Registry, folder: Path) -> Iterator[Cache]:
    """Open and lock the output folder. A `score` that keeps nothing starts sooner without these modules."""
    from segassay.pipeline.cache import Cache
    from segassay.pipeline.digests import Digests
    from segassay.pipeline.freshness import Freshness
    from segassay.pipeline.store import Store

    with closing(Store(folder)) as store:
        store.check_results("score")
        yield Cache(store, Freshness(Digests(registry, Path.cwd(), store.folder)))


def _save(scores: Scores, evaluation: Evaluation, cache: Cache, truths: Sequence[Any]) -> None:
    """Write the results, run.json and the report."""
    from segassay.pipeline.provenance import dataset_record, origin_record, run_record
    from segassay.report import ensure_report

    folder, plan = cache.store.folder, evaluation.plan
    names = {("predictions", ""): plan.planned_methods[0].method}
    datasets = {"": dataset_record(plan, names, evaluation.costs, cache)}
    documents = scores.document(), run_record(datasets, names, origin_record(folder, Path.cwd(), truths))
    save_results(folder, *documents)
    ensure_report(folder, scores, documents, cache.digests.registry)


def _listings(
    registry: Registry, pred: Any, truths: Sequence[Any], images: Any, task: str | None, output: Location | None
) -> tuple[Listing, Listing]:
    """Return the items with their truths and images, and the predictions that may pair with them."""
    if task == "video" and not all(each is None or _is_path(each) for each in (pred, *truths, images)):
        raise InputError("For video, give one folder of predictions and one of truths, with a sub-folder for each.")
    avoided = [finding.root_of(Path(each)).resolve() for each in (pred, *truths, images, output) if _is_path(each)]

    def side(location: Location, kind: Kind = "labels") -> Side:
        return Side(registry, Path(location), kind, avoided)

    predictions = [side(pred)] if _is_path(pred) else []
    if truths and all(map(_is_path, truths)):
        for each in predictions:
            refuse_expanded(each, [Path(truth) for truth in truths])
        listing = list_items([side(truth) for truth in truths], predictions, task)
    elif any(map(_is_path, truths)):
        listings = [list_items([side(each)], predictions, task) if _is_path(each) else _array(each) for each in truths]
        listing = merged(listings, all(map(_is_single, truths, listings)))
    elif truths:
        listing = _array(truths[0])
    else:
        listing = list_items(predictions, [], task) if predictions else _array(pred)
    video = listing.protocol.get("task") == "video"
    if truths:
        saved = candidates(predictions[0], listing.items, "prediction", video) if predictions else _array(pred)
    else:
        saved = listing
        listing = Listing([Item(item.name) for item in saved.items], {"task": "video"} if video else {})
    if truths and _are_one_pair(pred, truths, listing, saved):
        name = (listing if len(truths) == 1 and _is_path(truths[0]) else saved).items[0].name
        listing = replace(listing, items=[replace(listing.items[0], name=name)])
        saved = Listing([replace(saved.items[0], name=name)])
    if _is_path(images):
        listing = with_images(listing, side(images, "image"))
    elif images is not None:
        if len(listing.items) > 1:
            raise InputError(f"There are {len(listing.items)} items but one image. Give the folder of images.")
        listing = replace(listing, items=[replace(listing.items[0], image=np.asarray(images))])
    elif video:
        folders = {each.name: each.truths[0] for each in saved.items}
        listing = replace(listing, items=[_with_own_video(item, folders.get(item.name)) for item in listing.items])
    return listing, saved


def _lack_categories(registry: Registry, listing: Listing, saved: Listing) -> bool:
    """Return whether the truths are a file of objects in several categories, and the predictions are label images."""
    if len(listing.protocol.get("classes", ())) < 2 or saved.protocol:
        return False
    first = next((record for item in saved.items for record in map(source_record, item.truths) if record), None)
    with suppress(InputError):  # Scoring will name a file that cannot be read.
        mask = first and codecs.as_segmentation(read_file_or_parts(registry, Path(first)))
        return isinstance(mask, Mask) and not mask.has_categories
    return False


def _are_one_pair(pred: Any, truths: Sequence[Any], listing: Listing, saved: Listing) -> bool:
    """Return whether each side is one mask or one sequence. Then they are a pair, whatever their names."""
    if listing.protocol.get("task") == "video":
        return len(saved.items) == 1 and listing.items[0].truths == [Path(truths[0])]
    return _is_single(pred, saved) and all(_is_single(truth, listing) for truth in truths)


def _with_own_video(item: Item, folder: object) -> Item:
    """Give an item the video that its sequence came from, if `segment` noted it."""
    from segassay.io.video.index import read_index

    if isinstance(folder, Path) and folder.is_dir() and (index := read_index(folder)):
        source = folder.resolve() / index.source
        return replace(item, image=source) if source.exists() else item
    return item


def _is_path(value: object) -> TypeGuard[Location]:
    return isinstance(value, str | os.PathLike)


def _is_single(source: Any, listing: Listing) -> bool:
    return is_single(Path(source), listing) if _is_path(source) else len(listing.items) == 1


def _array(source: Any) -> Listing:
    return Listing([Item("0", truths=[codecs.as_segmentation(source)])])
