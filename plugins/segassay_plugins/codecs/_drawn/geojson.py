"""GeoJSON, in pixels as QuPath writes it, or on a map."""

from functools import partial
from pathlib import Path

import numpy as np

from segassay_api import Drawing, InputError, Mask
from segassay_plugins.codecs._drawn.features import Polygons, read_polygons
from segassay_plugins.codecs._drawn.fills import centre_fills
from segassay_plugins.codecs._drawn.maps import is_on_map, map_to_pixels
from segassay_plugins.codecs._drawn.qupath import AROUND_OTHERS, count_likely_regions, owners_in_qupath
from segassay_plugins.codecs._drawn.sketch import (
    WITHOUT_AREA,
    Sketch,
    check_fit,
    numbered_by_name,
    size_of,
    smaller_on_top,
    without_size,
)

RULE = "GeoJSON polygons hold the pixels whose centres are inside them."
_CLASS_KEYS = ("classification", "class", "class_name", "label", "category", "class_id")


def read_features(path: Path) -> Drawing:
    """Read a collection, a list of features, one feature or a bare geometry."""
    return _drawing(read_polygons(path, _CLASS_KEYS))


def _classed_by(path: Path, name: str) -> Drawing | None:
    found = read_polygons(path, (name.lower(),))
    is_absent = bool(found.labels) and all(label is None for label in found.labels.values())
    return None if is_absent else _drawing(found)


def _drawing(found: Polygons) -> Drawing:
    return Drawing(partial(_draw, found), without_size(found.path), partial(_classed_by, found.path))


def _draw(found: Polygons, canvas: Mask) -> Mask:
    path, size, points = found.path, size_of(canvas, found.path), found.points
    remarks = {WITHOUT_AREA: found.without_area}
    if found.crs or (is_on_map(canvas) and not found.is_qupath):
        points = map_to_pixels(points, found.crs, canvas, path)
    elif len(points):
        starts = found.rings[found.polygons[:-1]]
        corners = np.hstack([np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)])
        remarks |= check_fit(corners, canvas, path)
    fills = centre_fills(points, found.rings, found.polygons, size, path)
    if len(points) and not fills.areas.any():
        (left, top), (right, bottom) = found.points.min(axis=0), found.points.max(axis=0)
        raise InputError(
            f"No shape of {path} holds a pixel of the other side: x runs from {left:g} to {right:g}, and y from "
            f"{top:g} to {bottom:g}. Give coordinates in pixels, or for those on a map, a GeoTIFF of the same place."
        )
    owners = found.owners
    if found.is_qupath:
        owners = owners_in_qupath(found, fills)
        remarks[AROUND_OTHERS] = count_likely_regions(found, fills, owners)
    labels = {number: found.labels[number] for number in np.unique(owners[owners > 0]).tolist()}
    categories = {number: label for number, label in labels.items() if isinstance(label, int)}
    class_names: dict[int, str] = {}
    if len(categories) < len(labels):
        names = {number: None if label is None else str(label) for number, label in labels.items()}
        categories, class_names = numbered_by_name(names)
    sketch = Sketch(
        path,
        RULE,
        fills,
        owners,
        categories,
        class_names,
        arbitrary_numbers=bool(class_names),
        scores=found.scores,
        order=smaller_on_top(fills, owners) if found.is_qupath else None,
        slices=found.slices if found.is_qupath else None,
        remarks=remarks,
    )
    return sketch.on(canvas)
