"""Pictures of a segmentation. Each function takes 2-D labels and returns a new RGB image."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import DTypeLike

from segassay_api import Bools, Contingency, Image, InputError, Integers, Labels

Colour: TypeAlias = tuple[int, int, int]

# From Okabe and Ito's palette. They differ in lightness too, so they stay apart in every kind of colour blindness.
BLUE, VERMILION, YELLOW = (0, 114, 178), (230, 110, 20), (240, 228, 66)
SKY, PEACH, PINK = (150, 205, 240), (250, 195, 150), (204, 121, 167)
PALE, VOID_ON_BLACK = (226, 238, 220), (235, 235, 235)
_WHITE, _LIGHT, _BLACK, _VOID = (255, 255, 255), (200, 200, 200), (0, 0, 0), (60, 60, 60)
PARTITION_LEGEND: Mapping[str, Colour] = {
    "right": _WHITE,
    "split off": BLUE,
    "merged in": VERMILION,
    "split off and merged in": YELLOW,
    "void": _VOID,
}
CLASS_LEGEND: Mapping[str, Colour] = {
    "right background": _WHITE,
    "missed": BLUE,
    "false": VERMILION,
    "wrong class": YELLOW,
    "void": _VOID,
    "right": _LIGHT,
}
_VOID_CODE, _RIGHT_CODE = 4, 5
_COLOURS = 4093  # A prime, so that labels such as 1000 x class + instance seldom share a colour.
COLOUR_OF_ZERO = _COLOURS
"""A label to draw in place of 0, where that is a class and must not be black."""
_LINE_PER_PIXELS = 700


def edges(labels: Labels) -> Bools:
    """The pixels whose neighbour to the right or below has another label."""
    _check(labels)
    found = np.zeros(labels.shape, bool)
    np.not_equal(labels[:, :-1], labels[:, 1:], out=found[:, :-1])
    found[:-1] |= labels[:-1] != labels[1:]
    return found


def boundaries(image: Image, labels: Labels, colour: Colour = YELLOW) -> Image:
    """Region boundaries on the image. A dark rim keeps them visible on any ground, and they widen on large images."""
    _check(labels, image)
    return outlined(image, edges(labels), colour)


def outlined(image: Image, lines: Bools, colour: Colour = YELLOW) -> Image:
    """Any lines on the image, drawn as `boundaries` draws them."""
    width = max(1, min(lines.shape) // _LINE_PER_PIXELS)
    line = cv2.dilate(lines.view(np.uint8), np.ones((width, width), np.uint8))
    rim = cv2.dilate(line, np.ones((3, 3), np.uint8))
    picture = np.array(image, order="C")
    cv2.copyTo(picture >> 1, rim, picture)
    picture.reshape(-1, 3)[np.flatnonzero(line.view(bool))] = colour
    return picture


def mean_colour(image: Image, labels: Labels) -> Image:
    """Each region filled with its mean colour."""
    _check(labels, image)
    flat = labels.ravel()
    starts = run_starts(flat)
    lengths = np.diff(starts, append=flat.size)
    regions = _compact(flat[starts])
    sums = np.add.reduceat(image.reshape(-1, 3), starts, dtype=np.int64)
    areas = np.maximum(np.bincount(regions, lengths), 1)
    means = np.stack([np.bincount(regions, channel) / areas for channel in sums.T], axis=1)
    return np.rint(means).astype(np.uint8).take(regions, axis=0).repeat(lengths, axis=0).reshape(image.shape)


def label_colours(labels: Labels) -> Image:
    """A colour for each label, which depends on its value alone and so stays the same through a video. 0 is black."""
    _check(labels)
    flat = labels.ravel()
    starts = run_starts(flat)
    values = flat[starts].astype(np.int64)
    colours = _palette().take(np.where(values == 0, _COLOURS, values % _COLOURS), axis=0)
    return colours.repeat(np.diff(starts, append=flat.size), axis=0).reshape(*labels.shape, 3)


def isolated(image: Image, labels: Labels, label: int) -> Image:
    """One region as it is, on a dark grey copy of the rest."""
    _check(labels, image)
    grey = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8)
    picture = np.asarray(cv2.cvtColor(grey >> 2, cv2.COLOR_GRAY2RGB), np.uint8)
    cv2.copyTo(image, np.equal(labels, label, order="C").view(np.uint8), picture)
    return picture


def partition_errors(prediction: Labels, truth: Labels, void: Bools | None = None) -> Image:
    """Pixels outside their region's best match, coloured by `PARTITION_LEGEND`, with true boundaries in black.

    A pixel is split off if most of its true region went to another predicted region. It is merged in if its
    predicted region lies mostly in another true region. These are the two errors that Huang and Dom count.
    """
    _check(prediction, truth)
    valid = np.ones(truth.shape, bool) if void is None else ~void
    codes = np.full(truth.shape, _VOID_CODE, np.uint8)
    if valid.any():
        predicted, true = (prediction.ravel(), truth.ravel()) if void is None else (prediction[valid], truth[valid])
        codes[valid] = for_each_pixel(partial(partition_codes, Contingency.count(predicted, true)), predicted, true)
    picture = painted(codes, PARTITION_LEGEND)
    picture.reshape(-1, 3)[np.flatnonzero(edges(truth))] = _BLACK
    return picture


def class_errors(prediction: Labels, truth: Labels, void: Bools | None = None, background: int | None = 0) -> Image:
    """Where binary or class labels differ, in the colours of `CLASS_LEGEND`. Give binary masks as booleans."""
    _check(prediction, truth)
    if background is None:
        predicted = true = np.ones(truth.shape, np.uint8)
    else:
        predicted, true = (prediction != background).view(np.uint8), (truth != background).view(np.uint8)
    codes = np.where(prediction == truth, true * _RIGHT_CODE, true + 2 * predicted)
    if void is not None:
        codes[void] = _VOID_CODE
    return painted(codes, CLASS_LEGEND)


def partition_codes(table: Contingency, predicted: Integers, true: Integers) -> Labels:
    """For each two labels that meet, their position in `PARTITION_LEGEND`, given all the overlaps in `table`."""
    if not table.total:
        return np.full(len(true), _VOID_CODE, np.uint8)
    # A label that the table lacks lies wholly on void, so its code does not matter.
    rows = table.row_labels.searchsorted(predicted).clip(max=len(table.row_labels) - 1)
    columns = table.column_labels.searchsorted(true).clip(max=len(table.column_labels) - 1)
    split = best_matches(table.columns, table.rows, table.counts)[columns] != rows
    merged = best_matches(table.rows, table.columns, table.counts)[rows] != columns
    return np.asarray(split + 2 * merged, np.uint8)


def for_each_pixel(
    function: Callable[[Integers, Integers], Labels], prediction: Labels, truth: Labels, dtype: DTypeLike = np.uint8
) -> Labels:
    """Give each pixel what `function` returns for its two labels. It is called once, with the distinct couples."""
    predicted, true = prediction.ravel(), truth.ravel()
    starts = run_starts(predicted, true)
    row_labels, rows = np.unique(predicted[starts], return_inverse=True)
    column_labels, columns = np.unique(true[starts], return_inverse=True)
    width = max(1, len(column_labels))
    cells, cell_of_run = np.unique(rows * width + columns, return_inverse=True)
    values = function(row_labels[cells // width].astype(np.int64), column_labels[cells % width].astype(np.int64))
    return values.astype(dtype)[cell_of_run].repeat(np.diff(starts, append=true.size)).reshape(truth.shape)


def _check(labels: Labels, other: Labels | Image | None = None) -> None:
    if labels.ndim != 2 or not labels.size:
        raise InputError(f"A view shows 2-D labels, but these have shape {labels.shape}. Choose one slice.")
    if other is not None and other.shape[:2] != labels.shape:
        raise InputError(f"The labels have shape {labels.shape}, but the image or truth has {other.shape[:2]}.")


def run_starts(first: Labels, *others: Labels) -> Integers:
    """Where any of these flat arrays changes. Regions are wide, so runs are far fewer than pixels."""
    changes = np.ones(first.size, bool)
    np.not_equal(first[1:], first[:-1], out=changes[1:])
    for other in others:
        changes[1:] |= other[1:] != other[:-1]
    return np.flatnonzero(changes)


def _compact(labels: Labels) -> Integers:
    """The same partition, in numbers small enough to index a table."""
    if labels.min() >= 0 and labels.max() < max(labels.size, 2**16):
        return labels.astype(np.int64)
    return np.unique(labels, return_inverse=True)[1]


def best_matches(own: Integers, other: Integers, counts: Integers) -> Integers:
    """For each `own` label, the `other` label that overlaps it most."""
    order = np.lexsort((-counts, own))
    firsts = order[run_starts(own[order])]
    best = np.zeros(own.max() + 1, np.int64)
    best[own[firsts]] = other[firsts]
    return best


def painted(codes: Labels, legend: Mapping[str, Colour]) -> Image:
    """Bytes that count through a legend, as its colours."""
    table = np.zeros((256, 1, 3), np.uint8)
    table[: len(legend), 0] = list(legend.values())
    return np.asarray(cv2.applyColorMap(codes, table), np.uint8)


@cache
def _palette() -> Image:
    """Steps of irrational length through hue, saturation and value put close labels far apart. The last is black."""
    steps = np.arange(_COLOURS + 1)[:, None] * (0.618034, 0.414214, 0.732051) % 1
    hsv = (steps * (255, 130, 115) + (0, 90, 140)).astype(np.uint8)
    hsv[255], hsv[-1] = (0, 0, 235), 0  # Masks use 255 beside their first labels, for foreground or void.
    return np.asarray(cv2.cvtColor(hsv[None], cv2.COLOR_HSV2RGB_FULL)[0], np.uint8)
