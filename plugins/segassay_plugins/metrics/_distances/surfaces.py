"""The intermediates that all distance measures share."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from segassay_api import Floats, Pair, intermediate
from segassay_plugins.metrics._distances.bits import Bits, Grid, count, eroded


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


@intermediate
def packed(pair: Pair) -> Grid:
    """The two masks as bits, cropped to what they hold."""
    if pair.class_key is not None:
        from segassay_plugins.metrics._distances.run_surfaces import pack_runs

        return pack_runs(pair.runs)
    from segassay_plugins.metrics._distances.packing import pack_pair

    return pack_pair(pair.prediction, pair.truth, pair.shape, tuple(map(float, pair.spacing)))


def surfaces(pair: Pair, convention: str) -> tuple[Surface, Surface]:
    """The predicted surface and the true one."""
    return _surfaces(pair, convention == "deepmind")


@intermediate
def _surfaces(pair: Pair, between_pixels: bool) -> tuple[Surface, Surface]:
    if pair.is_in_blocks and len(pair.shape) > 1:
        from segassay_plugins.metrics._distances.block_surfaces import surfaces_in_blocks

        masks: list[Any] = [pair.prediction, pair.truth]
        return surfaces_in_blocks(masks, tuple(map(float, pair.spacing)), between_pixels)
    if pair.class_key is None:
        return surfaces_in(packed(pair), between_pixels)
    from segassay_plugins.metrics._distances.run_surfaces import surfaces_of_runs

    return surfaces_of_runs(pair.runs, between_pixels)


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
