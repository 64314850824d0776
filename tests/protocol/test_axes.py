"""Class axes, stacks of objects and batches."""

import numpy as np
import pytest

import segassay
from protocol_masks import box, following, store
from segassay import Accumulator, InputError
from segassay_api import Mask

TRUTH, PREDICTION = box(0, 0, 20, 20) + box(30, 0, 10, 10, 2), box(0, 10, 20, 20) + box(30, 0, 10, 10, 2)
DICE = (0.5 + 1) / 2


def one_hot(labels, axis=0):
    return np.moveaxis(np.eye(3, dtype=np.uint8)[labels], -1, axis)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("soft", [False, True])
def test_one_hot_planes_and_probabilities_are_recognised(axis, soft):
    planes = one_hot(PREDICTION, axis) * 0.7 + 0.1 if soft else one_hot(PREDICTION, axis)
    assert segassay.score(planes, TRUTH, ["dice"])["dice"] == DICE
    assert segassay.score(planes[None], one_hot(TRUTH, axis), ["dice"])["dice"] == DICE


@pytest.mark.parametrize("axes", ["chw", "hwc"])
def test_logits_are_asked_about(axes):
    logits = one_hot(PREDICTION, axes.index("c")) * 5.0 - 2.5
    with pytest.raises(InputError, match=f'axes="{axes}" if it has a plane for each class'):
        segassay.score(logits, TRUTH, ["dice"])
    assert segassay.score(logits, TRUTH, ["dice"], axes=axes)["dice"] == DICE


def test_overlapping_class_planes_are_each_scored():
    truth = np.stack([box(0, 0, 20, 20), box(0, 0, 10, 10)])
    prediction = np.stack([box(0, 0, 20, 20), box(0, 5, 10, 10)])
    for scores in (
        following("axes", prediction, truth, ["dice"], axes="chw"),
        following("threshold", prediction * 0.8 + 0.1, truth, ["dice"], axes="lhw"),
    ):
        assert {label: row.value for label, row in scores.columns["dice"].classes.items()} == {1: 1, 2: 0.5}


def test_planes_without_a_background_count_from_1():
    assert segassay.score(one_hot(PREDICTION)[1:] - 0.5, TRUTH, ["dice"], axes="lhw", threshold=0)["dice"] == DICE


def test_many_planes_that_never_overlap_are_no_volume():
    planes = np.stack([box(4 * k, 4 * k, 4, 9) for k in range(10)])
    with pytest.raises(InputError, match='axes="nhw"'):
        segassay.score(planes[::-1], planes, ["dice"])


def test_a_detector_may_find_nothing():
    assert segassay.score(np.zeros((0, 48, 48), bool), one_hot(TRUTH)[1:], ["pq"], axes="nhw")["pq"] == 0


@pytest.mark.parametrize("count", [3, 7])
def test_planes_of_objects_keep_their_overlaps(count):
    truth = np.stack([box(5 * k, 5 * k, 10, 10) for k in range(count)]) > 0
    prediction = np.stack([box(5 * k, 5 * k, 10, 8) for k in reversed(range(count))]) > 0
    with pytest.raises(InputError, match='axes="nhw"'):
        segassay.score(prediction, truth, ["pq"])
    assert segassay.score(prediction, truth, ["pq"], axes="nhw")["pq"] == pytest.approx(0.8)


@pytest.mark.parametrize("truth_shape", [(2, 48, 48), (2, 1, 48, 48)])
def test_a_batch_is_the_same_items_everywhere(tmp_path, truth_shape):
    logits, truth = one_hot(np.stack([PREDICTION, TRUTH]), 1) - 0.5, np.stack([TRUTH, TRUTH]).reshape(truth_shape)
    accumulator = Accumulator(["dice"], task="semantic", axes="bchw")
    accumulator.update(logits, truth)
    files = store(tmp_path / "p.npy", logits), store(tmp_path / "t.npy", truth)
    for scores in (
        accumulator.compute(),
        segassay.score(logits, truth, ["dice"], axes="bchw"),
        segassay.score(*files, ["dice"], axes="bchw", jobs=1),
    ):
        assert [row["dice"] for row in scores.per_item.values()] == [DICE, 1]


@pytest.mark.parametrize("leading", [(2,), (1,), (1, 1)])
def test_an_accumulator_asks_about_a_second_leading_axis(leading):
    volumes = np.broadcast_to(TRUTH, (*leading, 6, 48, 48))
    with pytest.raises(InputError, match="axes='bdhw'"):
        Accumulator(["dice"], task="semantic").update(volumes, volumes)


def test_an_accumulator_of_volumes_takes_thin_ones_in_their_truths_order():
    volume = np.stack([box(0, 0, 9, 20)] * 3)
    accumulator = Accumulator(["dice"], task="binary", ndim=3)
    accumulator.update(volume, volume)
    accumulator.update(volume[None], [Mask(volume, axes="whd")])
    assert accumulator.compute()["dice"] == 1


def test_an_accumulator_takes_spacings_and_names():
    square = box(10, 10, 9, 9)
    accumulator = Accumulator(["hausdorff"], task="binary")
    accumulator.update(
        np.stack([np.roll(square, 2, 0)] * 2), [square, square], spacing=[(1, 1), (3, 1)], names=["a", "b"]
    )
    assert accumulator.compute().per_item == {"a": {"hausdorff": 2}, "b": {"hausdorff": 6}}
    accumulator.update(square, square, spacing=(1, 1), names="a")
    with pytest.raises(InputError, match="Several items are named a"):
        accumulator.compute()


@pytest.mark.parametrize("axes", ["bc", "hhw", "cnhw", "hwq"])
def test_impossible_axes_are_refused(axes):
    with pytest.raises(InputError, match="one letter for each axis"):
        segassay.score(TRUTH, TRUTH, ["dice"], axes=axes)


@pytest.mark.parametrize("options", [{}, {"class_scores": "probabilities"}])
def test_nnunets_sigmoids_get_advice_that_keeps_the_background(tmp_path, options):
    truth = np.stack([TRUTH] * 5)
    planes = [np.where(truth == label, 0.9, 0.2) for label in range(1, truth.max() + 1)]
    np.savez(tmp_path / "a.npz", probabilities=np.float32(planes))
    with pytest.raises(InputError, match=r'beside it.*axes="ldhw", threshold=0\.5'):
        segassay.score(tmp_path / "a.npz", truth, ["dice"], **options)
    assert segassay.score(tmp_path / "a.npz", truth, ["dice"], axes="ldhw", threshold=0.5)["dice"] == 1
