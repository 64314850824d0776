import shutil
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

import segassay
from harness import try_link
from mpeg7_documents import check_boxes, find, label_of, read, schema_file, texts, valid
from segassay import InputError, export
from segassay_plugins.codecs._mpeg7.times import Clock, seconds_of
from video_clips import encode, lossless, panning


def save_frames(folder, frames, repeats=1):
    for number, row in frames.items():
        segassay.write_labels(folder / f"{number:05}.png", np.tile(np.array([row], np.uint8), repeats))
    return folder


def spans(element, path):
    return [[part.text for part in time] for time in find(element, f"{path}/m:MediaTime")]


def check_moving_regions(tree):
    """Each label of a shot has one moving region, which refers to exactly that label's still regions."""
    for shot in find(tree, "//m:VideoSegment"):
        stills = defaultdict(list)
        for region in find(shot, ".//m:SpatialDecomposition/m:StillRegion"):
            stills[label_of(region)].append(region.get("id"))
        moving = [(label_of(region), find(region, ".//@idref")) for region in find(shot, ".//m:MovingRegion")]
        assert moving == sorted(stills.items())


def check_round_trip(path, folder):
    sequence, files = read(path), sorted(folder.glob("*.png"))
    assert list(sequence.numbers) == [int(file.stem) for file in files]
    for number, file in zip(sequence.numbers, files, strict=True):
        assert np.array_equal(sequence.read(number).labels, segassay.read_labels(file))
    return sequence


@pytest.fixture(scope="module")
def bikes(data, tmp_path_factory):
    """Even frames from 26 to 78 of a clip at 25 frames a second with published cuts at 30 and 76, and a photograph."""
    root = tmp_path_factory.mktemp("bikes")
    (root / "media").mkdir()
    shutil.copyfile(data / "videos/bikes.mp4", root / "media/bikes.mp4")
    shutil.copyfile(data / "bsds500/data/images/val/3096.jpg", root / "media/3096.jpg")
    inputs = sorted((root / "media").iterdir())
    assert not segassay.segment_files(inputs, "srm", root / "out", frames="26:80:2", jobs=1).failures
    return root


def test_a_clip_with_cuts(data, bikes):
    path = export(bikes / "out/bikes", bikes / "out/bikes/bikes.xml", colours=True, schema=schema_file(data))
    tree = valid(path, data)
    assert check_boxes(path, tree) == 27
    assert spans(tree, "//m:VideoSegment") == [
        ["T00:00:01:1F25", "PT3N25F"],
        ["T00:00:01:5F25", "PT1S20N25F"],
        ["T00:00:03:1F25", "PT3N25F"],
    ]
    assert texts(tree, "//m:MediaInstance//m:MediaUri") == ["../../media/bikes.mp4"]
    check_moving_regions(tree)
    sequence = check_round_trip(path, bikes / "out/bikes")
    assert list(sequence.cuts) == [30, 76]
    assert sequence.source.samefile(bikes / "media/bikes.mp4")


def test_a_mixed_folder_is_one_document_that_can_move(data, bikes, tmp_path):
    root = shutil.copytree(bikes, tmp_path / "before")
    segassay.write_labels(root / "out/views/labels/3096.png", np.eye(2, dtype=int))
    export(root / "out/3096.png", root / "out/3096.xml")
    export(root / "out", root / "out/all.xml", media=root / "media")
    path = root.rename(tmp_path / "after") / "out/all.xml"
    tree = valid(path, data)
    assert texts(tree, "//m:Image/m:CreationInformation//m:Title") == ["3096"]
    assert texts(tree, "//m:Video/m:CreationInformation//m:Title") == ["bikes"]
    assert texts(tree, "//m:MediaInstance//m:MediaUri") == ["../media/3096.jpg", "../media/bikes.mp4"]
    assert len(find(tree, "//m:RelatedMaterial")) == 28


def test_a_davis_sequence(data, tmp_path):
    masks, frames = (data / "davis" / kind / "480p/car-shadow" for kind in ("Annotations", "JPEGImages"))
    path = export(masks, tmp_path / "car.xml", sequence=True, media=frames, colours=True, outlines=True, rate=24)
    tree = valid(path, data)
    assert check_boxes(path, tree) == 40
    assert spans(tree, "//m:Video") == [["T00:00:00:0F24", "PT1S16N24F"]]
    check_moving_regions(tree)
    check_round_trip(path, masks)


def test_each_inner_folder_is_a_sequence_only_on_request(data, tmp_path):
    for name in ("a", "b"):
        save_frames(tmp_path / "masks" / name, {0: [0, 1], 1: [1, 1]})
    try_link(tmp_path / "masks/a/loop", tmp_path / "masks")
    tree = valid(export(tmp_path / "masks", tmp_path / "x.xml"), data)
    assert texts(tree, "//m:Image//m:Title") == ["a/00000", "a/00001", "b/00000", "b/00001"]
    tree = valid(export(tmp_path / "masks", tmp_path / "x.xml", sequence=True), data)
    assert texts(tree, "//m:Video/m:CreationInformation//m:Title") == ["a", "b"]


def test_a_region_that_leaves_and_returns(data, tmp_path):
    masks = save_frames(tmp_path / "masks", {100: [0, 7], 101: [7, 7], 102: [0, 0], 103: [7, 2], 105: [7, 0]})
    tree = valid(export(masks, tmp_path / "x.xml", sequence=True, rate="30000/1001", background=0), data)
    check_moving_regions(tree)
    assert spans(tree, "//m:MovingRegion[@id='v0.s0.m7']/m:SpatioTemporalLocator") == [
        ["T00:00:03:10100F30000", "PT2002N30000F"],
        ["T00:00:03:13103F30000", "PT3003N30000F"],
    ]
    assert find(tree, "//m:MovingRegion/m:TemporalDecomposition/@gap") == ["false", "true"]
    check_round_trip(tmp_path / "x.xml", masks)


def test_without_times_frames_are_counted(data, tmp_path):
    masks = save_frames(tmp_path / "masks", {3: [0, 0], 4: [0, 0]})
    tree = valid(export(masks, tmp_path / "x.xml", sequence=True, background=0), data)
    assert texts(tree, "//m:StillRegion/m:MediaRelIncrTimePoint") == ["3", "4"]
    assert spans(tree, "//m:VideoSegment") == [["3", "2"]]


def test_times_come_from_a_video_of_variable_rate(data, tmp_path):
    import av

    video = data / "videos/goldeneye-vfr-drop3.mp4"
    with av.open(video) as container:
        starts = sorted(packet.pts * packet.time_base for packet in container.demux(video=0) if packet.size)
    masks = save_frames(tmp_path / "masks", {number: [0, 1] for number in range(6)}, (544, 640))
    tree = valid(export(masks, tmp_path / "x.xml", sequence=True, media=video), data)
    expected = [f"T00:00:00:{(start - starts[0]) * 24000}F24000" for start in starts[:6]]
    assert texts(tree, "//m:StillRegion/m:MediaTimePoint") == expected


@pytest.mark.parametrize(
    ("start", "text"),
    [
        (Fraction(1559, 25), "<MediaTimePoint>T00:01:02:9F25<"),
        (Fraction(3723), "<MediaTimePoint>T01:02:03:0F25<"),
        (Fraction(120 * 3600), "<MediaRelTimePoint>PT120H0N25F<"),
    ],
)
def test_long_times(start, text):
    point = Clock({0: (start, start + Fraction(1, 25))}).point(0)
    assert point.startswith(text)
    assert seconds_of(text.partition(">")[2][:-1]) == start


def test_frames_that_do_not_fit_are_refused(tmp_path):
    masks = save_frames(tmp_path / "masks", {0: [0, 1], 300: [0, 1, 2]})
    with pytest.raises(InputError, match="is 3x1, but the first frame is 2x1"):
        export(masks, tmp_path / "x.xml", sequence=True)
    with pytest.raises(InputError, match="is 64x48, but the mask"):
        export(masks, tmp_path / "x.xml", sequence=True, media=(clip := lossless(tmp_path / "a.mkv", panning(3))))
    longer = save_frames(tmp_path / "longer", {0: [0], 300: [0]}, (48, 64))
    with pytest.raises(InputError, match="no frame 300: it has 3"):
        export(longer, tmp_path / "x.xml", sequence=True, media=clip)
    with pytest.raises(InputError, match="Colours need the video"):
        export(masks, tmp_path / "x.xml", sequence=True, colours=True)


def test_only_a_copy_of_the_segmented_video_passes_for_it(data, tmp_path, caplog):
    frames = panning(9)
    masks = segassay.segment_files(lossless(tmp_path / "master.mkv", frames), "srm", tmp_path / "out").written["master"]
    (tmp_path / "master.mkv").unlink()
    export(masks, tmp_path / "x.xml")
    assert "master.mkv is missing" in caplog.text
    encode(tmp_path / "copies/master.mp4", frames, crf=30)
    (tmp_path / "copies/master.srt").write_text("")
    for labels in (masks, masks.parent):
        tree = valid(export(labels, tmp_path / "x.xml", media=tmp_path / "copies"), data)
        assert texts(tree, "//m:MediaInstance//m:MediaUri") == ["copies/master.mp4"]
    with pytest.raises(InputError, match=r"Frame 8 of .*other\.mkv does not show the picture"):
        export(masks, tmp_path / "x.xml", media=lossless(tmp_path / "other.mkv", frames[:5] + panning(4, 1)))


def test_a_shot_may_have_another_size(data, tmp_path):
    parts = [encode(tmp_path / f"{side}.ts", panning(4, side, (side, 64))) for side in (32, 48)]
    (joined := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    masks = segassay.segment_files(joined, "srm", tmp_path / "out").written["joined"]
    path = export(masks, tmp_path / "x.xml", colours=True)
    assert find(valid(path, data), "//m:Frame/@height") == ["32", "48"]
    check_round_trip(path, masks)
