"""Whole commands beside the scikit-image scripts that they replace. Name jobs, or `demo`, to run only those."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import DATA, in_turns, report  # isort: skip

import numpy as np
from PIL import Image

from scoring import berkeley_pair, enlarged

PHOTOGRAPH = DATA / "bsds500/data/images/val/101085.jpg"
READ = "from skimage.io import imread, imsave; import sys, glob\n"
VOI = "from skimage.metrics import variation_of_information as voi\n"
PAIR = "p, t = map(imread, sys.argv[1:])\n"
JOBS = {
    "pair": ("score p.png t.png -m voi", f"{VOI}{PAIR}print(voi(t, p).sum())"),
    "large_pair": ("score large_p.png large_t.png -m voi", f"{VOI}{PAIR}print(voi(t, p).sum())"),
    "dice": (
        "score bp.png bt.png -m dice",
        f"{PAIR}print(2 * ((p > 0) & (t > 0)).sum() / ((p > 0).sum() + (t > 0).sum()))",
    ),
    "hausdorff": (
        "score bp.png bt.png -m mhd",
        f"from skimage.metrics import hausdorff_distance as h\n{PAIR}print(h(p > 0, t > 0, 'modified'))",
    ),
    "folder": (
        "score p t -m voi",
        f"{VOI}print([voi(imread(f), imread('p' + f[1:])).sum() for f in glob.glob('t/*')])",
    ),
    "segment": (
        "segment photograph.jpg --with srm -o out",
        "from skimage.segmentation import felzenszwalb\n"
        "imsave('peer.png', felzenszwalb(imread(sys.argv[1]), 300).astype('uint16'), check_contrast=False)",
    ),
}


def write_inputs(folder):
    shutil.copy(PHOTOGRAPH, folder / "photograph.jpg")
    for side, labels in zip("pt", berkeley_pair(PHOTOGRAPH.stem), strict=True):
        labels = labels.astype(np.uint8)
        Image.fromarray(labels).save(folder / f"{side}.png")
        Image.fromarray(enlarged(labels, 2048, 2048)).save(folder / f"large_{side}.png")
        Image.fromarray((labels == labels[300, 160]) * np.uint8(255)).save(folder / f"b{side}.png")
        (folder / side).mkdir()
        for number in range(30):
            Image.fromarray(np.roll(labels, number * (side == "p"))).save(folder / side / f"{number}.png")


def time_demo():
    """The first demo has an empty cache of compiled kernels, and the next one finds them there."""
    rounds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            environment, times = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch, "kernels"))}, []
            for folder in ("first", "next"):
                command = [sys.executable, "-m", "segassay", "demo", "-o", folder]
                start = time.perf_counter()
                subprocess.run(command, cwd=scratch, env=environment, check=True, capture_output=True)
                times.append(time.perf_counter() - start)
            rounds.append(times)
    first, later = np.min(rounds, axis=0)
    print(f"The first `demo` takes {first:.1f} s (at most 5.8), and later ones {later:.1f} s.")


def main():
    with tempfile.TemporaryDirectory() as scratch:

        def run(*arguments):
            def job():
                shutil.rmtree(Path(scratch, "out"), ignore_errors=True)
                start = time.perf_counter()
                subprocess.run([sys.executable, *arguments], cwd=scratch, check=True, capture_output=True)
                return time.perf_counter() - start

            return job

        write_inputs(Path(scratch))
        for name in sys.argv[1:] or [*JOBS, "demo"]:
            if name == "demo":
                time_demo()
                continue
            command, script = JOBS[name]
            files = [word for word in command.split() if "." in word]
            ours, peer = in_turns(run("-m", "segassay", *command.split()), run("-c", READ + script, *files), 8)
            report(f"`{command}`", ours, "a scikit-image script", peer, 1)


if __name__ == "__main__":
    main()
