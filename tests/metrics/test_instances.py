import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools.mask import encode
from scipy.optimize import linear_sum_assignment

from object_maps import instance_pair, nuclei, random_maps
from pooled import pooled
from segassay_api import Mask, Pair, Protocol, Segment
from segassay_plugins.metrics.instances import absolute_count_difference, aji, aji_plus, count_difference, sbd, seg
from segassay_plugins.metrics.panoptic import pq


def check_against_dense_tables(prediction, truth):
    predicted, true = ([labels == k for k in np.unique(labels) if k] for labels in (prediction, truth))
    both = np.array([[np.count_nonzero(t & p) for p in predicted] for t in true])
    true_areas, predicted_areas = (np.array([mask.sum() for mask in side]) for side in (true, predicted))
    union = true_areas[:, None] + predicted_areas - both
    iou, dice = both / union, 2 * both / (union + both)

    def aggregated(pairs):
        pairs = [(t, p) for t, p in pairs if both[t, p]]
        lone = sum(area for t, area in enumerate(true_areas) if t not in {t for t, _ in pairs})
        lone += sum(area for p, area in enumerate(predicted_areas) if p not in {p for _, p in pairs})
        return sum(both[cell] for cell in pairs) / (sum(union[cell] for cell in pairs) + lone)

    pair = instance_pair(prediction, truth)
    assert aji(pair) == pytest.approx(aggregated(enumerate(iou.argmax(axis=1))))
    assert aji_plus(pair) == pytest.approx(aggregated(zip(*linear_sum_assignment(-iou), strict=True)))
    assert sbd(pair) == pytest.approx(min(dice.max(axis=0).mean(), dice.max(axis=1).mean()))
    assert pooled(seg, [pair]).value == pytest.approx(iou[both > true_areas[:, None] / 2].sum() / len(true))
    assert count_difference(pair) == len(predicted) - len(true)


@given(st.integers(0, 2**32), st.sampled_from([(24, 24), (9, 12, 12)]))
def test_random_maps_equal_a_naive_implementation(seed, shape):
    check_against_dense_tables(*random_maps(seed, shape))


def test_nuclei_equal_a_naive_implementation(data):
    for prediction, truth in nuclei(data):
        check_against_dense_tables(prediction, truth)


def test_published_leaf_counts(data):
    folder = data / "plants" / "A1"
    counts = dict(csv.reader((folder / "A1.csv").read_text().splitlines()))
    files = sorted(folder.glob("*_label.png"))
    assert len(files) == 45
    for file in files:
        leaves = np.asarray(Image.open(file))
        pair = instance_pair(np.zeros_like(leaves), leaves)
        published = int(counts[file.name.replace("label", "rgb")])
        assert (count_difference(pair), absolute_count_difference(pair)) == (-published, published)


def test_a_merged_prediction_is_taken_twice_by_aji_alone():
    pair = instance_pair([1, 1, 1, 1, 1], [1, 1, 1, 2, 2])
    assert (aji(pair), aji_plus(pair)) == (5 / 10, 3 / 7)


def test_seg_weighs_objects_and_not_images():
    assert pooled(seg, [instance_pair([1, 2, 3], [1, 2, 3]), instance_pair([0, 1], [1, 0])]).value == 3 / 4


@pytest.mark.parametrize("metric", [aji, aji_plus, sbd])
def test_empty_masks(metric):
    assert math.isnan(metric(instance_pair([0], [0])))
    assert metric(instance_pair([1], [0])) == metric(instance_pair([0], [1])) == 0


@pytest.mark.parametrize("metric", [aji, aji_plus, sbd])
def test_predictions_on_void_cost_nothing(metric):
    pair = instance_pair([1, 1, 1, 2, 2, 2], [5, 255, 255, 0, 255, 255], ignore=255)
    assert (metric(pair), count_difference(pair)) == (1, 0)


def test_a_failed_item_misses_every_object():
    pair = instance_pair([1, 2, 3], [1, 2, 3])
    assert (count_difference.worst(pair), absolute_count_difference.worst(pair)) == (-3, 3)
    assert pooled(seg, [pair], failed=[pair]).value == 0.5


def test_of_two_predictions_mostly_on_void_only_the_matched_one_counts():
    def detected(label, pixels):
        encoded = encode(np.asfortranarray([pixels], np.uint8))
        return Segment(label, 1, rle={"size": [1, 9], "counts": encoded["counts"].decode()})

    # Off the void, they have an IoU of 1 and of 2/3 with the one true object.
    segments = detected(1, [1] * 9), detected(2, [0] + [1] * 8)
    prediction = Mask(np.ones((1, 9), np.uint8), segments=segments)
    pair = Pair(prediction, np.array([[1] * 3 + [255] * 6]), Protocol(task="instance", ignore=255))
    assert pooled(pq, [pair]).value == 1
    assert (aji(pair), aji_plus(pair), sbd(pair), count_difference(pair)) == (1, 1, 1, 0)
