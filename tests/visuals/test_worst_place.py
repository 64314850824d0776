"""The worst slice or frame is the one whose repair gains the score most."""

import math

import numpy as np
import pytest

import segassay
from pictured import blocks, damaged, scored
from segassay.visuals import costs
from segassay.visuals.scored import Position

SHAPE = (6, 12, 16)


def gains(prediction, truth, metric, axis=0, label=None, **options):
    """Score the item again with each slice or frame taken from the truth."""
    found = []
    for index in range(truth.shape[axis]):
        repaired = prediction.copy()
        np.moveaxis(repaired, axis, 0)[index] = np.moveaxis(truth, axis, 0)[index]
        column = segassay.score(repaired, truth, [metric], **options).columns[metric]
        value = column.value if label is None else column.classes[label].value
        found.append(value if column.better == "higher" else -value)
    return np.array(found)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *((name, {"task": "binary"}) for name in ("dice", "precision", "recall", "assd", "nsd")),
        *((name, {"task": "semantic"}) for name in ("dice", "miou", "pixel_accuracy")),
        ("dice", {"task": "semantic", "ignore": 3}),
        ("dice", {"task": "semantic", "background": None}),
        ("dice", {"task": "semantic", "classes": "1+2=both,2=one"}),
        ("recall", {"task": "semantic", "label": 2}),
        ("dice", {"task": "semantic", "axis": 2}),
        ("assd", {"task": "binary", "spacing": (3, 1, 1), "axis": 1}),
    ],
    ids=str,
)
def test_the_worst_slice_gains_most_when_repaired(metric, options, seed):
    options = dict(options)
    axis, label = options.pop("axis", 0), options.pop("label", None)
    truth = blocks(seed, SHAPE)
    prediction = damaged(truth, seed)
    if options["task"] == "binary":
        prediction, truth = prediction > 1, truth > 1
    _, item = scored(prediction, truth, metric, label, **options)
    expected = gains(prediction, truth, metric, axis, label, **options)
    assert expected[item.worst(axis).number] == pytest.approx(expected.max(), abs=1e-12)


def box():
    truth = np.zeros(SHAPE, np.uint8)
    truth[1:5, 2:10, 2:8] = 1
    return truth


@pytest.mark.parametrize("budget", [0, costs._VOXEL_BUDGET])
def test_each_metric_blames_its_own_slice(budget, monkeypatch):
    monkeypatch.setattr(costs, "_VOXEL_BUDGET", budget)  # With none, the volume stands for a very large one.
    truth, prediction = box(), box()
    prediction[1, 2:10, 2:5] = 0
    prediction[3, 2:10, 8] = 1
    prediction[5, 11, 15] = 1
    for metric, expected in {"dice": 1, "recall": 1, "precision": 3, "hausdorff": 5}.items():
        assert scored(prediction, truth, metric, task="binary")[1].worst() == Position(expected, 0), metric


def test_a_small_class_weighs_as_much_as_a_large_one():
    truth = box()
    truth[5, :2, :2] = 2
    prediction = np.where(truth == 2, 0, truth)
    prediction[2, 2:10, 2:5] = 0
    assert scored(prediction, truth, "dice", task="semantic")[1].worst().number == 5
    assert scored(prediction, truth, "dice", 1, task="semantic")[1].worst().number == 2
    assert scored(prediction, truth, "pixel_accuracy", task="semantic")[1].worst().number == 2


def test_a_void_slice_is_never_the_worst():
    truth, prediction = box(), box()
    truth[0], prediction[4, 2, 2] = 255, 0
    _, item = scored(prediction, truth, "dice", task="semantic", ignore=255)
    assert item.worst().number == 4
    assert math.isnan(item.value(Position(0)))
    assert item.value(Position(4)) == pytest.approx(2 * 47 / 95)


def test_without_an_error_a_slice_with_the_truth_is_shown():
    assert scored(box(), box(), "dice")[1].worst().number == 1


def test_renumbered_objects_are_blamed_for_their_errors_alone():
    truth = box()
    truth[4:6, 0:2, 12:15] = 2
    prediction = np.array([0, 7, 0], np.uint8)[truth]
    prediction[0, 10:12, 12:14] = 1
    prediction[2, 2:10, 2:6] = 0
    expected = {"object_recall": (4, 5), "object_precision": (0,), "pq": (4, 5), "object_f1:iou=0.1": (0,)}
    for metric, slices in expected.items():
        assert scored(prediction, truth, metric, task="instance")[1].worst().number in slices, metric
    assert scored(prediction, truth, "pq", part="sq", task="instance")[1].worst().number == 2


def test_splits_and_merges_are_told_apart():
    truth = np.broadcast_to(np.arange(16) // 4 + 1, SHAPE).astype(np.uint8)
    truth[4, :3, :4] = 9
    prediction = np.where(truth == 9, 1, truth) + 10
    prediction[1, :, 4:8] = 50
    assert scored(prediction, truth, "voi_split", task="partition")[1].worst().number == 1
    assert scored(prediction, truth, "voi_merge", task="partition")[1].worst().number == 4


def clip():
    truth = np.zeros((7, 24, 32), np.uint8)
    truth[:, 4:16, 2:12], truth[:, 6:10, 20:24] = 1, 2
    return truth


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *((name, {}) for name in ("davis_jf", "davis_j", "davis_f", "dice", "voi", "boundary_f")),
        ("davis_jf", {"ids": "matched"}),
        ("davis_j", {"ignore": 2}),
    ],
    ids=str,
)
def test_the_worst_frame_gains_most_when_repaired(metric, options, seed):
    truth = clip()
    prediction = damaged(truth, seed, 0.1, labels=3)
    _, item = scored(prediction, truth, metric, task="video", **options)
    expected = gains(prediction, truth, metric, task="video", **options)
    assert expected[item.worst().number] == pytest.approx(expected.max(), abs=1e-12)


def test_frames_are_compared_after_resizing_and_only_if_they_were_scored():
    truth, prediction = clip(), clip()
    prediction[[0, -1]], prediction[4, 4:10] = 0, 0
    _, item = scored(prediction[:, ::2, ::2], truth, "davis_jf", task="video", resize=True)
    assert item.worst().number == 4
    assert [math.isnan(item.value(Position(number))) for number in (0, 4, 6)] == [True, False, True]
