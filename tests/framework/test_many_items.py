"""Runs of very many items keep their results compressed, which must change nothing."""

import numpy as np
import pytest

import segassay
from segassay import compact
from segassay.pipeline import digests
from segassay.report import write_report
from segassay.workers.runner import Runner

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


def test_files_that_workers_hash_ahead_get_the_same_keys(campaign, tmp_path, monkeypatch):
    def scores_computed():
        return segassay.run(campaign, tmp_path / "out", jobs=2, report=False).computed["scores"]

    campaign.write_text(CAMPAIGN.replace("seeds = [1, 2]", ""))
    hashed_here = []
    read = digests._content_if_small
    with monkeypatch.context() as patch:
        patch.setattr(Runner, "is_quick", lambda _: True)
        patch.setattr(Runner, "capacity", lambda self, usual=Runner.capacity: min(usual(self), 1))
        patch.setattr(digests, "_content_if_small", lambda path, size: hashed_here.append(path) or read(path, size))
        assert scores_computed() > 0
    assert len([path for path in hashed_here if path.parent.name == "saved"]) < 5
    failed = scores_computed()  # The item without a prediction is tried again.
    np.save(tmp_path / "saved" / "5.npy", np.ones((6, 6), np.uint8))
    assert (failed, scores_computed()) == (3, 3 + 3)
