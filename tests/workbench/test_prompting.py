"""Annotating with a segmenter that takes points and boxes, as SAM does."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from harness import plugin, save
from segassay.workbench import painting
from segassay.workbench.prompting import prompts_of
from segassay.workbench.strokes import Stroke
from segassay_api import Box, Point, Scribble
from workbench_kit import Pen, draw, stroke, three_things

PLUGIN = """
    def embed(image, model):
        with open(Path(__file__).with_name("prepared.txt"), "a") as log:
            print(image[0, 0, 0], file=log)
        return image

    @segmenter(setup=lambda: None, prepare=embed)
    def prompted(image, model, prompts):
        labels = np.zeros(image.shape[:2], int)
        for prompt in prompts:
            labels[prompt.slices if isinstance(prompt, Box) else prompt.position] = prompt.label
        return labels
    """
PICTURE, THINGS = three_things()
SHAPE = THINGS.shape


@pytest.mark.parametrize(
    ("strokes", "expected"),
    [
        ([("scribble", 2, (9, 4), (10, 5)), ("scribble", 0, (30, 7))], [Point((4, 9), 2), Point((7, 30), 0)]),
        ([("scribble", 1, (-2, 4), (3, 4))], [Scribble(((4, 0), (4, 1), (4, 2), (4, 3)))]),
        ([("box", 3, (200, 50), (20, -5))], [Box((0, 20), (51, 160), 3)]),
        ([("scribble", 1, (9, 4)), ("eraser", 1, (9, 4))], []),
        ([("box", 1, (10, 10), (50, 50)), ("eraser", 1, (30, 30))], [Box((10, 10), (51, 51))]),
        ([("box", 1, (10, 10), (50, 50)), ("eraser", 1, (5, 30), (15, 30))], []),
    ],
)
def test_strokes_become_prompts(strokes, expected):
    strokes = [Stroke(**stroke(*each)) for each in strokes]
    assert prompts_of(strokes, painting.layers(strokes, SHAPE)[0]) == expected


def test_clicks_and_boxes_reach_the_segmenter_and_the_next_picture_is_ready(view, page, tmp_path):
    for number, name in enumerate("ab"):
        save(tmp_path / f"photos/{name}.png", np.where(np.indices(SHAPE).any(axis=0)[..., None], PICTURE, number))
    server = view(tmp_path / "photos", "--plugin", plugin(tmp_path / "mine.py", PLUGIN))
    page.goto(server.at("annotate", item="a.png"))
    expect(page.get_by_text("Scribble inside each region to begin.")).to_be_visible()
    expect(page.get_by_role("button", name="Box", exact=True)).to_have_count(0)
    with page.expect_response("**/prepare-next*"):
        page.get_by_role("combobox", name="Segmenter").select_option("prompted")
    assert (tmp_path / "prepared.txt").read_text().split() == ["0", "1"]

    page.get_by_role("link", name="Next").click()
    page.wait_for_url("**item=b.png*")
    expect(page.get_by_text("Click an object, or draw a box around it.")).to_be_visible()
    draw(page, SHAPE, (100, 20))
    page.keyboard.press("x")
    page.keyboard.press("2")
    with page.expect_response(lambda response: "/mask" in response.url and response.request.method == "POST"):
        draw(page, SHAPE, (60, 90), (70, 70), (20, 30))
    expected = np.zeros(SHAPE, int)
    expected[20, 100], expected[30:91, 20:61] = 1, 2
    assert np.array_equal(Image.open(tmp_path / "photos/truth/b.png"), expected)
    assert (tmp_path / "prepared.txt").read_text().split() == ["0", "1"]

    assert "bpt takes no boxes" in Pen(server, "b.png").draw(segmenter="bpt").text
