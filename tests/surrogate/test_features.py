import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage.measure import label

import segassay
from segassay_plugins.surrogate._errors import KINDS, Plant, generator
from segassay_plugins.surrogate._measuring import feature, pair_of
from segassay_plugins.surrogate._rosettes import rosette

pairs = array_shapes(min_dims=1, max_dims=3, max_side=9).flatmap(lambda shape: st.tuples(*[arrays(bool, shape)] * 2))
LEAVES = rosette(generator(0), 200)[1]


@given(pairs, st.sampled_from("CF"))
def test_the_measures_of_the_error_follow_their_definitions(pair, order):
    prediction, truth = (np.asarray(mask, order=order) for mask in pair)
    assume(prediction.any() and truth.any())
    error, spacing = prediction ^ truth, (0.5, 2.0, 3.0)[: truth.ndim]
    sizes = np.bincount(label(error, connectivity=error.ndim).ravel())[1:]
    predicted, true, wrong = (np.argwhere(mask) * spacing for mask in (prediction, truth, error))
    squares = ((wrong - true.mean(axis=0)) ** 2).sum()
    expected = {
        "statistical_error": error.sum(),
        "cc_count": len(sizes),
        "cc_max": max(sizes, default=0),
        "cc_mean": sizes.mean() if len(sizes) else 0,
        "cc_std": sizes.std(ddof=1) if len(sizes) > 1 else 0,
        "centroid_shift": np.linalg.norm(predicted.mean(axis=0) - true.mean(axis=0)),
        "error_moment": np.sqrt(len(wrong) * squares) / (prediction | truth).sum(),
        "sampled_mhd:step=1": segassay.score(prediction, truth, ["mhd"], spacing=spacing)["mhd"],
    }
    assert dict(segassay.score(prediction, truth, list(expected), spacing=spacing)) == pytest.approx(expected, abs=1e-9)


def test_sampled_mhd_measures_from_every_few_rows_with_errors():
    truth = LEAVES.repeat(6, axis=0) > 0
    prediction = truth.copy()
    prediction[:600] = False
    missed = truth & ~prediction
    rows = np.flatnonzero(missed.any(axis=1))
    rows = rows[(len(rows) - 1) % 8 // 2 :: 8]
    expected = ndimage.distance_transform_edt(~prediction)[rows][missed[rows]].mean() * missed.sum() / truth.sum()
    assert segassay.score(prediction, truth, ["sampled_mhd"])["sampled_mhd"] == pytest.approx(expected)


def test_a_coarse_grid_keeps_distances_and_never_loses_a_mask(host):
    prediction, truth = np.zeros((2, 64, 64), bool)
    prediction[8, 8] = truth[8, 40] = True
    assert feature(host, "coarse_16", "mhd")(pair_of(prediction, truth)) == 32
    assert feature(host, "coarse_16", "mhd")(pair_of(np.roll(prediction, 1), truth)) == 31


@pytest.mark.parametrize("labels", [LEAVES, LEAVES > 0], ids=["leaves", "plain"])
@pytest.mark.parametrize("kind", KINDS)
def test_errors_are_seeded_and_grow_with_their_grade(kind, labels):
    plant = Plant(labels)
    small, large, again, other = (
        KINDS[kind](plant, grade, generator(seed)) ^ plant.mask for grade, seed in ((0.3, 0), (1, 0), (1, 0), (1, 1))
    )
    assert 0 < small.sum() < large.sum()
    assert not (small & ~large).any()
    assert np.array_equal(large, again)
    assert not np.array_equal(large, other)


def test_cut_stems_split_the_plant_and_holes_lie_inside_it():
    plant = Plant(LEAVES)
    assert label(KINDS["cut_stems"](plant, 1, generator(0))).max() > label(plant.mask).max()
    holed = KINDS["holes"](plant, 0.5, generator(0))
    assert np.array_equal(ndimage.binary_fill_holes(holed), ndimage.binary_fill_holes(plant.mask))


@given(arrays(np.int64, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.sampled_from([0, 1, 2**62])))
def test_errors_can_be_made_in_any_mask(labels):
    assume(labels.any() and not labels.all())
    plant = Plant(np.asfortranarray(labels))
    for make in KINDS.values():
        mask = make(plant, 1, generator(0))
        assert (mask.shape, mask.dtype) == (labels.shape, bool)
    assert np.array_equal(plant.mask, labels != 0)
