"""Segments that may overlap, as one label map in which each combination of segments has a label of its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Mask
from segassay_plugins.codecs._arrays import narrowest

_LARGEST_LABEL = 2**16 - 1


class Overlay:
    """A label map on which numbered segments are painted. Where 1 and 2 overlap, it holds a new label, such as 3."""

    def __init__(self, shape: tuple[int, ...], names: Mapping[int, str], path: Path) -> None:
        self._labels = np.zeros(shape, np.uint16, order="F")
        self._names, self._path = names, path
        self._segments_of = {number: frozenset([number]) for number in names}
        self._label_of = {segments: label for label, segments in self._segments_of.items()}
        self._last_label = max(names, default=0)

    def paint(self, number: int, covered: NDArray[np.bool_], where: Any = ...) -> None:
        """Add a segment at the `covered` pixels of the part that the index `where` selects."""
        # Transposed, both are walked in the order of their memory.
        part, covered = self._labels[where].T, covered.T
        under = part[covered]
        if not under.any():
            part[covered] = number
            return
        table = np.zeros(int(under.max()) + 1, np.uint16)
        for label in np.flatnonzero(np.bincount(under)).tolist():
            table[label] = self._label(self._segments_of.get(label, frozenset()) | {number})
        part[covered] = table[under]

    def mask(self) -> Mask:
        """The labels, with each segment's name, and the labels that make up each segment that overlaps another."""
        members: dict[int, list[int]] = {}
        for label, segments in self._segments_of.items():
            for number in segments:
                members.setdefault(number, []).append(label)
        shared = {number: tuple(labels) for number, labels in members.items() if len(labels) > 1}
        names = {number: name for number, name in self._names.items() if name}
        return Mask(narrowest(self._labels), class_names=names, members=shared, exact=True)

    def _label(self, segments: frozenset[int]) -> int:
        if segments not in self._label_of:
            if self._last_label == _LARGEST_LABEL:
                raise InputError(
                    f"The segments of {self._path} overlap in over {_LARGEST_LABEL:,} ways. Save fewer in each file."
                )
            self._last_label += 1
            self._label_of[segments], self._segments_of[self._last_label] = self._last_label, segments
        return self._label_of[segments]
