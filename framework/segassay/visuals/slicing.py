"""Cutting a volume into slices that stand the way a reader expects."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Mask

_OPPOSITE = dict(zip("RLAPSI", "LRPAIS", strict=True))
# For the axis that is cut: the plane's name, and the sides of the patient at the bottom and the right of a picture.
# This is the radiologists' way, with the patient's right on the left.
_PLANES = {"SI": ("axial", "P", "L"), "AP": ("coronal", "I", "L"), "RL": ("sagittal", "I", "P")}
_LETTERS = {"d": "depth", "h": "height", "w": "width"}
_THICK = 1.5


@dataclass(frozen=True)
class Slicing:
    """One way to cut a volume."""

    axis: int
    name: str
    rows: int
    """The array axis that runs down the picture."""
    columns: int
    flipped: tuple[bool, bool] = (False, False)
    """Whether the rows, and the columns, are shown in reverse."""
    sides: str = ""
    """The patient's side at the left, right, top and bottom of the picture, such as "RLAP"."""

    def cut(self, volume: NDArray[Any], index: int) -> NDArray[Any]:
        """One slice. Any axis beyond the first three, such as colour, is kept."""
        if not 0 <= index < volume.shape[self.axis]:
            raise InputError(f"The volume has no slice {index}.")
        plane = np.moveaxis(volume, (self.axis, self.rows, self.columns), (0, 1, 2))[index]
        down, across = (-1 if flipped else 1 for flipped in self.flipped)
        return np.ascontiguousarray(plane[::down, ::across])

    def cut_mask(self, mask: Mask, index: int) -> Mask:
        """One slice of a mask, with its void and its spacing."""
        return replace(
            mask,
            labels=self.cut(mask.labels, index),
            void=None if mask.void is None else self.cut(mask.void, index),
            spacing=mask.spacing and (mask.spacing[self.rows], mask.spacing[self.columns]),
            boundaries=None,
            axes=None,
            grid=None,
            orientation=None,
        )


def slicings(volume: Mask) -> list[Slicing]:
    """The three ways to cut a volume. The first is the plane in which it was most likely taken."""
    first = _stacking_axis(volume)
    return [_slicing(volume, axis) for axis in (first, *(axis for axis in range(3) if axis != first))]


def _slicing(volume: Mask, axis: int) -> Slicing:
    others = [other for other in range(3) if other != axis]
    if codes := volume.orientation:
        name, down, right = next(plane for ends, plane in _PLANES.items() if codes[axis] in ends)
        rows, columns = others if codes[others[0]] in (down, _OPPOSITE[down]) else others[::-1]
        sides = _OPPOSITE[right] + right + _OPPOSITE[down] + down
        return Slicing(axis, name, rows, columns, (codes[rows] != down, codes[columns] != right), sides)
    if (letters := volume.axes) and sorted(letters) == sorted(_LETTERS):
        rows, columns = sorted(others, key=letters.__getitem__)
        return Slicing(axis, _LETTERS[letters[axis]], rows, columns)
    return Slicing(axis, f"axis {axis}", others[0], others[1])


def _stacking_axis(volume: Mask) -> int:
    if volume.spacing and max(volume.spacing) >= _THICK * sorted(volume.spacing)[1]:
        return int(np.argmax(volume.spacing))
    if volume.orientation:
        return next(axis for axis, code in enumerate(volume.orientation) if code in "SI")
    if volume.axes and "d" in volume.axes:
        return volume.axes.index("d")
    odd = [axis for axis, length in enumerate(volume.shape) if volume.shape.count(length) == 1]
    return min(odd, key=volume.shape.__getitem__, default=0)
