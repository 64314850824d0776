"""Random images, and slow, plain versions of the region operations."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st


@st.composite
def images(draw, side=14):
    """Noisy blocks, in colour or grey, from flat to pure noise."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    height, width, block = draw(st.integers(1, side)), draw(st.integers(1, side)), draw(st.integers(1, 6))
    channels = draw(st.sampled_from([3, 1]))
    blocks = random.integers(0, 256, (height, width, channels)).repeat(block, 0).repeat(block, 1)[:height, :width]
    noisy = blocks + random.normal(0, draw(st.sampled_from([0, 3, 20])), blocks.shape)
    return noisy.clip(0, 255).astype(np.uint8).repeat(3 // channels, axis=2)


def neighbours(shape):
    """Pairs of 4-neighbours in raster order, rightwards before downwards."""
    pairs = [((y, x), other) for y, x in np.ndindex(shape) for other in ((y, x + 1), (y + 1, x))]
    return [(a, b) for a, b in pairs if b[0] < shape[0] and b[1] < shape[1]]


def in_raster_order(labels):
    numbers = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels.flat]).reshape(labels.shape)


def merge_small(labels, colours, least):
    """Ties go to the region that starts first."""
    labels, pairs = in_raster_order(labels), neighbours(labels.shape)

    def mean(region):
        inside = colours[labels == region]
        return np.array([Fraction(int(total), len(inside)) for total in inside.sum(axis=0)])

    while (areas := np.bincount(labels.ravel())).min() < least and len(areas) > 1:
        small = areas.argmin()
        touching = {labels[b] for pair in pairs for a, b in (pair, pair[::-1]) if labels[a] == small} - {small}
        nearest = min(sorted(touching), key=lambda other: ((mean(other) - mean(small)) ** 2).sum())
        labels = in_raster_order(np.where(labels == small, nearest, labels))
    return labels
