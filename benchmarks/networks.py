"""Metrics on a network's logits beside torchmetrics, and coco_ap beside the fastest COCO libraries."""

import io
import json
import os
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from timing import DATA, compare, seconds

os.environ["RAYON_NUM_THREADS"] = "1"

# isort: split
import faster_coco_eval
import hotcoco
import numpy as np
import torch
from scipy import ndimage
from torchmetrics.functional.classification import multiclass_calibration_error, multiclass_jaccard_index

import segassay
from segassay_api import Mask, Segment

CLASSES = 19
COCO = DATA / "coco" / "instances"


def calibration() -> None:
    """Smooth logits of 19 x 512 x 1024, and a truth that mostly agrees with them."""
    random = np.random.default_rng(0)
    coarse = 4 * random.normal(size=(CLASSES, 16, 32))
    noisy, clean = (
        np.stack([ndimage.zoom(plane, 32, order=1) for plane in planes]).astype(np.float32)
        for planes in (coarse + random.normal(size=coarse.shape), coarse)
    )
    logits, truth = torch.from_numpy(noisy), torch.from_numpy(clean.argmax(axis=0))
    names = ["miou", "ece", "nll", "brier"]

    def ours() -> list[float]:
        scores = segassay.score(segassay.Probabilities.from_logits(logits), truth, names, task="semantic")
        return [scores[name] for name in names]

    def peer() -> list[float]:
        batch, target = logits[None], truth[None]
        probabilities = batch.softmax(1)
        errors = probabilities - torch.zeros_like(probabilities).scatter_(1, target[:, None], 1)
        return [
            multiclass_jaccard_index(batch, target, CLASSES).item(),
            multiclass_calibration_error(probabilities, target, CLASSES).item(),
            torch.nn.functional.cross_entropy(batch, target).item(),
            errors.square().sum(1).mean().item(),
        ]

    assert np.allclose(ours(), peer(), atol=1e-3)
    compare("Argmax, mIoU, ECE, NLL and Brier, 19×512×1024", ours, "torchmetrics and PyTorch", peer, 20)


def coco_files(name: str, results: Path, truth: Path) -> None:
    """From the two files to the twelve numbers."""

    def ours() -> float:
        return segassay.score(results, truth, ["coco_ap"], jobs=1)["coco_ap"]

    for peer_name, read, evaluator in (
        ("faster-coco-eval", faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster),
        ("hotcoco", hotcoco.COCO, hotcoco.COCOeval),
    ):

        def peer(read=read, evaluator=evaluator) -> float:
            with redirect_stdout(io.StringIO()):
                index = read(str(truth))
                evaluation = evaluator(index, index.loadRes(str(results)), "segm")
                evaluation.evaluate()
                evaluation.accumulate()
                evaluation.summarize()
            return evaluation.stats[0]

        assert np.isclose(ours(), peer())
        compare(name, ours, peer_name, peer, 1)


def with_100_detections(results: Path, folder: Path) -> Path:
    """Repeat each image's results with lower scores, until it has as many as a detector reports."""
    by_image, random = {}, np.random.default_rng(0)
    for result in json.loads(results.read_text()):
        by_image.setdefault(result["image_id"], []).append(result)
    many = [
        {**own[k % len(own)], "score": own[k % len(own)]["score"] * (random.random() if k >= len(own) else 1)}
        for own in by_image.values()
        for k in range(100)
    ]
    (folder / "many.json").write_text(json.dumps(many))
    return folder / "many.json"


def coco_growth() -> None:
    """Ten times the objects in one image should take about ten times as long."""
    times = []
    for across in (32, 101):
        labels = np.arange(1, across**2 + 1).reshape(across, across).repeat(16, 0).repeat(16, 1)
        segments = tuple(Segment(label, -1, score=1 / label) for label in range(1, across**2 + 1))
        found, spec = Mask(np.roll(labels, 1, axis=0), segments=segments), "coco_ap:max_detections=20000"
        times.append(seconds(lambda: segassay.score(found, labels, [spec], task="instance")))  # noqa: B023
    ratio = times[1] / times[0]
    verdict = "" if ratio < 15 else " **missed**"
    sizes = f"{times[1] * 1e3:,.2f} ms | 1,024 objects | {times[0] * 1e3:,.2f} ms"
    print(f"| coco_ap, 10,201 objects in one image | {sizes} | {ratio:.1f}× as long | under 15×{verdict} |")


def main() -> None:
    torch.set_num_threads(1)
    calibration()
    results, truth = COCO / "instances_val2014_fakesegm100_results.json", COCO / "instances_val2014_100.json"
    coco_files("coco_ap, 100 images, 734 detections", results, truth)
    with tempfile.TemporaryDirectory() as folder:
        coco_files("coco_ap, 100 images, 9,900 detections", with_100_detections(results, Path(folder)), truth)
    coco_growth()


if __name__ == "__main__":
    main()
