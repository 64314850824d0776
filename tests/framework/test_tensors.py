"""What a PyTorch user hands over: tensors, ragged lists and dicts of scored objects; and what a notebook shows."""

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import f1_score

import segassay
from harness import Project
from segassay import Accumulator, InputError, Probabilities, score


def boxes(*columns):
    masks = np.zeros((len(columns), 6, 12), bool)
    for mask, (left, right) in zip(masks, columns, strict=True):
        mask[:, left:right] = True
    return masks


TRUE = {"masks": boxes((0, 8), (2, 6)), "labels": [1, 1]}
# A false object is ranked between the two true ones, which overlap.
FOUND = {"masks": boxes((2, 6), (9, 12), (0, 8)), "scores": [0.9, 0.8, 0.7], "labels": [1, 1, 1]}
AVERAGE_PRECISION = (51 + 50 * 2 / 3) / 101


def test_tensors_of_any_type_with_gradients():
    import torch

    logits = torch.randn(2, 3, 8, 9, generator=torch.Generator().manual_seed(0)).bfloat16().requires_grad_()
    truth = torch.arange(144).reshape(2, 8, 9) % 3
    accumulator = Accumulator(["nll", "miou"], task="semantic")
    accumulator.update(Probabilities.from_logits(logits), truth)
    assert accumulator.compute()["nll"] == pytest.approx(
        torch.nn.functional.cross_entropy(logits.double(), truth).item()
    )
    assert score(logits, truth, ["miou"], axes="bchw")["miou"] == accumulator.compute()["miou"]
    assert score(truth[0].to_sparse(), truth[0].half(), ["miou"])["miou"] == 1
    found, true = ({key: torch.tensor(value) for key, value in each.items()} for each in (FOUND, TRUE))
    assert score(found, true, ["coco_ap"])["coco_ap"] == pytest.approx(AVERAGE_PRECISION)


def test_lists_of_unequal_sizes():
    generator = np.random.default_rng(0)
    pairs = [generator.random((2, *shape)) > 0.5 for shape in ((5, 7), (9, 4), (6, 6))]
    predictions, truths = map(list, zip(*pairs, strict=True))
    expected = np.mean([f1_score(true.ravel(), predicted.ravel()) for predicted, true in pairs])
    accumulator = Accumulator(["dice"], task="binary")
    accumulator.update(predictions, truths)
    assert [accumulator.compute()["dice"], score(predictions, truths)["dice"]] == pytest.approx([expected] * 2)
    with pytest.raises(InputError, match="both as lists"):
        score(predictions, truths[0])


def test_scored_objects_overlap_in_score_and_the_accumulator():
    nothing = {"masks": boxes(), "scores": [], "labels": []}
    accumulator = Accumulator(["coco_ap", "object_f1"], task="instance")
    accumulator.update([FOUND, nothing], [TRUE, {"masks": boxes(), "labels": []}])
    for scores in (accumulator.compute(), score(FOUND, TRUE, ["coco_ap", "object_f1"])):
        assert (scores["coco_ap"], scores["object_f1"]) == pytest.approx((AVERAGE_PRECISION, 0.8))
    with pytest.raises(InputError, match="Threshold the masks"):
        score({**FOUND, "masks": FOUND["masks"] * 0.9}, TRUE)
    with pytest.raises(InputError, match="list of 3 numbers"):
        score({**FOUND, "scores": [0.9, np.nan, 0.7]}, TRUE)


def test_scored_objects_overlap_after_a_segmenter_and_the_store(tmp_path):
    project = Project(tmp_path)
    code = """
        @segmenter(batch=2)
        def detector(images):
            objects = [np.stack([np.ones((6, 10), bool), image[..., 0] > 100]) for image in images]
            return [{"masks": masks * 1.0 - [[[0] * 9 + [1]], [[0] * 10]], "scores": [0.9, 0.5]} for masks in objects]
    """
    project.campaign("[methods.detector]", "metrics = ['coco_ap']", code)
    # The three false objects, which cover the true ones, rank first.
    results = project.run(report=True)
    assert results["detector"]["coco_ap.75"] == pytest.approx(0.5)
    saved = score(project.output / "predictions/detector", tmp_path / "truth", ["coco_ap"], jobs=1)
    assert saved["coco_ap"] == results["detector"]["coco_ap"]
    assert "<th>detector</th>" in results._repr_html_()


def test_compare_takes_scores_and_both_show_as_tables():
    generator = np.random.default_rng(0)
    truths = list(generator.random((12, 20, 20)) > 0.5)
    good, poor = (
        score([truth ^ (generator.random(truth.shape) < noise) for truth in truths], truths, ["dice"])
        for noise in (0.1, 0.2)
    )
    (change,) = segassay.compare(poor, good).changes
    test = ttest_rel(*([row["dice"] for row in each.per_item.values()] for each in (good, poor)))
    assert change.comparison.interval == pytest.approx(tuple(test.confidence_interval()))
    assert change.verdict == "better"
    assert segassay.compare(good, poor, "dice").regressed
    assert "<td>worse</td>" in segassay.compare(good, poor)._repr_html_()
    assert f"<td>dice ↑</td><td>{good['dice']:.4f} [" in good._repr_html_()
    with pytest.raises(InputError, match="cannot take dict"):
        segassay.compare(dict(good), poor)
