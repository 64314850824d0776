"""The truths settle the task, and a prediction can only stop the run."""

import re
from enum import IntEnum

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label

import segassay
from protocol_masks import advice, box, cells, folder, following, organs
from segassay import InputError
from segassay_api import Mask

TRUTHS = {
    "one tumour": ([organs(1, 2, 4)], "semantic"),
    "tumours, some without a core": ([organs(1, 2, 3), organs(1, 2), organs(1, 2, 3)], "semantic"),
    "the same organs in every scan": ([organs(*range(1, 7))] * 3, "semantic"),
    "scenes": ([box(0, 0, 9, 9, a) + box(20, 20, 15, 15, b) for a, b in [(2, 15), (5, 15), (11, 7)]], "semantic"),
    "nuclei": ([cells(range(1, count)) for count in (9, 20, 14)], "instance"),
    "one picture of nuclei": ([cells(range(1, 15))], "instance"),
    "tiles cut from a slide": ([cells(range(first, first + 12)) for first in (1, 10, 40)], "instance"),
    "a few objects each": ([cells(range(1, count)) for count in (2, 3, 5)], "instance"),
    "black and white": ([box(1, 1, 9, 9, 255), box(0, 0, 0, 0)], "binary"),
}


@pytest.mark.parametrize("name", TRUTHS)
def test_ordinary_truths_need_no_option(tmp_path, name):
    masks, task = TRUTHS[name]
    truths = folder(tmp_path, masks)
    scores = segassay.score(truths, truths, ["dice"], jobs=1)
    assert (scores.protocol.task, scores["dice"]) == (task, 1)


@given(st.sampled_from([name for name in TRUTHS if len(TRUTHS[name][0]) == 1]), st.integers(0, 999), st.integers(1, 30))
def test_any_prediction_that_is_scored_gets_the_truths_task(name, seed, labels):
    (truth,), task = TRUTHS[name]
    random = np.random.default_rng(seed)
    renumbering = np.append(0, random.integers(0, labels + 1, 255))
    try:
        scores = segassay.score(np.roll(renumbering[truth], random.integers(3), 1), truth, ["dice"])
    except InputError as stop:
        assert "Give" in str(stop)
    else:
        assert scores.protocol.task == task


def test_exchanged_classes_are_an_error_with_a_note_that_undoes_it():
    truth, prediction = organs(1, 2, 3), organs(2, 1, 3)
    scores = segassay.score(prediction, truth, ["dice"])
    assert scores["dice"] == pytest.approx(1 / 3)
    label_map = re.search(r"--label-map (\S+\d)", " ".join(scores.notes))[1]
    assert segassay.score(prediction, truth, ["dice"], label_map=label_map)["dice"] == 1


def test_many_left_and_right_organs_exchanged_are_still_scored(tmp_path):
    truth = folder(tmp_path / "t", [organs(*range(1, 13))], ".nii.gz")
    prediction = folder(tmp_path / "p", [organs(2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 11, 12)], ".nii.gz")
    assert segassay.score(prediction, truth, ["dice"], jobs=1)["dice"] == pytest.approx(2 / 12)


def test_vertebrae_are_classes_however_many_are_in_view(tmp_path):
    counts = (7, 12, 20)
    truth = folder(tmp_path / "t", [organs(*range(1, count + 1)) for count in counts], ".nii.gz")
    prediction = folder(tmp_path / "p", [organs(2, 1, *range(3, count + 1)) for count in counts], ".nii.gz")
    expected = np.mean([(count - 2) / count for count in counts])
    assert segassay.score(prediction, truth, ["dice"], jobs=1)["dice"] == pytest.approx(expected)


def test_exchanged_classes_that_look_like_objects_are_asked_about():
    assert following("task", cells([2, 1, 3, 4, 5, 6]), cells(range(1, 7)), ["dice"])["dice"] == pytest.approx(4 / 6)


def test_lesions_in_a_scan_that_only_look_like_classes_are_asked_about(tmp_path):
    truth = folder(tmp_path / "t", [organs(*range(1, 11))], ".nii.gz")
    prediction = folder(tmp_path / "p", [organs(4, 9, 1, 7, 2, 10, 3, 5, 6, 8)], ".nii.gz")
    assert following("task", prediction, truth, ["dice"])["dice"] == 1


def test_truths_that_allow_two_readings_are_asked_about():
    with pytest.raises(InputError, match=r'task="semantic".*\n.*task="instance"'):
        segassay.score(organs(*range(1, 11)), organs(*range(1, 11)), ["dice"])


def test_a_binary_prediction_of_classes_is_asked_about():
    assert following("task", organs(1, 1, 1), organs(1, 2, 4), ["dice"])["dice"] == 1


def test_a_binary_prediction_of_objects_is_asked_about():
    truth = cells([1, 2, 3, 4, 5, 6, 6])  # The last object has two pieces, and stays one.
    scores = following("components", (truth > 0).astype(np.uint8), truth, ["count_difference"])
    assert scores["count_difference"] == 1


def test_objects_against_a_binary_truth_are_asked_about():
    truth = cells(range(1, 9))
    assert following("components", truth, truth > 0)["pq"] == 1


def test_pieces_of_classes_match_only_within_their_class():
    truth, prediction = organs(1, 2, 1, 2), organs(1, 2, 1, 1)
    advised = following("task", prediction, truth, ["dice"], task="semantic", components=26)
    assert advised.protocol.task == "panoptic"
    # Class 1 has two matches and a false piece, and class 2 one match and a miss.
    assert segassay.score(prediction, truth, ["pq"], components=26)["pq"] == pytest.approx((2 / 2.5 + 1 / 1.5) / 2)


@pytest.mark.parametrize(
    ("prediction", "truth", "task", "options"),
    [
        ("volumes/ct/example_seg_fast.nii.gz", "volumes/ct/example_seg.nii.gz", "semantic", {}),
        ("volumes/spine/semantic/pred.nii.gz", "volumes/spine/semantic/ref.nii.gz", "semantic", {}),
        ("medical/brats/isen-20.nii.gz", "medical/brats/sanet0-20.nii.gz", "semantic", {}),
        ("semantic/voc/pred_ananet", "semantic/voc/gt", "semantic", {}),
        ("nuclei/stardist3d/mask3d.tif", "nuclei/stardist3d/mask3d.tif", "instance", {}),
        ("plants/Ara2013/plant005_label.png", "plants/Ara2013/plant005_label.png", "instance", {}),
    ],
)
def test_real_pairs_need_no_option(data, prediction, truth, task, options):
    assert segassay.score(data / prediction, data / truth, ["dice"], jobs=1, **options).protocol.task == task


@pytest.mark.parametrize("side", [48, 128])
def test_tiles_of_real_nuclei_are_never_scored_as_classes(data, side):
    pictures = [segassay.read_labels(path) for path in sorted((data / "nuclei/dsb2018/masks").iterdir())]
    truth = np.stack([each[y : y + side, x : x + side] for each in pictures for y in (0, side) for x in (0, side)])
    prediction = np.stack([label(tile) for tile in truth])
    try:
        scores = segassay.score(prediction, truth, ["dice"], axes="bhw")
    except InputError as stop:
        scores = segassay.score(prediction, truth, ["dice"], axes="bhw", **advice(str(stop), "task"))
    assert scores["dice"] == 1


FEW_LABELS = st.lists(st.sampled_from([0, 1, 2, 255]), min_size=1, max_size=3)


@given(st.integers(0, 2**32), FEW_LABELS, FEW_LABELS, st.sampled_from([{}, {"ignore": 255}, {"background": 1}]))
def test_a_pair_is_judged_as_in_a_batch_whatever_was_scored_before(seed, predicted, true, options):
    """Lone pairs share what the rules decided for earlier ones, and batches do not."""
    random = np.random.default_rng(seed)
    prediction, truth = (random.choice(labels, (4, 7)) for labels in (predicted, true))

    def outcome(*sides):
        try:
            scores = segassay.score(*sides, ["dice"], **options)
        except InputError:
            return "refused"
        return scores.protocol, scores.notes, repr(scores["dice"])

    assert outcome(prediction, truth) == outcome([prediction] * 2, [truth] * 2)


def test_a_prediction_never_decides_whether_the_truth_is_split():
    truth = box(0, 0, 6, 6, 1) + box(0, 10, 6, 6, 1) + box(10, 0, 6, 6, 2) + box(10, 10, 6, 6, 3)
    arguments = {"metrics": ["count_difference"], "task": "instance", "components": 8}
    assert segassay.score(truth > 0, truth, **arguments)["count_difference"] == 4 - 3
    with pytest.raises(InputError, match=r'components_on="both".*components_on="prediction"'):
        segassay.score(truth, truth, **arguments)
    assert segassay.score(truth, truth, components_on="prediction", **arguments)["count_difference"] == 4 - 3
    assert segassay.score(truth, truth, components_on="both", **arguments)["count_difference"] == 0
    accumulator = segassay.Accumulator(**arguments)
    for each in (np.minimum(truth, 1), truth):
        accumulator.update(truth > 0, each)
    assert accumulator.compute()["count_difference"] == (4 - 1 + 4 - 3) / 2


def test_classes_may_come_from_an_enum_that_cannot_be_pickled():
    class Organ(IntEnum):
        NONE, LIVER, SPLEEN = 0, 1, 2

    stated = {"class_names": {organ: organ.name for organ in Organ}, "background": Organ.NONE}
    scores = segassay.score(
        Mask(np.array([[0, 1, 2, 0]]), **stated), Mask(np.array([[0, 1, 2, 2]]), **stated), ["dice"]
    )
    assert scores["dice"] == pytest.approx((1 + 2 / 3) / 2)


@pytest.mark.parametrize("name", [name for name, (_, task) in TRUTHS.items() if task == "instance"])
def test_a_metric_that_cannot_score_objects_gets_their_foreground(name):
    truths = TRUTHS[name][0]
    predictions = [segassay.Probabilities(np.where(truth > 0, 0.8, 0.2)) for truth in truths]
    scores = segassay.score(predictions, truths, ["dice", "ece"])
    assert (scores.protocol.task, scores["dice"], scores["ece"]) == ("binary", 1, pytest.approx(0.2))
    assert "ece cannot score objects" in " ".join(scores.notes)


def test_classes_stay_classes_under_a_metric_that_cannot_score_objects():
    truths = TRUTHS["the same organs in every scan"][0]
    assert segassay.score(truths, truths, ["dice", "pixel_accuracy"]).protocol.task == "semantic"


def test_numbered_predictions_are_not_merged_into_a_foreground_unasked():
    truths = TRUTHS["nuclei"][0]
    with pytest.raises(InputError, match=r"(?s)look like objects.*semantic.*binary"):
        segassay.score(truths, truths, ["pixel_accuracy"])


def test_one_probability_against_several_classes_is_offered_the_binary_task():
    truth = cells(range(1, 8))
    with pytest.raises(InputError, match=r"one foreground, give .*binary"):
        segassay.score(segassay.Probabilities(np.where(truth > 0, 0.8, 0.2)), truth, ["ece"], task="semantic")
