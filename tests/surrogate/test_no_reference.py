import json
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, stats
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier

import segassay
from harness import save
from segassay.cli.app import build_app
from segassay_api import InputError, Probabilities
from segassay_plugins.surrogate._errors import generator
from segassay_plugins.surrogate._model import Target
from segassay_plugins.surrogate._no_reference import assessing, fitting, learning, photograph, tables
from segassay_plugins.surrogate._no_reference.degrading import versions
from segassay_plugins.surrogate._no_reference.features import FEATURES, OF_PROBABILITIES
from segassay_plugins.surrogate._no_reference.network import Network
from segassay_plugins.surrogate._no_reference.photograph import CUES, SPLITS, Photograph
from segassay_plugins.surrogate._no_reference.samples import Sample
from segassay_plugins.surrogate._rosettes import rosette

SIDE = 64
SEGMENTERS = '''
import zlib

import numpy as np
from segassay_api import Probabilities, segmenter

def greenness(image):
    return image[..., 1].astype(float) - image[..., 0]

@segmenter
def greener(image, *, than: float = 10):
    """Pixels with more green than red."""
    return greenness(image) > than

@segmenter
def softly_green(image):
    """The probability of a plant, with a threshold that varies between photographs."""
    level = zlib.crc32(image.tobytes()) % 50 - 12
    return Probabilities(1 / (1 + np.exp((level - greenness(image)) / 4)))
'''
IMAGE, LABELS = rosette(generator("unseen"), SIDE)
TRUTH = LABELS != 0


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def estimate(path, mask, image=IMAGE, metric="estimate", truth=None, **options):
    spec = f"{metric}:model={path}"
    scores = segassay.score(mask, truth, [spec], images=image, **options)
    return {name.removeprefix(spec) or "value": value for name, value in scores.items()}


@pytest.fixture(scope="module")
def folder(surrogate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("no_reference")
    surrogate("rosettes", "-o", folder / "plants", "--count", 10, "--size", SIDE)
    (folder / "greens.py").write_text(SEGMENTERS)
    return folder


@pytest.fixture(scope="module")
def train(surrogate, folder):
    def run(name, *options, truths=folder / "plants"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("segassay_plugins.surrogate._no_reference.training.PIXELS", 6000)
            if name != "dice.json":  # One training on workers is enough, as they are slow to start.
                patch.setattr("segassay.host.PluginHost.map", lambda _, function, inputs: map(function, inputs))
            words = ["--no-reference", "-o", folder / name, "--plugin", folder / "greens.py", *options]
            return folder / name, surrogate("train", truths, *words)

    return run


@pytest.fixture(scope="module")
def learned(train):
    return train(
        "dice.json", "--with=greener:than=-8", "--with=greener:than=45", "--with=softly_green", "--format", "json"
    )


@pytest.fixture
def model(learned):
    return learned[0]


def edited(model, tmp_path, **changes):
    path = tmp_path / "edited.json"
    path.write_text(json.dumps(json.loads(model.read_text()) | changes))
    return path


def test_masks_of_unseen_photographs_are_estimated_well_and_mostly_inside_their_intervals(model):
    rows = []
    for seed in range(15):
        clean, labels = rosette(generator("unseen", seed), SIDE)
        for _, image in versions(clean, 2, 5, str(seed)):
            for level in (-10, 0, 20, 45):
                if (mask := image[..., 1].astype(int) - image[..., 0] > level).any():
                    rows.append([dice(mask, labels != 0), *estimate(model, mask, image).values()])
    exact, value, low, high, _ = np.transpose(rows)
    assert stats.spearmanr(exact, value).statistic > 0.95
    assert np.abs(exact - value).mean() < 0.03
    assert 0.75 < np.mean((low <= exact) & (exact <= high)) < 0.99


def test_the_report_tests_the_model_against_its_rivals(learned):
    path, report = learned
    assert report["photographs"] == 10
    assert set(report["degradations"]) > {"clean", "blur", "noise"}
    assert report["beats"]["constant"] == "yes"
    assert report["segmenter_left_out"]["mean_absolute_error"] < report["constant"]["mean_absolute_error"] / 3
    assert report["probabilities"]["samples"] == report["sources"]["softly_green"]["samples"]
    assert path.stat().st_size < 10_000


def test_score_lists_the_worst_masks_first_without_truth(model, tmp_path, capsys):
    exact = {}
    for side in ("masks", "images"):
        (tmp_path / side).mkdir()
    for number, shift in enumerate((2, 0, 9, 1, 4, 20)):
        mask = np.roll(TRUTH, shift, axis=1)
        exact[f"p{number}"] = dice(mask, TRUTH)
        segassay.write_labels(tmp_path / f"masks/p{number}.png", mask.astype(np.uint8) * 255)
        np.save(tmp_path / f"images/p{number}.npy", IMAGE)
    words = [
        "score",
        f"{tmp_path}/masks",
        "--images",
        f"{tmp_path}/images",
        "-m",
        f"estimate:model={model}",
        "--jobs=1",
    ]
    build_app(words)(words, standalone_mode=False)
    listed = re.findall(r"^ *(p\d) ", capsys.readouterr().out, re.MULTILINE)
    assert listed == sorted(exact, key=exact.get)[:5]


def test_a_truth_plays_no_part_and_every_object_is_foreground(model):
    alone = estimate(model, TRUTH)
    assert estimate(model, TRUTH, truth=~TRUTH) == alone
    assert estimate(model, LABELS, task="binary") == alone
    assert estimate(model, np.asfortranarray(TRUTH), np.asfortranarray(IMAGE)) == alone


def test_an_empty_mask_is_the_worst_unless_truths_may_be_empty(model, tmp_path):
    empty, soil = np.zeros_like(TRUTH), np.full_like(IMAGE, (78, 62, 48))
    blind = {"layers": [[[0.0] * CUES + [-9.0]]]}
    assert estimate(model, empty)["value"] == 0
    assert estimate(edited(model, tmp_path, network=blind), empty, soil)["value"] == 0
    assert math.isnan(estimate(edited(model, tmp_path, network=blind, empty_truths=True), empty, soil)["value"])


def test_photographs_unlike_those_in_training_are_out_of_range(model, folder):
    known = segassay.read_image(folder / "plants/plant001_rgb.png")
    mask = known[..., 1].astype(int) - known[..., 0] > 45
    assert estimate(model, mask, known)[".out_of_range"] == 0
    assert estimate(model, mask, known[..., ::-1])[".out_of_range"] == 1
    assert estimate(model, np.tile(mask, (2, 1)), np.tile(known, (2, 1, 1)))[".out_of_range"] == 1
    assert estimate(model, np.ones((1, 2), bool), IMAGE[:1, :2])[".out_of_range"] == 1


def test_probabilities_give_the_dice_that_they_expect(model, tmp_path):
    interval = {"level": 0.9, "base": 0.01, "slope": 0.0}
    own = {"formula": {"intercept": 0.0, "weights": {"own_expected_error": 1.0}}, "interval": interval}
    path = edited(model, tmp_path, with_probabilities=own)
    chances = ndimage.gaussian_filter(TRUTH.astype(float), 2)
    mask = chances >= 0.5
    expected = 2 * chances[mask].sum() / (mask.sum() + chances.sum())
    for given in (Probabilities(chances), Probabilities(np.stack([1 - chances, chances]))):
        assert estimate(path, given)["value"] == pytest.approx(expected)
    assert estimate(path, mask) == estimate(model, mask)


def test_a_distance_is_learned_from_saved_masks_and_scales_with_the_spacing(train, folder):
    for shift in (1, 4):
        (folder / f"shifted{shift}").mkdir()
        for number, path in enumerate(sorted((folder / "plants").glob("*_label.png"))):
            mask = np.roll(segassay.read_labels(path), shift + number // 2, axis=0)
            segassay.write_labels(folder / f"shifted{shift}" / path.name.replace("_label", ""), mask)
    path, printed = train("mhd.json", "-m", "mhd", *(f"--predictions={folder}/shifted{shift}" for shift in (1, 4)))
    assert "The model beats a constant" in printed
    mask = np.roll(TRUTH, 5, axis=0)
    found = estimate(path, mask, metric="error_estimate")["value"]
    assert found == pytest.approx(segassay.score(mask, TRUTH, ["mhd"])["mhd"], rel=0.2)
    assert estimate(path, mask, metric="error_estimate", spacing=(3, 3))["value"] == pytest.approx(3 * found)
    with pytest.raises(InputError, match="Score it with error_estimate"):
        estimate(path, mask)


def test_each_kind_of_model_names_its_own_metric(model):
    with pytest.raises(InputError, match=r"without truth\. Score it with estimate:model="):
        segassay.score(TRUTH, ~TRUTH, [f"score_surrogate:model={model}"])
    with pytest.raises(InputError, match=r"its truth\. Score it with mhd_surrogate:model="):
        estimate(Path(__file__).parents[1] / "released/0.2.0/surrogate.json", TRUTH)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"network": {"layers": [[[1.0, 2.0]]]}}, "units of 24 weights"),
        ({"network": {"layers": [[[0.0] * (CUES + 1)] * 2]}}, "exactly one unit"),
        ({"ranges": {"luck": [0.0, 1.0]}}, "'luck' is not a feature"),
        ({"split": "purple"}, "damaged at split"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        estimate(edited(model, tmp_path, **changes), TRUTH)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ("a", "has no image for 1 of 2 predictions: b"),
        ("xy", "has the name of a prediction"),
        ("ab", "The task is binary, but the predictions hold"),
    ],
)
def test_no_message_speaks_of_truths_where_there_are_none(model, tmp_path, images, message):
    for name in "ab":
        save(tmp_path / "masks" / f"{name}.png", LABELS)
    for name in images:
        save(tmp_path / "images" / f"{name}.png", IMAGE)
    with pytest.raises(InputError, match=message):
        estimate(model, tmp_path / "masks", tmp_path / "images", jobs=1)


def test_copies_of_a_photograph_are_held_out_together(train, folder, tmp_path):
    for file in sorted((folder / "plants").glob("plant00[1-5]_*")):
        for copy in "ab":
            shutil.copy(file, tmp_path / f"{copy}{file.name}")
    options = ["--with=greener:than=-8", "--with=greener:than=45", "--degraded=1", "--format", "json"]
    assert train("copies.json", *options, truths=tmp_path)[1]["photographs"] == 5


def test_a_mask_must_fit_its_photograph(model):
    with pytest.raises(InputError, match="its photograph has"):
        estimate(model, TRUTH[:-1])


@pytest.mark.parametrize(
    ("options", "truths", "message"),
    [
        ((), "plants", "Name some with --with"),
        (("--with=greener", "--grades=5"), "plants", "--grades does not apply"),
        (("--with=greener", "--degraded=0"), "plants", "10 masks are too few"),
        (("--with=greener:than=300",), "plants", "needs 5 or more"),
        (("--with=greener",), "plants/{name}_label", "Give their folder or pattern with --images"),
    ],
)
def test_training_says_what_it_lacks(train, folder, options, truths, message):
    with pytest.raises(InputError, match=message):
        train("refused.json", *options, truths=folder / truths)


def assessed(informative, seed=0):
    """The report on made-up samples, in which only the feature or split called `informative` follows the metric."""
    random, count = generator(seed), 120
    values, photographs = random.uniform(0.3, 1, count), np.arange(count) // 4
    columns = {name: random.uniform(0, 0.7, count) for name in (*FEATURES, *OF_PROBABILITIES, *SPLITS)}
    columns[informative] = values if informative in SPLITS else (1 - values) * random.uniform(0.9, 1.1, count)
    samples = [
        Sample(0, "clean", f"s{row % 2}", f"s{row % 2}", b"", value, {side: columns[side][row] for side in SPLITS}, {})
        for row, value in enumerate(values)
    ]
    target = Target(metric="jaccard", better="higher", perfect=1.0, worst=0.3, scaling="none")
    return assessing.assess(fitting.Fitter(columns, values, photographs % 5, target), samples, photographs.astype(str))


def test_the_verdict_says_plainly_when_an_unlearned_estimate_is_better():
    report = assessed("dark")
    assert report["beats"]["constant"] != "yes"
    sentences = tables.verdict(report | {"network": 0.5})
    assert sentences[0].startswith("The model does NOT beat the best unlearned estimate, jaccard against Otsu's dark")
    assert sentences[2].startswith("Do not rely on this model.")


def test_probabilities_are_used_where_they_tell_more_than_the_photograph():
    report = assessed("own_expected_error")
    assert report["probabilities"]["used"]
    assert report["probabilities"]["with"] < report["probabilities"]["without"] / 3
    assert report["beats"] == {"unlearned": "yes", "constant": "yes"}


def test_a_held_out_estimate_does_not_depend_on_its_own_fold_or_on_a_source_left_out():
    random = generator(1)
    columns = {name: random.random(60) for name in (*FEATURES, *OF_PROBABILITIES)}
    values, folds, learn_from = 1 - columns["extra"] / 2, np.arange(60) % 5, np.arange(60) < 40
    target = Target(metric="dice", better="higher", perfect=1.0, worst=0.0, scaling="none")
    spoiled = np.where((folds == 0) | ~learn_from, 0.1, values)
    first, second = (fitting.Fitter(columns, each, folds, target).held_out(learn_from) for each in (values, spoiled))
    assert np.array_equal(first[folds == 0], second[folds == 0])
    assert not np.allclose(first[folds == 1], second[folds == 1])


def test_the_share_of_the_worst_found():
    values = np.arange(20.0)
    swapped = np.array([10, *range(1, 10), 0, *range(11, 20)], float)
    assert assessing.accuracy(swapped, values, "higher")["worst_found"] == 0.5
    assert assessing.accuracy(swapped, values, "lower")["worst_found"] == 1
    assert assessing.accuracy(np.ones(20), values, "higher")["worst_found"] == pytest.approx(0.2)


def test_the_regression_is_scikit_learns_ridge_until_it_discounts_outliers(monkeypatch):
    random = generator(2)
    design = random.normal(3, 2, (200, 3))
    response = design @ (1, -2, 0) + 4 + random.normal(0, 0.01, 200)
    response[:5] += 100
    intercept, weights = fitting.robust_ridge(design, response, 1e-6)
    assert [intercept, *weights] == pytest.approx([4, 1, -2, 0], abs=0.02)
    monkeypatch.setattr(fitting, "_REWEIGHTINGS", 1)
    ridge = Ridge(alpha=0.1 * 200).fit(stats.zscore(design), response)
    assert fitting.robust_ridge(design, response, 0.1)[1] == pytest.approx(ridge.coef_ / design.std(axis=0))


def test_the_saved_network_gives_scikit_learns_probabilities(monkeypatch):
    made = []
    monkeypatch.setattr(
        "sklearn.neural_network.MLPClassifier", lambda *a, **k: made.append(MLPClassifier(*a, **k)) or made[0]
    )
    cues = generator(3).normal(1, 2, (CUES, 100, 90)).astype(np.float32)
    rows = cues.reshape(CUES, -1).T
    network = learning.learn([learning.Drawn(rows[:500], rows[:500, 0] > rows[:500, 5])], seed=0)
    expected = made[0].predict_proba((rows - rows[:500].mean(axis=0)) / rows[:500].std(axis=0))[:, 1]
    saved = Network.model_validate_json(network.model_dump_json())
    assert saved.probability(cues).ravel() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("shape", [(411, 37), (322, 8), (1, 1)])
def test_strips_give_the_cues_of_the_whole_photograph(shape, monkeypatch):
    picture = Photograph(generator(shape).integers(0, 256, (*shape, 3), np.uint8))
    (whole,) = picture.cues(picture.split("light"))
    monkeypatch.setattr(photograph, "_STRIP_PIXELS", 1)
    strips = list(picture.cues(picture.split("light")))
    assert len(strips) == math.ceil(shape[0] / 160)
    np.testing.assert_allclose(np.concatenate(strips, axis=1), whole, atol=1e-5)
    black, white = picture.exposure
    np.testing.assert_allclose(whole[0], (picture.image.mean(axis=2) - black) / (white - black), atol=1e-4)


def test_degraded_copies_repeat_and_a_grey_photograph_stays_grey():
    grey = np.repeat(IMAGE[..., 1:2], 3, axis=2)
    first, again = (dict(versions(grey, 4, 0, "a")) for _ in range(2))
    assert set(first) == {"clean", "blur", "noise", "jpeg", "darkness"}
    for kind, image in first.items():
        assert np.array_equal(image, again[kind])
        assert not np.ptp(image, axis=2).any()
        assert np.array_equal(image, grey) == (kind == "clean")
