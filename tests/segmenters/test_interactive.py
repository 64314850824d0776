import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from segassay.segmenting.prompts import as_scribbles
from segassay.segmenting.simulated_user import simulate
from segassay_api import InputError, Pair
from segassay_plugins.metrics.overlap import jaccard
from segassay_plugins.segmenters.interactive import bpt, grabcut


def run_bpt(image, scribbles, **settings):
    return bpt(bpt.prepare(image, **settings), scribbles)


both = pytest.mark.parametrize("method", [run_bpt, grabcut], ids=["bpt", "grabcut"])


@st.composite
def scribbled(draw, labels):
    shape = draw(st.tuples(st.integers(1, 10), st.integers(1, 10)))
    scribbles = arrays(np.int64, shape, elements=st.sampled_from(labels), fill=st.just(0))
    return draw(arrays(np.uint8, (*shape, 3))), draw(scribbles.filter(np.any))


def stripes():
    truth = np.arange(90) // 30 + np.zeros((40, 1), int)
    colours = np.array([[200, 40, 40], [40, 200, 40], [40, 40, 200]])
    return (colours[truth] + np.random.default_rng(0).integers(0, 20, (40, 90, 3))).astype(np.uint8), truth


@given(scribbled([1, 2, 7, -3, 2**62]), st.integers(1, 100))
def test_bpt_keeps_every_scribble_and_invents_no_label(case, leaves):
    image, scribbles = case
    scribbles.flags.writeable = False
    result = run_bpt(image, scribbles, leaves=leaves)
    marked = scribbles != 0
    assert np.array_equal(result[marked], scribbles[marked])
    assert set(result.flat) == set(scribbles[marked])
    assert np.array_equal(run_bpt(image, np.asfortranarray(scribbles), leaves=leaves), result)


@given(scribbled([1, 2]))
def test_grabcut_keeps_every_scribble_and_repeats(case):
    image, scribbles = case
    image.flags.writeable = scribbles.flags.writeable = False
    result = grabcut(image, scribbles)
    assert np.array_equal(result[scribbles != 0], scribbles[scribbles != 0])
    assert np.array_equal(grabcut(np.asfortranarray(image), np.asfortranarray(scribbles)), result)


def test_bpt_gives_each_unmarked_leaf_the_likeliest_end_of_a_walk():
    random = np.random.default_rng(1)
    tree = bpt.prepare(random.integers(0, 256, (80, 80, 3), np.uint8), leaves=200)
    marks = random.choice(4, len(tree.pulls), p=[0.91, 0.03, 0.03, 0.03])
    steps = np.zeros((len(marks), len(marks)))
    steps[tuple(tree.pairs.T)] = tree.conductances
    moves = np.hstack([steps + steps.T, tree.pulls[:, None] * (marks[:, None] == [1, 2, 3])])
    chain = np.vstack([moves / moves.sum(axis=1, keepdims=True), np.eye(3, len(marks) + 3, len(marks))])
    likeliest = np.linalg.matrix_power(chain, 2**30)[: len(marks), -3:].argmax(axis=1) + 1
    assert np.array_equal(bpt(tree, marks[tree.leaves]), np.where(marks, marks, likeliest)[tree.leaves])


@pytest.mark.parametrize(("contrast", "noise"), [(160, 20), (20, 10), (40, 30), (20, 0)])
def test_bpt_lets_a_distinct_object_touch_the_frame(contrast, noise):
    truth = np.arange(150) // 75 + np.ones((100, 1), int)
    image = contrast * truth[..., None] // 2 + np.random.default_rng(0).integers(0, noise + 1, (100, 150, 3))
    scribbles = np.zeros_like(truth)
    scribbles[50, 35], scribbles[50, 110] = 1, 2
    assert (run_bpt(image.astype(np.uint8), scribbles) == truth).mean() > 0.99


def test_a_correct_click_does_not_undo_bpts_object(data):
    truth = np.asarray(Image.open(data / "scribbles/ground-truth/124084.png").convert("L")) == 255
    tree = bpt.prepare(np.asarray(Image.open(data / "scribbles/images/124084.jpg")))
    results = simulate(lambda prompts: bpt(tree, as_scribbles(prompts, truth.shape)), truth, None, 10)
    ious = [jaccard(Pair(mask, truth)) for mask in results.masks]
    assert min(ious[4:]) > 0.8


def test_bpt_takes_many_labels_and_one_tree_serves_again():
    image, truth = stripes()
    tree, scribbles = bpt.prepare(image), np.zeros(truth.shape, np.uint16)
    scribbles[20, 10] = 500
    assert (bpt(tree, scribbles) == 500).all()
    scribbles[20, 45], scribbles[20, 80] = 3, 9
    assert np.array_equal(bpt(tree, scribbles), np.array([500, 3, 9])[truth])


def test_bpt_divides_a_flat_area_midway_between_scribbles():
    scribbles = np.zeros((5, 20), np.uint8)
    scribbles[:, 2], scribbles[:, 13] = 1, 2
    assert (run_bpt(np.zeros((5, 20, 3), np.uint8), scribbles) == [1] * 8 + [2] * 12).all()


@pytest.mark.parametrize("label", [1, 2])
def test_grabcut_finds_a_disc_from_one_label(label):
    y, x = np.indices((60, 60))
    disc = np.hypot(y - 30, x - 30) < 18
    image = (150 * disc[..., None] + np.random.default_rng(0).integers(0, 40, (60, 60, 3))).astype(np.uint8)
    result = grabcut(image, label * (np.hypot(y - 30, x - 30) < 5))
    assert np.array_equal(result == label, disc)


@both
def test_real_scribbles_find_the_object(method, data):
    folder = data / "scribbles"
    scribbles = np.asarray(Image.open(folder / "scribbles-set-2/124084-anno.png"))
    truth = np.asarray(Image.open(folder / "ground-truth/124084.png").convert("L")) == 255
    result = method(np.asarray(Image.open(folder / "images/124084.jpg")), scribbles)
    assert jaccard(Pair(result == 1, truth)) > 0.9


@both
def test_missing_or_misfitting_scribbles_are_refused(method):
    image, truth = stripes()
    with pytest.raises(InputError, match="all 0"):
        method(image, np.zeros_like(truth))
    with pytest.raises(InputError, match=r"shape \(90, 40\)"):
        method(image, truth.T)


def test_grabcut_refuses_a_third_label():
    image, truth = stripes()
    with pytest.raises(InputError, match=r"hold 3.*use bpt"):
        grabcut(image, truth + 1)
