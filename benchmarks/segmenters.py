"""SRM and k-means beside their peers. Name parts to run only those: colour, grey, kmeans; and small or large.

`noise` instead times SRM on noise, at sizes a factor of ten apart.
"""

from timing import report, seconds  # isort: skip

import sys
import time
from functools import partial

import cv2
import dpm_srm
import numpy as np
from skimage.segmentation import felzenszwalb
from sklearn.cluster import KMeans

import segassay
from photographs import mosaic, photographs

K = 8


def race(name, images, ours, peer_name, peer, target):
    """Report mean times, and return the peer's results. A peer that takes over a second runs once."""
    results, times = [], []
    for image in images:
        start = time.perf_counter()
        results.append(peer(image))
        first = time.perf_counter() - start
        times.append(first if first > 1 else seconds(partial(peer, image), 0.05))
    own = np.mean([seconds(partial(ours, image), 0.05) for image in images])
    report(f"{name}, {images[0].shape[1]}×{images[0].shape[0]}", own, peer_name, np.mean(times), target)
    return results


def srm(image):
    return segassay.segment(image, "srm")


def colour(images):
    race("srm, colour", images, srm, "scikit-image felzenszwalb", partial(felzenszwalb, scale=300), 20)


def grey(images):
    def peer(image):
        merger = dpm_srm.SRM2D_u8(image, 32)
        merger.segment()
        return merger.get_result()

    race("srm, grey", [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images], srm, "dpm-srm", peer, 2)


def inertia(image, labels):
    labels, pixels = labels.ravel(), image.reshape(-1, 3).T
    areas = np.maximum(np.bincount(labels), 1)
    return sum(np.square(c, dtype=float).sum() - (np.bincount(labels, c) ** 2 / areas).sum() for c in pixels)


def kmeans(images):
    def ours(image):
        return segassay.segment(image, "kmeans", k=K)

    def opencv(image):
        cv2.setRNGSeed(0)
        criteria = (cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 100, 1.0)
        return cv2.kmeans(image.reshape(-1, 3).astype(np.float32), K, None, criteria, 1, cv2.KMEANS_PP_CENTERS)[1]

    def scikit_learn(image):
        return KMeans(K, n_init=1, random_state=0).fit(image.reshape(-1, 3).astype(np.float32)).labels_

    own = np.array([inertia(image, ours(image)) for image in images])
    for name, peer in (("cv2.kmeans", opencv), ("scikit-learn", scikit_learn)):
        results = race(f"kmeans, k={K}", images, ours, name, peer, 3)
        excess = own / [inertia(*pair) for pair in zip(images, results, strict=True)] - 1
        verdict = "" if excess.max() <= 0.01 else " **missed**"
        print(f"| its excess inertia, at worst | {excess.max():+.2%} | {name} | | | +1%{verdict} |", flush=True)


def noise():
    shapes, random = [(228, 304), (720, 960), (2277, 3036)], np.random.default_rng(0)
    times = [seconds(partial(srm, random.integers(0, 256, (*shape, 3), np.uint8))) for shape in shapes]
    for shape, before, after in zip(shapes[1:], times, times[1:], strict=False):
        report(f"srm, noise, {shape[1]}×{shape[0]}", after, "ten times a tenth of it", 10 * before, 10 / 13)


def main(words=()):
    if "noise" in words:
        noise()
        return
    parts = [part for part in (colour, grey, kmeans) if part.__name__ in words] or [colour, grey, kmeans]
    for size in [size for size in ("small", "large") if size in words] or ["small", "large"]:
        images = photographs()[::20] if size == "small" else [mosaic(4096, 4096)]
        for part in parts:
            part(images)


if __name__ == "__main__":
    main(sys.argv[1:])
