"""Region measures on arrays, and mIoU on a folder."""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import DATA, compare, report, seconds  # isort: skip

import numpy as np
from PIL import Image

import segassay

SIX = ["gce", "lce", "huang_dom", "rand", "voi", "covering"]


def berkeley_pair(name):
    labels = segassay.segment(DATA / f"bsds500/data/images/val/{name}.jpg", "srm")
    return labels, segassay.read_labels(DATA / f"bsds500/data/groundTruth/val/{name}.mat")[0]


def enlarged(labels, height, width):
    return labels[
        np.ix_(*(np.arange(new) * old // new for old, new in zip(labels.shape, (height, width), strict=True)))
    ]


def annotations():
    """Two people's segmentations of one photograph. Run this first, since a new process counts without numba."""
    from skimage.metrics import variation_of_information

    files = sorted((DATA / "bsds500/data/groundTruth/val").glob("*.mat"))[::5]
    pairs = [segassay.read_labels(path)[:2] for path in files]
    peer = seconds(lambda: [variation_of_information(t, p) for p, t in pairs])

    def ours():
        start = time.perf_counter()
        for prediction, truth in pairs:
            segassay.score(prediction, truth, SIX)
        return time.perf_counter() - start

    fresh = min(ours() for _ in range(15))
    assert "numba" not in sys.modules
    for when, own, target in (("a new process", fresh, 10), ("later", seconds(ours, 2), 20)):
        name = f"six region measures on annotations, {when}"
        report(name, own / len(pairs), "scikit-image VoI alone", peer / len(pairs), target)


def arrays():
    from skimage.metrics import variation_of_information

    names = sorted(path.stem for path in (DATA / "bsds500/data/images/val").glob("*.jpg"))[::10]
    small = [berkeley_pair(name) for name in names]
    large = [tuple(enlarged(labels, 4096, 4096) for labels in small[0])]
    for size, pairs, target in (("481×321", small, 15), ("4096×4096", large, 25)):
        ours = seconds(lambda pairs=pairs: [segassay.score(p, t, SIX) for p, t in pairs])
        peer = seconds(lambda pairs=pairs: [variation_of_information(t, p) for p, t in pairs])
        report(f"six region measures, {size}", ours / len(pairs), "scikit-image VoI alone", peer / len(pairs), target)


def confusion(files):
    prediction, truth = (np.asarray(Image.open(file)) for file in files)
    valid = truth != 255
    return np.bincount(truth[valid].astype(np.int64) * 21 + prediction[valid], minlength=21 * 21)


def folder_of_masks(folder, count=500):
    """As many masks as Cityscapes' validation set has, and of its size."""
    for side, source in (("p", "pred_ananet"), ("t", "gt")):
        (folder / side).mkdir()
        originals = sorted((DATA / "semantic/voc" / source).iterdir())
        for number, path in enumerate(originals):
            Image.fromarray(enlarged(segassay.read_labels(path), 1024, 2048)).save(folder / side / f"{number}.png")
        for number in range(len(originals), count):
            (folder / side / f"{number}.png").write_bytes(
                (folder / side / f"{number % len(originals)}.png").read_bytes()
            )

    def loop():
        with ProcessPoolExecutor(2) as pool:
            pairs = [(folder / "p" / f"{number}.png", folder / "t" / f"{number}.png") for number in range(count)]
            return sum(pool.map(confusion, pairs, chunksize=10))

    def ours():
        # Copies of a few images seem to show every class, so a class that none of them has would stop the run.
        return segassay.score(folder / "p", folder / "t", ["miou"], ignore=255, label_map="none", jobs=2)

    compare(f"mIoU, {count} files of 2048×1024, 2 workers", ours, "Pillow and `bincount`", loop, 2)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "annotations": annotations,
            "arrays": arrays,
            "folder": lambda: folder_of_masks(Path(scratch)),
        }
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
