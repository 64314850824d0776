"""Results go into checkpoints and come back from process pools."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import segassay
from harness import save, write
from segassay_api import metric

PLUGIN = """
from segassay_api import metric

@metric(better="higher", worst=0)
def area(pair, *, times: int = 1):
    return times * float((pair.prediction > 0).sum())
"""
CAMPAIGN = """
plugins = ["mine.py"]
metrics = ["dice", "miou", "area:times=2"]
task = "semantic"
missing = "worst"
dataset = { name = "folder", truth = "truth", facts = "facts.csv" }
methods.saved = { predictions = "saved" }
"""
READER = "import json, pickle, sys; print(json.dumps(pickle.load(sys.stdin.buffer).to_dict()))"


def test_a_campaigns_results_open_in_another_process_without_their_files(tmp_path):
    for name in "abc":
        save(tmp_path / f"truth/{name}.png", [[0, 1, 1, 2]])
    for name in "ab":
        save(tmp_path / f"saved/{name}.png", [[0, 0, 1, 2]])
    write(tmp_path / "facts.csv", "item,site\na,Oslo\nb,Rome\nc,Rome\n")
    plugin = write(tmp_path / "mine.py", PLUGIN)
    results = segassay.run(write(tmp_path / "campaign.toml", CAMPAIGN), tmp_path / "out", jobs=1, report=False)
    pickled = pickle.dumps(results)
    plugin.unlink()
    (tmp_path / "truth/a.png").unlink()
    printed = subprocess.run([sys.executable, "-c", READER], input=pickled, capture_output=True, check=True).stdout
    assert printed.decode().strip() == json.dumps(results.to_dict())


@pytest.mark.parametrize("again", [copy.deepcopy, lambda scores: pickle.loads(pickle.dumps(scores))])
def test_scores_of_a_notebooks_metric_can_be_copied(again):
    @metric(better="higher", worst=0)
    def area(pair):
        return float(pair.prediction.sum())

    scores = segassay.score(np.array([[1, 1, 0]]), np.array([[1, 0, 0]]), ["dice", area])
    assert again(scores).per_item == {"0": {"dice": pytest.approx(2 / 3), "area": 2}}
