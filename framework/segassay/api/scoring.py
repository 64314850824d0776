"""`score`: arrays, files or folders in, scores out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segassay.arguments import as_list
from segassay.io import Location, codecs
from segassay.io.colour import extent_of, range_of_run
from segassay.io.large import holds_blocks, kept_in_blocks
from segassay.progress import Progress
from segassay.protocol.options import bind_metrics, bind_options
from segassay.protocol.presets import with_preset_options
from segassay.protocol.resolving import is_video
from segassay.registry.binding import Bound
from segassay.registry.registry import Extra, Registry, load_registry
from segassay.results.scores import Scores
from segassay.scoring.arrays import PREDICTION, TRUTH, as_truth, resolve_for_arrays, score_arrays
from segassay.scoring.batches import is_a_list_of_masks, items_by_axes
from segassay_api import InputError, Metric, Probabilities, Segmentation, as_array


def score(
    pred: ArrayLike | Segmentation | Probabilities | Mapping[str, Any] | Sequence[Any] | Location,
    truth: ArrayLike | Segmentation | Mapping[str, Any] | Sequence[Any] | Location | None = None,
    metrics: Iterable[str | Metric] | None = None,
    *,
    images: ArrayLike | Location | None = None,
    facts: Location | None = None,
    resample_by: str | None = None,
    plugins: Iterable[Extra] = (),
    jobs: int | None = None,
    output: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scores:
    """Score predictions against truths: two arrays, two files, or two folders or patterns paired by name.

    Args:
        pred: Besides arrays: tensors, `Probabilities`, or a dict of objects with `masks`, `scores` and `labels`. A
            list holds items, which may differ in size, and then the truth lists as many.
        truth: For one prediction, a list holds one array, file or folder for each annotator.
        metrics: Specs such as "dice" or "hd95:convention=medpy". By default, the task's usual ones.
        images: The photographs, for metrics that look at them.
        facts: A CSV table with a row for each item. Each of its columns, such as the site, gives subgroups.
        resample_by: The column of `facts` that tells which items are not independent, such as their subject.
        plugins: Plugin files or decorated functions.
        jobs: Worker processes for a folder. By default, one for each core.
        output: A folder in which to keep the results, so that scoring again only computes what changed.
        options: Fields of the protocol, such as task="semantic", ignore=255 or spacing=(0.1, 0.1).

    >>> score(np.array([[1, 1, 0, 0]]), np.array([[1, 0, 0, 0]]), ["jaccard"])["jaccard"]
    0.5
    """
    specs = tuple(as_list(metrics))
    objects = [spec for spec in specs if isinstance(spec, Metric)]
    registry = load_registry(plugins, objects)
    bound = bind_metrics(registry, specs) if registry.extras else _installed_metrics(registry, specs, os.getcwd())
    given = with_preset_options(registry, bind_options(options)) if options else {}
    pred, truth = kept_in_blocks(pred), kept_in_blocks(truth)
    is_large = holds_blocks(pred) or holds_blocks(truth)
    axes = given.get("axes") or ""
    is_listed = is_a_list_of_masks(pred) and isinstance(truth, list | tuple) and not is_video(given, bound)
    if isinstance(pred, Probabilities) and "b" not in axes:
        pred = _one_prediction(pred, truth, axes)
    if output or facts or resample_by or is_large or _names_files(pred) or _names_files(truth) or _names_files(images):
        from segassay.api.score_files import score_files

        if isinstance(pred, Probabilities) or (is_listed and not _names_files(truth)):
            raise InputError(
                "A list of items or a batch of probabilities cannot be scored with files, facts or an output folder. "
                "Save each item with write_labels and give the folder, or give only arrays."
            )
        return score_files(registry, pred, truth, images, bound, given, jobs, output, progress, facts, resample_by)
    photographs: Any = [images]
    if not (is_listed or "b" in axes):
        pairs = [(codecs.as_segmentation(pred), None if truth is None else as_truth(truth))]
    else:
        pairs = _split_batch(pred, truth, axes)
        photographs = [None] * len(pairs) if images is None else images
        if len(photographs) != len(pairs):
            raise InputError(f"There are {len(pairs)} items, but {len(photographs)} images. Give one for each item.")
    if images is not None and "image_range" not in given and any("image" in each.plugin.needs for each in bound):
        pictures = photographs[0] if is_video(given, bound) and len(pairs) == 1 else photographs
        given = {**given, "image_range": range_of_run(extent_of(as_array(each)) for each in pictures)}
    config = resolve_for_arrays(registry, given, bound, pairs)
    return Scores(config, {str(k): score_arrays(config, *pair, photographs[k]) for k, pair in enumerate(pairs)})


def _one_prediction(pred: Any, truth: Any, axes: str) -> Segmentation:
    """One item's prediction. Stop at probabilities that may be a batch, whose items would be taken for classes."""
    if not isinstance(pred, Probabilities):
        return codecs.as_segmentation(pred)
    if axes:
        return items_by_axes(pred, axes, PREDICTION)[0]
    shape, shape_of_truth = pred.planes.shape, getattr(truth, "shape", ())
    if len(shape) > 3 and max(shape[:2]) > 1 and _long_axes(shape_of_truth) == _long_axes(shape[:1] + shape[2:]):
        raise InputError(
            f"The prediction has probabilities of shape {shape}, whose first axis may be a batch and not the classes. "
            "Give axes='bchw' or axes='bcdhw' for a batch, or axes='cdhw' for one volume."
        )
    return codecs.as_segmentation(pred)


def _long_axes(shape: Sequence[int]) -> list[int]:
    return [size for size in shape if size > 1]


def _split_batch(pred: Any, truth: Any, axes: str) -> list[tuple[Segmentation, Segmentation | None]]:
    """The pairs of two batches, or of two lists."""
    truths: Sequence[Segmentation | None]
    if "b" in axes:
        predictions = items_by_axes(pred, axes, PREDICTION)
        truths = [None] * len(predictions) if truth is None else items_by_axes(truth, axes, TRUTH)
    else:
        truths = [as_truth(each) for each in truth]
        padded = chain(truths, repeat(None))  # Lists of unequal lengths are refused below.
        predictions = [_one_prediction(each, true, axes) for each, true in zip(pred, padded, strict=False)]
    if len(predictions) != len(truths):
        raise InputError(f"The prediction is a batch of {len(predictions)}, but the truth of {len(truths)}.")
    return list(zip(predictions, truths, strict=True))


def _names_files(source: object) -> bool:
    if source is None or isinstance(source, np.ndarray):
        return False
    return isinstance(source, str | os.PathLike) or (
        isinstance(source, list | tuple) and any(map(_names_files, source[:1]))
    )


@lru_cache(maxsize=64)
def _installed_metrics(registry: Registry, specs: tuple[str | Metric, ...], folder: str) -> tuple[Bound[Metric], ...]:
    return bind_metrics(registry, specs, Path(folder))
