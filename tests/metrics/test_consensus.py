import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st

import segassay
from segassay.protocol.consensus import consensus_of
from segassay_api import InputError, Mask, Pair, Protocol

GROUPS = {"outer": (1, 2), "inner": (2, 3), "core": (3,)}


def annotators(seed, count):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 0, 1, 2, 3], (20, 24))
    errors = rng.uniform(0.1, 0.5, count)
    return [np.where(rng.random(truth.shape) < each, rng.integers(0, 4, truth.shape), truth) for each in errors]


def naive(masks, method):
    if method == "majority":
        return 2 * np.sum(masks, axis=0) > len(masks)
    images = [SimpleITK.GetImageFromArray(mask.astype(np.uint8)) for mask in masks]
    return SimpleITK.GetArrayFromImage(SimpleITK.STAPLE(images, 1.0, 1.0)) >= 0.5


@given(st.integers(0, 1000), st.integers(3, 6), st.sampled_from(["majority", "staple"]), st.booleans())
def test_each_class_or_group_is_decided_alone(seed, count, method, grouped):
    maps = annotators(seed, count)
    protocol = Protocol(task="semantic", consensus=method, label_groups=GROUPS if grouped else {})
    merged = consensus_of([Mask(labels) for labels in maps], protocol)
    pair = Pair(maps[0], merged, protocol)
    for key, labels in (GROUPS if grouped else {1: [1], 2: [2], 3: [3]}).items():
        expected = naive([np.isin(each, labels) for each in maps], method)
        assert np.array_equal(np.isin(merged.labels, pair.labels_of(key)[1]), expected)
        assert pair.of_class(key).overlap.true_positives == (expected & np.isin(maps[0], labels)).sum()


@pytest.mark.parametrize("method", ["majority", "staple"])
@pytest.mark.parametrize("count", [1, 4, 5])
def test_a_prediction_is_scored_against_the_consensus(method, count):
    prediction, *masks = (labels > 1 for labels in annotators(0, count + 1))
    truth = naive(masks, method) if count > 1 else masks[0]
    expected = dict(segassay.score(prediction, truth, ["dice", "assd"]))
    for order in (masks, masks[::-1]):
        assert dict(segassay.score(prediction, order, ["dice", "assd"], consensus=method)) == expected


@pytest.mark.parametrize("method", ["majority", "staple"])
def test_annotators_who_agree_and_void_for_any(method):
    truth = np.array([[0, 1, 1, 2, 0, 0]])
    with_void = np.array([[0, 1, 255, 2, 255, 0]])
    options = {"task": "semantic", "ignore": 255, "consensus": method}
    assert segassay.score(np.array([[0, 1, 0, 2, 2, 0]]), [truth, with_void, truth], ["dice"], **options)["dice"] == 1
    assert segassay.score(truth, [0 * truth] * 3, ["dice"], **options)["dice"] == 0


def test_without_a_background_a_pixel_that_no_class_wins_is_void():
    truths = [np.array([[0, 1, 1]]), np.array([[0, 1, 2]])]
    options = {"task": "semantic", "background": None, "consensus": "majority"}
    assert segassay.score(np.array([[0, 1, 1]]), truths, ["miou"], **options)["miou"] == 1


def test_objects_have_no_consensus():
    with pytest.raises(InputError, match="Leave out `consensus`"):
        segassay.score(annotators(0, 1)[0], annotators(0, 3), ["voi"], consensus="majority")
