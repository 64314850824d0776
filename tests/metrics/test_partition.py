import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.metrics import variation_of_information
from sklearn import metrics as sklearn

import segassay


def pairs(labels):
    shapes = array_shapes(min_dims=2, max_dims=2, max_side=7)
    return shapes.flatmap(lambda shape: st.tuples(*[arrays(np.int64, shape, elements=st.integers(0, labels - 1))] * 2))


def naive(prediction, truth):
    """Each measure from its definition, on sets of pixels."""
    ours, theirs = ([set(np.flatnonzero(each == label)) for label in np.unique(each)] for each in (prediction, truth))
    size = truth.size

    def refinement(first, second):
        own, other = ({pixel: region for region in regions for pixel in region} for regions in (first, second))
        return np.array([len(own[pixel] - other[pixel]) / len(own[pixel]) for pixel in range(size)])

    def hamming(first, second):
        return sum(len(a) - max(len(a & b) for b in second) for a in first)

    def iou(a, b):
        return len(a & b) / len(a | b)

    def object_error(first, second):
        touching = [[b for b in second if a & b] for a in first]
        return sum(
            len(a) / size * (1 - sum(iou(a, b) * len(b) for b in near) / sum(map(len, near)))
            for a, near in zip(first, touching, strict=True)
        )

    forward, backward = refinement(ours, theirs), refinement(theirs, ours)
    return {
        "gce": min(forward.sum(), backward.sum()) / size,
        "lce": np.minimum(forward, backward).sum() / size,
        "huang_dom": 1 - (hamming(ours, theirs) + hamming(theirs, ours)) / (2 * size),
        "covering": sum(len(b) * max(iou(a, b) for a in ours) for b in theirs) / size,
        "oce": min(object_error(ours, theirs), object_error(theirs, ours)),
    }


def from_libraries(prediction, truth):
    split, merge = variation_of_information(truth, prediction)
    (_, extra), (lost, kept) = sklearn.pair_confusion_matrix(truth.ravel(), prediction.ravel())
    return {
        "rand": sklearn.rand_score(truth.ravel(), prediction.ravel()),
        "adjusted_rand": sklearn.adjusted_rand_score(truth.ravel(), prediction.ravel()),
        "voi": split + merge,
        "voi_split": split,
        "voi_merge": merge,
        "pair_precision": kept / (kept + extra) if kept + extra else 1,
        "pair_recall": kept / (kept + lost) if kept + lost else 1,
    }


@given(pairs(5))
def test_partition_measures_equal_their_definitions_and_the_libraries(pair):
    expected = naive(*pair) | from_libraries(*pair)
    assert dict(segassay.score(*pair, list(expected))) == pytest.approx(expected, abs=1e-9)


@given(pairs(2))
def test_overlap_measures_equal_scikit_learn(pair):
    prediction, truth = pair
    scores = segassay.score(*pair, ["dice", "jaccard", "precision", "recall", "accuracy"])
    assert scores["accuracy"] == pytest.approx(sklearn.accuracy_score(truth.ravel(), prediction.ravel()))
    for name, oracle in (("dice", "f1"), ("jaccard", "jaccard"), ("precision", "precision"), ("recall", "recall")):
        expected = getattr(sklearn, f"{oracle}_score")(truth.ravel(), prediction.ravel(), zero_division=0)
        assert scores[name] == pytest.approx(expected if truth.any() or prediction.any() else math.nan, nan_ok=True)


def test_the_reference_vector():
    truth, prediction = (
        np.array([list(map(int, row)) for row in rows.split()])
        for rows in ("111222 111222 111333 111333", "112222 112222 112222 113333")
    )
    expected = {
        "gce": 0.368056,
        "lce": 0.218750,
        "huang_dom": 0.708333,
        "rand": 0.666667,
        "adjusted_rand": 0.272352,
        "pair_precision": 0.52,
        "pair_recall": 0.541667,
        "voi_split": 0.844361,
        "voi_merge": 0.885213,
        "covering": 0.565476,
        "oce": 0.623347,
    }
    assert dict(segassay.score(prediction, truth, list(expected))) == pytest.approx(expected, abs=1e-6)


def test_real_annotations_equal_the_libraries(data):
    prediction, truth = segassay.read_labels(data / "bsds500/data/groundTruth/val/101085.mat")[:2]
    expected = from_libraries(prediction, truth)
    assert dict(segassay.score(prediction, truth, list(expected))) == pytest.approx(expected)


def test_several_annotators_give_the_mean_and_the_best_match():
    prediction, *truths = np.random.default_rng(0).integers(0, 3, (4, 5, 6))
    each = [naive(prediction, truth) for truth in truths]
    scores = segassay.score(prediction, truths, ["gce", "covering"])
    assert scores["gce"] == pytest.approx(np.mean([one["gce"] for one in each]))
    assert scores["gce.best"] == pytest.approx(min(one["gce"] for one in each))
    assert scores["covering.best"] == pytest.approx(max(one["covering"] for one in each))
