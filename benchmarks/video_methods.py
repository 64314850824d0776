"""J and F beside vos-benchmark, st_rag beside scikit-image, and what mode propagation saves.

Name parts to run only those: scoring, st_rag, propagation.
"""

from timing import DATA, report, seconds  # isort: skip

import sys
import tempfile
import time
from collections import deque
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb
from vos_benchmark.benchmark import benchmark

import segassay
from segassay_plugins.segmenters.st_rag import st_rag

DAVIS = DATA / "davis"
SEQUENCES = sorted((DAVIS / "JPEGImages/480p").iterdir())


def frames_of(folder):
    return (np.asarray(Image.open(path)) for path in sorted(folder.glob("*.jpg")))


def scoring():
    """On two cores: the four sample sequences, and ten copies, which have about the frames of DAVIS 2017 `val`."""
    with tempfile.TemporaryDirectory() as folder:
        masks = Path(folder, "masks")
        for path in (DAVIS / "Annotations/480p").glob("*/*.png"):  # vos-benchmark needs the same ids on both sides.
            (masks / path.parent.name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.asarray(Image.open(path)) // 255).save(masks / path.parent.name / path.name)
        for copies in (1, 10):
            predicted, true = Path(folder, f"predicted{copies}"), Path(folder, f"true{copies}")
            for root, source in ((predicted, DAVIS / "Results/2016/stm"), (true, masks)):
                root.mkdir()
                for sequence, copy in product(source.iterdir(), range(copies)):
                    (root / f"{sequence.name}-{copy}").symlink_to(sequence)
            start = time.perf_counter()
            ours = segassay.score(predicted, true, task="video", jobs=2)["davis_jf"]
            middle = time.perf_counter()
            peer = benchmark([str(true)], [str(predicted)], num_processes=2, verbose=False)[0][0]
            report(f"J and F, {4 * copies} sequences", middle - start, "vos-benchmark", time.perf_counter() - middle, 3)
            assert np.isclose(100 * ours, peer)


def speed():
    own, peer = [], []
    for folder in SEQUENCES:
        frames = list(islice(frames_of(folder), 8))
        own.append(seconds(lambda frames=frames: deque(st_rag(iter(frames)), 0), 0) / len(frames))
        peer.append(seconds(partial(felzenszwalb, frames[4], scale=300, min_size=2050), 0))
    report("st_rag, a frame of 854×480", np.mean(own), "scikit-image felzenszwalb", np.mean(peer), 4)


def propagation():
    # These load numba, which `scoring` must find unloaded, as a user's process does.
    from segassay_plugins.segmenters._common.colour import to_luv
    from segassay_plugins.segmenters._mean_shift.colour_modes import STEP, Histogram

    steps = np.zeros((len(SEQUENCES), 2), int)
    for counts, folder in zip(steps, SEQUENCES, strict=True):
        earlier = None
        for frame in frames_of(folder):
            climb = partial(Histogram.of(to_luv(frame)).climb, 20 / STEP, 0.02 * frame.size / 3)
            earlier = climb(earlier)
            counts += earlier.steps, climb().steps
    with_it, without = steps.sum(axis=0)
    verdict = "" if without >= 2 * with_it else " **missed**"
    print(f"| mean-shift steps | {with_it:,} | no propagation | {without:,} | {without / with_it:.2f}× | 2×{verdict} |")


def main(words=()):
    parts = {"scoring": scoring, "st_rag": speed, "propagation": propagation}
    for word in words or parts:
        parts[word]()


if __name__ == "__main__":
    main(sys.argv[1:])
