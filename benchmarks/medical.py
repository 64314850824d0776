"""Medical volumes, decoding included. Name parts to run only those: brats, command, organs, strays."""

import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

from timing import DATA, in_turns, report  # isort: skip

import nibabel
import numpy as np
import surface_distance
from scipy import ndimage

import segassay

BRATS_METRICS = ["dice", "hd95", "lesion_dice", "lesion_hd95"]
BRATS_GROUPS = {"WT": (1, 2, 4), "TC": (1, 4), "ET": (4,)}
BRATS_CASES = [("sanet0", "hnfnetv1"), ("isen", "hnfnetv1"), ("scan", "isen"), ("yixinmpl", "sanet0")]
ORGAN_METRICS = ["dice", "hd95", "nsd:tolerance=3"]
ORGAN_SPACING = (0.8, 0.8, 1.5)
ORGANS, STRAYS = 100, 10
CUBE = np.ones((3, 3, 3))


def timed(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def read(path):
    image = nibabel.load(path)
    return np.asarray(image.dataobj), [float(step) for step in image.header.get_zooms()]


def write(path, labels):
    path.parent.mkdir(exist_ok=True)
    image = nibabel.Nifti1Image(labels, np.diag([*ORGAN_SPACING, 1]))
    image.header.set_xyzt_units("mm")
    nibabel.save(image, path)


def dice_and_hd95(prediction, truth, spacing):
    if not prediction.any() or not truth.any():
        return (0, 374) if prediction.any() or truth.any() else (1, 0)
    distances = surface_distance.compute_surface_distances(truth, prediction, spacing)
    dice = 2 * (prediction & truth).sum() / (prediction.sum() + truth.sum())
    return dice, surface_distance.compute_robust_hausdorff(distances, 95)


def official_group(prediction, truth, spacing):
    """The steps of BraTS 2023 for one group. Unlike the official code, it dilates only once for all lesions."""
    dilated = ndimage.binary_dilation(truth, ndimage.generate_binary_structure(3, 2), 3)
    (zones, zone_count), (pieces, piece_count) = ndimage.label(dilated, CUBE), ndimage.label(prediction, CUBE)
    lesions, used = [], set()
    for number in range(1, zone_count + 1):
        zone = zones == number
        lesion, entering = truth & zone, set(np.unique(pieces[zone]).tolist()) - {0}
        used |= entering
        if lesion.sum() * np.prod(spacing) > 50:
            lesions.append(dice_and_hd95(np.isin(pieces, list(entering)), lesion, spacing))
    lesions += [(0, 374)] * (piece_count - len(used))
    return [*dice_and_hd95(prediction, truth, spacing), *(np.mean(lesions, axis=0) if lesions else (1, 0))]


def official_brats(folder):
    rows = []
    for path in sorted((folder / "truth").iterdir()):
        (prediction, spacing), (truth, _) = read(folder / "prediction" / path.name), read(path)
        # SciPy is quicker in C order.
        prediction, truth, spacing = prediction.T, truth.T, spacing[::-1]
        for labels in BRATS_GROUPS.values():
            rows.append(official_group(np.isin(prediction, labels), np.isin(truth, labels), spacing))
    return np.mean(rows, axis=0)


def brats_file(name):
    return DATA / f"medical/brats/{name}-20.nii.gz"


def time_brats(folder):
    for side, names in zip(("prediction", "truth"), zip(*BRATS_CASES, strict=True), strict=True):
        (folder / side).mkdir()
        for number, name in enumerate(names):
            (folder / side / f"{number}.nii.gz").write_bytes(brats_file(name).read_bytes())
    ours = partial(segassay.score, folder / "prediction", folder / "truth", BRATS_METRICS, preset="brats2021", jobs=1)
    peer, expected = timed(partial(official_brats, folder))
    np.testing.assert_allclose(list(ours().values()), expected)
    name = f"{len(BRATS_CASES)} BraTS cases, plain and lesion-wise Dice and HD95"
    report(name, min(timed(ours)[0] for _ in range(5)), "SciPy and surface-distance", peer, 40)


def command(*arguments):
    """Run `segassay score`, and return its seconds."""
    line = [sys.executable, "-m", "segassay", "score", *map(str, arguments)]
    return timed(partial(subprocess.run, line, check=True, capture_output=True))[0]


def time_command(folder):
    tiny = np.zeros((8, 8, 8), np.uint8)
    tiny[2:6, 2:6, 2:6] = 1
    write(folder / "p.nii.gz", np.roll(tiny, 1))
    write(folder / "t.nii.gz", tiny)
    case = partial(command, *map(brats_file, BRATS_CASES[0]), "--preset", "brats2021", "-m", ",".join(BRATS_METRICS))
    ours, plain = in_turns(case, partial(command, folder / "p.nii.gz", folder / "t.nii.gz"), 5)
    report("one BraTS case by `segassay score`", ours, "`segassay score` on a tiny pair", plain, 1 / 2)


def organs(depth):
    """A prediction and a truth of lumpy organs on a 5x5x4 lattice, in the Fortran order of NIfTI."""
    rng = np.random.default_rng(0)
    cell = np.array([100, 100, depth // 4])
    axes = np.ogrid[tuple(slice(-1, 1, side * 1j) for side in cell)]
    sides = np.zeros((2, depth, 512, 512), np.uint8).transpose(0, 3, 2, 1)
    for label, corner in enumerate(np.ndindex(5, 5, 4), 1):
        radii = rng.uniform(0.3, 0.9, 3)
        height = sum((axis / radius) ** 2 for axis, radius in zip(axes, radii, strict=True))
        box = tuple(slice(start, start + side) for start, side in zip(corner * cell, cell, strict=True))
        for labels in sides:
            waves = sum(np.sin(rng.uniform(4, 12) * axis + rng.uniform(0, 6)) for axis in axes)
            labels[box][height + 0.04 * waves < 1] = label
    return sides


def monai_metrics(prediction, truth, spacing):
    """HD95 and NSD by MONAI's metric functions, each of which finds the surface distances anew."""
    from monai.metrics import compute_hausdorff_distance, compute_surface_dice

    masks = prediction[None, None], truth[None, None]
    return (
        compute_hausdorff_distance(*masks, include_background=True, percentile=95, spacing=spacing),
        compute_surface_dice(*masks, [3], include_background=True, spacing=spacing),
    )


def monai_helpers(prediction, truth, spacing):
    """The same numbers from one call of MONAI's helper for surface distances."""
    import torch
    from monai.metrics.utils import get_edge_surface_distance

    _, distances, _ = get_edge_surface_distance(prediction, truth, "euclidean", spacing, symmetric=True)
    return max(torch.quantile(each, 0.95) for each in distances), (torch.cat(distances) <= 3).float().mean()


def by_monai(folder, surface_scores):
    """Dice, HD95 and NSD on each class's box."""
    import torch
    from monai.metrics import compute_dice

    torch.set_num_threads(1)
    (prediction, spacing), (truth, _) = read(folder / "clean.nii.gz"), read(folder / "truth.nii.gz")
    prediction, truth, spacing = prediction.T, truth.T, spacing[::-1]
    rows = []
    for label, boxes in enumerate(zip(ndimage.find_objects(prediction), ndimage.find_objects(truth), strict=True), 1):
        box = tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(*boxes, strict=True))
        first, second = (torch.from_numpy(labels[box] == label) for labels in (prediction, truth))
        dice = compute_dice(first[None, None], second[None, None])
        rows.append([float(value) for value in (dice, *surface_scores(first, second, spacing))])
    return np.mean(rows, axis=0)


def time_organs(folder):
    import monai  # noqa: F401  Its import is not timed.

    for name, labels in zip(("clean", "truth"), organs(300), strict=True):
        write(folder / f"{name}.nii.gz", labels)
    ours = partial(segassay.score, folder / "clean.nii.gz", folder / "truth.nii.gz", task="semantic", jobs=1)
    values = list(ours(["dice", "hd95:convention=monai", "nsd:tolerance=3,convention=monai"]).values())
    taken = min(timed(partial(ours, ORGAN_METRICS))[0] for _ in range(5))
    peers = {"MONAI cropped to each class": monai_metrics, "the same, sharing distances by hand": monai_helpers}
    for name, surface_scores in peers.items():
        runs = [timed(partial(by_monai, folder, surface_scores)) for _ in range(2)]
        np.testing.assert_allclose(values, runs[0][1], rtol=1e-4)
        report(f"{ORGANS} organs, 512×512×300, Dice, HD95 and NSD", taken, name, min(run[0] for run in runs), 10)


MEASURED = """
import sys, time, segassay
from segassay.workers.memory import peak
times = []
for _ in range(3):
    start = time.perf_counter()
    segassay.score(sys.argv[1], sys.argv[2], sys.argv[3:], task="semantic", jobs=1)
    times.append(time.perf_counter() - start)
print(min(times), peak())
"""


def time_strays(folder):
    prediction, truth = organs(600)
    write(folder / "truth.nii.gz", truth)
    write(folder / "clean.nii.gz", prediction)
    places = np.random.default_rng(1).integers(0, truth.shape, (ORGANS * STRAYS, 3))
    prediction[tuple(places.T)] = np.arange(len(places)) % ORGANS + 1
    write(folder / "strays.nii.gz", prediction)

    def measured(name):
        line = [sys.executable, "-c", MEASURED, folder / f"{name}.nii.gz", folder / "truth.nii.gz", *ORGAN_METRICS]
        return [float(word) for word in subprocess.run(line, check=True, capture_output=True).stdout.split()]

    measured("strays")  # Compiling would count towards the peak.
    (clean, clean_peak), (strays, stray_peak) = measured("clean"), measured("strays")
    name = f"{ORGANS} organs, 512×512×600, {STRAYS} stray voxels each"
    report(name, strays, "the clean prediction", clean, 1 / 1.5)
    verdict = "" if stray_peak <= 1.5 * clean_peak else " **missed**"
    memory = f"{stray_peak / 1e6:,.0f} MB | the clean prediction | {clean_peak / 1e6:,.0f} MB"
    print(f"| {name}, peak memory | {memory} | {clean_peak / stray_peak:.2f}× | 0.667×{verdict} |")


def main():
    warnings.simplefilter("ignore")
    parts = {"brats": time_brats, "command": time_command, "organs": time_organs, "strays": time_strays}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](Path(scratch))


if __name__ == "__main__":
    main()
