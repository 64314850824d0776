"""The vector-valued active contour of Minervini, Abdelsamea and Tsaftaris (2014)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from segassay_api import Bools, Floats, Image, Integers, Pixels

_DISC = (np.hypot(*np.mgrid[-3:4, -3:4]) <= 3).astype(np.float32)
_MARGIN = 5
_LEVELS = np.linspace(0, 100, 1024)


def to_lab(image: Image) -> Sequence[Pixels]:
    """Return the L*, a* and b* channels of an RGB image, as floats."""
    return cv2.split(cv2.cvtColor(image.astype(np.float32, order="C") / 255, cv2.COLOR_RGB2Lab))


def blur(values: Pixels, sigma: float) -> Pixels:
    """Smooth with a Gaussian that is cut off at two sigmas. The image's edge is repeated."""
    side = 2 * math.ceil(2 * sigma) + 1
    return cv2.GaussianBlur(values, (side, side), sigma, borderType=cv2.BORDER_REPLICATE)


def texture_of(light: Pixels, a: Pixels) -> Pixels:
    """Return a texture map from L* and a*. It is low on smooth, strongly coloured surfaces such as leaves."""
    pillbox = cv2.filter2D(a, -1, _DISC / _DISC.sum(), borderType=cv2.BORDER_REPLICATE)
    return np.asarray(np.exp(-0.02 * np.abs(pillbox + blur(light, 4) - blur(light, 1))))


def evolve(channels: Sequence[Pixels], weights: Floats, start: Bools, smoothing: float, steps: int) -> Bools:
    """Move the outline of `start`, within its bounding box and a margin."""
    mask = np.zeros(start.shape, bool)
    if start.any():
        x, y, width, height = cv2.boundingRect(start.astype(np.uint8, order="C"))
        box = np.s_[max(y - _MARGIN, 0) : y + height + _MARGIN, max(x - _MARGIN, 0) : x + width + _MARGIN]
        levels = [
            cv2.normalize(channel[box], np.empty(0), 0, len(_LEVELS) - 1, cv2.NORM_MINMAX, cv2.CV_16U).ravel()
            for channel in channels
        ]
        mask[box] = _level_set(levels, weights, start[box], smoothing, steps) >= 0
    return mask


def _level_set(levels: Sequence[Pixels], weights: Floats, start: Bools, smoothing: float, steps: int) -> Pixels:
    """Only pixels where phi slopes can change, and only those that change sides touch the histograms."""
    phi = np.where(start, np.float32(1), np.float32(-1))
    inside = start.ravel()
    everywhere, within = _histograms(levels, slice(None)), _histograms(levels, np.flatnonzero(inside))
    for _ in range(steps):
        if within[0].sum() in (0, phi.size):
            break
        across, down = (
            cv2.Sobel(phi, -1, dx, 1 - dx, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE) for dx in (1, 0)
        )
        slope = cv2.magnitude(across, down).ravel()
        band = np.flatnonzero(slope > 0)
        forces = weights[:, None] * _forces(within, everywhere - within)
        force = sum(table.take(channel.take(band)) for table, channel in zip(forces, levels, strict=True))
        moved = phi.flatten()
        moved[band] += force * slope[band]
        signs = (moved >= 0).reshape(phi.shape) * np.float32(2) - np.float32(1)
        earlier, phi = phi, blur(signs, smoothing)
        if np.array_equal(phi, earlier):
            break
        now = phi.ravel() >= 0
        flipped = np.flatnonzero(now != inside)
        within += _histograms(levels, flipped[now[flipped]]) - _histograms(levels, flipped[inside[flipped]])
        inside = now
    return phi


def _histograms(levels: Sequence[Pixels], pixels: Integers | slice) -> Integers:
    return np.array([np.bincount(channel[pixels], minlength=len(_LEVELS)) for channel in levels])


def _forces(within: Integers, without: Integers) -> Floats:
    """For each channel and level, how much better it fits the inside's mean and median than the outside's mean."""
    area = within[0].sum()
    mean, outer_mean = within @ _LEVELS / area, without @ _LEVELS / without[0].sum()
    median = _LEVELS[(2 * within.cumsum(axis=1) >= area).argmax(axis=1)]
    outer, inner, middle = ((_LEVELS - centre[:, None]) ** 2 for centre in (outer_mean, mean, median))
    return np.asarray(2 * outer - inner - middle)
