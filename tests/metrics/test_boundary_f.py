import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage import morphology

from segassay_api import BoundaryMap, Hierarchy, InputError, LevelResults, Mask, Panel, Protocol
from segassay_plugins.codecs._ucm import from_ucm
from segassay_plugins.metrics._boundaries import pixel_graph
from segassay_plugins.metrics._boundaries.pixel_matching import count_pairs, paired_pixels
from segassay_plugins.metrics._boundaries.thinning import thin
from segassay_plugins.metrics.boundary_f import boundary_f

seeds = st.integers(0, 2**32)
sides = st.integers(1, 24)


def blocks(rng, shape, side=4):
    coarse = rng.integers(0, 3, (shape[0] // side + 1, shape[1] // side + 1))
    return coarse.repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]]


def naive_boundaries(labels):
    found = [
        [len(set(labels[y : y + 2, x : x + 2].flat)) > 1 for x in range(len(labels[0]))] for y in range(len(labels))
    ]
    return morphology.thin(np.array(found))


def best_matching(distances, radius):
    """The number of pairs and their cost."""
    costs = np.where(distances <= radius, np.rint(100 * distances), 1e9)
    chosen = costs[linear_sum_assignment(costs)]
    return np.count_nonzero(chosen < 1e9), chosen[chosen < 1e9].sum()


def drawn(width, predicted, *annotators):
    """The counts for boundary pixels at these places in one row, with a tolerance of one pixel."""
    row = np.arange(width)[None]
    truths = [Mask(np.zeros_like(row), boundaries=np.isin(row, places)) for places in annotators]
    [level] = Panel(BoundaryMap(np.isin(row, predicted) * 1.0), truths, Protocol(levels=1)).levels()
    return boundary_f(level, tolerance=1 / math.hypot(1, width))


def curve(*items):
    """Pool items, each a list of counts for the thresholds 1, 2 and so on."""
    results = [[[counts] for counts in item] for item in items]
    return boundary_f.levels.pool(LevelResults(range(1, len(items[0]) + 1), results, [None] * len(items)))


@given(sides, sides, st.floats(0, 1), seeds)
def test_thinning_equals_scikit_image(height, width, density, seed):
    image = np.random.default_rng(seed).random((height, width)) < density
    assert np.array_equal(thin(image), morphology.thin(image))


@given(sides, sides, st.floats(0, 0.6), st.floats(0, 12), seeds)
def test_the_paired_pixels_are_those_of_a_best_matching(height, width, density, radius, seed):
    rng = np.random.default_rng(seed)
    for excess in (0.7, 1, 1.1, 2):
        predicted, true = rng.random((2, height, width)) < np.array([excess * density, density])[:, None, None]
        near, places = pixel_graph.Neighbourhoods(predicted), np.divmod(np.flatnonzero(true), width)
        paired, distances = paired_pixels(near, *places, radius), cdist(np.argwhere(predicted), np.argwhere(true))
        best = best_matching(distances, radius)
        assert paired.sum() == count_pairs(near, *places, radius) == best[0]
        assert best_matching(distances[paired], radius) == best


def test_dense_boundaries_that_lie_apart_are_paired_over_the_whole_radius():
    predicted, true = np.zeros((2, 20, 40), bool)
    predicted[:, :20], true[:, 20:] = True, True
    pairs = count_pairs(pixel_graph.Neighbourhoods(predicted), *np.nonzero(true), 14)
    assert pairs == best_matching(cdist(np.argwhere(predicted), np.argwhere(true)), 14)[0] == 14 * 20


def test_a_dense_prediction_that_short_links_pair_whole_needs_no_long_ones(monkeypatch):
    monkeypatch.setattr(pixel_graph, "MAX_LINKS", 20 * 40**2)  # The whole radius has about 300 for each pixel.
    everywhere = np.ones((40, 40), bool)
    assert paired_pixels(pixel_graph.Neighbourhoods(everywhere), *np.nonzero(everywhere), 10).sum() == 40**2


@given(sides, sides, st.floats(0, 0.2), seeds)
def test_label_maps_equal_a_naive_implementation(height, width, tolerance, seed):
    rng = np.random.default_rng(seed)
    prediction, truth = blocks(rng, (height, width), 3), blocks(rng, (height, width))
    predicted, true = np.argwhere(naive_boundaries(prediction)), np.argwhere(naive_boundaries(truth))
    pairs, _ = best_matching(cdist(predicted, true), tolerance * math.hypot(height, width))
    panel = Panel(np.asfortranarray(prediction << 40), [truth.astype(np.uint8)])
    assert boundary_f(panel, tolerance=tolerance) == [pairs, len(predicted), pairs, len(true)]


def test_matching_finds_the_pairs_that_greed_misses():
    assert drawn(4, [1, 3], [0, 2]) == drawn(4, [0, 2], [1, 3]) == [2, 2, 2, 2]


def test_matching_is_one_to_one():
    score = boundary_f.pool([drawn(3, [0, 2], [1])])
    assert (score.value, score.parts) == (pytest.approx(2 / 3), {"precision": 0.5, "recall": 1})


def test_each_annotator_is_matched_separately():
    assert drawn(5, [1], [0], [2]) == [1, 1, 2, 2]
    assert drawn(7, [1, 5], [0], [6], [3]) == [2, 2, 2, 3]


def test_the_method_is_recorded():
    details = boundary_f.pool([[1, 1, 1, 1]], tolerance=0.01).details
    assert details == {"matching": "one-to-one", "thinning": True, "tolerance": 0.01}


def test_derived_boundaries_are_those_that_berkeley_stores(data):
    for annotation in loadmat(data / "bsds500/five-images/groundTruth/2018.mat")["groundTruth"][0]:
        labels, stored = annotation["Segmentation"][0, 0], annotation["Boundaries"][0, 0] > 0
        assert boundary_f(Panel(labels, [Mask(labels, boundaries=stored)]), tolerance=0) == [stored.sum()] * 4


def test_levels_that_share_work_score_as_they_would_alone(data):
    ucm2 = loadmat(data / "bsds500/five-images/ucm2/3063.mat")["ucm2"][:301, :401]
    stated = from_ucm(ucm2)
    truths = [np.roll(stated.cut(0.1), 1, 0), np.roll(stated.cut(0.05), 2, 1)]
    bare = Hierarchy(stated.leaves, stated.parents, stated.altitudes)
    whole = [Panel(source, truths, Protocol(levels=30)).levels() for source in (stated, bare)]
    for with_contours, from_tree in zip(*whole, strict=True):
        [alone] = Panel(
            BoundaryMap((stated.contours >= from_tree.threshold) * 1.0), truths, Protocol(levels=1)
        ).levels()
        assert boundary_f(with_contours) == boundary_f(alone)
        assert boundary_f(from_tree) == boundary_f(Panel(stated.cut(from_tree.threshold), truths))


@given(seeds)
def test_what_is_predicted_in_void_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    prediction, truth = blocks(rng, (20, 20), 3), blocks(rng, (20, 20))
    other = np.where(truth == 2, rng.integers(0, 9, truth.shape), prediction)
    counts = [boundary_f(Panel(labels, [truth], Protocol(ignore=2)), tolerance=0.1) for labels in (prediction, other)]
    assert counts[0] == counts[1]


def test_the_edge_of_void_is_no_boundary():
    truth = np.array([1, 1, 2, 2, 255, 255, 3])
    assert boundary_f(Panel(truth, [truth], Protocol(ignore=255))) == [1, 1, 1, 1]


@pytest.mark.parametrize("labels", [np.zeros((4, 4), int), np.arange(27).reshape(3, 3, 3)])
def test_flat_images_and_volumes_are_undefined(labels):
    assert math.isnan(boundary_f.pool([boundary_f(Panel(labels, [labels]))]).value)


def test_a_boundary_on_one_side_only_scores_zero():
    for prediction, truth in itertools.permutations([np.array([1, 1, 1]), np.array([1, 1, 2])]):
        assert boundary_f.pool([boundary_f(Panel(prediction, [truth]))]).value == 0


def test_a_failure_costs_precision_and_recall():
    truth = np.array([1, 1, 2, 2])
    score = boundary_f.pool([boundary_f(Panel(truth, [truth])), boundary_f.worst(Panel(None, [truth]))])
    assert score.parts == {"precision": 0.5, "recall": 0.5}


def test_too_many_links_are_refused(monkeypatch):
    monkeypatch.setattr(pixel_graph, "MAX_LINKS", 10)
    labels = np.arange(40) // 2
    with pytest.raises(InputError, match="boundary_f:tolerance"):
        boundary_f(Panel(labels, [labels]), tolerance=0.1)


def test_ods_lies_between_thresholds_and_ois_on_them():
    score = curve([[2, 10, 8, 10], [8, 10, 2, 10]])
    assert score.parts["ods"] == pytest.approx(0.5, abs=1e-4)
    assert score.details["threshold"] == pytest.approx(1.5, abs=0.01)
    assert score.parts["ois"] == pytest.approx(0.32)
    assert score.parts["ap"] == pytest.approx(0.61 * 0.5)


def test_a_single_level_has_no_area():
    assert curve([[1, 2, 1, 2]]).parts == {"ods": 0.5, "ois": 0.5, "ap": 0, "ods_precision": 0.5, "ods_recall": 0.5}
