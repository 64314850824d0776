"""sRGB to CIE L*u*v* under D65, with L from 0 to 100."""

import numpy as np
from numpy.typing import NDArray

from segassay_api import Image
from segassay_api.jit import kernel

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(np.float32)
_BLOCK = 512
_f = np.float32


def to_luv(image: Image) -> NDArray[np.float32]:
    """Convert sRGB bytes to L*u*v*. The last axis holds the three channels."""
    luv = np.empty(image.shape, np.float32)
    _convert(read_only(image).reshape(-1), _LINEAR, luv.reshape(-1))
    return luv


def read_only(image: Image) -> Image:
    """Return the image as a contiguous, read-only array, so that each kernel is compiled for one layout only."""
    view = np.ascontiguousarray(image).view()
    view.flags.writeable = False
    return view


@kernel(error_model="numpy")
def _convert(rgb: Image, linear: NDArray[np.float32], luv: NDArray[np.float32]) -> None:
    for start in range(0, len(rgb), 3 * _BLOCK):
        source, block = rgb[start : start + 3 * _BLOCK], luv[start : start + 3 * _BLOCK]
        for index in range(len(block)):
            block[index] = linear[source[index]]
        for pixel in range(len(block) // 3):  # Free of look-ups and calls, so that it vectorises.
            r, g, b = block[3 * pixel], block[3 * pixel + 1], block[3 * pixel + 2]
            x = _f(0.412453) * r + _f(0.357580) * g + _f(0.180423) * b
            y = _f(0.212671) * r + _f(0.715160) * g + _f(0.072169) * b
            z = _f(0.019334) * r + _f(0.119193) * g + _f(0.950227) * b
            curved = _f(116) * _cube_root(y) - _f(16)
            light = curved if y > _f(0.008856) else _f(903.3) * y
            scale = _f(1) / (x + _f(15) * y + _f(3) * z + _f(1e-12))
            block[3 * pixel] = light
            block[3 * pixel + 1] = _f(13) * light * (_f(4) * x * scale - _f(0.19783943))
            block[3 * pixel + 2] = _f(13) * light * (_f(9) * y * scale - _f(0.46834221))


@kernel(inline="always")
def _cube_root(y: np.float32) -> np.float32:
    """One step of Halley's method from a blend of square roots: good to 1e-5 between 0.008 and 1."""
    half = np.sqrt(y)
    root = _f(0.41) * half + _f(0.62) * np.sqrt(half) - _f(0.02)
    cube = root * root * root
    better: np.float32 = root * (cube + y + y) / (cube + cube + y)
    return better
