"""What strokes do to pixels."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from segassay.workbench.strokes import Stroke
from segassay_api import BACKGROUND, OBJECT, Image, Integers, Labels

UNPAINTED = -1
_FLOW_SIDE = 640
_PIXELS_AT_ONCE = 2**20
_EDGE = 6
_Points = tuple[tuple[int, int], ...]


def layers(strokes: list[Stroke], shape: tuple[int, ...]) -> tuple[Labels, Labels]:
    """Return the scribbles, and the paint that goes over the segmenter's result.

    Both hold `UNPAINTED` where nothing is drawn. A later stroke covers an earlier one.
    """
    scribbles = np.full(shape, UNPAINTED, np.int32)
    paint = scribbles.copy()
    for stroke in strokes:
        if stroke.tool == "box":
            continue
        # In version 1 a scribble of 0 was paint.
        is_scribble = stroke.tool == "scribble" and not (stroke.legacy and stroke.label == 0)
        is_paint = not is_scribble and stroke.tool != "eraser"
        _trace(
            stroke,
            (scribbles, stroke.label if is_scribble else UNPAINTED),
            (paint, stroke.label if is_paint else UNPAINTED),
        )
    return scribbles, paint


def filled(scribbles: Labels, segment: Callable[[Labels], Labels]) -> Labels:
    """Spread the scribbles over the picture with `segment`, to which 0 means "unmarked".

    So scribbles of 0 reach it under another number. With one other label, as for 7 on an object and 0 around it,
    it gets 1 and 2, which every interactive segmenter takes for an object and its background.
    """
    drawn = np.unique(scribbles[scribbles != UNPAINTED]).tolist()
    if drawn[0] != 0:
        return segment(np.maximum(scribbles, 0))
    if len(drawn) <= 2:
        marks = np.select([scribbles == 0, scribbles > 0], [BACKGROUND, OBJECT]).astype(np.int32)
        return np.where(segment(marks) == OBJECT, np.int32(drawn[-1]), np.int32(0))
    spare = drawn[-1] + 1
    labels = segment(np.where(scribbles == 0, spare, np.maximum(scribbles, 0)))
    return np.where(labels == spare, 0, labels)


def corrected(labels: Labels, strokes: list[Stroke]) -> Labels:
    """Return a mask with the strokes painted on it. The eraser paints 0."""
    painted = np.array(labels, np.int32, order="C")
    for stroke in strokes:
        if stroke.tool == "relabel":
            _relabel(painted, stroke)
        elif stroke.tool != "box":
            _trace(stroke, (painted, 0 if stroke.tool == "eraser" else stroke.label))
    return painted


def carried(strokes: list[Stroke], before: Image, after: Image) -> list[Stroke]:
    """Return the strokes, moved with what lies under them from one frame to the next."""
    height, width = before.shape[:2]
    size = np.clip([width, height], 32, _FLOW_SIDE)
    first, second = (
        cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size.tolist(), interpolation=cv2.INTER_AREA)
        for image in (before, after)
    )
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = estimator.calc(first, second, np.zeros((size[1], size[0], 2), np.float32))
    scale = size / (width, height)

    def moved(stroke: Stroke) -> Stroke:
        points = np.array(stroke.points)
        x, y = np.clip(points * scale, 0, size - 1).astype(int).T
        shifted = np.rint(points + flow[y, x] / scale).astype(int)
        return stroke.model_copy(update={"points": list(map(tuple, shifted.tolist()))})

    return [moved(stroke) for stroke in strokes]


def touched_by(stroke: Stroke, shape: tuple[int, ...]) -> Labels:
    """Return 1 wherever the pen has been, and 0 elsewhere."""
    touched = np.zeros(shape, np.uint8)
    _trace(stroke, (touched, 1))
    return touched


def _trace(stroke: Stroke, *targets: tuple[Labels, int]) -> None:
    """Give each canvas its value wherever the pen's ring has been.

    OpenCV's thick lines are quick, but wider than asked. So they fill only the core, and the edge is exact.
    """
    points, size = tuple(stroke.points), stroke.size
    for canvas, value in targets:
        if stroke.legacy or size == 1:
            _draw_line(canvas, points, size, value)
        else:
            _draw_line(canvas, points, size - _EDGE, value)
            canvas.put(_edge(points, size, canvas.shape), value)


def _draw_line(canvas: Labels, points: _Points, thickness: int, value: int) -> None:
    if thickness > 0:
        cv2.polylines(canvas, [np.array([points[0], *points], np.int32)], False, (value,), thickness)


@lru_cache(maxsize=2048)
def _edge(points: _Points, size: int, shape: tuple[int, int]) -> Integers:
    """The flat indices of a stroke's pixels outside its core. They are kept, since every save paints every stroke."""
    height, width = shape
    path = path_through(np.array(points))
    path = path[((path > -size) & (path < np.add((width, height), size))).all(axis=1)]
    # A disc that moves pixel by pixel covers its first position, and then whatever its rim passes over.
    disc, rim = _disc_and_rim(size)
    step = _PIXELS_AT_ONCE // len(rim)
    parts = [(path[:1], disc)] + [(path[start : start + step], rim) for start in range(1, len(path), step)]
    covered = np.zeros(shape, np.uint8)
    for centres, offsets in parts:
        x, y = centres[:, :1] + offsets[:, 0], centres[:, 1:] + offsets[:, 1]
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        covered[y[inside], x[inside]] = 1
    _draw_line(covered, points, size - _EDGE, 0)
    return np.flatnonzero(covered.view(bool))


def path_through(points: Integers) -> Integers:
    """The pixels along straight lines through the points, each next to the one before."""
    steps = np.abs(np.diff(points, axis=0)).max(axis=1, initial=1)
    times = np.concatenate([[0], np.cumsum(steps)])
    every_step = np.arange(times[-1] + 1)
    exact = np.stack([np.interp(every_step, times, axis) for axis in points.T], axis=1)
    return np.asarray(np.rint(exact), np.int64)


@lru_cache(maxsize=32)
def _disc_and_rim(size: int) -> tuple[Integers, Integers]:
    """Offsets from the pen's pixel. A disc of even size has its centre at that pixel's lower right corner."""
    distances = np.arange(size) - (size - 1) / 2
    disc = (np.hypot(distances[:, None], distances) <= size / 2).astype(np.uint8)
    inner = cv2.erode(disc, np.ones((3, 3), np.uint8), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.argwhere(disc) - (size - 1) // 2, np.argwhere(disc > inner) - (size - 1) // 2


def _relabel(labels: Labels, stroke: Stroke) -> None:
    """Each piece that the stroke touches gets its label. The background does only if it is clicked, as a hole is."""
    rows, columns = np.nonzero(touched_by(stroke.model_copy(update={"size": 1}), labels.shape))
    over_objects = bool(labels[rows, columns].any())
    for y, x in zip(rows.tolist(), columns.tolist(), strict=True):
        if labels[y, x] != stroke.label and (labels[y, x] or not over_objects):
            cv2.floodFill(labels, None, (x, y), (stroke.label,), flags=8 if labels[y, x] else 4)
