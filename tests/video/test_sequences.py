import json
import shutil
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import segassay
from harness import save, save_all
from segassay import InputError
from segassay.io.video.opening import frame_of, open_source
from segassay.io.video.sequences import read_sequence
from segassay.registry.registry import load_registry
from segassay.segmenting.tracking import Tracker
from video_clips import lossless, panning


def read(location):
    return read_sequence(load_registry(), location)


@pytest.mark.parametrize(
    ("names", "numbers"),
    [
        (["00012", "00020"], [12, 20]),
        (["take2_9_v1", "take2_10_v1"], [9, 10]),
        (["a1", "b1", "c"], [0, 1, 2]),
        (["a2", "b1"], [0, 1]),
        (["7"], [7]),
    ],
)
def test_frame_numbers_come_from_names(tmp_path, names, numbers):
    save_all(tmp_path, **{name: [position] for position, name in enumerate(names)})
    (tmp_path / "meta.json").write_text("{}")
    sequence = read(tmp_path)
    assert list(sequence.numbers) == numbers
    assert [sequence.read(number).labels.item() for number in numbers] == list(range(len(names)))
    with pytest.raises(InputError, match="no mask for frame 99"):
        sequence.read(99)


def test_photographs_are_found_by_the_number_in_their_names(tmp_path):
    for number in (1, 2, 5):
        save(tmp_path / f"{number}.png", [[number]])
    video = open_source(load_registry(), tmp_path)
    assert [frame_of(video, number)[0, 0, 0] for number in (1, 2, 5)] == [1, 2, 5]
    for absent in (0, 3, 6):
        with pytest.raises(InputError, match=f"no frame {absent}"):
            frame_of(video, absent)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    source = lossless(folder / "a clip & é.mkv", panning(6) + panning(6, 1))
    segassay.segment_files(source, "srm", folder / "out", frames="1::3")
    return folder


@pytest.fixture
def segmented(project, tmp_path):
    return shutil.copytree(project, tmp_path / "first") / "out" / "a clip & é"


def test_the_index_holds_frames_times_shots_and_a_source_that_moves_along(segmented, tmp_path):
    moved = shutil.move(tmp_path / "first", tmp_path / "second")
    sequence = read(moved / "out" / segmented.name)
    assert (list(sequence.numbers), list(sequence.cuts)) == ([1, 4, 7, 10], [7])
    assert sequence.times[4] == (Fraction(4, 25), Fraction(5, 25))
    assert sequence.source == moved / "a clip & é.mkv"
    assert (sequence.files[10].name, sequence.provenance["segmenter"]) == ("00010.png", "srm")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2"),
        ({"frames": [1]}, "damaged"),
        ({"cuts": ["a"]}, "damaged"),
        ({"source": 3}, "damaged"),
        ({"source": "a\0"}, "names must be text"),
        ({"lookups": [["file"]]}, "wrong form"),
        ({"frames": [{"number": 1.5, "name": "00001"}]}, "whole numbers"),
        ({"frames": [{"number": 4, "name": "00004"}, {"number": 1, "name": "00001"}]}, "rising order"),
        ({"frames": [{"number": 1, "name": "00001", "start": "0", "end": "1e999999999"}]}, "fractions"),
    ],
)
def test_a_bad_index_is_refused(segmented, change, message):
    index = segmented / "sequence.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | change))
    with pytest.raises(InputError, match=message):
        read(segmented)


@given(st.lists(arrays(np.int64, (4, 5), elements=st.sampled_from([-3, 0, 1, 2, 2**40])), min_size=2, max_size=5))
def test_matching_only_renames_regions_and_never_revives_a_label(frames):
    tracker, seen, before = Tracker(), set(), set()
    for frame in frames:
        labels = tracker.matched(frame)
        now = set(labels.flat)
        assert len(set(zip(frame.flat, labels.flat, strict=True))) == len(now) == len(set(frame.flat))
        assert now & seen <= before and min(now) >= 0
        seen, before = seen | now, now
    assert np.array_equal(tracker.matched(7 - frames[-1]), labels)


def test_the_larger_part_of_a_split_keeps_the_label():
    tracker = Tracker()
    tracker.matched(np.array([[0, 0, 0, 0, 0, 1]]))
    assert tracker.matched(np.array([[0, 0, 1, 1, 1, 2]])).tolist() == [[2, 2, 0, 0, 0, 1]]
