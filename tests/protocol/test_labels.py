"""Renumbered classes, void, names and colours. Each stop is tested by following its own advice."""

import re

import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.metrics import jaccard_score

import segassay
from harness import save, save_all, write
from protocol_masks import box, cells, following, organs
from segassay import InputError
from segassay_api import CITYSCAPES_TRAINING_IDS, Mask

SCENE = box(0, 0, 20, 20, 1) + box(24, 0, 20, 30, 2) + box(0, 30, 10, 10, 3)
COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]], np.uint8)


def with_palette(path, labels, order):
    """The picture of `labels` in COLOURS, whose palette lists them in this order."""
    path.parent.mkdir(exist_ok=True)
    picture = Image.fromarray(np.argsort(order).astype(np.uint8)[labels])
    picture.putpalette(COLOURS[order].tobytes())
    picture.save(path)
    return path


@pytest.mark.parametrize(
    ("prediction", "truth", "options"),
    [
        (SCENE, SCENE + 1, {"ignore": 0}),
        (SCENE + 1, SCENE, {}),
        (np.where(SCENE, SCENE + 1, 0), SCENE, {}),
        (organs(1, 2, 3), organs(1, 2, 4), {}),
        (cells([1, 2, 3, 4, 5]), cells([1, 2, 5, 6, 7]), {}),
        (SCENE * 60, SCENE, {}),
        (box(0, 0, 9, 9, 255), box(0, 0, 9, 9), {}),
    ],
    ids=["one lower", "one higher", "background kept", "3 for 4", "compacted", "spread greys", "white for 1"],
)
def test_a_renumbering_stops_and_names_its_map(prediction, truth, options):
    assert following("label-map", prediction, truth, ["miou"], **options)["miou"] == 1
    assert segassay.score(prediction, truth, ["miou"], label_map="none", **options)["miou"] < 0.7


def test_the_map_for_cityscapes_also_covers_classes_that_were_predicted_badly():
    raw = np.kron(np.arange(36).reshape(6, 6) % 34, np.ones((4, 4), int))
    truth = np.vectorize(CITYSCAPES_TRAINING_IDS.get)(raw)
    prediction = np.where((raw == 33) & (np.arange(24) % 4 > 0), 7, raw)  # A quarter of the bicycle is found.
    scores = following("label-map", prediction, truth, ["miou"], ignore=255)
    assert scores.columns["miou"].classes[18].value == 1 / 4


@pytest.mark.parametrize(
    "text",
    ["10,1\n20,2\n", "\ufeffpredicted;true\r\n10;1\r\n\r\n20;2", "10 -> 1  # liver\n20\t2", '{"10": 1, "20": 2}'],
)
def test_a_label_map_may_be_a_file(tmp_path, text):
    path = write(tmp_path / "map.txt", text)
    assert segassay.score([[0, 10, 20]], [[0, 1, 2]], ["miou"], label_map=path)["miou"] == 1


@pytest.mark.parametrize("text", ["", "1,2\n1,3", "truth,prediction\n1,2", "1,2,3", "{1: 2}", "#REF!,2\n3,4"])
def test_a_faulty_label_map_is_named(tmp_path, text):
    with pytest.raises(InputError, match=r"map\.csv"):
        segassay.score([[0, 1]], [[0, 1]], ["miou"], label_map=write(tmp_path / "map.csv", text))


@pytest.mark.parametrize("void", [-100, -1, 255])
@pytest.mark.parametrize(
    ("labels", "metric", "task"),
    [(SCENE, "miou", None), (SCENE > 0, "dice", None), (cells(range(1, 9)), "pq", "instance")],
)
def test_what_may_be_void_is_asked_about(void, labels, metric, task):
    truth = labels.astype(np.int64)
    truth[44:] = void
    assert following("ignore", labels.astype(np.int64), truth, [metric], task=task)[metric] == 1


def test_nan_in_a_truth_is_void_and_in_a_prediction_an_error():
    holed = np.where(np.arange(48) < 40, SCENE, np.nan)
    assert segassay.score(np.where(np.arange(48) < 40, SCENE, 2), holed, ["miou"])["miou"] == 1
    with pytest.raises(InputError, match="NaN"):
        segassay.score(holed, SCENE, ["miou"])


@pytest.mark.parametrize("options", [{}, {"ignore": 255}])
def test_no_data_at_0_never_hides_false_pixels(tmp_path, options):
    tifffile.imwrite(tmp_path / "t.tif", box(0, 0, 10, 10), extratags=[(42113, "s", 0, "0", True)])
    with pytest.raises(InputError, match='ignore="none"'):
        segassay.score(box(0, 0, 10, 20), tmp_path / "t.tif", ["dice"], **options)
    assert segassay.score(box(0, 0, 10, 20), tmp_path / "t.tif", ["dice"], ignore="none")["dice"] == 2 / 3


def test_scaled_class_labels_are_not_told_to_threshold():
    with pytest.raises(InputError, match="scaled") as stop:
        segassay.score(SCENE / 255, SCENE, ["dice"])
    assert "threshold=" not in str(stop.value)


@pytest.mark.parametrize("scale", [lambda mask: mask / 255, lambda mask: 8 * mask - 4 + np.sin(np.arange(48))])
def test_the_advised_threshold_suits_the_scale(scale):
    assert following("threshold", scale(box(0, 0, 9, 9).astype(float)), box(0, 0, 9, 9), ["dice"])["dice"] == 1


def test_names_pair_classes_or_clash():
    truth = Mask(organs(1, 2), class_names={1: "left kidney", 2: "liver"})
    assert segassay.score(Mask(organs(7, 1), class_names={7: "Left_Kidney", 1: "liver"}), truth, ["dice"])["dice"] == 1
    translated = Mask(organs(1, 2), class_names={1: "Niere", 2: "Leber"})
    assert following("label-map", translated, truth, ["dice"])["dice"] == 1
    more = Mask(organs(2, 3) + np.roll(organs(0, 1), 4, 0), class_names={2: "left kidney", 3: "liver", 1: "lung"})
    assert following("classes", more, truth, ["dice"])["dice"] == 1


def test_palettes_pair_by_colour_and_obey_a_table(tmp_path):
    truth = with_palette(tmp_path / "t.png", SCENE, [0, 1, 2, 3])
    prediction = with_palette(tmp_path / "p.png", SCENE, [3, 1, 0, 2])
    assert segassay.score(prediction, truth, ["miou"])["miou"] == 1
    merged = segassay.score(prediction, truth, ["miou"], colours="#000000=0,#ff0000=1,#00ff00=1,#0000ff=5")
    assert (merged["miou"], sorted(merged.columns["miou"].classes)) == (1, [0, 1, 5])


def test_truths_whose_palettes_differ_are_asked_about(tmp_path):
    for name, order in (("a", [0, 1, 2, 3]), ("b", [2, 0, 3, 1])):
        with_palette(tmp_path / "t" / f"{name}.png", SCENE, order)
        with_palette(tmp_path / "p" / f"{name}.png", np.where(SCENE == 3, 0, SCENE), order)
    scores = following("colours", tmp_path / "p", tmp_path / "t", ["dice"], task="semantic")
    assert scores["dice"] == pytest.approx(2 / 3)


def test_the_void_of_masks_in_rgb_is_asked_about(tmp_path):
    colours = np.vstack([COLOURS[:3], [224, 224, 192]])
    files = save(tmp_path / "p.png", COLOURS[SCENE % 3]), save(tmp_path / "t.png", colours[SCENE])
    assert following("ignore", *files, ["miou"])["miou"] == 1
    with pytest.raises(InputError, match="with 255 for the void colour"):
        segassay.score(files[0], save(tmp_path / "t.png", COLOURS[SCENE]), ["miou"], ignore=255)


def test_an_untrained_model_is_no_renumbering():
    assert segassay.score(np.full((48, 48), 5), box(0, 0, 9, 9), ["miou"])["miou"] == 0


def test_colours_without_any_colour_are_refused():
    with pytest.raises(InputError, match="no mask is in colour"):
        segassay.score(SCENE, SCENE, ["miou"], colours="#000000=0")


def test_a_video_says_what_it_left_out_and_notices_permuted_ids():
    truth = np.stack([box(0, 0, 9, 9) + box(20, 20, 9, 9, 2)] * 4)
    prediction = np.where(truth, 3 - truth, 0)
    scores = segassay.score(prediction, truth, ["davis_j"])
    assert scores["davis_j"] == 0
    assert re.search("first and the last frame.*--ids matched", " ".join(scores.notes))
    assert segassay.score(prediction, truth, ["davis_j"], ids="matched")["davis_j"] == 1


def test_a_campaign_names_the_key_and_the_one_method_that_needs_it(project):
    for name in "abc":
        save_all(project.folder / "truth", **{name: SCENE})
        save_all(project.folder / "images", **{name: SCENE})
    code = "@segmenter\ndef shifted(image): return image[..., 0] + 1"
    methods = '[methods.right]\npredictions = "truth"\n[methods.shifted]\n'
    project.campaign(methods, 'metrics = ["miou"]\nbaselines = false', code)
    with pytest.raises(InputError, match=r"Put it in \[methods.shifted\]") as stop:
        project.run()
    assert "--" not in str(stop.value)
    project.campaign(methods + re.search(r'label_map = "[^"]*"', str(stop.value))[0], 'metrics = ["miou"]')
    results = project.run().to_dict()["methods"]
    assert [results[name]["summary"]["miou"] for name in ("right", "shifted")] == [1, 1]


def test_training_ids_against_raw_cityscapes_truths_are_sent_to_the_training_files(data):
    stem = data / "semantic/cityscapes/gtFine/frankfurt_000000_000294_gtFine"
    with pytest.raises(InputError, match=r"labelTrainIds\.png files as truths with ignore=255"):
        segassay.score(f"{stem}_labelTrainIds.png", f"{stem}_labelIds.png", ["miou"])
    scores = following("label-map", f"{stem}_labelIds.png", f"{stem}_labelTrainIds.png", ["miou"], ignore=255)
    # The source scaled its two files down separately, so they differ in a few pixels.
    raw, truth = (np.array(Image.open(f"{stem}_{kind}.png")) for kind in ("labelIds", "labelTrainIds"))
    scored = truth != 255
    mapped = np.vectorize(CITYSCAPES_TRAINING_IDS.get)(raw)
    expected = jaccard_score(truth[scored], mapped[scored], labels=np.unique(truth[scored]), average="macro")
    assert scores["miou"] == pytest.approx(expected)


def with_greys(path, indices, greys):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(np.repeat(greys, 3).tolist())
    picture.save(path)
    return path


@pytest.mark.parametrize("order", [1, -1], ids=["prediction", "truth"])
def test_greys_that_an_optimiser_moved_into_a_palette_are_asked_about(tmp_path, order):
    plain = save(tmp_path / "plain.png", np.where(SCENE == 2, 2, 0))
    files = [with_greys(tmp_path / "small.png", SCENE == 2, [0, 2]), plain][::order]
    with pytest.raises(InputError, match="the grey 2 at place 1"):
        segassay.score(*files, ["miou"])
    Image.open(tmp_path / "small.png").convert("L").save(tmp_path / "small.png")
    assert segassay.score(*files, ["miou"])["miou"] == 1
    shown = with_greys(tmp_path / "shown.png", SCENE, [0, 85, 170, 255])
    assert segassay.score(*[shown, SCENE][::order], ["miou"])["miou"] == 1


def test_a_binary_truth_whose_palette_begins_with_white_is_asked_about(tmp_path):
    truth = with_greys(tmp_path / "t.png", SCENE == 0, [255, 0])
    with pytest.raises(InputError, match="the grey 0 at place 1"):
        segassay.score(SCENE > 0, truth, ["dice"])
    assert segassay.score(SCENE == 0, truth, ["dice"], label_map="none")["dice"] == 1
