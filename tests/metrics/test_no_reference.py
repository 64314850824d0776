import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import entropy
from skimage.segmentation import felzenszwalb

from segassay_api import InputError, Panel
from segassay_plugins.metrics.no_reference import (
    borsotti_f,
    borsotti_q,
    compactness,
    explained_variation,
    liu_yang_f,
    zhang_entropy,
)

UNBOUNDED = (zhang_entropy, liu_yang_f, borsotti_f, borsotti_q)


def panel_of(labels, image):
    return Panel(labels, [], image=lambda: image)


def naive(labels, image):
    masks = [labels == label for label in np.unique(labels)]
    colours = [image[mask].astype(int) for mask in masks]
    areas = np.array([len(pixels) for pixels in colours])
    errors = np.array([((pixels - pixels.mean(axis=0)) ** 2).sum() for pixels in colours])
    perimeters = np.array([sum(np.diff(np.pad(mask, 1), axis=axis).sum() for axis in (0, 1)) for mask in masks])
    greys = [Counter(math.floor((299 * r + 587 * g + 114 * b) / 1000 + 0.5) for r, g, b in c) for c in colours]
    of_area, size, mean = Counter(areas.tolist()), labels.size, image.mean(axis=(0, 1))
    between = sum(len(pixels) * ((pixels.mean(axis=0) - mean) ** 2).sum() for pixels in colours)
    within = np.average([entropy(list(counts.values()), base=2) for counts in greys], weights=areas)
    penalty = math.sqrt(sum(count ** (1 + 1 / area) for area, count in of_area.items()))
    q_terms = [e / (1 + math.log(a)) + (of_area[a] / a) ** 2 for a, e in zip(areas, errors, strict=True)]
    return {
        compactness: sum(areas / size * 4 * math.pi * areas / perimeters**2),
        explained_variation: between / ((image - mean) ** 2).sum(),
        zhang_entropy: within + entropy(areas, base=2),
        liu_yang_f: math.sqrt(len(masks)) * sum(errors / np.sqrt(areas)),
        borsotti_f: penalty * sum(errors / np.sqrt(areas)) / (10000 * size),
        borsotti_q: math.sqrt(len(masks)) * sum(q_terms) / (10000 * size),
    }


def assert_equals_naive(labels, image):
    panel, expected = panel_of(labels, image), naive(labels, image)
    assert {measure: measure(panel) for measure in expected} == pytest.approx(expected)


@st.composite
def segmented_images(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(1, 12)), draw(st.integers(2, 12))
    labels = random.integers(0, draw(st.sampled_from([1, 2, 7, 60, 10**6])), shape) * draw(st.sampled_from([1, 2**40]))
    image = random.integers(0, draw(st.sampled_from([3, 256])), (*shape, 3), np.uint8)
    image[0, :2, 0] = 0, 255
    return np.asarray(labels, order=draw(st.sampled_from("CF"))), image


@given(segmented_images())
def test_measures_equal_their_definitions(case):
    assert_equals_naive(*case)


@given(segmented_images())
def test_no_segmentation_scores_worse_than_a_failure(case):
    labels, image = case
    for measure in UNBOUNDED:
        assert measure(panel_of(labels, image)) - 1e-9 <= measure.worst(panel_of(None, image)) < math.inf


def test_regions_of_a_plant(data):
    image = np.array(Image.open(data / "plants/Ara2013/plant003_rgb.png"))
    assert_equals_naive(felzenszwalb(image, min_size=3), image)


def test_the_two_terms_of_the_entropy():
    image = np.repeat(np.uint8([[0, 9, 5, 5]])[..., None], 3, axis=2)
    panel = panel_of(np.array([1, 1, 2, 2]), image)
    assert [zhang_entropy(panel, term=term) for term in ("region", "layout", "both")] == [0.5, 1, 1.5]


def test_squares_are_as_compact_as_pixels_allow():
    rows, columns = np.indices((12, 20)) // 4
    assert compactness(Panel(5 * rows + columns, [])) == pytest.approx(math.pi / 4)


def test_a_flat_photograph_has_no_variation_to_explain():
    assert math.isnan(explained_variation(panel_of(np.eye(7, dtype=int), np.full((7, 7, 3), 77, np.uint8))))


def test_refusals():
    with pytest.raises(InputError, match="2-D"):
        compactness(Panel(np.zeros((2, 2, 2), int), []))
    for measure in (explained_variation, *UNBOUNDED):
        with pytest.raises(InputError, match=r"\(2, 3\).*\(3, 2\)"):
            measure(panel_of(np.zeros((2, 3), int), np.zeros((3, 2, 3), np.uint8)))
