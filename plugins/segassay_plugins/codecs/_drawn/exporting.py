"""Writing masks as GeoJSON and as COCO, so that annotation tools can open them."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segassay_api import (
    NO_CATEGORY,
    Floats,
    Grid,
    Host,
    InputError,
    Integers,
    Item,
    Mask,
    Pair,
    Protocol,
    Segment,
    unit_ratio,
)
from segassay_plugins._rle import pycocotools, rles_of
from segassay_plugins.codecs._drawn.maps import is_on_map, pixels_to_map
from segassay_plugins.codecs._drawn.outlines import Polygon, outlines
from segassay_plugins.metrics._objects.objects import objects_of

_COLOURS = {"Missed": [0, 114, 178], "False": [213, 94, 0]}
_AREA = "Scored pixels"
_COMPACT = (",", ":")


def write_geojson(
    path: Path,
    labels: Path,
    truth: Path | None,
    image: Path | None,
    protocol: Protocol,
    iou: float,
    detections: bool,
    host: Host,
) -> None:
    """Write a feature for each label, or with a truth, for each missed and each false object, the worst first."""
    masks = _flat_masks(labels, truth, image, protocol, host)
    on_image = _move_to_full_image(masks[-1], truth or labels, protocol.resize and not (truth or protocol.resample))
    if truth is None:
        found = _objects(masks[0], labels, protocol)
    else:
        found = sorted(
            _errors(Pair(masks[0], masks[1], protocol), iou), key=lambda error: (error[2]["IoU"], -error[2][_AREA])
        )
    placed = next((mask for mask in masks if is_on_map(mask)), None)
    document: dict[str, Any] = {"type": "FeatureCollection", "generator": "segassay"}
    if placed and placed.grid and placed.grid.space.startswith("EPSG:"):
        name = f"urn:ogc:def:crs:EPSG::{placed.grid.space.removeprefix('EPSG:')}"
        is_standard = placed.grid.space == "EPSG:4326"
        document |= {} if is_standard else {"crs": {"type": "name", "properties": {"name": name}}}
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(document, separators=_COMPACT)[:-1] + ',"features":[')
        for number, (label, class_name, measurements, polygons) in enumerate(found):
            properties: dict[str, Any] = {"name": str(label)}
            if placed:
                properties |= {"class": class_name} if class_name else {}
                properties |= {name.lower(): value for name, value in measurements.items()}
            else:
                properties |= {"objectType": "detection" if detections else "annotation", "measurements": measurements}
                properties |= {"classification": _classification(class_name)} if class_name else {}
            if on_image:
                polygons = [[on_image(ring) for ring in polygon] for polygon in polygons]
            feature = {"type": "Feature", "geometry": _geometry(polygons, placed), "properties": properties}
            file.write(("," if number else "") + "\n" + json.dumps(feature, separators=_COMPACT))
        file.write("\n]}\n")


def _flat_masks(labels: Path, truth: Path | None, image: Path | None, protocol: Protocol, host: Host) -> list[Mask]:
    masks = host.read_as_scored(labels, truth, protocol, image)
    if len(masks[0].shape) != 2:
        raise InputError(f"{labels} has shape {masks[0].shape}, but this format holds flat images. Export one slice.")
    return [mask.transposed([1, 0]) if mask.axes == "wh" else mask for mask in masks]


def _move_to_full_image(mask: Mask, source: Path, resize: bool) -> Callable[[Integers], Any] | None:
    """Return a function that turns a mask's x and y into those of its image, which the tools show."""
    image = mask.full_image
    if image is None or is_on_map(mask):
        return None
    own_sides = np.array(mask.shape[::-1])
    sides = np.array([image.shape[(image.axes or "hw").index(letter)] for letter in "wh"])
    if mask.grid and image.grid and mask.grid.space == image.grid.space == "stage" and not resize:
        own_corner, own_size = _corner_and_pixel(mask.grid.scaled(unit_ratio(mask.unit or "", image.unit or "") or 1))
        corner, size = _corner_and_pixel(image.grid)
        factors, offsets = own_size / size, (own_corner - corner) / size
        if (offsets + factors * (own_sides - 2) <= sides).all():
            return partial(_on_image, factors, offsets, Grid.TIE_BREAK * np.abs(own_size) / size)
    elif resize or (own_sides == sides).all():
        return partial(_on_image, sides / own_sides, np.zeros(2), 0.25 / own_sides)
    raise InputError(
        f"{source} has shape {mask.shape} and its image {image.shape}, but their headers do not tell where in the "
        "image it lies. Correct its scale and position, or give --resize if it shows the whole image."
    )


def _on_image(factors: Floats, offsets: Floats, ties: Floats, points: Integers) -> Any:
    """Put corners on the edges of the image's pixels, so that an outline holds those that resampling gives its label.

    An edge through the centres of pixels would leave it to each tool on which side they lie. Edges that are at most
    `ties` beyond a centre count as going through it. Labels that are finer than the image keep their detail.
    """
    edges = points * factors + offsets - ties
    is_coarser = np.abs(factors) > 1 - 1e-9
    return np.where(is_coarser, np.ceil(edges - 0.5), edges.round(6)) + 0  # Adding 0 turns -0.0 into 0.0.


def _corner_and_pixel(grid: Grid) -> Floats:
    """Where a microscope's array begins, and how large its pixels are, each along x and y."""
    size = np.sum(grid.steps, axis=0)[:2]
    return np.array([grid.origin[:2] - size / 2, size])


_Found = Iterable[tuple[int, str | None, Mapping[str, float], list[Polygon]]]
"""Each object's label, class, measurements and outline."""


def _objects(mask: Mask, source: Path, protocol: Protocol) -> _Found:
    segments = {segment.label: segment for segment in mask.segments or ()}
    for label, polygons in outlines(mask, source):
        if label != protocol.ignore:
            segment = segments.get(label)
            scores = {"Score": segment.score} if segment and segment.score is not None else {}
            category = _category(label, segment, mask, protocol)
            yield label, None if category is None else _class_name(category, mask, protocol), scores, polygons


def _category(label: int, segment: Segment | None, mask: Mask, protocol: Protocol) -> int | None:
    """A listed object has its own class. Another label is a class if the file or the user names classes."""
    if segment is not None:
        return None if segment.category == NO_CATEGORY else segment.category
    return label if mask.class_names or protocol.class_names else None


def _class_name(category: int, mask: Mask, protocol: Protocol) -> str:
    return protocol.class_names.get(category) or mask.class_names.get(category, str(category))


def _errors(pair: Pair, iou: float) -> _Found:
    """The objects that match none, each with the best overlap that it has, and its area outside void."""
    objects = objects_of(pair, False)
    false, missed = objects.unmatched(np.flatnonzero(objects.iou > iou))
    sides = (
        ("Missed", pair.truth_mask, objects.true, objects.columns, missed),
        ("False", pair.prediction_mask, objects.predicted, objects.rows, false),
    )
    for name, mask, side, cells, is_wrong in sides:
        best = np.zeros(len(side.labels))
        np.maximum.at(best, cells, objects.iou)
        for label, polygons in outlines(mask, "the errors", side.labels[is_wrong]):
            place = side.labels.searchsorted(label)
            yield label, name, {"IoU": round(float(best[place]), 4), _AREA: int(side.areas[place])}, polygons


def _classification(name: str) -> dict[str, Any]:
    return {"name": name, "color": _COLOURS[name]} if name in _COLOURS else {"name": name}


def _geometry(polygons: list[Polygon], placed: Mask | None) -> dict[str, Any]:
    """Rings end where they begin. Outer ones turn from the x axis towards the y axis, as the standard asks."""
    coordinates = []
    for polygon in polygons:
        rings: list[Any] = polygon
        if placed and placed.grid:
            direction = 1 if np.linalg.det(placed.grid.steps) < 0 else -1
            rings = [pixels_to_map(ring.astype(np.float64), placed.grid)[::direction] for ring in rings]
        coordinates.append([[*points, points[0]] for points in (ring.tolist() for ring in rings)])
    if len(coordinates) == 1:
        return {"type": "Polygon", "coordinates": coordinates[0]}
    return {"type": "MultiPolygon", "coordinates": coordinates}


def write_coco(path: Path, labels: Path, images: Path | None, protocol: Protocol, host: Host) -> None:
    """Write one file of instances for a mask or a folder of them. Masks are run lengths, which keep holes."""
    tools, masks = pycocotools("mask"), _mask_files(labels, host)
    paired = host.pair([Item(name) for name in masks], images, "image") if images else {}
    photographs = {name: Path(str(sources[0])) for name, sources in paired.items()}
    file_names = _file_names(masks, images, photographs)
    categories: dict[str, int] = {}
    document: dict[str, Any] = {"info": {"description": "Written by segassay"}, "images": [], "annotations": []}
    for image_id, (name, source) in enumerate(masks.items(), 1):
        (mask,) = _flat_masks(source, None, photographs.get(name), protocol, host)
        height, width = mask.shape
        document["images"].append({"id": image_id, "file_name": file_names[name], "height": height, "width": width})
        segments = {segment.label: segment for segment in mask.segments or ()}
        for label, rle in rles_of(mask).items():
            if label in (0, protocol.ignore):
                continue
            segment = segments.get(label)
            category = _category(label, segment, mask, protocol)
            class_name = "object" if category is None else _class_name(category, mask, protocol)
            if class_name not in categories:  # A class keeps its number, unless another file has used that.
                is_free = category and category not in categories.values()
                categories[class_name] = category if category and is_free else max(categories.values(), default=0) + 1
            counts = rle["counts"]  # They are text if they come from a saved mask's header.
            annotation = {
                "id": len(document["annotations"]) + 1,
                "image_id": image_id,
                "category_id": categories[class_name],
                "segmentation": {**rle, "counts": counts if isinstance(counts, str) else counts.decode()},
                "area": int(tools.area(rle)),
                "bbox": tools.toBbox(rle).tolist(),
                "iscrowd": int(bool(segment and segment.crowd)),
            }
            if segment and segment.score is not None:
                annotation["score"] = segment.score
            document["annotations"].append(annotation)
    names = {number: name for name, number in categories.items()}
    document["categories"] = [{"id": number, "name": names[number]} for number in sorted(names)]
    path.write_text(json.dumps(document, separators=_COMPACT) + "\n", "utf-8")


def _mask_files(labels: Path, host: Host) -> dict[str, Path]:
    folders = host.discover(labels, "labels")
    found = {folder.item_name(name): paths for folder in folders for name, paths in folder.files.items()}
    if not found:
        raise InputError(f"{labels} holds no mask. Give a mask, or a folder of them.")
    if repeated := [name for name, paths in found.items() if len(paths) > 1]:
        raise InputError(f"Several masks in {labels} are called {repeated[0]}. Choose with FOLDER/{{name}}.png.")
    return {name: paths[0] for name, paths in found.items()}


def _file_names(masks: Mapping[str, Path], images: Path | None, files: Mapping[str, Path]) -> dict[str, str]:
    """Tools find an image by its file name. Without the images, it is taken to be the mask's."""
    if images is None:
        return {name: name + "".join(path.suffixes[-1:]) for name, path in masks.items()}
    return {name: file.relative_to(images).as_posix() if images.is_dir() else file.name for name, file in files.items()}
