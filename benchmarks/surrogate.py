"""Surrogates on real rosettes. Name a folder for the models, then parts to run: train, other, unseen, speed, sensor.

The last three use the models that `train` leaves in that folder.
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import DATA, compare, seconds

# isort: split
import cv2
import numpy as np
from scipy import ndimage

import segassay
from distances import SHAPES, plant, two_transforms
from segassay.cli.app import build_app
from segassay_plugins.surrogate._errors import KINDS, Plant, generator
from segassay_plugins.surrogate._validation import r_squared

PLANTS = DATA / "plants/A1"
TRUTHS = sorted(PLANTS.glob("*_label.png"))
SEGMENTERS = ("plant_kmeans", "rosette_tracker", "plant_contour:texture=false", "plant_contour")
MIX = ["--grades=2", *(f"--with={spec}" for spec in SEGMENTERS)]
"""A quarter of the samples then come from algorithms, as 28% of the paper's do."""

NEW_ERRORS = {
    "shifted": lambda mask, size: np.roll(mask, (size, 2 * size), axis=(0, 1)),
    "grown": lambda mask, size: ndimage.binary_dilation(mask, iterations=size),
    "shrunk": lambda mask, size: ndimage.binary_erosion(mask, iterations=size),
    "turned": lambda mask, size: ndimage.rotate(mask, 3 * size, reshape=False, order=0),
}


def surrogate(*arguments: object) -> None:
    words = ["surrogate", *map(str, arguments), "--jobs=1"]
    build_app(words)(words, standalone_mode=False)


def train(folder: Path) -> None:
    surrogate("train", PLANTS, "-o", folder / "mhd.json", *MIX)
    with TemporaryDirectory() as half:
        for path in TRUTHS[::2]:
            Path(half, path.name).symlink_to(path)
        surrogate("train", half, "-o", folder / "half.json", "--grades=4")
    surrogate("train", PLANTS, "-o", folder / "rough.json", "--relative-error=0.15")


def other(folder: Path) -> None:
    for metric in ("hd95", "boundary_f"):
        surrogate("train", PLANTS, "-o", folder / f"{metric}.json", "-m", metric, "--grades=2")


def unseen(folder: Path) -> None:
    """The model of half the plants, on the other half: with its own kinds of error, and with new ones."""
    spec = f"mhd_surrogate:model={folder / 'half.json'}"
    rows: dict[str, list[list[float]]] = {}
    for path in TRUTHS[1::2]:
        truth, random = Plant(segassay.read_labels(path)), generator(path.name)
        masks = [("its own kinds", make(truth, 1 - random.random(), random)) for make in 3 * [*KINDS.values()]]
        masks += [(kind, make(truth.mask, int(random.integers(1, 7)))) for kind, make in NEW_ERRORS.items()]
        for kind, mask in masks:
            rows.setdefault(kind, []).append([*segassay.score(mask, truth.mask, ["mhd", spec]).values()])
    print("| errors | samples | R² | covered | flagged |")
    for kind, found in rows.items():
        exact, estimate, low, high, flagged = np.transpose(found)
        covered = np.mean((low <= exact) & (exact <= high))
        print(f"| {kind} | {len(exact)} | {r_squared(exact, estimate):.3f} | {covered:.1%} | {flagged.mean():.0%} |")


def speed(folder: Path) -> None:
    specs = {name: f"mhd_surrogate:model={folder / name}.json" for name in ("mhd", "rough")}
    for size, shape in SHAPES.items():
        prediction, truth = plant(shape)
        labels = Plant(cv2.resize(segassay.read_labels(PLANTS / "plant001_label.png"), shape, interpolation=0))
        cases = {"segmented": (prediction, truth)}
        cases |= {kind: (make(labels, 0.6, generator(0)), labels.mask) for kind, make in KINDS.items()}
        if size == "4 MP":
            ours = partial(segassay.score, prediction, truth, [specs["mhd"]], task="binary")
            compare(f"surrogate, {size}", ours, "two transforms", partial(two_transforms, ~prediction, ~truth), 30)
        print(f"| {size}, ms | exact | {' | '.join(specs)} |")
        for case, masks in cases.items():
            jobs = [partial(segassay.score, *masks, [spec], task="binary") for spec in ("mhd", *specs.values())]
            print(f"| {case} | {' | '.join(f'{seconds(job, 0.05) * 1e3:.2f}' for job in jobs)} |")


def sensor(folder: Path) -> None:
    for budget in (0.1, 0.25, 0.5):
        figure = folder / f"sensor-{budget}.png"
        surrogate("sensor", PLANTS, "--model", folder / "half.json", "--budget", budget, "--figure", figure)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (train, other, unseen, speed, sensor)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))


if __name__ == "__main__":
    main()
