"""What the findings add to a default `score`: `python benchmarks/findings.py`.

Each task is scored by a fresh process on one worker, with and without findings in turn. Only `score -o` computes
them. The times are processor time, with that of the worker.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import DATA, in_turns

# isort: split
import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage

ROUNDS, TARGET = 2, 0.2
WITHOUT = "from segassay.scoring import error_kinds; error_kinds.EXPLAINING_METRICS.clear(); "
COMMAND = "import runpy; runpy.run_module('segassay', run_name='__main__')"


def warped(truth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A plausible prediction: outlines are moved by a few pixels, and one label in ten is lost."""
    coarse = random.normal(0, 2, (2, truth.shape[0] // 24 + 2, truth.shape[1] // 24 + 2))
    shifts = [np.asarray(Image.fromarray(each).resize(truth.shape[::-1], Image.BILINEAR)) for each in coarse]
    moved = ndimage.map_coordinates(truth, np.indices(truth.shape) + shifts, order=0, mode="nearest")
    labels = np.unique(truth)[1:]
    return np.where(np.isin(moved, labels[random.random(len(labels)) < 0.1]), 0, moved)


def pictures(folder: Path, truths: list[np.ndarray], items: int) -> None:
    random = np.random.default_rng(0)
    for number, truth in enumerate(truths):
        for side, mask in (("truth", truth), ("pred", warped(truth, random))):
            Image.fromarray(mask).save(folder / side / f"{number}.png")
    for number in range(len(truths), items):
        for side in ("truth", "pred"):
            shutil.copy(folder / side / f"{number % len(truths)}.png", folder / side / f"{number}.png")


def tasks(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Fill the folder with each task's masks in turn, and yield its name and options."""

    def read(pattern: str) -> list[np.ndarray]:
        for side in ("truth", "pred"):
            shutil.rmtree(folder / side, ignore_errors=True)
            (folder / side).mkdir()
        files = sorted(DATA.glob(pattern))
        return [tifffile.imread(each) if each.suffix == ".tif" else np.asarray(Image.open(each)) for each in files]

    pictures(folder, [(each > 0).astype(np.uint8) for each in read("plants/A1/*_label.png")], 200)
    yield "200 plants, binary", []
    pictures(folder, [each.astype(np.uint16) for each in read("nuclei/dsb2018/masks/*.tif")], 200)
    yield "200 images of nuclei, instance", ["--task", "instance"]
    pictures(folder, read("semantic/voc/gt/*.png"), 200)
    yield "200 VOC masks, semantic", ["--task", "semantic", "--ignore", "255"]
    pictures(folder, read("semantic/cityscapes/gtFine/*labelIds.png"), 200)
    yield "200 street scenes, semantic", ["--task", "semantic"]
    read("nothing")
    volumes = sorted(DATA.glob("medical/brats/*.nii.gz"))
    for number in range(20):
        for step, side in enumerate(("truth", "pred")):
            shutil.copy(volumes[(number + step) % len(volumes)], folder / side / f"{number}.nii.gz")
    yield "20 BraTS volumes, semantic", []


def seconds(folder: Path, options: list[str], prelude: str) -> float:
    shutil.rmtree(folder / "out", ignore_errors=True)
    command = [sys.executable, "-c", prelude + COMMAND, "score", "pred", "truth", "-o", "out", "--jobs", "1", *options]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    print("| `score -o` on | without findings | with them | added | target |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for task, options in tasks(folder):
            explained, plain = in_turns(
                lambda options=options: seconds(folder, options, ""),
                lambda options=options: seconds(folder, options, WITHOUT),
                ROUNDS,
            )
            added = explained / plain - 1
            verdict = "" if added <= TARGET else " **missed**"
            print(f"| {task} | {plain:.2f} s | {explained:.2f} s | {added:.0%} | {TARGET:.0%}{verdict} |", flush=True)


if __name__ == "__main__":
    main()
