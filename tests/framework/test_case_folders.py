"""A folder for each case, parts of one mask, annotators, and stars that a shell has expanded."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import segassay
from harness import save, write
from segassay import InputError
from segassay.host import PluginHost
from segassay.registry.registry import load_registry


def box(top, left, height=8, width=8, label=1):
    mask = np.zeros((32, 32), np.uint8)
    mask[top : top + height, left : left + width] = label
    return mask


LIVER, SPLEEN, TUMOUR = box(2, 2), box(20, 20), box(3, 3, 2, 2)
MOVED = box(4, 2)  # Its Dice with the liver is 0.75.


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(pattern, masks, cases="ab"):
    """Save each mask once for each case, as in put("t/{case}/{}.png", {"liver": LIVER})."""
    for case in cases:
        for name, mask in masks.items():
            save(Path(pattern.format(name, case=case)), mask)


def score(pred, *truths, metric="dice", **options):
    return segassay.score(pred, list(truths), [metric], jobs=1, **options)


def campaign(dataset, predictions="p", metric="dice"):
    text = f"metrics = ['{metric}']\nbaselines = false\n[dataset]\nname = 'folder'\n{dataset}\n"
    write(Path("c.toml"), f"{text}[methods.m]\npredictions = '{predictions}'\n")
    return segassay.run("c.toml", "out", jobs=1, report=False).document()["methods"]["m"]


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        score(*arguments, **options)
    return str(caught.value)


def pattern_in(message, word):
    return re.search(rf"'([^'\n]*{word}[^'\n]*)'", message)[1]


@pytest.mark.parametrize("pred", ["p/{case}.png", "p/{case}_pred.png", "p/{case}/prediction.png"])
@pytest.mark.parametrize("truth", ["t/{case}.png", "t/{case}/seg.png", "t/{case}/{case}_seg.png"])
def test_a_folder_with_one_file_is_its_case(pred, truth):
    put(pred, {"": MOVED}, ["c1", "c2"])
    put(truth, {"": LIVER}, ["c1", "c2"])
    scores = score("p", "t")
    assert list(scores.per_item) == ["c1", "c2"] and scores["dice"] == 0.75
    assert campaign("truth = 't'")["items"] == scores.document()["items"]


def test_a_case_without_a_prediction_is_missing():
    put("t/{case}/seg.png", {"": LIVER}, "abc")
    put("p/{case}.png", {"": LIVER})
    assert "no prediction for 1 of 3 truths: c" in refusal("p", "t")


def test_a_file_for_each_class_keeps_overlaps_and_numbers():
    put("t/{case}/{}.png", {"liver": LIVER, "spleen": SPLEEN, "tumour": TUMOUR})
    put("p/{case}/{}.png", {"liver": MOVED * 255, "spleen": SPLEEN, "tumour": TUMOUR})
    for side in "pt":
        Path(side, "b/liver.png").unlink()
    scores = score("p", "t", output="scored").document()
    assert {name: own["dice"] for name, own in scores["items"].items()} == pytest.approx({"a": 2.75 / 3, "b": 1})
    assert {row["name"]: row["mean"] for row in scores["classes"]["dice"].values()} == {
        "liver": 0.75,
        "spleen": 1,
        "tumour": 1,
    }
    assert campaign("truth = 't'")["items"] == scores["items"]
    recorded = json.loads(Path("scored/run.json").read_text())["datasets"][""]["items"]["a"]["truths"][0]
    assert sorted(segassay.read_segmentation(recorded).class_names.values()) == ["liver", "spleen", "tumour"]
    save(Path("p/a/liver.png"), LIVER)
    assert score("p", "t", output="scored")["dice"] == campaign("truth = 't'")["summary"]["dice"] == 1


def test_a_class_that_is_never_predicted_is_missed_and_moves_no_other():
    put("t/{case}/{}.png", {"liver": LIVER, "vertebrae_T1": SPLEEN})
    put("p/{case}/{}.png", {"vertebrae_T1": SPLEEN})
    assert score("p", "t")["dice"] == 0.5


@pytest.mark.parametrize("sides", [("parts", "whole"), ("whole", "parts")])
def test_class_files_against_numbers_need_the_numbers_named(sides):
    put("parts/{case}/{}.png", {"liver": LIVER, "spleen": SPLEEN})
    put("whole/{case}.png", {"": 2 * MOVED + SPLEEN})
    assert "classes=" in refusal(*sides)
    assert score(*sides, classes="1=spleen,2=liver")["dice"] == 0.875


def sam(folder, *objects):
    put(folder + "/{}.png", {number: mask * 255 for number, mask in enumerate(objects)})
    for case in "ab":
        write(Path(folder.format(case=case), "metadata.csv"), "id,area,bbox_x0\n")


@pytest.mark.parametrize("truth", ["whole", "objects"])
def test_a_file_for_each_object_loses_none_to_overlap(truth):
    put("whole/{case}.png", {"": LIVER + 2 * SPLEEN})
    sam("objects/{case}", SPLEEN, LIVER)
    sam("p/{case}", LIVER, box(0, 0, 16, 16), SPLEEN)
    expected = 2 / 2.5  # Two exact matches, and a false object that covers one of them.
    assert score("p", truth, metric="pq")["pq"] == pytest.approx(expected)
    assert campaign(f"truth = '{truth}'", metric="pq")["summary"]["pq"] == pytest.approx(expected)


def test_an_image_in_which_sam_found_nothing_is_not_missing():
    put("t/{case}.png", {"": LIVER + 2 * SPLEEN})
    sam("p/{case}", LIVER, SPLEEN)
    for mask in Path("p/b").glob("*.png"):
        mask.unlink()
    assert score("p", "t", metric="object_f1", task="instance").per_item["b"]["object_f1"] == 0


@pytest.mark.parametrize("extra", [[], [TUMOUR]])
def test_objects_are_never_read_as_classes(extra):
    put("t/{case}.png", {"": LIVER + 2 * SPLEEN})
    sam("p/{case}", LIVER, SPLEEN, *extra)
    assert refusal("p", "t", metric="miou", task="semantic")


def test_numbered_files_are_frames_or_objects_and_doubt_is_asked_about():
    put("t/{case}/{}.png", {0: LIVER, 1: SPLEEN})
    put("p/{case}/{}.png", {0: SPLEEN, 1: LIVER})
    assert 'task="instance"' in refusal("p", "t")
    assert score("p", "t", metric="pq", task="instance")["pq"] == 1
    assert score("p", "t", task="video")["dice"] == 0
    put("frames/{case}/{}.png", {0: LIVER, 1: MOVED})
    assert score("frames", "frames").protocol.task == "video"


@pytest.mark.parametrize("truths", [["t"], ["t/{name}/*"], ["x/alice", "x/bob"]])
def test_annotators_overlap(truths):
    put("p/{case}.png", {"": LIVER})
    for pattern in ("t/{case}/{}.png", "x/{}/{case}.png"):
        put(pattern, {"alice": LIVER, "bob": MOVED})
    assert dict(score("p", *truths)) == campaign(f"truth = {truths}")["summary"] == {"dice": 0.875, "dice.best": 1}


@pytest.mark.parametrize("truths", [["t/{name}-*.png"], ["x/0", "x/1"], ["t/a-0.png", "t/a-1.png"]])
def test_parts_are_no_annotators_and_each_cure_works(truths):
    put("p/{case}.png", {"": LIVER + SPLEEN})
    for pattern in ("t/{case}-{}.png", "x/{}/{case}.png"):
        put(pattern, {0: LIVER, 1: SPLEEN})
    pred = "p/a.png" if truths[0] == "t/a-0.png" else "p"
    message = refusal(pred, *truths)
    assert score(pred, pattern_in(message, "{object"), task="binary")["dice"] == 1
    assert score(pred, pattern_in(message, "{annotator"))["dice"] == pytest.approx(2 / 3)


def test_files_that_partly_overlap_are_asked_about():
    put("p/{case}.png", {"": LIVER})
    put("t/{case}/{case}_{}.png", {"whole": LIVER, "core": box(2, 2, 2, 6)})
    message = refusal("p", "t")
    assert score("p", pattern_in(message, "{class}"), classes="1=whole")["dice"] == 1
    assert "dice.best" in score("p", pattern_in(message, "{annotator}"))


@pytest.mark.parametrize("truth", ["t/{case}/{case}_seg.png", "t/{case}/segmentations/liver.png"])
def test_a_scan_in_a_cases_folder_is_no_truth(truth):
    put("p/{case}.png", {"": MOVED}, ["c1", "c2"])
    put(truth, {"": LIVER}, ["c1", "c2"])
    put("t/{case}/ct.png", {"": np.arange(1024).reshape(32, 32) % 200}, ["c1", "c2"])
    assert score("p", pattern_in(refusal("p", "t"), "{name}"))["dice"] == 0.75


def expanded(command):
    return [str(path) for word in command.split() for path in sorted(Path().glob(word))]


@pytest.mark.parametrize(
    ("pred", "truth", "command"),
    [
        ("p/{case}.png", "t/{case}.png", "p/*.png t/*.png"),
        ("p/{case}.png", "t/{case}.png", "p t/*.png"),
        ("p/{case}.png", "t/{case}.png", "p/*.png t"),
        ("p/{case}.png", "t/{case}.png", "p/img2.png t/*.png"),
        ("p/{case}_pred.png", "t/{case}_gt.png", "p/* t/*"),
        ("p/{case}.png", "t/{case}_gt.png", "p t/*"),
        ("d/{case}_pred.png", "d/{case}_gt.png", "d/*_pred.png d/*_gt.png"),
        ("p/{case}/seg.png", "t/{case}/seg.png", "p/*/seg.png t/*/seg.png"),
        ("p/{case}/seg.png", "t/{case}/seg.png", "p/img2/seg.png t/*/seg.png"),
        ("p/{case}.png", "t/{case}/seg.png", "p t/*/seg.png"),
        ("p/{case}.png", "t/{case}/seg.png", "p/img2.png t/*/seg.png"),
        ("p/{case}/seg.png", "t/{case}/seg.png", "p/* t/*"),
        ("p/{case}/seg.png", "t/{case}/seg.png", "p t/*"),
        ("p/{case}.png", "t/{case}/seg.png", "p t/*"),
    ],
)
def test_expanded_stars_stop_with_a_command_that_works(pred, truth, command):
    for shift, case in enumerate(["img1", "img2", "img3"]):
        put(pred, {"": np.roll(MOVED, shift, 1)}, [case])
        put(truth, {"": np.roll(LIVER, shift, 1)}, [case])
    cure = re.search(r"segassay score (.*)", refusal(*expanded(command)))[1]
    assert dict(score(*shlex.split(cure))) == {"dice": 0.75}


def test_several_methods_are_no_annotators():
    put("runs/{}/{case}.png", {"one": LIVER, "two": MOVED})
    put("t/{case}.png", {"": LIVER})
    assert "star" in refusal(*expanded("runs/* t"))


@pytest.mark.parametrize(
    "files",
    [
        "pred.png alice.png bob.png",
        "auto.png rater1.png rater2.png",
        "p/a.png alice/a.png bob/a.png",
        "p/a.png t/a_1.png t/a_2.png",
        "p/a_1.png t/a_1_r1.png t/a_1_r2.png",
        "p/a.png t/a/1.png t/a/2.png",
        "p/img_1.png t/img_1_1.png t/img_1_2.png",
    ],
)
def test_annotators_files_are_not_taken_for_a_star(files):
    for file, mask in zip(files.split(), (LIVER, LIVER, MOVED), strict=True):
        save(Path(file), mask)
    assert score(*files.split())["dice"] == 0.875


@pytest.mark.parametrize("channels", [1, 3])
def test_nnunets_images_pair_and_its_other_files_are_passed_over(channels):
    put("images/{case}_000{}.png", dict.fromkeys(range(channels), LIVER * 200), ["c_001", "c_002"])
    put("t/{case}.png", {"": LIVER}, ["c_001", "c_002"])
    put("p/{case}.png", {"": MOVED}, ["c_001", "c_002"])
    np.savez("p/c_001.npz", probabilities=np.zeros((2, 1, 32, 32), np.float32))
    for name in ("c_001.pkl", "dataset.json", "plans.json"):
        write(Path("p", name), "{}")
    assert score("p", "t", images="images")["dice"] == 0.75
    assert list(campaign("truth = 't'\nimages = 'images'")["items"]) == ["c_001", "c_002"]
    done = segassay.segment_files("images", "srm", "masks", truth="t", views=["errors"], jobs=1)
    assert len(done.written) == 2 * channels and not done.failures


def test_the_folder_data_set_enters_sub_folders_as_score_does():
    put("t/{}/{case}.png", {".": LIVER, "x": LIVER, "x/y": MOVED})
    put("flat/{case}.png", {"": LIVER})
    put("p/{}/{case}.png", {".": LIVER, "x": LIVER, "x/y": LIVER})
    for pred, count in (("p", 6), ("flat", 2)):
        items = campaign("truth = 't'", pred)["items"]
        assert items == score(pred, "t").document()["items"] and len(items) == count


def test_groups_of_images_with_like_names_are_no_classes():
    put("t/{case}/{}.png", {"cat": LIVER, "dog": MOVED})
    put("u/{case}/{}.png", {"img_1": LIVER, "img_2": SPLEEN})
    assert list(score("t", "t").per_item) == ["a/cat", "a/dog", "b/cat", "b/dog"]
    assert len(score("u", "u").per_item) == 4


def test_a_folder_named_like_an_item_that_has_its_file_is_passed_over():
    put("{}/{case}.png", {"p": LIVER, "t": LIVER})
    put("t/a_old/{case}.png", {"": MOVED})
    assert score("p", "t")["dice"] == 1


@pytest.mark.parametrize("videos", ["", "videos = 'v'"])
def test_the_folder_data_set_takes_videos_as_score_does(videos):
    for side in "ptv":
        put(side + "/{case}/{}.png", {f"{frame:03}": MOVED if side == "p" else LIVER for frame in range(3)})
    scores = score("p", "t")
    assert scores.protocol.task == "video" and campaign(f"truth = 't'\n{videos}")["items"] == scores.document()["items"]


def test_a_pattern_of_parts_serves_wherever_one_mask_is_read(tmp_path):
    labels = np.tile(np.repeat([1, 0, 2], 4), (6, 1)).astype(np.uint8)
    for label in (1, 2):
        save(tmp_path / "parts/cat" / f"{label}.png", labels == label)
    save(tmp_path / "cat.png", labels * 100)
    pattern = tmp_path / "parts/cat/{class}.png"
    assert (segassay.read_labels(pattern) == labels).all()
    assert (segassay.read_segmentation(pattern).labels == labels).all()
    assert (PluginHost(load_registry()).read_labels(pattern).labels == labels).all()
    every = tmp_path / "parts/{name}/{class}.png"
    done = segassay.segment_files(
        tmp_path / "cat.png", "bpt", tmp_path / "out", scribbles=every, truth=every, views="errors", jobs=1
    )
    assert not done.failures
    assert (segassay.read_labels(done.written["cat"]) == labels)[labels > 0].all()
