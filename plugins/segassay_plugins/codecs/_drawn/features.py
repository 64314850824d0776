"""The features of a GeoJSON file, packed into arrays."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from segassay_api import Floats, InputError, Integers
from segassay_plugins._text_files import read_json
from segassay_plugins.codecs._drawn.fills import as_points, check_points, offsets
from segassay_plugins.codecs._drawn.maps import crs_named
from segassay_plugins.codecs._drawn.recognising import check_length
from segassay_plugins.codecs._drawn.sketch import scores_of

_FLAT = ("Point", "MultiPoint", "LineString", "MultiLineString")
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
class Polygons:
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


def read_polygons(path: Path, class_keys: tuple[str, ...]) -> Polygons:
    """Read a file. A feature's class is the first of the properties in `class_keys` that it has."""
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


def _packed(features: list[_Feature], crs: str | None, path: Path) -> Polygons:
    kept = dict(enumerate((feature for feature in features if feature.geometry.polygons), 1))
    if len({feature.geometry.time for feature in kept.values()}) > 1:
        raise InputError(f"{path} has shapes at several time points. Export those of one.")
    polygons = [polygon for feature in kept.values() for polygon in feature.geometry.polygons]
    rings = [ring for polygon in polygons for ring in polygon]
    counts = np.array([len(feature.geometry.polygons) for feature in kept.values()], np.int64)
    points = np.concatenate([np.empty((0, 2)), *rings])
    check_points(points, path)
    return Polygons(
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
