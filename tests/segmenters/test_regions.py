"""The kernels that segmenters share, against scikit-image and naive implementations."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage import color, measure

from naive_regions import images, in_raster_order, merge_small, neighbours
from segassay_plugins.segmenters._common.colour import to_luv
from segassay_plugins.segmenters._common.region_graph import RegionGraph
from segassay_plugins.segmenters._common.regions import adjacency, components, region_sums


def regions_of(image):
    return components(image[:, :, 0].astype(np.int32) // 86)


def test_luv_matches_scikit_image_over_the_whole_cube():
    levels = np.r_[0:12, 15:256:5].astype(np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels), axis=-1)
    np.testing.assert_allclose(to_luv(cube), color.rgb2luv(cube), atol=0.03)


@given(images())
def test_components_match_scikit_image(image):
    labels, count = regions_of(image)
    expected = measure.label(image[:, :, 0] // 86, background=-1, connectivity=1)
    np.testing.assert_array_equal(labels, in_raster_order(expected))
    assert count == expected.max()


@given(images())
def test_adjacency_counts_every_crack_once(image):
    labels, count = regions_of(image)
    sides = [tuple(sorted((labels[a], labels[b]))) for a, b in neighbours(labels.shape) if labels[a] != labels[b]]
    pairs, lengths = adjacency(labels, count)
    assert sorted(zip(map(tuple, pairs), lengths[:, 0], strict=True)) == sorted(Counter(sides).items())


@given(images(), st.sampled_from([0, 2, 3, 7, 20, 10**12]))
def test_small_regions_merge_as_if_one_at_a_time(image, least):
    labels, count = regions_of(image)
    expected = merge_small(labels, image, least)
    graph = RegionGraph(labels, region_sums(labels, count, image.astype(np.float32)))
    graph.merge_small(least)
    np.testing.assert_array_equal(graph.finish(), expected)


def test_fusing_chains_within_a_pass_and_updates_means_between_passes():
    colours = np.zeros((1, 6, 3), np.float32)
    colours[0, :, 0] = [0, 3, 6, 1, 50, 60]
    labels = np.arange(6, dtype=np.int32).reshape(1, 6)
    graph = RegionGraph(labels, region_sums(labels, 6, colours))
    assert [graph.fuse(4) for _ in range(3)] == [True, True, False]
    assert graph.finish().tolist() == [[0, 0, 0, 0, 1, 2]]
