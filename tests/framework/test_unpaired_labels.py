"""Where neither a name nor a known label pairs a predicted class with a true one, segassay must not guess."""

import json

import nibabel
import numpy as np
import pytest

import segassay
from harness import write
from medical_files import AFFINE, write_dicom_seg, write_slicer
from segassay_api import InputError, Mask

TRUTH = np.zeros((10, 8, 4), np.uint8)
TRUTH[0:2, 2:6], TRUTH[2:4, 2:6], TRUTH[4:6, 2:6] = 1, 2, 3
NAMES = "1=necrosis,2=oedema,3=enhancing"
GROUPS = {"whole": [1, 2, 3], "core": [1, 3], "enhancing": [3]}
BACKWARDS = {"ET": TRUTH == 3, "ED": TRUTH == 2, "NCR": TRUTH == 1}


def save(path, labels):
    path.parent.mkdir(exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(labels, AFFINE), path)
    return path


def dice(folder, segments, writer=write_slicer, truth=TRUTH, **options):
    writer(folder / "case", segments)
    (file,) = folder.glob("case.*")
    return segassay.score(file, save(folder / "truth.nii.gz", truth), ["dice"], jobs=1, **options)["dice"]


def challenge(folder, rules="", team=""):
    """Run the team in `folder` on an nnU-Net data set, and return its Dice."""
    for case in "ab":
        save(folder / "labelsTr" / f"{case}.nii.gz", TRUTH)
    write(folder / "dataset.json", json.dumps({"labels": {"background": 0, **GROUPS}}))
    campaign = f"""
        metrics = ["dice"]
        baselines = false
        {rules}
        dataset = {{ name = "nnunet", path = "." }}
        [methods.team]
        predictions = "team"
        {team}
    """
    results = segassay.run(write(folder / "challenge.toml", campaign), folder / "out", jobs=1)
    return results["team"].datasets[""].best["dice"]


@pytest.mark.parametrize("writer", [write_slicer, write_dicom_seg])
@pytest.mark.parametrize(
    "options",
    [{"class_names": NAMES}, {"classes": NAMES}, {"preset": "brats2023", "class_names": NAMES}, {"task": "semantic"}],
)
def test_segments_without_a_true_name_are_not_paired_by_their_order(tmp_path, writer, options):
    with pytest.raises(InputError, match=r"has the classes 'ET', 'ED', 'NCR'.*order in which"):
        dice(tmp_path, BACKWARDS, writer, **options)
    assert dice(tmp_path, BACKWARDS, writer, label_map="1=3,3=1", **options) == 1


def test_default_names_that_count_from_one_need_a_word_from_the_user(tmp_path):
    segments = {f"Segment_{label}": label == TRUTH for label in (1, 2, 3)}
    with pytest.raises(InputError, match='label_map="none"'):
        dice(tmp_path, segments, preset="brats2023")
    assert dice(tmp_path, segments, preset="brats2023", label_map="none") == 1
    assert dice(tmp_path, BACKWARDS, preset="brats2023", class_names="1=NCR,2=ED,3=ET") == 1


@pytest.mark.parametrize(
    ("names", "are_labels"),
    [
        ({1: "Segment_1", 2: "Segment_2", 4: "Segment_4"}, True),
        ({1: "1", 2: "2"}, True),
        ({1: "Segment_1", 2: "Segment_2"}, False),
        ({1: "Segment_2", 2: "Segment_1", 4: "Segment_4"}, False),
    ],
)
def test_names_that_carry_the_label_need_no_option(names, are_labels):
    truth = np.array([[0, *names]])
    sides = Mask(truth, class_names=names, cropped=True), truth
    options = {"classes": "1=necrosis,2=oedema,4=enhancing"}
    if are_labels:
        assert segassay.score(*sides, ["dice"], **options)["dice"] == 1
    else:
        with pytest.raises(InputError, match="Rename the segments"):
            segassay.score(*sides, ["dice"], **options)


def test_one_segment_is_the_only_true_class(tmp_path):
    segment, only = {"Segment_1": TRUTH == 2}, np.where(TRUTH == 2, TRUTH, 0)
    assert dice(tmp_path, segment, truth=only, classes="2=oedema") == 1
    assert dice(tmp_path, segment, truth=only // 2, task="semantic") == 1
    with pytest.raises(InputError, match="has the class 'Segment_1'"):
        dice(tmp_path, segment, classes="2=oedema")


def test_files_without_a_true_name_are_not_paired_by_the_alphabet(tmp_path):
    (tmp_path / "team").mkdir()
    for name, voxels in BACKWARDS.items():
        save(tmp_path / "team/a" / f"{name}.nii.gz", voxels.astype(np.uint8))
    sides = tmp_path / "team", save(tmp_path / "truth/a.nii.gz", TRUTH).parent
    with pytest.raises(InputError, match="'ED', 'ET', 'NCR', but the truths have only"):
        segassay.score(*sides, ["dice"], classes=NAMES, jobs=1)
    assert segassay.score(*sides, ["dice"], classes=NAMES, class_names="1=NCR,2=ED,3=ET", jobs=1)["dice"] == 1


def test_new_names_do_not_hide_that_the_truths_number_their_segments_differently(tmp_path):
    (tmp_path / "truth").mkdir()
    for case, order in {"a": ("NCR", "ED", "ET"), "b": ("ET", "ED", "NCR")}.items():
        write_slicer(tmp_path / "truth" / case, {name: BACKWARDS[name] for name in order})
        save(tmp_path / "team" / f"{case}.nii.gz", TRUTH)
    sides = tmp_path / "team", tmp_path / "truth"
    with pytest.raises(InputError, match="'NCR' has the number 1"):
        segassay.score(*sides, ["dice"], class_names=NAMES, jobs=1)
    assert segassay.score(*sides, ["dice"], class_names="1=NCR,2=ED,3=ET", jobs=1)["dice"] == 1


def test_a_misnamed_submission_fails_without_stopping_the_challenge(tmp_path):
    (tmp_path / "team").mkdir()
    write_slicer(tmp_path / "team/a", BACKWARDS)
    write_slicer(tmp_path / "team/b", dict(reversed(BACKWARDS.items())))
    assert challenge(tmp_path, f'missing = "worst"\nclass_names = "{NAMES}"') == 0


def test_a_label_that_the_data_set_lacks_is_not_background(tmp_path):
    save(tmp_path / "team/a.nii.gz", np.where(TRUTH == 3, 4, TRUTH))
    save(tmp_path / "team/b.nii.gz", TRUTH)
    with pytest.raises(InputError, match=r'holds the label 4.*label_map = "4=3".*missing = "worst"'):
        challenge(tmp_path)
    assert challenge(tmp_path, 'missing = "worst"') == 1 / 2
    results = (tmp_path / "out/results.json").read_text(encoding="utf-8")
    assert "holds the label 4" in results and "count this prediction as failed" not in results
    assert challenge(tmp_path, team='label_map = "4=3"') == 1
    assert challenge(tmp_path, 'labels = "0,1,2,3,4"') == pytest.approx(((4 / 5 + 2 / 3 + 0) / 3 + 1) / 2)


def test_a_label_that_no_group_and_no_truth_has_stops_the_run_however_poorly_it_fits():
    truth, prediction = np.array([[0, 1, 2, 3, 3, 3, 3]]), np.array([[0, 1, 2, 4, 0, 0, 0]])
    with pytest.raises(InputError, match=r'label 4, which no group.*label_map="4=3"'):
        segassay.score(prediction, truth, ["dice"], classes=GROUPS)
    scores = segassay.score(prediction, truth, ["dice"], classes=GROUPS, label_map="4=3")
    assert scores["dice"] == pytest.approx((6 / 9 + 4 / 7 + 2 / 5) / 3)
    assert segassay.score(truth, truth, ["dice"], classes="1+3=core")["dice"] == 1


def test_a_spare_segment_is_no_unknown_label(tmp_path):
    segments = {"skull": TRUTH == 0, **dict(zip(["enhancing", "oedema", "necrosis"], BACKWARDS.values(), strict=True))}
    assert dice(tmp_path, segments, preset="brats2023", class_names=NAMES) == 1
    del segments["enhancing"]
    with pytest.raises(InputError, match=r"add 4=skull to `?class_names`? and 4 to `?labels"):
        dice(tmp_path, segments, preset="brats2023", class_names=NAMES)
    allowed = {"class_names": f"{NAMES},4=skull", "labels": range(5)}
    assert dice(tmp_path, segments, preset="brats2023", **allowed) == pytest.approx((4 / 5 + 2 / 3 + 0) / 3)


@pytest.mark.parametrize("writer", [write_slicer, write_dicom_seg])
@pytest.mark.parametrize("rules", ["", f'class_names = "{NAMES}"'])
def test_a_segment_for_each_group_is_scored_as_that_group(tmp_path, writer, rules):
    (tmp_path / "team").mkdir()
    writer(tmp_path / "team/a", {name: np.isin(TRUTH, labels) for name, labels in GROUPS.items()})
    writer(tmp_path / "team/b", {"Core": TRUTH == 1, "Whole": TRUTH > 0})
    assert challenge(tmp_path, rules) == pytest.approx((1 + (1 + 2 / 3 + 0) / 3) / 2)


@pytest.mark.parametrize(
    ("segments", "cause"),
    [
        ({"whole": TRUTH == 2, "core": TRUTH == 1}, "pixels that are in 'core' and in no other group"),
        ({"whole": TRUTH > 0, "oedema": TRUTH == 2}, "'whole', which is a group of labels, and 'oedema', which is not"),
    ],
)
def test_segments_that_only_seem_to_be_the_groups_are_refused(tmp_path, segments, cause):
    with pytest.raises(InputError, match=cause):
        dice(tmp_path, segments, classes=GROUPS, class_names=NAMES)


def test_truths_that_hold_the_groups_are_not_taken_for_labels(tmp_path):
    file = write_slicer(tmp_path / "case", {name: np.isin(TRUTH, labels) for name, labels in GROUPS.items()})
    with pytest.raises(InputError, match="has whole as a class of its own"):
        segassay.score(file, file, ["dice"], classes=GROUPS, class_names=NAMES, jobs=1)
