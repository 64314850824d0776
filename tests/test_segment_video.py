import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
from PIL import Image, PngImagePlugin

import segassay
from harness import cli, is_running, plugin, save, wait_for
from segassay import InputError, read_labels, segment_files
from segassay.io.video.index import read_index
from video_clips import encode, lossless, panning

METHODS = """
    def called():
        with open(os.environ["CALLS"], "a") as calls:
            calls.write(".")
            if calls.tell() == int(os.environ.get("STOP_AT", 0)):
                calls.flush()
                time.sleep(int(os.environ.get("SLEEP", 0)))
                raise RuntimeError("stopped")

    def bands(image, count):
        return image[..., 0].astype(int) * count // 256

    @segmenter
    def shuffled(image, *, count: int = 4):
        called()
        return np.random.default_rng(int(image.sum())).permutation(count)[bands(image, count)]

    @segmenter
    def stateful(frames, *, count: int = 4):
        for age, image in enumerate(frames):
            called()
            yield bands(image, count) + age * np.random.randint(3)

    @segmenter
    def reading(frames):
        for age, image in enumerate(frames):
            called()
            yield bands(image, int(Path(os.environ["CALLS"]).with_name("count").read_text()) if age == 2 else 2)

    @segmenter
    def asking(image, host):
        return host.segmenter("shuffled")(image)

    @segmenter
    def bright(image):
        return image[..., 0] > 128

    @segmenter(raw=True)
    def as_stored(pixels):
        return pixels

    @segmenter
    def too_few(frames):
        yield bands(next(frames), 2)
"""


@pytest.fixture
def methods(tmp_path, monkeypatch):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return plugin(tmp_path / "methods.py", METHODS)


@pytest.fixture
def clip(tmp_path):
    return lossless(tmp_path / "clip.mkv", panning(8) + panning(8, 1))


def run(clip, spec, output, methods, frames=slice(None)):
    done = segment_files(clip, spec, output, plugins=[methods], frames=frames, jobs=1)
    assert not done.failures
    return done.written["clip"]


def calls(tmp_path):
    count = len((tmp_path / "calls").read_text()) if (tmp_path / "calls").exists() else 0
    (tmp_path / "calls").unlink(missing_ok=True)
    return count


def masks(folder):
    return np.stack([read_labels(path) for path in sorted(folder.glob("*.png"))])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_labels_follow_regions_and_none_crosses_a_cut(clip, methods, tmp_path):
    labels = masks(run(clip, "shuffled:count=2", tmp_path / "out", methods))
    assert set(labels[:8].flat).isdisjoint(labels[8:].flat)
    for shot in (labels[:8], labels[8:]):
        assert np.array_equal(shot[1:, :, :-1], shot[:-1, :, 1:])


def test_a_video_segmenter_starts_again_at_a_cut(clip, methods, tmp_path):
    labels = masks(run(clip, "stateful", tmp_path / "out", methods))
    assert np.array_equal(labels[8], panning(8, 1)[0][..., 0] // 64 + labels[:8].max() + 1)


def test_classes_keep_their_labels(clip, methods, tmp_path):
    cli("segment", clip, "--with", "shuffled", "--keep-labels", "--frames", "7:9", "-o", tmp_path, "--plugin", methods)
    own = [segassay.segment(frame, "shuffled", plugins=[methods]) for frame in (panning(8)[7], panning(8, 1)[0])]
    assert np.array_equal(masks(tmp_path / "clip"), own)


def test_boolean_masks_are_classes(clip, methods, tmp_path):
    labels = masks(run(clip, "bright", tmp_path / "out", methods))
    assert np.array_equal(labels, np.stack(panning(8) + panning(8, 1))[..., 0] > 128)


def test_a_raw_segmenter_gets_the_depth_of_its_frames(methods, tmp_path):
    save(tmp_path / "deep" / "0.png", [[3, 40000]], np.uint16)
    done = segment_files(tmp_path / "deep", "as_stored", tmp_path / "out", sequence=True, plugins=[methods])
    assert masks(done.written["deep"]).tolist() == [[[3, 40000]]]


@pytest.mark.parametrize(("name", "repeated"), [("shuffled", 5), ("stateful", 8)])
def test_resuming_gives_the_same_files(clip, methods, tmp_path, monkeypatch, name, repeated):
    whole = run(clip, name, tmp_path / "whole", methods)
    calls(tmp_path)
    monkeypatch.setenv("STOP_AT", "12")
    assert "Frame 11: RuntimeError" in segment_files(clip, name, tmp_path / "out", plugins=[methods]).failures["clip"]
    assert calls(tmp_path) == 12
    for expected in (repeated, 0):
        run(clip, name, tmp_path / "out", methods)
        assert calls(tmp_path) == expected
        assert contents(tmp_path / "out" / "clip") == contents(whole)


def correct(path):
    """Change one pixel, and keep the header, as the workbench does."""
    with Image.open(path) as image:
        header, labels = PngImagePlugin.PngInfo(), np.array(image)
        for key, text in image.text.items():
            header.add_text(key, text)
    labels[0, 0] = labels[0, 0] == 0
    Image.fromarray(labels).save(path, pnginfo=header)


@pytest.mark.parametrize(
    ("name", "first", "second", "added"),
    [
        ("shuffled", "2:6", "2:12", 6),
        ("shuffled", "0:8", ":", 8),
        ("shuffled", ":5:3", "0::3", 4),
        ("stateful", ":10", ":12", 4),
    ],
)
def test_a_longer_range_keeps_the_corrections_and_adds_frames(clip, methods, tmp_path, name, first, second, added):
    whole = contents(run(clip, name, tmp_path / "whole", methods, second))
    folder = run(clip, name, tmp_path / "out", methods, first)
    corrected = min(folder.glob("*.png"))
    correct(corrected)
    expected = {**whole, corrected.name: corrected.read_bytes()}
    calls(tmp_path)
    for count in (added, 0):
        run(clip, name, tmp_path / "out", methods, second)
        assert calls(tmp_path) == count
        assert contents(folder) | {"sequence.json": whole["sequence.json"]} == expected
        assert replace(read_index(folder), lookups=[]) == replace(read_index(tmp_path / "whole/clip"), lookups=[])


@pytest.mark.parametrize(
    ("first", "second", "frames"),
    [
        *(("shuffled", "shuffled", frames) for frames in ("2:5", "1:9", "3:9", "2:9:2", "10:13", "2:-12")),
        ("shuffled", "shuffled:count=3", "2:9"),
        ("stateful", "stateful", "2:9"),
    ],
)
def test_what_cannot_be_extended_names_every_correction_and_changes_nothing(
    clip, methods, tmp_path, first, second, frames
):
    folder = run(clip, first, tmp_path / "out", methods, "2:6")
    for name in ("00003.png", "00004.png"):
        correct(folder / name)
    before = contents(folder)
    with pytest.raises(InputError, match=r"00003\.png, 00004\.png\. .* would delete"):
        run(clip, second, tmp_path / "out", methods, frames)
    assert contents(folder) == before


def test_a_spot_check_passes_over_corrected_frames(clip, methods, tmp_path, caplog):
    folder = run(clip, "shuffled", tmp_path / "out", methods, ":4")
    correct(folder / "00000.png")
    Image.fromarray(np.zeros((48, 64), np.uint8)).save(folder / "00002.png")
    (tmp_path / "weights.bin").write_text("new")
    assert len(masks(run(clip, "shuffled", tmp_path / "out", methods, ":6"))) == 6
    assert "spot check" in caplog.text


def test_a_killed_command_carries_on(clip, methods, tmp_path):
    arguments = ["segment", clip, "--with", "shuffled", "-o", tmp_path / "out", "--plugin", methods]
    hanging = {**os.environ, "STOP_AT": "6", "SLEEP": "600"}
    with subprocess.Popen([sys.executable, "-m", "segassay", *arguments], env=hanging) as process:
        while process.poll() is None and not (
            (tmp_path / "calls").exists() and (tmp_path / "calls").stat().st_size > 5
        ):
            time.sleep(0.02)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_for(lambda: not any(is_running(worker.pid) for worker in workers))
    calls(tmp_path)
    cli(*arguments)
    assert (calls(tmp_path), len(masks(tmp_path / "out" / "clip"))) == (
        3 + 11,
        16,
    )  # STOP_AT has changed, so three frames are checked.


@pytest.mark.parametrize("change", ["source", "code", "parameters", "range"])
def test_a_change_starts_afresh(clip, methods, tmp_path, change):
    run(clip, "shuffled", tmp_path / "out", methods)
    calls(tmp_path)
    if change == "source":
        lossless(clip, panning(9, 5))
    if change == "code":
        methods.write_text(methods.read_text().replace("// 256", "// 300"))
    spec = "shuffled:count=3" if change == "parameters" else "shuffled"
    run(clip, spec, tmp_path / "out", methods, slice(-3 if change == "range" else None, None))
    assert calls(tmp_path) == len(masks(tmp_path / "out" / "clip")) == {"source": 9, "range": 3}.get(change, 16)


@pytest.mark.parametrize("name", ["reading", "asking"])
def test_what_a_segmenter_turns_to_while_it_runs_counts(clip, methods, tmp_path, name):
    (tmp_path / "count").write_text("2")
    for expected in (4, 0):
        run(clip, name, tmp_path / "out", methods, slice(4))
        assert calls(tmp_path) == expected
    (tmp_path / "count").write_text("3")
    methods.write_text(methods.read_text().replace("int(image.sum())", "7"))
    run(clip, name, tmp_path / "out", methods, slice(4))
    assert calls(tmp_path) == 4


def test_a_short_or_hanging_segmenter_fails_its_video(clip, methods, tmp_path, monkeypatch):
    assert "Frame 1: It yielded nothing" in segment_files(clip, "too_few", tmp_path, plugins=[methods]).failures["clip"]
    monkeypatch.setenv("STOP_AT", "3")
    monkeypatch.setenv("SLEEP", "600")
    assert segment_files(clip, "stateful", tmp_path, plugins=[methods], timeout=1).failures
    assert len(masks(tmp_path / "clip")) == 2


def test_a_mixed_folder_with_damaged_files(tmp_path):
    inputs, out = tmp_path / "in", tmp_path / "out"
    frames = panning(30)
    whole = encode(inputs / "good.mkv", frames, g=5).read_bytes()
    (inputs / "short.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    (inputs / "junk.mp4").write_text("no video")
    save(inputs / "photo.jpg", frames[0])
    save(inputs / "still.gif", frames[0])
    save(
        inputs / "moving.gif", frames[0], save_all=True, append_images=[Image.fromarray(frame) for frame in frames[1:3]]
    )
    said = cli("segment", inputs, "--with", "srm", "-o", out, "-j", 1, status=1).stderr
    assert sorted(os.listdir(out)) == [".segassay-origins", "good", "moving", "photo.png", "short", "still.png"]
    assert (len(masks(out / "good")), len(masks(out / "moving"))) == (30, 3)
    assert (
        f"only {len(masks(out / 'short'))} frames" in said
        and "junk.mp4" in said
        and "4 of 6" in said
        and "1 in part" in said
    )
    assert segment_files(inputs / "short.mkv", "srm", out, frames=":3").failures == {}
    assert "cut short" in segment_files(inputs / "short.mkv", "srm", out, frames="-2:").failures["short"]


def test_replacing_the_frames_of_another_range_is_said(clip, tmp_path, caplog):
    for frames in (":3", "3:"):
        segment_files(clip, "srm", tmp_path / "out", frames=frames)
    assert "Replacing the 3 frames" in caplog.text


def test_folders_of_frames_keep_their_names_and_report_progress(tmp_path):
    for shot in ("a", "b"):
        for number, frame in enumerate(panning(4), 9):
            save(tmp_path / "in" / shot / f"f{number}.png", frame)
    (tmp_path / "in" / "b" / "f11.png").write_text("no image")
    reports = []
    options = {"sequence": True, "frames": "1:", "jobs": 1, "progress": lambda *report: reports.append(report)}
    done = segment_files(tmp_path / "in", "srm", tmp_path / "out", **options)
    assert sorted(os.listdir(done.written["a"])) == ["f10.png", "f11.png", "f12.png", "sequence.json"]
    assert len(masks(done.written["b"])) == 1 and "f11.png" in done.failures["b"]
    assert reports[-1] == ("Segmenting", 4, 4)
    assert list(segment_files(tmp_path / "in/a/f{name}.png", "srm", tmp_path / "o", sequence=True).written) == ["a"]


def test_views_of_a_video_follow_its_range_and_truth(clip, tmp_path):
    save(tmp_path / "truth" / "clip" / "00002.png", np.zeros((48, 64)))
    for frames in (":5", "1:3"):
        segment_files(clip, "srm", tmp_path / "out", frames=frames, views=["mean", "errors"], truth=tmp_path / "truth")
    assert sorted(os.listdir(tmp_path / "out/views/mean/clip")) == ["00001.png", "00002.png"]
    assert os.listdir(tmp_path / "out/views/errors/clip") == ["00002.png"]


@pytest.mark.parametrize("indexed", [False, True])
def test_masks_of_others_are_never_replaced(clip, tmp_path, indexed):
    if indexed:
        segment_files(clip, "srm", tmp_path / "out", frames=":2")
    save(tmp_path / "out" / "clip" / "00001.png", [[1]])
    before = contents(tmp_path / "out" / "clip")
    with pytest.raises(InputError, match="not written by `segment`"):
        segment_files(clip, "srm:q=9", tmp_path / "out")
    assert contents(tmp_path / "out" / "clip") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": "16:"}, "has 16 frames"),
        ({"frames": "5:2"}, "none in the range"),
        ({"frames": "::0"}, "START:STOP:STEP"),
        ({"frames": "::-1"}, "START:STOP:STEP"),
        ({"frames": "7"}, "START:STOP:STEP"),
        ({"hierarchy": True}, "still images"),
    ],
)
def test_refusals(clip, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        segment_files(clip, "srm", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
