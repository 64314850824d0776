"""A short command loads only the parts that it uses."""

import subprocess
import sys

import numpy as np
import pytest

from harness import save

PROGRAM = """
import atexit, sys
atexit.register(lambda: print("loaded", *sys.modules))
from segassay.cli import main
main()
"""


@pytest.mark.parametrize(("masks", "metric"), [("clip/0.png", "voi"), ("clip/0.png", "mhd"), ("clip", "davis_jf")])
def test_scoring_one_pair_loads_no_store_report_or_heavy_library(tmp_path, masks, metric):
    for number in range(3):
        save(tmp_path / f"clip/{number}.png", np.eye(4, dtype=np.uint8))
    command = [sys.executable, "-c", PROGRAM, "score", masks, masks, "-m", metric]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=True).stdout
    loaded = set(printed.rpartition("loaded")[2].split())
    assert "segassay.pipeline.evaluation" in loaded
    ours = ("pipeline.store", "pipeline.freshness", "pipeline.spot_checks", "report", "visuals", "campaign", "batch")
    assert not loaded & {
        *(f"segassay.{name}" for name in ours),
        "numba",
        "scipy",
        "matplotlib",
        "pandas",
        "cv2",
        "torch",
        "pydantic",
    }
