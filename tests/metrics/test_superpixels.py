import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.segmentation import slic

from segassay_api import Pair, Protocol
from segassay_plugins.metrics.superpixels import asa, boundary_recall, undersegmentation_error

VARIANTS = ("neubert", "levinshtein", "best_overlap", "achanta")
VOID = 255


def naive_errors(prediction, truth):
    superpixels, regions = ([labels == value for value in np.unique(labels)] for labels in (prediction, truth))
    touching = [[s for s in superpixels if (s & g).any()] for g in regions]
    cells = [(s, g) for g, found in zip(regions, touching, strict=True) for s in found]
    return [
        sum(min((s & g).sum(), (s & ~g).sum()) for s, g in cells) / truth.size,
        np.mean([(np.sum(found) - g.sum()) / g.sum() for g, found in zip(regions, touching, strict=True)]),
        sum(min((s & ~g).sum() for g in regions) for s in superpixels) / truth.size,
        (sum(s.sum() for s, g in cells if (s & g).sum() / s.sum() > 0.05) - truth.size) / truth.size,
    ]


def naive_recall(prediction, truth, tolerance):
    valid = {place for place in np.ndindex(truth.shape) if truth[place] != VOID}
    steps = np.concatenate([np.eye(truth.ndim, dtype=int), -np.eye(truth.ndim, dtype=int)])
    around = {place: valid & set(map(tuple, (steps + place).tolist())) for place in valid}
    predicted, true = (
        np.array([place for place in valid if any(labels[other] != labels[place] for other in around[place])])
        for labels in (prediction, truth)
    )
    if not len(true):
        return math.nan
    return np.mean([len(predicted) and abs(predicted - place).max(axis=1).min() <= tolerance for place in true])


def assert_equals_naive(prediction, truth):
    pair, valid = Pair(prediction, truth, Protocol(ignore=VOID)), truth != VOID
    expected = naive_errors(prediction[valid], truth[valid])
    assert [undersegmentation_error(pair, variant=variant) for variant in VARIANTS] == pytest.approx(expected)
    assert asa(pair) == pytest.approx(1 - expected[2])
    for variant, error in zip(VARIANTS, expected, strict=True):
        assert error <= undersegmentation_error.worst(pair, variant=variant) + 1e-9


@st.composite
def label_maps(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([(40,), (1, 9), (13, 17), (5, 6, 7)]))
    maps = []
    for labels in ([0, 7, -3, 2**62, 9, 11], [0, 1, 2, 3, VOID]):
        block = draw(st.integers(1, 8))
        coarse = random.choice(labels[: draw(st.integers(1, len(labels)))], shape)
        maps.append(np.asarray(coarse[tuple(np.indices(shape) // block)], order=draw(st.sampled_from("CF"))))
    maps[1][(0,) * len(shape)] = 0
    return maps


@given(label_maps())
def test_overlap_measures_equal_their_definitions(maps):
    assert_equals_naive(*maps)


@given(label_maps(), st.sampled_from([0, 1, 2, 10**12]))
def test_boundary_recall_equals_its_definition(maps, tolerance):
    found = boundary_recall(Pair(*maps, Protocol(ignore=VOID)), tolerance=tolerance)
    assert found == pytest.approx(naive_recall(*maps, tolerance), nan_ok=True)


@pytest.mark.parametrize(("shift", "expected"), [(1, 1), (2, 0.5), (3, 0)])
def test_the_default_tolerance_is_one_pixel_on_a_berkeley_image(shift, expected):
    columns = np.indices((321, 481))[1]
    assert boundary_recall(Pair(columns < 100 + shift, columns < 100)) == expected


def test_splitting_is_free_and_merging_is_not():
    fine, coarse = np.array([1, 1, 2, 2, 3, 3]), np.array([1, 1, 1, 1, 2, 2])
    measures = (asa, boundary_recall, undersegmentation_error)
    assert [measure(Pair(fine, coarse)) for measure in measures] == [1, 1, 0]
    assert [measure(Pair(coarse, fine)) for measure in measures] == pytest.approx([4 / 6, 1 / 2, 4 / 6])


def test_superpixels_of_a_plant(data):
    photograph, truth = (Image.open(data / f"plants/Ara2013/plant003_{kind}.png") for kind in ("rgb", "label"))
    prediction, truth = slic(np.array(photograph), 60), np.array(truth)
    assert_equals_naive(prediction, truth)
    assert boundary_recall(Pair(prediction, truth), tolerance=1) == pytest.approx(naive_recall(prediction, truth, 1))
