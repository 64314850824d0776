"""Small generated videos, and the plain sequential decode that they are checked against."""

from fractions import Fraction

import av
import cv2
import numpy as np


def panning(count, seed=0, shape=(48, 64)):
    """A smooth random scene that moves one pixel a frame."""
    height, width = shape
    coarse = np.random.default_rng(seed).integers(30, 256, (3, 4 + count // 16, 3), np.uint8)
    scene = cv2.resize(coarse, (width + count, height), interpolation=cv2.INTER_CUBIC)
    return [np.ascontiguousarray(scene[:, shift : shift + width]) for shift in range(count)]


def encode(path, frames, codec="libx264", pixels="yuv420p", stamps=None, turn=None, container=None, **options):
    """`stamps` are in 25ths of a second. `turn` is (degrees anticlockwise, mirrored)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=container or {}) as output:
        stream = output.add_stream(codec, 25, {key: str(value) for key, value in options.items()})
        context = stream.codec_context
        (context.height, context.width), context.pix_fmt = frames[0].shape[:2], pixels
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        for stamp, picture in zip(stamps or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def lossless(path, frames):
    return encode(path, frames, "ffv1", "bgr0")


def decoded(path):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
