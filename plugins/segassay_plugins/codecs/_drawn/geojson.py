"""GeoJSON, in pixels as QuPath writes it, or on a map."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segassay_api import Drawing, Floats, InputError, Integers, Mask
from segassay_plugins._text_files import read_json
from segassay_plugins.codecs._drawn.fills import Fills, as_points, centre_fills, check_points, offsets
from segassay_plugins.codecs._drawn.maps import crs_named, is_on_map, map_to_pixels
from segassay_plugins.codecs._drawn.recognising import check_length
from segassay_plugins.codecs._drawn.sketch import (
    REGION,
    VOID,
    WITHOUT_AREA,
    Sketch,
    check_fit,
    numbered_by_name,
    scores_of,
    size_of,
    smaller_on_top,
    without_size,
)

RULE = "GeoJSON polygons hold the pixels whose centres are inside them."
_FLAT = ("Point", "MultiPoint", "LineString", "MultiLineString")
_CLASS_KEYS = ("classification", "class", "class_name", "label", "category", "class_id")
_SCORE_KEYS = ("score", "confidence", "conf", "probability", "detection probability")
_QUPATH_KEYS = ("objecttype", "object_type", "islocked")


class _Geometry(NamedTuple):
    polygons: list[list[Floats]]
    """The rings of each."""
    slice: int = 0
    time: int = 0


class _Feature(NamedTuple):
    geometry: _Geometry
    label: str | int | None = None
    score: object = None
    kind: str | None = None
    """What QuPath calls it, such as "annotation" or "cell". Other programs say nothing."""
    children: object = None
    """The features that QuPath lists inside this one, if it exports its hierarchy."""


@dataclass
class _Polygons:
    """A file's polygons, packed as `centre_fills` takes them. Only features with an area are counted."""

    path: Path
    crs: str | None
    is_qupath: bool
    points: Floats
    rings: Integers
    polygons: Integers
    owners: Integers
    """The number of each polygon's feature, from 1."""
    slices: Integers
    without_area: int
    labels: dict[int, str | int | None] = field(default_factory=dict)
    scores: dict[int, float] = field(default_factory=dict)
    annotations: set[int] = field(default_factory=set)


def read_features(path: Path) -> Drawing:
    """Read a collection, a list of features, one feature or a bare geometry."""
    return _drawing(_read(path, _CLASS_KEYS))


def _classed_by(path: Path, name: str) -> Drawing | None:
    found = _read(path, (name.lower(),))
    is_absent = bool(found.labels) and all(label is None for label in found.labels.values())
    return None if is_absent else _drawing(found)


def _drawing(found: _Polygons) -> Drawing:
    return Drawing(partial(_draw, found), without_size(found.path), partial(_classed_by, found.path))


def _read(path: Path, class_keys: tuple[str, ...]) -> _Polygons:
    check_length(path)
    document = read_json(path, partial(_condensed, path, class_keys))
    crs = crs_named(document.get("crs"), path) if isinstance(document, dict) else None
    return _packed(list(_features(document, path)), crs, path)


def _condensed(path: Path, class_keys: tuple[str, ...], entry: dict[str, Any]) -> Any:
    """Keep only what is scored of each geometry and feature. As Python's lists, a slide's cells take gigabytes."""
    kind = entry.get("type")
    if kind == "Feature" or ("geometry" in entry and "properties" in entry):
        return _feature(entry, path, class_keys)
    if kind == "GeometryCollection" and "geometries" in entry:
        parts = [feature.geometry.polygons for feature in _features(entry["geometries"], path)]
        return _Geometry([polygon for part in parts for polygon in part], *_plane(entry, path))
    if "coordinates" not in entry:
        return entry
    if kind in _FLAT:
        return _Geometry([])
    if kind not in ("Polygon", "MultiPolygon"):
        return entry
    polygons = [entry["coordinates"]] if kind == "Polygon" else entry["coordinates"]
    if not isinstance(polygons, list) or not all(isinstance(polygon, list) for polygon in polygons):
        raise InputError(f"{path} has a {kind} whose coordinates are no list of rings.")
    rings = ([as_points(ring, path) for ring in polygon if ring != []] for polygon in polygons)
    kept = [own for own in rings if own]
    if any(len(own[0]) == 1 for own in kept):
        raise InputError(f"{path} has a {kind} with one point for a ring. A Polygon is [[[x, y], [x, y], …]].")
    return _Geometry(kept, *_plane(entry, path))


def _plane(geometry: Mapping[str, Any], path: Path) -> tuple[int, int]:
    """QuPath states a slice and a time, unless both are the first."""
    plane = geometry.get("plane")
    if plane is None:
        return 0, 0
    place = (plane.get("z", 0), plane.get("t", 0)) if isinstance(plane, dict) else (-1, -1)
    if not all(isinstance(number, int) and 0 <= number < 2**31 for number in place):
        raise InputError(f'{path} has the plane {plane!r:.60}. Write it as in {{"z": 3, "t": 0}}.')
    return place


def _feature(entry: Mapping[str, Any], path: Path, class_keys: tuple[str, ...]) -> _Feature:
    geometry = entry.get("geometry") or _Geometry([])
    if not isinstance(geometry, _Geometry):
        raise InputError(f"{path} has a geometry that GeoJSON does not define: {geometry!r:.60}.")
    properties = _lowered(entry.get("properties"))
    label = _first(properties, class_keys)
    details = _lowered(label)
    if isinstance(label, dict):
        names = details.get("names")
        label = ": ".join(map(str, names)) if isinstance(names, list) else details.get("name")
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    measurements = properties.get("measurements")
    if isinstance(measurements, list):  # Before QuPath 0.4.
        measurements = {str(each.get("name")): each.get("value") for each in measurements if isinstance(each, dict)}
    score = _first(_lowered(measurements) | details | properties, _SCORE_KEYS)
    kind = None
    if details or not properties.keys().isdisjoint(_QUPATH_KEYS):
        is_old_detection = entry.get("id") in ("PathDetectionObject", "PathCellObject", "PathTileObject")
        kind = str(_first(properties, _QUPATH_KEYS[:2]) or ("detection" if is_old_detection else "annotation"))
    is_number = type(label) is int and 0 <= label < 2**31
    if label is not None and not is_number:
        label = str(label).strip()
    return _Feature(geometry, label, score, kind, properties.get("childobjects"))


def _lowered(entries: object) -> dict[str, Any]:
    return {key.lower(): value for key, value in entries.items()} if isinstance(entries, dict) else {}


def _first(entries: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entries[key] for key in keys if entries.get(key) is not None), None)


def _features(document: object, path: Path) -> Iterator[_Feature]:
    if isinstance(document, dict) and isinstance(document.get("features"), list):
        document = document["features"]
    for entry in document if isinstance(document, list) else [document]:
        if not isinstance(entry, _Feature | _Geometry):
            raise InputError(f"{path} is not GeoJSON: it has {entry!r:.60} in place of a feature.")
        feature = entry if isinstance(entry, _Feature) else _Feature(entry)
        yield feature
        if feature.children:
            yield from _features(feature.children, path)


def _packed(features: list[_Feature], crs: str | None, path: Path) -> _Polygons:
    kept = dict(enumerate((feature for feature in features if feature.geometry.polygons), 1))
    if len({feature.geometry.time for feature in kept.values()}) > 1:
        raise InputError(f"{path} has shapes at several time points. Export those of one.")
    polygons = [polygon for feature in kept.values() for polygon in feature.geometry.polygons]
    rings = [ring for polygon in polygons for ring in polygon]
    counts = np.array([len(feature.geometry.polygons) for feature in kept.values()], np.int64)
    points = np.concatenate([np.empty((0, 2)), *rings])
    check_points(points, path)
    return _Polygons(
        path,
        crs,
        any(feature.kind for feature in features),
        points,
        offsets(rings),
        offsets(polygons),
        np.repeat(np.arange(1, len(kept) + 1), counts),
        np.repeat(np.array([feature.geometry.slice for feature in kept.values()], np.int64), counts),
        len(features) - len(kept),
        {number: feature.label for number, feature in kept.items()},
        scores_of({number: feature.score for number, feature in kept.items()}, path),
        {number for number, feature in kept.items() if feature.kind in ("annotation", "tmaCore", "tma_core")},
    )


def _draw(found: _Polygons, canvas: Mask) -> Mask:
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
    owners = _owners_in_qupath(found, fills) if found.is_qupath else found.owners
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


def _owners_in_qupath(found: _Polygons, fills: Fills) -> Integers:
    """Find the annotations that are no objects.

    QuPath ignores classes that end in a star, so those are void. `Region*`, and an annotation in which cells were
    detected, mark the part of the slide that was worked on.
    """
    roles = np.arange(len(found.labels) + 1)
    for number, label in found.labels.items():
        if isinstance(label, str) and label.endswith("*"):
            roles[number] = REGION if label.casefold() == "region*" else VOID
    is_annotation = np.isin(found.owners, list(found.annotations))
    detections = np.flatnonzero(~is_annotation & (fills.areas > 0))
    # The first pixel of each detection's middle run stands for it, in the order of the rows.
    rows, columns, _ = fills.runs[(fills.firsts[detections] + fills.firsts[detections + 1]) // 2].astype(np.int64).T
    places = (rows << 32) + columns
    order = places.argsort()
    places, areas, slices = places[order], fills.areas[detections][order], found.slices[detections][order]
    for shape in np.flatnonzero(is_annotation & (roles[found.owners] > 0)).tolist() if len(detections) else ():
        runs = fills.of(shape).astype(np.int64)
        spans = places.searchsorted((runs[:, :1] << 32) + runs[:, 1:])
        for first, last in spans[spans[:, 0] < spans[:, 1]].tolist():
            # A cell that was drawn by hand may overlap a detected one, but is not several times as large.
            if ((4 * areas[first:last] < fills.areas[shape]) & (slices[first:last] == found.slices[shape])).any():
                roles[found.owners[shape]] = REGION
                break
    return roles[found.owners]
