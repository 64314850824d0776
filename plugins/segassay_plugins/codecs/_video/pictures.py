"""Turning decoded frames into upright RGB, and telling them apart."""

import math
import zlib

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from segassay_api import Image


class Upright:
    """Applies the display matrix of a video's first frame, which turns or mirrors all frames."""

    def __init__(self, first: av.VideoFrame) -> None:
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self.rotation = round(math.degrees(math.atan2(-b, d)) / 90) % 4 * 90
        self._transposed = abs(b) > abs(a)
        self._down, self._across = (-1 if sign < 0 else 1 for sign in ((b, c) if self._transposed else (d, a)))

    def __call__(self, frame: av.VideoFrame, converter: VideoReformatter) -> Image:
        converted = converter.reformat(frame, format="rgb24")
        pixels = converted.to_ndarray()
        if self._transposed:
            pixels = pixels.transpose(1, 0, 2)
        # A frame that is RGB already still belongs to the decoder, which predicts the next ones from it.
        return np.array(pixels[:: self._down, :: self._across], np.uint8, copy=converted is frame or None, order="C")


def checksum(frame: av.VideoFrame) -> int:
    """Of the pixels alone: the padding after each row holds anything."""
    layout, value = frame.format, 0
    for number, plane in enumerate(frame.planes):
        if layout.has_palette and number:
            return zlib.crc32(memoryview(plane), value)
        bits = sum(8 * math.ceil(part.bits / 8) for part in layout.components if part.plane == number)
        width = math.ceil(plane.width * (bits if layout.is_planar else layout.padded_bits_per_pixel) / 8)
        if plane.line_size < 0:  # Stored bottom up, where PyAV offers no safe view.
            return zlib.crc32(frame.to_ndarray(format="gbrp").tobytes())
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
        value = zlib.crc32(np.ascontiguousarray(rows[:, :width]).data, value)
    return value
