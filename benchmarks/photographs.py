"""Test images of any size, from the Berkeley validation photographs."""

from timing import DATA  # isort: skip

import cv2
import numpy as np


def photographs() -> list[np.ndarray]:
    """All 100, turned to 481×321."""
    paths = sorted((DATA / "bsds500/data/images/val").glob("*.jpg"))
    images = [cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB) for path in paths]
    return [image if image.shape[0] == 321 else image.transpose(1, 0, 2).copy() for image in images]


def mosaic(height: int, width: int) -> np.ndarray:
    """Photographs side by side, which keeps the detail that enlarging one would lose."""
    tiles, columns = photographs(), -(-width // 481)
    rows = [
        np.hstack([tiles[(y * columns + x) % len(tiles)] for x in range(columns)]) for y in range(-(-height // 321))
    ]
    return np.vstack(rows)[:height, :width].copy()
