"""What all automatic flat segmenters promise, and their scores on the Berkeley photographs."""

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat
from skimage.data import astronaut

from segassay_api import Pair
from segassay_plugins.metrics.covering import covering
from segassay_plugins.metrics.partition import gce, huang_dom, lce
from segassay_plugins.segmenters.baselines import felzenszwalb, quickshift, slic, watershed
from segassay_plugins.segmenters.kmeans import kmeans
from segassay_plugins.segmenters.mean_shift import mean_shift, optimized_mean_shift
from segassay_plugins.segmenters.srm import srm
from segassay_plugins.segmenters.st_rag import st_rag

ALL = [srm, kmeans, mean_shift, optimized_mean_shift, st_rag, felzenszwalb, slic, watershed, quickshift]
each_segmenter = pytest.mark.parametrize("segment", ALL, ids=lambda plugin: plugin.name)


def still(segment, image, **given):
    return next(segment(iter([image]), **given)) if segment.video else segment(image, **given)


@each_segmenter
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (3, 3), (17, 23)])
@pytest.mark.parametrize("levels", [1, 256])
def test_tiny_flat_and_noisy_images_get_consecutive_labels(segment, shape, levels):
    image = np.random.default_rng(0).integers(0, levels, (*shape, 3), np.uint8)
    image.flags.writeable = False
    labels = still(segment, image)
    assert labels.shape == shape
    assert np.bincount(labels.ravel()).all()


@each_segmenter
def test_is_repeatable_in_any_layout_and_leaves_its_input_alone(segment):
    view = astronaut()[::8, ::-10]
    image = view.copy()
    labels = still(segment, image)
    np.testing.assert_array_equal(image, view)
    for other in (image, view, np.asfortranarray(image)):
        np.testing.assert_array_equal(still(segment, other), labels)


@each_segmenter
def test_keeps_two_colours_apart(segment):
    image = np.zeros((50, 80, 3), np.uint8)
    image[:, :37, 0] = image[:, 37:, 2] = 220
    labels = still(segment, image)
    assert not set(labels[:, :36].flat) & set(labels[:, 38:].flat)


@pytest.fixture(scope="module")
def scores(data):
    """Mean GCE, LCE, Huang-Dom and covering of a segmenter on BSDS500 val."""
    root, items = data / "bsds500/data", []
    for path in sorted(root.glob("images/val/*.jpg")):
        cells = loadmat(root / f"groundTruth/val/{path.stem}.mat")["groundTruth"][0]
        items.append((np.asarray(Image.open(path)), [cell["Segmentation"][0, 0].copy() for cell in cells]))

    def of_item(labels, truths):
        pairs = [Pair(labels, truth) for truth in truths]
        return [np.mean([metric(pair) for pair in pairs]) for metric in (gce, lce, huang_dom, covering)]

    def of_all(segment, **given):
        return np.mean([of_item(still(segment, image, **given), truths) for image, truths in items], 0)

    return of_all


def test_srm_lands_in_the_published_intervals(scores):
    assert (abs(scores(srm)[:3] - [0.2447, 0.1552, 0.737]) <= [0.0199, 0.0147, 0.016]).all()


def test_colour_classes_land_in_the_published_mean_shift_intervals(scores):
    found = scores(optimized_mean_shift, output="classes", colour_radius=12, mode_share=0.005, min_share=0.005)
    assert (abs(found[:3] - [0.3543, 0.2703, 0.627]) <= [0.0258, 0.0219, 0.02]).all()


def test_optimized_mean_shift_beats_the_published_row(scores):
    found = scores(optimized_mean_shift)
    assert (found[:2] <= [0.30, 0.22]).all()
    assert (found[2:] >= [0.70, 0.46]).all()


def test_st_rag_is_as_good_as_the_published_row(scores):
    found = scores(st_rag)
    assert (found[:2] <= [0.226, 0.152]).all()
    assert (found[2:] >= [0.737, 0.50]).all()
