"""A label that stands for another must stop the run however poorly it fits, and a plain wrong class must not."""

import numpy as np
import pytest

import segassay
from harness import write
from segassay_api import InputError, Mask

TRUTH = np.array([[0, 0, 1, 1, 2, 2, 3, 3, 3, 3]], np.uint8)
FOUR_FOR_THREE = np.array([[0, 4, 1, 1, 2, 2, 4, 0, 0, 0]], np.uint8)
NAMES = "1=necrosis,2=oedema,3=enhancing"


def folders(tmp_path, pairs):
    for side, name in enumerate(("team", "truth")):
        (tmp_path / name).mkdir()
        for case, pair in enumerate(pairs):
            np.save(tmp_path / name / f"{case}.npy", np.array(pair[side], np.uint8, ndmin=2))
    return tmp_path / "team", tmp_path / "truth"


def dice_by_class(sides, **options):
    scores = segassay.score(*sides, ["dice"], task="semantic", jobs=1, **options)
    return {label: row.value for label, row in scores.columns["dice"].classes.items()}


@pytest.mark.parametrize(("cases", "options"), [(3, {}), (1, {"class_names": NAMES}), (1, {"classes": NAMES})])
def test_a_label_in_place_of_a_class_stops_the_run_however_poorly_it_fits(tmp_path, cases, options):
    sides = folders(tmp_path, [(FOUR_FOR_THREE, TRUTH)] * cases)
    with pytest.raises(InputError, match=r'label 4.*class 3 is never predicted.*label_map="4=3".*label_map="none"'):
        dice_by_class(sides, **options)
    assert dice_by_class(sides, label_map="4=3", **options) == pytest.approx({1: 1, 2: 1, 3: 2 / 6})
    assert dice_by_class(sides, label_map="none", **options)[3] == 0


def test_one_pair_is_scored_with_a_note():
    scores = segassay.score(FOUR_FOR_THREE, TRUTH, ["dice"], task="semantic")
    assert scores["dice"] == 2 / 4
    assert any("4=3" in note for note in scores.notes)


@pytest.mark.parametrize(
    "pairs",
    [
        [([0, 0, 15, 15, 12, 0, 0], [0, 0, 15, 15, true, true, true]) for true in (3, 8, 8, 17)],
        [([0, 0, 2, 8, 13, 4, 0, 0], [0, 0, 2, 8, 13, 5, 5, 5])] * 5,
    ],
    ids=["VOC", "Cityscapes"],
)
def test_a_wrong_class_in_a_few_images_of_many_classes_is_an_error_of_the_model(tmp_path, pairs):
    assert set(dice_by_class(folders(tmp_path, pairs)).values()) == {0, 1}


def test_a_named_class_that_is_not_scored_is_no_unknown_label():
    names = {1: "necrosis", 2: "oedema", 3: "enhancing", 4: "skull"}
    assert dice_by_class((Mask(FOUR_FOR_THREE, class_names=names), TRUTH), classes=NAMES) == {1: 1, 2: 1, 3: 0}


def test_a_segmenter_that_counts_its_regions_and_the_baselines_still_run(tmp_path):
    folders(tmp_path, [([[0, 0, 0, 200, 200, 200]] * 4, [[0, 2, 3, 0, 2, 3]] * 4)] * 3)
    campaign = """
        task = "semantic"
        metrics = ["dice"]
        dataset = { name = "folder", images = "team", truth = "truth" }
        methods.regions = { segmenter = "kmeans", k = 2 }
        methods.perfect.predictions = "truth"
    """
    results = segassay.run(write(tmp_path / "campaign.toml", campaign), tmp_path / "out", jobs=1)
    assert results["regions"].datasets[""].best["dice"] < 0.5
