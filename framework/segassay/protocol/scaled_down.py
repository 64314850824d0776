"""Telling a prediction that was made on a scaled-down image from the way in which it lies on drawn shapes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from segassay_api import Bools, Integers, Labels, Mask, in_blocks

_USUAL_FACTORS = (2, 3, 4, 8, 16, 32)
_CHANCE, _POOR, _GOOD = 0.1, 0.35, 0.6
"""Cohen's kappa between the two foregrounds, which is 0 if they agree by chance and 1 if they are equal."""
_SAMPLES_ALONG_A_SIDE, _PLACES, _REACH = 200, 4, 256
_Points = tuple[Integers, ...]
"""The indices along each axis of a lattice of pixels."""


class Fit(NamedTuple):
    """How a prediction lies on shapes that were drawn on its grid."""

    scaled_down_by: float | None = None
    """It fits them only if it is enlarged by this factor."""
    by_chance: bool = False
    """It fits them no better than chance would, and no enlargement helps."""


def fit_to_shapes(prediction: Mask, truth: Mask) -> Fit:
    """Compare the foregrounds of a prediction and its truth, which have one shape."""
    lattices = _around_shapes(truth.labels) if truth.labels.ndim >= 2 else []
    if not lattices:
        return Fit()
    true = _foreground(truth.labels, lattices)
    is_scored = np.ones_like(true) if truth.void is None else ~_foreground(truth.void, lattices)

    def agreement(factors: tuple[float, float]) -> float:
        moved = [(*others, *_divided(rows, columns, factors)) for *others, rows, columns in lattices]
        return _kappa(_foreground(prediction.labels, moved)[is_scored], true[is_scored])

    as_it_is = agreement((1, 1))
    if as_it_is >= _POOR:
        return Fit()
    candidates: list[tuple[float, float]] = [(factor, factor) for factor in _USUAL_FACTORS]
    if not (in_blocks(prediction.labels) or in_blocks(truth.labels)) and (prediction.labels > 0.5).any():
        down, across = _centre(truth.labels) / _centre(prediction.labels)
        if min(down, across) >= 1:
            candidates.append((float(down), float(across)))
    best, factors = max((agreement(factors), factors) for factors in candidates)
    return Fit(max(factors)) if best >= _GOOD else Fit(by_chance=as_it_is < _CHANCE)


def scaled_down_refusal(source: object, factor: float) -> str:
    """Return the message for a prediction that fits only when it is enlarged."""
    return (
        f"{source} fits the drawn shapes only if it is enlarged {factor:.2g} times, and their file states no size. "
        "Give the images with --images, or their height and width with --size. If the predictions are scaled down, "
        "add --resize."
    )


def by_chance_note(source: object) -> str:
    """Return the warning for a prediction that may be poor, or may lie on another grid."""
    return (
        f"{source} fits the drawn shapes no better than chance. Their file states no size, so they took its "
        "grid. If it has another resolution than the image, or shows only a part, give --images or --size."
    )


def _around_shapes(labels: Labels) -> list[_Points]:
    """Lattices that hold both shapes and their surroundings. Of a slide, only a few small places are read."""
    if blocks := in_blocks(labels):
        boxes = blocks.stored_boxes()
        if boxes is None or not len(boxes):
            return []
        chosen = boxes[np.unique(np.linspace(0, len(boxes) - 1, _PLACES, dtype=int))]
        # The middle of a box's left side is near the shape's outline.
        places = [(*first[:-2], (first[-2] + last[-2]) // 2, first[-1]) for first, last in chosen]
        return [_lattice(place, (_REACH, _REACH), labels.shape) for place in places]
    is_drawn = labels != 0
    if not is_drawn.any():
        return []
    plane = (
        np.unravel_index(np.count_nonzero(is_drawn, axis=(-2, -1)).argmax(), labels.shape[:-2])
        if labels.ndim > 2
        else ()
    )
    held = [np.flatnonzero(is_drawn[plane].any(axis=axis)) for axis in (1, 0)]
    centre, reach = [(each[0] + each[-1]) // 2 for each in held], [each[-1] - each[0] + 1 for each in held]
    return [_lattice((*plane, *centre), reach, labels.shape)]


def _lattice(centre: Sequence[int], reach: Sequence[int], shape: Sequence[int]) -> _Points:
    sides = []
    for middle, distance, length in zip(centre[-2:], reach, shape[-2:], strict=True):
        steps = np.linspace(middle - distance, middle + distance, _SAMPLES_ALONG_A_SIDE)
        sides.append(np.unique(steps.clip(0, length - 1).astype(np.int64)))
    return (*(np.array([plane], np.int64) for plane in centre[:-2]), *sides)


def _divided(rows: Integers, columns: Integers, factors: tuple[float, float]) -> _Points:
    return ((rows + 0.5) / factors[0]).astype(np.int64), ((columns + 0.5) / factors[1]).astype(np.int64)


def _foreground(values: Labels, lattices: Sequence[_Points]) -> Bools:
    """Whether each point holds a label other than 0, or a probability above a half."""
    blocks, parts = in_blocks(values), []
    for points in lattices:
        window = tuple(slice(int(indices[0]), int(indices[-1]) + 1) for indices in points)
        part = blocks.part(window) if blocks else values[window]
        parts.append(part[np.ix_(*(indices - indices[0] for indices in points))].ravel() > 0.5)
    return np.concatenate(parts)


def _centre(labels: Labels) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    """The foreground's mean row and column, counted from the image's corner."""
    counts = (labels > 0.5).reshape(-1, *labels.shape[-2:])
    profiles = counts.sum(axis=(0, 2)), counts.sum(axis=(0, 1))
    return np.array([np.average(np.arange(len(profile)) + 0.5, weights=profile) for profile in profiles])


def _kappa(first: Bools, second: Bools) -> float:
    if not first.size:
        return 0.0
    by_chance = first.mean() * (1 - second.mean()) + second.mean() * (1 - first.mean())
    return float(1 - np.mean(first != second) / by_chance) if by_chance else 0.0
