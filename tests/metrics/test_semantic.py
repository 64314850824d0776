import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn import metrics as sk

from pooled import pooled
from segassay_api import Pair, Protocol
from segassay_plugins.metrics.semantic import confusion, fwiou, mean_accuracy, miou, miou_per_image, pixel_accuracy


def pair(prediction, truth, **protocol):
    return Pair(np.array(prediction), np.array(truth), Protocol(task="semantic", **protocol))


def check_against_scikit_learn(pairs):
    predicted = np.concatenate([p.prediction[p.truth != 255] for p in pairs])
    true = np.concatenate([p.truth[p.truth != 255] for p in pairs])
    labels = np.union1d(predicted, true)
    classes = labels[labels != 255]
    per_class = sk.jaccard_score(true, predicted, labels=classes, average=None)
    result = pooled(miou, pairs)
    assert result.classes == pytest.approx(dict(zip(classes.tolist(), per_class, strict=True)))
    assert result.value == pytest.approx(per_class.mean())
    assert result.details == {"classes_in_mean": len(classes)}
    assert pooled(fwiou, pairs).value == pytest.approx(sk.jaccard_score(true, predicted, average="weighted"))
    assert pooled(pixel_accuracy, pairs).value == pytest.approx(sk.accuracy_score(true, predicted))
    recall = sk.recall_score(true, predicted, labels=np.unique(true), average="macro")
    assert pooled(mean_accuracy, pairs).value == pytest.approx(recall)
    matrix = sk.confusion_matrix(true, predicted, labels=labels)
    cells = [{"true": labels[i], "predicted": labels[j], "pixels": matrix[i, j]} for i, j in np.argwhere(matrix)]
    assert pooled(confusion, pairs).details == {"matrix": cells}
    assert pooled(confusion, pairs).value == pytest.approx(1 - sk.accuracy_score(true, predicted))


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_random_maps_equal_scikit_learn(seed, count):
    random = np.random.default_rng(seed)
    labels = [random.choice([0, 1, 7, 16, 2**40, 255], 4, replace=False) for _ in range(2)]
    check_against_scikit_learn([pair(*(random.choice(s, (6, 7)) for s in labels), ignore=255) for _ in range(count)])


def test_voc_equals_scikit_learn(data):
    folder = data / "semantic" / "voc"
    files = [(folder / "pred_ananet" / truth.name, truth) for truth in sorted((folder / "gt").glob("*.png"))]
    pairs = [pair(*(np.asarray(Image.open(file))[::2, ::2] for file in both), ignore=255) for both in files]
    assert len(pairs) == 6
    check_against_scikit_learn(pairs)
    for one in pairs:
        expected = sk.jaccard_score(one.truth.ravel(), one.prediction.ravel(), average="macro")
        assert miou_per_image(one) == pytest.approx(expected)


def test_void_is_set_by_the_truth_alone():
    assert pooled(miou, [pair([1, 0, 0, 1], [1, 1, 0, 255], ignore=255)]).classes[1] == 1 / 2
    assert pooled(miou, [pair([1, 255], [1, 1], ignore=255)]).classes == {1: 1 / 2}
    assert math.isnan(pooled(miou, [pair([1, 0], [255, 255], ignore=255)]).value)


def test_leaving_a_class_out_is_not_ignoring_its_pixels():
    assert pooled(miou, [pair([1, 1], [0, 1], classes={1: "cat"})]).value == 1 / 2
    assert pooled(miou, [pair([1, 1], [0, 1], ignore=0)]).value == 1
    assert pooled(pixel_accuracy, [pair([1, 1], [0, 1], classes={1: "cat"})]).value == 1


def test_absent_classes_stay_out_and_invented_ones_count():
    absent = pooled(miou, [pair([0, 1], [0, 1], classes={0: "a", 1: "b", 2: "c"})])
    assert (absent.value, absent.details["classes_in_mean"]) == (1, 2)
    invented = pooled(miou, [pair([0, 2, 1, 1], [0, 0, 1, 1])])
    assert (invented.value, invented.classes) == (0.5, {0: 0.5, 1: 1, 2: 0})


def test_pooled_and_per_image_means_differ():
    pairs = [pair([0], [1], classes={1: "object"}), pair([1] * 99, [1] * 99, classes={1: "object"})]
    assert pooled(miou, pairs).value == 0.99
    assert [miou_per_image(one) for one in pairs] == [0, 1]


@pytest.mark.parametrize("metric", [pixel_accuracy, mean_accuracy, confusion])
def test_every_pixel_of_a_failed_item_is_wrong(metric):
    perfect = pair([0, 1, 1, 0], [0, 1, 1, 255], ignore=255)
    assert pooled(metric, [perfect], failed=[perfect]).value == 0.5


@pytest.mark.parametrize("metric", [miou, fwiou])
@pytest.mark.parametrize("seed", range(4))
def test_a_failure_scores_just_under_the_worst_prediction(metric, seed):
    truth = np.repeat([0, 1, 2], np.random.default_rng(seed).integers(1, 15, 3))
    done, lost = pair(np.roll(truth, seed % 2), truth), [0, 0, 0, 1]
    worst = min(pooled(metric, [done, pair(guess, lost)]).value for guess in product(range(3), repeat=4))
    assert 0.9 * worst < pooled(metric, [done], failed=[pair(lost, lost)]).value <= worst + 1e-12
    assert pooled(metric, [], failed=[done]).value == 0


def test_a_binary_task_scores_both_sides():
    protocol = Protocol(task="binary", ignore=0, classes={255: "leaf"})
    one = Pair(np.array([True, True, False, False]), np.array([True, False, False, False]), protocol)
    assert pooled(mean_accuracy, [one]).classes == pytest.approx({0: 2 / 3, 1: 1})
