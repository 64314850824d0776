import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.data import astronaut

from naive_regions import images, in_raster_order, merge_small, neighbours
from segassay_plugins.segmenters.srm import srm


def naive_srm(image, q):
    image, size = image.astype(int), image.size // 3
    labels = np.arange(size).reshape(image.shape[:2])

    def bound(region):
        return (
            256**2 / (2 * q * len(region)) * (min(256, len(region)) * math.log(1 + len(region)) + math.log(6 * size**2))
        )

    for a, b in sorted(neighbours(labels.shape), key=lambda pair: abs(image[pair[0]] - image[pair[1]]).max()):
        if labels[a] != labels[b]:
            first, second = image[labels == labels[a]], image[labels == labels[b]]
            if ((first.mean(axis=0) - second.mean(axis=0)) ** 2).max() <= bound(first) + bound(second):
                labels[labels == labels[a]] = labels[b]
    return in_raster_order(labels)


@given(images(), st.sampled_from([1, 32, 300, 5000]), st.sampled_from([0, 0.05]))
def test_matches_the_definition(image, q, share):
    expected = merge_small(naive_srm(image, q), image, math.ceil(share * (image.size // 3)))
    np.testing.assert_array_equal(srm(image, q=q, min_share=share), expected)


def test_matches_the_definition_with_large_regions():
    image = astronaut()[::7, ::7]
    for q in (8, 256):
        np.testing.assert_array_equal(srm(image, q=q, min_share=0), naive_srm(image, q))


def test_colour_in_the_last_pixel_is_not_taken_for_grey():
    image = np.zeros((40, 50, 3), np.uint8)
    image[-1, -1, 2] = 255
    assert np.bincount(srm(image, min_share=0).ravel()).tolist() == [1999, 1]


def test_sums_beyond_32_bits_do_not_wrap():
    image = np.full((4200, 4200, 3), 255, np.uint8)
    image[-20:] = 0
    assert np.bincount(srm(image).ravel()).tolist() == [4180 * 4200, 20 * 4200]
