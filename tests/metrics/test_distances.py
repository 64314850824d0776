import math
from unittest import mock

import nibabel
import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary as medpy
from PIL import Image
from scipy import ndimage
from skimage.metrics import hausdorff_distance

from segassay_api import Pair, Protocol
from segassay_plugins.metrics.distances import assd, boundary_iou, hausdorff, hd95, masd, mhd, nsd

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:surface_distance")

SURFACE_MEASURES = (hausdorff, hd95, assd, masd, nsd)


def pair_of(prediction, truth, spacing=None):
    return Pair(prediction, truth, Protocol(task="binary", spacing=spacing)).foreground


def measured(pair, convention):
    return [measure(pair, convention=convention) for measure in SURFACE_MEASURES]


def by_deepmind(prediction, truth, spacing):
    found = surface_distance.compute_surface_distances(truth, prediction, spacing)
    distances = np.concatenate([found["distances_gt_to_pred"], found["distances_pred_to_gt"]])
    areas = np.concatenate([found["surfel_areas_gt"], found["surfel_areas_pred"]])
    return [
        surface_distance.compute_robust_hausdorff(found, 100),
        surface_distance.compute_robust_hausdorff(found, 95),
        np.average(distances, weights=areas),
        np.mean(surface_distance.compute_average_surface_distance(found)),
        surface_distance.compute_surface_dice_at_tolerance(found, 1),
    ]


def by_medpy(prediction, truth, spacing):
    directed = medpy.asd(prediction, truth, spacing), medpy.asd(truth, prediction, spacing)
    return [*(f(prediction, truth, spacing) for f in (medpy.hd, medpy.hd95, medpy.assd)), np.mean(directed)]


def directed_distances(first, second, spacing):
    return [ndimage.distance_transform_edt(~b, spacing)[a] for a, b in ((first, second), (second, first))]


def by_monai_formula(prediction, truth, spacing):
    lists = directed_distances(*(mask & ~ndimage.binary_erosion(mask) for mask in (prediction, truth)), spacing)
    joined = np.concatenate(lists)
    percentile = max(np.percentile(distances, 95) for distances in lists)
    return [joined.max(), percentile, joined.mean(), np.mean([d.mean() for d in lists]), np.mean(joined <= 1)]


def naive_boundary_iou(prediction, truth, spacing, ratio):
    diagonal = np.linalg.norm(np.multiply(truth.shape, spacing))
    box = [2 * max(1, round(ratio * diagonal / step)) + 1 for step in spacing]
    first, second = (mask & ~ndimage.minimum_filter(mask, box, mode="constant") for mask in (prediction, truth))
    return (first & second).sum() / (first | second).sum()


def assert_equals_oracles(pair, prediction, truth, spacing):
    assert measured(pair, "deepmind") == pytest.approx(by_deepmind(prediction, truth, spacing))
    assert measured(pair, "medpy")[:4] == pytest.approx(by_medpy(prediction, truth, spacing))
    assert measured(pair, "monai") == pytest.approx(by_monai_formula(prediction, truth, spacing))
    assert mhd(pair) == pytest.approx(max(d.mean() for d in directed_distances(prediction, truth, spacing)))


@st.composite
def cases(draw, sides):
    """Two masks, each of noise or blobs in a box of its own, so that they may be near or far, dense or sparse."""
    shape = tuple(draw(st.permutations([draw(side) for side in sides])))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    masks = []
    for _ in range(2):
        field = ndimage.uniform_filter(random.random(shape), draw(st.sampled_from([1, 5])))
        box = tuple(slice(start, stop + 1) for start, stop in (sorted(random.integers(0, n, 2)) for n in shape))
        box = draw(st.sampled_from([box, ...]))
        mask = np.zeros(shape, bool, order=draw(st.sampled_from("CF")))
        mask[box] = field[box] >= np.quantile(field[box], draw(st.sampled_from([0.5, 0, 0.1, 0.9, 0.995])))
        masks.append(mask)
    return *masks, tuple(draw(st.sampled_from([1.0, 0.5, 0.37, 2.0, 3.3])) for _ in shape)


WIDTHS = st.integers(1, 200) | st.sampled_from([63, 64, 65, 128])
IMAGES = cases([st.integers(1, 70), WIDTHS])
VOLUMES = cases([st.integers(1, 8), st.integers(1, 20), WIDTHS])


@given(IMAGES)
def test_random_images_equal_the_oracles(case):
    assert_equals_oracles(pair_of(*case), *case)


@given(IMAGES)
def test_mhd_is_the_same_to_the_last_bit_with_and_without_kernels(case):
    values = []
    for without_kernels in (True, False):
        with mock.patch(f"{mhd.function.__module__}.is_quicker_without_kernels", return_value=without_kernels):
            values.append(mhd(pair_of(*case[:2])))
    assert values[0] == values[1] == pytest.approx(max(d.mean() for d in directed_distances(*case[:2], None)))


@given(VOLUMES)
def test_random_volumes_equal_the_oracles(case):
    assert_equals_oracles(pair_of(*case), *case)


@given(IMAGES | VOLUMES, st.sampled_from([0.02, 0, 0.11, 1]))
def test_boundary_iou_equals_erosion(case, ratio):
    assert boundary_iou(pair_of(*case), ratio=ratio) == pytest.approx(naive_boundary_iou(*case, ratio))


def test_boundary_iou_with_a_band_wider_than_a_word():
    prediction, truth = np.zeros((2, 600, 800), bool)
    prediction[10:590, 30:700], truth[:550, 130:] = True, True
    for ratio in (0.104, 0.2):
        expected = naive_boundary_iou(prediction, truth, (1, 1), ratio)
        assert boundary_iou(pair_of(prediction, truth), ratio=ratio) == pytest.approx(expected)


@given(IMAGES | VOLUMES)
def test_a_mask_is_at_no_distance_from_itself(case):
    pair = pair_of(case[0], case[0], case[2])
    assert [mhd(pair), boundary_iou(pair), *measured(pair, "deepmind")] == [0, 1, 0, 0, 0, 0, 1]


def test_every_window_of_a_volume_has_the_area_that_deepmind_gives_it():
    spacing, truth = (0.7, 1.3, 2.9), np.zeros((2, 2, 5), bool)
    truth[0, 0, 4] = True
    for code in range(1, 256):
        prediction = np.zeros_like(truth)
        prediction[:, :, :2] = np.unpackbits(np.uint8(code)).reshape(2, 2, 2)
        expected = by_deepmind(prediction, truth, spacing)
        assert measured(pair_of(prediction, truth, spacing), "deepmind") == pytest.approx(expected, rel=1e-12)


@pytest.fixture
def key_and_square():
    prediction, truth = np.zeros((2, 12, 14), bool)
    prediction[3:10, 3:8] = prediction[5, 8:] = truth[2:9, 2:9] = True
    return prediction, truth


@pytest.mark.parametrize(
    ("convention", "spacing", "expected"),
    [
        ("medpy", (1, 1), {hausdorff: 5, hd95: 2.6, assd: 1.098539, masd: (1.28 + 0.909518) / 2}),
        ("monai", (1, 1), {hausdorff: 5, hd95: 3.8, assd: 1.098539, nsd: 0.877551}),
        ("deepmind", (1, 1), {hausdorff: 5, hd95: 4, masd: (1.405767 + 0.872739) / 2, nsd: 0.854040}),
        ("medpy", (2, 0.5), {hausdorff: 2.5, hd95: 2.036932, assd: 0.961696}),
        ("monai", (2, 0.5), {hausdorff: 2.5, hd95: 2.052320, assd: 0.961696, nsd: 0.673469}),
        ("deepmind", (2, 0.5), {hausdorff: 2.5, hd95: 2.5, masd: (0.827964 + 0.667606) / 2, nsd: 0.801250}),
    ],
)
def test_known_surface_distances(key_and_square, convention, spacing, expected):
    pair = pair_of(*key_and_square, spacing)
    assert {measure: measure(pair, convention=convention) for measure in expected} == pytest.approx(expected, abs=1e-6)


def test_known_mhd_and_boundary_iou(key_and_square):
    pair = pair_of(*key_and_square)
    assert (mhd(pair), boundary_iou(pair)) == pytest.approx((0.487805, 3 / 47), abs=1e-6)


def test_nsd_takes_its_tolerance_in_the_units_of_the_spacing(key_and_square):
    prediction, truth = key_and_square
    found = surface_distance.compute_surface_distances(truth, prediction, (2, 0.5))
    for tolerance in (0, 0.5, 2, 2.5):
        expected = surface_distance.compute_surface_dice_at_tolerance(found, tolerance)
        assert nsd(pair_of(prediction, truth, (2, 0.5)), tolerance=tolerance) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(1, 30), (30,)])
def test_the_conventions_disagree_on_a_stray_pixel(shape):
    truth = (np.arange(30) < 10).reshape(shape)
    prediction = truth | (np.arange(30) == 29)
    pair = pair_of(prediction, truth)
    assert [hd95(pair, convention=name) for name in ("medpy", "monai", "deepmind")] == pytest.approx([0, 10, 20])
    assert measured(pair, "medpy")[:4] == pytest.approx([20, 0, 20 / 21, 10 / 11])


@pytest.mark.parametrize("spacing", [(1, 1), (0.37, 1), (3.3, 0.5), (1, 1, 1)])
def test_hd95_agrees_with_deepmind_where_exactly_95_percent_is_covered(spacing):
    for dots in range(5, 65, 5):
        prediction, truth = np.zeros((2, *[2] * (len(spacing) - 1), 200), bool)
        prediction.flat[: 3 * dots : 3] = truth.flat[-1] = True
        assert hd95(pair_of(prediction, truth, spacing)) == pytest.approx(by_deepmind(prediction, truth, spacing)[1])


def test_a_flat_array_has_square_pixels():
    prediction, truth = np.array([[1, 1, 0, 0, 0, 1], [0, 1, 1, 1, 0, 0]], bool)
    assert_equals_oracles(pair_of(prediction, truth, (0.5,)), prediction[None], truth[None], (0.5, 0.5))


def test_distances_across_a_long_image_stay_exact():
    prediction, truth = np.zeros((2, 3, 100_000), bool)
    prediction[0, 0] = truth[2, -1] = True
    for pair in (pair_of(prediction, truth), pair_of(prediction.T.copy(), truth.T.copy())):
        assert mhd(pair) == hausdorff(pair, convention="medpy") == math.hypot(2, 99_999)


@pytest.mark.parametrize("other", ["plant001", "plant006", "plant030"])
def test_plants(data, other):
    truth, prediction = (np.array(Image.open(data / f"plants/A1/{name}_fg.png")) > 0 for name in ("plant001", other))
    prediction = np.roll(ndimage.binary_opening(prediction, iterations=2), (2, -1), (0, 1))
    pair = pair_of(prediction, truth)
    assert_equals_oracles(pair, prediction, truth, (1.0, 1.0))
    assert mhd(pair) == pytest.approx(hausdorff_distance(prediction, truth, method="modified"))
    assert boundary_iou(pair) == pytest.approx(naive_boundary_iou(prediction, truth, (1, 1), 0.02))


@pytest.mark.parametrize(
    ("files", "labels"),
    [
        (("spine/semantic/pred", "spine/semantic/ref"), (26, 43, 60)),
        (("ct/example_seg_fast", "ct/example_seg"), (1, 5, 7, 52)),
    ],
)
def test_classes_of_real_volumes(data, files, labels):
    images = [nibabel.load(data / f"volumes/{name}.nii.gz") for name in files]
    prediction, truth = (np.asarray(image.dataobj) for image in images)
    spacing = tuple(map(float, images[1].header.get_zooms()))
    assert truth.flags.f_contiguous
    whole = Pair(prediction, truth, Protocol(task="semantic", spacing=spacing))
    for label in labels:
        (box,) = ndimage.find_objects(((prediction == label) | (truth == label)).view(np.uint8))
        assert_equals_oracles(whole.of_class(label), prediction[box] == label, truth[box] == label, spacing)
