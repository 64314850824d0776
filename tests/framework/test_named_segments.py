"""DICOM-SEG files count their segments from 1, so an absent class must not move the others to wrong labels."""

import json

import nibabel
import numpy as np
import pytest

import segassay
from harness import cli_json, write
from medical_files import AFFINE, write_dicom_seg
from segassay_api import InputError

NAMES = {1: "necrosis", 2: "oedema", 3: "enhancing"}
NAMED = "1=necrosis,2=oedema,3=enhancing"


def save(folder, cases, as_dicom=()):
    """Each case holds the given labels, each in a place of its own."""
    folder.mkdir()
    for case, present in cases.items():
        labels = np.zeros((8, 8, 4), np.uint8)
        for label in present:
            labels[2 * label : 2 * label + 2, 2:6, 1:3] = label
        if case in as_dicom:
            write_dicom_seg(folder / case, {NAMES[label]: labels == label for label in present})
        else:
            nibabel.save(nibabel.Nifti1Image(labels, AFFINE), folder / f"{case}.nii.gz")
    return folder


def test_a_presets_groups_keep_the_names_of_the_data_set(tmp_path):
    cases = {"a": (3, 2, 1), "b": (2, 3)}
    save(tmp_path / "labelsTr", cases)
    save(tmp_path / "team", cases, "ab")
    write(tmp_path / "dataset.json", json.dumps({"labels": {name: label for label, name in NAMES.items()}}))
    campaign = """
        preset = "brats2023"
        metrics = ["dice"]
        baselines = false
        dataset = { name = "nnunet", path = "." }
        methods.team.predictions = "team"
    """
    results = segassay.run(write(tmp_path / "challenge.toml", campaign), tmp_path / "out", jobs=1)
    assert results["team"].datasets[""].best["dice"] == 1


@pytest.mark.parametrize(
    ("cases", "dicom_truths", "dicom_predictions", "options", "cause"),
    [
        ({"a": (1, 2, 3), "b": (2, 3)}, "", "ab", {}, "'oedema' has the number 2 in .*a.dcm, but 1 in .*b.dcm"),
        ({"a": (1, 2, 3), "b": (2, 3)}, "", "b", {"preset": "brats2023"}, "b.dcm has the classes .oedema"),
        ({"a": (1, 2, 3), "b": (2, 3), "c": (2, 3)}, "abc", "", {}, "'oedema' has the number 2"),
    ],
)
def test_numbers_that_are_no_labels_stop_the_run(tmp_path, cases, dicom_truths, dicom_predictions, options, cause):
    sides = save(tmp_path / "team", cases, dicom_predictions), save(tmp_path / "truth", cases, dicom_truths)
    with pytest.raises(InputError, match=f'{cause}.*class_names="N='):
        segassay.score(*sides, ["dice"], jobs=1, **options)
    given = [f"--{name}={value}" for name, value in options.items()]
    assert cli_json("score", *sides, "-m", "dice", "--jobs=1", *given, "--class-names", NAMED)["summary"]["dice"] == 1


@pytest.mark.parametrize("predicted", [{"a": (1, 2), "b": (1,)}, {"a": (1, 2)}])
def test_a_miss_is_not_measured_by_the_size_of_a_cropped_file(tmp_path, predicted):
    truth = save(tmp_path / "truth", {"a": (1, 2), "b": (1, 2)}, "ab")
    team = save(tmp_path / "team", predicted, "ab")
    options = {"class_names": NAMED, "missing": "worst", "jobs": 1}
    with pytest.raises(InputError, match="missed_distance="):
        segassay.score(team, truth, ["hd95"], **options)
    assert segassay.score(team, truth, ["hd95"], missed_distance=400, **options)["hd95"] == 400 / 2 / len(predicted)


def test_a_label_map_is_refused_where_files_number_their_segments_differently(tmp_path):
    cases = {"a": (1, 2, 3), "b": (2, 3)}
    sides = save(tmp_path / "team", cases, "ab"), save(tmp_path / "truth", cases, "")
    with pytest.raises(InputError, match="no one `label_map` fits both"):
        segassay.score(*sides, ["dice"], jobs=1, task="semantic", label_map="1=2,2=3")
    with pytest.raises(InputError, match="no one `label_map` fits both"):
        segassay.score(*sides, ["pq"], jobs=1, task="panoptic", components=26, label_map="1=2,2=3")


def test_a_label_map_renumbers_segments_that_overlap(tmp_path):
    labels = np.zeros((8, 8, 4), np.uint8)
    labels[1:7, 1:7, 1:3], labels[3:5, 3:5, 1:3] = 2, 1
    nibabel.save(nibabel.Nifti1Image(labels, AFFINE), tmp_path / "t.nii.gz")
    write_dicom_seg(tmp_path / "p", {"whole": labels > 0, "core": labels == 1})
    scores = segassay.score(tmp_path / "p.dcm", tmp_path / "t.nii.gz", ["dice"], task="semantic", label_map="1=2,2=1")
    assert {label: row.value for label, row in scores.columns["dice"].classes.items()} == {1: 1, 2: 2 * 32 / (36 + 32)}
