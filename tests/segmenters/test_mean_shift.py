import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.data import astronaut
from skimage.measure import label

import segassay
from naive_regions import images, in_raster_order
from segassay_plugins.segmenters._common.colour import to_luv
from segassay_plugins.segmenters._mean_shift.colour_modes import STEP, Histogram
from segassay_plugins.segmenters._mean_shift.filtering import filter_modes
from segassay_plugins.segmenters.mean_shift import mean_shift

PHOTOGRAPH = astronaut()[::4, ::4]


def optimized_mean_shift(image, **settings):
    return segassay.segment(image, "optimized_mean_shift", **settings)


def naive_modes(image, spatial, tonal):
    places = np.indices(image.shape[:2]).reshape(2, -1).T
    points = np.hstack([places, to_luv(image).reshape(-1, 3)])
    modes = []
    for point in points:
        for _ in range(100):
            squares = (points - point) ** 2
            inside = (squares[:, :2].sum(axis=1) <= spatial**2) & (squares[:, 2:].sum(axis=1) <= tonal**2)
            step = points[inside].mean(axis=0) - point
            point = point + step
            if ((step / [spatial, spatial, tonal, tonal, tonal]) ** 2).sum() < 0.01:
                break
        modes.append(point[2:])
    return np.reshape(modes, image.shape)


@pytest.mark.parametrize(("spatial", "tonal"), [(1.57, 20), (7, 6.5), (11.3, 12)])
def test_filtering_without_shortcuts_matches_the_definition(spatial, tonal):
    image = PHOTOGRAPH[20:45, 40:71]
    errors = abs(filter_modes(image, spatial, tonal, False) - naive_modes(image, spatial, tonal)).max(axis=2)
    assert (errors < 1e-3).mean() > 0.99  # Rounding may put a pixel on the other side of a window's rim.


def test_shortcuts_stay_close_to_the_exact_modes():
    exact, quick = (filter_modes(astronaut()[:200, :300], 7, 6.5, shortcuts) for shortcuts in (False, True))
    errors = np.linalg.norm(exact - quick, axis=2)
    assert 0 < errors.mean() < 0.2 * 6.5
    assert (errors < 6.5).mean() > 0.97


@pytest.mark.parametrize("segment", [mean_shift, optimized_mean_shift])
def test_recovers_noisy_patches_and_drops_specks(segment):
    truth = np.array([[0, 1, 2], [3, 0, 1]]).repeat(30, 0).repeat(30, 1)
    palette = np.array([[200, 30, 30], [30, 200, 30], [30, 30, 200], [128, 128, 128]])
    image = (palette[truth] + np.random.default_rng(0).integers(-4, 5, (60, 90, 3))).astype(np.uint8)
    image[10:12, 10:12] = 255
    np.testing.assert_array_equal(segment(image), in_raster_order(label(truth + 1, connectivity=1)))


@given(images(30), st.integers(0, 50), st.floats(1, 100), st.floats(2, 100))
def test_regions_are_connected_and_large_enough(image, least, spatial, tonal):
    size = image.size // 3
    least = min(least, size)
    for labels in (
        mean_shift(image, spatial_radius=spatial, colour_radius=tonal, min_size=least),
        optimized_mean_shift(image, colour_radius=tonal, min_share=least / size),
    ):
        np.testing.assert_array_equal(labels, in_raster_order(label(labels + 1, connectivity=1)))
        assert np.bincount(labels.ravel()).min() >= least


def test_the_histogram_holds_every_colour_in_its_nearest_bin():
    levels = np.arange(0, 256, 3, dtype=np.uint8)
    luv = to_luv(np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(len(levels), -1, 3))
    histogram = Histogram.of(luv)
    offsets = (histogram.points[histogram.bins] * STEP - luv).reshape(-1, 3)
    assert np.ptp(offsets, axis=0).max() <= STEP + 1e-3
    np.testing.assert_array_equal(np.bincount(histogram.bins.ravel()), histogram.weights)


def test_colour_modes_match_a_search_over_all_bins():
    histogram = Histogram.of(to_luv(PHOTOGRAPH))
    points, left, expected = histogram.points, histogram.weights.copy(), []
    for seed, point in enumerate(points):
        if not left[seed]:
            continue
        for _ in range(50):
            inside = ((points - point) ** 2).sum(axis=1) <= 6.1**2
            before, point = point, np.average(points, axis=0, weights=left * inside)
            if ((point - before) ** 2).sum() * STEP**2 < 0.01:
                break
        inside = ((points - point) ** 2).sum(axis=1) <= 6.1**2
        if left[inside].sum() >= 80:
            expected.append([*point, seed])
        left[inside] = left[seed] = 0
    climbs = histogram.climb(6.1, 80)
    np.testing.assert_allclose(np.column_stack([climbs.modes, climbs.seeds[climbs.is_mode]]), expected)


def test_earlier_modes_are_found_again_when_they_lead_the_seeds():
    histogram = Histogram.of(to_luv(PHOTOGRAPH))
    first = histogram.climb(10, 300)
    again = histogram.climb(10, 300, first)
    assert again.ancestors(first).tolist() == list(range(len(first.modes)))
    np.testing.assert_allclose(again.modes, first.modes, atol=1)
    assert again.steps < first.steps / 2


def test_classes_give_distant_regions_of_one_colour_one_label():
    image = np.zeros((20, 60, 3), np.uint8)
    image[:, 20:40] = image[0, 0] = 255
    stripes = np.arange(3).repeat(20)
    assert (optimized_mean_shift(image) == stripes).all()
    assert (optimized_mean_shift(image, output="classes") == stripes % 2).all()
