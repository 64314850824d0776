"""Points, boxes and scribbles, from the user or the simulated user to a segmenter."""

import numpy as np
import pytest
from PIL import Image

import segassay
from segassay.registry.binding import bind_spec
from segassay.registry.registry import load_registry
from segassay.segmenting.calling import PreparedImage
from segassay.segmenting.simulated_user import simulate
from segassay_api import Box, InputError, Point, Scribble, Segmenter, segmenter

IMAGE = np.zeros((20, 30, 3), np.uint8)


def received(**guidance):
    seen = []

    @segmenter
    def recording(image, prompts):
        seen.append(prompts)
        return np.zeros(image.shape[:2], int)

    segassay.segment(IMAGE, recording, **guidance)
    return seen[0]


def test_prompts_arrive_in_order():
    prompts = Point((3, 25)), Box((0, 0), (20, 30), 2), Scribble(((1, 1), (1, 2)), 0)
    assert received(prompts=list(prompts)) == prompts


@pytest.mark.parametrize(("second", "labels"), [(2, [1, 1, 0]), (3, [3, 1, 1])])
def test_an_array_becomes_a_scribble_for_each_stroke(second, labels):
    scribbles = np.zeros((20, 30), int)
    scribbles[0, :2], scribbles[5, 5], scribbles[9, 9] = second, 1, 1
    prompts = received(scribbles=scribbles)
    assert [prompt.label for prompt in prompts] == labels
    assert {prompt.positions for prompt in prompts} == {((0, 0), (0, 1)), ((5, 5),), ((9, 9),)}


def test_a_segmenter_of_scribbles_gets_prompts_painted():
    @segmenter
    def echo(image, scribbles):
        return scribbles

    expected = np.full((20, 30), 2)
    expected[2:10, 3:12] = 0
    expected[4:7, 5], expected[5, 4:7], expected[8, 8] = 1, 1, 2
    prompts = [Point((5, 5), radius=1), Box((2, 3), (10, 12)), Point((8, 8), 0)]
    assert np.array_equal(segassay.segment(IMAGE, echo, prompts=prompts), expected)


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ([], "no prompts"),
        ([(3, 4)], "a Point, a Box"),
        ([Point((25, 3))], r"\(row, column\)"),
        ([Point((-1, 3))], "not inside"),
        ([Point((1.5, 3))], "whole numbers"),
        ([Point((1, 2, 3))], "2 whole numbers"),
        ([Box((5, 5), (5, 9))], "empty"),
        ([Scribble(())], "whole numbers"),
    ],
)
def test_bad_prompts_are_refused(prompts, message):
    with pytest.raises(InputError, match=message):
        received(prompts=prompts)


def test_prepare_gets_the_model_and_state_lasts_until_a_prompt_is_undone():
    @segmenter(setup=lambda: 10, prepare=lambda image, model: np.full(image.shape[:2], model))
    def counting(tens, model, prompts, state):
        state["calls"] = state.get("calls", 0) + 1
        return tens + state["calls"]

    image = PreparedImage(bind_spec(load_registry([counting]), Segmenter, counting), 10, IMAGE)
    first, second = Point((1, 1)), Point((2, 2))
    calls = [first], [first, second], [first]
    assert [image.segment(prompts).labels[0, 0] for prompts in calls] == [11, 12, 11]


def test_a_model_may_be_named_prompts():
    @segmenter(setup=lambda: 7)
    def by_text(image, prompts):
        return np.full(image.shape[:2], prompts)

    assert segassay.segment(IMAGE, by_text)[0, 0] == 7


def test_the_simulated_user_can_start_from_a_box():
    truth, seen = np.zeros((20, 30), bool), []
    truth[4:9, 10:15] = True
    simulate(lambda prompts: seen.append(prompts) or np.zeros(truth.shape, int), truth, None, 2, box=True)
    box, point = seen[-1]
    assert (box, point.position, point.label) == (Box((4, 10), (9, 15)), (6, 12), 1)


def test_a_campaign_starts_from_a_box_and_follows_the_version(tmp_path):
    truth = np.zeros((20, 30), np.uint8)
    truth[4:9, 10:15] = 255
    for folder, pixels in (("images", IMAGE), ("truth", truth)):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "a.png")
    (tmp_path / "boxes.py").write_text(
        "from pathlib import Path\nimport numpy as np\nfrom segassay_api import Box, segmenter\n"
        "@segmenter(version=lambda: (Path(__file__).parents[1] / 'revision.txt').read_text())\n"
        "def boxes(image, prompts):\n"
        "    labels = np.zeros(image.shape[:2], int)\n"
        "    if isinstance(prompts[0], Box):\n"
        "        labels[prompts[0].slices] = 1\n"
        "    return labels\n"
    )
    (tmp_path / "c.toml").write_text(
        'plugins = ["boxes.py"]\nmetrics = ["clicks"]\nbaselines = false\n'
        '[dataset]\nname = "folder"\nimages = "images"\ntruth = "truth"\n'
        '[methods.boxes]\nclicks = 3\nfirst_prompt = "box"\n'
    )
    for revision, computed in (("a", 1), ("a", 0), ("b", 1)):
        (tmp_path.parent / "revision.txt").write_text(revision)
        results = segassay.run(tmp_path / "c.toml", tmp_path / "out", jobs=1, report=False)
        assert (results["boxes"]["clicks"], results.computed["predictions"]) == (1, computed)
