"""The grid that a mask or an image lends to shapes whose file states no size."""

import numpy as np

from segassay.io.colour import label_shape
from segassay.protocol.axes import spatial_mask
from segassay_api import FullImage, Mask, Protocol, Scan, Segmentation, Stack


def canvas_of(segmentation: Segmentation, source: object, axes: str | None = None) -> Mask:
    """Return a blank mask with the shape and the position of this one, and the axes "hw" or "dhw".

    Args:
        axes: The user's option, if the mask has an axis of classes or objects.
    """
    if isinstance(segmentation, Stack):
        segmentation = segmentation.masks[0]
    if not isinstance(segmentation, Mask):
        return Mask(_blank(segmentation.shape), axes="hw")
    if segmentation.full_image:
        return canvas_of_full(segmentation.full_image)
    mask = spatial_mask(segmentation, Protocol(axes=axes), source)
    return _upright(Mask(_blank(mask.shape), mask.spacing, mask.unit, mask.orientation, axes=mask.axes, grid=mask.grid))


def canvas_of_full(image: FullImage) -> Mask:
    """Return the canvas of an image of which only the header is known."""
    return _upright(Mask(_blank(image.shape), image.spacing, image.unit, axes=image.axes, grid=image.grid))


def canvas_of_store(stored: Mask) -> Mask:
    """Return the canvas of an image that was opened as labels are, because only those are read in blocks."""
    if stored.full_image:
        return canvas_of_full(stored.full_image)
    if not stored.axes:
        return canvas_of_image(Scan(_blank(stored.shape)))
    sides = {letter: side for letter, side in zip(stored.axes, stored.shape, strict=True) if letter in "dhw"}
    image = FullImage(tuple(sides.values()), "".join(sides), stored.spacing, stored.unit, stored.grid)
    return canvas_of(canvas_of_full(image), "The image")


def canvas_of_image(scan: Scan) -> Mask:
    """Return the canvas of an image, without its channels."""
    return _upright(scan.place(Mask(_blank(label_shape(scan)))))


def _blank(shape: tuple[int, ...]) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
    return np.broadcast_to(np.uint8(0), shape)


def _upright(mask: Mask) -> Mask:
    """Tools count rows and then columns, where NIfTI counts x first."""
    axes = mask.axes or ""
    if sorted(axes) not in (["h", "w"], ["d", "h", "w"]):
        return mask
    return mask.transposed([axes.index(letter) for letter in sorted(axes)])
