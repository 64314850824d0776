"""Masks as other programs name and save them. Each is scored rightly, or the message names the option that does it."""

import re

import numpy as np
import pytest
from matplotlib import pyplot
from skimage.color import label2rgb

import segassay
from harness import save, save_all
from segassay import InputError
from segassay.cli.tables import print_scores
from segassay.scoring.records import worst_first
from segassay_api.pairing import pair_by_name

CELLS = np.pad(np.kron(np.arange(1, 25).reshape(4, 6), np.pad(np.ones((4, 4), int), 1)), 3)


@pytest.mark.parametrize("form", ["pred_{}", "{}_seg2", "{}_0000", "MASK-{}.tif", "{}_Simple Segmentation"])
def test_what_all_names_of_one_side_share_is_dropped(form):
    names = {name: form.format(name) for name in ("a1", "a11", "b")}
    assert pair_by_name(names, names.values(), "prediction", "p") == names
    assert pair_by_name(names.values(), names, "prediction", "p") == {other: name for name, other in names.items()}


@pytest.mark.parametrize(
    ("true", "other"), [("train_{}", "test_{}"), ("man_seg{}", "mask{}"), ("{}_t1", "{}_t2"), ("gt_{}", "pred_{}")]
)
def test_names_that_may_be_of_other_things_get_patterns_and_no_guess(true, other):
    truths, others = ([form.format(number) for number in ("001", "002", "110")] for form in (true, other))
    patterns = f"FOLDER/{other.format('{name}')} and FOLDER/{true.format('{name}')}."
    with pytest.raises(InputError, match=re.escape(patterns)):
        pair_by_name(truths, others, "prediction", "p")


def test_numbers_from_0_are_not_paired_with_cases_from_1():
    with pytest.raises(InputError, match="No prediction"):
        pair_by_name(["case_1", "case_2"], ["0", "1"], "prediction", "p", cure=None)


@pytest.mark.parametrize("photograph", ["{}_rgb", "{}"])
def test_photographs_among_the_truths_lead_to_a_pattern(photograph):
    photographs = [photograph.format(name) for name in "ab"]
    with pytest.raises(InputError, match=r"several patterns: .*\{name\}_label"):
        pair_by_name([*photographs, "a_label", "b_label"], photographs, "prediction", "p")


def test_the_background_of_a_colour_map_is_asked_for(tmp_path):
    truth = save(tmp_path / "truth.png", CELLS)
    pyplot.imsave(tmp_path / "p.png", CELLS, cmap="viridis")
    with pytest.raises(InputError, match='prediction_background="#440154"'):
        segassay.score(tmp_path / "p.png", truth)
    assert segassay.score(tmp_path / "p.png", truth, ["aji"], prediction_background="#440154")["aji"] == 1


@pytest.mark.parametrize(("labels", "task", "background"), [(CELLS + 1, "instance", 1), (2 - (CELLS > 0), "binary", 2)])
def test_a_background_with_a_number_of_its_own_is_asked_for(tmp_path, labels, task, background):
    files = save(tmp_path / "p.png", labels), save(tmp_path / "t.png", CELLS)
    with pytest.raises(InputError, match=f"prediction_background={background};"):
        segassay.score(*files, ["dice"], task=task)
    assert segassay.score(*files, ["dice"], task=task, prediction_background=background)["dice"] == 1


def test_arrays_without_a_background_are_asked_about_too():
    with pytest.raises(InputError, match="prediction_background=1;"):
        segassay.score(CELLS + 1, CELLS, ["aji"], task="instance")
    assert not segassay.score(CELLS, CELLS, ["aji"], task="instance").notes


def test_the_table_ends_with_the_five_worst_items(tmp_path, capsys):
    widths = {"a": 7, "b": 2, "c": 8, "d": 1, "e": 5, "f": 3, "g": 4}
    truth = save_all(tmp_path / "t", **dict.fromkeys(widths, np.arange(9) < 8))
    prediction = save_all(tmp_path / "p", **{name: np.arange(9) < width for name, width in widths.items()})
    print_scores(segassay.score(prediction, truth, ["jaccard"], jobs=1), per_item=False)
    rows = re.findall(r"^ (\w) +([\d.]+)", capsys.readouterr().out, re.MULTILINE)
    assert rows == [(name, f"{widths[name] / 8:.4f}") for name in "dbfge"]


def test_an_inverted_mask_is_scored_as_it_is_with_a_note():
    scores = segassay.score(np.where(CELLS, 0, 255), CELLS > 0, ["dice"])
    assert scores["dice"] == 0
    assert "--prediction-background 255" in " ".join(scores.notes)


@pytest.mark.parametrize("picture", [255 * label2rgb(CELLS), 255 * (CELLS > 0)], ids=["ten colours", "binary"])
def test_objects_without_numbers_are_split_and_the_true_ones_are_not(tmp_path, picture):
    files = save(tmp_path / "p.png", picture), save(tmp_path / "t.png", np.minimum(CELLS, 23))
    with pytest.raises(InputError, match="components=8"):
        segassay.score(*files, task="instance")

    def surplus(**options):
        return segassay.score(*files, ["count_difference"], task="instance", **options)["count_difference"]

    assert [surplus(components=8), surplus(components=8, components_on="both")] == [1, 0]
    assert surplus(components="none") < -10


@pytest.mark.parametrize("fault", ["specks", "occluded"])
def test_objects_in_pieces_with_a_colour_each_need_no_option(tmp_path, fault):
    labels = CELLS.copy()
    if fault == "specks":
        labels[0, ::2] = labels[-1, ::2] = 1
    else:
        labels[5::6] = 0
    picture = np.stack([labels * 10, labels * 3, labels], axis=2)
    files = save(tmp_path / "p.png", picture), save(tmp_path / "t.png", CELLS if fault == "specks" else labels)
    assert segassay.score(*files, ["count_difference"], task="instance")["count_difference"] == 0


def test_a_binary_prediction_of_numbered_objects_needs_one_option():
    with pytest.raises(InputError, match=r'components=8.*task="binary"'):
        segassay.score(CELLS > 0, CELLS)
    assert segassay.score(CELLS > 0, CELLS, components=8)["pq"] == 1


def test_a_description_beside_masks_is_passed_over(tmp_path):
    masks = save_all(tmp_path, a=[0, 1])
    (masks / "a.xml").write_text("<Mpeg7/>")
    assert list(segassay.score(masks, masks, ["dice"]).per_item) == ["a"]


@pytest.mark.parametrize(("better", "order"), [("higher", "fabcn"), ("lower", "fcban"), ("near zero", "facbn")])
def test_the_worst_items_follow_the_direction_of_the_metric(better, order):
    assert "".join(dict(worst_first({"n": np.nan, "a": -3, "b": 0, "c": 2, "f": 1}, better, {"f"}))) == order
