import json
import os
import shutil
import time
from functools import partial

import numpy as np
import pytest

import segassay
from harness import cli, cli_json, plugin, save, write
from segassay.results.compare import compare_runs
from segassay.results.runs import read_run
from segassay_api import InputError

WIDTHS = range(10, 22)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """Scores masks that are each too wide by so many pixels; None leaves a mask out."""
    root = tmp_path_factory.mktemp("runs")

    def run(name, excess, metrics=("dice", "miou"), narrower=0, **options):
        folder = root / name
        for width, more in zip(WIDTHS, excess, strict=False):
            save(folder / "truth" / f"{width}.png", np.arange(40) < width - narrower)
            if more is not None:
                save(folder / "masks" / f"{width}.png", np.arange(40) < width + more)
        options = {"task": "semantic", "missing": "worst", "jobs": 1, "output": folder / "out", **options}
        segassay.score(folder / "masks", folder / "truth", list(metrics), **options)
        return folder / "out"

    run.base = run("base", [2] * 12)
    return run


def verdicts(first, second, **options):
    return [change.verdict for change in compare_runs(read_run(first), read_run(second), **options).changes]


def test_a_lone_json_file_knows_its_truths(scored, tmp_path):
    def printed(run):
        arguments = run.parent / "masks", run.parent / "truth", "-m", "dice,miou", "--task", "semantic"
        return write(tmp_path / f"{run.parent.name}.json", cli("score", *arguments, "--format", "json").stdout)

    copy, other = scored("copy", [2] * 12), scored("other truths", [2] * 12, narrower=1)
    assert segassay.compare(printed(copy), scored.base).conclusion == "No regression."
    with pytest.raises(InputError, match="truths' files differ"):
        segassay.compare(other / "results.json", tmp_path / "copy.json")


def test_the_conclusion_says_when_the_truths_could_not_be_compared(tmp_path):
    files = save(tmp_path / "p.png", [1, 1, 0]), save(tmp_path / "t.png", [1, 0, 0])
    before = segassay.score(*files, ["dice"])
    save(files[1], [1, 1, 0])  # The file no longer tells what `before` was scored against.
    os.utime(files[1], (time.time() + 1,) * 2)
    assert "same truths" in segassay.compare(before, segassay.score(*files, ["dice"])).conclusion


@pytest.mark.parametrize("upgraded", ["segassay", "numpy"])
def test_another_release_reads_the_same_truths(scored, tmp_path, upgraded):
    old = shutil.copytree(scored.base, tmp_path / "old")
    record = json.loads((old / "run.json").read_text())
    record["versions"][upgraded] = "0.0.1"
    for known in record["datasets"][""]["items"].values():
        known["truth_hash"] = "as other code computed it"
    write(old / "run.json", json.dumps(record))
    assert segassay.compare(old, scored.base).conclusion == "No regression."


def test_the_exit_status_is_a_gate(scored):
    worse = scored("worse", [6] * 12)
    assert "No regression" in cli("compare", scored.base, scored.base).stdout
    assert "B is worse" in cli("compare", scored.base, worse, status=1).stdout
    found = cli_json("compare", worse, scored.base / "results.json")
    assert [(change["metric"], change["verdict"]) for change in found["changes"]] == [
        ("dice", "better"),
        ("miou", "better"),
    ]
    assert cli_json("compare", worse, scored.base, "-m", "dice,miou")["changes"] == found["changes"]
    assert verdicts(scored.base, worse, tolerance=0.5) == ["no clear change"] * 2


def test_noise_passes_unless_the_test_is_turned_off(scored):
    noisy = scored("noisy", [0, 5] * 6)
    assert verdicts(scored.base, noisy) == ["no clear change"] * 2
    assert verdicts(scored.base, noisy, alpha=1, metrics=["miou"]) == ["worse"]


def test_a_new_failure_is_a_regression_however_small(scored):
    assert "failed on 21" in cli("compare", scored.base, scored("failing", [2] * 11 + [None]), status=1).stderr


def test_one_item_is_judged_by_the_tolerance_alone(scored):
    assert verdicts(scored("one", [1]), scored("other", [2])) == ["worse"] * 2


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fewer", {"excess": [2] * 11}, "Only one of the runs scored 21"),
        ("truths", {"narrower": 1}, "The truth of 10, "),
        ("metrics", {"metrics": ["dice"]}, "lacks miou"),
        ("void", {"ignore": 7}, "differ in ignore"),
        ("no void", {"ignore": None}, "differ in ignore: not given against none"),
        ("categories", {"categories": "ignore"}, "differ in categories"),
        ("property", {"class_property": "use"}, "differ in class_property"),
        ("levels", {"levels": 5}, "differ in levels"),
    ],
)
def test_unlike_runs_are_refused(scored, name, options, message):
    with pytest.raises(InputError, match=message):
        verdicts(scored.base, scored(name, **{"excess": [2] * 12, **options}))


def test_a_threshold_or_a_split_may_differ_for_the_predictions_but_not_for_the_truths():
    shades = np.tile(np.linspace(0, 1, 30), (20, 1))
    mask = shades > 0.2
    assert segassay.compare(*(segassay.score(shades, mask, "dice", threshold=x) for x in (0.2, 0.8))).regressed
    with pytest.raises(InputError, match=r"the truths' threshold: 0\.2 against 0\.8"):
        segassay.compare(*(segassay.score(mask, shades, "dice", threshold=x) for x in (0.2, 0.8)))

    objects = np.kron([[1, 0, 2, 0, 3, 0, 1]], np.ones((4, 4), int))
    whole = segassay.score(objects, objects, "pq", task="instance")
    split = partial(segassay.score, objects, objects, "pq", task="instance", components=8)
    assert segassay.compare(whole, split(components_on="prediction")).regressed
    with pytest.raises(InputError, match="the truths' components: not given against 8"):
        segassay.compare(split(components_on="prediction"), split(components_on="both"))


@pytest.mark.parametrize("spec", ["nsd:tolerance=3", "nsd:tolerance=1,tolerance@1=3"])
def test_a_metric_whose_preset_gave_it_other_parameters_is_refused(scored, tmp_path, spec):
    def run(name, text):
        preset = write(tmp_path / f"{name}.toml", f'metrics = ["{text}"]')
        return scored(f"{tmp_path.name}-{name}", [2] * 12, (), preset=preset)

    strict = run("strict", "nsd:tolerance=1")
    assert verdicts(strict, strict) == ["same"]
    with pytest.raises(InputError, match="nsd differ in tolerance"):
        verdicts(strict, run("lenient", spec))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"methods": 3}', "does not hold"),
        (json.dumps({"schema_version": 99}), "newer"),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_run(tmp_path)


def test_a_folder_without_results_is_bad_input(tmp_path):
    assert "holds no results" in cli("compare", tmp_path, tmp_path, status=2).stderr
    assert "holds no results" in cli("report", tmp_path / "absent", status=2).stderr


@pytest.mark.parametrize(
    "place", [["protocol"], ["summary", "dice"], ["statistics", "miou", "left_out"], ["items", "10", "dice"]]
)
def test_a_damaged_entry_is_bad_input_and_no_regression(scored, tmp_path, place):
    entry = document = json.loads((scored.base / "results.json").read_text())
    for key in place[:-1]:
        entry = entry[key]
    entry[place[-1]] = "x"
    (tmp_path / "results.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="does not hold"):
        verdicts(scored.base, tmp_path)


PARTS = """
from segassay_api import Pair, Score, metric

def pool(counts):
    waste = sum(each[0] for each in counts) / len(counts)
    return Score(-waste, {"waste": waste, "items": len(counts)})

@metric(better="higher", pool=pool, worst=lambda pair: [99], lower_parts=["waste"], neutral_parts=["items"])
def thrift(pair: Pair):
    "Minus the pixels in excess."
    return [int(np.count_nonzero(pair.prediction) - np.count_nonzero(pair.truth))]
"""
CAMPAIGN = """
plugins = ["parts.py"]
metrics = ["thrift"]
rank_by = "thrift.waste"
baselines = false
dataset = {name = "folder", task = "binary", truth = "truth"}
methods = {wide = {predictions = "wide"}, tight = {predictions = "tight"}}
"""


def test_a_part_is_judged_and_ranked_in_its_own_direction(tmp_path):
    plugins = [plugin(tmp_path / "parts.py", PARTS)]
    for name, more in {"truth": 0, "tight": 1, "wide": 5}.items():
        for width in WIDTHS:
            save(tmp_path / name / f"{width}.png", np.arange(40) < width + more)
    for name in ("tight", "wide"):
        options = {"plugins": plugins, "jobs": 1, "output": tmp_path / f"{name}-out"}
        segassay.score(tmp_path / name, tmp_path / "truth", ["thrift"], **options)
    runs = tmp_path / "tight-out", tmp_path / "wide-out"
    assert verdicts(*runs, metrics=["thrift", "thrift.waste"]) == ["worse", "worse"]
    with pytest.raises(InputError, match="cannot get worse"):
        verdicts(*runs, metrics=["thrift.items"])
    segassay.run(write(tmp_path / "campaign.toml", CAMPAIGN), tmp_path / "out", jobs=1)
    tables = (tmp_path / "out" / "report" / "tables.md").read_text("utf-8")
    assert "Ranking by thrift.waste ↓" in tables
    assert "| 1 | tight |" in tables
    assert "| tight | wide | 4.0000 |" in tables
