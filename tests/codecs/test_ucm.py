import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.io import loadmat

from segassay_api import InputError
from segassay_plugins.codecs._ucm import from_ucm


def assert_official_regions(ucm2, thresholds):
    hierarchy = from_ucm(ucm2)
    assert np.array_equal(hierarchy.contours, ucm2[2::2, 2::2])
    for threshold in thresholds:
        official = ndimage.label(ucm2 <= threshold, np.ones((3, 3)))[0][1::2, 1::2]
        cut = hierarchy.cut(threshold)
        assert len(np.unique(official * np.int64(cut.size) + cut)) == len(np.unique(official)) == cut.max() + 1


def test_a_published_map_is_cut_like_the_benchmark_cuts_it(data):
    assert_official_regions(loadmat(data / "bsds500/five-images/ucm2/2018.mat")["ucm2"], [0, 0.01, 0.13, 0.5, 1])


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 2**32))
def test_open_contours_and_weak_corners_leak_as_in_the_benchmark(height, width, seed):
    values = [0, 0.25, 0.5, 0.75, 1]
    ucm2 = np.random.default_rng(seed).choice(values, (2 * height + 1, 2 * width + 1), p=[0.1, 0.1, 0.1, 0.2, 0.5])
    ucm2[1::2, 1::2] = 0
    assert_official_regions(ucm2, values)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((4, 5)), "shape"),
        (np.zeros((1, 5)), "shape"),
        (np.zeros((3, 3, 3)), "shape"),
        (np.full((3, 3), 255), "from 0 to 1"),
        (np.full((3, 3), np.nan), "from 0 to 1"),
        (np.full((3, 3), "a"), "from 0 to 1"),
        (np.full((3, 3), 0.5), "on the pixels"),
    ],
)
def test_other_arrays_are_refused(array, cause):
    with pytest.raises(InputError, match=f"a.mat.*{cause}"):
        from_ucm(array, "a.mat")
