"""The results of 0.4.0, whose only new fields are `truths_digest` and `image_range`, can still be compared."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import segassay
from segassay_api import InputError

HERE = Path(__file__).parent


def test_a_lone_file_of_results_still_knows_its_truths(tmp_path):
    truths = shutil.copytree(HERE / "0.3.0/truth", tmp_path / "truth", copy_function=shutil.copyfile)

    def compared():
        scores = segassay.score(HERE / "0.3.0/run/predictions/bright", truths, ["dice"], image_range=(0, 4095))
        return segassay.compare(HERE / "0.4.0/scores.json", scores)

    assert not compared().regressed
    segassay.write_labels(truths / "a.png", np.eye(6, 10, dtype=bool))
    with pytest.raises(InputError, match="truths' files differ"):
        compared()
