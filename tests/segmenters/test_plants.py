"""The plant segmenters, against naive or independent versions, on generated rosettes and on real ones."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.filters import threshold_otsu
from skimage.morphology import disk
from sklearn.cluster import KMeans

import segassay
from segassay_api import InputError, SegassayError
from segassay_plugins.segmenters._plants.contour import evolve, texture_of, to_lab
from segassay_plugins.segmenters._plants.greenery import likely_pieces, without_specks
from segassay_plugins.surrogate._rosettes import rosette

SPECS = ["plant_kmeans", "rosette_tracker", "plant_contour", "plant_contour:texture=false"]
each_segmenter = pytest.mark.parametrize("spec", SPECS)


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())


def plant(seed, side=200):
    image, labels = rosette(np.random.default_rng(seed), side)
    return image, labels > 0


@each_segmenter
@pytest.mark.filterwarnings("error")
@settings(max_examples=30, deadline=None)
@given(image=arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(3))))
def test_any_image_gets_one_binary_mask_in_any_layout(spec, image):
    mask = segassay.segment(image, spec)
    assert mask.shape == image.shape[:2]
    assert set(mask.flat) <= {0, 1}
    np.testing.assert_array_equal(segassay.segment(np.asfortranarray(image), spec), mask)


@each_segmenter
@pytest.mark.parametrize(("colour", "is_plant"), [((70, 150, 40), True), ((90, 60, 45), False), ((99, 99, 99), False)])
def test_a_flat_image_is_plant_only_if_green(spec, colour, is_plant):
    assert (segassay.segment(np.full((9, 9, 3), colour, np.uint8), spec) == is_plant).all()


@each_segmenter
def test_finds_a_leaf_in_a_pot_on_a_clay_tray(spec):
    distance = np.hypot(*np.mgrid[-60:60, -60:60])
    colours = np.array([(100, 160, 50), (70, 58, 40), (170, 85, 55)])[np.digitize(distance, (30, 50))]
    image = (colours + np.random.default_rng(0).normal(0, 3, colours.shape)).astype(np.uint8)
    assert dice(segassay.segment(image, spec) > 0, distance < 30) > 0.97


def test_kmeans_agrees_with_scikit_learn():
    image, _ = plant(0)
    points = image.reshape(-1, 3).astype(float)
    excess = (points @ [-1, 2, -1]).astype(int)
    green = excess > threshold_otsu(excess)
    expected = KMeans(2, init=[points[~green].mean(0), points[green].mean(0)], n_init=1, tol=0).fit_predict(points)
    np.testing.assert_array_equal(segassay.segment(image, "plant_kmeans").ravel(), expected)


def test_texture_follows_its_formula():
    image, _ = plant(1)
    light, a, _ = np.moveaxis(rgb2lab(image), 2, 0)
    wide, narrow = (ndimage.gaussian_filter(light, sigma, mode="nearest", truncate=2) for sigma in (4, 1))
    expected = np.exp(-0.02 * abs(ndimage.convolve(a, disk(3) / disk(3).sum(), mode="nearest") + wide - narrow))
    np.testing.assert_allclose(texture_of(*to_lab(image)[:2]), expected, atol=0.01)


@pytest.mark.parametrize("steps", [1, 5, 40])
def test_contour_agrees_with_a_dense_level_set(steps):
    channels = to_lab(plant(2, 100)[0])[1:]
    start = np.zeros((100, 100), bool)
    start[35:65, 35:65] = start[0, 0] = start[-1, -1] = True  # The corners make the box the whole image.
    values = np.array([100 * (channel - channel.min()) / np.ptp(channel) for channel in channels], float)
    phi = np.where(start, 1.0, -1.0)
    for _ in range(steps):
        inner, outer = values[:, phi >= 0], values[:, phi < 0]
        c1, m1, c2 = (centre[:, None, None] for centre in (inner.mean(1), np.median(inner, 1), outer.mean(1)))
        force = (2 * (values - c2) ** 2 - (values - c1) ** 2 - (values - m1) ** 2).mean(axis=0)
        slope = np.hypot(*np.gradient(np.pad(phi, 1, "edge")))[1:-1, 1:-1]
        phi = ndimage.gaussian_filter(np.sign(phi + force * slope), 1.5, mode="nearest", truncate=2)
    found = evolve(channels, np.full(2, 0.5), start, 1.5, steps)
    assert (found != start).sum() > 50
    assert (found != (phi >= 0)).sum() <= 3  # Ours rounds each channel to 1,024 levels.


@given(arrays(bool, (9, 11), fill=st.nothing()), st.integers(0, 12))
@settings(deadline=None)
def test_specks_are_those_that_scipy_finds(mask, min_area):
    labels, _ = ndimage.label(mask)
    expected = mask & (np.bincount(labels.ravel())[labels] >= min_area)
    np.testing.assert_array_equal(without_specks(mask, min_area), expected)


def test_a_doubtful_piece_stays_only_if_it_touches_a_confident_one():
    probability = np.zeros((20, 60))
    probability[:, :15], probability[:, 15:25], probability[:, 40:] = 1, 0.7, 0.7
    assert (likely_pieces(probability) == (np.arange(60) < 25)).all()


def purple(seed):
    image, mask = plant(seed, 120)
    return image[..., [1, 2, 1]], mask


@pytest.fixture
def examples(tmp_path):
    folders = {key: tmp_path / key for key in ("examples", "masks")}
    for folder, array in zip(folders.values(), purple(0), strict=True):
        folder.mkdir()
        Image.fromarray(array).save(folder / "a.png")
    return folders


def test_examples_teach_it_a_plant_that_is_not_green_and_are_not_scored(examples):
    image, truth = purple(1)
    assert dice(segassay.segment(image, "plant_contour") > 0, truth) < 0.1
    assert dice(segassay.segment(image, "plant_contour", **examples) > 0, truth) > 0.9
    assert segassay.segment(image[:1, :1], "plant_contour", **examples).shape == (1, 1)
    with pytest.raises(InputError, match=r"is the example .*a\.png"):
        segassay.segment(purple(0)[0], "plant_contour", **examples)


@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("a.png", np.zeros((120, 120), bool), "both plant and background"),
        ("a.png", np.eye(7, dtype=bool), "has shape"),
        ("b.png", np.eye(120, dtype=bool), "no photograph for 1 of 2"),
    ],
)
def test_a_bad_example_is_refused(examples, name, mask, message):
    Image.fromarray(mask).save(examples["masks"] / name)
    with pytest.raises(SegassayError, match=message):
        segassay.segment(purple(1)[0], "plant_contour", **examples)


def test_examples_need_masks(examples):
    with pytest.raises(SegassayError, match="both examples and masks"):
        segassay.segment(purple(1)[0], "plant_contour", examples=examples["examples"])


def test_learned_contour_reaches_dice_95_on_real_plants_that_it_has_not_seen(data):
    campaign = tomllib.loads((Path(__file__).parents[2] / "examples/plants.toml").read_text())
    method, folder = campaign["methods"]["learned"], data / "plants/A1"
    given = {key: [folder / Path(path).name for path in method[key]] for key in ("examples", "masks")}
    truths = [p for p in folder.glob("*_fg.png") if p.stem[:-3] not in campaign["datasets"]["A1"]["exclude"]]
    assert sorted(truths + given["masks"]) == sorted(folder.glob("*_fg.png"))
    scores = []
    for truth in truths:
        mask = segassay.segment(folder / truth.name.replace("_fg", "_rgb"), "plant_contour", **given)
        scores.append(dice(mask > 0, np.asarray(Image.open(truth)) > 0))
    assert np.mean(scores) >= 0.95
