"""A data set plugin may build its items in any ordinary way."""

import pytest

import segassay
from harness import save, write

PLUGINS = """
from pathlib import Path
from segassay_api import Item, dataset

@dataset
def second_opinion(host):
    found = host.find(Path("truth"), "labels").copy()
    found["a"].append(Path("saved/a.png"))
    return [Item(name, None, files) for name, files in found.items()]

@dataset
def ages():
    for name, age in {"a": 40, "b": None}.items():
        yield Item(name, None, f"truth/{name}.png", facts={"age": age})
"""
CAMPAIGN = """
plugins = ["mine.py"]
metrics = ["dice"]
baselines = false
dataset = { name = "NAME" }
methods.saved = { predictions = "saved" }
"""


@pytest.fixture
def scores_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine.py", PLUGINS)
    for name in "ab":
        save(tmp_path / f"truth/{name}.png", [[0, 1, 1]])
        save(tmp_path / f"saved/{name}.png", [[0, 0, 1]])

    def run(name):
        campaign = write(tmp_path / "campaign.toml", CAMPAIGN.replace("NAME", name))
        return segassay.run(campaign, tmp_path / "out", jobs=1, report=False)["saved"].datasets[""].best

    return run


def test_a_file_that_is_added_to_those_found_is_scored(scores_on):
    assert scores_on("second_opinion").per_item["a"]["dice"] == pytest.approx((2 / 3 + 1) / 2)


def test_a_fact_may_be_a_number_or_unknown(scores_on):
    subgroups = scores_on("ages").subgroups["age"]
    assert {age: list(scores.per_item) for age, scores in subgroups.items()} == {"40": ["a"], "(not given)": ["b"]}
