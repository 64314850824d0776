"""Motion between two frames from tracked corners, and labels carried along it."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from segassay_api import Image, Integers, Labels
from segassay_api.jit import kernel
from segassay_plugins.segmenters._common.regions import centres, components
from segassay_plugins.segmenters._video.partition import Frame, Partition

_CELL = 16
_CORNERS = 1000
_WINDOW = 8
_CHOICES = 6


class Tracks(NamedTuple):
    """The corners that were followed from one frame to the next. Positions are rows of (y, x)."""

    starts: Integers
    ends: Integers


def track(earlier: Frame, later: Frame) -> Tracks:
    """Follow Shi and Tomasi's corners by Lucas and Kanade's method, and keep those that also find their way back."""
    height, width = earlier.grey.shape
    # Half the size is enough for whole pixels of motion.
    first, second = (np.asarray(cv2.pyrDown(frame.grey), np.uint8) for frame in (earlier, later))
    gap = math.sqrt(first.size / _CORNERS) / 2
    corners = cv2.goodFeaturesToTrack(first, _CORNERS, 0.001, gap)
    if corners is None:
        return Tracks(*np.empty((2, 0, 2), np.int64))
    starts = corners.reshape(-1, 2)
    ends, found = _follow(first, second, starts)
    returns, found_back = _follow(second, first, ends)
    kept = found & found_back & (np.hypot(*(returns - starts).T) < 1)
    starts, ends = (np.rint(2 * points[kept, ::-1]).astype(np.int64) for points in (starts, ends))
    inside = ((ends >= 0) & (ends < (height, width))).all(axis=1)
    return Tracks(starts[inside], ends[inside])


def _follow(source: Image, target: Image, points: Labels) -> tuple[Labels, Labels]:
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        source, target, points, points.copy(), winSize=(_WINDOW, _WINDOW), maxLevel=3, criteria=stop
    )
    return ends.reshape(-1, 2), found.ravel() == 1


def cut(regions: Partition) -> Partition:
    """The pieces of `regions` along a square grid."""
    rows, columns = ((np.arange(side, dtype=np.int32) // _CELL) & 1 for side in regions.labels.shape)
    return Partition(regions.frame, *components(2 * regions.labels + (rows[:, None] ^ columns)))


def carry(pieces: Partition, later: Frame, tracks: Tracks) -> Labels:
    """The piece that lands on each pixel of `later`, or -1. Each rests, or moves with the nearby track that fits it."""
    from scipy.spatial import KDTree

    shifts = np.zeros((pieces.count, 1 + min(_CHOICES, len(tracks.starts)), 2), np.int64)
    if len(tracks.starts):
        _, nearest = KDTree(tracks.starts).query(centres(pieces.labels, pieces.count), range(1, shifts.shape[1]))
        shifts[:, :-1] = (tracks.ends - tracks.starts)[nearest]
    return _move(pieces.labels, pieces.frame.luv, later.luv, shifts)


@kernel
def _move(pieces: Labels, old: NDArray[np.float32], new: NDArray[np.float32], shifts: Integers) -> Labels:
    height, width = pieces.shape
    errors, samples = np.zeros(shifts.shape[:2], np.float32), np.zeros(len(shifts), np.float32)
    for y in range(0, height, 2):
        for x in range(y >> 1 & 1, width, 2):
            piece = np.uint32(pieces[y, x])
            samples[piece] += 1
            for choice in range(shifts.shape[1]):
                to_y = np.uint32(min(max(y + shifts[piece, choice, 0], 0), height - 1))
                to_x = np.uint32(min(max(x + shifts[piece, choice, 1], 0), width - 1))
                for channel in range(3):
                    errors[piece, choice] += abs(old[y, x, channel] - new[to_y, to_x, channel])
    for each in range(len(shifts)):  # The best choice moves to the front.
        best = errors[each].argmin()
        shifts[each, 0, 0], shifts[each, 0, 1] = shifts[each, best, 0], shifts[each, best, 1]
        errors[each, 0] = errors[each, best] / samples[each] if samples[each] else np.inf
    landed = np.full((height, width), -1, np.int32)
    for y in range(height):
        for x in range(width):
            piece = np.uint32(pieces[y, x])
            row, column = np.uint64(y + shifts[piece, 0, 0]), np.uint64(x + shifts[piece, 0, 1])
            if row < np.uint64(height) and column < np.uint64(width):
                rival = landed[row, column]
                if rival < 0 or errors[piece, 0] < errors[rival, 0]:  # The better fit is taken to be in front.
                    landed[row, column] = piece
    return landed
