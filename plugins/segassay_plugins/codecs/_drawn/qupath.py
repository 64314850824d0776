"""Which of QuPath's shapes are objects, which are void, and which are the regions that were annotated."""

import numpy as np

from segassay_api import Bools, InputError, Integers
from segassay_plugins.codecs._drawn.features import Polygons
from segassay_plugins.codecs._drawn.fills import Fills
from segassay_plugins.codecs._drawn.sketch import REGION, VOID

_TIMES_AS_LARGE = 4
"""A cell that was drawn by hand may overlap a detected one, but is not this many times as large."""
AROUND_OTHERS = "Shapes around several much smaller ones, which are scored too unless their class is Region*"


def owners_in_qupath(found: Polygons, fills: Fills) -> Integers:
    """Find the annotations that are no objects.

    QuPath ignores classes that end in a star, so those are void. `Region*`, and an annotation in which cells were
    detected, mark the part of the slide that was worked on.
    """
    roles = np.arange(len(found.labels) + 1)
    for number, label in found.labels.items():
        if isinstance(label, str) and label.endswith("*"):
            roles[number] = REGION if label.casefold() == "region*" else VOID
    is_annotation = np.isin(found.owners, list(found.annotations))
    roles[_holders(found, fills, is_annotation & (roles[found.owners] > 0), ~is_annotation, 1)] = REGION
    return roles[found.owners]


def count_likely_regions(found: Polygons, fills: Fills, owners: Integers) -> int:
    """Count the objects that hold several much smaller ones. One without a class could as well be a region: stop."""
    is_object = (owners > 0) & (fills.areas > 0)
    if not is_object.any():
        return 0
    is_large = fills.areas > _TIMES_AS_LARGE * np.median(fills.areas[is_object])
    holders = _holders(found, fills, is_object & is_large & np.isin(owners, list(found.annotations)), is_object, 3)
    if unclassified := [number for number in holders if found.labels[number] is None]:
        top, left = fills.boxes[found.owners.searchsorted(unclassified[0]), :2]
        raise InputError(
            f"{found.path} has an annotation without a class around several much smaller ones, from x = {left} and "
            f"y = {top}. It could be an object, or the region that was annotated. In QuPath, give each such region "
            "the class Region*, or each such object another class, and export again."
        )
    return len(holders)


def _holders(found: Polygons, fills: Fills, outer: Bools, inner: Bools, least: int) -> list[int]:
    """Return the features of the `outer` shapes in which at least `least` much smaller `inner` ones lie."""
    shapes = np.flatnonzero(inner & (fills.areas > 0))
    if not (len(shapes) and outer.any()):
        return []
    # The first pixel of each inner shape's middle run stands for it, in the order of the rows.
    rows, columns, _ = fills.runs[(fills.firsts[shapes] + fills.firsts[shapes + 1]) // 2].astype(np.int64).T
    places = (rows << 32) + columns
    order = places.argsort()
    places, areas, slices = places[order], fills.areas[shapes][order], found.slices[shapes][order]
    holders = set()
    for shape in np.flatnonzero(outer).tolist():
        runs, count = fills.of(shape).astype(np.int64), 0
        spans = places.searchsorted((runs[:, :1] << 32) + runs[:, 1:])
        for first, last in spans[spans[:, 0] < spans[:, 1]].tolist():
            is_smaller = _TIMES_AS_LARGE * areas[first:last] < fills.areas[shape]
            count += int((is_smaller & (slices[first:last] == found.slices[shape])).sum())
            if count >= least:
                holders.add(int(found.owners[shape]))
                break
    return sorted(holders)
