"""Generated scenes with exact truth, for the demo and for checking plugins."""

import colorsys

import numpy as np

from segassay_api import Floats, Image, Labels


def scene(random: np.random.Generator, height: int, width: int) -> tuple[Image, Labels]:
    """Textured blobs over a sky and a ground, and the label of each pixel."""
    y, x = np.mgrid[:height, :width] / max(height, width)
    tall = height / max(height, width)
    horizon = tall * random.uniform(0.3, 0.6) + 0.04 * np.sin(x * random.uniform(4, 12) + random.uniform(0, 6))
    labels = (y > horizon).astype(np.uint8)
    for label in range(2, int(random.integers(5, 9))):
        dy, dx = y - tall * random.uniform(0.15, 0.85), x - random.uniform(0.1, 0.9)
        outline = 1 + 0.2 * np.sin(random.integers(2, 6) * np.arctan2(dy, dx) + random.uniform(0, 6))
        labels[np.hypot(dy, dx * random.uniform(0.7, 1.3)) < random.uniform(0.08, 0.17) * outline] = label
    image = np.zeros((height, width, 3))
    for label in range(int(labels.max()) + 1):
        colour = colorsys.hsv_to_rgb(random.random(), random.uniform(0.25, 0.7), random.uniform(0.45, 0.9))
        inside = labels == label
        image[inside] = 255 * np.array(colour) + _texture(random, y[inside], x[inside])[:, None]
    image += random.normal(0, 5, image.shape)
    return np.clip(image, 0, 255).astype(np.uint8), labels


def second_opinion(random: np.random.Generator, labels: Labels) -> Labels:
    """The truth as a simulated annotator might draw it: with a shaky hand, overlooking one object."""
    y, x = np.indices(labels.shape)
    rows = np.clip(np.rint(y + 2 * np.sin(x / 9 + random.uniform(0, 6))), 0, labels.shape[0] - 1).astype(int)
    columns = np.clip(np.rint(x + 2 * np.sin(y / 7 + random.uniform(0, 6))), 0, labels.shape[1] - 1).astype(int)
    drawn: Labels = labels[rows, columns]
    drawn[drawn == labels.max()] = 1
    return drawn


def _texture(random: np.random.Generator, y: Floats, x: Floats) -> Floats:
    angle, frequency = random.uniform(0, np.pi), random.uniform(40, 220)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    pattern = np.sin(frequency * along) * (np.sin(frequency * across) if random.random() < 0.5 else 1)
    return np.asarray(random.uniform(4, 22) * pattern + random.uniform(-60, 60) * (along - 0.5))
