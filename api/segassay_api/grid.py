"""Where a mask lies in the world."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Grid:
    """The position of every pixel: the centre of pixel (i, j) is `origin + i * steps[0] + j * steps[1]`.

    Lengths are in the mask's `unit`.
    """

    origin: tuple[float, ...]
    """The centre of the first pixel."""
    steps: tuple[tuple[float, ...], ...]
    """For each array axis, the move from one pixel to the next."""
    space: str = "RAS"
    """The coordinate system, such as "RAS" for a patient or "EPSG:32633" for a map."""

    def along(self, axes: Sequence[int]) -> "Grid":
        """The grid of an array that keeps only these axes, in this order."""
        return replace(self, steps=tuple(self.steps[axis] for axis in axes))
