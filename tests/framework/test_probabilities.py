"""Class probabilities from arrays, files and segmenters, and the metrics on them."""

import nibabel
import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk

import segassay
from segassay import Accumulator, InputError, score
from segassay_api import Mask, Probabilities, segmenter

CALIBRATION = ["ece", "nll", "brier"]


def scene(shape=(12, 17), classes=4, seed=0):
    generator = np.random.default_rng(seed)
    truth = generator.integers(classes, size=shape)
    logits = 2 * generator.normal(size=(classes, *shape)) + 2 * np.moveaxis(np.eye(classes)[truth], -1, 0)
    return logits, truth


def expected(probabilities, truth):
    table, true = probabilities.reshape(len(probabilities), -1).T, truth.ravel()
    table, true = table[true != 255], true[true != 255]
    confidence, correct, labels = table.max(axis=1), table.argmax(axis=1) == true, range(table.shape[1])
    bins = np.minimum(confidence * 15, 14).astype(int)
    return {
        "ece": sum(abs((confidence - correct)[bins == k].sum()) for k in range(15)) / len(true),
        "nll": sk.log_loss(true, table, labels=labels),
        "brier": sk.brier_score_loss(true, table, labels=labels, scale_by_half=False),
    }


def assert_calibration(scores, probabilities, truth, tolerance=1e-9):
    assert {name: scores[name] for name in CALIBRATION} == pytest.approx(expected(probabilities, truth), abs=tolerance)


def test_a_worked_example_equals_torchmetrics_and_scikit_learn():
    table = [(0.7, 0.2, 0.1), (0.55, 0.35, 0.1), (0.1, 0.85, 0.05), (0.25, 0.3, 0.45), (0.05, 0.05, 0.9)]
    table = np.array([*table, (0.3, 0.65, 0.05)]).T
    scores = score(Probabilities(table[:, None]), np.array([[0, 1, 1, 0, 2, 1]]), ["ece:bins=5", "nll", "brier"])
    found = [scores[name] for name in ("ece:bins=5", "ece:bins=5.max", "nll", "brier")]
    assert found == pytest.approx([0.316667, 0.5, 0.581909, 0.3325], abs=1e-6)


@pytest.mark.parametrize("shape", [(12, 17), (5, 31, 23)])
@pytest.mark.parametrize(("kind", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-6)])
def test_logits_and_probabilities_equal_scikit_learn(shape, kind, tolerance):
    logits, truth = scene(shape)
    truth[:2] = 255
    values, valid = softmax(logits, axis=0), truth != 255
    for given in (Probabilities.from_logits(logits.astype(kind)), Probabilities(values.astype(kind))):
        scores = score(given, truth, [*CALIBRATION, "auroc", "average_precision", "miou"], ignore=255)
        assert_calibration(scores, values, truth, tolerance)
        assert scores["miou"] == pytest.approx(sk.jaccard_score(truth[valid], values.argmax(0)[valid], average="macro"))
        for name, oracle in (("auroc", sk.roc_auc_score), ("average_precision", sk.average_precision_score)):
            by_class = [oracle(truth[valid] == k, values[k][valid]) for k in (1, 2, 3)]
            assert scores[name] == pytest.approx(np.mean(by_class), abs=tolerance)


def test_one_plane_is_the_object_and_ties_count_half():
    logits, truth = scene(classes=2)
    single = np.round(logits[1] - logits[0]) + 0.5
    p = expit(single)
    names = [*CALIBRATION, "auroc", "average_precision", "dice"]
    for given, options in (
        (Probabilities.from_logits(single), {}),
        (Probabilities(p[None]), {}),
        (single, {"class_scores": "logits"}),
        (p, {"class_scores": "probabilities"}),
    ):
        scores = score(given, truth * 255, names, **options)
        assert_calibration(scores, np.stack([1 - p, p]), truth)
        assert scores["auroc"] == pytest.approx(sk.roc_auc_score(truth.ravel(), p.ravel()))
        assert scores["average_precision"] == pytest.approx(sk.average_precision_score(truth.ravel(), p.ravel()))
        strict = score(given, truth, ["dice"], threshold=0.9, **options)
        assert strict["dice"] == pytest.approx(sk.f1_score(truth.ravel(), p.ravel() >= 0.9))


def test_sums_do_not_drift_on_a_million_pixels():
    truth = np.arange(10**6).reshape(1000, 1000) % 10 > 0
    assert score(Probabilities(np.full(truth.shape, 0.9, np.float32)), truth, ["ece"])["ece"] < 1e-7


def test_nothing_is_guessed_and_bad_numbers_are_refused():
    logits, truth = scene()
    with pytest.raises(InputError, match="from_logits"):
        Probabilities(logits)
    with pytest.raises(InputError, match="do not add up"):
        score(Probabilities(expit(logits)), truth, ["miou"])
    with pytest.raises(InputError, match='class_scores="logits"'):
        score(expit(logits), truth, ["ece", "miou"], axes="chw")
    with pytest.raises(InputError, match="ignore=9"):
        score(Probabilities.from_logits(logits), np.where(truth == 0, 9, truth), ["nll"], task="semantic")
    for batch in (1, 2, 3):
        with pytest.raises(InputError, match="axes='bchw'"):
            score(Probabilities.from_logits(np.zeros((batch, 2, 9, 9))), np.zeros((batch, 9, 9), int), ["miou"])
    for bad in (np.nan, np.inf):
        logits[2, 3, 4] = bad
        with pytest.raises(InputError, match=r"NaN|infinity"):
            Probabilities.from_logits(logits)


def test_probabilities_follow_a_label_map_and_a_resize():
    logits, truth = scene()
    values, options = softmax(logits, axis=0), {"task": "semantic"}
    given = Probabilities.from_logits(logits)
    assert_calibration(score(given, 9 - truth, CALIBRATION, label_map="0=9,1=8,2=7,3=6", **options), values, truth)
    joined = np.stack([values[0], values[1], values[2] + values[3]])
    assert_calibration(
        score(given, truth.clip(0, 2), CALIBRATION, label_map="3=2", **options), joined, truth.clip(0, 2)
    )
    assert_calibration(
        score(given, truth.repeat(2, 0).repeat(2, 1), CALIBRATION, resize=True, **options), values, truth
    )


def test_files_are_aligned_to_their_truth(tmp_path):
    logits, truth = scene((6, 7, 8))
    values = softmax(logits, axis=0)
    flipped = np.diag([-1.0, 1, 1, 1])
    flipped[0, 3] = 5
    nibabel.save(nibabel.Nifti1Image(truth.astype(np.float32), np.eye(4)), tmp_path / "truth.nii.gz")
    nibabel.save(nibabel.Nifti1Image(np.moveaxis(values, 0, -1)[::-1], flipped), tmp_path / "flipped.nii.gz")
    nibabel.save(nibabel.Nifti1Image(np.moveaxis(logits, 0, -1)[::-1], flipped), tmp_path / "logits.nii.gz")
    np.savez_compressed(tmp_path / "nnunet.npz", probabilities=values.transpose(0, 3, 2, 1))
    np.save(tmp_path / "plain.npy", values)
    np.save(tmp_path / "logits.npy", logits)
    segassay.write_labels(tmp_path / "own.npz", Probabilities.from_logits(logits))
    for name in ("flipped.nii.gz", "logits.nii.gz", "nnunet.npz", "plain.npy", "logits.npy", "own.npz"):
        options = {"class_scores": "logits"} if "logits" in name else {}
        assert_calibration(score(tmp_path / name, tmp_path / "truth.nii.gz", CALIBRATION, **options), values, truth)


def test_batches_and_lists_pool_their_pixels():
    scenes = [scene(seed=seed) for seed in range(4)]
    logits, truths = (np.stack(side) for side in zip(*scenes, strict=True))
    values = softmax(logits, axis=1).swapaxes(0, 1)
    accumulator = Accumulator(CALIBRATION, task="semantic")
    accumulator.update(Probabilities.from_logits(logits[:3]), truths[:3])
    accumulator.update(Probabilities.from_logits(logits[3]), truths[3])
    for scores in (
        accumulator.compute(),
        score(Probabilities.from_logits(logits), truths, CALIBRATION, axes="bchw"),
        score(Probabilities.from_logits(np.moveaxis(logits, 1, -1)), truths, CALIBRATION, axes="bhwc"),
        score(logits, truths, CALIBRATION, axes="bchw", class_scores="logits"),
        score(list(map(Probabilities.from_logits, logits)), list(truths), CALIBRATION),
    ):
        assert len(scores.per_item) == 4
        assert_calibration(scores, values, truths)


def test_a_segmenter_returns_probabilities_with_or_without_a_batch_axis():
    logits, truth = scene()
    for returned in (logits, logits[None]):

        @segmenter
        def network(image):
            return Probabilities.from_logits(returned)  # noqa: B023

        mask = segassay.segment(np.zeros((12, 17, 3), np.uint8), network)
        assert isinstance(mask, Mask)
        assert_calibration(score(mask, truth, CALIBRATION), softmax(logits, axis=0), truth)


@pytest.mark.parametrize("threshold", [None, 0.7])
@pytest.mark.parametrize(
    ("planes", "options"),
    [
        (lambda p: p, {"background": 1}),
        (lambda p: p, {"background": 255}),
        (lambda p: np.stack([p, 1 - p]), {"background": 1}),
        (lambda p: np.stack([1 - p, p]), {"background": 255, "prediction_background": 0}),
        (lambda p: np.stack([p, 1 - p]), {"background": 0, "label_map": {0: 1, 1: 0}}),
        (lambda p: 1 - p, {"background": 0, "label_map": {0: 1, 1: 0}}),
    ],
)
def test_every_metric_finds_the_object_whichever_label_the_background_has(planes, options, threshold):
    logits, is_object = scene(classes=2)
    chance, true = softmax(logits, axis=0)[1], is_object.ravel()
    truth = np.where(is_object, int(options["background"] == 0), options["background"])
    given = options | ({"threshold": threshold} if threshold else {})
    scores = score(Probabilities(planes(chance)), truth, ["dice", "nll", "auroc"], task="binary", **given)
    assert scores["dice"] == pytest.approx(sk.f1_score(true, chance.ravel() >= (threshold or 0.5)))
    assert scores["nll"] == pytest.approx(sk.log_loss(true, chance.ravel()))
    assert scores["auroc"] == pytest.approx(sk.roc_auc_score(true, chance.ravel()))


def test_two_planes_of_which_neither_is_the_background_are_refused():
    logits, truth = scene(classes=2)
    with pytest.raises(InputError, match="prediction_background=0"):
        score(Probabilities.from_logits(logits), 255 * truth, ["dice"], task="binary", background=255)


def test_a_message_never_advises_ignoring_the_object():
    logits, truth = scene(classes=2)
    truth = 255 * truth
    truth[0] = 128
    with pytest.raises(InputError, match='If 255 is the object, give task="binary"'):
        score(Probabilities.from_logits(logits), truth, ["nll"])
    scores = score(Probabilities.from_logits(logits), truth, CALIBRATION, task="binary", ignore=128)
    assert_calibration(scores, softmax(logits[:, 1:], axis=0), truth[1:] // 255)


@pytest.mark.parametrize(
    ("form", "message", "cure"),
    [
        (lambda z: Probabilities.from_logits(np.moveaxis(z, 0, -1)), 'axes="hwc"', {"axes": "hwc"}),
        (lambda z: z, 'class_scores="logits"', {"class_scores": "logits"}),
    ],
)
def test_the_cure_for_misread_logits_works(form, message, cure):
    logits, truth = scene()
    with pytest.raises(InputError, match=message):
        score(form(logits), truth, ["miou", *CALIBRATION])
    assert_calibration(score(form(logits), truth, ["miou", *CALIBRATION], **cure), softmax(logits, axis=0), truth)


@pytest.mark.parametrize("shape", [(3, 12, 17), (3, 1, 12, 17)])
@pytest.mark.parametrize("axes", ["bhw", "dhw"])
def test_the_cure_for_a_batch_or_volume_of_one_object_works(shape, axes):
    logits, truth = scene((3, 12, 17), classes=2)
    found = Probabilities.from_logits((logits[1] - logits[0]).reshape(shape))
    with pytest.raises(InputError, match="bchw" if len(shape) == 4 else f'axes="{axes}"'):
        score(found, truth, CALIBRATION, task="binary")
    scores = score(found, truth, CALIBRATION, axes=axes if len(shape) == 3 else "bchw")
    assert_calibration(scores, softmax(logits, axis=0), truth)


def test_the_cure_for_accumulating_volumes_works():
    logits, truth = scene((5, 12, 17))
    found = Probabilities.from_logits(logits[None])
    with pytest.raises(InputError, match="give ndim=3"):
        Accumulator(CALIBRATION, task="semantic").update(found, truth[None])
    accumulator = Accumulator(CALIBRATION, task="semantic", ndim=3)
    accumulator.update(found, truth[None])
    assert_calibration(accumulator.compute(), softmax(logits, axis=0), truth)
