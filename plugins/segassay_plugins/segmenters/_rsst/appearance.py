"""What the second stage of M-RSST knows of each pixel: its shade, its texture and the edge strength there.

All three are measured on a copy of at most `PIXELS` pixels, so that a scene gives the same cues at any resolution.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Labels, Pixels
from segassay_plugins.segmenters._common.kmeans import cluster
from segassay_plugins.segmenters._common.regions import region_sums

PIXELS = 160_000
SHADES = 32
_DIRECTIONS = 4
_CONTRASTS = (0.35, 0.8, 1.8, 4.0, 9.0)  # In L* per pixel.
TEXTURES = _DIRECTIONS * (len(_CONTRASTS) + 1)
_CHANNEL_WEIGHTS = np.array([1, 1.5, 1.5], np.float32)


class Appearance(NamedTuple):
    """The cues of each pixel by which M-RSST compares regions: shade, texture and edge strength."""

    shades: Labels
    """The nearest colour of a palette fitted to the image."""
    kinship: Floats
    """Row i spreads shade i over the shades like it."""
    textures: Labels
    """The class of the local slope of lightness, by direction and contrast."""
    edges: NDArray[np.float32]


def appearance(luv: NDArray[np.float32]) -> Appearance:
    """Measure the cues on a copy of the image of bounded size, and enlarge them to the image's own."""
    height, width, _ = luv.shape
    shrink = min(1.0, math.sqrt(PIXELS / (height * width)))
    size = math.ceil(width * shrink), math.ceil(height * shrink)
    small = cv2.resize(luv, size, interpolation=cv2.INTER_AREA)
    shades, kinship = _palette(small)

    def enlarged(cue: Pixels) -> Pixels:
        return cv2.resize(cue, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)

    return Appearance(enlarged(shades), kinship, enlarged(_textures(small[..., 0])), enlarged(_edges(small)))


def _palette(luv: Pixels) -> tuple[Labels, Floats]:
    # As bytes, with room for the chroma of all but the most vivid colours.
    colours = np.clip(luv * _CHANNEL_WEIGHTS + np.array([0.5, 100.5, 128.5], np.float32), 0, 255).astype(np.uint8)
    shades = cluster(colours, SHADES, 0.0, 0)
    sums = region_sums(shades, SHADES, colours)
    used = sums[:, 3] > 0
    centres = sums[:, :3] / np.maximum(sums[:, 3:], 1)
    gaps = ((centres[:, None] - centres) ** 2).sum(axis=2)
    nearest = np.sort(gaps[used][:, used])[:, :2].max(axis=1)
    kinship = np.exp(-gaps / np.clip(0.8 * np.median(nearest), 10, 200)) * used + 1e-9
    return shades.astype(np.uint8), kinship / kinship.sum(axis=1, keepdims=True)


def _textures(lightness: Pixels) -> Labels:
    across, down = _slopes(lightness, 0.6)
    contrast = np.sqrt(across * across + down * down)
    classes = (np.arctan2(down, across) * (_DIRECTIONS / np.pi) + (_DIRECTIONS + 0.5)).astype(np.uint8) % _DIRECTIONS
    classes[contrast < 0.01] = 0  # A flat patch has no direction but that of rounding errors.
    for step in _CONTRASTS:
        classes += np.uint8(_DIRECTIONS) * (contrast >= step)
    return classes


def _edges(luv: Pixels) -> Pixels:
    """The colour gradient, damped where its surroundings are busy too."""
    across, down = _slopes(luv, 0.8)
    gradient = np.sqrt((across * across + down * down) @ np.ones(3, np.float32))
    damped: Pixels = gradient / np.sqrt(cv2.GaussianBlur(gradient, (0, 0), 6) + 0.5)
    return damped


def _slopes(values: Pixels, sigma: float) -> tuple[Pixels, Pixels]:
    smooth = cv2.GaussianBlur(values, (0, 0), sigma)
    return cv2.Sobel(smooth, -1, 1, 0, ksize=1, scale=0.5), cv2.Sobel(smooth, -1, 0, 1, ksize=1, scale=0.5)
