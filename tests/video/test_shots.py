from itertools import islice

import numpy as np
import pytest

from segassay import open_video
from segassay.segmenting.shots import find_cuts
from video_clips import panning


@pytest.mark.parametrize(
    ("name", "cuts"), [("bikes.mp4", [30, 76, 137, 187, 242]), ("goldeneye-vfr-drop3.mp4", [60, 140])]
)
def test_published_cuts(data, name, cuts):
    assert find_cuts(open_video(data / "videos" / name)) == cuts


def test_published_fade_and_cuts_to_and_from_black(data):
    video = open_video(data / "videos" / "testvideo.mp4")
    *cuts, fade = find_cuts(islice(video, 420))
    assert cuts == [30, 180] and abs(fade - 377) <= 1


def test_repeated_frames_are_no_cuts():
    assert find_cuts(frame for frame in panning(200)[::10] for _ in range(3)) == []


def test_no_cut_inside_davis_sequences(data):
    folders = {path.parent for path in (data / "davis").glob("**/JPEGImages/**/*.jpg")}
    assert len(folders) == 5
    assert [find_cuts(open_video(folder)) for folder in folders] == [[]] * 5


@pytest.mark.parametrize("lengths", [(1, 9), (9, 1), (6, 3, 6), (6, 1, 6), (6, 2, 6)])
def test_short_shots(lengths):
    frames = [frame for seed, length in enumerate(lengths) for frame in panning(length, seed)]
    assert find_cuts(frames) == np.cumsum(lengths)[:-1].tolist()


def test_a_fade_through_black_is_cut_in_its_middle():
    gains = [*np.linspace(1, 0, 20), *np.linspace(0, 1, 20)]
    frames = [(gain * frame).astype(np.uint8) for gain, frame in zip(gains, panning(20) + panning(20, 1), strict=True)]
    (cut,) = find_cuts(frames)
    assert abs(cut - 20) <= 1  # The two scenes differ in brightness.
    assert find_cuts(frames[:20]) == find_cuts(frames[20:]) == []


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_flash_is_no_cut(length):
    frames = panning(20)
    frames[8 : 8 + length] = [np.full_like(frames[0], 255)] * length
    assert find_cuts(frames) == []


def test_noise_flat_frames_and_a_change_of_size():
    assert find_cuts(np.random.default_rng(0).integers(0, 256, (12, 20, 20, 3), np.uint8)) == []
    assert find_cuts([]) == find_cuts(np.zeros((5, 1, 1, 3), np.uint8)) == []
    assert find_cuts([np.full((side, 900, 3), 99, np.uint8) for side in (1, 1, 2, 2)]) == [2]
