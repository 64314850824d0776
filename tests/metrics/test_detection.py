import math

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from stardist.matching import matching, matching_dataset

from object_maps import instance_pair, nuclei, random_maps
from pooled import pooled
from segassay_api import InputError
from segassay_plugins.metrics._objects.assignment import assign
from segassay_plugins.metrics.detection import object_accuracy, object_f1, object_precision, object_recall
from segassay_plugins.metrics.instances import aji_plus
from segassay_plugins.metrics.object_rows import objects
from segassay_plugins.metrics.panoptic import pq

METRICS = {"f1": object_f1, "precision": object_precision, "recall": object_recall, "accuracy": object_accuracy}


@given(st.integers(0, 2**32), st.sampled_from([0.05, 0.2, 0.5, 0.75, 1.0]))
def test_random_maps_equal_stardist(seed, iou):
    prediction, truth = random_maps(seed)
    expected = matching(truth, prediction, iou)
    for name, metric in METRICS.items():
        result = pooled(metric, [instance_pair(prediction, truth)], iou=iou)
        assert result.value == pytest.approx(getattr(expected, name))
        assert result.details == {
            "iou": [iou],
            "matched": [expected.tp],
            "false": [expected.fp],
            "missed": [expected.fn],
        }


@pytest.mark.parametrize("per_image", [False, True])
def test_nuclei_over_ten_thresholds_equal_stardist(data, per_image):
    predictions, truths = zip(*nuclei(data), strict=True)
    thresholds = [k / 20 for k in range(10, 20)]
    expected = matching_dataset(truths, predictions, thresholds, by_image=per_image, show_progress=False)
    pairs = list(map(instance_pair, predictions, truths))
    for name, metric in METRICS.items():
        result = pooled(metric, pairs, up_to=0.95, per_image=per_image)
        assert result.value == pytest.approx(np.mean([getattr(level, name) for level in expected]))
        assert result.details["iou"] == thresholds


def test_rows_and_pq_of_a_volume_equal_stardist(data):
    truth = tifffile.imread(data / "nuclei/stardist3d/mask3d.tif")
    prediction = np.roll(truth, (1, 1), (1, 2))
    expected = matching(truth, prediction, math.nextafter(0.5, 1), report_matches=True)
    pair = instance_pair(np.asfortranarray(prediction), truth)
    rows = pooled(objects, [pair], iou=expected.thresh).details["rows"]
    found = {(row["true"], row["predicted"]): row["iou"] for row in rows if row["status"] == "matched"}
    assert found == pytest.approx({expected.matched_pairs[k]: expected.matched_scores[k] for k in expected.matched_tps})
    assert sum(row["true"] is not None for row in rows) == 51
    assert pooled(pq, [pair]).value == pytest.approx(expected.panoptic_quality)


@given(st.integers(0, 2**32), st.booleans())
def test_assignment_is_as_heavy_as_scipys(seed, tied):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 40, 2)
    weights = (random.integers(1, 4, shape) if tied else random.random(shape)) * (random.random(shape) < 0.15) * 1.0
    rows, columns = (np.ascontiguousarray(axis) for axis in weights.nonzero())
    chosen = assign(rows.searchsorted(np.arange(shape[0] + 1)), rows, columns, weights[rows, columns], shape[1])
    chosen = chosen[chosen >= 0]
    assert len(set(columns[chosen])) == len(set(rows[chosen])) == len(chosen)
    best = weights[linear_sum_assignment(weights, maximize=True)].sum()
    assert weights[rows[chosen], columns[chosen]].sum() == pytest.approx(best)


def test_a_million_objects_that_all_have_rivals():
    truth = np.arange(1, 1_000_001).repeat(3) * 2**40
    pair = instance_pair(np.roll(truth, 1), truth)
    assert pooled(object_f1, [pair], iou=0.1).details["matched"] == [1_000_000]
    assert aji_plus(pair) == 0.5


def test_ids_have_no_meaning():
    result = pooled(pq, [instance_pair([0, 2, 0, 1], [0, 5, 0, 9])])
    assert (result.value, result.details["matched"]) == (1, 2)


def test_one_label_in_two_pieces_is_one_object():
    assert pooled(objects, [instance_pair([1, 0, 1], [1, 0, 1])]).value == 1


def test_the_ap_of_cell_imaging():
    assert pooled(object_accuracy, [instance_pair([1, 2, 3, 0], [1, 2, 0, 4])]).value == 2 / 4


def test_an_iou_on_the_threshold_matches_once():
    halves = instance_pair([1, 2], [1, 1])
    assert (pooled(object_precision, [halves]).value, pooled(object_recall, [halves]).value) == (0.5, 1)
    assert pooled(pq, [halves]).value == 0
    nearly = instance_pair([1] * 17 + [0] * 3, [1] * 20)
    assert pooled(object_f1, [nearly], up_to=0.95).details["matched"] == [1] * 8 + [0] * 2


def test_backgrounds_are_the_protocols():
    pair = instance_pair([9, 0, 0, 4], [0, 1, 1, 7], background=7, prediction_background=4)
    assert pooled(object_f1, [pair]).details == {"iou": [0.5], "matched": [2], "false": [0], "missed": [0]}


def test_rows_tell_each_outcome():
    pair = instance_pair([4, 4, 4, 0, 5, 6, 6, 6, 7], [1, 1, 255, 2, 0, 0, 255, 255, 255], ignore=255)
    result = pooled(objects, [pair])
    assert [tuple(row.values()) for row in result.details["rows"]] == [
        ("matched", 1, 4, 1, 2, 2),
        ("missed", 2, None, None, 1, None),
        ("false", None, 5, None, None, 1),
        ("ignored", None, 6, None, None, 1),
    ]
    twice = pooled(objects, [pair, pair])
    assert (twice.value, twice.parts, twice.details) == (2, {"false": 2, "missed": 2}, {})


@pytest.mark.parametrize("metric", [*METRICS.values(), pq])
def test_empty_masks_and_failures(metric):
    perfect, empty = instance_pair([1, 2], [1, 2]), instance_pair([0], [0])
    assert math.isnan(pooled(metric, [empty]).value)
    assert pooled(metric, [instance_pair([0], [1])]).value == pooled(metric, [instance_pair([1], [0])]).value == 0
    assert pooled(metric, [perfect, empty]).value == 1
    assert pooled(metric, [perfect], failed=[perfect]).value == (1 / 3 if metric is object_accuracy else 1 / 2)
    assert pooled(metric, [], failed=[empty]).value == 0


def test_falling_thresholds_are_refused():
    with pytest.raises(InputError, match="up_to"):
        pooled(object_f1, [instance_pair([1], [1])], up_to=0.3)
