"""The pixels of shapes, kept as runs along the rows. They take memory for a shape's outline, and not for its area."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, InputError, Integers
from segassay_plugins._rle import Rle, pycocotools, spans_of
from segassay_plugins._rle_kernels import paint
from segassay_plugins.codecs._drawn import kernels

Runs: TypeAlias = NDArray[np.int32]
"""For each run, from the top left on: its row, its first column, and the column after its last."""
Size: TypeAlias = tuple[int, int]
"""Height and width."""

MAX_RUNS = 2**24
"""The most runs in one image's shapes. A million nuclei, each 16 pixels high, have about as many."""
MAX_CORNERS = 20_000
"""The most corners in one shape that Pillow or OpenCV fills. Their time can grow as the square of that number."""
_FARTHEST = 2**31
NO_RUNS: Runs = np.empty((0, 3), np.int32)


@dataclass(frozen=True)
class Fills:
    """The runs of many shapes. Those of shape `k` are `runs[firsts[k] : firsts[k + 1]]`."""

    runs: Runs
    firsts: Integers
    areas: Integers
    boxes: Integers
    """Top, left, bottom and right, with the last two outside the shape."""

    @classmethod
    def measured(cls, runs: Runs, firsts: Integers) -> "Fills":
        """Add the areas and the boxes."""
        return cls(runs, firsts, *kernels.measure(runs, firsts))

    def of(self, shape: int) -> Runs:
        """Return one shape's runs."""
        return self.runs[self.firsts[shape] : self.firsts[shape + 1]]


class FillList:
    """Collects the runs of shapes that are filled one at a time, and stops when they pass the limit."""

    def __init__(self, source: object) -> None:
        self._source, self._shapes, self._count = source, [NO_RUNS], 0

    def add(self, runs: Runs) -> None:
        """Add the next shape."""
        self._shapes.append(runs)
        self._count += len(runs)
        check_runs(self._count, self._source)

    def joined(self) -> Fills:
        """Return all shapes so far."""
        return Fills.measured(np.concatenate(self._shapes), np.cumsum([len(runs) for runs in self._shapes]))


def check_runs(count: int, source: object) -> None:
    """Refuse shapes that would take too much memory."""
    if count > MAX_RUNS:
        raise InputError(
            f"The outlines in {source} cross the rows of pixels over {2 * MAX_RUNS:,} times, which is the limit. "
            "Simplify them, or export them from their tool as a label image."
        )


def as_points(values: object, source: object) -> Floats:
    """Return a list of [x, y] as an array, or refuse it. A third number, such as a height, is left out."""
    try:
        points = np.array(values, np.float64, ndmin=2)
    except (TypeError, ValueError, OverflowError):
        points = np.empty((1, 1))
    if points.shape == (1, 0):
        return np.empty((0, 2))
    if points.ndim != 2 or points.shape[1] < 2:
        raise InputError(f"{source} has a shape whose points are not pairs of numbers: {values!r:.60}.")
    return points[:, :2]


def check_points(points: Floats, source: object) -> None:
    """Refuse coordinates that no image has."""
    if points.size and not (points.min() > -_FARTHEST and points.max() < _FARTHEST):
        wrong = points[~(np.abs(points) < _FARTHEST)][0]
        raise InputError(f"{source} has a point at {wrong:g}, which is on no image. Remove or correct its shape.")


def check_outline(points: Floats, size: Size, source: object, most_corners: int = MAX_CORNERS) -> None:
    """Refuse a shape on which a drawing library would spend minutes or gigabytes."""
    if len(points) > most_corners:
        raise InputError(
            f"{source} has a shape of {len(points):,} points, over the limit of {most_corners:,} for this format. "
            "Simplify it, or save it as GeoJSON or as a label image."
        )
    check_points(points, source)
    if points.size and np.abs(points).max() > 4 * max(size) + 1000:
        raise InputError(f"{source} has a shape that runs far outside its image of {size[1]}x{size[0]} pixels.")
    if np.abs(np.diff(points, axis=0)).sum() > max(2**21, 4 * len(points)):
        raise InputError(f"{source} has a shape whose outline is millions of pixels long. Simplify it.")


def centre_fills(
    points: Floats, rings: Integers, polygons: Integers, size: Size, source: object, *, top_is_inside: bool = True
) -> Fills:
    """Fill polygons by the centre rule: a pixel belongs to one if its centre is inside an odd number of its rings.

    A centre exactly on a right edge is inside, and one on a left edge is not.

    Args:
        points: The x and y of all corners, in pixels from the image's top left corner.
        rings: The index of each ring's first point, and then the number of points.
        polygons: The index of each polygon's first ring, and then the number of rings.
        top_is_inside: A centre on a top edge is inside, as for GDAL. Otherwise one on a bottom edge is, as for ImageJ.
    """
    check_points(points, source)
    points = np.ascontiguousarray(points, np.float64)
    before = np.append(0, kernels.count_crossings(points, rings, size[0], top_is_inside).cumsum())
    check_runs(before[-1] // 2, source)
    crossings, bounds = np.empty(before[-1], np.int64), before[polygons]
    kernels.list_crossings(points, rings, size, top_is_inside, crossings)
    for first, end in pairwise(bounds.tolist()):
        crossings[first:end].sort()
    runs, firsts = np.empty((len(crossings) // 2, 3), np.int32), np.zeros(len(polygons), np.int64)
    kernels.pair_crossings(crossings, bounds, runs, firsts)
    return Fills.measured(runs[: firsts[-1]], firsts)


def offsets(parts: Sequence[Any]) -> Integers:
    """Return where each part begins once all are joined, and then their total length."""
    return np.cumsum([0, *map(len, parts)])


def runs_of(pixels: NDArray[Any], top: int = 0, left: int = 0) -> Runs:
    """Return the runs of the pixels that are not 0, in a crop that begins at `top` and `left`."""
    padded = np.zeros((pixels.shape[0], pixels.shape[1] + 2), np.bool_)
    padded[:, 1:-1] = pixels
    rows, columns = np.divmod(np.flatnonzero(padded[:, 1:] != padded[:, :-1]), pixels.shape[1] + 1)
    return np.stack([rows[::2] + top, columns[::2] + left, columns[1::2] + left], axis=1).astype(np.int32)


def clipped(runs: NDArray[Any], size: Size) -> Runs:
    """Return the parts of these runs that lie in the image."""
    runs = np.column_stack([runs[:, 0], runs[:, 1:].clip(0, size[1])])
    return runs[(runs[:, 0] >= 0) & (runs[:, 0] < size[0]) & (runs[:, 1] < runs[:, 2])].astype(np.int32)


def crop_around(points: Floats | Integers, margin: float, size: Size) -> tuple[int, int, int, int]:
    """Return the top, left, height and width of the part of the image that is within `margin` of the points."""
    left, top = np.floor(points.min(axis=0) - margin).clip(0, size[::-1]).astype(int).tolist()
    right, bottom = np.ceil(points.max(axis=0) + margin + 1).clip(0, size[::-1]).astype(int).tolist()
    return top, left, bottom - top, right - left


def runs_of_rle(rle: Rle) -> Runs:
    """Return the runs of one of COCO's masks, whose own runs go down the columns."""
    left, top, width, height = map(int, pycocotools("mask").toBbox(rle))
    spans, firsts = spans_of([rle["counts"]], rle["size"], "A mask")
    columns, rows = np.divmod(spans[:, :1], rle["size"][0])
    crop = np.zeros(width * height, np.int32)
    paint(spans - spans[:, :1] + (columns - left) * height + rows - top, firsts, crop)
    return runs_of(crop.reshape(width, height).T, top, left)
