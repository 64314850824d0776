"""Masks that come as one true-or-false plane for each object or class. The planes may overlap."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from segassay_api.arrays import Bools, Integers, Labels, as_array, as_labels
from segassay_api.errors import InputError
from segassay_api.masks import NO_CATEGORY, Mask, Segment

_APART = 0.1


def mask_from_objects(
    planes: Iterable[Bools],
    scores: ArrayLike | None = None,
    categories: ArrayLike | None = None,
    *,
    crowd: ArrayLike | None = None,
    areas: ArrayLike | None = None,
) -> Mask:
    """Number the objects of one or more planes from the largest down, whatever their order. Empty ones are none.

    Where objects overlap, the label map shows the smallest on top, and each keeps its whole shape in `segments`.
    With a confidence score or a category for each plane, the objects keep their order, the surest is on top, and an
    empty one still counts as a detection. `crowd` and `areas` are COCO's, for a truth.

    >>> mask_from_objects([np.array([[False, True, False]]), np.array([[True, False, True]])]).labels.tolist()
    [[1, 2, 1]]
    """
    shape, objects = _pixels_of(planes)
    if any(column is not None for column in (scores, categories, crowd, areas)):
        return _listed(shape, objects, scores, categories, crowd, areas)
    objects = sorted(filter(len, objects), key=lambda pixels: (-len(pixels), pixels.astype(">i8").tobytes()))
    flat = np.zeros(np.prod(shape), np.min_scalar_type(len(objects)))
    for label, pixels in enumerate(objects, 1):
        flat[pixels] = label
    segments = None
    if _overlap(flat, objects, shape):
        segments = tuple(
            Segment(label, NO_CATEGORY, rle={"size": list(shape), "counts": run_lengths(pixels, flat.size)})
            for label, pixels in enumerate(objects, 1)
        )
    return Mask(
        flat.reshape(shape, order="F"),
        segments=segments,
        task="instance",
        exact=True,
        background=0,
        arbitrary_numbers=True,
    )


def _pixels_of(planes: Any) -> tuple[tuple[int, ...], list[Integers]]:
    """The shape of the planes, and the pixels of each, counted down the columns as run-length masks count them."""
    shape: tuple[int, ...] = ()
    if hasattr(planes, "shape"):
        planes = as_array(planes)
        planes = planes[:, 0] if planes.ndim == 4 and planes.shape[1] == 1 else planes  # As from Mask R-CNN.
        shape = planes.shape[1:]
    objects = []
    for plane in map(as_array, planes):
        if shape and plane.shape != shape:
            raise InputError(f"The objects' masks have the shapes {shape} and {plane.shape}. Give all the image's.")
        shape = plane.shape
        if plane.dtype != np.bool_ and not ((plane == 0) | (plane == (255 if plane.max() == 255 else 1))).all():
            raise InputError("An object's mask is not true or false. Threshold the masks first, as in masks > 0.5.")
        objects.append(np.flatnonzero(plane.ravel(order="F")))
    if not shape:
        raise InputError("Objects are masks of shape N x H x W. For no object, give an array of shape 0 x H x W.")
    return shape, objects


def _listed(shape: tuple[int, ...], objects: Sequence[Integers], *columns: ArrayLike | None) -> Mask:
    """Objects with their scores, categories, crowd flags and areas."""
    count = len(objects)
    names, defaults = ("scores", "labels", "iscrowd", "area"), (None, NO_CATEGORY, False, None)
    scores, categories, crowd, areas = map(partial(_column, count), names, columns, defaults)
    categories = as_labels(categories, "The list of the objects' classes").tolist()
    flat = np.zeros(np.prod(shape), np.min_scalar_type(count))
    for index in sorted(range(count), key=lambda k: (not crowd[k], scores[k] or 0, -len(objects[k]))):
        flat[objects[index]] = index + 1
    _overlap(flat, objects, shape)
    segments = []
    for k, pixels in enumerate(objects):
        rle = {"size": list(shape), "counts": run_lengths(pixels, flat.size)} if len(shape) == 2 else None
        segments.append(Segment(k + 1, int(categories[k]), bool(crowd[k]), scores[k], areas[k], rle))
    return Mask(flat.reshape(shape, order="F"), segments=tuple(segments), task="instance", exact=True, background=0)


def _column(count: int, name: str, values: ArrayLike | None, default: object) -> list[Any]:
    if values is None:
        return [default] * count
    column = as_array(values)
    if column.shape != (count,) or column.dtype.kind not in "biuf" or not np.isfinite(column).all():
        raise InputError(f"There are {count} masks, so {name} must be a list of {count} numbers, none of them NaN.")
    return list(column.tolist())


def _overlap(flat: Labels, objects: Sequence[Integers], shape: tuple[int, ...]) -> bool:
    found = bool(np.count_nonzero(flat) < sum(map(len, objects)))
    if found and len(shape) != 2:
        raise InputError("The objects overlap, which only those of a 2-D image may. Give each voxel to one object.")
    return found


def mask_from_classes(planes: Iterable[tuple[int, Bools]], highest: int) -> Mask:
    """Join one or more pairs of a class and its plane. No class is above `highest`, and the rest is 0.

    Each combination of overlapping classes gets a label above `highest`, and `members` says which classes it is in.

    >>> mask = mask_from_classes([(1, np.array([[True, True, False]])), (2, np.array([[False, True, True]]))], 2)
    >>> mask.labels.tolist(), mask.members
    ([[1, 3, 2]], {1: (1, 3), 2: (2, 3)})
    """
    labels: Labels | None = None
    order: Literal["C", "F"] = "C"
    classes_of: dict[int, tuple[int, ...]] = {}
    last = highest
    for number, plane in planes:
        if labels is None:
            order = "F" if np.isfortran(plane) else "C"
            labels = np.zeros(plane.shape, np.min_scalar_type(highest), order)
        if number == 0:
            continue
        classes_of[number] = (number,)
        pixels = np.flatnonzero(plane.ravel(order))
        covered = labels.ravel(order)[pixels]
        earlier = np.unique(covered[covered != 0])
        combinations = np.arange(last + 1, last + 1 + len(earlier))
        for combination, label in zip(combinations.tolist(), earlier.tolist(), strict=True):
            classes_of[combination] = (*classes_of[label], number)
        last += len(earlier)
        labels = labels.astype(np.min_scalar_type(last), copy=False)
        labels.ravel(order)[pixels] = np.append(number, combinations)[earlier.searchsorted(covered, "right")]
    assert labels is not None, "A mask needs at least one plane."
    return Mask(labels, members=_members(classes_of) if last > highest else {}, task="semantic", exact=True)


def are_parts(masks: Iterable[Mask]) -> bool:
    """Whether masks of one shape are parts of one mask, and so no annotators: most of their foregrounds lie apart.

    A foreground lies apart if it shares less than a tenth of the whole marked area with the others.

    >>> left, right = Mask(np.array([[1, 1, 0, 0]])), Mask(np.array([[0, 0, 1, 1]]))
    >>> are_parts([left, right]), are_parts([left, left])
    (True, False)
    """
    return lie_apart(shared_areas(masks))


def lie_apart(shares: Sequence[float]) -> bool:
    """The test of `are_parts`, on the result of `shared_areas`."""
    return 2 * sum(share < _APART for share in shares) > len(shares) > 1


def shared_areas(masks: Iterable[Mask]) -> list[float]:
    """For each mask that is not empty, the part of the whole marked area that it shares with another mask."""
    votes = None
    foregrounds = []
    for mask in masks:
        marked = mask.labels != (mask.background or 0)
        if votes is None:
            votes = np.zeros_like(marked, np.uint16)
        if marked.shape != votes.shape:
            return []
        pixels = np.flatnonzero(marked.ravel("F" if np.isfortran(votes) else "C"))
        votes.ravel("K")[pixels] += 1
        foregrounds.append(pixels)
    if votes is None:
        return []
    whole = np.count_nonzero(votes)
    return [float(np.count_nonzero(votes.ravel("K")[pixels] > 1) / whole) for pixels in foregrounds if len(pixels)]


def _members(classes_of: Mapping[int, tuple[int, ...]]) -> dict[int, tuple[int, ...]]:
    members: dict[int, tuple[int, ...]] = {}
    for label, classes in sorted(classes_of.items()):
        for number in classes:
            members[number] = (*members.get(number, ()), label)
    return members


def run_lengths(pixels: Integers, size: int) -> bytes:
    """COCO's compressed runs: signed numbers in digits of five bits, from the fourth on less the last but one."""
    breaks = np.flatnonzero(np.diff(pixels) > 1)
    edges = np.sort(np.concatenate((pixels[:1], pixels[breaks] + 1, pixels[breaks + 1], pixels[-1:] + 1)))
    runs = np.trim_zeros(np.diff(edges, prepend=0, append=size), "b")
    text = bytearray()
    for number in np.concatenate((runs[:3], runs[3:] - runs[1:-2])).tolist():
        while not -16 <= number < 16:
            text.append(48 + 32 + (number & 31))
            number >>= 5
        text.append(48 + (number & 31))
    return bytes(text)
