"""Mean shift beside OpenCV's filter, and its growth in time and memory. Parts: small, mosaic, enlarged, flat, noise."""

from timing import report, seconds  # isort: skip

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import cv2
import numpy as np

import segassay
from photographs import mosaic, photographs
from segmenters import race

SMALL, LARGE = (321, 481), (3000, 4000)
NAMES = ("mean_shift", "optimized_mean_shift")


def segment(name, image):
    return segassay.segment(image, name)


def speed(kind, images):
    plain, optimized = (partial(segment, name) for name in NAMES)
    peer = partial(cv2.pyrMeanShiftFiltering, sp=7, sr=6.5)
    race(f"mean_shift, {kind}", images, plain, "cv2.pyrMeanShiftFiltering", peer, 2)
    race(f"optimized_mean_shift, {kind}", images, optimized, "mean_shift", plain, 2)


def synthetic(kind, shape):
    if kind == "flat":
        return np.full((*shape, 3), 128, np.uint8)
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


def measure(name, kind):
    """The seconds on both sizes, and the bytes a pixel by which the large one raises the process's peak."""
    small = seconds(partial(segment, name, synthetic(kind, SMALL)), 0.2)
    image = synthetic(kind, LARGE)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    large = seconds(partial(segment, name, image), 0)
    return small, large, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / np.prod(LARGE)


def growth(kind):
    few, many = np.prod(SMALL), np.prod(LARGE)
    for name in NAMES:
        with ProcessPoolExecutor(1, get_context("forkserver")) as fresh:
            small, large, memory = fresh.submit(measure, name, kind).result()
        allowed = small * many * np.log(many) / (few * np.log(few))
        report(f"{name}, {kind}, 4000×3000", large, "n log n from 481×321", allowed, 1)
        print(f"| its memory | {memory:.0f} bytes a pixel | | | | 150{'' if memory < 150 else ' **missed**'} |")


def main(words=()):
    parts = {
        "small": lambda: speed("photographs", photographs()[::20]),
        "mosaic": lambda: speed("mosaic", [mosaic(*LARGE)]),
        "enlarged": lambda: speed("enlarged", [cv2.resize(photographs()[0], LARGE[::-1], None, 0, 0, cv2.INTER_CUBIC)]),
        "flat": lambda: growth("flat"),
        "noise": lambda: growth("noise"),
    }
    for word in words or parts:
        parts[word]()


if __name__ == "__main__":
    main(sys.argv[1:])
