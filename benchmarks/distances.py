"""Distances against OpenCV, surface-distance and edt. Name parts to run only those: mhd, images, volume, far."""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial

from timing import DATA, compare, report, seconds

# isort: split
import cv2
import edt
import nibabel
import numpy as np
import surface_distance
from PIL import Image
from scipy import ndimage

import segassay
from segassay_api import Bools, Labels

Masks = tuple[Bools, Bools]

SHAPES = {"0.14 MP": (375, 375), "4 MP": (2000, 2000)}
SPACING = (0.58594, 0.58594, 0.28)
SURFACE_METRICS = ["hausdorff", "hd95", "assd", "nsd"]


def plant(shape: tuple[int, int]) -> Masks:
    """A rosette segmented by its greenness, and its truth. Both are enlarged alike, so the errors grow with them."""
    photograph = np.asarray(Image.open(DATA / "plants/A1/plant001_rgb.png").convert("RGB"), np.float32)
    truth = np.asarray(Image.open(DATA / "plants/A1/plant001_fg.png"), np.float32)
    greenness = cv2.GaussianBlur(photograph @ np.float32([-1, 2, -1]), (0, 0), 1)
    level, _ = cv2.threshold(greenness.clip(0, 255).astype(np.uint8), 0, 255, cv2.THRESH_OTSU)
    return cv2.resize(greenness, shape) > level, cv2.resize(truth, shape) > 0.5


def hard_masks(shape: tuple[int, int]) -> dict[str, Masks]:
    y, x = np.indices(shape) / shape[0]
    first, second = np.random.default_rng(0).random((2, *shape))
    return {
        "far discs": (np.hypot(y - 0.25, x - 0.25) < 0.25, np.hypot(y - 0.75, x - 0.75) < 0.25),
        "far halves": (x + y < 0.95, x + y > 1.05),
        "a frame round a dot": (np.hypot(y - 0.5, x - 0.5) > 0.1, np.hypot(y - 0.5, x - 0.5) < 0.01),
        "noise": (first < 0.5, second < 0.5),
        "dense and sparse noise": (first < 0.9, second < 0.01),
        "noise in opposite halves": ((first < 0.5) & (y < 0.5), (second < 0.5) & (y > 0.5)),
    }


def volumes() -> dict[str, Masks]:
    """A real spine and its prediction, stretched from 17 slices to 200, in the Fortran order of NIfTI."""
    slices = np.arange(200) * 17 // 200
    files = [nibabel.load(DATA / f"volumes/spine/semantic/{name}.nii.gz") for name in ("pred", "ref")]
    prediction, truth = (np.asfortranarray((np.asarray(file.dataobj) > 0)[:, :, slices]) for file in files)
    return {"spine": (prediction, truth), "spine moved far": (np.roll(prediction, 150, axis=0), truth)}


def two_transforms(*backgrounds: Labels) -> None:
    for background in backgrounds:
        cv2.distanceTransform(background.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def by_deepmind(prediction: Bools, truth: Bools, spacing: tuple[float, ...]) -> None:
    found = surface_distance.compute_surface_distances(truth, prediction, spacing)
    surface_distance.compute_robust_hausdorff(found, 100)
    surface_distance.compute_robust_hausdorff(found, 95)
    surface_distance.compute_average_surface_distance(found)
    surface_distance.compute_surface_dice_at_tolerance(found, 1)


def by_transforms(prediction: Bools, truth: Bools, spacing: tuple[float, ...]) -> None:
    """MedPy's measures, written for speed on the `edt` package: cropped, and with two transforms for all four."""
    prediction, truth, spacing = prediction.T, truth.T, spacing[::-1]
    (box,) = ndimage.find_objects((prediction | truth).view(np.uint8))
    first, second = (mask[box] & ~ndimage.binary_erosion(mask[box]) for mask in (prediction, truth))
    squares = [edt.edtsq(~b, anisotropy=spacing, parallel=1)[a] for a, b in ((first, second), (second, first))]
    found = np.sqrt(np.concatenate(squares))
    found.max(), np.percentile(found, 95), found.mean(), np.mean(found <= 1)


def once(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def good_and_poor(shape: tuple[int, int]) -> dict[str, Masks]:
    prediction, truth = plant(shape)
    return {"plant": (prediction, truth), "plant off by 1%": (np.roll(prediction, shape[0] // 100, (0, 1)), truth)}


def time_mhd() -> None:
    cv2.setNumThreads(1)
    size, shape = next(iter(SHAPES.items()))
    prediction, truth = plant(shape)
    first = partial(segassay.score, prediction, truth, metrics=["mhd"])
    ours, peer = min(once(first), once(first)), seconds(partial(two_transforms, ~prediction, ~truth), 0.2)
    report(f"MHD, {size}, plant, before numba is loaded", ours, "two cv2.distanceTransform", peer, 5)
    seconds(first)  # After a few pairs, the kernels take over.
    for size, shape in SHAPES.items():
        for cases, target in ((good_and_poor(shape), 5), (hard_masks(shape), 1 / 1.2)):
            for name, (prediction, truth) in cases.items():
                ours = seconds(partial(segassay.score, prediction, truth, metrics=["mhd"]), 0.2)
                peer = seconds(partial(two_transforms, ~prediction, ~truth), 0.2)
                report(f"MHD, {size}, {name}", ours, "two cv2.distanceTransform", peer, target)


def time_images() -> None:
    for size, shape in SHAPES.items():
        for name, masks in good_and_poor(shape).items():
            ours = partial(segassay.score, *masks, metrics=SURFACE_METRICS)
            peer = partial(by_deepmind, *masks, (1, 1))
            compare(f"four surface distances, {size}, {name}", ours, "surface-distance", peer, 10)


def time_volume(name: str) -> None:
    masks = volumes()[name]
    ours = seconds(partial(segassay.score, *masks, metrics=SURFACE_METRICS, spacing=SPACING))
    peers = {"edt": once(partial(by_transforms, *masks, SPACING))}
    # surface-distance is quicker on the same voxels in C order.
    peers["surface-distance"] = once(partial(by_deepmind, masks[0].T, masks[1].T, SPACING[::-1]))
    for peer, taken in peers.items():
        report(f"four surface distances, 512×512×200, {name}", ours, peer, taken, 5)


def main() -> None:
    warnings.simplefilter("ignore", DeprecationWarning)
    parts = {"mhd": time_mhd, "images": time_images}
    parts |= {"volume": partial(time_volume, "spine"), "far": partial(time_volume, "spine moved far")}
    for part in sys.argv[1:] or parts:
        parts[part]()


if __name__ == "__main__":
    main()
