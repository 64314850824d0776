"""Label maps of objects for tests."""

import numpy as np
from PIL import Image

from segassay_api import Pair, Protocol


def instance_pair(prediction, truth, **protocol):
    return Pair(np.asarray(prediction), np.asarray(truth), Protocol(task="instance", **protocol))


def random_maps(seed, shape=(24, 24)):
    """Boxes, and a prediction that shifts, drops and adds some. Labels have gaps and do not correspond."""
    random = np.random.default_rng(seed)
    prediction, truth = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for true, predicted in zip(*(random.choice(90, 14, replace=False) + 1 for _ in range(2)), strict=True):
        corner, size = random.integers(0, np.subtract(shape, 3)), random.integers(2, 9, len(shape))
        for labels, label, start in ((truth, true, corner), (prediction, predicted, corner + random.integers(0, 2))):
            if random.random() < 0.85:
                labels[tuple(map(slice, start, start + size + random.integers(0, 2)))] = label
    return prediction, truth


def nuclei(data, count=4):
    """Real nuclei, and predictions made by shifting them and merging neighbouring labels."""
    truths = [np.asarray(Image.open(file)) for file in sorted((data / "nuclei/dsb2018/masks").glob("*.tif"))[:count]]
    return [(np.roll(truth - (truth % 7 == 3), (2, 3), (0, 1)), truth) for truth in truths]
