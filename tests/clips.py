"""Clips made by hand, for the tests of video metrics and segmenters."""

import cv2
import numpy as np

from segassay_api import Clip, Mask, MaskSequence, Protocol


def sequence(masks, cuts=()):
    """From a list, or from a dict by frame number."""
    masks = masks if isinstance(masks, dict) else dict(enumerate(masks))
    return MaskSequence(list(masks), lambda number: Mask(np.asarray(masks[number])), cuts=cuts)


def clip(predictions, truths=None, frames=None, cuts=(), **protocol):
    sides = (None if masks is None else sequence(masks, cuts) for masks in (predictions, truths))
    return Clip(*sides, Protocol(task="video", **protocol), None if frames is None else frames.__getitem__)


def texture(shape, colour, seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 40, shape), (0, 0), 1.5)
    return np.clip(np.add(colour, noise[..., None]), 0, 255).astype(np.uint8)


def moving_square(count, step=(2, 3), shape=(120, 160), side=40):
    """A textured square over a still textured background: the frames, and the square's masks."""
    background, square = texture(shape, (40, 90, 160), 0), texture((side, side), (220, 170, 40), 1)
    frames, masks = [], []
    for number in range(count):
        y, x = 10 + number * step[0], 10 + number * step[1]
        frames.append(background.copy())
        masks.append(np.zeros(shape, np.uint8))
        frames[-1][y : y + side, x : x + side] = square
        masks[-1][y : y + side, x : x + side] = 1
    return frames, masks
