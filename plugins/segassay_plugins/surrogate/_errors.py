"""Synthetic segmentation errors of graded size."""

import math
import zlib
from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from segassay_api import Bools, Floats, Integers, Labels


class Plant:
    """A truth with some foreground, and the geometry that the errors share."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self.mask: Bools = np.ascontiguousarray(labels != 0)
        self.pixels = np.flatnonzero(self.mask)
        self.size = math.sqrt(len(self.pixels))

    @cached_property
    def depth(self) -> Floats:
        """Each pixel's distance from the outline, which is negative in the background."""
        inside, outside = (
            cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            for side in (self.mask, ~self.mask)
        )
        return np.where(self.mask, inside - 0.5, 0.5 - outside)

    @cached_property
    def leaves(self) -> list[Integers]:
        """Each leaf's pixels, from the plant's centre outwards. A plain mask is divided among its thickest spots."""
        owners = self._labels.ravel()[self.pixels]
        if owners.min() == owners.max():
            reach = 2 * round(self.size / 12) + 1
            peaks = self.mask & (self.depth >= cv2.dilate(self.depth, np.ones((reach, reach), np.uint8)))
            nearest = cv2.distanceTransformWithLabels((~peaks).view(np.uint8), cv2.DIST_L2, 5)[1]
            owners = nearest.ravel()[self.pixels]
        y, x = np.divmod(self.pixels, self.mask.shape[1])
        order = np.lexsort((np.hypot(y - y.mean(), x - x.mean()), owners))
        return np.split(self.pixels[order], np.flatnonzero(np.diff(owners[order])) + 1)

    def some_leaves(self, share: float, random: np.random.Generator) -> list[Integers]:
        """Return a random share of the leaves, rounded up, each as its flat pixel indices."""
        return [self.leaves[i] for i in random.permutation(len(self.leaves))[: math.ceil(share * len(self.leaves))]]

    def without(self, parts: list[Integers]) -> Bools:
        """Return the plant's mask without these parts, which are flat pixel indices."""
        mask = self.mask.copy()
        mask.ravel()[np.concatenate(parts)] = False
        return mask


def _missing_parts(plant: Plant, grade: float, random: np.random.Generator) -> Bools:
    """Up to a quarter of the leaves are gone."""
    return plant.without(plant.some_leaves(grade / 4, random))


def _cut_leaves(plant: Plant, grade: float, random: np.random.Generator) -> Bools:
    """A third of the leaves lose up to 70% of their area, from the tip."""
    return plant.without([leaf[int(len(leaf) * (1 - 0.7 * grade)) :] for leaf in plant.some_leaves(1 / 3, random)])


def _cut_stems(plant: Plant, grade: float, random: np.random.Generator) -> Bools:
    """Half of the leaves lose up to 20% of their area, from the base."""
    return plant.without([leaf[: math.ceil(len(leaf) * 0.2 * grade)] for leaf in plant.some_leaves(1 / 2, random)])


def _holes(plant: Plant, grade: float, random: np.random.Generator) -> Bools:
    """Ten round holes, deep inside the leaves, reach up to 90% of the way to the outline."""
    depth = plant.depth.ravel()[plant.pixels].astype(np.float64)
    mask = plant.mask.astype(np.uint8)
    for index in random.choice(len(depth), 10, p=depth**2 / depth.dot(depth)):
        y, x = divmod(int(plant.pixels[index]), mask.shape[1])
        cv2.circle(mask, (x, y), round(0.9 * grade * min(depth[index], plant.size)), (0,), cv2.FILLED)
    return mask.view(np.bool_)


def _scattered_noise(plant: Plant, grade: float, random: np.random.Generator) -> Bools:
    """Single background pixels, up to 3% of the plant's area, become foreground."""
    background = np.flatnonzero(~plant.mask)
    most = random.choice(background, min(len(background), math.ceil(0.03 * len(plant.pixels))), replace=False)
    mask = plant.mask.copy()
    mask.ravel()[most[: math.ceil(grade * len(most))]] = True
    return mask


def _noisy_border(plant: Plant, grade: float, random: np.random.Generator) -> Bools:
    """The outline wavers, with a deviation of up to 2% of the square root of the plant's area."""
    height, width = plant.mask.shape
    cell = max(plant.size / 50, 1)
    noise = random.standard_normal((math.ceil(height / cell), math.ceil(width / cell)), np.float32)
    waves = cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray(plant.depth + 0.02 * grade * plant.size * waves > 0)


KINDS: dict[str, Callable[[Plant, float, np.random.Generator], Bools]] = {
    "missing_parts": _missing_parts,
    "cut_leaves": _cut_leaves,
    "cut_stems": _cut_stems,
    "holes": _holes,
    "scattered_noise": _scattered_noise,
    "noisy_border": _noisy_border,
}
"""Each takes a grade above 0 and up to 1. From equal generators, a higher grade gives the same error, but larger."""


def generator(*key: object) -> np.random.Generator:
    """Return a random generator that depends on the key alone, and not on the other plants or on the worker."""
    return np.random.default_rng([zlib.crc32(str(part).encode(errors="replace")) for part in key])
