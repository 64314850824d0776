"""Runs of very many items keep their results compressed, which must change nothing."""

import numpy as np
import pytest

import segassay
from segassay import compact
from segassay.report import write_report

CAMPAIGN = """
metrics = ["dice", "miou", "gce"]
task = "semantic"
label_map = "none"
missing = "worst"
seeds = [1, 2]
[dataset]
name = "folder"
truth = "truth"
facts = "facts.csv"
[methods.saved]
predictions = "saved"
"""


@pytest.fixture
def campaign(tmp_path):
    random = np.random.default_rng(0)
    for side in ("truth", "saved"):
        (tmp_path / side).mkdir()
        for number in range(side == "saved", 24):
            np.save(tmp_path / side / f"{number}.npy", random.integers(0, 2 + number % 3, (6, 6), np.uint8))
    (tmp_path / "facts.csv").write_text("item,site\n" + "".join(f"{k},{'AB'[k % 2]}\n" for k in range(24)))
    (tmp_path / "campaign.toml").write_text(CAMPAIGN)
    return tmp_path / "campaign.toml"


def test_packing_changes_no_result(campaign, tmp_path, monkeypatch):
    segassay.run(campaign, tmp_path / "whole", jobs=1, report=False)
    monkeypatch.setattr(compact, "_BLOCK", 2)
    monkeypatch.setattr(compact, "_OPEN_BLOCKS", 1)
    segassay.run(campaign, tmp_path / "packed", jobs=2, report=False)
    for name in ("results.json", "results.csv"):
        assert (tmp_path / "packed" / name).read_text() == (tmp_path / "whole" / name).read_text()


def test_the_report_of_a_run_equals_the_one_from_its_files(campaign, tmp_path):
    page = segassay.run(campaign, tmp_path / "out", jobs=1).output / "report.html"
    from_memory = page.read_bytes()
    page.unlink()
    assert write_report(tmp_path / "out").read_bytes() == from_memory
