import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import segassay
from harness import cli, plugin, save, write
from segassay import InputError, read_image, read_labels, segment_files, views
from segassay.batch.settings import Settings, read_settings, write_settings
from video_clips import panning


@pytest.fixture
def images(tmp_path):
    for seed, name in enumerate("ab"):
        save(tmp_path / "in" / f"{name}.png", panning(1, seed)[0])
    return tmp_path / "in"


def test_masks_and_views(images, tmp_path):
    out, truth = tmp_path / "out", np.tri(48, 64, dtype=np.uint8)
    for name in "ab":
        save(tmp_path / "truth" / f"{name}_gt.png", truth)
    specs = ["boundaries", "mean", "labels", "region:label=1", "errors", "errors:task=binary,ignore=1"]
    options = [word for spec in specs for word in ("--view", spec)]
    cli("segment", images, "--with", "srm:q=64", "-o", out, "--truth", tmp_path / "truth", "-j", 1, *options)
    image = read_image(images / "b.png")
    labels = segassay.segment(image, "srm", q=64)
    assert np.array_equal(read_labels(out / "b.png"), labels)
    expected = {
        "boundaries": views.boundaries(image, labels),
        "mean": views.mean_colour(image, labels),
        "labels": views.label_colours(labels),
        "region-label-1": views.isolated(image, labels, 1),
        "errors": views.partition_errors(labels, truth),
        "errors-task-binary-ignore-1": views.class_errors(labels > 1, truth > 0, truth == 1),  # Void is no object.
    }
    assert sorted(os.listdir(out / "views")) == sorted(expected)
    for name, picture in expected.items():
        assert np.array_equal(read_image(out / "views" / name / "b.png"), picture), name
    assert segassay.score(out, out, ["rand"], jobs=1)["rand"] == 1


def test_a_level_cuts_the_hierarchy_or_is_saved_in_it(images, tmp_path):
    tree = segassay.segment(images / "a.png", "rsst", hierarchy=True)
    level = float(tree.altitudes[-4])
    cut = segment_files(images / "a.png", "rsst", tmp_path / "cut", level=level).written["a"]
    assert np.array_equal(read_labels(cut), tree.cut(level))
    whole = segment_files(images / "a.png", "rsst", tmp_path / "whole", level=level, hierarchy=True).written["a"]
    assert segassay.read_segmentation(whole).level == level
    video = segment_files(images, "rsst", tmp_path / "video", level=level, sequence=True).written["in"]
    assert np.array_equal(read_labels(video / "a.png"), tree.cut(level))


@pytest.mark.parametrize(
    ("target", "options"), [("a.png", {}), ("a.npz", {"hierarchy": True}), ("views/mean/a.png", {"views": ["mean"]})]
)
def test_only_its_own_files_are_replaced(images, tmp_path, target, options):
    for _ in range(2):
        assert segment_files(images / "a.png", "rsst", tmp_path / "out", **options).written
    path = tmp_path / "out" / target
    segassay.write_labels(path, np.eye(3, dtype=int))
    with pytest.raises(InputError, match="not written by `segment`"):
        segment_files(images / "a.png", "rsst", tmp_path / "out", **options)
    assert np.array_equal(read_labels(path), np.eye(3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": ":3"}, "sequence=True"),
        ({"sequence": True}, "one image"),
        ({"views": ["boundary"]}, "Did you mean 'boundaries'"),
        ({"views": ["region"]}, "needs the parameter label"),
        ({"views": ["errors"]}, "`truth`"),
        ({"level": 2}, "from 0 to 1"),
        ({"scribbles": "marks.png"}, "takes no scribbles"),
    ],
)
def test_refusals(images, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        segment_files(images / "a.png", "srm", tmp_path / "out", **options)


def test_a_parameter_file_survives_writing_and_moving(tmp_path):
    def settings(folder):
        parameters = {"weights": folder / "é" / "w.pt", "size": (1, 2), "names": {3: 'a "b"'}, "limit": None}
        paths = {"scribbles": folder / "marks.png", "plugins": (folder / "mine.py",)}
        views = ("mean", "errors:task=binary,ignore=255")
        return Settings(segmenter="mine", frames="::2", level=0.0, views=views, parameters=parameters, **paths)

    plugin(
        tmp_path / "first" / "mine.py",
        """
        @segmenter
        def mine(image, *, weights: Path, size: tuple[int, int], names: dict[int, str], limit: int | None = 1): ...
        """,
    )
    write_settings(tmp_path / "first" / "p.toml", settings(tmp_path / "first"))
    moved = shutil.move(tmp_path / "first", tmp_path / "second")
    assert read_settings(moved / "p.toml") == settings(moved)


def test_options_override_the_file(images, tmp_path):
    path = write(tmp_path / "p.toml", 'segmenter = "srm:q=8"\nviews = "mean"\nsequence = true\nframes = ":1"\n')
    stored = Settings(segmenter="srm", parameters={"q": 8}, views=("mean",), sequence=True, frames=":1")
    assert read_settings(path) == read_settings(path, segmenter="srm") == stored
    assert read_settings(path, segmenter="srm:q=9") == replace(stored, parameters={"q": 9})
    assert read_settings(path, segmenter="kmeans") == replace(stored, segmenter="kmeans", parameters={})
    cli("segment", images, "--params", path, "--frames", "1:", "-o", tmp_path / "out")
    assert os.listdir(tmp_path / "out/views/mean/in") == ["b.png"]
    assert np.array_equal(read_labels(tmp_path / "out/in/b.png"), segassay.segment(images / "b.png", "srm", q=8))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no segmenter"),
        ("segmenter = srm", "quotes"),
        ('segmenter = "srm"\nq = 3', r"below a line \[parameters\]"),
        ('segmenter = "srm"\n[parameters]\nframes = ":3"', "Move frames above"),
        ('segmenter = "srm:q=2"\n[parameters]\nq = 3', "twice"),
        ('segmenter = "srm"\n[parameters]\nq = "many"', "q of srm must be"),
        ('segmenter = "srm"\nframes = "1-5"', "START:STOP:STEP"),
        ('segmenter = "srm"\nparameters = 3', "must be a table"),
    ],
)
def test_mistakes_in_a_parameter_file(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"p\.toml.*{message}"):
        read_settings(write(tmp_path / "p.toml", text))


def test_a_segmenter_must_be_chosen(images, tmp_path):
    assert "--with" in cli("segment", images, "-o", tmp_path / "out", status=2).stderr


def test_the_error_map_of_scribbles_takes_2_as_background(tmp_path):
    truth, marks = np.zeros((20, 30), np.uint8), np.zeros((20, 30), np.uint8)
    truth[5:15, 10:20], marks[10, 15], marks[0, 0] = 255, 1, 2
    files = {"scribbles": save(tmp_path / "marks.png", marks), "truth": save(tmp_path / "truth.png", truth)}
    segment_files(save(tmp_path / "a.png", truth), "bpt", tmp_path / "out", views=["errors:task=binary"], **files)
    shown = read_image(tmp_path / "out/views/errors-task-binary/a.png")
    assert np.array_equal(shown, views.class_errors(truth > 0, truth > 0))
