"""Whole jobs, done in a browser as a user does them."""

import shlex
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import segassay
from harness import cli, cli_json, plugin, save
from mpeg7_documents import find, valid
from video_clips import lossless, panning
from workbench_kit import draw, on_screen, three_things

WINDOWS = sys.platform == "win32"
MARKUP_NAME = "a&amp;b.png" if WINDOWS else "<img src=x onerror=alert(1)>.png"  # Windows allows no < in a name.


def test_tune_srm_on_a_berkeley_image_and_reproduce_it_by_command(view, page, data, tmp_path):
    photograph = shutil.copy(data / "bsds500/five-images/images/3063.jpg", tmp_path)
    truth = data / "bsds500/five-images/groundTruth/3063.mat"
    page.goto(view(photograph, "--truth", truth).url)
    expect(page.get_by_role("table", name="Scores")).to_be_visible()
    page.get_by_label("q", exact=True).fill("12")
    labels = segassay.segment(photograph, "srm", q=12)
    expect(page.get_by_text(f"{len(np.unique(labels))} regions")).to_be_visible()

    annotators = list(segassay.read_labels(truth))
    expected = [segassay.score(labels, each, ["covering"])["covering"] for each in [annotators, *annotators]]
    column = page.locator("thead th").all_text_contents().index("covering ↑")
    expect(page.locator(f"td:nth-of-type({column})")).to_have_text([f"{value:.4f}" for value in expected])

    page.mouse.move(*on_screen(page.get_by_role("img", name="Segmentation"), labels.shape, 20, 20))
    region = labels == labels[20, 20]
    iou = max((region & (annotators[0] == k)).sum() / (region | (annotators[0] == k)).sum() for k in range(1, 50))
    expect(page.locator(".readout")).to_contain_text(f"region {labels[20, 20]} · {region.sum():,} pixels")
    expect(page.locator(".readout")).to_contain_text(f"IoU {iou:.3f}")

    page.reload()
    expect(page.get_by_label("q", exact=True)).to_have_value("12")
    page.keyboard.press("Control+s")
    command = shlex.split(page.locator("code.command").inner_text())
    cli(*command[1:-1], tmp_path / "again")
    assert (tmp_path / "again/3063.png").read_bytes() == (tmp_path / "segmented/3063.png").read_bytes()
    np.testing.assert_array_equal(Image.open(tmp_path / "again/3063.png"), labels)


def test_segment_a_range_of_a_video_and_export_valid_mpeg7(view, page, data, tmp_path):
    frames = panning(12) + panning(12, seed=5)
    page.goto(view(lossless(tmp_path / "clip.mkv", frames)).url)
    expect(page.get_by_text("24 frames, 2 shots")).to_be_visible()
    for key in [*["ArrowRight"] * 9, "i", *["ArrowRight"] * 6, "ArrowLeft", "o"]:
        page.keyboard.press(key)
    expect(page.get_by_text("frame 14 · 64 × 48")).to_be_visible()
    expect(page.get_by_text("No truth to score")).to_be_visible()  # After this, the layout stands still.
    past_the_centre = """async (canvas) => {
        await new Promise(requestAnimationFrame);
        return [...canvas.getContext("2d").getImageData(canvas.width / 2 + 3, canvas.height / 2 + 3, 1, 1).data];
    }"""
    assert page.get_by_role("img", name="Source").evaluate(past_the_centre)[:3] == frames[14][24, 32].tolist()

    page.get_by_label("Also as MPEG-7").check()
    page.get_by_role("button", name="Segment range").click()
    expect(page.get_by_role("status", name="Saved")).to_contain_text("clip.xml")
    assert sorted(int(path.stem) for path in (tmp_path / "segmented/clip").glob("*.png")) == list(range(9, 15))
    document = valid(tmp_path / "segmented/clip.xml", data)
    assert len(find(document, "//m:VideoSegment")) == 2
    page.get_by_label("Show saved frames").check()
    expect(page.get_by_text("regions · saved")).to_be_visible()


def test_annotate_three_labels_through_a_killed_server_and_score_them(view, page, tmp_path):
    image, labels = three_things()
    folder = save(tmp_path / "photos/things.png", image).parent
    save(tmp_path / "exact/things.png", labels)
    server = view(folder)
    page.goto(server.url)
    page.get_by_role("link", name="things.png").click()
    page.get_by_role("link", name="Annotate").click()
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    for label, points in enumerate([[(10, 10), (150, 15)], [(40, 50), (60, 70)], [(120, 60), (140, 100)]], 1):
        page.keyboard.press(str(label))
        draw(page, labels.shape, *points)
    mask = folder / "truth/things.png"
    filled = np.array(Image.open(mask))
    page.keyboard.press("b")
    draw(page, labels.shape, (20, 108), (30, 108))
    assert np.array(Image.open(mask))[108, 25] == 3

    server.process.kill()
    page.goto(view(folder).at("annotate", item="things.png"))
    expect(page.get_by_text("Saved as")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(page.get_by_text("Saved as")).to_be_visible()
    np.testing.assert_array_equal(Image.open(mask), filled)
    expect(page.get_by_role("button", name="Redo")).to_be_enabled()

    scores = cli_json("score", folder / "truth", tmp_path / "exact", "--task", "semantic", "-m", "miou")
    assert scores["summary"]["miou"] > 0.98
    campaign = tmp_path / "campaign.toml"
    dataset = "[dataset]\nname = 'folder'\nimages = 'photos'\ntruth = 'photos/truth'\n"
    campaign.write_text(f"metrics = ['rand']\n{dataset}[methods.exact]\npredictions = 'exact'\n")
    assert segassay.run(campaign, tmp_path / "results", jobs=1)["exact"]["rand"] > 0.98


@pytest.fixture(scope="module")
def studio(view, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    for name in ("old.png", "keys.png", MARKUP_NAME):
        save(folder / name, three_things()[0])
    save(folder / "truth/old.png", np.full((120, 160), 7))
    lossless(folder / "clip.mkv", panning(40))
    code = """
        PAUSES = [0.1] * 3

        @segmenter
        def moody(image, *, mood: str = "fine"):
            "<b>Bold</b> claims."
            if mood == "crash":
                os.abort()
            if mood == "hang":
                Path(__file__).with_name("hanging").touch()
                time.sleep(1000)
            if mood == "slow":
                time.sleep(PAUSES.pop() if PAUSES else 3)
            return image[..., 0] > 128
        """
    return folder, view(folder, "--plugin", plugin(folder / "moody.py", code))


def test_a_mask_that_was_there_is_corrected_only_after_asking_and_undo_brings_it_back(studio, page):
    folder, server = studio
    mask = folder / "truth/old.png"
    before = mask.read_bytes()
    page.goto(server.at("annotate", item="old.png"))
    expect(page.get_by_role("button", name="Label 7")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("1")
    for answer, outcome in (("Keep it", "You will be asked"), ("Replace it", "Saved as")):
        expect(page.get_by_text("You will be asked")).to_be_visible()
        page.get_by_role("img", name="Annotation").click()
        expect(page.get_by_role("dialog")).to_be_visible()
        expect(page.get_by_text("Try again")).to_be_hidden()
        assert mask.read_bytes() == before
        page.get_by_role("button", name=answer).click()
        expect(page.get_by_text(outcome)).to_be_visible()
    assert (folder / ".strokes/old.before1.png").read_bytes() == before

    page.reload()
    expect(page.get_by_text("Saved as")).to_be_visible()
    page.keyboard.press("e")
    draw(page, (120, 160), (20, 20), (30, 20))
    labels = np.array(Image.open(mask))
    assert [labels[60, 80], labels[20, 25], np.median(labels)] == [1, 0, 7]
    for _ in range(2):
        page.keyboard.press("Control+z")
    expect(page.get_by_text("a copy is kept")).to_be_visible()
    assert mask.read_bytes() == before

    page.get_by_label("Start from it").uncheck()
    page.keyboard.press("1")
    page.get_by_role("img", name="Annotation").click()
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    assert (np.array(Image.open(mask)) == 1).all()


def test_labels_carried_to_a_frame_are_saved_only_once_accepted(studio, page):
    folder, server = studio
    page.goto(server.at("annotate", item="clip.mkv"))
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    draw(page, (48, 64), (20, 20), (30, 20))
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("button", name="Accept")).to_be_visible()
    assert server.get("annotated", item="clip.mkv").json()["done"] == [0]
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved as truth/clip/00001.png")).to_be_visible()
    assert server.get("annotated", item="clip.mkv").json()["done"] == [0, 1]

    written = (folder / "truth/clip/00000.png").stat().st_ino
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("Saved as truth/clip/00000.png")).to_be_visible()
    assert (folder / "truth/clip/00000.png").stat().st_ino == written


def test_drawing_by_keyboard(studio, page):
    folder, server = studio
    page.goto(server.at("annotate", item="keys.png"))
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    page.get_by_role("img", name="Annotation").focus()
    for key in ("5", "Enter", "Shift+ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Saved as")).to_be_visible()
    assert (np.array(Image.open(folder / "truth/keys.png")) == 5).all()


def test_the_page_outlives_a_crash_and_a_hang_and_shows_names_as_text(studio, page):
    page.goto(studio[1].url)
    page.get_by_role("link", name=MARKUP_NAME).click()
    page.get_by_label("Segmenter").select_option("moody")
    expect(page.get_by_text("<b>Bold</b> claims.")).to_be_visible()

    def set_mood(mood):
        page.get_by_label("mood").fill(mood)
        page.keyboard.press("Enter")

    set_mood("crash")
    expect(page.get_by_role("alert")).to_contain_text("Its process" if WINDOWS else "crashed with signal 6")
    set_mood("hang")
    while not (studio[0] / "hanging").exists():
        expect(page.get_by_text("Running moody")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("Stopped")
    set_mood("fine")
    expect(page.get_by_text("2 regions")).to_be_visible()


def test_from_the_ranking_to_the_worst_item_and_its_correction(view, page, tmp_path):
    truth = np.tile(np.arange(20) < 10, (10, 1))
    for name, width in {"good": 9, "worst": 2, "fair": 6}.items():
        save(tmp_path / f"images/{name}.png", truth * 200)
        save(tmp_path / f"truth/thin/{name}.png", truth)  # Its folder has the name of a prediction's.
        save(tmp_path / f"thin/{name}.png", np.tile(np.arange(20) < width, (10, 1)))
        save(tmp_path / f"wide/{name}.png", np.tile(np.arange(20) < 20 - width, (10, 1)))
    methods = "".join(f"[methods.{name}]\npredictions = '{name}'\n" for name in ("thin", "wide"))
    dataset = "[dataset]\nname = 'folder'\nimages = 'images'\ntruth = 'truth/thin'\n"
    (tmp_path / "campaign.toml").write_text(f"metrics = ['jaccard']\n{dataset}{methods}")
    segassay.run(tmp_path / "campaign.toml", tmp_path / "results", jobs=1)
    server = view(tmp_path / "results")
    page.goto(server.url)
    page.get_by_role("link", name=f"{(0.9 + 0.2 + 0.6) / 3:.4f}").click()
    expect(page.locator("tbody th")).to_have_text(["worst", "fair", "good"])
    page.get_by_role("link", name="worst").click()
    page.reload()
    expect(page.locator("[data-state=ready] figcaption")).to_have_text(
        ["TruthCorrect", "thinjaccard 0.2000Correct", f"widejaccard {10 / 18:.4f}Correct"]
    )

    page.go_back()
    expect(page.get_by_text("Click a point")).to_be_visible()
    plot = page.get_by_role("img", name="Scatter plot")
    topmost = """async (canvas) => {
        await new Promise(requestAnimationFrame);
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const at = data.findIndex((red, i) => i % 4 === 0 && data[i + 2] - red > 120 && data[i + 3] > 200) / 4;
        return { x: at % width, y: Math.floor(at / width) };
    }"""
    plot.click(position=plot.evaluate(topmost))
    expect(page).to_have_title("good · segassay")
    page.get_by_role("link", name="Correct").nth(1).click()
    expect(page.get_by_text("You will be asked")).to_be_visible()
    canvas = page.get_by_role("img", name="Annotation")
    for key in "r3t":
        page.keyboard.press(key)
    page.mouse.click(*on_screen(canvas, truth.shape, 15, 5))
    expect(page.get_by_role("button", name="Label 0")).to_have_attribute("aria-pressed", "true")
    page.mouse.click(*on_screen(canvas, truth.shape, 2, 5))
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_text(f"Saved as {tmp_path.name}/thin/good.png")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("has changed since it was scored")).to_be_visible()
    assert segassay.score(tmp_path / "thin/good.png", tmp_path / "truth/thin/good.png", ["jaccard"])["jaccard"] == 0
    assert server.get("campaign/panel", item=tmp_path / "images/good.png").status_code == 400
    assert server.get("picture", item="../images/good.png").status_code == 403
