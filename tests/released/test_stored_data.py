"""Each folder here holds files as that release wrote them, from generated data. They are never written again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import segassay
from harness import cli
from segassay.pipeline.store import Store
from segassay.workbench.strokes import AnnotationFile

RAMP = np.arange(24).reshape(4, 6)
WIDTHS = {"a": 3, "b": 4, "c": 5}  # Of each truth. Its prediction is one column wider.
DICE = {name: 2 * width / (2 * width + 1) for name, width in WIDTHS.items()}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).parent / "0.1.0", tmp_path / "old")


def bright(width):
    return np.tile(np.arange(10) <= width, (6, 1))


@pytest.mark.parametrize(("name", "step"), [("indexed", 1), ("grey16", 1000), ("rgb24", 100_000)])
def test_region_maps(old, name, step):
    np.testing.assert_array_equal(segassay.read_labels(old / f"{name}.png"), RAMP * step)


def test_archives(old):
    volume = segassay.read_segmentation(old / "volume.npz")
    np.testing.assert_array_equal(volume.labels, RAMP.reshape(2, 3, 4) - 5)
    assert volume.spacing == (2.0, 0.5, 0.5)
    halves = segassay.read_segmentation(old / "hierarchy/a.npz").cut(0.1)
    np.testing.assert_array_equal(halves == halves[0, 0], bright(3))


def test_sequence(old):
    np.testing.assert_array_equal(segassay.read_labels(old / "sequence/frames"), [*map(bright, WIDTHS.values())])


def test_run_folder(old):
    with closing(sqlite3.connect(old / "run/results.sqlite")) as database:
        keys = {table: database.execute(f"SELECT key FROM {table}").fetchall() for table in ("predictions", "scores")}
    with closing(Store(old / "run")) as store:
        assert len(keys["predictions"]) == 3
        assert all(store.get(table, key) for table, rows in keys.items() for (key,) in rows)
    stored = json.loads((old / "run/results.json").read_text())
    cli("report", old / "run")
    assert f"{np.mean([*DICE.values()]):.3f}" in (old / "run/report.html").read_text("utf-8")
    again = segassay.run(old / "campaign.toml", old / "run", jobs=1, report=False)["bright"].per_item
    assert again == stored["methods"]["bright"]["items"] == {k: {"dice": pytest.approx(v)} for k, v in DICE.items()}


def test_surrogate_model(old):
    square = np.zeros((200, 200), bool)
    square[50:150, 50:150] = True
    spec = f"mhd_surrogate:model={old / 'surrogate.json'}"
    assert segassay.score(np.roll(square, 7, 0), square, [spec])[spec] == pytest.approx(0.279054, abs=1e-6)


def test_strokes(old):
    (stroke,) = AnnotationFile.read(old / "strokes.json").drawing.strokes
    assert (stroke.tool, stroke.label, stroke.size, stroke.points) == ("brush", 2, 3, [(1, 1), (4, 1)])
