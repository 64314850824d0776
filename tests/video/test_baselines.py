"""A video's baselines are made of truths, so no option for reading predictions may change them."""

import numpy as np
import pytest

import segassay
from harness import save, write

CAMPAIGN = """
metrics = ["davis_j"]
{option}
[dataset]
name = "folder"
truth = "truth"
task = "video"
[methods.net]
predictions = "net"
"""


@pytest.mark.parametrize(("option", "encoding"), [('label_map = "-1"', (1, 2)), ("threshold = 128", (20, 230))])
def test_options_for_predictions_leave_the_baselines_alone(tmp_path, option, encoding):
    for name, width in (("narrow", 2), ("wide", 4)):
        truth = np.tile(np.arange(8) < width, (4, 1)).astype(np.uint8)
        for frame in range(3):
            save(tmp_path / "truth" / name / f"{frame:05}.png", truth)
            save(tmp_path / "net" / name / f"{frame:05}.png", np.take(encoding, truth))
    campaign = write(tmp_path / "campaign.toml", CAMPAIGN.format(option=option))
    results = segassay.run(campaign, tmp_path / "results", jobs=1, report=False)
    assert results["net"]["davis_j"] == 1
    assert results.baselines["mismatched"]["davis_j"] == 2 / 4
    assert results.baselines["one_region"]["davis_j"] == (2 / 8 + 4 / 8) / 2
