"""Classes that have names, as in a folder with a file for each, with `classes` and label groups."""

import numpy as np
import pytest

import segassay
from protocol_masks import box, following, store
from segassay import InputError

TRUE = {"liver": box(0, 0, 10, 10), "spleen": box(20, 0, 10, 10), "aorta": box(40, 0, 4, 10)}
PREDICTED = {"liver": box(0, 5, 10, 10), "spleen": box(20, 2, 10, 10), "aorta": box(40, 0, 4, 10)}


def cases(folder, classes):
    for case in ("a", "b"):
        for name, mask in classes.items():
            store(folder / case / f"{name}.png", mask)
    return folder


def by_class(scores, metric="dice"):
    return {row["name"]: row["mean"] for row in scores.to_dict()["classes"][metric].values()}


@pytest.mark.parametrize("extra", [box(30, 30, 9, 9), box(0, 12, 9, 9)], ids=["apart", "overlapping"])
def test_files_for_classes_that_no_truth_has_change_nothing(tmp_path, extra):
    truth, metrics = cases(tmp_path / "t", TRUE), ["dice", "miou", "pixel_accuracy", "accuracy", "hd95"]
    plain = segassay.score(cases(tmp_path / "p", PREDICTED), truth, metrics, jobs=1)
    more = segassay.score(cases(tmp_path / "q", PREDICTED | {"heart": extra}), truth, metrics, jobs=1)
    assert [more[name] for name in metrics] == [plain[name] for name in metrics]
    assert by_class(more) == {"aorta": 1, "liver": 0.5, "spleen": 0.8}
    assert any("heart" in note and "not scored" in note for note in more.notes)


def test_a_class_that_may_be_misnamed_still_stops_and_the_advice_lists_all(tmp_path):
    truth = cases(tmp_path / "t", TRUE | {"stomach": box(30, 30, 9, 9)})
    prediction = cases(tmp_path / "p", PREDICTED | {"gaster": box(30, 30, 9, 9)})
    scores = following("classes", prediction, truth, ["dice"])
    assert by_class(scores) == {"aorta": 1, "liver": 0.5, "spleen": 0.8, "stomach": 0}


def test_names_alone_select_among_named_classes(tmp_path):
    prediction, truth = cases(tmp_path / "p", PREDICTED), cases(tmp_path / "t", TRUE)
    scores = segassay.score(prediction, truth, ["dice"], classes="spleen,liver", jobs=1)
    assert by_class(scores) == {"liver": 0.5, "spleen": 0.8}


@pytest.mark.parametrize("numbered", [False, True])
def test_groups_join_the_labels_that_are_named(tmp_path, numbered):
    prediction, truth = cases(tmp_path / "p", PREDICTED), tmp_path / "t"
    if numbered:
        for case in ("a", "b"):
            store(truth / f"{case}.png", TRUE["liver"] + 2 * TRUE["spleen"])
    else:
        cases(truth, TRUE)
    scores = segassay.score(prediction, truth, ["dice"], classes="1=liver,2=spleen,1+2=both", jobs=1)
    assert by_class(scores) == {"liver": 0.5, "spleen": 0.8, "both": 0.65}
    with pytest.raises(InputError, match="Name each label of the groups too"):
        segassay.score(prediction, truth, ["dice"], classes="1+2=both", jobs=1)


def test_files_that_are_a_presets_groups_are_not_joined_again(tmp_path):
    true = {"WT": box(0, 0, 20, 20), "TC": box(0, 0, 10, 10), "ET": box(0, 0, 4, 4)}
    predicted = {name: np.roll(mask, 2, axis=1) for name, mask in true.items()}
    sides = [
        str(cases(tmp_path / side, masks) / "{name}/{class}.png") for side, masks in (("p", predicted), ("t", true))
    ]
    scores = following("classes", *sides, ["dice"], preset="brats2023")
    assert by_class(scores) == {"WT": 0.9, "TC": 0.8, "ET": 0.5}


def test_one_of_a_presets_groups_keeps_its_tolerance():
    truth = box(0, 0, 20, 20) + box(5, 5, 9, 9)
    prediction, options = np.roll(truth, 1, axis=0), {"preset": "kits23", "spacing": (1.1, 1.1)}
    whole = segassay.score(prediction, truth, **options)
    alone = segassay.score(prediction, truth, classes="2=tumor", **options)
    assert by_class(alone, "nsd") == {"tumor": by_class(whole, "nsd")["tumor"]} == {"tumor": 1}
    with pytest.raises(InputError, match="Unknown class"):
        segassay.score(prediction, truth, classes="2=tumour", **options)


def test_a_metric_of_objects_does_not_advise_the_semantic_task():
    with pytest.raises(InputError, match="pq cannot score groups of labels"):
        segassay.score(TRUE["liver"], TRUE["liver"], ["pq"], classes="1+2=both")
