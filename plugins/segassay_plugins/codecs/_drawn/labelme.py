"""LabelMe's JSON files, one for each image."""

import base64
import io
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from segassay_api import Floats, InputError, Mask, check_size
from segassay_plugins._text_files import read_json
from segassay_plugins.codecs._drawn.fills import (
    NO_RUNS,
    FillList,
    Runs,
    Size,
    as_points,
    check_outline,
    clipped,
    crop_around,
    runs_of,
)
from segassay_plugins.codecs._drawn.recognising import check_length
from segassay_plugins.codecs._drawn.sketch import ERASER, VOID, WITHOUT_AREA, Sketch, blank, numbered_by_name, scores_of

RULE = "LabelMe's shapes are filled together with their outlines, as in LabelMe."
_ROLES = {"_background_": ERASER, "__ignore__": VOID}
_LINE_WIDTH, _POINT_RADIUS = 10, 5
_STROKES = ("line", "linestrip", "point")
_FEWEST_POINTS: dict[str, float] = {"polygon": 3, "oriented_rectangle": 4, "rectangle": 2, "circle": 2, "mask": 2}
_FEWEST_POINTS |= {"line": 2, "linestrip": 2, "point": 1, "points": math.inf}


def read_labelme(path: Path) -> Mask:
    """Paint the shapes in their order. Those that share a label and a `group_id` are one object."""
    check_length(path)
    document = read_json(path)
    shapes = document.get("shapes") if isinstance(document, dict) else None
    if not isinstance(shapes, list) or not all(isinstance(shape, dict) for shape in shapes):
        raise InputError(f'{path} is not a LabelMe file: it has no list of "shapes".')
    size, fills = _size(document, path), FillList(path)
    owners: list[int] = []
    numbers: dict[object, int] = {}
    names: dict[int, str | None] = {}
    scores: dict[int, object] = {}
    strokes = 0
    for place, shape in enumerate(shapes):
        kind, points = str(shape.get("shape_type") or "polygon"), as_points(shape.get("points"), path)
        if kind not in _FEWEST_POINTS:
            raise InputError(
                f"{path} has a shape of the type {kind!r}, which LabelMe does not draw. Make it a polygon."
            )
        if len(points) < _FEWEST_POINTS[kind]:
            continue
        check_outline(points, size, path)
        fills.add(_pasted(shape, points, size, path) if kind == "mask" else _drawn(kind, points, size))
        strokes += kind in _STROKES
        name, group = "" if shape.get("label") is None else str(shape["label"]).strip(), shape.get("group_id")
        if name in _ROLES:
            owners.append(_ROLES[name])
            continue
        owners.append(numbers.setdefault(place if group is None else (name, str(group)), len(numbers) + 1))
        names[owners[-1]] = name
        scores.setdefault(owners[-1], shape.get("score"))
    remarks = {WITHOUT_AREA: len(shapes) - len(owners), "Lines and points, which LabelMe draws 10 pixels wide": strokes}
    categories, class_names = numbered_by_name(names)
    sketch = Sketch(
        path,
        RULE,
        fills.joined(),
        np.array(owners, np.int64),
        categories,
        class_names,
        arbitrary_numbers=True,
        scores=scores_of(scores, path),
        remarks=remarks,
    )
    return sketch.on(blank(size))


def _size(document: dict[str, Any], path: Path) -> Size:
    sides = document.get("imageHeight"), document.get("imageWidth")
    if None in sides and document.get("imageData"):
        sides = _embedded(document["imageData"], path).size[::-1]
    height, width = as_points([sides], path)[0].tolist()
    if not all(side > 0 and side.is_integer() for side in (height, width)):
        raise InputError(f'{path} needs whole numbers above 0 as "imageHeight" and "imageWidth", but has {sides}.')
    check_size((height, width), path)
    return int(height), int(width)


def _embedded(text: Any, path: Path) -> Image.Image:
    """Open a picture that is written in base64, without decoding its pixels."""
    try:
        return Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG", "JPEG", "TIFF", "BMP"])
    except (OSError, TypeError, ValueError, Image.DecompressionBombError):
        raise InputError(f"{path} embeds a picture that is damaged or too large. Save it again in LabelMe.") from None


def _pasted(shape: dict[str, Any], points: Floats, size: Size, path: Path) -> Runs:
    (left, top), (right, bottom) = points[:2].astype(int).tolist()
    picture = _embedded(shape.get("mask"), path)
    if picture.size != (right - left + 1, bottom - top + 1):
        raise InputError(f"{path} has a mask of {picture.width}x{picture.height} pixels, which does not fit its box.")
    return clipped(runs_of(np.asarray(picture.convert("L")), top, left), size)


def _drawn(kind: str, points: Floats, size: Size) -> Runs:
    if kind in ("circle", "point"):
        radius = math.dist(points[0], points[1]) if kind == "circle" else _POINT_RADIUS
        points = np.array([points[0] - radius, points[0] + radius])
    elif kind == "rectangle":
        points = np.array([points.min(axis=0), points.max(axis=0)])
    top, left, height, width = crop_around(points, _LINE_WIDTH, size)
    if not height or not width:
        return NO_RUNS
    # Pillow rounds where an edge crosses a row in single precision, so x must stay as it is. Only y is shifted.
    picture = Image.new("1", (left + width, height))
    pen, corners = ImageDraw.Draw(picture), (points - (0, top)).ravel().tolist()
    if kind in ("circle", "point"):
        pen.ellipse(corners, fill=1, outline=1)
    elif kind == "rectangle":
        pen.rectangle(corners, fill=1, outline=1)
    elif kind in _STROKES:
        pen.line(corners, fill=1, width=_LINE_WIDTH)
    else:
        pen.polygon(corners, fill=1, outline=1)
    return runs_of(np.asarray(picture)[:, left:] != 0, top, left)
