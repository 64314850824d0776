"""What the segmenters that follow regions through a video promise."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.data import astronaut, coffee
from skimage.segmentation import felzenszwalb

from clips import moving_square, texture
from naive_regions import in_raster_order
from segassay_plugins.segmenters._video.spanning_tree import grow_regions
from segassay_plugins.segmenters.mean_shift import optimized_mean_shift
from segassay_plugins.segmenters.st_rag import st_rag

PHOTOGRAPH = astronaut()[::3, ::3]
each_segmenter = pytest.mark.parametrize("segment", [st_rag, optimized_mean_shift], ids=lambda plugin: plugin.name)


@pytest.mark.parametrize("seed", range(3))
def test_the_spanning_tree_is_that_of_scikit_image(seed):
    image = np.random.default_rng(seed).integers(0, 256, (12, 15, 3), np.uint8)
    labels, count = grow_regions(image, 200, 0, 3)
    assert count > 5
    np.testing.assert_array_equal(labels, in_raster_order(felzenszwalb(image, 200, 0, 3)))


def test_no_tree_grows_through_a_barrier():
    labels, count = grow_regions(np.zeros((9, 9, 3), np.uint8), 100, 0, 1, np.eye(9, dtype=bool))
    assert count == 2
    assert labels[0, 8] != labels[8, 0]


@each_segmenter
@pytest.mark.parametrize("frame", [PHOTOGRAPH, coffee()[::4, ::4]], ids=["astronaut", "coffee"])
def test_a_repeated_frame_keeps_every_label(segment, frame):
    first, *later = segment(iter([frame] * 3))
    assert len(np.unique(first)) > 5
    np.testing.assert_array_equal(later, [first] * 2)


@each_segmenter
@pytest.mark.parametrize("step", [(2, 3), (0, 14)])
def test_a_moving_square_keeps_its_label(segment, step):
    frames, masks = moving_square(8, step)
    results = list(segment(iter(frames)))
    label = np.bincount(results[0][masks[0] == 1]).argmax()
    for labels, mask in zip(results, masks, strict=True):
        assert ((labels == label) & (mask == 1)).sum() > 0.8 * ((labels == label) | (mask == 1)).sum()


@each_segmenter
def test_a_newcomer_gets_an_id_that_was_never_used(segment):
    empty = texture((90, 120), (40, 90, 160), 0)
    red, green = empty.copy(), empty.copy()
    red[10:40, 10:40], green[50:80, 70:100] = (230, 20, 20), (20, 230, 20)
    *before, last = segment(iter([red, empty, empty, green]))
    assert last[65, 85] not in np.unique(before)
    assert last[5, 100] == before[0][5, 100]


@each_segmenter
@given(st.integers(1, 40), st.integers(1, 40), st.lists(st.sampled_from([1, 30, 256]), min_size=2, max_size=4))
def test_any_frames_give_the_same_labels_in_any_layout(segment, height, width, levels):
    random = np.random.default_rng(0)
    frames = [random.integers(0, level, (height, width, 3), np.uint8) for level in levels]
    results = np.array(list(segment(iter(frames))))
    assert results.shape == (len(frames), height, width)
    assert results.min() == 0
    np.testing.assert_array_equal(list(segment(map(np.asfortranarray, frames))), results)


@each_segmenter
def test_streams_and_shares_no_buffer_with_its_caller(segment):
    frames, _ = moving_square(3)

    def reusing_one_buffer():
        buffer = frames[0].copy()
        for frame in frames:
            buffer[:] = frame
            yield buffer
        pytest.fail("It read ahead.")

    for labels, expected in zip(islice(segment(reusing_one_buffer()), 3), list(segment(iter(frames))), strict=True):
        np.testing.assert_array_equal(labels, expected)
        labels[:] = 0


@each_segmenter
def test_a_change_of_size_starts_afresh(segment):
    first, second = segment(iter([PHOTOGRAPH, PHOTOGRAPH[1:]]))
    assert second.min() > first.max()


@pytest.mark.parametrize("output", ["regions", "classes"])
def test_mean_shift_starts_afresh_after_a_cut(output):
    other = coffee()[:342:2, :342:2] // 2
    (alone,) = optimized_mean_shift(iter([other]), output=output)
    first, second = optimized_mean_shift(iter([PHOTOGRAPH, other]), output=output)
    assert second.min() > first.max()
    assert np.ptp(second - alone) == 0


def test_a_colour_class_keeps_its_label_when_another_outgrows_it():
    frames = np.full((4, 40, 100, 3), (200, 30, 30), np.uint8)
    for frame, width in zip(frames, (30, 45, 60, 75), strict=True):
        frame[:, :width] = (30, 30, 200 + width // 10)
    for frame, labels in zip(frames, optimized_mean_shift(iter(frames), output="classes"), strict=True):
        np.testing.assert_array_equal(labels, frame[..., 0] == 30)
