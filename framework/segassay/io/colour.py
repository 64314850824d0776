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
_FEW_GREYS = 4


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
        colours = _to_bytes(colours, image_range or _range_with_note([extent]))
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
    if any(not extent.is_integer and 0 < extent.high <= 1 for extent in _flattened(found)):
        raise InputError(
            f"Some images hold floats up to 1, but {_reach(found)}, so no one scale suits both. Save them on one "
            "scale, or give each kind a run of its own."
        )
    return _range_with_note(found) if found else None


def range_of_run(extents: Iterable[Extent | None]) -> ImageRange | None:
    """Do as `shared_range` does, but stop if a few extreme values, such as a hot pixel, would flatten most images."""
    found = [extent for extent in extents if extent]
    flattened = _flattened(found)
    if flattened and 2 * len(flattened) >= sum(extent.high > extent.low for extent in found):
        low, high = _range_of(flattened)
        raise InputError(
            f"The values of {len(flattened)} of {len(found)} images lie between {low:g} and {high:g}, but "
            f"{_reach(found)}, so no one scale suits both. Give the values for black and white, as in "
            f"--image-range {low:g},{high:g}."
        )
    return shared_range(found)


def _flattened(extents: list[Extent]) -> list[Extent]:
    """The images that a shared scale would leave only a few greys, although their own would show them."""
    if not extents:
        return []
    low, high = _range_of(extents)
    ranges = ((extent, _range_of([extent])) for extent in extents if extent.high > extent.low)
    return [extent for extent, own in ranges if 255 * (own[1] - own[0]) <= _FEW_GREYS * (high - low)]


def _reach(extents: list[Extent]) -> str:
    return f"others reach {max((value for each in extents for value in (each.low, each.high)), key=abs):g}"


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
        return 0.0, next(2.0**depth - 1 for depth in _CAMERA_DEPTHS if high < 2**depth)
    if low >= 0 and high <= 255:
        # Resizing can take floats a little beyond 1. As bytes, they would be black.
        return 0.0, max(1.0, high) if high < _FEW_GREYS else 255.0
    return low, high if high > low else low + abs(low)


def _range_with_note(extents: list[Extent]) -> ImageRange:
    low, high = image_range = _range_of(extents)
    depth = _depth_of(image_range)
    if depth and 8 < depth < 16:
        log.warning(f"The images' values are below {2**depth}, so they are scaled from {depth} bits to 8.")
    elif not depth and image_range != (0, 1):
        log.warning(f"The images' values run from {low:g} to {high:g}, and that range is scaled to 8 bits.")
    return image_range


def _depth_of(image_range: ImageRange) -> int | None:
    return next((depth for depth in _CAMERA_DEPTHS if tuple(image_range) == (0, 2**depth - 1)), None)


def _to_bytes(values: Pixels, image_range: ImageRange) -> Image:
    low, high = image_range
    depth = _depth_of(image_range)
    if depth and values.dtype.kind in "iu":
        return np.asarray((values >> (depth - 8)).clip(0, min(255, np.iinfo(values.dtype).max)), np.uint8)
    return np.asarray(np.rint((values - np.float32(low)) * (255 / (high - low))).clip(0, 255), np.uint8)
