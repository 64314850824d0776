"""From one image's filled shapes to a mask of objects."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import NO_CATEGORY, Floats, InputError, Integers, Mask, Segment, is_large, run_lengths
from segassay_plugins.codecs._drawn import kernels
from segassay_plugins.codecs._drawn.fills import Fills, Size
from segassay_plugins.codecs._drawn.painted import PaintedShapes

ERASER, VOID, REGION = 0, -1, -2
"""The owners of shapes that are no objects. Where there are regions, all that lies outside them is void."""
WITHOUT_AREA = "Shapes without area, such as points and lines, which are not scored"
MAX_OVERLAPPING = 4096
"""Beyond this many objects, comparing every two whole shapes would take gigabytes, so each pixel gets one object."""
_AS_PART = "If it is a part of their image, give that OME-Zarr with --images, or the image's --size and --resample."
_MOST_LAYERS = 16
_LONGEST_SIDE = 2**31 - 1


@dataclass(frozen=True)
class Sketch:
    """One image's shapes. An object may have several, and objects count from 1 in the order of the file."""

    source: object
    rule: str
    """A sentence for the results, which says how the shapes were filled."""
    fills: Fills
    owners: Integers
    """For each shape, its object's number, or else `ERASER`, `VOID` or `REGION`."""
    categories: Mapping[int, int]
    """For each object's number, that of its class, or `NO_CATEGORY`."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    arbitrary_numbers: bool = False
    """The file gives its classes only names."""
    scores: Mapping[int, float] = field(default_factory=dict)
    order: Integers | None = None
    """The shapes from the lowest to the one on top. By default, later shapes cover earlier ones."""
    slices: Integers | None = None
    """The slice of each shape, counted from 0, or -1 where the file states none."""
    remarks: Mapping[str, int] = field(default_factory=dict)

    def on(self, canvas: Mask) -> Mask:
        """Paint the shapes on the grid of a blank mask. On a large one, that happens as its blocks are read."""
        shape, fills = canvas.shape, self.fills
        if fills.areas.sum() > _MOST_LAYERS * math.prod(shape) + 2**30:
            raise InputError(f"The shapes of {self.source} cover the image over {_MOST_LAYERS} times. Remove copies.")
        order = np.arange(len(self.owners)) if self.order is None else self.order
        order = order[fills.areas[order] > 0]
        planes = self._planes(shape)
        painted = order[self.owners[order] != REGION]
        labels = PaintedShapes(shape, fills, painted, planes[painted], self.owners[painted].clip(0), np.int32(0))
        void = None
        if (self.owners[order] < 0).any():
            has_regions = np.bool_((self.owners[order] == REGION).any())
            # An object does not widen the regions: nothing says that the pixels around it were annotated.
            marking = order[self.owners[order] < 0] if has_regions else order
            void = PaintedShapes(shape, fills, marking, planes[marking], self.owners[marking] == VOID, has_regions)
        segments, remarks = self._segments(shape, painted, planes)
        return replace(
            canvas,
            labels=_loaded_unless_large(labels),
            void=None if void is None else _loaded_unless_large(void),
            axes=canvas.axes or "dhw"[-len(shape) :],
            segments=segments,
            class_names=self.class_names,
            arbitrary_numbers=self.arbitrary_numbers,
            exact=True,
            cropped=False,
            fill_rule=self.rule,
            remarks=dict(Counter(self.remarks) + Counter(remarks)),
        )

    def _planes(self, shape: tuple[int, ...]) -> Integers:
        """Return the slice of the array on which each shape lies."""
        slices = np.full(len(self.owners), -1) if self.slices is None else self.slices
        stated = np.unique(slices[slices >= 0]) + 1
        if len(shape) == 2:
            if len(stated) > 1:
                raise InputError(
                    f"{self.source} has shapes on {len(stated)} slices, from {stated[0]} to {stated[-1]}, but the "
                    "other side is one image. Give the whole stack, or save the shapes of one slice."
                )
            return np.zeros_like(slices)
        if (slices < 0).any():
            raise InputError(
                f"{self.source} has shapes that name no slice, but the other side has shape {shape}. Give one slice."
            )
        if len(stated) and stated[-1] > shape[0]:
            raise InputError(
                f"{self.source} has shapes on slice {stated[-1]}, but the other side has {shape[0]} slices. "
                "Give the whole stack."
            )
        return slices

    def _segments(
        self, shape: tuple[int, ...], painted: Integers, planes: Integers
    ) -> tuple[tuple[Segment, ...], dict[str, int]]:
        """List the objects that have pixels, and count those that are not simply painted."""
        numbers = max(self.categories, default=0) + 1
        areas = np.bincount(self.owners.clip(0), self.fills.areas, numbers).astype(np.int64).tolist()
        present = [number for number in self.categories if areas[number]]
        starts, lengths, owners = self._flat_runs(shape, planes)
        marks, is_object = np.zeros(numbers, np.bool_), owners > 0
        kernels.mark_overlaps(starts[is_object], lengths[is_object], owners[is_object], marks)
        overlapping = int(marks[1:].sum())
        remarks = {
            "Shapes that hold no pixel of the image, which are not scored": len(self.categories) - len(present),
            "Shapes that are void": int((self.owners == VOID).sum()),
            "Annotated regions, outside which nothing is scored": int((self.owners == REGION).sum()),
            "Objects wholly outside the regions": _outside_regions(starts, lengths, owners),
        }
        rles: dict[int, Any] = {}
        if overlapping and len(shape) == 2 and not is_large(shape) and len(present) <= MAX_OVERLAPPING:
            remarks["Objects that overlap, which are matched by their whole shapes"] = overlapping
            for number, pixels in self._whole_objects(painted, shape[0]):
                rles[number] = {"size": list(shape), "counts": run_lengths(pixels, math.prod(shape))}
                areas[number] = len(pixels)
        else:
            remarks["Objects that overlap, whose shared pixels go to the one on top"] = overlapping
        segments = (
            Segment(number, self.categories[number], False, self.scores.get(number), areas[number], rles.get(number))
            for number in present
        )
        return tuple(segments), remarks

    def _flat_runs(self, shape: tuple[int, ...], planes: Integers) -> tuple[Integers, NDArray[Any], NDArray[Any]]:
        """Return the start of each run in the flattened array, in rising order, with its length and its owner."""
        counts, runs = np.diff(self.fills.firsts), self.fills.runs
        starts = np.repeat(planes * shape[-2], counts) + runs[:, 0].astype(np.int64)
        starts = starts * shape[-1] + runs[:, 1]
        order = starts.argsort()
        return starts[order], (runs[:, 2] - runs[:, 1])[order], np.repeat(self.owners.astype(np.int32), counts)[order]

    def _whole_objects(self, painted: Integers, height: int) -> Iterable[tuple[int, Integers]]:
        """Yield each object's pixels as if there were no other, counted down the columns as COCO counts them."""
        places: defaultdict[int, list[int]] = defaultdict(list)
        for place, owner in enumerate(self.owners[painted].clip(0).tolist()):
            places[owner].append(place)
        erasers = places.pop(ERASER, [])
        for number, own in places.items():
            boxes = self.fills.boxes[painted[own]]
            (top, left), (bottom, right) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
            crop, shapes = np.zeros((bottom - top, right - left), np.int32), painted[sorted(own + erasers)]
            kernels.paint(self.fills.runs, self.fills.firsts, shapes, self.owners[shapes].clip(0), top, left, crop)
            columns, rows = crop.T.nonzero()
            yield number, (columns + left) * height + rows + top


def _outside_regions(starts: Integers, lengths: NDArray[Any], owners: NDArray[Any]) -> int:
    """Count the objects that share no pixel with a region, if there are regions."""
    is_region = owners == REGION
    if not is_region.any():
        return 0
    ends = starts + lengths
    reach = np.append(0, np.maximum.accumulate(ends[is_region]))
    touches = reach[starts[is_region].searchsorted(ends)] > starts
    return len(np.setdiff1d(owners[owners > 0], owners[touches]))


def _loaded_unless_large(array: PaintedShapes) -> Any:
    return array if is_large(array.shape) else np.asarray(array)


def blank(size: Size) -> Mask:
    """Return the canvas for a file that states its image's size."""
    return Mask(np.broadcast_to(np.uint8(0), size), axes="hw")


def without_size(source: object) -> str:
    """Return the refusal for shapes in pixels, if nothing gives them a canvas."""
    return f"{source} does not state its image's size. Give the other side as a mask, or give --images or --size."


def size_of(canvas: Mask, source: object) -> Size:
    """Return the height and the width of an image or a stack."""
    if len(canvas.shape) not in (2, 3) or max(canvas.shape) > _LONGEST_SIDE:
        raise InputError(f"The shapes of {source} cannot be drawn on the other side, which has shape {canvas.shape}.")
    return canvas.shape[-2], canvas.shape[-1]


def check_fit(corners: Floats, canvas: Mask, source: object) -> dict[str, int]:
    """Stop if shapes show that they were drawn on a larger image, and otherwise count those that its edge cuts.

    Args:
        corners: The left, top, right and bottom of each shape.
    """
    size = size_of(canvas, source)
    sides = np.array(size[::-1])
    if ((corners[:, :2] >= sides) | (corners[:, 2:] > 1.25 * sides + 16)).any():
        x, y = corners[:, 2:].max(axis=0)
        as_part = f" {_AS_PART}" if canvas.cropped else ""
        raise InputError(
            f"The shapes of {source} reach x = {x:.0f} and y = {y:.0f}, but the other side is only {size[1]} wide and "
            f"{size[0]} high. Give a mask of the whole image at full resolution. If the mask is the whole image, "
            f"scaled down, give the full --size and --resize.{as_part}"
        )
    if canvas.cropped and canvas.grid and len(corners):
        x, y = np.divide(canvas.grid.origin[:2], canvas.grid.spacing[:-3:-1])
        if max(x, y) >= 1 and (corners >= (x - 1, y - 1) * 2).all():
            raise InputError(
                f"The prediction says that it begins at x = {x:.0f} and y = {y:.0f}, and the shapes of {source} could "
                f"count from there or from 0. If they were drawn on the prediction's own pixels, give --size "
                f"{','.join(map(str, canvas.shape))}. {_AS_PART}"
            )
    is_cut = (corners[:, :2] < -1) | (corners[:, 2:] > sides + 1)
    return {"Shapes that the image's edge cuts": int(is_cut.any(axis=1).sum())}


def numbered_by_name(names: Mapping[int, str | None]) -> tuple[dict[int, int], dict[int, str]]:
    """Return each object's class number, and the classes' names. They count from 1 in alphabetical order."""
    if not any(names.values()):
        return dict.fromkeys(names, NO_CATEGORY), {}
    named = {number: name or "Unclassified" for number, name in names.items()}
    class_names = dict(enumerate(sorted(set(named.values()), key=lambda name: (name.casefold(), name)), 1))
    category_of = {name: category for category, name in class_names.items()}
    return {number: category_of[name] for number, name in named.items()}, class_names


def scores_of(values: Mapping[int, object], source: object) -> dict[int, float]:
    """Return the confidence of each object that has one."""
    scores = {}
    for number, value in values.items():
        if value is None or value == "":
            continue
        try:
            scores[number] = float(value) if isinstance(value, int | float | str) else math.nan
        except ValueError:
            scores[number] = math.nan
        if not math.isfinite(scores[number]):
            raise InputError(f"{source} gives object {number} the confidence {value!r:.40}. Write a number.")
    return scores


def smaller_on_top(fills: Fills, owners: Sequence[int] | Integers) -> Integers:
    """Return an order of painting: regions, then objects from the largest down, and void last."""
    owners = np.asarray(owners, np.int64)
    areas = np.bincount(owners.clip(0), fills.areas)[owners.clip(0)]
    return np.lexsort((-areas, owners == VOID, owners != REGION))
