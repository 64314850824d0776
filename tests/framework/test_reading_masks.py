"""Ways in which reading a mask can give a believable wrong number."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import segassay
from harness import cli, cli_json, save, save_all
from segassay import InputError


def test_palette_files_are_compared_by_index(tmp_path):
    for name, colours in (("t", [0, 0, 0, 128, 0, 0, 0, 128, 0]), ("p", [9, 9, 9, 0, 0, 255, 255, 0, 255])):
        picture = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
        picture.putpalette(colours)
        picture.save(tmp_path / f"{name}.png")
    assert segassay.read_labels(tmp_path / "t.png").tolist() == [[0, 1, 2]]
    assert segassay.score(tmp_path / "p.png", tmp_path / "t.png", ["miou"])["miou"] == 1


def test_0_255_against_0_1_is_perfect_with_a_note(tmp_path):
    done = cli("score", save(tmp_path / "p.png", [0, 1]), save(tmp_path / "t.png", [0, 255]), "-m", "jaccard")
    assert "1.0000" in done.stdout
    assert "Truths hold 0, 255 and predictions 0, 1" in done.stderr


@given(*[st.lists(st.integers(0, 2**16), min_size=2, max_size=2, unique=True).map(sorted)] * 2)
def test_any_two_valued_encoding_scores_the_same(predicted, true):
    prediction, truth = np.array(predicted)[[[0, 1, 1, 1]]], np.array(true)[[[0, 0, 1, 1]]]
    assert segassay.score(prediction, truth, ["jaccard"])["jaccard"] == pytest.approx(2 / 3)


def test_binary_is_decided_for_the_folder_and_not_for_each_file(tmp_path):
    truth = save_all(tmp_path / "t", a=[0, 255], b=[1, 2])
    with pytest.raises(InputError, match="holds 255, which may be void or a class"):
        segassay.score(save_all(tmp_path / "p", a=[0, 1], b=[1, 2]), truth, ["dice"])


def test_255_is_void_only_when_declared():
    truth, prediction = np.array([[1, 1, 0, 255]]), np.array([[1, 0, 0, 1]])
    with pytest.raises(InputError, match=r'ignore=255.*ignore="none"'):
        segassay.score(prediction, truth, ["dice"], task="semantic")
    assert segassay.score(prediction, truth, ["jaccard"], ignore=255)["jaccard"] == 1 / 2
    as_class = segassay.score(prediction, truth, ["jaccard"], task="semantic", ignore="none")
    assert as_class["jaccard"] == pytest.approx((1 / 3 + 0) / 2)


def test_void_is_set_by_the_truth_alone():
    assert segassay.score(np.array([[1, 255]]), np.array([[1, 1]]), ["jaccard"], ignore=255)["jaccard"] == 1 / 2
    assert segassay.score(np.array([[255, 0, 0]]), np.array([[1, 0, 255]]), ["jaccard"], ignore=255)["jaccard"] == 1
    assert math.isnan(segassay.score(np.array([[1, 2]]), np.array([[255, 255]]), ["gce"], ignore=255)["gce"])


@pytest.mark.parametrize("metric", ["dice", "gce"])
@pytest.mark.parametrize("name", ["t.jpg", "resaved.png"])
def test_jpeg_noise_is_refused_until_thresholded(tmp_path, name, metric):
    square = np.zeros((16, 16), np.uint8)
    square[4:12, 4:12] = 1
    Image.open(save(tmp_path / "t.jpg", square * 255)).save(tmp_path / "resaved.png")
    prediction = save(tmp_path / "p.png", square)
    with pytest.raises(InputError, match=f"{name}.*threshold="):
        segassay.score(prediction, tmp_path / name, [metric])
    assert segassay.score(prediction, tmp_path / name, ["dice"], threshold=128)["dice"] == 1


def test_a_threshold_splits_greys_and_probabilities():
    assert segassay.score(np.array([[0, 0, 1, 1]]), np.array([[0, 3, 250, 255]]), ["dice"], threshold=128)["dice"] == 1
    probabilities = np.array([[0.1, 0.4, 0.5, 0.9]])
    assert segassay.score(probabilities, np.array([[0, 0, 255, 255]]), ["dice"], threshold=0.5)["dice"] == 1
    with pytest.raises(InputError, match="wrong scale"):
        segassay.score(probabilities, np.array([[0, 0, 255, 255]]), ["dice"], threshold=128)


def test_an_undeclared_grey_in_a_binary_mask_is_refused():
    with pytest.raises(InputError, match="ignore=128"):
        segassay.score(np.array([[0, 1, 1]]), np.array([[0, 128, 255]]), ["dice"], task="binary")


def test_colours_of_equal_brightness_are_two_classes_from_one_table(tmp_path):
    black, red, green, white = (0, 0, 0), (255, 0, 0), (0, 130, 0), (255, 255, 255)
    truth = save_all(tmp_path / "t", a=[[red, green, white]], b=[[black, white, white]])
    prediction = save_all(tmp_path / "p", a=[[red, red, white]], b=[[red, white, white]])
    classes = cli_json("score", prediction, truth, "-m", "miou")["classes"]["miou"]
    expected = {"#000000": 0, "#ff0000": 1 / 3, "#008200": 0, "#ffffff": 1}
    assert {row["name"]: row["mean"] for row in classes.values()} == pytest.approx(expected)
    refused = cli("score", prediction, truth, "-m", "miou", "--colours", "#000000=0,#ff0000=1,#ffffff=2", status=2)
    assert "a.png holds the colour #008200" in refused.stderr


def test_grey_and_packed_colours_read_as_labels(tmp_path):
    assert segassay.read_labels(save(tmp_path / "grey.png", [[(7, 7, 7)]])).tolist() == [[7]]
    assert segassay.read_labels(save(tmp_path / "id.png", [[(1, 1, 0)]])).tolist() == [[257]]


def test_large_ids_survive_or_are_refused(tmp_path):
    assert segassay.read_labels(save(tmp_path / "a.png", [0, 1, 257, 300], np.uint16)).tolist() == [[0, 1, 257, 300]]
    for name, label in (("b.png", 65537), ("c.npz", 2**40)):
        segassay.write_labels(tmp_path / name, [[0, label]])
        assert segassay.read_labels(tmp_path / name).tolist() == [[0, label]]
    with pytest.raises(InputError, match=r"d\.png"):
        segassay.write_labels(tmp_path / "d.png", [[0, 2**40]])
    with pytest.raises(InputError, match=r"1\.5"):
        segassay.write_labels(tmp_path / "e.png", [[0, 1.5]])
    with pytest.raises(InputError, match="whole numbers"):
        segassay.score([[0, 1.5]], [[0, 1]], ["gce"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "b.png", "c.npz"]


def test_masks_that_disagree_on_exif_orientation_are_scored_as_shown_with_a_warning(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    turned = save(tmp_path / "p.png", [[1, 0], [0, 0]], exif=exif)
    done = cli("score", turned, save(tmp_path / "t.png", [[0, 0], [0, 1]]), "-m", "dice")
    assert "1.0000" in done.stdout
    assert "EXIF orientation 3" in done.stderr


def test_two_numbering_schemes_are_pointed_out_and_can_be_mapped():
    truth, prediction = np.array([[7, 7, 26]]), np.array([[0, 0, 13]])
    with pytest.raises(InputError, match=r'label_map="0=7,.*13=26'):
        segassay.score(prediction, truth, ["miou"])
    assert segassay.score(prediction, truth, ["miou"], label_map="0=7,13=26")["miou"] == 1


def test_counters_do_not_overflow():
    sixteen = np.array([[16]], np.uint8)
    assert segassay.score(sixteen, sixteen, ["miou"], classes=range(17))["miou"] == 1
    truth = np.ones((4097, 4097), np.uint8)
    prediction = truth.copy()
    prediction[0, 0] = 0
    scores = segassay.score(prediction, truth, ["recall", "rand"])
    assert scores["recall"] == (truth.size - 1) / truth.size
    assert scores["rand"] == pytest.approx(1 - 2 / truth.size, abs=1e-15)


def test_directed_measures_tell_a_merge_from_a_split():
    two, one = np.array([[1, 1, 2, 2]]), np.array([[1, 1, 1, 1]])
    names = ["pair_precision", "pair_recall", "voi_split", "voi_merge"]
    assert list(segassay.score(pred=one, truth=two, metrics=names).values()) == pytest.approx([1 / 3, 1, 0, 1])
    assert list(segassay.score(pred=two, truth=one, metrics=names).values()) == pytest.approx([1, 1 / 3, 1, 0])
    lopsided = np.array([[1, 1, 1, 2]])
    assert segassay.score(one, lopsided, ["covering"])["covering"] == (3 * 3 / 4 + 1 / 4) / 4
    assert list(segassay.score([[1, 1, 1, 0]], [[1, 0, 0, 0]], ["precision", "recall"]).values()) == [1 / 3, 1]


def test_huge_ids_cost_no_memory():
    labels = np.array([[0, 100_000, 2**40]])
    segassay.score(labels, labels, ["voi"])
    tracemalloc.start()
    assert segassay.score(labels, labels, ["voi"])["voi"] == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


def test_volumes_whose_headers_disagree_are_refused(tmp_path):
    from segassay_api import Mask

    labels = np.ones((2, 2, 2), np.uint8)
    truth = Mask(labels, spacing=(1, 1, 3), orientation="RAS")
    with pytest.raises(InputError, match="spacing"):
        segassay.score(Mask(labels, spacing=(1, 1, 1), orientation="RAS"), truth, ["dice"])
    with pytest.raises(InputError, match="LPS"):
        segassay.score(Mask(labels, spacing=(1, 1, 3), orientation="LPS"), truth, ["dice"])


@pytest.mark.parametrize(
    ("prediction", "truth", "options"),
    [
        ([0, 200, 210, 10], [0, 1, 2, 0], {"threshold": 128}),
        ([0, 255, 255, 0], [0, 1, 1, 255], {"threshold": 128, "ignore": 255}),
        ([-2.5, 3.5, 2.1, -1], [0, 1, 1, 0], {"threshold": 0}),
        ([0.1, 0.9, 0.9, 0.1], [1, 2, 2, 1], {"threshold": 0.5}),
        ([0, 128, 200], [0, 255, 255], {"threshold": 100, "ignore": 128}),
        ([0, 1, 1, 1], np.ma.array([[0, 1, 1, 0]], mask=[[0, 0, 0, 1]]), {}),
    ],
)
def test_a_threshold_spares_an_exact_truth_and_void_spares_probabilities(prediction, truth, options):
    assert segassay.score([prediction], np.atleast_2d(truth), ["dice"], **options)["dice"] == 1


def test_a_nearly_empty_probability_map_is_thresholded_like_the_rest_of_its_folder(tmp_path):
    prediction = save_all(tmp_path / "p", a=[0, 1, 0], b=[3, 200, 250])
    scores = segassay.score(prediction, save_all(tmp_path / "t", a=[0, 0, 0], b=[0, 1, 1]), ["dice"], threshold=128)
    assert scores.columns["dice"].statuses == {"a": "undefined", "b": "ok"}


@pytest.mark.parametrize("top", [250, 65535])
def test_probabilities_on_any_scale_are_no_binary_mask(top):
    bump = np.exp(-np.hypot(*np.indices((20, 20)) - 10) / 4)
    with pytest.raises(InputError, match="threshold="):
        segassay.score((bump * top).astype(np.uint16), bump > 0.5, ["dice"], task="binary")


def test_two_colours_without_black_need_a_table(tmp_path):
    prediction, truth = save(tmp_path / "p.png", [[(255, 0, 0), (255, 255, 255)]]), save(tmp_path / "t.png", [1, 0])
    with pytest.raises(InputError, match='colours="#ff0000=0,#ffffff=1", or the other way'):
        segassay.score(prediction, truth, ["dice"])
    assert segassay.score(prediction, truth, ["dice"], colours="#ffffff=0,#ff0000=1")["dice"] == 1


def test_an_accumulator_learns_the_background_from_a_later_batch():
    accumulator = segassay.Accumulator(["dice"], task="binary")
    accumulator.update([[1, 1]], [[1, 1]])
    accumulator.update([[1, 2, 2]], [[1, 1, 2]])
    assert accumulator.compute().columns["dice"].statuses == {"0": "undefined", "1": "ok"}
    assert accumulator.compute()["dice"] == 2 / 3


def test_an_accumulator_refuses_a_later_batch_with_another_background():
    accumulator = segassay.Accumulator(["dice"], task="binary")
    accumulator.update([[0, 1]], [[0, 1]])
    with pytest.raises(InputError, match="`background`"):
        accumulator.update([[1, 2]], [[2, 1]])
