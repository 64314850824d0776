import itertools
from functools import partial

import higra
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.io import loadmat
from skimage.measure import label

from segassay_api import Pair
from segassay_plugins.metrics.covering import covering
from segassay_plugins.metrics.partition import adjusted_rand
from segassay_plugins.segmenters import rsst as plugins
from segassay_plugins.segmenters._common.colour import to_luv
from segassay_plugins.segmenters._common.regions import cracks
from segassay_plugins.segmenters._rsst.superpixels import superpixels
from segassay_plugins.segmenters._rsst.syntactic import WITH_FEATURES, _chords, _price, describe, merge_syntactically
from segassay_plugins.segmenters._rsst.trees import syntactic_tree

rsst, mrsst = plugins.rsst, partial(plugins.mrsst, network=None)
images = arrays(np.uint8, st.tuples(st.integers(1, 14), st.integers(1, 14), st.just(3)))
both = pytest.mark.parametrize("method", [rsst, mrsst], ids=["rsst", "mrsst"])


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def default_cut(tree):
    return tree.cut(tree.level)


def same_regions(first, second):
    return adjusted_rand(Pair(first, second)) == 1


def pieces(labels):
    return label(labels + 1, connectivity=1).max()


@pytest.fixture(scope="module")
def photographs(data):
    folder = data / "bsds500/data"

    def annotators(name):
        cells = loadmat(folder / f"groundTruth/train/{name}.mat")["groundTruth"][0]
        return [cell["Segmentation"][0, 0] for cell in cells]

    return [
        (np.asarray(Image.open(path)), annotators(path.stem))
        for path in sorted((folder / "images/train").glob("*.jpg"))[::10]
    ]


def test_rsst_from_pixels_is_higras_ward_tree():
    image = noise(24, 31)
    ours = rsst(image, leaves=24 * 31)
    graph = higra.get_4_adjacency_graph(image.shape[:2])
    theirs, _ = higra.binary_partition_tree_ward_linkage(graph, to_luv(image).reshape(-1, 3).astype(np.float64))
    assert ours.parents.tolist() == theirs.parents().tolist()


@pytest.mark.parametrize("features", [None, np.random.default_rng(0).random((4, 5, 6), np.float32)])
def test_second_stage_equals_describing_the_regions_afresh_after_each_merge(features):
    luv = to_luv(noise(30, 40))
    labels, count = superpixels(luv, 40, smooth=True)
    # Straightness, edge and step are measured between leaves, once.
    powers = WITH_FEATURES._replace(straightness=0.0, edge=0.0, feature_step=0.0, mean_colour=0.5)
    parents, costs = merge_syntactically(describe(luv, labels, count, features), powers)
    for node in range(count, len(parents)):
        nodes, compact = np.unique(labels, return_inverse=True)
        regions, pairs, links, speck = describe(luv, compact.astype(np.int32), len(nodes), features)
        prices = [_price((regions, speck, powers), a, b, links, link) for link, (a, b) in enumerate(pairs.tolist())]
        cheapest = nodes[pairs[np.argmin(prices)]]
        assert parents[cheapest].tolist() == [node, node]
        assert costs[node] == pytest.approx(min(prices))
        labels = np.where(np.isin(labels, cheapest), node, labels)


def test_chords_ignore_the_steps_of_a_diagonal_and_the_teeth_of_a_comb():
    def chord(mask):
        labels = mask.astype(np.int32)
        pixels = cracks(labels)
        return _chords(labels, pixels, np.zeros(len(pixels), np.int32), 24).item()

    y, x = np.indices((21, 21))
    assert chord(x > y) == pytest.approx(20 * np.sqrt(2))
    assert chord(x > 8 + 4 * (y % 2)) == pytest.approx(21)


@both
@given(image=images, leaves=st.integers(1, 200), regions=st.integers(1, 12))
def test_any_image_gives_the_connected_regions_asked_for(method, image, leaves, regions):
    before = image.copy()
    tree = method(image, leaves=leaves, regions=regions)
    count = tree.leaves.max() + 1
    assert pieces(tree.leaves) == count <= leaves
    labels = default_cut(tree)
    assert labels.shape == image.shape[:2]
    assert pieces(labels) == labels.max() + 1 == min(regions, count)
    assert np.array_equal(image, before)
    again = method(np.asfortranarray(image), leaves=leaves, regions=regions)
    assert np.array_equal(again.leaves, tree.leaves)
    assert np.array_equal(again.altitudes, tree.altitudes)


@both
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (30, 30), (150, 200)])
def test_a_flat_image_is_one_region(method, shape):
    assert not default_cut(method(np.full((*shape, 3), 90, np.uint8))).any()


@both
@pytest.mark.parametrize("side", [16, 120, 600])
def test_the_stopping_rule_finds_plain_shapes_at_any_size(method, side):
    y, x = np.indices((side, side)) / side
    truth = np.where(np.hypot(y - 0.5, x - 0.3) < 0.2, 2, x > 0.7)
    colours = np.array([[40, 60, 170], [60, 170, 60], [230, 200, 60]])
    image = (colours[truth] + noise(side, side) % 9).astype(np.uint8)
    assert same_regions(default_cut(method(image)), truth)


def test_a_ground_with_many_dots_absorbs_the_faint_ones_first():
    y, x = np.indices((240, 300))
    dots, bright = (y % 10 > 5) & (x % 10 > 5), (y // 10 + x // 10) % 9 == 0
    image = np.repeat(dots * np.where(bright, 250, 40), 3).reshape(240, 300, 3).astype(np.uint8)
    expected = label(dots & bright)
    assert same_regions(default_cut(mrsst(image, regions=expected.max() + 1)), expected)


def test_mrsst_keeps_a_gradient_whole_where_rsst_cuts_it():
    ramp = np.broadcast_to(np.arange(240, dtype=np.uint8)[:, None], (160, 240, 3))
    assert default_cut(mrsst(ramp)).max() == 0 < default_cut(rsst(ramp)).max()


def test_a_networks_features_choose_among_equal_borders():
    stripes = np.repeat(np.arange(4), 30)[None].repeat(60, axis=0)
    luv = to_luv(np.repeat(np.where(stripes % 2, 170, 90), 3).reshape(60, 120, 3).astype(np.uint8))
    for border in (1, 2, 3):
        sides = (stripes >= border).astype(int)
        tree = syntactic_tree(luv, 100, WITH_FEATURES, 2, np.eye(2, dtype=np.float32)[sides[::5, ::5]])
        assert same_regions(default_cut(tree), sides)


def test_each_feature_changes_the_tree(photographs):
    image = photographs[0][0]
    features = ["homogeneity", "melting", "compactness", "regularity", "inclusion"]
    trees = [mrsst(image), *(mrsst(image, **{feature: False}) for feature in features)]
    assert not any(np.array_equal(a.parents, b.parents) for a, b in itertools.combinations(trees, 2))


def test_mrsst_covers_human_regions_far_better_than_rsst(photographs):
    def score(method):
        cuts = [(default_cut(method(image)), truths) for image, truths in photographs]
        return np.mean([np.mean([covering(Pair(cut, truth)) for truth in truths]) for cut, truths in cuts])

    assert score(mrsst) > max(0.6, score(rsst) + 0.05)
