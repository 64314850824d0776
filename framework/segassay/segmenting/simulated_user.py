"""A user who clicks on the deepest error (Xu et al., 2016; Sofiiuk et al., 2021), to score interactive segmenters."""

from collections.abc import Callable

import numpy as np

from segassay_api import BACKGROUND, OBJECT, Bools, Floats, Labels, Mask, Stack

RADIUS = 5


def simulate(segment: Callable[[Labels], Labels], truth: Bools, void: Bools | None, clicks: int) -> Stack:
    """The object that `segment` finds after each of `clicks` clicks, starting from an empty mask.

    `segment` gets all clicks so far as scribbles, and labels the object 1. A click is a disc of `RADIUS`, or less
    where the error is thinner, so it never marks a pixel wrongly. With nothing left to click on, the result repeats.
    """
    counted = np.ones(truth.shape, np.bool_) if void is None else ~void
    scribbles = np.zeros(truth.shape, np.uint8)
    found = np.zeros(truth.shape, np.bool_)
    results = []
    for _ in range(clicks):
        missed = _depths(truth & ~found & counted, scribbles)
        excess = _depths(found & ~truth & counted, scribbles)
        label, depths = (OBJECT, missed) if missed.max() > excess.max() else (BACKGROUND, excess)
        if depths.any():
            _click(scribbles, depths, label)
            found = np.asarray(segment(scribbles.copy()) == OBJECT)
        results.append(Mask(found))
    return Stack(tuple(results))


def _depths(error: Bools, scribbles: Labels) -> Floats:
    """Each unmarked pixel's distance to the outside of the error, or of the image."""
    from scipy import ndimage

    depths = np.zeros(error.shape)
    for box in ndimage.find_objects(error.view(np.uint8)):
        depths[box] = ndimage.distance_transform_edt(np.pad(error[box], 1))[(slice(1, -1),) * error.ndim]
    depths[scribbles != 0] = 0
    return depths


def _click(scribbles: Labels, depths: Floats, label: int) -> None:
    centre = np.unravel_index(depths.argmax(), depths.shape)
    axes: tuple[Labels, ...] = np.indices(depths.shape, sparse=True)
    distances = np.sqrt(sum((axis - middle) ** 2 for axis, middle in zip(axes, centre, strict=True)))
    scribbles[(distances <= RADIUS) & (distances < depths[centre])] = label
