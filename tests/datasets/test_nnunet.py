"""The nnunet data set, against nnU-Net's own evaluation."""

import json

import numpy as np
import pytest

import segassay
from harness import save, write
from segassay import InputError
from segassay.host import PluginHost
from segassay.protocol.options import bind_options
from segassay.registry.registry import load_registry
from segassay_plugins.datasets.nnunet import nnunet

CAMPAIGN = (
    'metrics = ["dice", "precision", "recall"]\n[dataset]\nname = "nnunet"\npath = "{}"\n[methods.m]\npredictions = "p"'
)


def run(folder, path):
    write(folder / "c.toml", CAMPAIGN.format(path))
    return segassay.run(folder / "c.toml", folder / "out", jobs=1, report=False).document()["methods"]["m"]


def link(path, target):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(target.read_bytes())


# Dice, TP, FP and FN from nnunetv2 2.8.1.
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "brats",
            {
                "whole tumor": (0.979347, 24397, 83, 946),
                "tumor core": (0.920885, 9568, 319, 1325),
                "enhancing tumor": (0.792393, 250, 29, 102),
            },
        ),
        ("ignore", {"whole tumor": (0.978448, 24016, 83, 975), "tumor core": (0.916845, 9190, 316, 1351)}),
    ],
)
def test_regions_and_the_ignore_label_equal_nnunet(data, tmp_path, name, expected):
    link(tmp_path / "dataset.json", data / f"medical/nnunet/{name}.dataset.json")
    link(tmp_path / "labelsTr/case.nii.gz", data / "medical/brats/hnfnetv1-20.nii.gz")
    link(tmp_path / "p/case.nii.gz", data / "medical/brats/sanet0-20.nii.gz")
    classes = run(tmp_path, ".")["classes"]
    assert list(classes["dice"]) == list(expected)
    for group, (dice, hits, false, missed) in expected.items():
        assert classes["dice"][group]["mean"] == pytest.approx(dice, abs=1e-6)
        assert classes["precision"][group]["mean"] == pytest.approx(hits / (hits + false), abs=1e-12)
        assert classes["recall"][group]["mean"] == pytest.approx(hits / (hits + missed), abs=1e-12)


def test_a_real_description_names_its_classes(data, tmp_path):
    write(tmp_path / "masks/a.mha", "")
    path = data / "medical/nnunet/toothfairy2.dataset.json"
    listing = nnunet(PluginHost(load_registry()), path=path, truth=tmp_path / "masks")
    options = bind_options(listing.protocol)
    assert (len(options["classes"]), options["classes"][7], options["label_groups"]) == (42, "Pharynx", {})
    assert [item.name for item in listing.items] == ["a"]


@pytest.mark.parametrize(
    "labels", [{"background": "0", "cell": "1", "wall": 255}, {"0": "bg", "1": "cell", "255": "wall"}]
)
def test_the_test_split_with_its_ending_and_channels(tmp_path, labels):
    write(tmp_path / "dataset.json", json.dumps({"labels": labels, "file_ending": ".png"}))
    truth = np.kron([[0, 1], [255, 0]], np.ones((4, 4)))
    for file in ("labelsTs/a.png", "labelsTs/notes.tif", "imagesTs/a_0000.png", "imagesTs/a_0001.png", "p/a.png"):
        save(tmp_path / file, truth)
    result = run(tmp_path, "labelsTs")
    assert list(result["items"]) == ["a"]
    assert {row["name"]: row["mean"] for row in result["classes"]["dice"].values()} == {"cell": 1, "wall": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "does not name its labels"),
        ('{"labels": {"a": 1.5}}', "gives 'a' the label 1.5"),
        ('{"labels": {"a": 1, "ignore": [2, 3]}}', "ignore must be one number"),
        ('{"labels": {"background": 0}}', "no label to score"),
        ('{"labels": {"a": 1}, "file_ending": ".mha"}', "Correct the file_ending"),
    ],
)
def test_bad_descriptions_are_refused(tmp_path, text, message):
    write(tmp_path / "dataset.json", text)
    write(tmp_path / "labelsTr/a.nii.gz", "")
    with pytest.raises(InputError, match=message):
        nnunet(PluginHost(load_registry()), path=tmp_path)
