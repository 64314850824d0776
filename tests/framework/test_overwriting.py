"""Every command replaces only what segassay wrote and nobody has changed since, and never mixes two runs."""

import errno
import os
import shutil
import sqlite3
import sys
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segassay
from harness import plugin, save, write
from segassay import InputError, segment_files
from segassay.authoring.demo import write_demo
from segassay.host import PluginHost
from segassay.io.locking import locked
from segassay.io.ownership import Ownership
from segassay.registry.registry import load_registry
from video_clips import panning

TOP = 'baselines = false\nmetrics = ["dice"]'
CUT = "@segmenter\ndef cut(image, *, level: int = 100):\n    return image[..., 0] > level"


def correct(path):
    """Change one label as a careful editor would, keeping the header and writing in place."""
    mask = segassay.read_segmentation(path)
    labels = mask.labels.copy()
    labels.flat[0] += 1
    draft = path.with_name(f".edited{''.join(path.suffixes)}")
    segassay.write_labels(draft, replace(mask, labels=labels))
    path.write_bytes(draft.read_bytes())
    draft.unlink()
    return path.read_bytes()


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["a", "sub/a", "é b"]), st.integers(0, 2)), max_size=12))
def test_the_rule_against_a_model(tmp_path_factory, steps):
    folder, written, held = tmp_path_factory.mktemp("rule"), set(), {}
    ownership = Ownership(folder)
    for by_user, name, content in steps:
        allowed = by_user or held.get(name, content) == content or (name, held[name]) in written
        try:
            if by_user:
                write(folder / name, str(content))
            else:
                with ownership.writing(folder / name) as draft:
                    draft.write_text(str(content))
                written.add((name, content))
            held[name] = content
        except InputError:
            assert not allowed
        else:
            assert allowed
        assert (folder / name).read_text() == str(held[name])


@pytest.mark.parametrize("sequence", [False, True])
def test_segment_stops_at_a_corrected_mask_and_deletes_nothing(project, sequence):
    images, out = project.folder / "images", project.output
    segment_files(images, "srm", out, sequence=sequence, jobs=1)
    masks = out / "images" if sequence else out
    corrected = correct(masks / "b.png")
    with pytest.raises(InputError, match=r"b\.png.* (changed since|would delete)"):
        segment_files(images, "srm:q=9", out, sequence=sequence, jobs=1)
    assert (masks / "b.png").read_bytes() == corrected and (masks / "a.png").exists()
    (masks / "b.png").rename(project.folder / "mine.png")
    assert not segment_files(images, "srm:q=9", out, sequence=sequence, jobs=1).failures


def test_an_interrupted_segment_leaves_no_mask_or_view_of_the_last_segmenter(project):
    def interrupt(doing, done, total):
        raise KeyboardInterrupt

    images, out = project.folder / "images", project.output
    segment_files(images, "srm", out, views=["mean"], jobs=1)
    other = segment_files(save(project.folder / "other.png", panning(1)[0]), "srm", out).written["other"]
    with pytest.raises(KeyboardInterrupt):
        segment_files(images, "rsst", out, jobs=1, progress=interrupt)
    assert list(out.rglob("*.png")) == [other]


def test_a_hierarchy_replaces_the_mask_and_is_then_kept(project):
    image = project.folder / "images/a.png"
    segment_files(image, "srm", project.output)
    times = [segment_files(image, "rsst", project.output, hierarchy=True).written["a"].stat() for _ in range(2)]
    assert times[0].st_mtime_ns == times[1].st_mtime_ns
    assert [path.name for path in project.output.glob("a.*")] == ["a.npz"]


def test_a_volumes_mask_lies_where_it_does_and_is_known_as_ours(tmp_path):
    affine = np.array([[0, -2, 0, 5], [0.5, 0, 0, 6], [0, 0, 3, 7], [0, 0, 0, 1]])
    voxels = np.arange(60, dtype=np.int16).reshape(4, 5, 3)
    nibabel.save(nibabel.Nifti1Image(voxels, affine), tmp_path / "scan.nii.gz")
    code = "@segmenter(raw=True)\ndef cut(scan, *, level: int):\n    return scan[None] > level"
    plugins = [plugin(tmp_path / "cut.py", code)]
    for level in (10, 20):
        done = segment_files(tmp_path / "scan.nii.gz", f"cut:level={level}", tmp_path / "out", plugins=plugins)
        saved = nibabel.load(done.written["scan"])
        np.testing.assert_array_equal(saved.dataobj, voxels > level)
        np.testing.assert_allclose(saved.affine, affine)


def test_two_segment_runs_cannot_share_a_folder(project):
    with locked(project.output), pytest.raises(InputError, match="Another run"):
        segment_files(project.folder / "images", "srm", project.output)
    assert not project.output.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="imitates a POSIX file system")
def test_a_file_system_without_locks_is_named(project, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    class Unlockable(sqlite3.Connection):
        def execute(self, *_):
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorname = "SQLITE_BUSY"
            raise error

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr("fcntl.lockf", refuse)
    monkeypatch.setattr(sqlite3, "connect", lambda path, **options: Unlockable(path, **options))
    project.campaign('[methods.t]\npredictions = "truth"')
    with pytest.raises(InputError, match="has no file locks"):
        project.run()
    assert segment_files(project.folder / "images/a.png", "srm", project.folder / "masks").written
    assert "has no locks" in caplog.text


def test_run_stops_at_a_corrected_prediction_before_any_work(project):
    project.campaign("[methods.cut]", TOP, CUT)
    project.run()
    path = project.output / "predictions/cut/b.png"
    corrected, cached = correct(path), len(list((project.output / "cache").rglob("*.png")))
    project.campaign("[methods.first]\nsegmenter = 'cut'\nlevel = 7\n[methods.cut]", TOP)
    with pytest.raises(InputError, match=r"b\.png .* changed since"):
        project.run()
    assert len(list((project.output / "cache").rglob("*.png"))) == cached
    mine = path.rename(project.folder / "mine.png")
    linked = path.with_name("of no item.png")
    linked.hardlink_to(mine)
    assert project.run()["cut"]["dice"] == 1
    assert mine.read_bytes() == linked.read_bytes() == corrected


def test_run_stops_at_a_corrected_frame_but_makes_a_deleted_one_again(project):
    for kind in ("images", "truth"):
        shutil.copytree(project.folder / kind, project.folder / f"video_{kind}" / "clip")
    campaign = project.campaign("[methods.cut]", 'baselines = false\ntask = "video"\nmetrics = ["davis_j"]', CUT)
    write(
        campaign,
        campaign.read_text()
        .replace('images = "images"', 'videos = "video_images"')
        .replace('= "truth"', '= "video_truth"'),
    )
    project.run()
    frame = project.output / "predictions/cut/clip/b.png"
    corrected = correct(frame)
    with pytest.raises(InputError, match=r"b\.png .* changed since"):
        project.run()
    assert frame.read_bytes() == corrected
    frame.unlink()
    assert project.run()["cut"]["davis_j"] == 1 and frame.exists()


@pytest.mark.parametrize("file", ["results.csv", "results.json", "predictions/cut.xml"])
def test_run_stops_at_an_edited_result(project, file):
    project.campaign("[methods.cut]", f'{TOP}\nexport = "mpeg7"', CUT)
    project.run()
    edited = write(project.output / file, (project.output / file).read_text() + "checked")
    with pytest.raises(InputError, match=f"{edited.name} .* changed since"):
        project.run()
    edited.rename(project.folder / "mine")
    assert project.run()["cut"]["dice"] == 1 and edited.exists()


def test_score_stops_at_a_campaigns_results(project):
    project.campaign('[methods.t]\npredictions = "truth"', TOP)
    project.run()
    before = (project.output / "results.json").read_bytes()
    with pytest.raises(InputError, match="results of a campaign"):
        segassay.score(project.folder / "truth", project.folder / "truth", ["dice"], output=project.output)
    assert (project.output / "results.json").read_bytes() == before


def test_export_replaces_only_its_own_unchanged_description(project):
    masks, path = project.folder / "truth", project.folder / "masks.xml"
    first = segassay.export(masks, path).read_text()
    assert segassay.export(masks, path, outlines=True).read_text() != first
    for text in (first + "<!-- checked -->", "<annotations/>"):
        write(path, text)
        with pytest.raises(InputError, match=r"masks\.xml was not written by `export`"):
            segassay.export(masks, path)
        assert path.read_text() == text


def test_a_plugins_command_follows_the_rule_through_its_host(tmp_path):
    host, path = PluginHost(load_registry()), tmp_path / "model.json"
    for content in (b"1", b"2"):
        host.write_file(path, content)
    write(path, "3")
    for attempt in (lambda: host.check_output(path), lambda: host.write_file(path, b"4")):
        with pytest.raises(InputError, match=r"model\.json"):
            attempt()
    assert path.read_text() == "3"


def test_the_demo_keeps_a_corrected_truth(tmp_path):
    write_demo(tmp_path)
    corrected = correct(tmp_path / "truth/scene01/exact.png")
    os.remove(tmp_path / "images/scene01.png")
    write_demo(tmp_path)
    assert (tmp_path / "truth/scene01/exact.png").read_bytes() == corrected


def test_an_earlier_mask_that_is_the_input_is_not_replaced_by_its_own_result(project):
    mask = segment_files(project.folder / "images/a.png", "srm", project.output).written["a"]
    before = mask.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        segment_files(mask, "rsst", project.output)
    assert mask.read_bytes() == before
