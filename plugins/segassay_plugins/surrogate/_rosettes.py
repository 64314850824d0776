"""Generated rosettes on soil, with a label for each leaf."""

import math

import cv2
import numpy as np

from segassay_api import Floats, Image, Labels

_GOLDEN_ANGLE = math.radians(137.5)
_SOIL, _MOSS, _LEAF = (78, 62, 48), (74, 84, 46), (88, 138, 56)


def rosette(random: np.random.Generator, side: int) -> tuple[Image, Labels]:
    """Leaves follow one another by the golden angle, and the young, short ones lie on top."""
    labels = np.zeros((side, side), np.uint8)
    leaves, reach = int(random.integers(9, 17)), side * random.uniform(0.28, 0.44)
    centre, first = side * random.uniform(0.47, 0.53, 2), random.uniform(0, math.tau)
    for leaf in range(leaves):
        angle = first + leaf * _GOLDEN_ANGLE + random.normal(0, 0.12)
        length = reach * (1 - 0.8 * leaf / leaves) * random.uniform(0.85, 1)
        blade = length * random.uniform(0.24, 0.32)
        middle = np.rint(centre + (length - blade) * np.array([math.cos(angle), math.sin(angle)])).astype(int).tolist()
        cv2.line(labels, np.rint(centre).astype(int).tolist(), middle, (leaf + 1,), max(round(length / 28), 1))
        axes = round(blade), round(blade * random.uniform(0.6, 0.8))
        cv2.ellipse(labels, middle, axes, math.degrees(angle), 0, 360, (leaf + 1,), cv2.FILLED)
    ground = np.where(_blotches(random, side, 30)[..., None] > 1.4, _MOSS, _SOIL)
    ground = ground * (1 + 0.2 * _blotches(random, side, 120)[..., None])
    plant = (
        np.array(_LEAF) * (random.uniform(0.8, 1.2, leaves + 1)[labels] + 0.06 * _blotches(random, side, 25))[..., None]
    )
    picture = cv2.GaussianBlur(np.where(labels[..., None] > 0, plant, ground), (0, 0), side / 400)
    return np.clip(picture + random.normal(0, 3, picture.shape), 0, 255).astype(np.uint8), labels


def _blotches(random: np.random.Generator, side: int, across: int) -> Floats:
    noise = random.standard_normal((across, across))
    return np.asarray(cv2.resize(noise, (side, side), interpolation=cv2.INTER_CUBIC), np.float64)
