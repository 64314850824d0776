"""`score`, `read_labels` and their kin: the Python functions that the command line calls too."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from segassay.files import Location, coding
from segassay.notes import log
from segassay.pipeline.progress import Progress
from segassay.registry.binding import Bound
from segassay.registry.registry import Extra, Registry, load_registry
from segassay.scoring.arrays import as_truth, score_arrays, settle_arrays
from segassay.scoring.scores import Scores
from segassay.scoring.settling import bind_metrics, bind_options
from segassay_api import InputError, Labels, Mask, MaskSequence, Metric, Pixels, Segmentation, Stack, as_labels


def score(
    pred: ArrayLike | Segmentation | Location,
    truth: ArrayLike | Segmentation | Location | Sequence[ArrayLike | Location] | None = None,
    metrics: Iterable[str | Metric] | None = None,
    *,
    images: ArrayLike | Location | None = None,
    plugins: Iterable[Extra] = (),
    jobs: int | None = None,
    output: Location | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scores:
    """Score predictions against truths: two arrays, two files, or two folders or patterns paired by name.

    Args:
        truth: A list holds one array, file or folder for each annotator.
        metrics: Specs such as "dice" or "hd95:convention=medpy". By default, the task's usual ones.
        images: The photographs, for metrics that look at them.
        plugins: Plugin files or decorated functions.
        jobs: Worker processes for a folder. By default, one for each core.
        output: A folder in which to keep the results, so that scoring again only computes what changed.
        options: Fields of the protocol, such as task="semantic", ignore=255 or spacing=(0.1, 0.1).

    >>> score(np.array([[1, 1, 0, 0]]), np.array([[1, 0, 0, 0]]), ["jaccard"])["jaccard"]
    0.5
    """
    specs = (metrics,) if isinstance(metrics, str | Metric) else tuple(metrics or ())
    objects = [spec for spec in specs if isinstance(spec, Metric)]
    registry = load_registry(plugins, objects)
    bound = bind_metrics(registry, specs) if registry.extras else _installed_metrics(registry, specs, os.getcwd())
    given = bind_options(options) if options else {}
    if output or _names_files(pred) or _names_files(truth) or _names_files(images):
        from segassay.score_files import score_files

        return score_files(registry, pred, truth, images, bound, given, jobs, output, progress)
    pair = coding.as_segmentation(pred), None if truth is None else as_truth(truth)
    if len(shape := pair[0].shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 4 and "spacing" not in given:
        log.warning(f"Arrays of shape {shape} are scored as volumes. If they are colour pictures, give their files.")
    settlement = settle_arrays(registry, given, bound, [pair])
    return Scores(settlement, {"0": score_arrays(settlement, *pair, images)})


def read_labels(path: Location, *, plugins: Iterable[Extra] = ()) -> Labels:
    """Read a mask of any known format. Several annotators, levels or frames lie along a first axis."""
    registry = load_registry(plugins)
    found: Any
    if Path(path).is_dir():
        from segassay.video.sequences import read_sequence

        found = read_sequence(registry, Path(path))
    else:
        found = coding.read(registry, Path(path), "labels")
    if isinstance(found, MaskSequence):
        found = Stack(tuple(map(found.read, found.numbers)))
    found = coding.as_segmentation(found)
    if not isinstance(found, Mask | Stack):
        raise InputError(f"{path} holds a hierarchy or boundary map. Read it with read_segmentation.")
    if isinstance(found, Stack):
        return np.stack([as_labels(mask.labels, path) for mask in found.masks])
    if found.lossy:
        raise InputError(f"{path} is compressed with loss, so its values are not labels. Read it with read_image.")
    return as_labels(found.labels, path)


def read_segmentation(path: Location, *, plugins: Iterable[Extra] = ()) -> Segmentation:
    """Read a mask with its metadata, a stack of annotators, a hierarchy or a boundary map."""
    return coding.read_segmentation(load_registry(plugins), Path(path))


def write_labels(path: Location, labels: ArrayLike | Segmentation, *, plugins: Iterable[Extra] = ()) -> None:
    """Write labels in the format of the file's suffix. They read back exactly, or writing is refused."""
    coding.write_labels(load_registry(plugins), Path(path), coding.as_segmentation(labels))


def read_image(path: Location, *, plugins: Iterable[Extra] = ()) -> Pixels:
    """Read a photograph or volume, with the file's own channels and bit depth."""
    return np.asarray(coding.read(load_registry(plugins), Path(path), "image"))


def _names_files(source: object) -> bool:
    if source is None or isinstance(source, np.ndarray):
        return False
    return isinstance(source, str | os.PathLike) or (
        isinstance(source, list | tuple) and any(map(_names_files, source[:1]))
    )


@lru_cache(maxsize=64)
def _installed_metrics(registry: Registry, specs: tuple[str | Metric, ...], folder: str) -> tuple[Bound[Metric], ...]:
    return bind_metrics(registry, specs, Path(folder))
