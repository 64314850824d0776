"""The Berkeley benchmark at 99 thresholds, beside pyEdgeEval, which wraps the official C++ matcher.

pyEdgeEval takes minutes an image, so by default it is timed at a few thresholds and scaled. `--full` times all 99,
and `--test-set` adds our time for all 200 test images on two cores.
"""

import argparse
import time
from functools import partial

from timing import DATA, report, seconds

# isort: split

import numpy as np
from pyEdgeEval.common.binary_label.evaluate_boundaries import evaluate_boundaries_threshold_multiple_gts
from scipy.io import loadmat

import segassay

BSDS = DATA / "bsds500"
IMAGES = ("100007", "100039", "100099")  # The first three of the test set.
METRICS = ["boundary_f", "covering", "rand", "voi", "fop"]
THRESHOLDS = np.arange(1, 100) / 100
SAMPLED = THRESHOLDS[9::20]


def peer_seconds(name: str, thresholds: np.ndarray) -> float:
    """Its time for 99 thresholds, without reading the files."""
    contours = loadmat(BSDS / f"ucm2/test/{name}.mat")["ucm2"][2::2, 2::2]
    annotations = loadmat(BSDS / f"data/groundTruth/test/{name}.mat")["groundTruth"][0]
    truths = [annotation["Boundaries"][0, 0] for annotation in annotations]
    start = time.perf_counter()
    evaluate_boundaries_threshold_multiple_gts(thresholds, contours, truths)
    return (time.perf_counter() - start) * len(THRESHOLDS) / len(thresholds)


def our_seconds(name: str, metrics: list[str]) -> float:
    """Our time for 99 thresholds, with reading the files."""
    files = BSDS / f"ucm2/test/{name}.mat", BSDS / f"data/groundTruth/test/{name}.mat"
    return seconds(partial(segassay.score, *files, metrics=metrics, jobs=1), budget=0.4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--test-set", action="store_true")
    options = parser.parse_args()

    thresholds = THRESHOLDS if options.full else SAMPLED
    peer = np.mean([peer_seconds(name, thresholds) for name in IMAGES])
    peer_name = "pyEdgeEval, boundaries only" + ("" if options.full else f", scaled from {len(SAMPLED)} thresholds")
    for title, metrics in (("boundaries", METRICS[:1]), ("all measures", METRICS)):
        ours = np.mean([our_seconds(name, metrics) for name in IMAGES])
        report(f"Berkeley {title}, one image at 99 thresholds", ours, peer_name, peer, 100)
    if options.test_set:
        start = time.perf_counter()
        segassay.score(BSDS / "ucm2/test", BSDS / "data/groundTruth/test", metrics=METRICS, jobs=2)
        report("Berkeley all measures, 200 images on two cores", time.perf_counter() - start, "a minute", 60, 1)


if __name__ == "__main__":
    main()
