"""Strokes as the points, boxes and scribbles that a segmenter such as SAM takes."""

import numpy as np

from segassay.workbench import painting
from segassay.workbench.strokes import Stroke
from segassay_api import Box, Labels, Point, Prompt, Scribble

_CLICK_SLIP = 2  # A mouse often moves this many pixels while its button is down.


def prompts_of(strokes: list[Stroke], scribbles: Labels) -> list[Prompt]:
    """Return the prompts in the order in which they were drawn.

    Args:
        scribbles: The layer that these strokes have left. What was erased or drawn over there is no prompt.
    """
    prompts: list[Prompt] = []
    for stroke in strokes:
        if stroke.tool == "eraser" and any(isinstance(prompt, Box) for prompt in prompts):
            erased = painting.touched_by(stroke, scribbles.shape)
            prompts = [each for each in prompts if not (isinstance(each, Box) and _touches_outline(erased, each))]
        elif stroke.tool == "box":
            prompts += _box(stroke, scribbles.shape)
        elif stroke.tool == "scribble":
            prompts += _marks(stroke, scribbles)
    return prompts


def _box(stroke: Stroke, shape: tuple[int, ...]) -> list[Prompt]:
    corners = np.array([stroke.points[0], stroke.points[-1]])[:, ::-1]
    start, stop = np.maximum(corners.min(axis=0), 0), np.minimum(corners.max(axis=0) + 1, shape)
    return [Box(tuple(start.tolist()), tuple(stop.tolist()), stroke.label)] if (start < stop).all() else []


def _touches_outline(erased: Labels, box: Box) -> bool:
    inside = erased[box.slices]
    return bool(inside[[0, -1]].any() or inside[:, [0, -1]].any())


def _marks(stroke: Stroke, scribbles: Labels) -> list[Prompt]:
    path = painting.path_through(np.array(stroke.points))[:, ::-1]
    path = path[((path >= 0) & (path < scribbles.shape)).all(axis=1)]
    path = path[scribbles[path[:, 0], path[:, 1]] == stroke.label]
    if not len(path):
        return []
    positions = tuple(map(tuple, path.tolist()))
    if np.ptp(path, axis=0).max() <= _CLICK_SLIP:
        return [Point(positions[0], stroke.label)]
    return [Scribble(positions, stroke.label)]
