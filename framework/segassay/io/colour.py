"""A picture's channels, and their one conversion to the 8-bit RGB that segmenters receive."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from segassay.messages import log
from segassay_api import Image, InputError, Pixels, Scan

ImageRange: TypeAlias = tuple[float, float]
"""The values that become black and white in an image that does not have 8 bits."""
_MOST_CHANNELS = 4
_CAMERA_DEPTHS = (8, 10, 12, 14, 16)


class Extent(NamedTuple):
    """The values of an image that does not have 8 bits."""

    low: float
    high: float
    is_integer: bool


def to_rgb(pixels: Pixels, source: object, image_range: ImageRange | None = None) -> Image:
    """Return a new H×W×3 array of bytes. Grey is repeated in each channel, and alpha is left out.

    Args:
        image_range: What this image shares with the others of its run. Without it, the image stands alone.
    """
    colours = _colours(pixels)
    if colours is None:
        raise InputError(
            f"{source} has shape {pixels.shape} and type {pixels.dtype}, but an image holds numbers as height x width, "
            "or height x width x channels with up to 4 channels. Volumes need a segmenter declared with raw=True."
        )
    if colours.dtype == np.bool_:
        colours = colours * np.uint8(255)
    elif colours.dtype != np.uint8:
        extent = extent_of(pixels)
        if extent is None:
            raise InputError(f"{source} holds NaN or infinite values. Replace them with numbers.")
        colours = _to_bytes(colours, image_range or _range_of([extent]))
    return np.array(colours, order="C") if colours.ndim == 3 else np.stack((colours, colours, colours), axis=2)


def label_shape(image: Pixels | Scan) -> tuple[int, ...]:
    """Return the shape of an image's labels, which is its own without the channels: (48, 64) for (48, 64, 3).

    A volume of three slices has that shape too, so the file's axes decide where it states them.
    """
    if isinstance(image, Scan) and image.axes:
        return image.pixels.shape[: len(image.axes)]
    shape = image.pixels.shape if isinstance(image, Scan) else image.shape
    in_colour = len(shape) == 4 or (len(shape) == 3 and shape[2] <= _MOST_CHANNELS)
    return shape[:-1] if in_colour else shape


def extent_of(pixels: Pixels) -> Extent | None:
    """Return None for an image that needs no scaling, and for one that `to_rgb` refuses."""
    colours = _colours(pixels)
    if colours is None or colours.dtype in (np.uint8, np.bool_):
        return None
    low, high = float(colours.min()), float(colours.max())
    return Extent(low, high, colours.dtype.kind != "f") if np.isfinite(high - low) else None


def shared_range(extents: Iterable[Extent | None]) -> ImageRange | None:
    """Return one range for all these images, so that a dark one stays darker than the others.

    >>> shared_range([Extent(0, 900, True), Extent(50, 3000, True)])
    (0.0, 4095.0)
    """
    found = [extent for extent in extents if extent]
    integers = [extent.high for extent in found if extent.is_integer]
    floats = [extent.high for extent in found if not extent.is_integer]
    if integers and floats and max(floats) <= 1:
        raise InputError(
            f"Some images hold floats up to 1 and others whole numbers up to {max(integers):g}, so no one scale suits "
            "both. Save them with one number type, or give each kind a run of its own."
        )
    return _range_of(found) if found else None


def _colours(pixels: Pixels) -> Pixels | None:
    """The grey or the three colours of a flat picture, or None for any other array."""
    channels = pixels[..., None] if pixels.ndim == 2 else pixels
    if channels.ndim != 3 or channels.shape[2] > _MOST_CHANNELS or not pixels.size or pixels.dtype.kind not in "biuf":
        return None
    return channels[..., :3] if channels.shape[2] >= 3 else channels[..., 0]


def _range_of(extents: list[Extent]) -> ImageRange:
    low, high = min(extent.low for extent in extents), max(extent.high for extent in extents)
    if all(extent.is_integer for extent in extents) and low >= 0 and high < 2**16:
        # Cameras put 10 or 12 bits into 16-bit files. Dividing those by 257 would leave a black picture.
        depth = next(depth for depth in _CAMERA_DEPTHS if high < 2**depth)
        if 8 < depth < 16:
            log.warning(f"The images' values are below {2**depth}, so they are scaled from {depth} bits to 8.")
        return 0.0, 2.0**depth - 1
    if low >= 0 and high <= 255:
        return 0.0, 1.0 if high <= 1 else 255.0
    log.warning(f"The images' values run from {low:g} to {high:g}, and that range is scaled to 8 bits.")
    return low, high if high > low else low + abs(low)


def _to_bytes(values: Pixels, image_range: ImageRange) -> Image:
    low, high = image_range
    depth = next((depth for depth in _CAMERA_DEPTHS if (low, high) == (0, 2**depth - 1)), None)
    if depth and values.dtype.kind in "iu":
        return np.asarray((values >> (depth - 8)).clip(0, min(255, np.iinfo(values.dtype).max)), np.uint8)
    return np.asarray(np.rint((values - np.float32(low)) * (255 / (high - low))).clip(0, 255), np.uint8)
