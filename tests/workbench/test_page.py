"""The page keeps its state, stays alive, and shows nothing that is no longer true."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from harness import plugin, save
from video_clips import lossless, panning
from workbench_kit import Pen, draw, stroke, three_things

PLUGINS = """
    @segmenter
    def simple(image, *, above: int = 128, limit: int | None = 200, word: str = "a"):
        if word == "fail":
            raise ValueError("first line\\n" + "long " * 600 + "last words")
        return (image[..., 0] > above) & (image[..., 0] < (limit or 256))

    @segmenter
    def sleeper(image):
        time.sleep(1000)

    @segmenter
    def sleeping_filler(image, scribbles):
        time.sleep(1000)
    """
PICTURE, THINGS = three_things()
SHAPE = THINGS.shape


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("top")
    for number in range(130):
        save(top / f"photos/many/{number}.png", PICTURE[::8, ::8])
    for name in "abcdef":
        save(top / f"photos/{name}.png", PICTURE)
    for name in ("a/1", "a/2", "a/3", "b/1", "b/2", "c", "d"):
        save(top / f"given/{name}.png", THINGS)
    lossless(top / "photos/clip.mkv", panning(8))
    lines = np.zeros((2400, 3200), np.uint8)
    lines[np.arange(3200) // 8 + 1000, np.arange(3200)] = 255
    save(top / "photos/many/line.png", lines)
    return top


@pytest.fixture(scope="module")
def server(view, top):
    return view(top / "photos", "--truth", top / "given", "--plugin", plugin(top / "mine.py", PLUGINS))


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_stop_and_the_library_answer_while_a_segmenter_hangs(server, page):
    page.goto(server.at("explore", item="many/0.png", segmenter="sleeper"))
    for number in range(1, 8):
        expect(page.get_by_text(f"{number} of 131")).to_be_visible()
        expect(page.get_by_text("Running sleeper")).to_be_attached()
        page.keyboard.press("n")
    button(page, "Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")

    page.goto(server.at("explore", item="clip.mkv", segmenter="sleeper"))
    expect(button(page, "Stop")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("frame 1 · 64 × 48")).to_be_visible()
    expect(button(page, "Stop")).to_be_visible()
    page.get_by_label("Segmenter").select_option("simple")
    expect(page.get_by_text(re.compile(r"frame 1 · \d regions?"))).to_be_visible()


def test_reload_back_and_a_copied_address_restore_the_screen(server, page):
    page.goto(server.at("library", path="many"))
    button(page, "Show more").click()
    page.get_by_role("link", name="125.png").click()
    expect(page).to_have_title("125.png · segassay")
    page.go_back()
    expect(page.get_by_role("link", name="125.png")).to_be_in_viewport()

    page.goto(server.at("explore", item="clip.mkv", segmenter="simple"))
    expect(page.get_by_text("8 frames")).to_be_visible()
    page.get_by_label("First frame").fill("-3")
    button(page, "Segment range").click()
    expect(page.get_by_text("There is no frame -3. The frames run from 0 to 7.")).to_be_visible()
    page.get_by_label("First frame").fill("2")
    page.get_by_label("Last frame").fill("4")
    page.get_by_label("Show saved frames").check()
    for name in ("Zoom in", *["Next frame"] * 3):
        button(page, name).click()
    expect(page.get_by_role("alert")).to_contain_text("no saved result")
    address = page.url
    assert "zoom=%5B1.5" in address
    page.goto("about:blank")
    page.goto(address)
    expect(page.get_by_label("Show saved frames")).to_be_checked()
    for label, value in {"First frame": "2", "Last frame": "4", "Frame": "3"}.items():
        expect(page.get_by_label(label, exact=True)).to_have_value(value)
    assert page.url == address

    button(page, "Segment range").click()
    expect(page.get_by_text(re.compile(r"frame 3 · \d regions? · saved"))).to_be_visible()
    page.get_by_label("Show saved frames").uncheck()
    button(page, "Play").click()
    expect(page.get_by_text(re.compile(r"frame 7 · \d regions?"))).to_be_visible()
    expect(button(page, "Play")).to_be_visible()


def test_the_frame_box_holds_the_number_in_the_frames_name(view, page, tmp_path):
    for number in (10, 20, 30):
        save(tmp_path / f"walk/{number}.png", PICTURE)
    page.goto(view(tmp_path / "walk", "--sequence").at("explore", item="walk", segmenter="kmeans", frame=20))
    expect(page.get_by_label("Frame", exact=True)).to_have_value("20")
    expect(page.get_by_text("frame 20 · 160 × 120")).to_be_visible()
    for key in ("i", "ArrowRight", "o", "Control+s"):
        page.keyboard.press(key)
    expect(page.get_by_label("Last frame")).to_have_value("30")
    expect(page.get_by_text("Saved walk")).to_be_visible()
    assert sorted(path.name for path in tmp_path.glob("segmented/walk/*.png")) == ["20.png", "30.png"]


def test_explore_shows_what_it_runs(server, page, top):
    page.goto(server.at("explore", item="a.png", segmenter="simple"))
    page.get_by_label("Annotator").select_option("Annotator 3")
    page.keyboard.press("Tab")
    page.get_by_role("link", name="Next").click()
    expect(page).to_have_title("b.png · segassay")
    expect(page.get_by_label("Annotator").locator(":checked")).to_have_text("Annotator 2")

    above, limit, word = (page.get_by_label(name, exact=True) for name in ("above", "limit", "word"))
    above.fill("")
    limit.fill("")
    expect(above).to_have_attribute("placeholder", "128")
    expect(limit).to_have_attribute("placeholder", "none")
    word.fill("typed")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved b.png")).to_be_visible()
    assert 'word = "typed"' in (top / "photos/segmented/b.toml").read_text()
    np.testing.assert_array_equal(Image.open(top / "photos/segmented/b.png"), THINGS == 2)

    expect(page.locator(".scores td").first).to_have_text(re.compile(r"\d"))
    word.fill("fail")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("last words")
    expect(page.get_by_text("Saved b.png")).to_be_hidden()
    expect(page.locator(".scores td").first).to_have_text("…")
    message, pane = (
        page.locator(each).bounding_box() for each in ("[data-state=failed] .message", "[data-state=failed]")
    )
    assert pane["y"] < message["y"] < message["y"] + message["height"] < pane["y"] + pane["height"]

    page.get_by_label("Segmenter").select_option("rsst")
    page.get_by_label("Level").fill("1")
    expect(page.get_by_text("1 region ·")).to_be_visible()
    page.get_by_label("regions", exact=True).fill("3")
    expect(page.get_by_text("3 regions ·")).to_be_visible()


def test_a_thin_line_stays_whole_when_its_picture_is_reduced(server, page):
    page.goto(server.at("annotate", item="many/line.png"))
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    brightest_in_each_column = """async (canvas) => {
        await new Promise(requestAnimationFrame);
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const columns = [];
        for (let at = 0; at < data.length / 4; at++) {
            if (data[4 * at + 3] === 255) columns[at % width] = Math.max(columns[at % width] ?? 0, data[4 * at]);
        }
        return columns.filter(() => true);
    }"""
    columns = page.get_by_role("img", name="Annotation").evaluate(brightest_in_each_column)
    assert len(columns) > 500
    assert min(columns) > 10


def test_strokes_whose_save_failed_survive_the_next_picture_and_a_reload(server, page, top):
    page.goto(server.at("annotate", item="e.png"))
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    page.get_by_role("img", name="Annotation").click(position={"x": 3, "y": 3})  # In the margin.
    expect(button(page, "Undo")).to_be_disabled()
    page.route("**/api/edits", lambda route: route.abort())
    draw(page, SHAPE, (40, 50), (60, 70), then="Not saved yet")
    page.keyboard.press("n")
    expect(page.get_by_label("Failed saves")).to_contain_text("truth/e.png is not saved")
    page.once("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(page.get_by_label("Failed saves")).to_contain_text("truth/e.png is not saved")
    page.unroute("**/api/edits")
    expect(page.get_by_label("Failed saves")).to_be_empty()
    page.keyboard.press("p")
    expect(page.get_by_text("Saved as truth/e.png")).to_be_visible()
    assert len(Pen(server, "e.png").strokes()) == 1

    save(top / "photos/truth/e.png", THINGS)
    page.reload()
    button(page, "Bring back my strokes").click()
    button(page, "Replace it").click()
    expect(page.get_by_text("Saved as truth/e.png")).to_be_visible()
    assert np.unique(Image.open(top / "photos/truth/e.png")).size == 1


def test_a_given_truth_is_corrected_only_once_it_has_loaded_and_its_history_stays(server, page, top):
    held, mask = [], top / "photos/truth/c.png"
    page.route("**/api/mask?*", lambda route: held.append(route))
    with page.expect_response("**/api/backdrop?*"):
        page.goto(server.at("annotate", item="c.png"))
    draw(page, SHAPE, (10, 10), (20, 10), then="Loading…")
    held[0].continue_()
    page.unroute("**/api/mask?*")
    expect(page.get_by_text("This is the given truth")).to_be_visible()
    assert not mask.exists()

    page.get_by_label("Start from it").uncheck()
    draw(page, SHAPE, (10, 10), (20, 10))
    filled = np.array(Image.open(mask))
    page.keyboard.press("Control+z")
    expect(page.get_by_text("This is the given truth")).to_be_visible()
    page.reload()
    button(page, "Redo").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    assert np.unique(filled).size == 1
    np.testing.assert_array_equal(Image.open(mask), filled)

    page.get_by_label("Save to").select_option("given/c.png")
    expect(page.get_by_text("given/c.png was there before")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(page).to_have_title("clip.mkv · segassay")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("given/d.png was there before")).to_be_visible()


def test_a_suggestion_can_be_rejected_for_good(server, page, top):
    Pen(server, "clip.mkv").draw(stroke("scribble", 1, (20, 20), (30, 20))).raise_for_status()
    page.goto(server.at("annotate", item="clip.mkv", frame=1))
    button(page, "Reject").click()
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    assert not (top / "photos/truth/clip/00001.png").exists()


def test_strokes_are_kept_while_the_filler_hangs_and_another_can_take_over(server, page):
    page.goto(server.at("annotate", item="f.png"))
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    page.get_by_label("Segmenter").select_option("sleeping_filler")
    for row in range(10, 80, 10):
        with page.expect_response("**/api/edits"):
            draw(page, SHAPE, (10, row), (20, row), then="Saving…")
    assert len(Pen(server, "f.png").strokes()) == 7
    expect(button(page, "Stop")).to_be_visible()
    page.get_by_label("Segmenter").select_option("bpt")
    expect(page.get_by_text("Saved as truth/f.png")).to_be_visible()


def test_strokes_drawn_after_the_server_has_ended_reach_the_next_one(view, page, tmp_path):
    first = view(save(tmp_path / "a.png", PICTURE))
    page.goto(first.at("annotate", item="a.png"))
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    first.close()
    draw(page, SHAPE, (10, 10), (20, 10), then="Not saved yet")
    port = re.search(r"--port (\d+)", page.get_by_role("alert").inner_text())[1]
    page.once("dialog", lambda dialog: dialog.accept())
    page.goto(view(tmp_path / "a.png", "--port", port).at("annotate", item="a.png"))
    expect(page.get_by_text("Saved as truth/a.png")).to_be_visible()
