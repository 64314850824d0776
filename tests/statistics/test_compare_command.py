import json

import numpy as np
import pytest

import segassay
from harness import cli, cli_json, save
from segassay.statistics.regression import compare_runs
from segassay.statistics.runs import read_run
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


def test_the_exit_status_is_a_gate(scored):
    worse = scored("worse", [6] * 12)
    assert "No regression" in cli("compare", scored.base, scored.base).stdout
    assert "B is worse" in cli("compare", scored.base, worse, status=1).stdout
    found = cli_json("compare", worse, scored.base / "results.json")
    assert [(change["metric"], change["verdict"]) for change in found["changes"]] == [
        ("dice", "better"),
        ("miou", "better"),
    ]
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
    ],
)
def test_unlike_runs_are_refused(scored, name, options, message):
    with pytest.raises(InputError, match=message):
        verdicts(scored.base, scored(name, **{"excess": [2] * 12, **options}))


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
