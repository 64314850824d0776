"""An image together with where it lies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from segassay_api.arrays import Pixels
from segassay_api.grid import Grid
from segassay_api.masks import Mask


@dataclass(frozen=True, eq=False)
class Scan:
    """Pixels with what their file says about their place. The fields mean what they do in a `Mask`.

    `numpy.asarray(scan)` gives the pixels.
    """

    pixels: Pixels
    axes: str | None = None
    """A letter for each axis of space. A further, last axis of the pixels holds channels."""
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    grid: Grid | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return np.array(self.pixels, dtype, copy=copy)

    def place(self, mask: Mask) -> Mask:
        """Return a mask of this image with the image's axes, spacing and position."""
        if self.axes is None or mask.shape != self.pixels.shape[: len(self.axes)]:
            return mask
        orientation = self.grid.orientation if self.grid else None
        return replace(
            mask, axes=self.axes, spacing=self.spacing, unit=self.unit, grid=self.grid, orientation=orientation
        )
