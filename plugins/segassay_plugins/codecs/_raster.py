"""What every picture format decodes to, and its two readings: as a photograph and as a mask."""

import logging
import struct
import warnings
from dataclasses import dataclass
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
        if samples.shape[-1] in (2, 4):
            labels, colour_coded = self._with_alpha(samples[..., :-1], samples[..., -1])
        else:
            labels, colour_coded = self._opaque(samples)
        return Mask(
            np.ascontiguousarray(labels), exif_orientation=self.orientation, lossy=self.lossy, colour_coded=colour_coded
        )

    def _upright(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.orientation >= 5:
            samples = samples.swapaxes(-3, -2)
        rows = -1 if self.orientation in (3, 4, 7, 8) else 1
        columns = -1 if self.orientation in (2, 3, 6, 7) else 1
        return samples[..., ::rows, ::columns, :]

    def _opaque(self, colours: NDArray[Any]) -> tuple[Labels, bool]:
        if colours.shape[-1] == 1:
            return colours[..., 0], False
        red, green, blue = (np.ascontiguousarray(colours[..., channel]) for channel in range(3))
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return red, False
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
        packed = blue.astype(np.int32)
        for channel in (green, red):
            packed <<= 8
            packed |= channel
        return packed, True

    def _with_alpha(self, colours: NDArray[Any], alpha: NDArray[Any]) -> tuple[Labels, bool]:
        labels, colour_coded = self._opaque(colours)
        alpha = np.ascontiguousarray(alpha)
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
    return InputError(f"{path} is animated. Save the frame that you mean as a still picture, or treat it as a video.")


def truncated(path: Path) -> InputError:
    return InputError(f"{path} is truncated: it ends before its data does. Copy or save it again.")
