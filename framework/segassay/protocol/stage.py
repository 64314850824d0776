"""Where two of a microscope's masks lie, if their files state their stage positions only in part."""

from dataclasses import replace

import numpy as np

from segassay_api import Grid, InputError, Mask, Protocol, unit_ratio


def grid_beside(mask: Mask, other: Mask) -> Grid | None:
    """Return a mask's grid, moved to begin at the other's corner if their files mean that. Both have one unit.

    A level of a pyramid already lies in its image, so it moves as that image would.
    """
    own, theirs = _image_grid(mask), _image_grid(other)
    return mask.grid.moved(own.shift_onto(theirs)) if mask.grid and own and theirs else mask.grid


def check_states_position(mask: Mask, other: Mask, source: object, cure: str = "") -> None:
    """Refuse two resolutions of what seems one image, if only one has a stage position. Both have one unit.

    The other file may mean that it begins at 0, but has more likely lost its translation.
    """
    own, theirs = grid_beside(mask, other), other.grid
    if not (own and theirs and own.space == theirs.space == "stage"):
        return
    if not len(own.steps) == len(theirs.steps) == mask.labels.ndim == other.labels.ndim:
        return
    steps = np.array([own.steps, theirs.steps])
    spanned = steps.any(axis=(0, 1))  # A flat image says nothing about z.
    if all(grid and np.array(grid.origin)[spanned].any() for grid in (_image_grid(mask), _image_grid(other))):
        return
    pixels = steps.sum(axis=1)[:, spanned]
    corners = np.array([own.origin, theirs.origin])[:, spanned] - pixels / 2
    extents = np.array([mask.shape @ steps[0], other.shape @ steps[1]])[:, spanned]
    coarse = np.abs(pixels).max(axis=0)
    is_same_area = (np.ptp(extents, axis=0) < coarse).all() and not np.allclose(pixels[0], pixels[1], rtol=1e-3, atol=0)
    if is_same_area and (np.ptp(corners, axis=0) > coarse / 2).any():
        raise InputError(
            f"{source} covers as large an area as its image or truth, but lies elsewhere, since only one of them "
            f"states a stage position. Give both the same translation in their coordinateTransformations.{cure}"
        )


def around_part(mask: Mask, canvas: Mask, protocol: Protocol, source: object) -> Mask:
    """Give the canvas of drawn shapes a position, if it has only a size and the mask begins further in.

    The mask's scale is then all that tells the size of a pixel, so the user must say that it is at full resolution.
    """
    grid = mask.grid
    if canvas.grid or grid is None or grid.space != "stage" or protocol.resize:
        return canvas
    if mask.shape == canvas.shape or mask.axes != canvas.axes or mask.full_image:
        return canvas
    x, y = np.divide(grid.origin[:2], grid.spacing[:-3:-1])
    if max(x, y) < 1:
        return canvas
    if not protocol.resample:
        raise InputError(
            f"{source} has shape {mask.shape} and begins at x = {x:.0f} and y = {y:.0f}, but the image has shape "
            f"{canvas.shape}. If it is a part of the image at full resolution, give --resample. If it is the whole "
            "image, scaled down, give --resize."
        )
    return replace(canvas, grid=replace(grid, origin=(0.0,) * len(grid.origin)))


def _image_grid(mask: Mask) -> Grid | None:
    """The grid of a mask's image at full resolution, in the mask's unit."""
    image = mask.full_image
    if image is None or image.grid is None:
        return mask.grid
    return image.grid.scaled(unit_ratio(image.unit or "", mask.unit or "") or 1)
