import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.data import astronaut
from sklearn.cluster import KMeans

from naive_regions import images, in_raster_order
from segassay_plugins.segmenters.kmeans import kmeans


@pytest.mark.parametrize(("k", "position"), [(2, 0), (5, 0), (16, 0), (6, 1)])
def test_inertia_is_within_a_percent_of_scikit_learn(k, position):
    image = astronaut()[::2, :400:2]
    places = np.indices(image.shape[:2]).reshape(2, -1).T * position * 255 / 256
    points = np.hstack([image.reshape(-1, 3), places])
    labels = kmeans(image, k=k, position=position).ravel()
    inertia = sum(points[labels == label].var(axis=0).sum() * (labels == label).sum() for label in range(k))
    assert inertia <= 1.01 * KMeans(k, n_init=2, random_state=0).fit(points).inertia_


@given(images(), st.integers(1, 300))
def test_makes_k_clusters_or_one_for_each_colour(image, k):
    labels = kmeans(image, k=k)
    colours = np.unique(image.reshape(-1, 3), axis=0)
    assert np.unique(labels).tolist() == list(range(min(k, len(colours))))
    assert len(np.unique(np.dstack([image, labels]).reshape(-1, 4), axis=0)) == len(colours)


def test_a_speck_is_found_in_a_large_image_and_labels_run_from_dark_to_light():
    image = np.full((700, 900, 3), 100, np.uint8)
    image[5, 7], image[600, 800] = 0, 101
    np.testing.assert_array_equal(kmeans(image, k=3), np.searchsorted([0, 100, 101], image[:, :, 0]))


def test_position_splits_a_flat_image_across_its_length():
    labels = in_raster_order(kmeans(np.zeros((10, 200, 3), np.uint8), k=2, position=1))
    assert not labels[:, :95].any()
    assert labels[:, 105:].all()


def test_the_seed_matters():
    noise = np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8)
    assert (kmeans(noise, k=11, seed=1) != kmeans(noise, k=11, seed=2)).any()
