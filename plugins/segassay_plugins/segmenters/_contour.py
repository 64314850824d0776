"""The vector-valued active contour of Minervini, Abdelsamea and Tsaftaris (2014)."""

import cv2
import numpy as np

from segassay_api import Bools, Image, Pixels

_DISC = (np.hypot(*np.mgrid[-3:4, -3:4]) <= 3).astype(np.float32)
_MARGIN = 5


def features(image: Image, texture: bool) -> Pixels:
    """Three channels: a*, b*, and texture or zeros."""
    light, a, b = cv2.split(cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2Lab))
    if not texture:
        return cv2.merge([a, b, np.zeros_like(a)])
    pillbox = cv2.filter2D(a, -1, _DISC / _DISC.sum(), borderType=cv2.BORDER_REPLICATE)
    return cv2.merge([a, b, np.exp(-0.02 * np.abs(pillbox + _blur(light, 4) - _blur(light, 1)))])


def _blur(values: Pixels, sigma: float) -> Pixels:
    side = 2 * int(np.ceil(2 * sigma)) + 1
    return cv2.GaussianBlur(values, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def evolve(channels: Pixels, start: Bools, smoothing: float, steps: int) -> Bools:
    if not start.any():
        return start
    x, y, width, height = cv2.boundingRect(start.astype(np.uint8))
    box = np.s_[max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN]
    values = np.array([cv2.normalize(c, c, 0, 100, cv2.NORM_MINMAX).ravel() for c in cv2.split(channels[box])])
    sign = start[box]
    phi = np.where(sign, np.float32(1), np.float32(-1))
    for _ in range(steps):
        inside = (phi >= 0).ravel()
        if inside.all() or not inside.any():
            break
        plant = values[:, inside]
        mean, median = plant.mean(axis=1, keepdims=True), np.median(plant, axis=1, keepdims=True)
        rest = values[:, ~inside].mean(axis=1, keepdims=True)
        force = (2 * (values - rest) ** 2 - (values - mean) ** 2 - (values - median) ** 2).mean(axis=0)
        slopes = [cv2.Sobel(phi, -1, *d, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE) for d in ((1, 0), (0, 1))]
        before = phi
        phi = _blur(np.sign(phi + force.reshape(phi.shape) * cv2.magnitude(*slopes)), smoothing)
        if np.array_equal(phi, before):
            break
    mask = np.zeros_like(start)
    mask[box] = phi >= 0
    return mask
