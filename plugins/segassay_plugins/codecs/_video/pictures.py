"""Turning decoded frames into upright RGB, and telling them apart."""

import math
from functools import cache
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from imagecodecs import deflate_crc32

from segassay_api import Image

PYAV_VERSION = int(av.__version__.partition(".")[0])
_SLAB = 1 << 16
WORTH_THREADS = 1 << 19  # Sharing out a picture of fewer pixels takes longer than it saves.


class Upright:
    """Applies the display matrix of a video's first frame, which turns or mirrors all frames."""

    def __init__(self, first: av.VideoFrame) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self.rotation = round(math.degrees(math.atan2(-b, d)) / 90) % 4 * 90
        threads = 0 if first.width * first.height >= WORTH_THREADS else 1
        self._options: dict[str, Any] = {"threads": threads} if PYAV_VERSION >= 17 else {}  # Earlier ones use one.
        self._transposed = abs(b) > abs(a)
        self._down, self._across = (-1 if sign < 0 else 1 for sign in ((b, c) if self._transposed else (d, a)))

    def __call__(self, frame: av.VideoFrame, converter: VideoReformatter) -> Image:
        converted = converter.reformat(frame, format="rgb24", **self._options)
        pixels = converted.to_ndarray()
        if self._transposed:
            pixels = pixels.transpose(1, 0, 2)
        pixels = pixels[:: self._down, :: self._across]
        # A frame that is RGB already still belongs to the decoder, which predicts the next ones from it.
        if converted is frame or self._transposed or min(self._down, self._across) < 0:
            return np.array(pixels, np.uint8, order="C")
        return _closed_up(np.asarray(pixels, np.uint8), converted)


def _closed_up(pixels: Image, owner: av.VideoFrame) -> Image:
    """Remove the padding between rows in place. A second buffer for each frame costs more than decoding does."""
    if pixels.flags.c_contiguous:
        return pixels
    packed = np.ndarray(pixels.shape, np.uint8, memoryview(owner.planes[0]))
    rows = max(1, _SLAB // pixels.strides[0])
    for first in range(0, len(pixels), rows):
        packed[first : first + rows] = pixels[first : first + rows]
    return packed


def checksum(frame: av.VideoFrame) -> int:
    """Return a quick checksum of a frame's pixels, without the padding after each row, which may hold anything."""
    value = 0
    for plane, bits in zip(frame.planes, _bits_in_planes(frame.format.name), strict=False):
        if plane.line_size < 0:  # Stored bottom up, where PyAV offers no safe view.
            return deflate_crc32(frame.to_ndarray(format="gbrp").tobytes())
        rows = np.ndarray((plane.height, plane.width * bits // 8), np.uint8, memoryview(plane), 0, (plane.line_size, 1))
        value = deflate_crc32(rows.ravel(), value)  # type: ignore[arg-type]
    return deflate_crc32(bytes(frame.planes[1]), value) if frame.format.has_palette else value


@cache
def _bits_in_planes(name: str) -> list[int]:
    layout = av.VideoFormat(name)
    if not layout.is_planar:
        return [layout.padded_bits_per_pixel]
    planes = range(1 + max(part.plane for part in layout.components))
    return [sum(8 * math.ceil(part.bits / 8) for part in layout.components if part.plane == plane) for plane in planes]
