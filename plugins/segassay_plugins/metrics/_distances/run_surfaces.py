"""The surfaces of one class or one lesion, whose masks come as runs."""

import math

import numpy as np

from segassay_api import Floats, Integers, Runs
from segassay_plugins.metrics._bits import Grid
from segassay_plugins.metrics._distances.nearest import distances
from segassay_plugins.metrics._distances.packing import MARGIN
from segassay_plugins.metrics._distances.strays import Specks, points_of, shorten, split_strays
from segassay_plugins.metrics._distances.surfaces import Surface, elements_of, surfaces_in
from segassay_plugins.metrics._pieces.painting import bounds, painted


def pack_runs(runs: Runs) -> Grid:
    """Pack two masks, not both empty, as `pack_pair` does."""
    return _packed(runs, *bounds(runs.prediction, runs.truth))


def _packed(runs: Runs, origin: Integers, end: Integers) -> Grid:
    is_volume = len(runs.shape) == 3
    size = end - origin
    size[0] += MARGIN
    size[1] += is_volume
    prediction, truth = painted(runs.prediction, origin, size), painted(runs.truth, origin, size)
    return Grid(prediction, truth, (0, 1, 2) if is_volume else (0, 2), runs.shape, runs.spacing)


def surfaces_of_runs(runs: Runs, between_pixels: bool) -> tuple[Surface, Surface]:
    """The predicted surface and the true one. Neither mask may be empty."""
    box = bounds(runs.prediction, runs.truth)
    split = split_strays(runs, *box)
    if split is None:
        return surfaces_in(_packed(runs, *box), between_pixels)
    rest, predicted_strays, true_strays = split
    origin, end = bounds(rest.prediction, rest.truth)
    grid = _packed(rest, origin, end)
    predicted, predicted_weights = elements_of(grid.prediction, grid, between_pixels)
    true, true_weights = elements_of(grid.truth, grid, between_pixels)
    to_truth = distances(predicted, true, grid.spacing)
    to_prediction = np.full(len(true_weights), math.inf)
    if len(rest.prediction):
        to_prediction = distances(true, predicted, grid.spacing)

    origins = origin + np.outer(np.arange(len(true)), (1, 0, 0))
    first = _Side(points_of(predicted, origins), to_truth, predicted_weights, predicted_strays, grid, between_pixels)
    second = _Side(points_of(true, origins), to_prediction, true_weights, true_strays, grid, between_pixels)
    steps = np.array([grid.spacing[0], grid.spacing[-2], grid.spacing[-1]])
    for side, other in ((first, second), (second, first)):
        if len(side.stray_distances):
            shorten(side.stray_distances, side.stray_points, other.points, steps, 0.0)
            shorten(other.distances, other.points, side.stray_points, steps, side.stray_distances.min())
            shorten(side.stray_distances, side.stray_points, other.stray_points, steps, 0.0)
    return first.surface, second.surface


class _Side:
    """The surface elements of one mask: those of its main part, and those of its strays."""

    def __init__(
        self, points: Floats, found: Floats, weights: Floats, strays: Specks, grid: Grid, between_pixels: bool
    ) -> None:
        self.points, self.distances, self._weights = points, found, weights
        elements, self._stray_weights = elements_of(strays.bits, grid, between_pixels)
        self.stray_points = points_of(elements, strays.origins)
        self.stray_distances = np.full(len(self._stray_weights), math.inf)

    @property
    def surface(self) -> Surface:
        return Surface(
            np.concatenate([self.distances, self.stray_distances]), np.concatenate([self._weights, self._stray_weights])
        )
