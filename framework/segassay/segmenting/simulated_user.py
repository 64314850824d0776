"""A user who clicks on the deepest error (Xu et al., 2016; Sofiiuk et al., 2021), to score interactive segmenters."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from segassay.segmenting.prompts import paint
from segassay_api import OBJECT, Bools, Box, Floats, Labels, Mask, Point, Prompt, Stack

RADIUS = 5


def simulate(
    segment: Callable[[Sequence[Prompt]], Labels], truth: Bools, void: Bools | None, clicks: int, box: bool = False
) -> Stack:
    """The object that `segment` finds after each of `clicks` clicks, starting from an empty mask.

    `segment` gets all prompts so far, and labels the object 1. A point has a radius of `RADIUS`, or less where the
    error is thinner, so it never marks a pixel wrongly. With nothing left to click on, the result repeats.

    Args:
        box: The tightest box around the object takes the place of the first click.
    """
    counted = np.ones(truth.shape, np.bool_) if void is None else ~void
    clicked = np.zeros(truth.shape, np.uint8)
    found = np.zeros(truth.shape, np.bool_)
    prompts: list[Prompt] = []
    results = []
    for _ in range(clicks):
        missed, excess = truth & ~found & counted, found & ~truth & counted
        prompt = _box_around(missed) if box and not prompts else _next_click(missed, excess, clicked)
        if prompt is not None:
            if isinstance(prompt, Point):
                paint(clicked, prompt, 1)
            prompts.append(prompt)
            found = np.asarray(segment(tuple(prompts)) == OBJECT)
        results.append(Mask(found))
    return Stack(tuple(results))


def _box_around(pixels: Bools) -> Box | None:
    positions = np.argwhere(pixels)
    if not len(positions):
        return None
    return Box(tuple(positions.min(axis=0).tolist()), tuple((positions.max(axis=0) + 1).tolist()))


def _next_click(missed: Bools, excess: Bools, clicked: Labels) -> Point | None:
    in_missed, in_excess = _depths(missed, clicked), _depths(excess, clicked)
    label, depths = (OBJECT, in_missed) if in_missed.max() > in_excess.max() else (0, in_excess)
    if not depths.any():
        return None
    centre = tuple(map(int, np.unravel_index(depths.argmax(), depths.shape)))
    # A pixel at exactly that depth lies outside the error.
    return Point(centre, label, min(RADIUS, math.nextafter(depths[centre], 0)))


def _depths(error: Bools, clicked: Labels) -> Floats:
    """Each unmarked pixel's distance to the outside of the error, or of the image."""
    from scipy import ndimage

    depths = np.zeros(error.shape)
    for box in ndimage.find_objects(error.view(np.uint8)):
        depths[box] = ndimage.distance_transform_edt(np.pad(error[box], 1))[(slice(1, -1),) * error.ndim]
    depths[clicked != 0] = 0
    return depths
