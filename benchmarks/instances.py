"""Object matching beside StarDist and panoptica, and the peak memory of the overlap measures."""

import tracemalloc

from timing import DATA, compare

# isort: split
import nibabel
import numpy as np
from panoptica import InputType, Metric, NaiveThresholdMatching, Panoptica_Evaluator
from panoptica.utils.citation_reminder import disable_citation_reminder
from scipy import ndimage
from stardist.matching import matching

import segassay

OVERLAP_MEASURES = {
    "partition": ["voi", "adjusted_rand", "covering"],
    "semantic": ["miou", "dice"],
    "instance": ["object_f1", "pq", "aji", "aji_plus", "sbd", "seg"],
}


def cells(count: int, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Round cells that touch, and a prediction in which each has moved a little."""
    random = np.random.default_rng(0)
    radius = 0.45 * side / count**0.5
    centres = random.uniform(0, side, (2, count))
    maps = []
    for moved in (centres + random.normal(0, radius / 6, centres.shape), centres):
        seeds = np.zeros((side, side), np.uint16)
        seeds[tuple(moved.astype(int).clip(0, side - 1))] = random.permutation(count) + 1
        distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
        maps.append(seeds[tuple(nearest)] * (distance < radius))
    return maps[0], maps[1]


def against_stardist(name: str, prediction: np.ndarray, truth: np.ndarray, up_to: float, target: float = 10) -> None:
    spec, thresholds = f"object_f1:up_to={up_to}", [k / 20 for k in range(10, round(up_to * 20) + 1)]

    def ours() -> float:
        return segassay.score(prediction, truth, metrics=[spec], task="instance")[spec]

    def peer() -> float:
        return np.mean([level.f1 for level in matching(truth, prediction, thresholds)])

    assert np.isclose(ours(), peer())
    compare(name, ours, "StarDist", peer, target)


def against_panoptica(name: str, prediction: np.ndarray, truth: np.ndarray) -> None:
    evaluator = Panoptica_Evaluator(  # Without the surface distances and Dice that it computes by default.
        InputType.UNMATCHED_INSTANCE,
        instance_matcher=NaiveThresholdMatching(matching_threshold=0.500001),
        instance_metrics=[Metric.IOU],
        global_metrics=[],
    )

    def ours() -> float:
        return segassay.score(prediction, truth, metrics=["pq"], task="instance")["pq"]

    def peer() -> float:
        return evaluator.evaluate(prediction, truth, result_all=False, verbose=False)["ungrouped"].pq

    assert np.isclose(ours(), peer())
    compare(name, ours, "panoptica", peer, 10)


def peak_memory(name: str, prediction: np.ndarray, truth: np.ndarray) -> None:
    """Print the most that NumPy and Python hold at once, the inputs included, as a multiple of the inputs."""
    inputs, peak = prediction.nbytes + truth.nbytes, 0
    for task, metrics in OVERLAP_MEASURES.items():
        segassay.score(prediction, truth, metrics=metrics, task=task)
        tracemalloc.start()
        segassay.score(prediction, truth, metrics=metrics, task=task)
        peak = max(peak, tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    ratio = 1 + peak / inputs
    verdict = "" if ratio < 4 else " **missed**"
    sizes = f"{(inputs + peak) / 1e6:,.1f} MB | the inputs | {inputs / 1e6:,.1f} MB"
    print(f"| Peak memory, {name} | {sizes} | {ratio:.2f}× | under 4×{verdict} |", flush=True)


def main() -> None:
    disable_citation_reminder()
    few, dense, large = cells(100, 256), cells(2000, 512), cells(2000, 2048)
    against_stardist("Matching, 100 objects, 256²", *few, 0.5, target=1)  # The tenfold target is for 2,000 objects.
    against_stardist("Matching, 2,000 objects, 512²", *dense, 0.5)
    against_stardist("Matching, 2,000 objects, 2048²", *large, 0.5)
    against_stardist("Matching at ten thresholds, 2,000 objects, 2048²", *large, 0.95)
    against_panoptica("PQ, 100 objects, 256²", *few)
    against_panoptica("PQ, 2,000 objects, 2048²", *large)
    spine = DATA / "volumes" / "spine" / "unmatched_instance"
    against_panoptica(
        "PQ, spine scan", *(np.asarray(nibabel.load(spine / f"{n}.nii.gz").dataobj) for n in ("pred", "ref"))
    )

    peak_memory("2,000 objects, uint16", *large)
    peak_memory("2,000 objects, ids near 2⁶²", *(labels.astype(np.int64) * (2**62 // 2000) for labels in large))
    peak_memory("noise, uint8", *np.random.default_rng(0).integers(0, 256, (2, 2048, 2048), np.uint8))


if __name__ == "__main__":
    main()
