"""The surfaces of two packed masks, with the distances between them."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from segassay_api import Floats
from segassay_plugins.metrics._bits import Bits, Grid, count, eroded


class Surface(NamedTuple):
    """For each element of one mask's surface, the distance to the other mask's surface, and the element's weight.

    Of a large item, one entry stands for all elements at one distance, with the sum of their weights.
    """

    distances: Floats
    weights: Floats

    @property
    def mean(self) -> float:
        """The mean distance, with each element counted by its weight."""
        return float(self.distances.dot(self.weights) / self.weights.sum())


def surfaces_in(grid: Grid, between_pixels: bool) -> tuple[Surface, Surface]:
    """The surfaces of two packed masks, neither of them empty."""
    from segassay_plugins.metrics._distances.nearest import distances

    predicted, predicted_weights = elements_of(grid.prediction, grid, between_pixels)
    true, true_weights = elements_of(grid.truth, grid, between_pixels)
    return (
        Surface(distances(predicted, true, grid.spacing), predicted_weights),
        Surface(distances(true, predicted, grid.spacing), true_weights),
    )


def elements_of(mask: Bits, grid: Grid, between_pixels: bool) -> tuple[Bits, Floats]:
    """A mask's surface elements, and the weight of each in row-major order."""
    from segassay_plugins.metrics._distances.surface_elements import surface_elements

    return surface_elements(mask, grid.axes, grid.spacing) if between_pixels else _border_pixels(mask, grid.axes)


def _border_pixels(mask: Bits, axes: tuple[int, ...]) -> tuple[Bits, Floats]:
    """The pixels that share a side with the background, all of one weight."""
    border = mask & ~reduce(np.bitwise_and, (eroded(mask, [axis], [1]) for axis in axes))
    return border, np.ones(count(border))
