"""What every picture format decodes to, and its two readings: as a photograph and as a mask."""

import logging
import struct
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Labels, Mask, Pixels

ORIENTATION_TAG = 274


@dataclass(frozen=True, eq=False)
class Raster:
    """Samples exactly as a file stores them."""

    path: Path
    samples: NDArray[Any]
    """[Depth x] height x width x channels: grey or palette index, grey and alpha, RGB, or RGBA."""
    palette: NDArray[Any] | None = None
    white: int | None = None
    """The brightest value, where it is not the largest of the samples' type."""
    orientation: int = 1
    lossy: bool = False
    axes: str = "hw"
    """The letters of `Mask.axes`, for all axes but the channels."""

    def pixels(self) -> Pixels:
        """The picture as a viewer shows it."""
        samples = self.samples
        if self.palette is not None:
            if samples.max() >= len(self.palette):
                raise InputError(f"{self.path} uses colour {samples.max()}, which its palette lacks. Save it again.")
            samples = self.palette.take(samples[..., 0], axis=0)
        elif self.white is not None and self.white != (top := np.iinfo(samples.dtype).max):
            samples = np.rint(np.arange(self.white + 1) * (top / self.white)).astype(samples.dtype).take(samples)
        if self.orientation != 1:
            logging.getLogger("segassay").warning(
                "%s has EXIF orientation %d and was turned upright. Its mask must match it as displayed.",
                self.path,
                self.orientation,
            )
        samples = self._upright(samples)
        return np.ascontiguousarray(samples[..., 0] if samples.shape[-1] == 1 else samples)

    def mask(self) -> Mask:
        """The stored values as labels. A palette only says how to draw them."""
        samples = self._upright(self.samples)
        if samples.shape[-1] > 4:
            raise InputError(f"{self.path} has {samples.shape[-1]} channels. Save one label for each pixel.")
        labels, colour_coded = self._with_alpha(samples) if samples.shape[-1] in (2, 4) else self._opaque(samples)
        if self.palette is not None:
            self._warn_of_greys(self.palette)
        return Mask(
            np.ascontiguousarray(labels),
            exif_orientation=self.orientation,
            lossy=self.lossy,
            colour_coded=colour_coded,
            grey_colours=samples.shape[-1] >= 3 and samples.dtype == np.uint8 and not colour_coded,
            axes=self.axes,
            palette={} if self.palette is None else palette_colours(self.palette.tobytes()),
        )

    def _warn_of_greys(self, palette: NDArray[Any]) -> None:
        """GIF writers and PNG optimisers move a grey mask's values into a palette, in any order."""
        if not _is_grey(palette[:2]) or not _is_grey(used := palette[: int(self.samples.max()) + 1]):
            return
        greys = used[:, 0].tolist()
        if greys != list(range(len(greys))) and not (len(greys) == 2 and greys[0] < greys[1]):
            logging.getLogger("segassay").warning(
                "Masks in %s have a palette of greys. Their labels are the palette indices, not the greys shown. "
                "If the greys are meant, save them as greyscale PNG.",
                self.path.parent,
            )

    def _upright(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.orientation >= 5:
            samples = samples.swapaxes(-3, -2)
        rows = -1 if self.orientation in (3, 4, 7, 8) else 1
        columns = -1 if self.orientation in (2, 3, 6, 7) else 1
        return samples[..., ::rows, ::columns, :]

    def _opaque(self, colours: NDArray[Any]) -> tuple[Labels, bool]:
        # A few rows are enough to show that most coloured files are so.
        if colours.shape[-1] < 3 or (_is_grey(colours[..., ::32, :, :]) and _is_grey(colours)):
            return colours[..., 0], False
        if colours.dtype != np.uint8:
            raise InputError(
                f"{self.path} holds {colours.dtype.name} colours, but colour-coded labels have 8 bits a channel. "
                "Save it as 8-bit RGB, or as grey labels."
            )
        if self.lossy:
            raise InputError(
                f"{self.path} is a colour JPEG, whose compression has changed the colours, so they name no labels. "
                "Save the original mask as PNG."
            )
        return packed_colours(colours), True

    def _with_alpha(self, colours: NDArray[Any]) -> tuple[Labels, bool]:
        labels, colour_coded = self._opaque(colours)
        alpha = np.ascontiguousarray(colours[..., -1])
        least, most = alpha.min(), alpha.max()
        if least == most != 0:
            return labels, colour_coded
        if labels.min() == labels.max():
            return alpha, False
        if least == most:
            return labels, colour_coded
        hidden = alpha == 0
        behind = labels[hidden]
        # Objects painted on a clear layer: one opacity, nothing hidden, and no object that would read as background.
        if (hidden | ((alpha == most) & (labels != 0))).all() and behind.min() == behind.max():
            return self._opaque(colours * ~hidden[..., None])
        raise InputError(
            f"{self.path} varies in both colour and transparency, so either could be the mask. "
            "Save the one that you mean, without an alpha channel."
        )


@lru_cache(maxsize=16)
def palette_colours(palette: bytes) -> Mapping[int, int]:
    """The packed colour of each index. The masks of a data set share one palette, so it is unpacked once."""
    colours = np.frombuffer(palette, np.uint8).reshape(-1, 3)
    return dict(enumerate((colours @ (1, 256, 65536)).tolist()))


def _is_grey(colours: NDArray[Any]) -> bool:
    return np.array_equal(colours[..., 0], colours[..., 1]) and np.array_equal(colours[..., 0], colours[..., 2])


def packed_colours(colours: NDArray[np.uint8]) -> Labels:
    """Red + 256 green + 65536 blue is the low part of the little-endian word that starts at each pixel."""
    pixels = np.ascontiguousarray(colours).reshape(-1, colours.shape[-1])
    packed = np.empty(len(pixels), np.int32)
    words = np.ndarray(len(pixels) - 1, "<i4", pixels, strides=pixels.shape[1:])
    np.bitwise_and(words, 0xFFFFFF, out=packed[:-1])
    packed[-1] = int.from_bytes(pixels[-1, :3].tobytes(), "little")
    return packed.reshape(colours.shape[:-1])


def known_orientation(tag: object) -> int:
    """Viewers show a picture as stored if its tag is absent or not one of the eight."""
    return int(tag) if isinstance(tag, int) and 1 <= tag <= 8 else 1


def exif_orientation(exif: bytes | None) -> int:
    """The orientation in a block of EXIF data, the rest of which may well be damaged."""
    if not exif:
        return 1
    from PIL.Image import Exif

    tags = Exif()
    with warnings.catch_warnings(action="ignore"):
        try:
            tags.load(exif)
            return known_orientation(tags.get(ORIENTATION_TAG))
        except (SyntaxError, struct.error):
            return 1


def animated(path: Path) -> InputError:
    """The refusal of a picture with several frames."""
    return InputError(f"{path} is animated. Save the frame that you mean as a still picture, or treat it as a video.")
