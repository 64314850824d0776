"""Shot boundaries: hard cuts, and fades through black.

A cut is, as in PySceneDetect's adaptive detector, a change in HSV that stands out from the changes around it.
"""

from array import array
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import groupby

import cv2
import numpy as np

from segassay_api import Image

_SIDE = 256
_LEAST_CHANGE = 20
_STANDS_OUT = 2
_NEIGHBOURS = 4
_BLACK = 12
_FLASH = 3  # The most frames after which an unchanged picture shows that nothing was cut.
_HALF_TURN = 180  # OpenCV's hue of 360 degrees.


def find_cuts(frames: Iterable[Image]) -> list[int]:
    """The position of each frame, other than the first, that begins a shot. A change of size begins one too."""
    changes, dark = array("f"), array("b")
    cuts: set[int] = set()
    flashes: set[int] = set()
    recent: list[Image] = []
    shape = None
    for position, frame in enumerate(frames):
        if position and frame.shape != shape:
            cuts.add(position)
            recent.clear()
        shape, small = frame.shape, _shrunk(frame)
        colours = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2HSV), np.uint8)
        dark.append(sum(cv2.mean(small)) / 3 < _BLACK)
        # Near black, hue and saturation are noise.
        changes.append(_change(recent[-1], colours) if recent and not all(dark[-2:]) else 0)
        if changes[-1] >= _LEAST_CHANGE:
            for back in range(2, len(recent) + 1):
                if _STANDS_OUT * _change(recent[-back], colours) < min(changes[-1], changes[-back]):
                    flashes.update(range(position - back + 1, position + 1))
        recent = [*recent[-_FLASH:], colours]
    hard = {position for position in range(1, len(changes)) if _stands_out(changes, position)} - flashes
    return sorted(cuts | hard | set(_fades(dark, hard)))


def _shrunk(frame: Image) -> Image:
    height, width = frame.shape[:2]
    scale = min(1, _SIDE / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.asarray(cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR), np.uint8)


def _change(before: Image, after: Image) -> float:
    """The mean difference in hue, saturation and value."""
    difference = cv2.absdiff(before, after)
    np.minimum(difference[..., 0], _HALF_TURN - difference[..., 0], out=difference[..., 0])
    return sum(cv2.mean(difference)) / 3


def _stands_out(changes: "array[float]", position: int) -> bool:
    first = max(1, min(position - _NEIGHBOURS, len(changes) - 1 - 2 * _NEIGHBOURS))
    around = changes[first:position] + changes[position + 1 : first + 2 * _NEIGHBOURS + 1]
    # Against the second largest: one neighbour may end a very short shot, and repeated frames do not change at all.
    usual = min(nlargest(2, around), default=0)
    return changes[position] >= max(_LEAST_CHANGE, _STANDS_OUT * usual)


def _fades(dark: "array[int]", hard: set[int]) -> Iterator[int]:
    """The middle of each dark stretch between two pictures, unless a hard cut already parts them."""
    start = 0
    for is_dark, run in groupby(dark):
        stop = start + sum(1 for _ in run)
        if is_dark and start > 0 and stop < len(dark) and hard.isdisjoint(range(start, stop + 1)):
            yield (start + stop) // 2
        start = stop
