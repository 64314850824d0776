"""The training set: wrong masks of each plant, with their features and their exact metric."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segassay_api import Bools, Floats, Host, InputError, Integers
from segassay_plugins.surrogate._errors import KINDS, Plant, generator
from segassay_plugins.surrogate._inputs import check_alike, foreground_of, read_plant, read_truth, report_left_out
from segassay_plugins.surrogate._measuring import FEATURES, feature, pair_of, sizes_of


class Subject(NamedTuple):
    """The files of one truth."""

    name: str
    truth: Path
    image: Path | None
    predictions: Mapping[str, Path]
    image_range: tuple[float, float] | None = None
    """What all the photographs share, if they do not have 8 bits."""


@dataclass(frozen=True)
class Recipe:
    """Which wrong masks to make of each truth, and which metric to learn."""

    metric: str
    kinds: Sequence[str]
    grades: int
    segmenters: Sequence[str]
    seed: int


@dataclass(frozen=True)
class Samples:
    """The training set: for each wrong mask, its features, its exact value, its plant and its source."""

    features: Floats
    """A row for each sample, and a column for each of `FEATURES`."""
    values: Floats
    plants: NDArray[np.str_]
    sources: NDArray[np.str_]
    """The kind of error, the segmenter or the folder of predictions."""
    sizes: Integers
    """The pixels of each sample's image and of its true foreground."""


class _Sample(NamedTuple):
    features: list[float]
    value: float
    plant: str
    source: str
    sizes: tuple[int, int]


def collect(host: Host, subjects: Sequence[Subject], recipe: Recipe) -> Samples:
    """Make and measure the wrong masks of every truth on the workers, and say which were left out."""
    samples: list[_Sample] = []
    left_out: list[str] = []
    for found, reasons in host.map(partial(_samples_of, host, recipe), subjects):
        samples += found
        left_out += reasons
    report_left_out(left_out)
    if not samples:
        raise InputError("There is nothing to learn from. Give truths that hold a foreground, and some kind of error.")
    return Samples(*map(np.array, zip(*samples, strict=True)))


def wrong_masks(host: Host, recipe: Recipe, subject: Subject, plant: Plant) -> Iterator[tuple[str, Bools]]:
    """Each source's masks. The grades of a synthetic error are drawn one from each equal part of their range."""
    for kind in recipe.kinds:
        for step in range(recipe.grades):
            random = generator(recipe.seed, subject.name, subject.truth.name, kind, step)
            yield kind, KINDS[kind](plant, (step + 1 - random.random()) / recipe.grades, random)
    for source, path in subject.predictions.items():
        yield source, _fitting(read_plant(host, path) != 0, plant, path, subject)
    if recipe.segmenters and subject.image:
        image = host.read_image(subject.image, subject.image_range)
        for spec in recipe.segmenters:
            mask = foreground_of(host.segmenter(spec)(image), spec, subject.image)
            yield spec, _fitting(mask, plant, subject.image, subject)


def _fitting(mask: Bools, plant: Plant, path: Path, subject: Subject) -> Bools:
    check_alike(path, mask.shape, subject.truth, plant.mask.shape)
    return mask


def _samples_of(host: Host, recipe: Recipe, subject: Subject) -> tuple[list[_Sample], list[str]]:
    """A truth's samples, and the reason for each that is left out."""
    plant = Plant(read_truth(host, subject.truth))
    if not plant.size:
        return [], [f"the empty truth {subject.truth.name}"]
    exact, measures = host.metric(recipe.metric), [feature(host, name, recipe.metric) for name in FEATURES]
    samples, left_out = [], []
    for source, mask in wrong_masks(host, recipe, subject, plant):
        if not mask.any() or np.array_equal(mask, plant.mask):
            left_out.append("masks that are empty or equal to their truth, which need no estimate")
            continue
        pair = pair_of(mask, plant.mask)
        sample = _Sample([measure(pair) for measure in measures], exact(pair), subject.name, source, sizes_of(pair))
        if math.isfinite(sample.value + sum(sample.features)):
            samples.append(sample)
        else:
            left_out.append(f"masks on which {recipe.metric} is undefined")
    return samples, left_out
