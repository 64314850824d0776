"""Where the pixels of one grid lie in another, and how the two grids differ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import Floats, Grid, Integers

# Headers are rounded, to 32 bits or to a few decimals. These differences, in pixels, are put down to that.
_ORIGIN_TOLERANCE = 0.03
_STEP_TOLERANCE = 1e-3
_DRIFT_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False)
class Field:
    """The box of pixels that a mask covers, with an axis for each coordinate of the world.

    A slice of a volume has an added axis of length 1.
    """

    origin: Floats
    steps: Floats
    shape: tuple[int, ...]


def fields_of(grid: Grid, shape: tuple[int, ...], other: Grid, other_shape: tuple[int, ...]) -> tuple[Field, Field]:
    """The fields of two masks. A slice takes its thickness from the other mask, if that is a volume."""
    steps, other_steps = np.array(grid.steps, float), np.array(other.steps, float)
    if len(steps) < len(other_steps):
        second = _field(other, other_shape, _normals(other_steps))
        return _field(grid, shape, second.steps), second
    first = _field(grid, shape, _normals(steps))
    return first, _field(other, other_shape, first.steps)


def _normals(steps: Floats) -> Floats:
    """Steps at right angles to all of `steps`, as long as the shortest of them."""
    normals: Floats = np.linalg.svd(steps)[2][len(steps) :] * np.linalg.norm(steps, axis=1).min()
    return normals


def _field(grid: Grid, shape: tuple[int, ...], spare_steps: Floats) -> Field:
    steps = np.array(grid.steps, float)
    while len(steps) < len(grid.origin):
        outward = np.linalg.norm(_directions(spare_steps) @ _normals(steps).T, axis=1)
        steps = np.vstack([steps, spare_steps[outward.argmax()]])
    return Field(np.array(grid.origin, float), steps, shape + (1,) * (len(steps) - len(shape)))


def _directions(steps: Floats) -> Floats:
    directions: Floats = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    return directions


@dataclass(frozen=True, eq=False)
class Placement:
    """Pixel `index` of the source lies at `offset + index @ matrix`, counted in pixels of the target."""

    source: Field
    target: Field

    @cached_property
    def matrix(self) -> Floats:
        """One step along each of the source's axes, in the target's pixels."""
        return self.source.steps @ np.linalg.inv(self.target.steps)

    @cached_property
    def offset(self) -> Floats:
        """The source's first pixel, in the target's pixels."""
        return (self.source.origin - self.target.origin) @ np.linalg.inv(self.target.steps)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """For each axis of the target, the axis of the source that is most nearly parallel to it."""
        cosines = np.abs(_directions(self.target.steps) @ _directions(self.source.steps).T)
        axes = range(len(cosines))
        return max(permutations(axes), key=lambda order: cosines[axes, order].sum())

    @cached_property
    def flipped(self) -> tuple[int, ...]:
        """The axes of the target along which the source runs backwards."""
        return tuple(axis for axis, own in enumerate(self.order) if self.matrix[own, axis] < 0)

    @property
    def reversed(self) -> "Placement":
        """Where the target lies in the source."""
        return Placement(self.target, self.source)

    @cached_property
    def is_exact(self) -> bool:
        """Whether every pixel of the source lies on one of the target's, or on where one would be."""
        errors = np.abs(self._corners - np.rint(self._corners))
        on_pixels = errors.min(axis=0).max() <= _ORIGIN_TOLERANCE and errors.max() <= _DRIFT_TOLERANCE
        return bool(on_pixels) and not self.is_rotated and not self.is_scaled

    @cached_property
    def is_rotated(self) -> bool:
        """Whether the grids' axes point in directions that differ by more than flips and swaps."""
        return self._drifts(self._aligned_matrix - np.diag(np.diag(self._aligned_matrix)))

    @cached_property
    def is_scaled(self) -> bool:
        """Whether the grids' spacings differ."""
        own, other = self._spacings
        return self._drifts(np.diag(own / other - 1))

    @cached_property
    def box(self) -> tuple[Integers, Integers]:
        """The first index of the target that the source covers, and the one after the last, along each axis."""
        reach = np.abs(self.matrix).sum(axis=0) / 2
        limit = 2.0**40  # Far beyond any array, and still an integer.
        low, high = self._corners.min(axis=0) - reach, self._corners.max(axis=0) + reach
        start, last = np.ceil(low.clip(-limit, limit)), np.floor(high.clip(-limit, limit))
        return start.astype(np.int64), last.astype(np.int64) + 1

    @property
    def overlaps(self) -> bool:
        """Whether any of the source lies inside the target."""
        start, stop = self.box
        return bool((stop > 0).all() and (start < self.target.shape).all())

    def differences(self, unit: str | None) -> list[str]:
        """What sets the source's grid apart from the target's, as phrases about "it"."""
        found = []
        if self.is_rotated:
            turned = _directions(self.source.steps)[list(self.order)]
            cosine = np.abs((turned * _directions(self.target.steps)).sum(axis=1)).min()
            found.append(f"its axes are rotated by {math.degrees(math.acos(min(cosine, 1))):.3g} degrees")
        if self.is_scaled:
            own, other = self._spacings
            shown = (np.array(self.target.shape) > 1) | (own != other)  # A flat image has no third spacing.
            found.append(f"its spacing is {listed(own[shown])}, and not {listed(other[shown])}")
        far_end = np.zeros(len(self.order))
        for axis in self.flipped:
            far_end[self.order[axis]] = self.source.shape[self.order[axis]] - 1
        shift = self.offset + far_end @ self.matrix
        if np.abs(shift).max() > _ORIGIN_TOLERANCE or not found:
            moved = f"{listed(shift @ self.target.steps)} {unit or ''}".rstrip()
            found.append(f"its origin is moved by {moved}, which is {listed(shift.round(2))} pixels")
        return found

    def sampled(self, values: NDArray[Any], fill: object) -> NDArray[Any]:
        """The source's `values` at the target's pixels, by nearest neighbour, with `fill` beyond them."""
        values, (offset, matrix) = np.asarray(values).reshape(self.source.shape), self._sampling
        result = np.empty(self.target.shape, values.dtype)
        rows = max(1, 2**20 // math.prod(self.target.shape[1:]))
        for top in range(0, len(result), rows):
            block = result[top : top + rows]
            positions = np.ix_(np.arange(top, top + len(block)), *map(np.arange, block.shape[1:]))
            indices, outside = [], []
            for start, rates, side in zip(offset, matrix.T, values.shape, strict=True):
                index = np.floor(sum((rate * at for rate, at in zip(rates, positions, strict=True) if rate), start))
                outside.append((index < 0) | (index >= side))
                indices.append(index.clip(0, side - 1).astype(np.intp))
            block[...] = values[tuple(indices)]
            for beyond in outside:
                if beyond.any():
                    block[np.broadcast_to(beyond, block.shape)] = fill
        return result

    @cached_property
    def nearest(self) -> list[Integers] | None:
        """For each axis of the target, the nearest index along the source's axis in `order`. None if it is rotated."""
        offset, matrix = self._sampling
        if np.count_nonzero(matrix) > len(matrix):
            return None
        return [
            np.floor(offset[own] + matrix[axis, own] * np.arange(self.target.shape[axis])).astype(np.int64)
            for axis, own in enumerate(self.order)
        ]

    @cached_property
    def _sampling(self) -> tuple[Floats, Floats]:
        """Pixel `index` of the target takes that of the source at `floor(offset + index @ matrix)`."""
        back, steps = self.reversed, self.source.steps
        offset = back.offset + 0.5 + Grid.TIE_BREAK * np.sign(steps[range(len(steps)), np.abs(steps).argmax(axis=1)])
        # An axis that does not move an index is left out of its sum, so that the index stays a small array.
        return offset, np.where(np.abs(back.matrix) * max(self.target.shape) < 1e-6, 0, back.matrix)

    @cached_property
    def _corners(self) -> Floats:
        corners = np.array(list(product(*((0, side - 1) for side in self.source.shape))))
        placed: Floats = self.offset + corners @ self.matrix
        return placed

    @property
    def _aligned_matrix(self) -> Floats:
        return self.matrix[list(self.order)]

    @property
    def _spacings(self) -> tuple[Floats, Floats]:
        """The source's spacing in the target's order of axes, and the target's."""
        return np.linalg.norm(self.source.steps, axis=1)[list(self.order)], np.linalg.norm(self.target.steps, axis=1)

    def _drifts(self, errors: Floats) -> bool:
        """Whether errors in the steps, with a row for each axis, are more than rounding."""
        sides = np.array(self.source.shape)[list(self.order)]
        sizes = np.abs(errors)
        return bool(sizes.max() > _STEP_TOLERANCE or ((sides - 1) @ sizes).max() > _DRIFT_TOLERANCE)


def listed(numbers: Iterable[float]) -> str:
    """Numbers for a message, such as "(1, 1, 2.5)"."""
    return f"({', '.join(f'{round(number, 12) + 0:.6g}' for number in numbers)})"
