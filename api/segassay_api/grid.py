"""Where a mask lies in the world."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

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
