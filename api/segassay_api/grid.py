"""Where a mask lies in the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import ClassVar

_METRES = {
    "km": 1e3,
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    "um": 1e-6,
    "nm": 1e-9,
    "Å": 1e-10,
    "pm": 1e-12,
    "ft": 0.3048,
    "us-ft": 1200 / 3937,
}
# In lower case. ImageJ writes a letter that is not ASCII as its escape.
_SPELLINGS = {
    "um": ("µm", "μm", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"),
    "nm": ("nanometer", "nanometre"),
    "mm": ("millimeter", "millimetre"),
    "cm": ("centimeter", "centimetre"),
    "m": ("meter", "metre"),
    "km": ("kilometer", "kilometre"),
    "pm": ("picometer", "picometre"),
    "Å": ("å", "\\u00c5", "angstrom"),
}
_ROUNDING = 1e-3
"""Positions and sizes that differ by less than this part of a pixel are the same."""


@dataclass(frozen=True)
class Grid:
    """The position of every pixel: the centre of pixel (i, j) is `origin + i * steps[0] + j * steps[1]`.

    Lengths are in the mask's `unit`. A slice of a patient has two steps, each with three coordinates.

    >>> grid = Grid(origin=(0, 239, 0), steps=((-1, 0, 0), (0, -1, 0), (0, 0, 2.5)))
    >>> grid.spacing, grid.orientation
    ((1.0, 1.0, 2.5), 'LPS')
    """

    origin: tuple[float, ...]
    """The centre of the first pixel."""
    steps: tuple[tuple[float, ...], ...]
    """For each array axis of space, the move from one pixel to the next."""
    space: str = "RAS"
    """The coordinate system: "RAS" for a patient, "stage" for a microscope, and for a map a name such as
    "EPSG:32633", or "map" if the file names none."""

    TIE_BREAK: ClassVar[float] = 1e-3
    """In resampling, a point within this part of a pixel from an edge goes to the pixel that lies further along the
    world's axes, however the pixels are stored."""

    @property
    def spacing(self) -> tuple[float, ...]:
        """The length of each step, to the seven digits that every file format keeps."""
        return tuple(float(f"{math.hypot(*step):.7g}") for step in self.steps)

    @property
    def orientation(self) -> str | None:
        """The side of the patient towards which each axis runs most nearly, such as "LPS"."""
        if self.space != "RAS" or len(self.origin) != 3:
            return None

        def closeness(axes: Sequence[int]) -> float:
            return sum(abs(step[axis]) / math.hypot(*step) for step, axis in zip(self.steps, axes, strict=True))

        nearest = max(permutations(range(3), len(self.steps)), key=closeness)
        codes = [("RAS" if step[axis] > 0 else "LPI")[axis] for step, axis in zip(self.steps, nearest, strict=True)]
        return "".join(codes)

    def along(self, axes: Sequence[int]) -> "Grid":
        """The grid of an array that keeps only these axes, in this order."""
        return replace(self, steps=tuple(self.steps[axis] for axis in axes))

    def with_spacing(self, spacing: Sequence[float]) -> "Grid":
        """The grid with the same origin and directions, and steps of these lengths."""
        steps = []
        for step, wanted in zip(self.steps, spacing, strict=True):
            factor = wanted / math.hypot(*step)
            steps.append(step if math.isclose(factor, 1, rel_tol=1e-6) else tuple(factor * part for part in step))
        return replace(self, steps=tuple(steps))

    def moved(self, shift: Sequence[float]) -> "Grid":
        """The grid with `shift` added to every position."""
        return replace(self, origin=tuple(start + move for start, move in zip(self.origin, shift, strict=True)))

    def scaled(self, ratio: float) -> "Grid":
        """The grid with every length multiplied by `ratio`, as for another unit."""
        # Rounding keeps 0.0007 m from becoming 0.7000000000000001 mm.
        origin, *steps = (tuple(float(f"{part * ratio:.14g}") for part in row) for row in (self.origin, *self.steps))
        return replace(self, origin=origin, steps=tuple(steps))

    def shift_onto(self, other: "Grid") -> tuple[float, ...]:
        """The move that makes two of a microscope's grids begin at one corner, where their positions mean that.

        Many programs give every level of a pyramid the same position, or none, which reads as 0. They do not mean that
        the centres of the first pixels coincide. Grids with positions of their own are not moved.

        >>> fine = Grid((0, 0), ((0, 1), (1, 0)), "stage")
        >>> Grid((0, 0), ((0, 4), (4, 0)), "stage").shift_onto(fine)
        (1.5, 1.5)
        >>> Grid((41.5, 1.5), ((0, 4), (4, 0)), "stage").shift_onto(fine)
        (0.0, 0.0)
        """
        own, theirs = _shift_to_edges(self, other), _shift_to_edges(other, self)
        return tuple(own.get(axis, 0.0) - theirs.get(axis, 0.0) for axis in range(len(self.origin)))


def _shift_to_edges(grid: Grid, other: Grid) -> dict[int, float]:
    """For each coordinate along which `grid` has no position of its own, the move onto one of the other's edges."""
    own, theirs = _stage_pixel(grid), _stage_pixel(other)
    shared = own.keys() & theirs.keys()
    # Where the first centre lies, in the other's pixels from that one's corner.
    places = {axis: (grid.origin[axis] - other.origin[axis]) / theirs[axis] + 0.5 for axis in shared}
    if all(grid.origin[axis] == 0 and abs(places[axis] - round(places[axis])) < _ROUNDING for axis in shared):
        return {axis: own[axis] / 2 for axis in shared}  # The other has an edge at 0, as a TIFF that begins there has.
    coarser = [axis for axis in shared if own[axis] > theirs[axis] * (1 + _ROUNDING)]
    if any(grid.origin[axis] for axis in coarser) and any(abs(places[axis] - 0.5) > _ROUNDING for axis in coarser):
        return {}
    past_edge = {axis: places[axis] - math.floor(places[axis] + _ROUNDING) for axis in coarser}
    return {axis: own[axis] / 2 - past_edge[axis] * theirs[axis] for axis in coarser}


def _stage_pixel(grid: Grid) -> dict[int, float]:
    """The size of a pixel along each coordinate, if the grid is a microscope's and neither turned nor flipped."""
    sizes = {axis: size for step in grid.steps for axis, size in enumerate(step) if size}
    is_upright = all(sum(map(bool, step)) == 1 and sum(step) > 0 for step in grid.steps)
    return sizes if grid.space == "stage" and is_upright else {}


def unit_symbol(unit: str) -> str:
    """The usual symbol of a unit of length, such as "um" for "micron". An unknown name is returned as it is."""
    return next((symbol for symbol, spellings in _SPELLINGS.items() if unit.lower() in spellings), unit)


def unit_ratio(unit: str, other: str) -> float | None:
    """How many of `other` make one `unit`, or None if either is no known length.

    >>> unit_ratio("mm", "micron")
    1000.0
    """
    unit, other = unit_symbol(unit), unit_symbol(other)
    if unit == other:
        return 1.0
    if unit not in _METRES or other not in _METRES:
        return None
    return float(f"{_METRES[unit] / _METRES[other]:.15g}")
