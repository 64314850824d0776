import json
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from segassay.segmenting.prompts import as_scribbles
from segassay.segmenting.simulated_user import simulate
from segassay_api import LevelResults
from segassay_plugins.metrics.clicks import clicks


def recorded(truth, answer, void=None, count=3):
    seen = []

    def segment(prompts):
        scribbles = as_scribbles(prompts, truth.shape)
        seen.append(scribbles)
        return answer(scribbles)

    return seen, simulate(segment, truth, void, count)


def deepest(error):
    """The first pixel farthest from the outside, and that distance, by trying all pairs."""
    outside = np.argwhere(~np.pad(error, 1)) - 1
    depths = {tuple(pixel): np.hypot(*(outside - pixel).T).min() for pixel in np.argwhere(error)}
    return max(depths.items(), key=lambda entry: entry[1], default=(None, 0))


@given(arrays(np.bool_, st.tuples(st.just(3), st.integers(1, 12), st.integers(1, 12))))
def test_clicks_land_on_the_deepest_error_and_never_lie(masks):
    truth, guess, void = masks
    seen, stack = recorded(truth, lambda marks: np.where(marks, marks, 2 - guess), void, count=5)
    assert len(stack.masks) == 5
    found = np.zeros_like(truth)
    for scribbles, mask in zip(seen, stack.masks, strict=False):
        missed, excess = deepest(truth & ~found & ~void), deepest(found & ~truth & ~void)
        (pixel, _), label = (missed, 1) if missed[1] > excess[1] else (excess, 2)
        assert scribbles[pixel] == label
        assert not scribbles[void].any()
        assert truth[scribbles == 1].all() and not truth[scribbles == 2].any()
        found = mask.labels
    assert len(seen) == 5 or np.array_equal(found[~void], truth[~void])


def test_a_perfect_result_ends_the_clicking_and_repeats():
    truth = np.pad(np.ones((21, 21), bool), 4)
    seen, stack = recorded(truth, lambda _: 2 - truth)
    y, x = np.indices(truth.shape)
    assert len(seen) == 1
    assert np.array_equal(seen[0], np.hypot(y - 14, x - 14) <= 5)
    assert [np.array_equal(mask.labels, truth) for mask in stack.masks] == [True] * 3


def test_a_method_that_ignores_clicks_gets_new_ones():
    seen, _ = recorded(np.ones((40, 40), bool), np.zeros_like)
    assert seen[0].sum() < seen[1].sum() < seen[2].sum()


def test_clicks_counts_to_the_first_success_and_a_failure_as_the_most():
    curves = [[0.5, 0.9, 0.7, 0.95], [0.1, 0.2, 0.86, 0.3], [0.0, 0.0, 0.0, 0.9], [math.nan] * 4]
    levels = LevelResults([1, 2, 3, 4], curves, [None] * 4)
    score = clicks.levels.pool(levels)
    assert score.value == pytest.approx((2 + 4 + 4) / 3)
    assert score.details["failures"] == 1
    assert score.details["largest_fall"] == pytest.approx(0.86 - 0.3)
    assert clicks.levels.pool(levels, iou=0.6).parts == pytest.approx({"lasting": (2 + 4 + 4) / 3})
    assert clicks.levels.pool(levels, iou=0.8).parts == {"lasting": 4}
    assert score.details["iou_by_click"] == pytest.approx([0.6 / 3, 1.1 / 3, 1.56 / 3, 2.15 / 3])
    assert clicks.levels.pool(levels, iou=0.85).value == (2 + 3 + 4) / 3
    assert math.isnan(clicks.levels.pool(LevelResults([1, 2, 3, 4], curves[3:], [None])).value)


def test_a_campaign_counts_one_click_on_a_square_and_one_beside_it(tmp_path):
    square = np.pad(np.full((20, 20), 255, np.uint8), 15)
    for folder in ("images", "truth"):
        (tmp_path / folder).mkdir()
        Image.fromarray(square).save(tmp_path / folder / "square.png")
    (tmp_path / "campaign.toml").write_text(
        """
        metrics = ["clicks"]
        dataset = { name = "folder", images = "images", truth = "truth" }
        methods.bpt = { segmenter = "bpt", clicks = 3 }
        """
    )
    command = [sys.executable, "-m", "segassay", "run", "campaign.toml", "-o", "out", "--format", "json"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    result = json.loads(output)["methods"]["bpt"]
    assert result["summary"]["clicks"] == 2
    assert result["details"]["clicks"] == {
        "failures": 0,
        "iou_by_click": pytest.approx([0.16, 1, 1]),
        "largest_fall": 0,
    }
