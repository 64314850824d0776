import math

import numpy as np
import pytest
import surface_distance
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import euler_number

import segassay
from segassay_api import Grid, InputError, Mask

MM = {"task": "binary", "spacing": (1, 1, 1), "unit": "mm"}
PRESETS = {"GLI": "", "MEN": ":dilations=1", "MET": ":dilations=1,ignored_volume=2"}
CUBE = np.ones((3, 3, 3))


def boxes(*corners):
    mask = np.zeros((40, 40, 12), bool)
    for z0, z1, y0, y1, x0, x1 in corners:
        mask[z0:z1, y0:y1, x0:x1] = True
    return mask


TRUTH = boxes(
    *[(start, stop, 2, 8, 2, 8) for start, stop in ((2, 8), (12, 16), (26, 32))],
    (2, 7, 20, 25, 2, 7),
    (20, 25, 20, 25, 2, 4),
    (33, 38, 32, 37, 2, 7),
)
PREDICTION = boxes((3, 30, 3, 7, 3, 7), (20, 24, 20, 24, 2, 4), (12, 13, 34, 35, 5, 6), (33, 38, 28, 30, 2, 7))


def rows_of(scores, name):
    return scores.to_dict()["details"][name]["items"]["0"]["rows"]


def blobs(seed, shape=(14, 17, 70)):
    rng = np.random.default_rng(seed)
    order = rng.permutation(3)
    masks = [ndimage.binary_dilation(rng.random(shape) < 0.0008) | (rng.random(shape) < 0.0005) for _ in "pt"]
    masks[0] |= np.roll(masks[1], 1, 0) & (rng.random(shape) < 0.5)
    return [np.asarray(mask.transpose(order), order="CF"[seed % 2]) for mask in masks]


@pytest.mark.parametrize(
    ("preset", "dice", "hd95", "counts"),
    [
        ("GLI", 0.112233, 158, [3, 1, 1]),
        ("MEN", 0.095238, 221.714286, [3, 2, 2]),
        ("MET", 0.180894, 194.125, [4, 2, 2]),
    ],
)
def test_the_official_values_for_boxes(preset, dice, hd95, counts):
    names = [name + PRESETS[preset] for name in ("lesion_dice", "lesion_hd95")]
    scores = segassay.score(PREDICTION, TRUTH, names, **MM)
    assert list(scores.values()) == pytest.approx([dice, hd95], abs=1e-6)
    statuses = [row["status"] for row in rows_of(scores, names[0])]
    assert [statuses.count(status) for status in ("found", "false", "missed")] == counts


def test_the_isles_and_autopet_values_for_boxes():
    expected = {
        "dice": 0.345075,
        "hd95": 13.490738,
        "lesion_f1": 0.666667,
        "lesion_count_difference": 2,
        "absolute_volume_difference": 0.361,
        "volume_difference": -0.361,
        "false_positive_volume": 0.051,
        "false_negative_volume": 0.25,
    }
    assert dict(segassay.score(PREDICTION, TRUTH, list(expected), **MM)) == pytest.approx(expected, abs=1e-6)


def naive_lesion_scores(prediction, truth, spacing, dilations, limit):
    zones, count = ndimage.label(
        ndimage.binary_dilation(truth, ndimage.generate_binary_structure(3, 2), dilations), CUBE
    )
    pieces, piece_count = ndimage.label(prediction, CUBE)
    scores, used = [], set()
    for zone in range(1, count + 1):
        lesion, entering = truth & (zones == zone), set(pieces[zones == zone].tolist()) - {0}
        used |= entering
        match = np.isin(pieces, list(entering))
        if lesion.sum() * math.prod(spacing) <= limit:
            continue
        if not entering:
            scores.append((0, 374))
            continue
        distances = surface_distance.compute_surface_distances(lesion, match, spacing)
        dice = 2 * (lesion & match).sum() / (lesion.sum() + match.sum())
        scores.append((dice, surface_distance.compute_robust_hausdorff(distances, 95)))
    scores += [(0, 374)] * (piece_count - len(used))
    return np.mean(scores, axis=0) if scores else (1, 0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(12))
def test_lesion_scores_equal_scipys(seed):
    prediction, truth = blobs(seed)
    spacing, dilations = (0.7, 1.1, 2.3), 1 + seed % 3
    names = [f"{name}:dilations={dilations},ignored_volume=2" for name in ("lesion_dice", "lesion_hd95")]
    scores = segassay.score(prediction, truth, names, task="binary", spacing=spacing)
    assert list(scores.values()) == pytest.approx(naive_lesion_scores(prediction, truth, spacing, dilations, 2))


@given(st.integers(0, 1000))
def test_detection_and_volumes_equal_scipys(seed):
    prediction, truth = blobs(seed)

    def untouched(mask, other, connectivity):
        pieces, count = ndimage.label(mask, ndimage.generate_binary_structure(3, connectivity))
        alone = set(range(1, count + 1)) - set(pieces[other].tolist())
        return count, len(alone), np.isin(pieces, list(alone)).sum() / 1000

    (true, missed, _), false = untouched(truth, prediction, 3), untouched(prediction, truth, 3)[1]
    expected = {
        "lesion_f1": 2 * (true - missed) / (2 * (true - missed) + false + missed),
        "false_positive_volume": untouched(prediction, truth, 2)[2],
        "false_negative_volume": untouched(truth, prediction, 2)[2],
    }
    assert dict(segassay.score(prediction, truth, list(expected), **MM)) == pytest.approx(expected)


def test_a_row_says_where_its_lesion_is():
    for order in "CF":
        scores = segassay.score(*(np.asarray(m, order=order) for m in (PREDICTION, TRUTH)), ["lesion_dice"], **MM)
        false = {"status": "false", "centre": [12, 34, 5], "true_pixels": 0, "predicted_pixels": 1, "dice": 0}
        assert rows_of(scores, "lesion_dice")[-1] == false


def test_units_are_converted():
    names = ["lesion_dice", "false_negative_volume", "volume_difference", "lesion_hd95"]
    in_mm = list(segassay.score(PREDICTION, TRUTH, names, **MM).values())
    in_metres = segassay.score(PREDICTION, TRUTH, names, task="binary", spacing=(0.001,) * 3, unit="m")
    assert list(in_metres.values()) == pytest.approx([*in_mm[:3], in_mm[3] / 1000])


def test_millilitres_need_a_unit():
    with pytest.raises(InputError, match='spacing="1,1,1", unit="mm"'):
        segassay.score(PREDICTION, TRUTH, ["volume_difference"], task="binary")
    with pytest.raises(InputError, match="need a volume"):
        segassay.score(PREDICTION[..., 3], TRUTH[..., 3], ["volume_difference"], spacing=(1, 1), unit="mm")


def test_millimetres_that_a_scan_does_not_state_are_named_as_an_assumption():
    grid = Grid((0, 0, 0), ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    scores = segassay.score(*(Mask(m, (1, 1, 1), grid=grid) for m in (PREDICTION, TRUTH)), ["volume_difference"])
    assert scores["volume_difference"] == pytest.approx(-0.361)
    assert scores.units["volume_difference"] == "ml, if the spacing is in mm"


def test_empty_masks():
    empty, small = np.zeros_like(TRUTH), boxes((0, 2, 0, 5, 0, 5))
    names = ["lesion_dice", "lesion_hd95", "lesion_f1", "false_positive_volume", "false_negative_volume", "betti_error"]
    assert list(segassay.score(empty, empty, names, **MM).values()) == [1, 0, 1, 0, 0, 0]
    assert list(segassay.score(empty, small, names, **MM).values()) == pytest.approx([1, 0, 0, 0, 0.05, 1])
    assert list(segassay.score(small, empty, names, **MM).values()) == pytest.approx([0, 374, 0, 0.05, 0, 1])


def test_a_missing_case_is_no_better_than_an_empty_one(tmp_path):
    for folder, names in (("p", "a"), ("t", "ab")):
        (tmp_path / folder).mkdir()
        for name in names:
            np.save(tmp_path / folder / f"{name}.npy", TRUTH)
    true = TRUTH.sum() / 1000
    expected = {
        "lesion_dice": 0,
        "lesion_hd95": 374,
        "lesion_count_difference": 6,
        "false_negative_volume": true,
        "false_positive_volume": TRUTH.size / 1000 - true,
    }
    scores = segassay.score(tmp_path / "p", tmp_path / "t", list(expected), missing="worst", jobs=1, **MM)
    assert scores.per_item["b"] == pytest.approx(expected)


@given(st.integers(0, 1000), st.sampled_from([(7, 9, 66), (12, 62), (63, 5, 4)]), st.floats(0.1, 0.9))
def test_betti_numbers_equal_scikit_images(seed, shape, share):
    def betti(mask):
        padded = np.pad(mask, 1)
        pieces = ndimage.label(padded, np.ones((3,) * mask.ndim))[1]
        cavities = ndimage.label(~padded)[1] - 1 if mask.ndim == 3 else 0
        return [pieces, pieces + cavities - euler_number(padded, mask.ndim), cavities]

    prediction, truth = np.random.default_rng(seed).random((2, *shape)) < share
    names = ["betti_error", "betti0_error", "betti1_error", "betti2_error"]
    scores = segassay.score(prediction, truth, names, task="binary", spacing=(1,) * len(shape))
    errors = np.abs(np.subtract(betti(prediction), betti(truth)))
    assert list(scores.values()) == [errors.sum(), *errors]
    assert [row["true"] for row in rows_of(scores, "betti_error")] == betti(truth)


def test_cldice_does_not_depend_on_storage():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(2, 20, 22, 24)), (0.6, 2, 2, 2)) > 0.01
    upright = Grid((0, 0, 0), ((1, 0, 0), (0, 1, 0), (0, 0, 1)))
    turned = Grid((19, 0, 0), ((0, 0, 1), (-1, 0, 0), (0, 1, 0)))
    first = [Mask(mask, (1, 1, 1), grid=upright) for mask in noise]
    second = [Mask(mask[::-1].transpose(2, 0, 1), (1, 1, 1), grid=turned) for mask in noise]
    values = [segassay.score(*masks, ["cldice", "cldice:order=stored"], task="binary") for masks in (first, second)]
    assert values[0]["cldice"] == values[1]["cldice"] == values[0]["cldice:order=stored"]
    assert values[1]["cldice"] != values[1]["cldice:order=stored"]


def test_cldice_of_a_mask_that_thins_to_nothing():
    cube = boxes((2, 6, 2, 6, 2, 6))
    assert segassay.score(cube, cube, ["cldice"], task="binary")["cldice"] == 1


@pytest.mark.parametrize("convention", ["deepmind", "medpy"])
@pytest.mark.parametrize("shape", [(60, 70, 90), (400, 500)])
@pytest.mark.parametrize("seed", range(6))
def test_stray_pixels_leave_a_classs_distances_exact(seed, shape, convention):
    """A class sets its strays apart, and a binary task does not."""
    rng = np.random.default_rng(seed)
    prediction, truth = np.zeros((2, *shape), np.uint8)
    truth[(slice(10, 20 + 4 * seed),) * len(shape)] = 3
    prediction[(slice(12, 16 + 2 * seed),) * len(shape)] = 3 * (seed != 1)
    for side in (prediction, truth)[: 1 + seed % 2]:
        for corner in rng.integers(0, shape, (12, len(shape))):
            side[tuple(slice(start, start + rng.integers(1, 4)) for start in corner)] = 3
    prediction, truth = (np.asarray(side, order="CF"[seed // 3]) for side in (prediction, truth))
    names = [f"{name}:convention={convention}" for name in ("hausdorff", "hd95", "assd", "masd", "nsd")]
    names += ["mhd", "boundary_iou"]
    spacing = (0.7, 1.3, 2.0)[: len(shape)]
    by_class = segassay.score(prediction, truth, names, task="semantic", spacing=spacing)
    whole = segassay.score(prediction > 0, truth > 0, names, task="binary", spacing=spacing)
    assert dict(by_class) == pytest.approx(dict(whole), rel=1e-12)
