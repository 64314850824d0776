"""The files of 0.2.0 open whole, and its folders go on working. Paths inside them were shortened to /campaign."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import segassay
from harness import save
from segassay import InputError
from segassay.batch.settings import Settings, read_settings
from segassay.io.video.sequences import read_sequence
from segassay.pipeline.store import Store
from segassay.registry.registry import load_registry
from segassay.report import write_report
from segassay.workbench.strokes import AnnotationFile
from segassay_api import Segment, read_mask_origins

RAMP = np.arange(24).reshape(4, 6)
WIDTHS = {"a": 3, "b": 4, "c": 5}  # Of each truth. Its prediction is one column wider.
DICE = {name: 2 * width / (2 * width + 1) for name, width in WIDTHS.items()}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "0.2.0", tmp_path / "old", copy_function=shutil.copy)


def bright(width):
    return np.tile(np.arange(10) <= width, (6, 1))


@pytest.mark.parametrize(("name", "step"), [("indexed", 1), ("grey16", 1000), ("rgb24", 100_000)])
def test_region_maps(old, name, step):
    mask = segassay.read_segmentation(old / f"{name}.png")
    np.testing.assert_array_equal(mask.labels, RAMP * step)
    assert mask.provenance == {"note": name}


def test_a_segmenters_mask_still_says_what_it_is(old):
    mask = segassay.read_segmentation(old / "masks/a.png")
    np.testing.assert_array_equal(mask.labels, bright(3))
    assert (mask.exact, mask.provenance["segmenter"]) == (True, "bright")
    assert segassay.read_segmentation(old / "run/predictions/bright/a.png").boolean
    assert read_mask_origins(old / "masks")["a.png", mask.provenance["key"]].source == "../images/a.png"


@pytest.mark.parametrize(("file", "lowest", "unit"), [("volume.npz", -5, "mm"), ("volume.tif", 0, "um")])
def test_volumes(old, file, lowest, unit):
    volume = segassay.read_segmentation(old / file)
    np.testing.assert_array_equal(volume.labels, RAMP.reshape(2, 3, 4) + lowest)
    assert (volume.spacing, volume.unit, volume.provenance) == ((2.0, 0.5, 0.5), unit, {"note": "volume"})


def test_archives(old):
    volume = segassay.read_segmentation(old / "volume.npz")
    assert (volume.orientation, np.flatnonzero(volume.void).tolist()) == ("RAS", [22, 23])
    objects = segassay.read_segmentation(old / "objects.npz")
    assert objects.segments == (Segment(1, 7, score=0.25), Segment(2, 8, crowd=True, area=12.0))
    assert objects.task == "instance"
    np.testing.assert_array_equal(segassay.read_labels(old / "stack.npz"), [RAMP, RAMP // 2])
    np.testing.assert_array_equal(segassay.read_segmentation(old / "boundaries.npz").strength, RAMP / 32)
    halves = segassay.read_segmentation(old / "hierarchy/a.npz").cut(0.1)
    np.testing.assert_array_equal(halves == halves[0, 0], bright(3))


def test_sequence(old):
    np.testing.assert_array_equal(segassay.read_labels(old / "masks/frames"), [*map(bright, WIDTHS.values())])
    sequence = read_sequence(load_registry(), old / "masks/frames")
    assert (sequence.source, sequence.provenance["segmenter"]) == (old.resolve() / "frames", "bright")


def test_description(old):
    np.testing.assert_array_equal(segassay.read_labels(old / "a.xml"), bright(3))
    assert segassay.export(old / "masks/a.png", old / "a.xml").is_file()


def test_segment_replaces_its_masks_views_hierarchies_and_frames(old):
    segassay.segment_files(old / "images/a.png", "srm", old / "masks", views=["labels"])
    segassay.segment_files(old / "frames", "srm", old / "masks", sequence=True)
    for file in ("a.png", "frames/0.png"):
        assert segassay.read_segmentation(old / "masks" / file).provenance["segmenter"] == "srm"
    tree = segassay.segment_files(old / "images/a.png", "rsst", old / "hierarchy", hierarchy=True, level=0.25)
    assert segassay.read_segmentation(tree.written["a"]).level == 0.25


def test_run_folder(old):
    with closing(sqlite3.connect(old / "run/results.sqlite")) as database:
        keys = {table: database.execute(f"SELECT key FROM {table}").fetchall() for table in ("predictions", "scores")}
    with closing(Store(old / "run")) as store:
        assert len(keys["predictions"]) == 3
        assert all(store.get(table, key) for table, rows in keys.items() for (key,) in rows)
    stored = json.loads((old / "run/results.json").read_text())["methods"]["bright"]["items"]
    again = segassay.run(old / "campaign.toml", old / "run", jobs=1, report=False)["bright"].per_item
    assert again == stored
    assert {name: values["dice"] for name, values in stored.items()} == pytest.approx(DICE)


def test_a_mask_corrected_in_its_run_folder_is_kept(old):
    save(old / "run/predictions/bright/b.png", bright(0))
    with pytest.raises(InputError, match=r"b\.png was not written by `run`"):
        segassay.run(old / "campaign.toml", old / "run", jobs=1, report=False)


@pytest.mark.parametrize("file", ["results.csv", "report/tables.tex"])
def test_a_result_that_was_edited_later_is_kept(old, file):
    edited = old / "scores" / file
    edited.write_text("mine")
    os.utime(edited, (0, (old / "scores/run.json").stat().st_mtime + 3600))
    with pytest.raises(InputError, match=edited.name):
        segassay.score(old / "truth", old / "truth", ["dice"], output=old / "scores", jobs=1)
    assert edited.read_text() == "mine"


def test_scores_are_reported_and_replaced(old):
    assert f"{np.mean([*DICE.values()]):.3f}" in write_report(old / "scores").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="results of `score`"):
        segassay.run(old / "campaign.toml", old / "scores", jobs=1)
    assert segassay.score(old / "truth", old / "truth", ["dice"], output=old / "scores", jobs=1)["dice"] == 1


def test_surrogate_model(old):
    square = np.zeros((120, 120), bool)
    square[30:90, 30:90] = True
    spec = f"mhd_surrogate:model={old / 'surrogate.json'}"
    scores = segassay.score(np.roll(square, 7, 0), square, [spec])
    found = [scores[spec + part] for part in (".low", "", ".high")]
    assert found == pytest.approx([0.4666462, 0.4666626, 0.4666790], abs=1e-6)  # As 0.2.0 gives them.


def test_parameter_file(old):
    assert read_settings(old / "settings.toml") == Settings(segmenter="srm", parameters={"q": 64}, frames="::5")


def test_strokes(old):
    stored, found = json.loads((old / "strokes.json").read_text()), AnnotationFile.read(old / "strokes.json")

    def kept(before, after):
        if isinstance(before, dict):
            return all(kept(value, after[key]) for key, value in before.items())
        if isinstance(before, list):
            return len(before) == len(after) and all(map(kept, before, after))
        return before == after

    assert kept(stored, json.loads(found.model_dump_json()))
