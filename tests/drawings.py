"""Annotation files for tests, and reading them on a grid."""

import json

import numpy as np

from harness import write
from segassay.io import codecs
from segassay.registry.registry import load_registry
from segassay_api import Drawing, Mask


def drawn(path, shape=None, **header):
    found = codecs.read(load_registry(()), path, "labels")
    return found.draw(Mask(np.broadcast_to(np.uint8(0), shape), **header)) if isinstance(found, Drawing) else found


def listed(path):
    return {item.name: item.truths[0]() for item in codecs.read(load_registry(()), path, "listing").items}


def areas(mask):
    return [segment.area for segment in mask.segments]


def names(mask):
    return [mask.class_names.get(segment.category) for segment in mask.segments]


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(*rings, **properties):
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": list(rings)}, "properties": properties}


def qupath(*rings, name=None, kind="annotation", **properties):
    return feature(*rings, objectType=kind, **({"classification": {"name": name}} if name else {}), **properties)


def geojson(path, *features, **members):
    return write(path, json.dumps({"type": "FeatureCollection", **members, "features": list(features)}))


def labelme(path, *shapes, size=(20, 30), **members):
    keys = ("label", "shape_type", "points", "group_id", "mask")
    document = {"shapes": [dict(zip(keys, shape, strict=False)) for shape in shapes], "imagePath": f"{path.stem}.jpg"}
    return write(path, json.dumps(document | {"imageHeight": size[0], "imageWidth": size[1]} | members))


def cvat(path, body, labels=("cat", "dog"), meta=""):
    declared = "".join(f"<label><name>{label}</name></label>" for label in labels)
    head = f"<version>1.1</version><meta><task>{meta}<labels>{declared}</labels></task></meta>"
    return write(path, f"<annotations>{head}{body}</annotations>")


def boxes(shape, *corners):
    """A label image with a box for each left, top, right and bottom. They count from 1."""
    labels = np.zeros(shape, np.uint8)
    for label, (left, top, right, bottom) in enumerate(corners, 1):
        labels[top:bottom, left:right] = label
    return labels
