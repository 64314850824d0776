"""Reading and writing files, beside the usual library for each."""

import tempfile
from pathlib import Path

from timing import DATA, compare

# isort: split
import cv2
import nibabel
import numpy as np
from PIL import Image
from scipy.io import loadmat

import segassay


def masks(folder: Path) -> None:
    with Image.open(DATA / "semantic/voc_void/2007_000129.png") as small:
        large = np.array(small.resize((2048, 1024), Image.Resampling.NEAREST))
    forms = {"8-bit": large, "16-bit": large * np.uint16(201), "RGB": np.dstack([large, large // 2, large // 3])}
    for form, pixels in forms.items():
        Image.fromarray(pixels).save(path := folder / f"{form}.png")
        read_mask(f"2048×1024 {form} PNG mask", path)
    read_mask("500×530 palette PNG mask", DATA / "plants/A1/plant001_label.png")
    Image.fromarray(np.random.default_rng(0).integers(0, 19, large.shape, np.uint8)).save(folder / "noise.png")
    read_mask("2048×1024 PNG of noise", folder / "noise.png")


def read_mask(name: str, path: Path) -> None:
    compare(f"read {name}", lambda: segassay.read_labels(path), "Pillow", lambda: np.asarray(Image.open(path)), 1)


def read_photograph(name: str, path: Path) -> None:
    compare(f"read {name}", lambda: segassay.read_image(path), "Pillow", lambda: np.asarray(Image.open(path)), 1)


def others(folder: Path) -> None:
    truth, volume = DATA / "bsds500/data/groundTruth/val/101085.mat", DATA / "volumes/spine/semantic/ref.nii.gz"
    compare("read Berkeley truth", lambda: segassay.read_segmentation(truth), "SciPy", lambda: loadmat(truth), 1)
    compare(
        "read 512×512×17 NIfTI",
        lambda: segassay.read_labels(volume),
        "nibabel",
        lambda: np.asarray(nibabel.load(volume).dataobj),
        1,
    )
    labels, path = segassay.read_labels(truth)[0].astype(np.uint8), folder / "regions.png"
    compare(
        "write 481×321 region map",
        lambda: segassay.write_labels(path, labels),
        "OpenCV",
        lambda: cv2.imwrite(str(path), labels),
        1,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        masks(Path(folder))
        read_photograph("481×321 JPEG", DATA / "bsds500/data/images/val/101085.jpg")
        read_photograph("500×530 PNG photograph", DATA / "plants/A1/plant001_rgb.png")
        others(Path(folder))


if __name__ == "__main__":
    main()
