"""The training set: segmenters' masks of clean and degraded photographs, with their exact metric and features."""

import hashlib
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from segassay_api import Bools, Host, Image, Mask
from segassay_plugins.surrogate._errors import generator
from segassay_plugins.surrogate._inputs import check_alike, foreground_of, read_mask, read_truth, report_left_out
from segassay_plugins.surrogate._measuring import pair_of
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._no_reference.degrading import CLEAN, versions
from segassay_plugins.surrogate._no_reference.features import Evidence, measure, measure_probabilities
from segassay_plugins.surrogate._no_reference.learning import Drawn, draw
from segassay_plugins.surrogate._no_reference.network import Network
from segassay_plugins.surrogate._no_reference.photograph import SPLITS, Photograph, Split
from segassay_plugins.surrogate._samples import Subject


@dataclass(frozen=True)
class Recipe:
    """Which masks to make of each photograph, and which metric to learn."""

    metric: str
    segmenters: Sequence[str]
    copies: int
    """Degraded copies of each photograph."""
    seed: int


class Sample(NamedTuple):
    """One mask that is not empty."""

    version: int
    """Of the photograph: 0 for the clean one, and then its degraded copies."""
    degradation: str
    source: str
    """The segmenter, or the folder of predictions."""
    family: str
    """The source without its settings, as `plant_contour` for `plant_contour:texture=false`."""
    packed: bytes
    value: float
    against_splits: dict[Split, float]
    """The metric with each unlearned split in place of the truth."""
    of_probabilities: dict[str, float]

    def mask(self, shape: tuple[int, ...]) -> Bools:
        """Unpack the mask. All masks are held at once, so each is compressed."""
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.packed), np.uint8), count=math.prod(shape))
        return bits.reshape(shape).view(np.bool_)


class Segmented(NamedTuple):
    """One truth with the samples of its photograph."""

    subject: Subject
    samples: list[Sample]
    left_out: list[str]
    """The reason for each mask that is no sample."""
    split_dice: dict[Split, float]
    """How well each unlearned split of the clean photograph matches the truth."""
    pixels: int
    empty: bool
    digest: bytes
    """Of the photograph's pixels, which tells a copy under another name."""


def segment_all(host: Host, subjects: Sequence[Subject], recipe: Recipe) -> list[Segmented]:
    """Make and score the masks of every photograph on the workers, and say which were left out."""
    found = list(host.map(partial(_segment, host, recipe), subjects))
    report_left_out(reason for each in found for reason in each.left_out)
    return [each for each in found if each.samples]


def _segment(host: Host, recipe: Recipe, subject: Subject) -> Segmented:
    truth, exact = read_foreground(host, subject), host.metric(recipe.metric)
    samples, left_out, split_dice, digest = [], [], {}, b""
    for version, (degradation, image) in enumerate(_versions(host, recipe, subject, truth)):
        photograph = Photograph(image)
        splits = {side: photograph.split(side) for side in SPLITS}
        if degradation == CLEAN:
            split_dice = {side: _dice(split, truth) for side, split in splits.items()}
            digest = hashlib.sha256(photograph.image.tobytes()).digest()
        for source, prediction in _predictions(host, recipe, subject, image, degradation):
            mask = np.ascontiguousarray(prediction.labels != 0)
            if not mask.any():
                left_out.append("empty masks, which need no estimate")
            elif not math.isfinite(value := exact(pair_of(mask, truth))):
                left_out.append(f"masks on which {recipe.metric} is undefined")
            else:
                packed = zlib.compress(np.packbits(mask).tobytes(), 1)
                against = {side: exact(pair_of(mask, split)) for side, split in splits.items()}
                own = measure_probabilities(prediction, mask)
                family = source if source in subject.predictions else source.partition(":")[0]
                samples.append(Sample(version, degradation, source, family, packed, value, against, own))
    return Segmented(subject, samples, left_out, split_dice, truth.size, not truth.any(), digest)


def _predictions(
    host: Host, recipe: Recipe, subject: Subject, image: Image, degradation: str
) -> Iterator[tuple[str, Mask]]:
    """Each source's mask of one version of the photograph. Saved masks are those of the clean one."""
    assert subject.image
    for source, path in subject.predictions.items() if degradation == CLEAN else ():
        mask = read_mask(host, path)
        check_alike(path, mask.shape, subject.truth, image.shape[:2])
        yield source, mask
    for spec in recipe.segmenters:
        mask = host.mask_segmenter(spec)(image)
        if degradation == CLEAN:  # On a degraded copy, a flood of foreground is just one more failure to learn.
            foreground_of(mask.labels, spec, subject.image)
        yield spec, mask


def read_foreground(host: Host, subject: Subject) -> Bools:
    """Return the true foreground."""
    return np.ascontiguousarray(read_truth(host, subject.truth) != 0)


def _versions(host: Host, recipe: Recipe, subject: Subject, truth: Bools) -> Iterator[tuple[str, Image]]:
    """The same clean and degraded photographs, each time it is called."""
    assert subject.image
    image = host.read_image(subject.image, subject.image_range)
    check_alike(subject.image, image.shape[:2], subject.truth, truth.shape)
    return versions(image, recipe.copies if recipe.segmenters else 0, recipe.seed, subject.name)


def _dice(first: Bools, second: Bools) -> float:
    return 2 * int((first & second).sum()) / max(int(first.sum() + second.sum()), 1)


def draw_pixels(host: Host, recipe: Recipe, split: Split, count: int, subject: Subject) -> list[Drawn]:
    """Draw about `count` pixels from all versions of one photograph, for the network to learn from."""
    truth, random = read_foreground(host, subject), generator(recipe.seed, subject.name, "pixels")
    images = [image for _, image in _versions(host, recipe, subject, truth)]
    return [drawn for image in images for drawn in draw(image, truth, split, math.ceil(count / len(images)), random)]


def measure_samples(
    host: Host, recipe: Recipe, split: Split, target: Target, job: tuple[Segmented, Network]
) -> tuple[list[dict[str, float]], float]:
    """Return the features of one photograph's samples, and the metric of the network's own guess at the clean one."""
    (segmented, network), exact = job, host.metric(recipe.metric)
    truth = read_foreground(host, segmented.subject)
    features, own_value = [], math.nan
    for version, (degradation, image) in enumerate(_versions(host, recipe, segmented.subject, truth)):
        evidence = Evidence(Photograph(image), network, split, exact, target)
        if degradation == CLEAN:
            own_value = exact(pair_of(evidence.guess, truth))
        for sample in segmented.samples:
            if sample.version == version:
                features.append(measure(sample.mask(truth.shape), evidence) | sample.of_probabilities)
    return features, own_value
