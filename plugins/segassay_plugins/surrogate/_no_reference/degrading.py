"""Worse copies of a photograph, on which segmenters make the mistakes that a model must learn to see."""

from collections.abc import Callable, Iterator

import cv2
import imagecodecs
import numpy as np

from segassay_api import Image, Pixels
from segassay_plugins.surrogate._errors import generator

CLEAN = "clean"


def _blur(image: Image, random: np.random.Generator) -> Image:
    """A Gaussian blur of 1 to 4 pixels."""
    return np.asarray(cv2.GaussianBlur(image, (0, 0), random.uniform(1, 4)), np.uint8)


def _noise(image: Image, random: np.random.Generator) -> Image:
    """Gaussian noise of 10% to 50% of the photograph's own deviation. A grey photograph stays grey."""
    noise = random.standard_normal((*image.shape[:2], 1 if _is_grey(image) else 3), np.float32)
    return _as_bytes(image + noise * (random.uniform(0.1, 0.5) * image.std()))


def _jpeg(image: Image, random: np.random.Generator) -> Image:
    """JPEG compression at a quality of 5 to 30."""
    return np.asarray(imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image, int(random.integers(5, 31)))))


def _darkness(image: Image, random: np.random.Generator) -> Image:
    """From 20% to 60% of the brightness."""
    return _as_bytes(image * random.uniform(0.2, 0.6))


def _colour_cast(image: Image, random: np.random.Generator) -> Image:
    """Each of red, green and blue changes by up to 25%."""
    return _as_bytes(image * random.uniform(0.75, 1.25, 3))


def _is_grey(image: Image) -> bool:
    return np.array_equal(image[..., 0], image[..., 1]) and np.array_equal(image[..., 0], image[..., 2])


def _as_bytes(values: Pixels) -> Image:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


_KINDS: dict[str, Callable[[Image, np.random.Generator], Image]] = {
    "blur": _blur,
    "noise": _noise,
    "jpeg": _jpeg,
    "darkness": _darkness,
    "colour_cast": _colour_cast,
}


def versions(image: Image, copies: int, seed: int, name: str) -> Iterator[tuple[str, Image]]:
    """Yield the photograph as "clean", and then degraded copies, each with its kind. No kind repeats before it must."""
    yield CLEAN, image
    kinds = [kind for kind in _KINDS if kind != "colour_cast" or not _is_grey(image)]
    order = generator(seed, name).permutation(len(kinds))
    for copy in range(copies):
        kind = kinds[order[copy % len(kinds)]]
        yield kind, _KINDS[kind](np.ascontiguousarray(image), generator(seed, name, copy))


def relit(image: Image, random: np.random.Generator) -> Image:
    """Return a copy with another gamma and tint, so that a network does not learn from colour alone."""
    gains = np.exp(random.uniform(-0.15, 0.15, 1 if _is_grey(image) else 3)) * np.ones(3)
    curve = (np.arange(256)[:, None] / 255) ** np.exp(random.uniform(-0.3, 0.3))
    return np.asarray(
        cv2.LUT(np.ascontiguousarray(image), _as_bytes(255 * curve * gains / gains.max())[None]), np.uint8
    )
