import os
import random
import shutil
import socket
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import save
from segassay import InputError, open_video
from video_clips import decoded, encode, lossless, panning

DECODED = {
    "mpeg1-ps.mpg": 470,
    "mpeg2-ps.mpg": 86,
    "mpeg2-ts.ts": 58,
    "mpeg2-interlaced.mov": 25,
    "mpeg4-divx5-bframes.avi": 1499,
    "mpeg4-skipped-frames.avi": 96,
    "bikes.mp4": 250,
    "testvideo.mp4": 720,
    "goldeneye-vfr-drop3.mp4": 160,
    "counter.mp4": 30,
    "delayed_start.mp4": 24,
    "h264-editlist.mp4": 12,
    "iphone-rotated.mov": 62,
    "mjpeg.mov": 25,
    "wmv9-vfr.wmv": 191,
    "vp9-chrome-vfr.webm": 74,
    "newtonscradle.gif": 36,
}
UNEVEN = [40 + number * 3 // 2 for number in range(50)]
OPEN_GOP = {"x264-params": "open-gop=1:keyint=12:bframes=3:b-adapt=0:scenecut=0"}
CLIPS = {
    "mpeg1.mpg": {"codec": "mpeg1video", "g": 12, "bf": 2},
    "mpeg2.mpg": {"codec": "mpeg2video", "g": 12, "bf": 2},
    "mpeg2.ts": {"codec": "mpeg2video", "g": 12, "bf": 2, "stamps": UNEVEN},
    "no-stamps.m2v": {"codec": "mpeg2video", "g": 12, "bf": 2},
    "mpeg4.avi": {"codec": "mpeg4", "g": 12, "bf": 2},
    "mpeg4.mov": {"codec": "mpeg4", "g": 12, "bf": 2, "stamps": UNEVEN},
    "h264.mp4": {"g": 12, "container": {"movflags": "faststart"}},
    "h264.avi": {"g": 12},
    "open-gop.mp4": OPEN_GOP,
    "open-gop.ts": OPEN_GOP,
    "open-gop.mkv": {**OPEN_GOP, "stamps": UNEVEN},
    "intra-refresh.mkv": {"x264-params": "intra-refresh=1:keyint=12"},
    "ten-bit.mp4": {"g": 12, "pixels": "yuv420p10le"},
    "no-stamps.h264": OPEN_GOP,
    "hevc.mp4": {"codec": "libx265", "x265-params": "keyint=12:log-level=none"},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "bare.mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "animation.mov": {"codec": "qtrle", "pixels": "rgb24", "g": 12},
    "uncompressed.avi": {"codec": "rawvideo", "pixels": "bgr24"},
    "wmv2.wmv": {"codec": "wmv2", "g": 12},
    "vp8.webm": {"codec": "libvpx", "g": 12},
    "vp9.webm": {"codec": "libvpx-vp9", "g": 12, "crf": 32, "b": 0, "stamps": UNEVEN},
    "animated.gif": {"codec": "gif", "pixels": "rgb8"},
}


def same(frames, expected):
    return all(np.array_equal(one, other) for one, other in zip(frames, expected, strict=True))


def assert_random_access(video, expected):
    order = random.Random(0).sample(range(len(expected)), len(expected))
    assert len(video) == len(expected)
    for number in [*order, *range(len(expected)), *range(0, len(expected), 3)]:
        assert np.array_equal(video[number], expected[number]), number


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: encode(folder / name, panning(50, shape=(46, 70)), **options) for name, options in CLIPS.items()}


@pytest.mark.parametrize(("name", "count"), DECODED.items())
def test_random_access_equals_sequential_decoding_of_real_files(data, name, count):
    path = data / "videos" / name
    numbers = [count - 1, 0, *random.Random(0).sample(range(count), 3), count - 2]
    with av.open(str(path)) as container:
        expected = {
            number: np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
            for number, frame in enumerate(container.decode(video=0))
            if number in numbers
        }
    with open_video(path) as video:
        assert (len(video), video.damage) == (count, None)
        assert same((video[number] for number in numbers), (expected[number] for number in numbers))
        assert len(video.times) == count + 1 and video.times[0] == 0
        assert all(earlier < later for earlier, later in pairwise(video.times))


@pytest.mark.parametrize("name", CLIPS)
def test_every_frame_of_generated_clips(clips, name):
    expected = list(decoded(clips[name]))
    with open_video(clips[name]) as video:
        assert same(video, expected) and all(frame.flags.c_contiguous for frame in video)
        assert_random_access(video, expected)
        stamps = CLIPS[name].get("stamps", range(50))
        assert video.times[:50] == [Fraction(stamp - stamps[0], 25) for stamp in stamps]
        assert video.damage is None


@settings(max_examples=15)
@given(st.lists(st.integers(-50, 49), max_size=12))
def test_any_order_of_access_also_during_iteration(clips, numbers):
    expected = list(decoded(clips["open-gop.ts"]))
    with open_video(clips["open-gop.ts"]) as video:
        for position, (frame, number) in enumerate(zip(video, numbers, strict=False)):
            assert same([frame, video[number]], [expected[position], expected[number]])


def test_times_of_a_variable_rate(data):
    video = open_video(data / "videos" / "goldeneye-vfr-drop3.mp4")
    assert (video.times[60], video.times[140]) == (Fraction(90 * 1001, 24000), Fraction(210 * 1001, 24000))


def test_joined_files_whose_clocks_and_sizes_differ(tmp_path):
    parts = [encode(tmp_path / f"{side}.ts", panning(20, side, (side, 64)), g=6) for side in (32, 48, 40)]
    (joined := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video = open_video(joined)
    assert_random_access(video, [frame for part in parts for frame in decoded(part)])
    assert list(video.times) == [Fraction(number, 25) for number in range(61)]


@pytest.mark.parametrize("name", ["animation.mov", "h264.mp4"])
def test_writing_to_a_frame_harms_no_other(clips, name):
    expected = [frame.copy() for frame in decoded(clips[name])]
    video = open_video(clips[name])
    for number, frame in enumerate(video):
        assert same([frame, video[number]], [expected[number]] * 2)
        frame[:] = video[number][:] = 0


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="this PyAV cannot write a rotation")
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_moves_a_marked_corner(tmp_path, degrees, mirrored):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:8, :8] = 255
    video = open_video(encode(tmp_path / "turned.mov", [stored] * 2, "png", "rgb24", turn=(degrees, mirrored)))
    shown = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    assert same([video[0], *video], [shown] * 3) and video[1].flags.c_contiguous
    assert video.rotation == degrees


@pytest.mark.parametrize("name", ["h264.mp4", "open-gop.mkv", "mpeg4.avi", "vp9.webm", "mpeg2.ts", "animated.gif"])
def test_a_truncated_file_says_how_far_it_decodes(clips, tmp_path, name):
    whole = clips[name].read_bytes()
    (path := tmp_path / name).write_bytes(whole[: len(whole) * 4 // 5])
    video = open_video(path)
    frames = list(video)
    assert 5 < len(frames) < 50 and f"{len(frames)} frames" in video.damage and name in video.damage
    assert same(frames[:-4], list(decoded(clips[name]))[: len(frames) - 4])
    assert_random_access(video, frames)


@pytest.mark.parametrize("name", ["h264.mp4", "mpeg2.mpg", "mpeg4.avi", "vp9.webm"])
def test_random_access_stays_exact_past_a_corrupt_stretch(clips, tmp_path, name):
    content = bytearray(clips[name].read_bytes())
    middle = len(content) * 2 // 3
    content[middle : middle + 400] = bytes(400)
    (path := tmp_path / name).write_bytes(content)
    video = open_video(path)
    assert name == "mpeg2.mpg" or name in video.damage  # In MPEG-2, zeros are legal stuffing.
    assert_random_access(video, list(video))


def test_damaged_h264_is_patched_up_as_on_one_core(tmp_path):
    content = bytearray(encode(tmp_path / "wide.h264", panning(6, shape=(512, 1024)), preset="ultrafast").read_bytes())
    content[-900:-600] = random.Random(0).randbytes(300)
    (path := tmp_path / "damaged.h264").write_bytes(content)
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        expected = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    video = open_video(path)
    assert video.damage and same(video, expected)
    assert_random_access(video, expected)


def test_indices_and_closing(clips):
    with open_video(clips["h264.mp4"]) as video:
        assert np.array_equal(video[-50], video[np.int64(0)])
        for number in (50, -51):
            with pytest.raises(IndexError, match="has 50"):
                video[number]
    with pytest.raises(InputError, match="closed"):
        video[0]


@pytest.mark.parametrize("content", [b"", b"some text", bytes(5000)])
def test_what_is_no_video_is_refused(tmp_path, content):
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.mp4"):
        open_video(tmp_path / "bad.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".m3u8"])
def test_a_playlist_opens_nothing(clips, tmp_path, suffix):
    shutil.copy(clips["mpeg2.ts"], tmp_path / "local.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in (f"http://127.0.0.1:{server.getsockname()[1]}/clip.ts", "local.ts"):
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{target}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{target}'\n",
            ):
                (tmp_path / f"list{suffix}").write_text(text)
                with pytest.raises(InputError):
                    open_video(tmp_path / f"list{suffix}")
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no colon in a name")
@pytest.mark.parametrize("name", ["concat:a.mp4", "%03d & é?.mp4"])
def test_a_file_name_is_only_a_name(clips, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clips["h264.mp4"], name)
    assert len(open_video(name)) == 50


def test_folders_and_patterns_are_in_numeric_order(tmp_path):
    for number in (10, 9, 100):
        save(tmp_path / f"key{number}.png", [[number]])
    save(tmp_path / "poster.png", [[0]])
    assert [frame[0, 0].tolist() for frame in open_video(tmp_path / "key{name}.png")] == [[9] * 3, [10] * 3, [100] * 3]
    video = open_video(tmp_path)
    assert (len(video), video[-2][0, 0, 0], video.times) == (4, 100, None)


def test_lossless_frames_come_back_as_they_went_in(tmp_path):
    assert same(open_video(lossless(tmp_path / "exact.mkv", panning(5))), panning(5))


def test_a_title_in_an_old_encoding_does_not_matter(tmp_path):
    path = lossless(tmp_path / "clip.avi", panning(3))
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    np.testing.assert_array_equal(list(open_video(path)), panning(3))
