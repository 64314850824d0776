"""A team's own segment names are paired by a `label_map` of names, and never by numbers that vary between cases."""

import nibabel
import numpy as np
import pytest

import segassay
from harness import write
from medical_files import AFFINE, write_dicom_seg, write_slicer
from segassay.results.wording import stated_protocols
from segassay_api import InputError, Mask

TRUTH = np.zeros((10, 8, 4), np.uint8)
TRUTH[0:2, 2:6], TRUTH[2:4, 2:6], TRUTH[4:6, 2:6] = 1, 2, 3
HALF_OF_THREE = TRUTH == 3
HALF_OF_THREE[5] = False
SEGMENTS = {"NCR": TRUTH == 1, "Edema": TRUTH == 2, "Enhancing tumor": HALF_OF_THREE}
ORDERS = {"a": ("NCR", "Edema", "Enhancing tumor"), "b": ("Enhancing tumor", "NCR", "Edema")}
MAP = "ncr=1,Edema=2,Enhancing tumor=3"
NAMES = "1=necrosis,2=oedema,3=enhancing"
GROUPS = {"WT": [1, 2, 3], "TC": [1, 3], "ET": [3]}
DICE = (1 + 1 + 2 / 3) / 3


def write_files(stem, segments):
    stem.mkdir()
    for name, voxels in segments.items():
        nibabel.save(nibabel.Nifti1Image(voxels.astype(np.uint8), AFFINE), stem / f"{name}.nii.gz")


def sides(folder, writer=write_slicer, segments=SEGMENTS, orders=ORDERS):
    for side in ("team", "truth"):
        (folder / side).mkdir()
    for case, order in orders.items():
        writer(folder / "team" / case, {name: segments[name] for name in order})
        nibabel.save(nibabel.Nifti1Image(TRUTH, AFFINE), folder / "truth" / f"{case}.nii.gz")
    return folder / "team", folder / "truth"


def dice(pair, **options):
    return segassay.score(*pair, ["dice"], jobs=1, **options)["dice"]


@pytest.mark.parametrize("writer", [write_slicer, write_dicom_seg, write_files])
def test_names_pair_segments_whose_numbers_vary(tmp_path, writer):
    pair = sides(tmp_path, writer)
    for options in ({"task": "semantic"}, {"class_names": NAMES}, {"classes": NAMES}):
        assert dice(pair, label_map=MAP, **options) == pytest.approx(DICE)
    assert dice(pair, label_map=MAP, classes=GROUPS) == pytest.approx((10 / 11 + 6 / 7 + 2 / 3) / 3)
    by_name = {"NCR": "necrosis", "Edema": 2, "Enhancing tumor": "Enhancing"}
    assert dice(pair, label_map=by_name, class_names=NAMES) == pytest.approx(DICE)


def test_several_names_may_share_a_label_or_be_background(tmp_path):
    pair = sides(tmp_path)
    assert dice(pair, label_map="NCR=1,Edema=1,Enhancing tumor=0", task="semantic") == pytest.approx(2 / 3 / 3)


def test_names_may_stand_for_groups(tmp_path):
    segments = {"Whole": TRUTH > 0, "Core": np.isin(TRUTH, (1, 3)), "Enh": TRUTH == 3}
    pair = sides(tmp_path, write_dicom_seg, segments, {"a": list(segments), "b": list(segments)[::-1]})
    with pytest.raises(InputError, match=r"the groups 'WT', 'TC', 'ET'.*label_map=\"Whole=N,Core=N,Enh=N\""):
        dice(pair, classes=GROUPS, class_names=NAMES)
    assert dice(pair, classes=GROUPS, class_names=NAMES, label_map="Whole=WT,Core=TC,Enh=ET") == 1


@pytest.mark.parametrize(
    ("label_map", "cause"),
    [
        ("none", "'NCR' has the number 1 .* but 2 .*cannot be the true labels.*NCR=N,Edema=N"),
        ("NCR=1,Oedem=2,Enhancing tumor=3", "has the class 'Edema', which is not among"),
        ("NCR=1,Edema=odema,Enhancing tumor=3", "no true class or group has that name"),
        ("NCR=1,2=2", "all must"),
        ("NCR=1,ncr=2", "maps ncr to both 1 and 2"),
    ],
)
def test_a_map_that_leaves_a_doubt_is_refused(tmp_path, label_map, cause):
    with pytest.raises(InputError, match=cause):
        dice(sides(tmp_path), label_map=label_map, class_names=NAMES)


def test_a_first_file_without_names_does_not_hide_that_the_numbers_vary(tmp_path):
    pair = sides(tmp_path)
    for side in pair:
        nibabel.save(nibabel.Nifti1Image(TRUTH, AFFINE), side / "0.nii.gz")
    with pytest.raises(InputError, match="cannot be the true labels"):
        dice(pair, label_map="none", class_names=NAMES)


def test_names_are_not_passed_over_where_a_prediction_has_none():
    with pytest.raises(InputError, match="has no name for its label 1"):
        dice((TRUTH, TRUTH), label_map=MAP, task="semantic")
    assert dice((Mask(np.zeros_like(TRUTH)), TRUTH), label_map=MAP, task="semantic") == 0


def test_none_is_right_where_each_truth_numbers_its_segments_in_the_same_way(tmp_path):
    team, _ = sides(tmp_path)
    assert dice((team, team), label_map="none", task="semantic") == 1


def campaign(folder, own):
    text = f"""
        metrics = ["dice"]
        class_names = "{NAMES}"
        dataset = {{ name = "folder", truth = "truth" }}
        methods.own = {{ predictions = "team", {own} }}
        methods.plain = {{ predictions = "truth", label_map = "none" }}
    """
    return segassay.run(write(folder / "challenge.toml", text), folder / "out", jobs=1)


def test_a_team_has_its_own_map_and_the_report_says_whose_it_is(tmp_path):
    sides(tmp_path)
    with pytest.raises(InputError, match=r'the same for every method.*label_map = "liver=1'):
        campaign(tmp_path, 'class_names = "1=NCR"')
    assert campaign(tmp_path, f'label_map = "{MAP}"')["own"].datasets[""].best["dice"] == pytest.approx(DICE)
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert f"label_map {MAP} for own; label_map none for plain" in report
    assert "label_map=none" in report and "by_name" not in report and "name_map" not in report


def test_an_option_is_stated_for_the_data_set_only_if_every_method_has_it():
    shared = {"task": "semantic", "ignore": 255}
    methods = [
        ("a", {**shared, "label_offset": 1, "by_name": False}),
        ("b", {**shared, "threshold": 0.3}),
        ("b", shared),
    ]
    assert stated_protocols(methods) == "task semantic, ignore 255; label_map +1 for a"
