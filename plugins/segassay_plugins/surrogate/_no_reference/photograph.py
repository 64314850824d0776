"""What is measured on a photograph before any mask is looked at."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import cv2
import numpy as np

from segassay_api import Bools, Floats, Image, Pixels

Split: TypeAlias = Literal["light", "dark", "green", "red", "yellow", "blue"]
SPLITS: tuple[Split, ...] = get_args(Split)
"""The ways to guess a foreground without learning. Each is one side of Otsu's threshold on L*, a* or b*."""

CUES = 24
"""The length of the vector that describes a pixel."""

_CHANNEL_AND_SIGN = {
    "light": (0, 1),
    "dark": (0, -1),
    "green": (1, -1),
    "red": (1, 1),
    "yellow": (2, 1),
    "blue": (2, -1),
}
_STRIP_PIXELS = 2**20
_REACH = 40  # No cue depends on a pixel that is further away. It is a multiple of 4.
_WINDOW = np.ones((9, 9), np.uint8)
_GREY = 128  # OpenCV adds this to a* and b*.


class Photograph:
    """An RGB image, with the colours, thresholds and pixel descriptions that the features share."""

    def __init__(self, image: Image) -> None:
        self.image = np.ascontiguousarray(image)
        self.shape = image.shape[:2]

    def split(self, side: Split) -> Bools:
        """Return the pixels on one side of Otsu's threshold. For "green", reds count as grey, and so on."""
        channel, sign = _CHANNEL_AND_SIGN[side]
        zero = {"light": 0, "dark": 255}.get(side, _GREY)
        strengths = np.maximum(sign * (np.arange(256) - zero), 0).astype(np.uint8)
        strength = cv2.LUT(cv2.extractChannel(self._lab, channel), strengths)
        return np.asarray(strength > cv2.threshold(strength, 0, 1, cv2.THRESH_OTSU)[0])

    @cached_property
    def _lab(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.image, cv2.COLOR_RGB2LAB))

    @cached_property
    def exposure(self) -> tuple[float, float]:
        """The black and white levels: 2% of all red, green and blue values lie below one, and 0.5% above the other."""
        values = self.image.reshape(self.shape[0], -1)
        counts = cv2.calcHist([values], [0], None, [256], [0, 256]).ravel().astype(np.float64)
        black, white = np.searchsorted(counts.cumsum(), np.array([0.02, 0.995]) * counts.sum())
        return float(black), float(max(white, black + 1))

    @property
    def mean_colour(self) -> Floats:
        """The mean lightness, green and yellow, as `cues` defines them."""
        return np.asarray(self._to_opponents @ (*cv2.mean(self.image)[:3], 1))

    @property
    def _to_opponents(self) -> Floats:
        black, white = self.exposure
        rows: Floats = np.array([[1 / 3, 1 / 3, 1 / 3, -black], [-1, 1, 0, 0], [0.5, 0.5, -1, 0]])
        return rows / (white - black)

    def cues(self, split: Bools) -> Iterator[Pixels]:
        """Yield the cues of one strip of rows after another, from the top, so that a large image fits in memory."""
        height, width = self.shape
        step = max(_STRIP_PIXELS // width // 4, _REACH) * 4  # Strips start where the pixels of `_blur`'s quarter do.
        for top in range(0, height, step):
            rows = slice(max(top - _REACH, 0), top + step + _REACH)
            yield self._cues(self.image[rows], split[rows])[:, top - rows.start :][:, :step]

    def _cues(self, image: Image, split: Bools) -> Pixels:
        """Describe each pixel by `CUES` x H x W numbers: its colours at four scales, their texture, and `split`.

        The colours are lightness, green less red, and yellow less blue, in a range from the black level to the white.
        """
        # One array holds all planes, since fresh memory for each would take longer than the filters do.
        cues = np.empty((CUES + 1, *split.shape), np.float32)
        light, green, yellow = cues[0:4], cues[4:8], cues[8:12]
        extremes, roughness, splits, scratch = cues[12:16], cues[16:22], cues[22:24], cues[24]
        coloured = cues[-3:].reshape(image.shape)  # These planes are not yet needed.
        coloured[:] = image
        cv2.transform(coloured, self._to_opponents, coloured)
        for channel, scales in enumerate((light, green, yellow)):
            cv2.extractChannel(coloured, channel, scales[0])
            for sigma, plane in zip((1, 3, 10), scales[1:], strict=True):
                _blur(scales[0], sigma, plane)
        for soft, (highest, lowest) in ((light[1], extremes[:2]), (green[1], extremes[2:])):
            cv2.dilate(soft, _WINDOW, highest)
            cv2.erode(soft, _WINDOW, lowest)
        details = (light[0:2], light[0:2], light[1:3], light[1:3], green[1:3], yellow[1:3])
        for (finer, coarser), width, plane in zip(details, (1.5, 6, 1.5, 6, 6, 6), roughness, strict=True):
            _blur(cv2.absdiff(finer, coarser, scratch), width, plane)
        np.sqrt(roughness, out=roughness)
        scratch[:] = split
        _blur(scratch, 1, splits[0])
        _blur(scratch, 6, splits[1])
        return cues[:CUES]


def _blur(plane: Pixels, sigma: float, out: Pixels) -> None:
    """Smooth with a Gaussian. A wide one is applied at a quarter of the size, which is several times as fast."""
    if sigma <= 3:
        side = 2 * math.ceil(2.5 * sigma) + 1
        cv2.GaussianBlur(plane, (side, side), sigma, out)
        return
    height, width = plane.shape
    padded = cv2.copyMakeBorder(plane, 0, -height % 4, 0, -width % 4, cv2.BORDER_REPLICATE)
    small = cv2.resize(padded, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    _blur(small, sigma / 4, small)
    out[:] = cv2.resize(small, padded.shape[::-1], padded)[:height, :width]
