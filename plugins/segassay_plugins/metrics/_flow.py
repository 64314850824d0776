"""Where each pixel of a frame goes in the next, by dense inverse search (Kroeger et al., 2016)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from segassay_api import Image, Labels
from segassay_api.jit import kernel

_LEAST_SIDE = 64  # OpenCV's pyramid needs room for its patches.


def follow(earlier: Image, later: Image) -> Labels:
    """Each pixel's flat index in `later`, or -1 if it leaves the picture or is hidden."""
    height, width, _ = earlier.shape
    padding = (0, max(_LEAST_SIDE - height, 0)), (0, max(_LEAST_SIDE - width, 0))
    first, second = (np.pad(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), padding, "edge") for frame in (earlier, later))
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    forward, backward = (search.calc(a, b, np.empty(0, np.float32)) for a, b in ((first, second), (second, first)))
    return _destinations(np.asarray(forward), np.asarray(backward), height, width)


@kernel
def _destinations(forward: NDArray[np.float32], backward: NDArray[np.float32], height: int, width: int) -> Labels:
    """A pixel is hidden if the flow back does not return it (Sundaram, Brox and Keutzer, 2010)."""
    destinations = np.full((height, width), -1, np.int32)
    for y in range(height):
        for x in range(width):
            u, v = forward[y, x, 0], forward[y, x, 1]
            to_x, to_y = np.rint(x + u), np.rint(y + v)
            if 0 <= to_x < width and 0 <= to_y < height:
                back_u, back_v = backward[int(to_y), int(to_x), 0], backward[int(to_y), int(to_x), 1]
                if (u + back_u) ** 2 + (v + back_v) ** 2 < 0.01 * (u * u + v * v + back_u**2 + back_v**2) + 0.5:
                    destinations[y, x] = int(to_y) * width + int(to_x)
    return destinations
