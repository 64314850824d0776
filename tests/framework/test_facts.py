"""Subgroups, from a CSV table of facts about the items."""

import random

import pytest

import segassay
from harness import Project, save_all, write
from segassay import InputError
from segassay.io.facts import with_facts
from segassay_api import Item, Listing

NAMES = ["007", "010", "é"]
SITES = {"007": {"site": "01"}, "010": {"site": "1"}, "é": {}}


def facts(folder, text, names=NAMES, resample_by=None):
    table = folder / "facts.csv"
    table.write_bytes(text.encode())
    return with_facts(Listing([Item(name) for name in names]), table, resample_by).items


@pytest.mark.parametrize(
    "text",
    [
        "item,site\n007,01\n010,1\né,\n",
        "\ufeffSites;\r\n;\r\nCase;site\r\n7;01\r\n10;1\r\ne\u0301\r\n",
        "site\tfile\n01\t007.nii.gz\n1\t010.PNG\n\té.png\n",
        "Patient,site\n007_gt,01\n010_gt,1\né_gt,\n",
        ",item,site\n0,007,01\n1,010,1\n2,é,\n3,other,2\n",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text):
    assert {item.name: item.facts for item in facts(tmp_path, text)} == SITES


@pytest.mark.parametrize(
    ("text", "unit", "message"),
    [
        ("item,site\n007,a\n", None, "no row for 2 of the 3 items: 010, é"),
        ("item,site\nx,a\n", None, "names none of the items"),
        ("item,site\n007,a\n010,a\né,a\n007,b\n", None, "line 5, is a second row for 007"),
        ("item,site\n007,a\n010,a\né,\n", "site", "gives é no site"),
        ("item,subject\n007,a\n010,NA\né,NA\n", "subject", "gives 010 no subject"),
        ("item,site\n007,a\n010,a\né,a\n", "sites", "Did you mean 'site'"),
    ],
)
def test_bad_tables_are_refused(tmp_path, text, unit, message):
    with pytest.raises(InputError, match=message):
        facts(tmp_path, text, resample_by=unit)


def test_full_width_letters_make_no_other_subgroup(tmp_path):
    items = facts(tmp_path, "item,site\n007,A1\n010,\uff21\uff11\né,A1\n")
    assert [item.facts["site"] for item in items] == ["A1"] * 3


def test_a_number_that_could_be_two_items_is_neither(tmp_path):
    with pytest.raises(InputError, match=r"no row for 2 .*: 01, 001"):
        facts(tmp_path, "item,site\n1,a\nb,a\n", ["01", "001", "b"])


def test_subgroups_are_the_means_of_their_items_in_any_row_order(tmp_path):
    truth = save_all(tmp_path / "t", **{name: [1, 1, 0] for name in "abcd"})
    pred = save_all(tmp_path / "p", a=[1, 1, 0], b=[0, 1, 1], c=[0, 0, 1], d=[0, 1, 1])
    rows = ["a,Oslo,s1", "b,Oslo,s2", "c,Rome,s3", "d,rome,s3"]
    for seed in range(2):
        random.Random(seed).shuffle(rows)
        table = write(tmp_path / "facts.csv", "\n".join(["item,site,subject", *rows]))
        scores = segassay.score(pred, truth, ["dice"], facts=table, resample_by="Subject", jobs=1)
        assert {site: own["dice"] for site, own in scores.subgroups["site"].items()} == {"Oslo": 0.75, "Rome": 0.25}
        assert list(scores.subgroups) == ["site"]
    assert [item.group for item in facts(tmp_path, table.read_text(), "abcd", "subject")] == ["s1", "s2", "s3", "s3"]


def test_any_data_set_takes_facts_and_needs_rows_only_for_its_selection(tmp_path):
    project = Project(tmp_path)
    write(tmp_path / "facts.csv", "item,site\na,Oslo\nb,Rome\n")
    project.campaign('facts = "facts.csv"\nexclude = ["c"]\n[methods.m]\npredictions = "truth"')
    assert project.run().document()["methods"]["m"]["facts"] == {"a": {"site": "Oslo"}, "b": {"site": "Rome"}}
