import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat

from segassay_api import Panel, Protocol
from segassay_plugins.codecs._ucm import from_ucm
from segassay_plugins.metrics.fop import fop


def naive_candidates(labels):
    pixels = labels.ravel().tolist()
    chosen, filled = [], 0
    for label in sorted(set(pixels), key=lambda label: (pixels.count(label), pixels.index(label)), reverse=True):
        if filled / len(pixels) < 0.99:
            chosen.append(label)
        filled += pixels.count(label)
    return chosen


def naive_score(region, others):
    """`others` holds, for each map that the region is compared with, its labels and its candidates."""
    role, fragments = 0, 0
    for labels, candidates in others:
        for label in np.unique(labels[region]):
            shared = np.sum(region & (labels == label))
            own, other = shared / region.sum(), shared / np.sum(labels == label)
            if label in candidates and own >= 0.9:
                role = max(role, 1 if other >= 0.9 else 0.1 if other >= 0.25 else 0)
            if other >= 0.9 and own < 0.9:
                fragments += own / len(others)
    return role or fragments


def naive_fop(prediction, truths):
    ours, theirs = (prediction, naive_candidates(prediction)), [(truth, naive_candidates(truth)) for truth in truths]
    precision = np.mean([naive_score(prediction == label, theirs) for label in ours[1]])
    return [precision, np.mean([naive_score(truth == label, [ours]) for truth, labels in theirs for label in labels])]


def runs(rng, cuts):
    """Regions of 400 pixels in reading order, cut at some of `cuts` and labelled in no order."""
    return rng.permutation(99)[np.isin(np.arange(400), rng.choice(cuts, len(cuts))).cumsum()].reshape(20, 20)


@given(st.integers(1, 3), st.integers(0, 2**32))
def test_equals_a_naive_implementation(annotators, seed):
    rng = np.random.default_rng(seed)
    cuts = np.add.outer(rng.integers(0, 400, 10), [0, 1, 2, 3]).ravel()  # Tiny regions tie at the 99% mark.
    prediction, *truths = (runs(rng, cuts) for _ in range(annotators + 1))
    assert fop(Panel(np.asfortranarray(prediction), truths)) == pytest.approx(naive_fop(prediction, truths))
    valid = truths[0] != truths[0][9, 9]
    with_void = Panel(prediction, truths[:1], Protocol(ignore=int(truths[0][9, 9])))
    assert fop(with_void) == pytest.approx(naive_fop(prediction[valid], [truths[0][valid]]))


def test_a_small_example():
    truth = np.array([list(map(int, row)) for row in ("111222", "111222", "111333", "111333")])
    prediction = np.array([list(map(int, row)) for row in ("112222", "112222", "112222", "113333")])
    score = fop.pool([fop(Panel(prediction, [truth]))])
    assert (score.value, *score.parts.values()) == pytest.approx((0.224390, 0.2, 0.255556), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "stored"), [("2018", (0.375240, 0.768621, 0.248207)), ("3063", (0.488207, 0.5, 0.476958))]
)
def test_equals_the_results_that_seism_stores(data, name, stored):
    folder = data / "bsds500/five-images"
    cut = from_ucm(loadmat(folder / f"ucm2/{name}.mat")["ucm2"]).cut(0.29032)
    truths = [truth["Segmentation"][0, 0] for truth in loadmat(folder / f"groundTruth/{name}.mat")["groundTruth"][0]]
    score = fop.pool([fop(Panel(cut, truths))])
    assert (score.value, score.parts["precision"], score.parts["recall"]) == pytest.approx(stored, abs=1e-6)


def test_levels_score_as_their_cuts_do(data):
    hierarchy = from_ucm(loadmat(data / "bsds500/five-images/ucm2/3063.mat")["ucm2"][:301, :401])
    truths = [np.roll(hierarchy.cut(0.03), 1, 0), hierarchy.cut(0.05)]
    for level in Panel(hierarchy, truths, Protocol(levels=60)).levels():
        assert fop(level) == pytest.approx(fop(Panel(hierarchy.cut(level.threshold), truths)))


def test_precision_and_recall_are_averaged_before_f():
    assert fop.pool([[1, 0], [0, 1]]).value == 0.5


def test_an_annotator_who_left_all_void_takes_no_part():
    truth = np.array([1, 1, 2, 2])
    assert fop(Panel(truth, [np.full(4, 255), truth], Protocol(ignore=255))) == [1, 1]
