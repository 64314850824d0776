"""Failed items are told once for each kind of cause, and in the words of the campaign file."""

import html
import sys

import numpy as np
import pytest

import segassay
from harness import save, write
from segassay.messages import by_cause, log_failures

DATASET = "metrics = ['dice']\nbaselines = false\n[dataset]\nname = 'folder'\nimages = 'truth'\ntruth = 'truth'\n"


@pytest.mark.parametrize(
    ("first", "second", "are_alike"),
    [
        ("Its result holds -0.707827, but", "Its result holds 1e-05, but", True),
        ("/my data/cat.seg.nrrd has the class 'Oedema'.", "/my data/big dog.seg.nrrd has the class 'a b'.", True),
        ("The prediction of cat holds 1, 2.", "The prediction of big dog holds 3, 4, 5 and 7 more.", True),
        (r"C:\masks\cat.png is truncated.", r"C:\masks\big dog.png is truncated.", True),
        ("KeyError: 'a' (net.py, line 3)", "KeyError: 'b' (net.py, line 3)", True),
        ("KeyError: 'a' (net.py, line 3)", "KeyError: 'a' (net.py, line 9)", False),
        ("/masks/cat.png is truncated.", "/masks/big dog.png is empty.", False),
    ],
)
def test_causes_that_differ_only_in_names_and_values_are_of_one_kind(first, second, are_alike):
    groups = [group.items for group in by_cause({"cat": first, "big dog": second})]
    assert groups == ([["cat", "big dog"]] if are_alike else [["cat"], ["big dog"]])


def test_one_cause_of_a_kind_is_printed_with_the_other_items(caplog):
    log_failures({"net": {"a": "It holds 0.5.", "b": "It holds 0.25.", "c": "It holds 0.5.", "d": "No.", "e": "No."}})
    assert caplog.messages == [
        "net failed on a: It holds 0.5.\n  The same kind of error occurred on 2 more items: b, c.",
        "net failed on d, e: No.",
    ]


def test_a_campaign_gives_a_cure_once_as_a_key_that_works(tmp_path, caplog):
    for side, name in enumerate("abc", 2):
        save(tmp_path / f"truth/{name}.png", np.ones((12, 12), bool))
        save(tmp_path / f"small/{name}.png", np.ones((side, side), bool))
    text = f"missing = 'worst'\ntask = 'binary'\n{DATASET}[methods.small]\npredictions = 'small'\n"
    segassay.run(write(tmp_path / "c.toml", text), tmp_path / "out", jobs=1)
    cure = "give resize = true. Put it in [methods.small]."
    assert caplog.text.count(cure) == 1
    report = html.unescape((tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert cure in report
    assert "--resize" not in report + caplog.text
    cured = segassay.run(write(tmp_path / "c.toml", text + "resize = true"), tmp_path / "out", jobs=1, report=False)
    assert cured["small"]["dice"] == 1


def test_a_commands_own_error_is_quoted_as_it_is(tmp_path):
    save(tmp_path / "truth/a.png", np.eye(4, dtype=bool))
    write(tmp_path / "net.py", "raise SystemExit('give --label-map 1=2')")
    text = f"{DATASET}[methods.net]\ncommand = ['{sys.executable}', 'net.py', '{{input}}', '{{output}}']"
    results = segassay.run(write(tmp_path / "c.toml", text), tmp_path / "out", jobs=1, report=False)
    assert results.failures["net"]["a"].endswith("give --label-map 1=2")
