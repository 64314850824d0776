"""The typed run: its ranking, its intervals, its subgroups and its names."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from scipy import stats

import segassay
from harness import save
from segassay.cli.tables import print_scores
from segassay.protocol.options import bind_metrics
from segassay.protocol.resolving import ScoringConfig
from segassay.registry.registry import load_registry
from segassay.report import write_report
from segassay.report.methods_text import paragraph
from segassay.results import wording
from segassay.results.campaign import CampaignResults, MethodScores, Variants
from segassay.results.files import to_csv, to_json
from segassay.results.long_names import shorten
from segassay.results.runs import read_run
from segassay.results.scores import Scores
from segassay.scoring.records import Record
from segassay_api import Protocol

SPAN = re.compile(r"(?:\[|\{\[\})([^\s,]+), ([\d.e+-]+)(?:\]|\{\]\})")


def dice_scores(values, **options):
    config = ScoringConfig(Protocol(task="semantic"), bind_metrics(load_registry(), ["dice"]))
    records = {str(item): [Record(value=value, classes=[(1, value, "ok")])] for item, value in enumerate(values)}
    return Scores(config, records, **options)


def reported(folder, methods):
    results = CampaignResults(
        {name: MethodScores({"": Variants({"": s})}) for name, s in methods.items()}, {}, folder, {}
    )
    (folder / "results.json").write_text(to_json(results.document()))
    return html.parse(write_report(folder)).getroot()


def test_davis_ranks_by_j_and_f(tmp_path):
    for frame in range(4):
        save(tmp_path / "truth" / "clip" / f"{frame:05}.png", [[0, 1, 1, 0]] * 4)
    scores = segassay.score(tmp_path / "truth", tmp_path / "truth", task="video", jobs=1)
    assert next(iter(scores)) != scores.ranked_by() == scores.to_run().datasets[""].ranking_metric == "davis_jf"
    assert scores.columns["davis_j.decay"].range == (-1, 1)


@given(st.lists(st.floats(0, 1), min_size=2, max_size=5))
def test_an_interval_is_students_cut_to_the_range(values):
    margin = stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
    expected = np.clip([np.mean(values) - margin, np.mean(values) + margin], 0, 1)
    document = dice_scores(values).to_dict()
    assert document["statistics"]["dice"]["interval"] == pytest.approx(expected, abs=1e-6)
    assert document["classes"]["dice"]["1"]["interval"] == pytest.approx(expected, abs=1e-6)


def test_no_output_has_an_interval_beyond_the_range(tmp_path, capsys):
    facts = {str(item): {"site": "AB"[item % 2]} for item in range(4)}
    scores = dice_scores([1, 0.9, 0.1, 1], facts=facts)
    print_scores(scores, per_item=False)
    page = reported(tmp_path, {"one": scores, "other": dice_scores([0, 1, 1, 0], facts=facts)})
    for text in (capsys.readouterr().out, page.text_content(), (tmp_path / "report/tables.tex").read_text("utf-8")):
        ends = [float(end.replace("$-$", "-")) for span in SPAN.findall(text) for end in span]
        assert max(ends) == 1
        assert [end for end in ends if end < 0] in ([], [-1])  # That of the paired difference.
    rows = [line.split(",") for line in to_csv(scores.document()).splitlines() if line.startswith("su")]
    assert (min(float(row[7]) for row in rows), max(float(row[8]) for row in rows)) == (0, 1)


def test_the_intervals_of_an_earlier_release_are_cut_too(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "released/0.1.0/run", tmp_path / "run")
    document = json.loads((folder / "results.json").read_text())
    document["methods"]["bright"]["statistics"]["dice"]["interval"] = [0.66, 1.11]
    (folder / "results.json").write_text(json.dumps(document))
    assert read_run(folder).datasets[""].methods[0].interval("dice") == (0.66, 1)


def test_a_subgroup_is_scored_as_its_items_alone(tmp_path, capsys):
    values = [0.5, 0.6, 0.55, 0.58, 0.9, 0.8, 0.1]
    facts = {str(item): {"site": site} for item, site in enumerate(["10"] * 4 + ["9"] * 2)}
    scores = dice_scores(values, facts=facts, groups=dict(zip("0123", "aabb", strict=True)))
    sites = scores.subgroups["site"]
    assert {site: each["dice"] for site, each in sites.items()} == pytest.approx(
        {"9": 0.85, "10": 0.5575, "(not given)": 0.1}
    )
    low, high = stats.t.interval(0.95, 1, 0.5575, stats.sem([0.55, 0.565]))
    assert scores.to_dict()["subgroups"]["site"]["10"]["statistics"]["dice"]["interval"] == pytest.approx((low, high))
    assert "subgroup,site=10,,dice,0.557" in to_csv(scores.document())
    print_scores(scores, per_item=False)
    assert f"0.5575  [{low:.4f}, {high:.4f}]" in capsys.readouterr().out
    assert f"0.5575 [{low:.4f}, {high:.4f}]" in reported(tmp_path, {"one": scores}).text_content()


def test_a_fact_with_very_many_values_makes_no_subgroups():
    scores = dice_scores([0.5] * 60, facts={str(item): {"age": str(item)} for item in range(60)})
    assert scores.subgroups == {}
    assert scores.notes[-1].startswith("age has 60 values")


@given(st.lists(st.lists(st.sampled_from(["unet", "_", "x" * 30, "fold1", "fold2", "\n"]), max_size=12).map("".join)))
def test_names_that_differ_stay_different(names):
    assert len(set(shorten(names).values())) == len(set(names))


def test_long_names_are_told_apart_in_every_figure(tmp_path):
    names = [f"nnUNetTrainer_250epochs__nnUNetResEncUNet{size}Plans__3d_fullres_all_folds_ensembled" for size in "ML"]
    reported(tmp_path, {name: dice_scores([0.5, 0.6, 0.7 + place / 10]) for place, name in enumerate(names)})
    figures = list((tmp_path / "report").glob("*.svg"))
    assert len(figures) == 3
    for figure in figures:
        labels = [text for text in ElementTree.parse(figure).getroot().itertext() if text.startswith("nnUNet")]
        assert sorted("MPlans" in label for label in labels) == [False, True]
        assert max(map(len, labels)) < 48


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"task": "semantic"}, ["averaged over classes", "other classes keep theirs", "holds is left out"], "best"),
        (
            {"preset": "brats2023", "unit": "mm", "spacing": (1, 1, 1)},
            ["best value", "as 374", "label groups"],
            "holds is left",
        ),
        ({"task": "binary", "resize": True}, ["were resized by nearest neighbour"], "class"),
    ],
)
def test_the_methods_paragraph_follows_the_protocol(options, said, unsaid):
    truth = np.tile([0, 1, 1, 2 * (options.get("task") != "binary")], (3, 3, 1))
    text = paragraph(segassay.score(truth.clip(0, 1), truth, ["dice"], **options).to_run())
    assert [phrase for phrase in said if phrase not in text] == []
    assert unsaid not in text


def test_options_are_stated_as_a_user_types_them():
    protocol = Protocol(task="semantic", background=None, classes={1: "liver", 2: "2"}, labels=(0, 1, 2), no_void=True)
    stated = set(wording.stated_protocols([("method", protocol.to_dict())]).split(", "))
    assert stated == {"task semantic", "background none", "classes 1=liver,2", "labels 0,1,2", "ignore none"}
