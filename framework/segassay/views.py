"""Pictures of a segmentation. Each function takes 2-D labels and returns a new RGB image."""

from collections.abc import Mapping
from functools import cache
from typing import TypeAlias

import cv2
import numpy as np

from segassay_api import Bools, Contingency, Image, InputError, Integers, Labels

Colour: TypeAlias = tuple[int, int, int]

# From Okabe and Ito's palette. They differ in lightness too, so they stay apart in every kind of colour blindness.
BLUE, VERMILION, YELLOW = (0, 114, 178), (230, 110, 20), (240, 228, 66)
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
    width = max(1, min(labels.shape) // _LINE_PER_PIXELS)
    line = cv2.dilate(edges(labels).view(np.uint8), np.ones((width, width), np.uint8))
    rim = cv2.dilate(line, np.ones((3, 3), np.uint8))
    picture = np.array(image, order="C")
    cv2.copyTo(picture >> 1, rim, picture)
    picture.reshape(-1, 3)[np.flatnonzero(line.view(bool))] = colour
    return picture


def mean_colour(image: Image, labels: Labels) -> Image:
    """Each region filled with its mean colour."""
    _check(labels, image)
    flat = labels.ravel()
    starts = _run_starts(flat)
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
    starts = _run_starts(flat)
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
    valid = slice(None) if void is None else ~void.ravel()
    predicted, true = prediction.ravel()[valid], truth.ravel()[valid]
    codes = np.full(truth.size, _VOID_CODE, np.uint8)
    if true.size:
        starts = _run_starts(predicted, true)
        lengths = np.diff(starts, append=true.size)
        rows, columns = _compact(predicted[starts]), _compact(true[starts])
        table = Contingency(rows, columns, lengths)
        split = _best(table.true, table.predicted, table.counts)[columns] != rows
        merged = _best(table.predicted, table.true, table.counts)[rows] != columns
        codes[valid] = (split + 2 * merged).astype(np.uint8).repeat(lengths)
    picture = _painted(codes.reshape(truth.shape), PARTITION_LEGEND)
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
    return _painted(codes, CLASS_LEGEND)


def _check(labels: Labels, other: Labels | Image | None = None) -> None:
    if labels.ndim != 2 or not labels.size:
        raise InputError(f"A view shows 2-D labels, but these have shape {labels.shape}. Choose one slice.")
    if other is not None and other.shape[:2] != labels.shape:
        raise InputError(f"The labels have shape {labels.shape}, but the image or truth has {other.shape[:2]}.")


def _run_starts(first: Labels, *others: Labels) -> Integers:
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


def _best(own: Integers, other: Integers, counts: Integers) -> Integers:
    """For each `own` label, the `other` label that overlaps it most."""
    order = np.lexsort((-counts, own))
    firsts = order[_run_starts(own[order])]
    best = np.zeros(own.max() + 1, np.int64)
    best[own[firsts]] = other[firsts]
    return best


def _painted(codes: Labels, legend: Mapping[str, Colour]) -> Image:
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
