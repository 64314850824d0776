"""RSST and M-RSST beside Higra, and scribbles beside GrabCut.

Parts: small, scribbles, large_scribbles, flat, noise, and large, where Higra needs many minutes and gigabytes.
"""

from timing import DATA, compare, report, seconds  # isort: skip

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import cv2
import higra
import numpy as np

import segassay
from mean_shift import LARGE, SMALL, measure
from photographs import mosaic, photographs
from segassay_plugins.segmenters.interactive import bpt

TARGETS = {"rsst": 10, "mrsst": 5}


def higra_seconds(image):
    """The tree alone: the colour conversion and the graph are not counted."""
    luv = cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2Luv).reshape(-1, 3).astype(np.float64)
    graph = higra.get_4_adjacency_graph(image.shape[:2])
    start = time.perf_counter()
    higra.binary_partition_tree_ward_linkage(graph, luv)
    return time.perf_counter() - start


def trees(images, targets):
    peer = np.mean([higra_seconds(image) for image in images])
    for spec, target in targets.items():
        own = np.mean([seconds(partial(segassay.segment, image, spec, hierarchy=True), 0.1) for image in images])
        report(f"{spec}, {images[0].shape[1]}×{images[0].shape[0]}", own, "Higra Ward tree", peer, target)


def scribbles(size):
    """One more answer from a tree that is already built, beside one more iteration of a GrabCut that has started."""
    image = cv2.resize(segassay.read_image(DATA / "scribbles/images/124084.jpg"), size, interpolation=cv2.INTER_CUBIC)
    strokes = segassay.read_labels(DATA / "scribbles/scribbles-set-2/124084-anno.png").astype(np.uint8)
    strokes = cv2.resize(strokes, size, interpolation=cv2.INTER_NEAREST)
    mask, models = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[strokes], np.zeros((2, 1, 65))
    cv2.grabCut(image, mask, None, *models, 0, cv2.GC_INIT_WITH_MASK)
    iterate = partial(cv2.grabCut, image, mask, None, *models, 1, cv2.GC_EVAL)
    answer = partial(bpt, bpt.prepare(image), strokes)
    compare(f"bpt, a new scribble, {size[0]}×{size[1]}", answer, "one GrabCut iteration", iterate, 20)


def growth(kind):
    work = [pixels * np.log(pixels) for pixels in (np.prod(SMALL), np.prod(LARGE))]
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh:
        for name, (small, large, memory) in zip(TARGETS, fresh.map(partial(measure, kind=kind), TARGETS), strict=True):
            title = f"{name}, {kind}, 4000×3000, {memory:.0f} bytes a pixel of 150 allowed"
            report(title, large, "n log n from 481×321", small * work[1] / work[0], 1)


def main(words=()):
    parts = {
        "small": lambda: trees(photographs()[::34], {**TARGETS, "rsst:leaves=154401": 1}),
        "scribbles": lambda: scribbles((481, 321)),
        "large_scribbles": lambda: scribbles(LARGE[::-1]),
        "flat": lambda: growth("flat"),
        "noise": lambda: growth("noise"),
        "large": lambda: trees([mosaic(*LARGE)], TARGETS),
    }
    for word in words or parts:
        parts[word]()


if __name__ == "__main__":
    main(sys.argv[1:])
