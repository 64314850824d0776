"""Undo PNG's row filters."""

import numpy as np
from numpy.typing import NDArray

from segassay_api.jit import kernel


@kernel
def unfilter(lines: NDArray[np.uint8], rows: NDArray[np.uint8], step: int) -> None:
    """Fill `rows` from `lines`, each of which starts with its filter's number. A pixel is `step` bytes."""
    width = rows.shape[1]
    above = np.zeros(width, np.uint8)
    for y in range(len(rows)):
        kind, line, row = lines[y, 0], lines[y, 1:], rows[y]
        if kind == 0:
            for x in range(width):
                row[x] = line[x]
        elif kind == 2:
            for x in range(width):
                row[x] = line[x] + above[x]
        else:
            for lane in range(step):
                left = corner = 0
                for x in range(lane, width, step):
                    up = int(above[x])
                    if kind == 3:
                        left = (left + up) >> 1
                    elif kind == 4 and up != corner:
                        to_left, to_up, to_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
                        if to_left > min(to_up, to_corner):
                            left = up if to_up <= to_corner else corner
                    left = (left + line[x]) & 255
                    row[x] = left
                    corner = up
        above = row
