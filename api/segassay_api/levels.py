"""Predictions that hold many segmentations: hierarchies, soft boundary maps and stacks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from segassay_api.arrays import Floats, Integers, Labels
from segassay_api.errors import InputError
from segassay_api.masks import Mask


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Nested segmentations, as a tree over the regions of the finest one.

    Nodes are numbered leaves first and every parent after its children. The root comes last and is its own
    parent. Altitudes lie in 0..1, are 0 at the leaves and never fall towards the root.
    """

    leaves: Labels
    """The leaf node of each pixel."""
    parents: Integers
    altitudes: Floats
    level: float | None = None
    """The altitude at which to cut when one segmentation is wanted."""
    contours: Floats | None = None
    """Boundary strength for each pixel, where a file states it. Otherwise it follows from the tree."""

    def __post_init__(self) -> None:
        nodes = np.arange(len(self.parents))
        parents, altitudes, leaves = self.parents, self.altitudes, self.leaves
        if parents.dtype.kind not in "iu" or leaves.dtype.kind not in "iu":
            raise InputError("A hierarchy's leaves and parents must be integers.")
        if not len(nodes) or parents.shape != nodes.shape or altitudes.shape != nodes.shape:
            raise InputError("A hierarchy needs one parent and one altitude for each node.")
        if parents.max() != nodes[-1] or parents[-1] != nodes[-1] or (parents[:-1] <= nodes[:-1]).any():
            raise InputError("A hierarchy numbers each parent after its children, and the root is its own parent.")
        if not (altitudes.min() >= 0 and altitudes.max() <= 1) or (altitudes[parents] < altitudes).any():
            raise InputError("A hierarchy's altitudes must lie in 0..1 and never fall towards the root.")
        if not leaves.size or leaves.min() < 0 or leaves.max() > nodes[-1]:
            raise InputError("Each pixel of a hierarchy's leaves must hold the number of a node.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the image."""
        return self.leaves.shape

    def regions(self, altitude: float) -> Integers:
        """For each node, its highest ancestor that is no higher than `altitude`."""
        above = np.where(self.altitudes[self.parents] <= altitude, self.parents, np.arange(len(self.parents)))
        while not np.array_equal(higher := above[above], above):
            above = higher
        return above

    def cut(self, altitude: float) -> Labels:
        """The segmentation after every merge up to `altitude`, numbered from 0 without gaps."""
        _, numbers = np.unique(self.regions(altitude)[: self._leaf_count], return_inverse=True)
        return numbers.astype(np.int32).take(self.leaves)

    @cached_property
    def _leaf_count(self) -> int:
        return int(self.leaves.max()) + 1


@dataclass(frozen=True, eq=False)
class BoundaryMap:
    """The strength of a boundary at each pixel, in 0..1. It has no regions."""

    strength: NDArray[np.floating[Any]]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the image."""
        return self.strength.shape


@dataclass(frozen=True, eq=False)
class Stack:
    """Several segmentations of one image: levels in a prediction, annotators in a truth."""

    masks: tuple[Mask, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of each mask."""
        return self.masks[0].shape


Segmentation: TypeAlias = Mask | Hierarchy | BoundaryMap | Stack
