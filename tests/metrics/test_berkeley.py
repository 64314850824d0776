"""The whole benchmark, from files, against the output of the official MATLAB code."""

import shutil

import numpy as np
import pytest

import segassay

REGIONS, BOUNDARIES = ["covering", "rand", "voi"], ["boundary_f"]
REGION_TOLERANCE, BOUNDARY_TOLERANCE = 1e-5, 1e-3


def assert_official_regions(scores, official):
    details = scores.to_dict()["details"]
    ours = [details["covering"]["threshold"], *(scores[f"covering.{part}"] for part in ("ods", "ois", "oracle"))]
    for name in ("rand", "voi"):
        ours += [details[name]["threshold"], scores[f"{name}.ods"], scores[f"{name}.ois"]]
    summary = [*np.loadtxt(official / "eval_cover.txt"), *np.loadtxt(official / "eval_RI_VOI.txt")]
    assert ours == pytest.approx(summary, abs=REGION_TOLERANCE)
    curves = np.hstack([np.loadtxt(official / name)[:, 1:] for name in ("eval_cover_th.txt", "eval_RI_VOI_thr.txt")])
    assert np.transpose([details[name]["curve"] for name in REGIONS]) == pytest.approx(curves, abs=REGION_TOLERANCE)
    items = [row["covering.ods"] for _, row in sorted(scores.per_item.items())]
    assert items == pytest.approx(np.loadtxt(official / "eval_cover_img.txt")[:, 2], abs=REGION_TOLERANCE)


def assert_official_boundaries(scores, official, ois_point_tolerance=BOUNDARY_TOLERANCE):
    details = scores.to_dict()["details"]["boundary_f"]
    summary = np.loadtxt(official / "eval_bdry.txt")
    parts = [scores[f"boundary_f.{part}"] for part in ("ods_recall", "ods_precision", "ods", "ois", "ap")]
    assert [details["threshold"], *parts] == pytest.approx(summary[[0, 1, 2, 3, 6, 7]], abs=BOUNDARY_TOLERANCE)
    assert [details["ois_recall"], details["ois_precision"]] == pytest.approx(summary[4:6], abs=ois_point_tolerance)
    curves = np.array([details[name] for name in ("thresholds", "recall", "precision", "curve")]).T
    assert curves == pytest.approx(np.loadtxt(official / "eval_bdry_thr.txt"), abs=BOUNDARY_TOLERANCE)


@pytest.fixture
def examples(data):
    return data / "bsds500/five-images"


@pytest.mark.parametrize(
    ("official", "predictions", "metrics"),
    [
        ("test_1", "ucm2", REGIONS + BOUNDARIES),
        ("test_2", "png", BOUNDARIES),
        ("test_3", "segs", BOUNDARIES),
        ("test_4", "segs", REGIONS + BOUNDARIES),
        ("test_5", "segs", REGIONS),
    ],
)
def test_the_example_runs(examples, official, predictions, metrics):
    scores = segassay.score(examples / predictions, examples / "groundTruth", metrics=metrics, levels=5, jobs=1)
    if "covering" in metrics:
        assert_official_regions(scores, examples / official)
    if "boundary_f" in metrics:
        assert_official_boundaries(scores, examples / official)


def test_fop_is_the_same_on_hierarchies_and_on_stacks_of_their_cuts(examples):
    hierarchies, stacks = (
        segassay.score(examples / name, examples / "groundTruth", metrics=["fop"], levels=5, jobs=1)
        for name in ("ucm2", "segs")
    )
    assert list(hierarchies) == ["fop.ods", "fop.ois"]
    assert dict(hierarchies) == pytest.approx(dict(stacks))


def test_a_missing_hierarchy_lowers_every_summary(examples, tmp_path):
    shutil.copytree(examples / "ucm2", tmp_path / "ucm2", ignore=shutil.ignore_patterns("8068.mat"))
    options = {"metrics": ["boundary_f", "covering", "fop"], "levels": 5, "jobs": 1, "missing": "worst"}
    whole, short = (segassay.score(home / "ucm2", examples / "groundTruth", **options) for home in (examples, tmp_path))
    assert all(0 < short[name] < whole[name] for name in whole)


@pytest.mark.slow
def test_the_whole_test_set(data):
    home = data / "bsds500"
    scores = segassay.score(home / "ucm2/test", home / "data/groundTruth/test", metrics=REGIONS + BOUNDARIES)
    assert_official_regions(scores, home / "ucm2/test_eval")
    # Six images have two levels within 0.0007 of each other in F, and the official random matcher chose the other.
    # That moves the OIS point along the curve, and leaves its F.
    assert_official_boundaries(scores, home / "ucm2/test_eval", ois_point_tolerance=2e-3)
