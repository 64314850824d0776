"""The files beside a folder of masks that name its classes: CVAT's `labelmap.txt` and LabelMe's `class_names.txt`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from segassay.io.packed_colours import GREY_TO_COLOUR, VOC_VOID_COLOUR
from segassay_api import Contingency, InputError, Mask, read_text

_LABEL_MAP, _CLASS_NAMES = "labelmap.txt", "class_names.txt"
_ENTRY = re.compile(r"(.+?)\s*:\s*(\d{1,3})\s*,\s*(\d{1,3})\s*,\s*(\d{1,3})\s*(:.*)?")
_VOID = 255


def class_table_of(mask: Path) -> Path | None:
    """Return the file that names this mask's classes. It lies in the mask's folder, or beside that folder."""
    places = _places_of_table(os.path.dirname(os.path.abspath(mask)))
    # It is asked for every mask, and `access` is the quickest way to learn that a file is absent.
    return next((Path(table) for table in places if os.access(table, os.F_OK) and os.path.isfile(table)), None)


@lru_cache(maxsize=64)
def _places_of_table(folder: str) -> list[str]:
    above, name = os.path.split(folder)
    if name.startswith("SegmentationObject"):  # The same tools keep the numbers of objects there.
        return []
    return [os.path.join(place, table) for place in (folder, above) for table in (_LABEL_MAP, _CLASS_NAMES)]


def with_class_table(mask: Mask, path: Path) -> Mask:
    """Give the mask from `path` the names in its class table, and turn its colours into their classes' numbers."""
    is_plain = not (mask.class_names or mask.segments or mask.task or mask.lossy) and mask.labels.dtype.kind in "iu"
    table = class_table_of(path) if is_plain else None
    if table is None:
        return mask
    names, colours = _read_label_map(table) if table.name == _LABEL_MAP else _read_class_names(table)
    if not names:
        return mask
    if not (mask.colour_coded or mask.grey_colours or (mask.palette and table.name == _LABEL_MAP)):
        return replace(mask, class_names=names)
    number_of = {VOC_VOID_COLOUR: _VOID} | {colour: number for number, colour in colours.items()}
    labels = Contingency.count(mask.labels, mask.labels).row_labels
    drawn = [_colour_of(mask, label) for label in labels.tolist()]
    unknown = [colour for colour in drawn if colour not in number_of]
    if not unknown:
        numbers = np.array([number_of[colour] for colour in drawn], np.min_scalar_type(max(_VOID, len(names))))
        classes = numbers[labels.searchsorted(mask.labels)]
        return replace(mask, labels=classes, class_names=names, palette=colours, colour_coded=False, grey_colours=False)
    if not mask.colour_coded:  # Its greys or indices are the classes' numbers.
        return replace(mask, class_names=names)
    if table.name == _CLASS_NAMES:  # It states no colours, and these are not the usual ones.
        return mask
    colour = ",".join(map(str, unknown[0].to_bytes(3, "little")))
    raise InputError(
        f"{path} holds the colour {colour}, which {table} does not list. Add a line NAME:{colour}:: there."
    )


def _colour_of(mask: Mask, label: int) -> int:
    if mask.colour_coded:
        return label
    return label * GREY_TO_COLOUR if mask.grey_colours else mask.palette.get(label, -1)


def _read_label_map(path: Path) -> tuple[Mapping[int, str], Mapping[int, int]]:
    """Return each class's name and colour. The background is class 0, and the others follow in the file's order."""
    lines = [line for line in _lines(path) if line and not line.startswith("#")]
    entries = list(map(_ENTRY.fullmatch, lines))
    if not any(entries):  # Other tools use this file name too.
        return {}, {}
    name_of: dict[int, str] = {}
    for line, entry in zip(lines, entries, strict=True):
        if entry is None or max(channels := [int(value) for value in entry.group(2, 3, 4)]) > 255:
            raise InputError(f"{path} has the line {line!r}. Write each class as NAME:RED,GREEN,BLUE::, from 0 to 255.")
        known = name_of.setdefault(int.from_bytes(bytes(channels), "little"), entry[1])
        if known != entry[1]:
            raise InputError(f"{path} gives {known} and {entry[1]} one colour. Export them with different colours.")
    background = next((colour for colour, name in name_of.items() if name.strip("_").lower() == "background"), 0)
    name_of = {background: "background"} | name_of
    return dict(enumerate(name_of.values())), dict(enumerate(name_of))


def _read_class_names(path: Path) -> tuple[Mapping[int, str], Mapping[int, int]]:
    """Return each class's name, and the colour in which LabelMe and Pascal VOC draw it."""
    names = dict(enumerate(line for line in _lines(path) if line and line != "__ignore__"))
    return names, {number: _voc_colour(number) for number in names}


def _voc_colour(number: int) -> int:
    """Deal the bits of the number out to red, green and blue in turn, from their highest bits down."""
    return sum((number >> bit & 1) << (8 * (bit % 3) + 7 - bit // 3) for bit in range(24))


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).splitlines()]
