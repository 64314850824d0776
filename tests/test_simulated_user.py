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

import segassay
from harness import save, write
from segassay.segmenting.prompts import as_scribbles
from segassay.segmenting.simulated_user import simulate
from segassay_api import InputError, LevelResults, segmenter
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


@segmenter
def filled_box(image, prompts):
    found = np.zeros(image.shape[:2], bool)
    found[prompts[0].slices] = True
    return found


def boxed(folder, top, second=2):
    """Score one box on two squares of 16 pixels, with the labels 1 and `second`. A box around both has 48 pixels."""
    truth = np.zeros((20, 20), np.uint8)
    truth[2:6, 2:6], truth[2:6, 10:14] = 1, second
    save(folder / "truth/a.png", truth)
    text = (
        f"{top}\nbaselines = false\ndataset = {{name = 'folder', images = 'truth', truth = 'truth'}}\n"
        "methods.filled_box = {clicks = 1, first_prompt = 'box'}"
    )
    campaign = write(folder / "campaign.toml", text)
    return segassay.run(campaign, folder / "out", jobs=1, report=False, plugins=[filled_box])["filled_box"]


@pytest.mark.parametrize(
    ("top", "cure"),
    [
        ("task = 'instance'\nmetrics = ['pq']", 'task = "binary", and leave out the metric pq'),
        ("task = 'instance'\ncomponents = 8\nmetrics = ['dice']", 'task = "binary", and leave out `components`'),
        ("task = 'panoptic'\nthings = [1, 2]\nmetrics = ['pq']", 'task = "binary"'),
        ("metrics = ['voi']", "judges each region"),
        ("metrics = ['dice']\ntask = 'semantic'", 'the classes 1, 2 .* classes = "1"'),
        ("metrics = ['dice']\nclasses = '1+2=both,2=right'", r'the classes both, right .* classes = "1\+2"'),
        ("metrics = ['dice']\nclasses = '0'\nbackground = 'none'", "the classes 0"),
    ],
)
def test_one_foreground_is_never_judged_as_several_objects_or_classes(tmp_path, top, cure):
    with pytest.raises(InputError, match=f"prompts for one foreground.*{cure}"):
        boxed(tmp_path, top)
    assert not list(tmp_path.glob("out/predictions/**/*.png"))


@pytest.mark.parametrize(
    ("top", "second", "dice"),
    [
        ("task = 'binary'", 2, 2 * 32 / (32 + 48)),
        ("classes = '1'", 2, 1),
        ("classes = '2=right'", 2, 1),
        ("classes = '1+2'", 2, 2 * 32 / (32 + 48)),
        ("task = 'semantic'", 1, 2 * 32 / (32 + 48)),
        ("task = 'partition'", 1, 2 * 32 / (32 + 48)),
        ("task = 'instance'", 0, 1),
        ("task = 'instance'", 2, 2 * 32 / (32 + 48)),
    ],
)
def test_the_user_prompts_for_the_one_thing_that_is_judged(tmp_path, top, second, dice):
    assert boxed(tmp_path, f"{top}\nmetrics = ['dice']", second)["dice"] == pytest.approx(dice)


def test_the_class_that_is_offered_for_colour_coded_truths_can_be_scored(tmp_path):
    truth = np.zeros((20, 20, 3), np.uint8)
    truth[2:6, 2:6, 0] = truth[2:6, 10:14, 1] = 128
    save(tmp_path / "truth/a.png", truth)
    text = "metrics = ['dice']\ndataset = {name = 'folder', images = 'truth', truth = 'truth'}\n"
    text += "colours = '#000000=0,#800000=3,#008000=4'\nmethods.filled_box = {clicks = 1, first_prompt = 'box'}\n"
    options = {"jobs": 1, "report": False, "plugins": [filled_box]}
    with pytest.raises(InputError, match='classes = "3"'):
        segassay.run(write(tmp_path / "c.toml", text + "task = 'semantic'"), tmp_path / "out", **options)
    results = segassay.run(write(tmp_path / "c.toml", text + 'classes = "3"'), tmp_path / "out", **options)
    assert results["filled_box"]["dice"] == 1


def test_a_video_is_refused_before_any_frame_is_segmented(tmp_path):
    for frame in "01":
        save(tmp_path / f"clips/a/{frame}.png", np.eye(8, dtype=np.uint8))
    text = "metrics = ['davis_j']\ndataset = {name = 'folder', images = 'clips', truth = 'clips'}\n[methods.bpt]"
    with pytest.raises(InputError, match="cannot follow objects through a video"):
        segassay.run(write(tmp_path / "campaign.toml", text), tmp_path / "out", jobs=1)
