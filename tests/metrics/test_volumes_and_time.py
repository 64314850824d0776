import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import segassay
from clips import clip, moving_square, texture
from pooled import pooled
from segassay_api import InputError
from segassay_plugins.metrics.temporal import temporal_inconsistency
from segassay_plugins.metrics.volumes import volume_precision, volume_recall

VOLUMES = arrays(np.int16, (5, 2, 3), elements=st.integers(-1, 3))


def naive_shares(prediction, truth, unlabelled):
    valid = truth >= 0
    table = np.zeros((5, 4))
    np.add.at(table, (prediction[valid] + 1, truth[valid]), 1)
    if unlabelled is not None:
        table[unlabelled + 1] = 0
    largest, volumes = table.sum(axis=0).max(), table.any(axis=0).sum()
    precision = table.max(axis=1).sum() - largest, table.sum() - largest
    return precision, (table.max(axis=0).sum() - volumes, valid.sum() - volumes)


@given(st.lists(st.tuples(VOLUMES, VOLUMES), min_size=1, max_size=3), st.sampled_from([None, 0]))
def test_volumes_against_a_naive_implementation(pairs, unlabelled):
    sums = np.sum([naive_shares(*pair, unlabelled) for pair in pairs], axis=0)
    for measure, (found, possible) in zip((volume_precision, volume_recall), sums, strict=True):
        value = pooled(measure, [clip(*pair) for pair in pairs], unlabelled=unlabelled).value
        assert value == pytest.approx(found / possible if possible else math.nan, nan_ok=True)


def test_useless_and_failed_volumes_score_nothing():
    truth = np.arange(24).reshape(2, 3, 4) % 3
    assert pooled(volume_precision, [clip(0 * truth, truth)]).value == 0
    assert pooled(volume_recall, [clip(np.arange(24).reshape(2, 3, 4), truth)]).value == 0
    for measure in (volume_precision, volume_recall):
        assert pooled(measure, [clip(truth, truth)], failed=[clip(None, truth)]).value == 0.5


def inconsistency(masks, frames, cuts=()):
    return pooled(temporal_inconsistency, [clip(masks, frames=frames, cuts=cuts)]).value


def test_labels_must_move_with_the_picture():
    scene, stripes = texture((100, 200), (120, 120, 120), 0), np.tile(np.arange(200) // 10, (100, 1))
    frames, moving = ([whole[:, 3 * n : 3 * n + 153] for n in range(4)] for whole in (scene, stripes))
    assert inconsistency(moving, frames) < 0.001
    assert inconsistency([moving[0]] * 4, frames) == pytest.approx(0.3, abs=0.01)


def test_a_renamed_object_costs_its_area():
    frames, masks = moving_square(4)
    assert inconsistency(masks, frames) < 0.01
    renamed = [mask * (number + 1) for number, mask in enumerate(masks)]
    assert inconsistency(renamed, frames) == pytest.approx(masks[0].mean(), abs=0.01)


def test_nothing_is_followed_across_a_cut():
    frames = [texture((70, 70), (90, 90, 90), 0)] * 7
    masks = {number: np.full((70, 70), number > 2) for number in (0, 2, 4, 6)}
    assert inconsistency(masks, frames) == pytest.approx(1 / 3)
    assert inconsistency(masks, frames, cuts=[3]) == inconsistency(masks, frames, cuts=[4]) == 0
    assert math.isnan(inconsistency(masks, frames, cuts=[2, 4, 6]))


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3)])
def test_flat_frames_of_any_shape(shape):
    frames, masks = [np.zeros((*shape, 3), np.uint8)] * 2, [np.zeros(shape, int), np.ones(shape, int)]
    score = pooled(temporal_inconsistency, [clip(masks, frames=frames)])
    assert (score.value, score.parts) == (1, {"regions": 1})


def test_masks_of_another_size_are_refused():
    frames, masks = moving_square(2)
    with pytest.raises(InputError, match="frame 0 has shape"):
        inconsistency([mask[::2] for mask in masks], frames)


def test_a_count_of_regions_has_no_direction_and_false_objects_are_bad():
    masks, frames = np.ones((2, 8, 8), np.uint8), np.zeros((2, 8, 8, 3), np.uint8)
    steadiness = segassay.score(masks, None, ["temporal_inconsistency"], images=frames, task="video")
    assert steadiness.columns["temporal_inconsistency.regions"].better == "neither"
    assert segassay.score(*masks, ["objects"], task="instance").columns["objects.false"].better == "lower"
