"""The order of the numbers in a Box and a Polygon, on which tools disagree."""

from typing import Literal, TypeAlias

import numpy as np

from segassay_api import Integers

BoxOrder: TypeAlias = Literal["corners", "xm", "bim"]

# Each row makes one written number from the inclusive x0, y0, x1, y1.
BOX_ORDERS = {
    "corners": np.eye(4, dtype=np.int64),
    "xm": np.array([[1, 0, 0, 0], [-1, 0, 1, 0], [0, 1, 0, 0], [0, -1, 0, 1]]),
    "bim": np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]]),
}
_INVERSES = {name: np.rint(np.linalg.inv(rows)).astype(np.int64) for name, rows in BOX_ORDERS.items()}


def box_numbers(corners: Integers, order: str) -> Integers:
    """Turn the corners of boxes into the four numbers that a document holds for each, in the given order."""
    numbers: Integers = corners @ BOX_ORDERS[order].T
    return numbers


def box_corners(numbers: Integers, order: str) -> Integers:
    """Undo `box_numbers`."""
    corners: Integers = numbers @ _INVERSES[order].T
    return corners


def polygon_numbers(vertices: Integers, firsts: Integers) -> Integers:
    """A row of x and a row of y. A polygon's first vertex is absolute, and each other is a step from the last."""
    steps = np.diff(vertices, axis=0, prepend=0)
    steps[firsts] = vertices[firsts]
    return steps.T


def polygon_vertices(numbers: Integers) -> Integers:
    """Undo `polygon_numbers` for one polygon: return a row of x and y for each vertex."""
    return numbers.reshape(2, -1).cumsum(axis=1).T
