"""What a user tells an interactive segmenter: points, boxes and scribbles.

Positions are array indices, so `(row, column)` in a picture. As in SAM, the label 1 marks the object and 0 the
background. Further labels mark further objects.
"""

from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Point:
    """A click. `Point((40, 120), 0)` says that the pixel in row 40 and column 120 is background."""

    position: tuple[int, ...]
    label: int = 1
    radius: float = 0.0
    """All pixels within this distance have the label too. A segmenter that takes `scribbles` gets that disc."""


@dataclass(frozen=True)
class Box:
    """A box around one object. `Box((10, 20), (50, 80))` holds the pixels `image[10:50, 20:80]`."""

    start: tuple[int, ...]
    stop: tuple[int, ...]
    label: int = 1

    @property
    def slices(self) -> tuple[slice, ...]:
        """The index of the pixels inside, as in `labels[box.slices]`."""
        return tuple(map(slice, self.start, self.stop))


@dataclass(frozen=True)
class Scribble:
    """Pixels that were marked with one stroke, as in `Scribble(((40, 120), (41, 121)))`."""

    positions: tuple[tuple[int, ...], ...]
    label: int = 1


Prompt: TypeAlias = Point | Box | Scribble
"""A segmenter's input named `prompts` is a tuple of these, in the order in which the user gave them."""
