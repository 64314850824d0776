"""Saving from Explore: masks, settings and description change together, or not at all."""

import os
import shlex
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import segassay
from harness import plugin, save
from segassay.batch.settings import read_settings
from segassay.workbench.swapping import move_together, roll_back
from video_clips import lossless, panning
from workbench_kit import three_things

PLUGINS = """
    CALLS = []

    @segmenter
    def moody(image, *, above: int = 128, fails_at: int = -1, hangs_at: int = -1):
        CALLS.append(1)
        if len(CALLS) == fails_at:
            raise ValueError("no luck")
        if len(CALLS) == hangs_at:
            time.sleep(1000)
        return image[..., 0] > above
    """


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return tmp_path_factory.mktemp("top")


@pytest.fixture(scope="module")
def server(view, top, tmp_path_factory):
    return view(top, "--plugin", plugin(tmp_path_factory.mktemp("code") / "mine.py", PLUGINS))


@pytest.fixture
def folder(top, tmp_path):
    return save(top / tmp_path.name / "cat.png", three_things()[0]).parent


@pytest.fixture
def saving(server, folder):
    def ask(name, frames=None, mpeg7=False, replace=True, **parameters):
        asked = {"segmenter": "moody", "parameters": parameters, "frames": frames, "mpeg7": mpeg7}
        return server.post("save", item=f"{folder.name}/{name}", replace=replace, **asked)

    return ask


def contents(folder):
    shown = (path for path in folder.rglob("[!.]*") if not path.parent.name.startswith("."))
    return {path: path.read_bytes() for path in shown if path.is_file()}


def test_a_range_that_fails_or_is_cancelled_leaves_the_old_result(server, saving, folder):
    lossless(folder / "clip.mkv", panning(8))
    saved = folder / "segmented"
    saving("clip.mkv", "0:3", mpeg7=True).raise_for_status()
    (saved / "clip/notes.txt").write_text("mine")
    before = contents(saved)
    assert "no luck" in saving("clip.mkv", "2:8", fails_at=3).json()["error"]
    assert contents(saved) == before

    with ThreadPoolExecutor() as pool:
        slow = pool.submit(saving, "clip.mkv", "2:8", hangs_at=5)
        while not (folder / ".unfinished-clip.mkv/clip/00005.png").exists() and not slow.done():
            time.sleep(0.02)
        server.post("cancel")
        assert slow.result().json()["error"] == "Stopped."
    assert contents(saved) == before
    finished = {path.name: path.stat().st_mtime_ns for path in folder.glob(".unfinished-clip.mkv/clip/[!.]*.png")}

    saving("clip.mkv", "2:8", hangs_at=5).raise_for_status()
    assert server.get("saving", item=f"{folder.name}/clip.mkv").json()["done"] == [2, 3, 4, 5, 6, 7]
    assert finished
    assert finished.items() <= {path.name: path.stat().st_mtime_ns for path in saved.glob("clip/*.png")}.items()
    assert read_settings(saved / "clip.toml").frames == "2:8"
    again = segassay.export(saved / "clip", saved / "again.xml", media=folder / "clip.mkv")
    assert (saved / "clip.xml").read_bytes() == again.read_bytes()
    assert (saved / "clip/notes.txt").read_text() == "mine"
    assert not list(folder.glob(".unfinished*"))


def test_an_images_files_change_together_and_never_over_the_users_edits(saving, folder):
    saved = folder / "segmented"
    saving("cat.png", mpeg7=True).raise_for_status()
    before = contents(saved)
    assert "no luck" in saving("cat.png", fails_at=1).json()["error"]
    assert contents(saved) == before

    command = shlex.split(saving("cat.png", above=50).json()["command"])
    assert all(path.read_bytes() != content for path, content in before.items())
    before = contents(saved)
    segassay.segment_files(command[2], output=command[6], **vars(read_settings(saved / "cat.toml")))
    assert contents(saved) == before

    for name in ("cat.toml", "cat.xml"):
        (saved / name).write_bytes(before[saved / name] + b"\n")
        assert name in saving("cat.png").json()["error"]
        (saved / name).unlink()
    corrected = save(saved / "cat.png", three_things()[1]).read_bytes()
    assert "segmented: cat.png." in saving("cat.png").json()["error"]
    assert (saved / "cat.png").read_bytes() == corrected


def test_a_save_asks_before_it_discards_masks_that_it_does_not_make_again(saving, folder):
    video, saved = folder / "clip.mkv", folder / "segmented"
    lossless(video, panning(8))
    saving("clip.mkv", "2:5", replace=False).raise_for_status()
    saving("clip.mkv", "2:6", replace=False).raise_for_status()
    before = contents(saved)
    assert "other settings (moody, above=128" in saving("clip.mkv", "2:6", replace=False, above=9).json()["error"]
    narrower = saving("clip.mkv", "2:4", replace=False)
    assert narrower.status_code == 409
    assert narrower.json()["error"].endswith(f"2 masks in {saved / 'clip'}: 00004.png, 00005.png.")
    assert not list(folder.glob(".unfinished*"))

    lossless(video, [255 - frame for frame in panning(8)])
    assert "differs from the saved one" in saving("clip.mkv", "2:6", replace=False).json()["error"]
    assert contents(saved) == before
    saving("clip.mkv", "2:4").raise_for_status()
    assert len(list(saved.glob("clip/*.png"))) == 2


def test_an_images_mask_from_the_command_line_is_not_discarded_unasked(server, folder):
    segassay.segment_files(folder / "cat.png", "srm", folder / "segmented", parameters={"q": 4}, jobs=1)
    asked = {"item": f"{folder.name}/cat.png", "segmenter": "srm"}
    assert server.post("save", **asked).status_code == 409
    server.post("save", **asked, parameters={"q": 4}).raise_for_status()


def test_a_refusal_names_every_corrected_frame(saving, folder):
    lossless(folder / "clip.mkv", panning(4))
    saving("clip.mkv").raise_for_status()
    for frame in (1, 3):
        save(folder / f"segmented/clip/0000{frame}.png", np.ones((48, 64)))
    error = saving("clip.mkv", above=9).json()["error"]
    assert "clip/00001.png, clip/00003.png." in error
    assert "rename clip in" in error


def test_pictures_of_one_name_keep_a_result_each(saving, folder):
    save(folder / "cat.jpg", np.zeros((8, 8, 3)))
    lossless(folder / "cat.mkv", panning(2))
    firsts = [saving(name).json()["files"][0] for name in ("cat.jpg", "cat.png", "cat.mkv", "cat.png")]
    assert firsts == ["cat.png", "png/cat.png", "mkv/cat", "png/cat.png"]
    assert Image.open(folder / "segmented/cat.png").size == (8, 8)


def test_a_negative_frame_is_refused(saving, folder):
    lossless(folder / "clip.mkv", panning(4))
    assert "count from 0" in saving("clip.mkv", "-3:").json()["error"]


@pytest.mark.parametrize("done", range(4))
def test_a_swap_that_is_cut_short_is_undone(tmp_path, monkeypatch, done):
    for name in ("a", "b", "new a", "new b"):
        (tmp_path / name).write_text(name)
    before = contents(tmp_path)
    moves = [(tmp_path / name, tmp_path / f"old {name}") for name in "ab"]
    moves += [(tmp_path / f"new {name}", tmp_path / name) for name in "ab"]
    rename, calls = os.rename, iter(range(100))

    def dying(source, target):
        if next(calls) >= done:
            raise OSError("the disk is gone")
        rename(source, target)

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "rename", dying)
        move_together(moves, tmp_path / ".journal")
    roll_back(tmp_path / ".journal")
    assert contents(tmp_path) == before
