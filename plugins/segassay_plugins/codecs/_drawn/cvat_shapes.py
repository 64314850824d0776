"""Filling the shapes of one image or frame as CVAT does when it exports masks."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from segassay_api import NO_CATEGORY, Floats, InputError, Mask
from segassay_plugins._rle import pycocotools
from segassay_plugins.codecs._drawn.fills import (
    NO_RUNS,
    FillList,
    Runs,
    Size,
    check_outline,
    check_runs,
    clipped,
    crop_around,
    runs_of,
    runs_of_rle,
)
from segassay_plugins.codecs._drawn.sketch import ERASER, WITHOUT_AREA, Sketch, blank, scores_of

RULE = "CVAT's polygons and boxes are filled by COCO's rule and its ellipses by OpenCV's, as in CVAT."
BACKGROUND = "background"
_AREAS = ("polygon", "box", "ellipse", "mask")
_FLAT = ("polyline", "points", "skeleton", "cuboid")
_MOST_CORNERS = 2**20


class Shape(NamedTuple):
    """One element of an image or a track."""

    kind: str
    label: str
    attributes: Mapping[str, str]
    score: str | None
    track: int | None
    """The label that it has in every frame of a video."""


def number_in(attributes: Mapping[str, str], name: str, source: str, default: float | None = None) -> float:
    """Return an attribute's number, or say what is wrong with it."""
    text = attributes.get(name, "").strip()
    if not text and default is not None:
        return default
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{source} needs a number as `{name}`, but has {text!r:.40}.")
    return number


def draw_shapes(shapes: Sequence[Shape], size: Size, names: Mapping[int, str], source: str) -> Mask:
    """Paint by rising `z_order`. A group is one object, with the class and the `z_order` of its largest shape."""
    if unknown := [shape.kind for shape in shapes if shape.kind not in (*_AREAS, *_FLAT)]:
        raise InputError(f"{source} has a <{unknown[0]}>, which is none of CVAT's shapes.")
    kept, filled = [shape for shape in shapes if shape.kind in _AREAS], FillList(source)
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for place, shape in enumerate(kept):
        filled.add(_filled(shape, size, source))
        group = number_in(shape.attributes, "group_id", source, 0)
        is_alone = not group or shape.track or shape.label.lower() == BACKGROUND
        groups[place if is_alone else ("group", group)].append(place)
    fills, category_of = filled.joined(), {name: category for category, name in names.items()}
    owners, depths = np.full(len(kept), ERASER), np.zeros(len(kept))
    categories: dict[int, int] = {}
    scores: dict[int, object] = {}
    for places in groups.values():
        leader = kept[places[fills.areas[places].argmax()]]
        depths[places] = number_in(leader.attributes, "z_order", source, 0)
        if leader.label.lower() != BACKGROUND:
            owners[places] = number = leader.track or len(categories) + 1
            categories[number], scores[number] = category_of.get(leader.label, NO_CATEGORY), leader.score
    sketch = Sketch(
        source,
        RULE,
        fills,
        owners,
        categories,
        names,
        scores=scores_of(scores, source),
        order=depths.argsort(kind="stable"),
        remarks={WITHOUT_AREA: len(shapes) - len(kept)},
    )
    return sketch.on(blank(size))


def _filled(shape: Shape, size: Size, source: str) -> Runs:
    if shape.kind == "mask":
        return _mask(shape.attributes, size, source)
    if shape.kind == "ellipse":
        return _ellipse(shape.attributes, size, source)
    points = _box(shape.attributes, source) if shape.kind == "box" else _points(shape.attributes, source)
    if len(points) < 3:
        return NO_RUNS
    check_outline(points, size, source, _MOST_CORNERS)
    return runs_of_rle(pycocotools("mask").frPyObjects([points.ravel().tolist()], *size)[0])


def _points(attributes: Mapping[str, str], source: str) -> Floats:
    text = attributes.get("points", "").strip().rstrip(";")
    try:
        return np.array(text.replace(";", ",").split(","), np.float64).reshape(text.count(";") + 1, 2)
    except ValueError:
        raise InputError(f"{source} has the points {text!r:.60}. Write them as x,y;x,y;x,y.") from None


def _box(attributes: Mapping[str, str], source: str) -> Floats:
    left, top, right, bottom = (number_in(attributes, name, source) for name in ("xtl", "ytl", "xbr", "ybr"))
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    angle, centre = math.radians(number_in(attributes, "rotation", source, 0)), corners.mean(axis=0)
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    return (corners - centre) @ turn + centre if angle else corners


def _ellipse(attributes: Mapping[str, str], size: Size, source: str) -> Runs:
    x, y, *radii = (number_in(attributes, name, source) for name in ("cx", "cy", "rx", "ry"))
    extent = np.array([[x, y]]) + np.array([[-1.0], [1.0]]) * max(radii)
    check_outline(extent, size, source)
    top, left, height, width = crop_around(extent, 2, size)
    if not height or not width or min(radii) <= 0:
        return NO_RUNS
    crop, angle = np.zeros((height, width), np.uint8), number_in(attributes, "rotation", source, 0) % 360
    cv2.ellipse(crop, (round(x) - left, round(y) - top), (round(radii[0]), round(radii[1])), angle, 0, 360, (1,), -1)
    return runs_of(crop, top, left)


def _mask(attributes: Mapping[str, str], size: Size, source: str) -> Runs:
    """The lengths go row by row through a box, and begin with the background. The last may be left out."""
    left, top, width, height = (int(number_in(attributes, name, source)) for name in ("left", "top", "width", "height"))
    check_outline(np.array([[left, top], [left + width, top + height]], np.float64), size, source)
    try:
        lengths = np.array(attributes.get("rle", "").split(","), np.float64)
    except ValueError:
        lengths = np.array([math.nan])
    if not (min(width, height) > 0 and lengths.min() >= 0 and lengths.sum() <= width * height) or (lengths % 1).any():
        raise InputError(f"{source} has a mask whose `rle` is no list of lengths within its {width}x{height} pixels.")
    ends = lengths.astype(np.int64).cumsum()
    starts, stops = ends[: len(ends) // 2 * 2].reshape(-1, 2).T
    # A run may pass the box's right side, and is then cut into one for each row.
    counts = (stops + width - 1) // width - starts // width
    check_runs(counts.sum(), source)
    rows = np.repeat(starts // width - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    columns = (np.repeat([starts, stops], counts, axis=1) - rows * width).clip(0, width)
    return clipped(np.column_stack([rows + top, *(columns + left)]), size)
