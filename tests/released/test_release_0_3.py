"""The files of 0.3.0 open whole, and its folders go on working."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import segassay
from segassay.report import write_report
from segassay.workbench.strokes import AnnotationFile
from segassay_api import Grid

RAMP = np.arange(24).reshape(4, 6)
WIDTHS = {"a": 3, "b": 4, "c": 5}  # Of each truth. Its prediction is one column wider.
DICE = {name: 2 * width / (2 * width + 1) for name, width in WIDTHS.items()}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "0.3.0", tmp_path / "old", copy_function=shutil.copy)


def test_a_region_map_keeps_its_names(old):
    mask = segassay.read_segmentation(old / "named.png")
    np.testing.assert_array_equal(mask.labels, RAMP % 3)
    assert (mask.class_names, mask.task, mask.provenance) == ({1: "cat", 2: "dog"}, "semantic", {"note": "named"})


def test_an_archive_keeps_its_grid(old):
    mask = segassay.read_segmentation(old / "placed.npz")
    np.testing.assert_array_equal(mask.labels, RAMP.reshape(2, 3, 4))
    assert (mask.grid, mask.unit) == (Grid((5, 6, 7), ((0, 0, 2), (0, -0.5, 0), (0.5, 0, 0))), "mm")


def test_an_archive_keeps_probabilities(old):
    truth = segassay.read_labels(old / "probabilities.npz")
    np.testing.assert_array_equal(truth, RAMP < 16)
    segassay.write_labels(old / "truth.png", truth)
    expected = np.mean(-np.log(np.maximum(RAMP, 32 - RAMP) / 32))
    assert segassay.score(old / "probabilities.npz", old / "truth.png", ["nll"])["nll"] == pytest.approx(expected)


def test_an_archive_keeps_overlapping_objects(old):
    mask = segassay.read_segmentation(old / "overlapping.npz")
    assert [(each.category, each.score) for each in mask.segments] == [(7, 0.75), (8, 0.25)]
    truth = {"masks": np.stack([RAMP < 14, RAMP > 9]), "labels": [7, 8]}
    assert segassay.score(mask, truth, ["coco_ap"])["coco_ap"] == pytest.approx(1)


def test_segment_reads_and_replaces_its_masks_and_frames(old):
    frames = [np.tile(np.arange(10) <= width, (6, 1)) for width in WIDTHS.values()]
    np.testing.assert_array_equal(segassay.read_labels(old / "masks/frames"), frames)
    np.testing.assert_array_equal(segassay.read_labels(old / "masks/a.png"), frames[0])
    segassay.segment_files(old / "images/a.png", "srm", old / "masks")
    assert segassay.read_segmentation(old / "masks/a.png").provenance["segmenter"] == "srm"


def test_run_folder(old):
    assert f"{np.mean([*DICE.values()]):.3f}" in write_report(old / "run").read_text(encoding="utf-8")
    stored = json.loads((old / "run/results.json").read_text())["methods"]["bright"]["items"]
    assert {name: values["dice"] for name, values in stored.items()} == pytest.approx(DICE)
    assert segassay.run(old / "campaign.toml", old / "run", jobs=1, report=False)["bright"].per_item == stored


def test_a_model_without_truth(old):
    square = np.zeros((96, 96), bool)
    square[30:66, 30:66] = True
    spec = f"estimate:model={old / 'estimate.json'}"
    scores = segassay.score(square, None, [spec], images=segassay.read_image(old / "rosette.png"))
    found = [scores[spec + part] for part in (".low", "", ".high")]
    assert found == pytest.approx([0.50188, 0.56395, 0.62603], abs=1e-3)  # As 0.3.0 gives them.


def test_strokes(old):
    stored = json.loads((old / "strokes.json").read_text())
    found = json.loads(AnnotationFile.read(old / "strokes.json").model_dump_json())
    assert found.items() >= stored.items()
