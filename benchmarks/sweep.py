"""Every metric and segmenter on inputs that none was tuned to, small and ten times larger. The worst cases come first.

Name plugins to run only those, or `metrics` or `segmenters`. A metric that needs a setting runs only by name, as in
`mhd_surrogate:model=model.json`. Times are processor times, so other jobs move them little.
"""

import timing  # noqa: F401  # isort: skip

import logging
import sys
import tempfile
import time
import tracemalloc
from collections import deque
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import segassay
from segassay.registry.registry import load_registry
from segassay_api import Mask, Metric, Probabilities, Segment, Segmenter, Stack
from segassay_api.parameters import REQUIRED

KINDS = ("noise", "flat", "tiny regions", "Fortran order", "64 bits")
SHAPES = ((23, 30), (72, 96), (228, 304), (720, 960))
"""Each has ten times the pixels of the one before. A case stops growing once it takes `ENOUGH` seconds."""
ENOUGH = 0.05
FRAMES = 3
ROWS = 15


class Case(NamedTuple):
    name: str
    kind: str
    pixels: int
    seconds: float
    over_decoding: float
    growth: float
    bytes_a_pixel: float
    memory_growth: float


@cache
def labels(kind, shape, side):
    """The prediction is side 0, and the truth side 1."""
    y, x = np.indices(shape)
    random = np.random.default_rng(side)
    if kind == "noise":
        return random.integers(0, 20, shape, np.uint8)
    if kind == "flat":
        return np.ones(shape, np.uint8)
    if kind == "tiny regions":
        return ((y + side) // 6 * (shape[1] // 6 + 1) + (x + side) // 6).astype(np.uint16)
    waves = (y + 9 * np.sin(x / 17 + side)) * 4 // shape[0] * 5 + (x + 9 * np.sin(y / 13 + side)) * 5 // shape[1]
    regions = waves.clip(0).astype(np.uint8)
    return np.asfortranarray(regions) if kind == "Fortran order" else regions.astype(np.int64) << 40


@cache
def photograph(kind, shape):
    random = np.random.default_rng(0)
    if kind == "noise":
        return random.integers(0, 256, (*shape, 3), np.uint8)
    if kind == "tiny regions":  # Dots on a plain ground, which touches them all.
        dots = (np.indices(shape) % 6 < 3).all(axis=0)[..., None]
        return random.integers(0, 256, (2**16, 3), np.uint8)[labels(kind, shape, 0)] * dots
    if kind == "flat":
        return np.full((*shape, 3), 128, np.uint8)
    image = random.integers(0, 240, (256, 3), np.uint8)[labels("Fortran order", shape, 0)]
    image += random.integers(0, 16, image.shape, np.uint8)
    return np.asfortranarray(image) if kind == "Fortran order" else np.ascontiguousarray(image) / 255


def with_objects(array):
    ids = np.unique(array[array != 0]).tolist()
    return Mask(array, segments=tuple(Segment(label, 1, score=1 / rank) for rank, label in enumerate(ids, 1)))


def scoring(metric, spec, task, kind, shape):
    """The job, and the files that it stands for."""
    sides, image = [labels(kind, shape, side) for side in (0, 1)], None
    files = ["labels"] * (1 + ("truth" in metric.needs)) + ["image"] * ("image" in metric.needs)
    if "image" in metric.needs:
        image = photograph(kind, shape)
    if task == "binary":
        sides = [side // max(1, side[side > 0].min()) % 2 == 1 for side in sides]
    if task == "video":
        sides, files = [np.stack([side] * FRAMES) for side in sides], files * FRAMES
        image = None if image is None else [image] * FRAMES
    elif "scores" in metric.needs:
        sides = list(map(with_objects, sides))
    elif "probabilities" in metric.needs:
        sides = [side % 2 == 1 for side in sides]
        sides[0] = Probabilities((0.3 * sides[0] + 0.7 * np.random.default_rng(0).random(shape))[None])
    elif "labels" not in metric.accepts:
        sides[0] = Stack((Mask(sides[0]),))
    options = {"ids": "matched"} if task == "video" else {}
    return lambda: dict(segassay.score(*sides, [spec], images=image, task=task, **options)), files


def segmenting(segmenter, kind, shape):
    image = photograph(kind, shape)
    if segmenter.video and image.dtype == np.uint8:
        frames = [np.roll(image, shift, axis=1) for shift in range(FRAMES)]
        return lambda: deque(segmenter(iter(frames)), 0), ["image"] * FRAMES
    scribbles = None
    if segmenter.interactive:
        scribbles = np.zeros(shape, np.uint8)
        scribbles[shape[0] // 2, 10:-10], scribbles[2] = 1, 2
    return partial(segassay.segment, image, segmenter.name, scribbles=scribbles), ["image"]


def processor_seconds(job):
    """The least of two runs, since the first may compile, or of five if they are short."""
    times = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 0.03):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(job):
    """NumPy and numba report their arrays to tracemalloc. OpenCV does not report its working memory."""
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


@cache
def decoding_seconds(file, kind, shape):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.npy" if kind == "64 bits" and file == "labels" else "input.png")
        if file == "labels":
            segassay.write_labels(path, labels(kind, shape, 0))
            return processor_seconds(partial(segassay.read_labels, path))
        Image.fromarray(photograph("Fortran order" if kind == "64 bits" else kind, shape)).save(path)
        return processor_seconds(partial(segassay.read_image, path))


def measure(name, kind, prepare):
    runs = []
    for shape in SHAPES:
        job, files = prepare(kind, shape)
        runs.append((job, processor_seconds(job)))
        if len(runs) > 1 and runs[-1][1] > ENOUGH:
            break
    (small, before), (large, seconds) = runs[-2:]
    decoding = sum(decoding_seconds(file, kind, shape) for file in files)
    pixels, peak = shape[0] * shape[1], peak_bytes(large)
    return Case(
        name, kind, pixels, seconds, seconds / decoding, seconds / before, peak / pixels, peak / peak_bytes(small)
    )


def jobs(words):
    registry = load_registry()
    for metric in registry.all(Metric):
        specs = [word for word in words if word.partition(":")[0] == metric.name]
        if "metrics" in words and all(parameter.default is not REQUIRED for parameter in metric.parameters.values()):
            specs.append(metric.name)
        for spec in specs:
            usual = "binary" if metric.binary else "partition" if "partition" in metric.tasks else metric.tasks[0]
            for task in [usual, *["semantic"] * (metric.binary and "semantic" in metric.tasks)]:
                yield f"{spec}, {task}", partial(scoring, metric, spec, task)
    for segmenter in registry.all(Segmenter):
        if segmenter.name in words or "segmenters" in words:
            yield segmenter.name, partial(segmenting, segmenter)


def show(title, cases):
    print(f"\n| {title} | input | pixels | time | over decoding | growth | bytes a pixel | growth |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for case in cases[:ROWS]:
        print("| {} | {} | {:,} | {:.4f} s | {:,.0f}× | {:.1f}× | {:,.0f} | {:.1f}× |".format(*case))


def main(words=()):
    logging.getLogger("segassay").setLevel(logging.ERROR)
    cases = []
    for name, prepare in jobs(words or ("metrics", "segmenters")):
        for kind in KINDS:
            try:
                cases.append(measure(name, kind, prepare))
            except segassay.InputError as error:
                print(f"{name} refuses {kind}: {error}", flush=True)
    show("by cost over decoding", sorted(cases, key=lambda case: -case.over_decoding))
    show("by growth in time", sorted(cases, key=lambda case: -case.growth))
    show("by growth in memory", sorted(cases, key=lambda case: -case.memory_growth))


if __name__ == "__main__":
    main(sys.argv[1:])
