"""Values from the official BraTS, ISLES, autoPET, nnU-Net and clDice code, and from SimpleITK, on real scans."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import segassay
from segassay.protocol.consensus import consensus_of, staple
from segassay_api import Mask, Pair, Protocol

TEAMS = ["hnfnetv1", "isen", "sanet0", "scan", "yixinmpl"]
NAMES = ["dice", "hd95", "lesion_dice", "lesion_hd95"]
WHOLE, CORE = [0.979347, 1, 0.979347, 1, 1, 0, 0], [0.920885, 2, 0.920885, 2, 1, 0, 0]
# For WT, TC and ET: the four metrics, then the numbers of found, false and missed lesions.
BRATS = {
    ("hnfnetv1", "sanet0", "GLI"): [WHOLE, CORE, [0.792393, 1, 0.793388, 1, 1, 0, 0]],
    ("hnfnetv1", "sanet0", "MET"): [WHOLE, CORE, [0.792393, 1, 0.796694, 1, 2, 0, 0]],
    ("hnfnetv1", "isen", "GLI"): [
        [0.961794, 1, 0.961794, 1, 1, 0, 0],
        [0.878593, 2.828427, 0.878593, 2.828427, 1, 0, 0],
        [0, 374, 0, 374, 0, 0, 1],
    ],
    ("isen", "scan", "GLI"): [
        [0.964558, 1, 0.964558, 1, 1, 0, 0],
        [0.882318, 2, 0.882318, 2, 1, 0, 0],
        [1, 0, 1, 0, 0, 0, 0],
    ],
    ("scan", "hnfnetv1", "GLI"): [
        [0.978018, 1, 0.978018, 1, 1, 0, 0],
        [0.901639, 2.828427, 0.901639, 2.828427, 1, 0, 0],
        [0, 374, 0, 374, 0, 5, 0],
    ],
}


def near(expected):
    return pytest.approx(expected, abs=1e-6)


@pytest.fixture(scope="module")
def brats(data):
    return cache(lambda team: segassay.read_labels(data / f"medical/brats/{team}-20.nii.gz"))


def scan(labels):
    return Mask(np.asarray(getattr(labels, "labels", labels)), (1.0, 1.0, 1.0), "mm")


def brats_table(scores):
    document = scores.to_dict()
    (item,) = document["details"]["lesion_dice"]["items"].values()
    table = []
    for group in ("WT", "TC", "ET"):
        statuses = [row["status"] for row in item["rows"] if row["class"] == group]
        values = [document["classes"][name][group]["mean"] for name in NAMES]
        table.append([*values, *map(statuses.count, ("found", "false", "missed"))])
    return np.array(table)


@pytest.mark.parametrize(("truth", "prediction", "challenge"), BRATS)
def test_brats_2023(brats, truth, prediction, challenge):
    masks = [scan(brats(team)) for team in (prediction, truth)]
    renumbered = [replace(mask, labels=np.minimum(mask.labels, 3)) for mask in masks]
    scores = segassay.score(*renumbered, preset=f"brats2023:challenge={challenge}")
    assert brats_table(scores) == near(np.array(BRATS[truth, prediction, challenge]))


def test_brats_2021_from_files(data):
    files = [data / f"medical/brats/{team}-20.nii.gz" for team in ("hnfnetv1", "scan")]
    scores = segassay.score(*files, NAMES, preset="brats2021", jobs=1)
    assert brats_table(scores) == near(np.array(BRATS["scan", "hnfnetv1", "GLI"]))


def test_isles_autopet_and_panoptica_on_the_enhancing_tumour(brats):
    masks = [scan(scan(brats(team)).labels == 4) for team in ("sanet0", "hnfnetv1")]
    expected = {
        "lesion_f1": 0.888889,
        "lesion_count_difference": 1,
        "absolute_volume_difference": 0.073,
        "false_positive_volume": 0,
        "false_negative_volume": 0.001,
    }
    assert dict(segassay.score(*masks, list(expected), task="binary")) == near(expected)
    pq = "pq:iou=0.499"  # One pair has an IoU of exactly 0.5, which is a match for panoptica but not for Kirillov.
    pieces = segassay.score(*masks, [pq, "objects"], task="instance", components=26)
    assert [pieces[name] for name in ("objects", "objects.false", "objects.missed")] == [3, 1, 2]
    assert [pieces[pq + part] for part in (".rq", ".sq", "")] == near([0.666667, 0.653991, 0.435994])


@pytest.mark.parametrize(
    ("labels", "ignore", "counts"),
    [
        ((1, 2, 4), None, (24397, 83, 946, 8902574)),
        ((1, 4), None, (9568, 319, 1325, 8916788)),
        ((4,), None, (250, 29, 102, 8927619)),
        ((1, 2), 4, (24016, 83, 975, 8902574)),
        ((1,), 4, (9190, 316, 1351, 8916791)),
    ],
)
def test_nnunets_counts(brats, labels, ignore, counts):
    protocol = Protocol(task="semantic", label_groups={"group": labels}, ignore=ignore)
    assert Pair(scan(brats("sanet0")), scan(brats("hnfnetv1")), protocol).of_class("group").overlap == counts


def test_simpleitks_consensus(brats):
    truths = [scan(brats(team)) for team in TEAMS]
    voted = consensus_of(truths, Protocol(task="semantic", consensus="majority")).labels
    assert [np.count_nonzero(voted == label) for label in (1, 2, 4)] == [9281, 14907, 0]
    for method, voxels in (("majority", 24446), ("staple", 25013)):
        protocol = Protocol(task="semantic", label_groups={"WT": (1, 2, 4)}, consensus=method)
        assert np.count_nonzero(consensus_of(truths, protocol).labels) == voxels

    codes = sum((truth.labels > 0).view(np.uint8) << place for place, truth in enumerate(truths))
    counts = np.bincount(codes.ravel("K"), minlength=32)
    votes = (np.arange(32)[:, None] >> np.arange(5) & 1).astype(bool)
    assert [counts[votes.sum(axis=1) >= least].sum() for least in range(1, 6)] == [25809, 25013, 24446, 23655, 23155]
    weights, sensitivity, specificity = staple(votes, counts)
    assert weights @ counts == pytest.approx(25009.4825, abs=1e-3)
    assert sensitivity == near([0.994529, 0.947156, 0.978225, 0.984134, 0.945113])
    assert specificity == pytest.approx([0.999947171, 0.999997853, 0.999998305, 0.999970086, 0.999996383], abs=1e-9)


def ct_files(data):
    return [data / f"volumes/ct/{name}.nii.gz" for name in ("example_seg_fast", "example_seg")]


def test_organs_and_their_groups(data):
    names = ["dice", "jaccard", "hd95", "nsd:tolerance=3"]
    scores = segassay.score(*ct_files(data), names, task="semantic", jobs=1)
    assert scores["dice"] == near(0.901996)
    with (data / "medical/organs/expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(scores.columns["dice"].classes) == 41
    for row in rows:
        for name, column in zip(names, ("dice", "iou", "hd95_mm", "nsd_3mm"), strict=True):
            if row[column]:
                assert scores.columns[name].classes[int(row["label"])].value == near(float(row[column]))

    del names[1]
    scores = segassay.score(*ct_files(data), names, classes="2+3=kidneys,10+11+12+13+14=lungs,52+63+64=vessels", jobs=1)
    expected = {"kidneys": [0.968421, 3, 0.996645], "lungs": [0.968709, 0, 0.998321], "vessels": [0.910706, 3, 0.99159]}
    for group, values in expected.items():
        assert [scores.columns[name].classes[group].value for name in names] == near(values)


@pytest.mark.parametrize(
    ("prediction", "values", "reversed_axes", "betti"),
    [
        ("organ_aorta_T264", [0.976514, 0.926983], 0.932554, [(1, 1), (9, 2), (5, 2)]),
        ("aorta_true_lumen", [0.656401, 0.634268], 0.625543, [(1, 1), (9, 0), (5, 0)]),
        ("portal vein", [0.854937, 0.978723], 0.964936, [(2, 2), (0, 0), (0, 0)]),
    ],
)
def test_cldice_and_betti_numbers(data, prediction, values, reversed_axes, betti):
    files, options = [data / f"medical/aorta/{name}.nii.gz" for name in (prediction, "aorta")], {}
    if prediction == "portal vein":
        files, options = ct_files(data), {"classes": "64"}
    scores = segassay.score(*files, ["dice", "cldice:order=stored", "betti_error"], jobs=1, **options)
    assert [scores["dice"], scores["cldice:order=stored"]] == near(values)
    (item,) = scores.to_dict()["details"]["betti_error"]["items"].values()
    assert [(row["true"], row["predicted"]) for row in item["rows"]] == betti
    arrays = [scan(segassay.read_labels(file)).labels.T for file in files]
    assert segassay.score(*arrays, ["cldice"], **options)["cldice"] == near(reversed_axes)
