"""Other tools' boxes and polygons, and the masks that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from segassay_api import InputError, Integers, Labels, Mask
from segassay_plugins.codecs._arrays import narrowest
from segassay_plugins.codecs._mpeg7.coordinates import box_corners, polygon_vertices
from segassay_plugins.codecs._mpeg7.parsing import Element, name_of

MAX_COORDINATE = 2**20


@dataclass(frozen=True)
class Shape:
    """A polygon that adds to a region, or that cuts a hole in it."""

    vertices: Integers
    """A row of x and y for each."""
    hole: bool


def shapes_of(region: Element, box_order: str) -> list[Shape]:
    """What a region covers. Beside a polygon, a box is taken as its bounds."""
    shapes = []
    for locator in (*region.iterfind("{*}SpatialLocator"), *region.iterfind("{*}SpatialMask/{*}SubRegion")):
        polygons = list(_polygons(locator))
        boxes = [Shape(_box(box, box_order), _is_hole(box)) for box in locator.iterfind("{*}Box")]
        outlined = any(not polygon.hole for polygon in polygons)
        shapes += [*polygons, *(box for box in boxes if box.hole)] if outlined else [*boxes, *polygons]
    return shapes


def draw(size: tuple[int, int], regions: Sequence[tuple[int, Sequence[Shape]]]) -> Mask:
    """Each label over its shapes, borders included. Later regions cover earlier ones, and the rest is 0."""
    import cv2

    labels: Labels = np.zeros(size, narrowest(np.array([0, *(label for label, _ in regions)])).dtype)
    for label, shapes in regions:
        vertices = np.concatenate([shape.vertices for shape in shapes])
        left, top = np.maximum(vertices.min(axis=0), 0)
        right, bottom = np.maximum(vertices.max(axis=0) + 1, 0)
        window = labels[top:bottom, left:right]
        if not window.size:
            continue
        # Holes alone mean everything but them.
        if all(shape.hole for shape in shapes):
            left, top, window = 0, 0, labels
        inside = np.full(window.shape, all(shape.hole for shape in shapes), np.uint8)
        for shape in shapes:
            outline = [np.ascontiguousarray(shape.vertices - (left, top), np.int32)]
            cv2.fillPoly(inside, outline, (0 if shape.hole else 1,))
            cv2.polylines(inside, outline, True, (1,))
        window[inside.view(bool)] = label
    return Mask(labels)


def _polygons(locator: Element) -> Iterator[Shape]:
    for polygon in locator.iterchildren("{*}Polygon", "{*}Poly"):
        for coords in polygon.iterfind("{*}Coords"):
            numbers = _numbers(coords)
            if not len(numbers) or len(numbers) % 2:
                raise _fault(coords, f"has {len(numbers)} numbers, but needs an x and a y for each vertex")
            # Caliph, whose `dim` is one number, and the standard's drafts, with `Poly`, list plain pairs.
            pairs = name_of(polygon) == "Poly" or len(_dimensions(coords)) == 1
            vertices = numbers.reshape(-1, 2) if pairs else polygon_vertices(numbers)
            if np.abs(vertices).max() > MAX_COORDINATE:
                raise _fault(coords, f"leads further than {MAX_COORDINATE:,} pixels away")
            yield Shape(vertices, _is_hole(polygon))


def _box(box: Element, order: str) -> Integers:
    numbers = _numbers(box)
    if len(numbers) != 4:
        raise _fault(box, f"has {len(numbers)} numbers, but only upright boxes of 4 are read")
    if _dimensions(box) == ["4"]:  # Caliph's x, y, width and height.
        left, top, right, bottom = *numbers[:2], *(numbers[:2] + numbers[2:] - 1)
    else:
        left, top, right, bottom = box_corners(numbers, order)
    if right < left or bottom < top:
        raise _fault(box, f"({' '.join(map(str, numbers))}) ends before it starts in the box order {order!r}")
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def _numbers(element: Element) -> Integers:
    try:
        numbers = np.array((element.text or "").split(), np.float64)
    except ValueError:
        raise _fault(element, "must hold numbers with spaces between them") from None
    if not ((np.abs(numbers) <= MAX_COORDINATE) & (numbers == np.rint(numbers))).all():
        raise _fault(element, f"must hold whole numbers of pixels, up to {MAX_COORDINATE:,}")
    return numbers.astype(np.int64)


def _dimensions(element: Element) -> list[str]:
    return next((value.split() for key, value in element.items() if key.rpartition("}")[2] == "dim"), [])


def _is_hole(element: Element) -> bool:
    return element.get("unlocatedRegion", "").strip() in ("true", "1")


def _fault(element: Element, fault: str) -> InputError:
    return InputError(f"The {name_of(element)} on line {element.sourceline} {fault}. Correct it.")
