import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

import segassay
from segassay_api import Mask, Segment

KINDS = ("boundary", "extent", "segment")
OBJECT_KINDS = ("matched", "split", "merged", "tangled", "missed", "false")


def pixels_by_kind(scores, metric="iou_errors"):
    rows = scores.to_dict()["details"][metric]["classes"]
    return {row["class"]: (row["right"], row["false"], row["missed"]) for row in rows}


def reference_figures(scores):
    parts = (*KINDS, "boundary_renormalised", "extent_renormalised")
    return pytest.approx([1 - scores["iou_errors"], *(scores[f"iou_errors.{part}"] for part in parts)], abs=1e-6)


def test_class_errors_equal_those_of_beyond_iou(data):
    folder, options = data / "semantic", {"task": "semantic", "ignore": 255, "jobs": 1}
    name = "2007_000129.png"
    one = segassay.score(folder / "voc/pred_ananet" / name, folder / "voc_void" / name, ["iou_errors"], **options)
    assert reference_figures(one) == [0.121751, 0.011406, 0.161864, 0.704978, 0.092927, 0.551338]
    assert pixels_by_kind(one)[15] == (21420, [1274, 12170, 63], [2098, 21209, 16416])

    truth = np.asarray(Image.open(folder / "voc/gt/2007_000033.png"))
    rolled = segassay.score(np.roll(truth, (4, 9), (0, 1)), truth, ["iou_errors"], **options)
    assert reference_figures(rolled) == [0.853778, 0.141742, 0.003705, 0.000775, 0.142638, 0.003710]
    assert pixels_by_kind(rolled)[1] == (26743, [4041, 99, 54], [4090, 104, 0])

    six = segassay.score(folder / "voc/pred_ananet", folder / "voc/gt", ["iou_errors"], **options)
    assert reference_figures(six) == [0.123423, 0.009817, 0.057470, 0.809289, 0.081509, 0.305836]


def naive_kinds(predicted, true, valid, steps, width):
    """The definition, pixel by pixel."""
    reach = max(1, round(width * np.hypot.reduce(np.multiply(true.shape, steps))))
    neighbours = np.ones((3,) * true.ndim)
    hits, rest = predicted & true, ~predicted & ~true

    def near(mask):
        return ndimage.distance_transform_edt(~mask, steps) < reach + 0.5 if mask.any() else mask

    def pieces_with(mask, marks):
        labels, _ = ndimage.label(mask, neighbours)
        return mask & np.isin(labels, labels[marks & mask])

    counts = []
    for mask in (predicted, true):
        errors = mask & ~hits
        boundary = errors & near(errors & near(hits) & near(rest))
        for right in (hits, rest):
            boundary = pieces_with(boundary, ndimage.binary_dilation(right, neighbours))
        extent = errors & ~boundary & pieces_with(mask, hits)
        counts.append([int((part & valid).sum()) for part in (boundary, extent, errors & ~boundary & ~extent)])
    return int(hits.sum()), *counts


def blotches(random, shape, count):
    return ndimage.gaussian_filter(random.random((count, *shape)), (0, *[2] * len(shape))).argmax(0).astype(np.uint8)


@given(
    st.integers(0, 10_000),
    st.sampled_from([((40, 70), (1, 1)), ((60, 30), (1, 1.7)), ((9, 16, 20), (1, 1, 1)), ((7, 18, 15), (2.2, 1, 1))]),
    st.sampled_from([0.01, 0.03, 0.08]),
    st.sampled_from("CF"),
    st.booleans(),
)
def test_class_errors_follow_their_definition(seed, geometry, width, order, with_void):
    (shape, steps), random = geometry, np.random.default_rng(seed)
    truth = blotches(random, shape, 3)
    prediction = np.where(blotches(random, shape, 4) == 0, blotches(random, shape, 4), np.roll(truth, 1, -1))
    prediction[random.random(shape) < 0.01] = 1
    if with_void:
        truth[blotches(random, shape, 6) == 0] = 255
    metric, masks = f"iou_errors:width={width}", (np.asarray(each, order=order) for each in (prediction, truth))
    scores = segassay.score(*masks, [metric, "miou"], task="semantic", ignore=255, spacing=steps, label_map="none")
    for label, found in pixels_by_kind(scores, metric).items():
        assert found == naive_kinds(prediction == label, truth == label, truth != 255, steps, width)
    assert scores["miou"] + sum(scores[f"{metric}.{kind}"] for kind in KINDS) == pytest.approx(1)


def test_a_long_error_beside_many_specks_is_near_them_in_many_places():
    truth = np.zeros((5, 100), bool)
    truth[1, ::9], truth[2] = True, True
    prediction = truth & (np.arange(5) == 1)[:, None]
    scores = segassay.score(prediction, truth, ["iou_errors", "jaccard"])
    assert pixels_by_kind(scores) == {1: naive_kinds(prediction, truth, True, (1, 1), 0.01)}
    assert scores["iou_errors"] == pytest.approx(1 - scores["jaccard"])


def counted(prediction, truth, rule, kinds=OBJECT_KINDS):
    metric = f"object_errors:rule={rule}"
    scores = segassay.score(prediction, truth, [metric], task="instance", prediction_background=0)
    return [scores[f"{metric}.{kind}"] for kind in kinds]


def row_of(digits):
    return np.array([[int(digit) for digit in digits]])


def test_object_errors_equal_those_of_deepcell_and_caicedo():
    truth, prediction = row_of("11110222203344055000666667777"), row_of("11110223304444000050667777778")
    assert counted(prediction, truth, "deepcell") == [1, 1, 1, 1, 1, 1]
    assert counted(prediction, truth, "caicedo", ("split", "merged", "missed", "false")) == [3, 2, 6, 7]


def test_object_errors_of_a_unet_equal_those_of_deepcell(data):
    truth, prediction = (ndimage.label(side)[0] for side in tifffile.imread(data / "nuclei/unet_pair/unet.tif"))
    assert counted(prediction, truth, "deepcell") == [11, 1, 0, 0, 1, 0]
    assert counted(prediction, truth, "caicedo", ("split", "merged", "missed", "false")) == [1, 0, 3, 4]


def test_a_large_object_that_swallows_a_small_one_is_a_merge_of_the_small_ones_size():
    truth, prediction = row_of("1111111122"), row_of("1111111111")
    assert counted(prediction, truth, "deepcell", ("merged", "missed")) == [0, 1]
    scores = segassay.score(prediction, truth, ["object_errors"], task="instance")
    (size,) = scores.to_dict()["details"]["object_errors"]["sizes"]
    assert (size["from_pixels"], size["to_pixels"], size["merged"], scores["object_errors"]) == (2, 3, 1, 1)


def naive_groups(prediction, truth):
    true, predicted = ([side == label for label in np.unique(side[side > 0])] for side in (truth, prediction))
    shared = np.array([[(t & p).sum() for p in predicted] for t in true])
    true_areas, predicted_areas = np.sum(true, (1, 2))[:, None], np.sum(predicted, (1, 2))
    iou = shared / (true_areas + predicted_areas - shared)
    unmatched = (iou.max(1) <= 0.5)[:, None] & (iou.max(0) <= 0.5)
    links = (shared > true_areas / 2) | (shared > predicted_areas / 2) | (unmatched & (iou >= 0.1))
    graph = np.zeros((len(true) + len(predicted),) * 2)
    graph[: len(true), len(true) :] = links
    count, group = connected_components(graph, directed=False)
    names = {(1, 0): "missed", (0, 1): "false", (1, 1): "misdrawn", (1, 2): "split", (2, 1): "merged"}
    for number in range(count):
        rows, columns = group[: len(true)] == number, group[len(true) :] == number
        kind = names.get((min(rows.sum(), 2), min(columns.sum(), 2)), "tangled")
        yield "matched" if kind == "misdrawn" and iou[rows][:, columns].max() > 0.5 else kind


@given(st.integers(0, 10_000))
def test_groups_follow_their_definition_and_their_losses_add_up_to_pq(seed):
    random = np.random.default_rng(seed)
    truth = blotches(random, (24, 30), 14)
    prediction = random.integers(0, 20, 20)[np.where(blotches(random, truth.shape, 3) == 0, truth[::-1] + 5, truth)]
    kinds, expected = (*OBJECT_KINDS, "misdrawn"), list(naive_groups(prediction, truth))
    assert counted(prediction, truth, "groups", kinds) == [expected.count(kind) for kind in kinds]
    truth[blotches(random, truth.shape, 4) == 0] = 255
    scores = segassay.score(
        prediction, truth, ["pq", "pq_errors"], task="instance", ignore=255, prediction_background=0
    )
    parts = sum(value for name, value in scores.items() if name.startswith("pq_errors."))
    assert [scores["pq_errors"], parts] == pytest.approx([1 - scores["pq"]] * 2)


def test_an_object_in_the_wrong_category_is_one_error():
    labels = row_of("1110222")
    truth = Mask(labels, segments=(Segment(1, 1), Segment(2, 2)))
    prediction = Mask(labels, segments=(Segment(1, 1), Segment(2, 1)))
    scores = segassay.score(prediction, truth, ["object_errors", "pq_errors", "pq"], task="instance")
    assert scores["object_errors"] == scores["object_errors.wrong_class"] == 1
    assert scores["pq_errors.wrong_class"] == pytest.approx(1 - scores["pq"]) == pytest.approx(2 / 3)
