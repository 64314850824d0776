import pickle
import re

import numpy as np
import pytest

import segassay
from segassay_api import InputError, Mask, preset

KITS = {"kidney_and_masses": 1.0330772532390826, "masses": 1.1328796488598762, "tumor": 1.1498198361434828}


def tumours(enhancing):
    truth = np.zeros((12, 14, 16), np.uint8)
    truth[2:10, 2:12, 2:12] = 2
    truth[4:9, 4:9, 4:9] = 1
    truth[5:7, 5:8, 5:8] = enhancing
    return np.roll(truth, 1, axis=2), truth


def by_class(scores, name):
    return {key: row["mean"] for key, row in scores.to_dict()["classes"][name].items()}


def test_brats_2023_scores_lesions_by_default():
    scores = segassay.score(*tumours(3), preset="brats2023")
    assert list(scores) == ["lesion_dice", "lesion_hd95", "dice", "hd95"]
    assert by_class(scores, "dice") == pytest.approx({"WT": 0.9, "TC": 0.8, "ET": 2 / 3})
    assert by_class(scores, "lesion_dice")["ET"] == 1  # Its 18 voxels are too few for a glioma.
    metastases = segassay.score(*tumours(3), ["lesion_dice"], preset="brats2023:challenge=MET")
    assert by_class(metastases, "lesion_dice")["ET"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("nsd", KITS),
        ("nsd:convention=deepmind", KITS),
        ("nsd:tolerance=0.5", dict.fromkeys(KITS, 0.5)),
        ("nsd:tolerance@tumor=0.5", {**KITS, "tumor": 0.5}),
    ],
)
def test_kits_has_a_tolerance_for_each_group(spec, expected):
    masks, options = tumours(3), {"spacing": (1.1, 1.1, 1.14)}
    found = by_class(segassay.score(*masks, [spec], preset="kits23", **options), spec)
    for group, labels in (("kidney_and_masses", (1, 2, 3)), ("masses", (2, 3)), ("tumor", (2,))):
        alone = segassay.score(*np.isin(masks, labels), [f"nsd:tolerance={expected[group]}"], **options)
        assert [found[group]] == pytest.approx(list(alone.values()))


def test_a_presets_millimetres_hold_for_scans_in_another_unit():
    def scored(step, unit):
        masks = (Mask(labels, (step,) * 3, unit) for labels in tumours(3))
        return dict(segassay.score(*masks, ["nsd", "hd95"], preset="kits23"))

    assert scored(1100, "um") == pytest.approx(scored(1.1, "mm"))


def test_an_accumulator_keeps_the_presets_parameters_when_pickled():
    masks, options = tumours(3), {"preset": "kits23", "spacing": (1.1, 1.1, 1.14)}
    accumulator = segassay.Accumulator(ndim=3, **options)
    accumulator.update(*masks)
    accumulator = pickle.loads(pickle.dumps(accumulator))
    accumulator.update(*masks)
    assert dict(accumulator.compute()) == dict(segassay.score(*masks, **options))


def test_a_label_that_the_preset_lacks_is_refused_with_a_cure_that_works():
    old, new = tumours(4), tumours(3)
    expected = dict(segassay.score(*new, ["dice"], preset="brats2023"))
    with pytest.raises(InputError, match="truth holds the label 4") as refusal:
        segassay.score(*old, ["dice"], preset="brats2023")
    assert dict(segassay.score(*old, ["dice"], preset=re.search(r'preset="(\w+)"', str(refusal.value))[1])) == expected
    assert "ignore=4" in str(refusal.value)
    assert by_class(segassay.score(old[1], old[1], ["dice"], preset="brats2023", ignore=4), "dice")["WT"] == 1
    with pytest.raises(InputError, match='label_map="4=3"'):
        segassay.score(old[0], new[1], ["dice"], preset="brats2023")
    assert dict(segassay.score(old[0], new[1], ["dice"], preset="brats2023", label_map="4=3")) == expected


def test_users_write_presets_as_functions_and_as_files(tmp_path):
    @preset
    def mine():
        return {"classes": "1+2=both,2=outer", "metrics": ["jaccard", "nsd:tolerance@outer=0"]}

    file = tmp_path / "mine.toml"
    file.write_text('metrics = ["jaccard", "nsd:tolerance@outer=0"]\n[classes]\nboth = [1, 2]\nouter = 2\n')
    typed = segassay.score(*tumours(1), ["jaccard", "nsd:tolerance@outer=0"], classes="1+2=both,2=outer")
    for options in ({"preset": "mine", "plugins": [mine]}, {"preset": str(file)}, {"preset": file}):
        assert dict(segassay.score(*tumours(1), **options)) == dict(
            zip(["jaccard", "nsd"], typed.values(), strict=True)
        )


@pytest.mark.parametrize("text", ['clases = "1,2"', 'metrics = ["dize"]', 'preset = "kits23"', "classes = 1+2", ""])
def test_a_faulty_preset_file_is_named(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=r"mine\.toml"):
        segassay.score(*tumours(1), preset=str(tmp_path / "mine.toml"))


def test_a_campaign_takes_a_preset_file_beside_it(tmp_path):
    for folder, labels in zip(("team", "truth"), tumours(3), strict=True):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "a.npy", labels)
    (tmp_path / "rules.toml").write_text('classes = "1+2+3=all,3=inner"\nmetrics = ["dice"]\n')
    (tmp_path / "campaign.toml").write_text(
        'preset = "rules.toml"\n[dataset]\nname = "folder"\ntruth = "truth"\n[methods.team]\npredictions = "team"\n'
    )
    results = segassay.run(tmp_path / "campaign.toml", tmp_path / "run", jobs=1)
    assert by_class(results["team"].datasets[""].best, "dice") == pytest.approx({"all": 0.9, "inner": 2 / 3})
