"""YOLO's text files: one for each image, with a class and a polygon on each line."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from segassay_api import Drawing, Floats, InputError, Mask, abbreviate, check_size, read_text
from segassay_plugins.codecs._drawn.fills import NO_RUNS, FillList, Runs, Size, check_outline, crop_around, runs_of
from segassay_plugins.codecs._drawn.recognising import check_length
from segassay_plugins.codecs._drawn.sketch import WITHOUT_AREA, Sketch, size_of, smaller_on_top

RULE = "YOLO's polygons are filled together with their outlines at full size, as by Ultralytics."
_LARGEST_SHARE = 1.5  # A corner may lie a little outside its image.
_MOST_COMPARISONS = 2**27
"""OpenCV sorts the edges in each row by bubble sort."""
_LONGEST_SETTINGS = 2**20


class _Line(NamedTuple):
    category: int
    """The class, from 1."""
    points: Floats
    score: float | None
    is_box: bool


def read_yolo(path: Path) -> Drawing:
    """Read the objects. Class 0 becomes class 1, and so on, since 0 is the background of a mask."""
    check_length(path)
    rows = enumerate(read_text(path).splitlines(), 1)
    lines = [_line(text, f"Line {number} of {path}") for number, text in rows if text.strip()]
    names, table = _class_names(path)
    if names and (unknown := {line.category for line in lines} - names.keys()):
        raise InputError(f"{path} has the class {min(unknown) - 1}, which {table} does not name. Add it there.")
    refusal = f"{path} does not state its image's size. Give the photographs with --images, or give --size."
    return Drawing(partial(_draw, path, lines, names), refusal)


def _line(text: str, place: str) -> _Line:
    try:
        numbers = np.array(text.split(), np.float64)
    except ValueError as error:
        raise InputError(f"{place} must be numbers with spaces between them: {error!s:.80}.") from None
    index, values = float(numbers[0]), numbers[1:]
    if not (0 <= index < 2**31 and index.is_integer()):
        raise InputError(f"{place} begins with {index:g}, which is no class. Classes count from 0.")
    # After a track's id of 1, a line looks like any other. So ids are refused where they show, and never skipped.
    if len(values) and values[-1] > _LARGEST_SHARE >= values[:-1].max(initial=0) and values[-1].is_integer():
        raise InputError(f"{place} ends in {values[-1]:g}, which looks like a track's id. Save it without tracking.")
    score = float(values[-1]) if len(values) % 2 else None
    points = values[: len(values) // 2 * 2].reshape(-1, 2)
    if not (np.abs(values - 0.5) <= _LARGEST_SHARE - 0.5).all():
        raise InputError(
            f"{place} has numbers outside 0 to 1. Divide each x by the image's width, and each y by its height."
        )
    if len(points) != 2:
        return _Line(int(index) + 1, points, score, False)
    centre, sides = points
    return _Line(int(index) + 1, centre + sides * [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]], score, True)


def _draw(path: Path, lines: Sequence[_Line], names: dict[int, str], canvas: Mask) -> Mask:
    size, filled = size_of(canvas, path), FillList(path)
    check_size(size, f"The image of {path}")
    kept = dict(enumerate((line for line in lines if len(line.points) > 2), 1))
    for line in kept.values():
        filled.add(_filled(line.points, size, path))
    fills, owners = filled.joined(), np.arange(1, len(kept) + 1)
    sketch = Sketch(
        path,
        RULE,
        fills,
        owners,
        {number: line.category for number, line in kept.items()},
        names,
        scores={number: line.score for number, line in kept.items() if line.score is not None},
        order=smaller_on_top(fills, owners),
        remarks={
            WITHOUT_AREA: len(lines) - len(kept),
            "Boxes without a polygon, which are filled": sum(line.is_box for line in lines),
        },
    )
    return replace(sketch.on(canvas), task="instance")


def _filled(shares: Floats, size: Size, path: Path) -> Runs:
    """Ultralytics scales the corners in single precision, and cuts off their fractions."""
    corners = (shares.astype(np.float32) * np.array(size[::-1], np.float32)).astype(np.int32)
    check_outline(corners.astype(np.float64), size, path)
    top, left, height, width = crop_around(corners.astype(np.int64), 1, size)
    if not height or not width:
        return NO_RUNS
    rows = corners[:, 1].clip(top, top + height) - top
    ends = np.sort([rows, np.roll(rows, 1)], axis=0)
    edges_in_rows = (np.bincount(ends[0], minlength=height + 1) - np.bincount(ends[1], minlength=height + 1)).cumsum()
    if (edges_in_rows**2).sum() > _MOST_COMPARISONS:
        raise InputError(f"{path} has a polygon that crosses single rows thousands of times. Are its corners in order?")
    crop = np.zeros((height, width), np.uint8)
    cv2.fillPoly(crop, [corners - np.array([left, top], np.int32)], (1,))
    return runs_of(crop, top, left)


def _class_names(path: Path) -> tuple[dict[int, str], Path | None]:
    """Return the names by their number from 1, and the file that gives them.

    That is a YAML file or `classes.txt`, in the labels' folder or in the data set's, as in `set/labels/val` and
    `set/val/labels`.
    """
    folders = list(path.absolute().parents[:3])
    if not any(folder.name == "labels" for folder in folders[:2]):
        folders = folders[:1]
    for folder in folders:
        files = _tables_in(folder, folder.stat().st_mtime_ns)
        tables = {file: names for file in files if (names := _names_in(file, file.stat().st_mtime_ns))}
        if len({tuple(names.items()) for names in tables.values()}) > 1:
            raise InputError(f"{abbreviate(tables)} name the classes of {path} differently. Keep one of them there.")
        for file, names in tables.items():
            return names, file
    return {}, None


@lru_cache(maxsize=16)
def _tables_in(folder: Path, version: int) -> list[Path]:
    """A folder may hold 100,000 label files, so it is listed once for each `version`, and not for each of them."""
    return sorted([*folder.glob("*.yaml"), *folder.glob("*.yml"), *folder.glob("classes.txt")])


@lru_cache(maxsize=16)
def _names_in(file: Path, version: int) -> dict[int, str]:
    if file.stat().st_size > _LONGEST_SETTINGS:
        return {}
    text = read_text(file)
    if file.suffix == ".txt":
        return dict(enumerate((line.strip() for line in text.strip().splitlines()), 1))
    if "names" not in text:
        return {}
    try:
        settings = yaml.load(text, yaml.BaseLoader)  # It builds only text, so a class called "no" keeps its name.
        names = settings.get("names") if isinstance(settings, dict) else None
        listed = dict(enumerate(names)) if isinstance(names, list) else names if isinstance(names, dict) else {}
        return {int(index) + 1: name for index, name in listed.items() if isinstance(name, str)}
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{file} should list the classes under `names`, but cannot be read: {error}") from None
