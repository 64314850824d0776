"""Distances as `segassay.score` reports them: spacing, empty masks, means and void."""

import math

import nibabel
import numpy as np
import pytest

import segassay
from segassay_api import InputError, Mask

LENGTHS = ["mhd", "hausdorff", "hd95", "assd", "masd"]
SHARES = ["nsd", "boundary_iou"]


def values(prediction, truth, metrics, **options):
    result = segassay.score(prediction, truth, metrics=metrics, **options)
    return [result[name] for name in metrics]


def dot(shape, *place):
    mask = np.zeros(shape, np.uint8)
    mask[place] = 1
    return mask


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("metric", ["mhd", "hausdorff", "hd95:convention=medpy", "assd:convention=monai"])
def test_spacing_follows_the_array_axes(metric, order):
    prediction, truth = (np.asarray(dot((4, 5), row, 2), order=order) for row in (1, 0))
    assert values(prediction, truth, [metric], spacing=(3, 1)) == [3]
    assert values(prediction, truth, [metric], spacing=(1, 3)) == [1]


def test_a_spacing_of_the_wrong_length_is_refused():
    with pytest.raises(InputError, match="spacing"):
        values(dot((4, 5), 1, 2), dot((4, 5), 0, 2), ["hd95"], spacing=(3, 1, 1))


def test_volumes_are_measured_in_the_spacing_of_their_headers(tmp_path):
    def save(name, depth, spacing):
        image = nibabel.Nifti1Image(dot((4, 5, 6), 1, 2, depth), np.diag([*spacing, 1]))
        image.header.set_xyzt_units("mm")
        nibabel.save(image, tmp_path / name)
        return tmp_path / name

    truth = save("truth.nii", 1, (0.5, 1, 3))
    result = segassay.score(save("same.nii", 3, (0.5, 1, 3)), truth, ["hd95"])
    assert (result["hd95"], result.units["hd95"]) == (6, "mm")
    with pytest.raises(InputError, match="spacing"):
        segassay.score(save("other.nii", 3, (0.5, 1, 2)), truth, ["hd95"])


def test_a_prediction_cannot_shrink_its_distances_by_its_own_spacing():
    result = segassay.score(Mask(dot((4, 5), 3, 2), spacing=(0.01, 0.01)), dot((4, 5), 0, 2), ["hd95"])
    assert (result["hd95"], result.units["hd95"]) == (3, "pixels")


@pytest.mark.parametrize("size", [0, np.inf, np.nan])
def test_a_truth_with_an_impossible_spacing_is_refused(size):
    with pytest.raises(InputError, match="positive length"):
        segassay.score(dot((4, 5), 3, 2), Mask(dot((4, 5), 0, 2), spacing=(size, 1)), ["hd95"])


def test_a_binary_task_reports_distances_and_names_their_convention():
    described = segassay.score(dot((4, 5), 1, 2), dot((4, 5), 0, 2)).to_dict()["metrics"]
    assert [described[name]["parameters"]["convention"] for name in ("hd95", "assd", "nsd")] == ["deepmind"] * 3
    assert described["hd95"]["unit"] == "pixels"


def test_one_empty_mask_is_the_worst_and_two_are_undefined():
    some, none = dot((3, 8), 1, 1), np.zeros((3, 8), np.uint8)
    options = {"metrics": LENGTHS + SHARES, "task": "binary", "spacing": (2, 1)}
    assert values(none, some, **options) == values(some, none, **options) == [10] * 5 + [0] * 2
    assert all(map(math.isnan, values(none, none, **options)))


def test_a_miss_raises_the_mean_and_an_empty_pair_stays_out_of_it():
    truth, none = dot((5, 12), 0, 0), np.zeros((5, 12), np.uint8)
    accumulator = segassay.Accumulator(["hausdorff"], task="binary")
    accumulator.update([dot((5, 12), 0, 2), dot((5, 12), 0, 4), none, none], [truth, truth, truth, none])
    column = accumulator.compute().columns["hausdorff"]
    assert column.value == pytest.approx((2 + 4 + 13) / 3)
    assert column.counts == {"ok": 2, "missed": 1, "undefined": 1, "failed": 0}


@pytest.mark.parametrize("task", ["binary", "semantic"])
def test_a_border_anywhere_in_a_void_band_is_perfect_and_draws_a_note(task):
    radius = np.hypot(*np.indices((41, 41)) - 20)
    truth = np.select([radius < 10, radius < 15], [1, 255]).astype(np.uint8)
    for reach in (10, 12, 15):
        prediction = (radius < reach).astype(np.uint8)
        assert values(prediction, truth, LENGTHS + SHARES, task=task, ignore=255) == [0] * 5 + [1] * 2
    beyond = (radius < 17).astype(np.uint8)
    assert values(beyond, truth, ["hausdorff"], task=task, ignore=255) == [pytest.approx(7, abs=1)]
    assert "void is cleared" in segassay.score(beyond, truth, ["hausdorff"], task=task, ignore=255).notes[-1]


def test_a_class_is_measured_as_if_it_were_not_cropped():
    prediction, truth = np.zeros((2, 150, 200), np.uint8)
    prediction[40:70, 100:150], truth[43:80, 98:140], truth[0, 0] = 2, 2, 1
    result = segassay.score(prediction, truth, LENGTHS + SHARES, task="semantic")
    by_class = [result.columns[name].classes[2].value for name in LENGTHS + SHARES]
    assert by_class == pytest.approx(values(prediction == 2, truth == 2, LENGTHS + SHARES))
    assert result.columns["hd95"].classes[1].value == 250
