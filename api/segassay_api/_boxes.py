"""Bounding boxes of labels, which crop a pair to one class."""

from collections.abc import Iterable

import numpy as np

from segassay_api.arrays import Integers, Labels
from segassay_api.jit import kernel


def label_boxes(maps: Iterable[Labels], labels: Integers) -> dict[int, tuple[slice, ...]]:
    """The box around each of the sorted `labels`, over all `maps` of up to three dimensions."""
    low = np.full((len(labels), 3), np.iinfo(np.int64).max)
    high = np.zeros((len(labels), 3), np.int64)
    for array in maps:
        flipped = array.flags.f_contiguous and not array.flags.c_contiguous
        volume = array.reshape((1,) * (3 - array.ndim) + array.shape)
        starts, stops = np.full_like(low, np.iinfo(np.int64).max), np.zeros_like(high)
        _widen(np.ascontiguousarray(volume.T if flipped else volume), labels, starts, stops)
        np.minimum(low, starts[:, ::-1] if flipped else starts, out=low)
        np.maximum(high, stops[:, ::-1] if flipped else stops, out=high)
    return {
        label: tuple(map(slice, start, stop))[3 - array.ndim :]
        for label, start, stop in zip(labels.tolist(), low.tolist(), high.tolist(), strict=True)
    }


@kernel
def _widen(volume: Labels, labels: Integers, low: Integers, high: Integers) -> None:
    depth, height, width = volume.shape
    for z in range(depth):
        for y in range(height):
            line = volume[z, y]
            changes = 0
            for x in range(width - 1):  # Vectorised, and most lines of a volume hold a single label.
                changes += line[x] != line[x + 1]
            start = 0
            for stop in range(1 if changes else width, width + 1):
                if stop < width and line[stop] == line[start]:
                    continue
                k = np.searchsorted(labels, np.int64(line[start]))
                if k < len(labels) and labels[k] == line[start]:
                    low[k, 0], high[k, 0] = min(low[k, 0], z), max(high[k, 0], z + 1)
                    low[k, 1], high[k, 1] = min(low[k, 1], y), max(high[k, 1], y + 1)
                    low[k, 2], high[k, 2] = min(low[k, 2], start), max(high[k, 2], stop)
                start = stop
