"""The outlines of all objects of a frame, and how many of their pixels lie near the outlines of another frame."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from segassay_api import Integers, Labels
from segassay_plugins.metrics._boundaries.blocks import in_block


class Outlines(NamedTuple):
    """A pixel that lies on several outlines is listed for each."""

    objects: Integers
    """The sorted labels."""
    owners: Integers
    """Each pixel's index into `objects`. The pixels are sorted by it, and then in reading order."""
    ys: Integers
    xs: Integers
    shape: tuple[int, ...]

    def lengths(self) -> dict[int, int]:
        """The pixels of each object that has an outline."""
        return _by_label(self.objects, self.owners)


def outlines_of(labels: Labels, objects: frozenset[int]) -> Outlines:
    """A pixel lies on the outline of each object that holds some of its 2×2 block, but not all."""
    width, ordered = labels.shape[1], np.array(sorted(objects), np.int64)
    pixels = np.flatnonzero(in_block(labels, np.not_equal))
    below, right = pixels + width * (pixels < labels.size - width), _split(pixels, width)[1] < width - 1
    corners = labels.take([pixels, pixels + right, below, below + right])
    is_new = [(corners[k] != corners[:k]).all(axis=0) for k in range(4)]  # A label counts once in a block.
    block, corner = _split(np.flatnonzero(np.stack(is_new, axis=1)), 4)
    found = corners.take(corner * len(pixels) + block)
    owners = ordered.searchsorted(found)
    of_objects = np.flatnonzero(owners < ordered.searchsorted(found, "right"))
    listed = of_objects[owners[of_objects].argsort(kind="stable")]
    return Outlines(ordered, owners[listed], *_split(pixels[block[listed]], width), labels.shape)


def near_namesakes(own: Outlines, other: Outlines, radius: int) -> dict[tuple[int, int], int]:
    """For each object, its pixels within `radius` of the `other`'s object of the same label, if there are any."""
    # All outlines lie along one line of numbers, with margins so that no search strays into another row or object.
    height, width = (side + radius for side in own.shape)
    labels = np.array(sorted({*own.objects.tolist(), *other.objects.tolist()}), np.int64)
    far, targets = (
        (labels.searchsorted(side.objects)[side.owners] * height + side.ys) * width + side.xs for side in (own, other)
    )
    targets = np.append(targets, np.iinfo(np.int64).max)
    for down, reach in _disc(radius):
        starts = far + (down * width - reach)
        far = far[targets[targets.searchsorted(starts)] > starts + 2 * reach]
        if not len(far):
            break
    missed = _by_label(labels, far // (height * width))
    near = {label: length - missed.get(label, 0) for label, length in own.lengths().items()}
    return {(label, label): count for label, count in near.items() if count}


def near_any(own: Outlines, other: Outlines, radius: int) -> dict[tuple[int, int], int]:
    """For an object and each of the `other`'s, its pixels within `radius` of that one, if there are any."""
    from segassay_plugins.metrics._davis.all_with_all import count_near

    order = np.argsort(other.ys * other.shape[1] + other.xs, kind="stable")
    row_starts = other.ys[order].searchsorted(np.arange(other.shape[0] + 1))
    targets = other.objects, other.owners[order], other.xs[order], row_starts
    found = count_near(own.objects, own.owners, own.ys, own.xs, *targets, np.array(_disc(radius)))
    return {(label, partner): count for label, partner, count in found}


@cache
def _disc(radius: int) -> list[tuple[int, int]]:
    """Each row's offset and half its width, from the middle outwards, as most searches end there."""
    return [(down, math.isqrt(radius**2 - down**2)) for down in sorted(range(-radius, radius + 1), key=abs)]


def _by_label(labels: Integers, owners: Integers) -> dict[int, int]:
    counts = np.bincount(owners)
    return dict(zip(labels[counts.nonzero()].tolist(), counts[counts > 0].tolist(), strict=True))


def _split(numbers: Integers, divisor: int) -> tuple[Integers, Integers]:
    """`np.divmod`, but several times as fast."""
    quotients = numbers // divisor
    return quotients, numbers - quotients * divisor
