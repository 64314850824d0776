"""Correcting a video's masks: new labels, the frames that are visited, and strokes that never reached a mask."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import segassay
from harness import save
from video_clips import lossless
from workbench_kit import Pen, draw, edit, stroke

SHAPE = (48, 64)


def squares(count):
    """A frame with this many squares on a black ground."""
    frame = np.zeros((*SHAPE, 3), np.uint8)
    for number in range(count):
        frame[4:10, 2 + 10 * number : 8 + 10 * number] = 255
    return frame


def labels_of(path):
    return set(np.unique(segassay.read_labels(path)).tolist())


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return tmp_path_factory.mktemp("top")


@pytest.fixture(scope="module")
def server(view, top):
    return view(top)


@pytest.fixture
def folder(top, tmp_path):
    """Frames 0, 2 and 4 are segmented. Each has more regions than the one before: 2, 4 and 6."""
    folder = top / tmp_path.name
    folder.mkdir()
    lossless(folder / "clip.mkv", [squares(count) for count in range(1, 7)])
    segment(folder)
    return folder


def segment(folder):
    segassay.segment_files(folder / "clip.mkv", "srm", folder / "segmented", frames="::2", jobs=1)


def mask(folder, frame):
    return folder / f"segmented/clip/{frame:05d}.png"


def pen_on(server, folder, frame):
    return Pen(server, f"{folder.name}/clip.mkv", frame=frame, prefer="/segmented")


def used(pen):
    return set(pen.server.get("used-labels", **pen.target).raise_for_status().json()["used"])


def open_frame(page, server, folder, frame):
    page.goto(server.at("annotate", item=f"{folder.name}/clip.mkv", frame=frame, prefer="/segmented"))


def paint(page):
    draw(page, SHAPE, (20, 40), (30, 40))


def test_a_new_label_is_in_no_frame_and_stays_on_the_pen(server, folder, page):
    assert labels_of(mask(folder, 0)) == {0, 1}
    assert labels_of(mask(folder, 4)) == set(range(6))
    open_frame(page, server, folder, 0)
    expect(page.get_by_text("00000.png was there before")).to_be_visible()
    page.get_by_role("button", name="Add a label").click()
    expect(page.get_by_role("button", name="Label 6", pressed=True)).to_be_visible()
    paint(page)
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("00002.png was there before")).to_be_visible()
    paint(page)
    assert [segassay.read_labels(mask(folder, frame))[40, 25] for frame in (0, 2, 4)] == [6, 6, 0]


def test_labels_that_a_correction_adds_or_can_bring_back_are_used(server, folder):
    first, second, third = (pen_on(server, folder, frame) for frame in (0, 2, 4))
    assert used(first) == set(range(6))
    third.draw(stroke("brush", 0, (0, 6), (63, 6), size=20), correcting=True, replace=True).raise_for_status()
    assert labels_of(mask(folder, 4)) == {0}
    second.send(edit("add", stroke=stroke("brush", 9, (5, 5)))).raise_for_status()
    save(mask(folder, 2), np.full(SHAPE, 77))
    assert used(first) == {*range(6), 9, 77}


def test_a_drawn_truth_has_labels_of_its_own(server, folder):
    save(folder / "truth/clip/00005.png", np.full(SHAPE, 4))
    assert used(Pen(server, f"{folder.name}/clip.mkv")) == {4}


def test_a_new_label_in_a_coloured_mask_gets_a_colour_that_no_frame_has(server, folder):
    for frame in (0, 1):
        save(folder / f"truth/clip/0000{frame}.png", squares(1) * [1, 0, 0])
    first, second = (Pen(server, f"{folder.name}/clip.mkv", frame=frame) for frame in (0, 1))
    second.draw(stroke("brush", 2, (25, 40)), correcting=True, replace=True).raise_for_status()
    for history in folder.glob(".strokes/clip/*.json"):  # Only the colour is left to tell.
        history.unlink()
    assert {0, 1, 2} <= used(first)
    new = min(set(range(9)) - used(first))
    first.draw(stroke("brush", new, (25, 40)), correcting=True, replace=True).raise_for_status()
    assert len({Image.open(path).getpixel((25, 40)) for path in folder.glob("truth/clip/*.png")}) == 2


def test_a_resumed_segmenter_does_not_take_a_label_that_was_added(server, folder):
    mask(folder, 4).unlink()
    pen_on(server, folder, 0).draw(stroke("brush", 4, (25, 40)), correcting=True, replace=True).raise_for_status()
    segment(folder)
    assert labels_of(mask(folder, 4)) == {0, 1, 2, 3, 5, 6}


def test_correcting_visits_only_the_frames_that_have_a_mask(server, folder, page):
    open_frame(page, server, folder, 1)
    box = page.get_by_label("Frame", exact=True)
    expect(page.get_by_text("00002.png was there before")).to_be_visible()
    for key, frame in [("ArrowRight", 4), ("ArrowRight", 4), ("ArrowLeft", 2), ("Home", 0), ("ArrowRight", 2)]:
        page.keyboard.press(key)
        expect(box).to_have_value(str(frame))
        expect(page.get_by_text(f"0000{frame}.png was there before")).to_be_visible()
    page.get_by_label("Save to").select_option("A new file in truth")
    expect(page.get_by_text("Scribble inside each region")).to_be_visible()
    page.get_by_role("button", name="Next frame").click()
    expect(box).to_have_value("3")


def test_the_frames_to_correct_under_truth_go_by_their_numbers(view, tmp_path):
    for number in (10, 20, 30):
        save(tmp_path / f"walk/{number}.png", squares(1))
    for number in (10, 30):
        save(tmp_path / f"out/walk/{number}.png", np.ones(SHAPE))
    server = view(tmp_path / "walk", "--sequence", "--truth", tmp_path / "out/walk")
    assert server.get("annotated", item="walk", prefer=".").json() == {"done": [10, 30], "preferred": True}
    assert server.get("annotated", item="walk", prefer="/segmented").json() == {"done": [], "preferred": False}


def test_the_page_asks_before_a_range_discards_masks(server, folder, page):
    page.goto(server.at("explore", item=f"{folder.name}/clip.mkv", segmenter="srm", first=0, last=1))
    page.get_by_role("button", name="Segment range").click()
    expect(page.get_by_role("dialog")).to_contain_text("00002.png, 00004.png")
    page.get_by_role("button", name="Keep them").click()
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    assert mask(folder, 4).exists()
    page.get_by_role("button", name="Segment range").click()
    page.get_by_role("button", name="Discard them").click()
    expect(page.get_by_text("Saved clip")).to_be_visible()
    assert not mask(folder, 4).exists()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "sequence.json"}


def test_a_longer_range_keeps_corrections_and_their_histories(server, folder):
    def segment_range(frames, **parameters):
        return server.post("save", item=f"{folder.name}/clip.mkv", segmenter="srm", frames=frames, **parameters)

    segassay.segment_files(folder / "clip.mkv", "srm", folder / "segmented", frames="1:3", jobs=1)
    original, added = mask(folder, 1).read_bytes(), stroke("brush", 4, (25, 40))
    for frame in (1, 2):
        pen_on(server, folder, frame).draw(added, correcting=True).raise_for_status()
    before = contents(folder / "segmented/clip")
    for frames, parameters in [("0:5", {}), ("1:2", {}), ("1:5", {"q": 8})]:
        refusal = segment_range(frames, parameters=parameters, replace=True).json()["error"]
        assert "clip/00001.png, clip/00002.png." in refusal
        assert contents(folder / "segmented/clip") == before

    assert segment_range("1:5", mpeg7=True).json().get("error") is None
    assert before.items() < contents(folder / "segmented/clip").items()
    assert labels_of(mask(folder, 4)) == {0, 1, 2, 3, 5, 6}
    assert not list(folder.glob(".unfinished*"))
    pen_on(server, folder, 1).undo(added).raise_for_status()
    assert mask(folder, 1).read_bytes() == original


def test_only_another_programs_change_to_a_segmenters_mask_is_asked_about(server, folder):
    line = stroke("brush", 9, (25, 40))
    first, second, third = (pen_on(server, folder, frame) for frame in (0, 2, 4))
    original = mask(folder, 0).read_bytes()
    first.draw(line, correcting=True).raise_for_status()
    assert (folder / "segmented/clip/.strokes/00000.png.before1.png").read_bytes() == original
    second.draw(line, correcting=True).raise_for_status()
    second.undo(line).raise_for_status()
    for frame, pen in ((0, first), (2, second), (4, third)):
        changed = save(mask(folder, frame), np.full(SHAPE, 7)).read_bytes()
        assert pen.draw(line, correcting=True).json()["error"] == f"Another program has changed {mask(folder, frame)}."
        assert mask(folder, frame).read_bytes() == changed


def test_one_question_serves_a_video_and_follows_the_user_to_the_next_frame(server, folder, page):
    first, second = (save(folder / f"truth/clip/0000{frame}.png", np.ones(SHAPE)) for frame in (0, 1))
    page.goto(server.at("annotate", item=f"{folder.name}/clip.mkv"))
    held = []
    page.route("**/api/mask", lambda route: held.append(route), times=1)
    for frame in (0, 1):
        expect(page.get_by_text(f"0000{frame}.png was there before")).to_be_visible()
        page.keyboard.press("e")
        draw(page, SHAPE, (20, 40), (30, 40), then=None)
        page.keyboard.press("ArrowRight")
    expect(page.get_by_label("Frame", exact=True)).to_have_value("2")
    held[0].continue_()
    expect(page.get_by_role("dialog")).to_contain_text("00000.png was there before. If you agree")
    page.get_by_role("button", name="Replace it").click()
    page.get_by_role("button", name="Previous frame").click()
    expect(page.get_by_text(f"Saved as {folder.name}/truth/clip/00001.png")).to_be_visible()
    assert labels_of(first) == labels_of(second) == {0, 1}

    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("00001.png was there before")).to_be_visible()
    page.get_by_role("button", name="Redo").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_showing_saved_frames_goes_to_the_nearest(server, folder, page):
    segassay.segment_files(folder / "clip.mkv", "srm", folder / "segmented", frames="2::3", jobs=1)
    page.goto(server.at("explore", item=f"{folder.name}/clip.mkv", segmenter="srm"))
    page.get_by_label("Show saved frames").check()
    expect(page.get_by_text("frame 2 · 4 regions · saved")).to_be_visible()
    page.get_by_role("button", name="Next frame").click()
    expect(page.get_by_text("frame 5 · 7 regions · saved")).to_be_visible()
    page.get_by_label("Show saved frames").uncheck()
    page.get_by_role("button", name="Previous frame").click()
    expect(page.get_by_label("Frame", exact=True)).to_have_value("4")
    page.goto(server.at("explore", item=f"{folder.name}/clip.mkv", segmenter="srm", frame=3, saved="true"))
    expect(page.get_by_text("frame 2 · 4 regions · saved")).to_be_visible()


def test_an_export_names_masks_that_lack_their_strokes_and_the_page_asks_again(server, folder, page, caplog):
    save(mask(folder, 2), np.zeros(SHAPE))
    assert pen_on(server, folder, 2).draw(stroke("brush", 1, (25, 40)), correcting=True).status_code == 409
    save(folder / "truth/clip/00001.png", np.ones(SHAPE))
    assert Pen(server, f"{folder.name}/clip.mkv", frame=1).draw(stroke("brush", 2, (5, 5))).status_code == 409

    def warning(location):
        caplog.clear()
        segassay.export(folder / location, folder / "clip.xml")
        return "".join(message for message in caplog.messages if "strokes" in message)

    for location in ("segmented", "segmented/clip", "segmented/clip/00002.png"):
        assert f"drawn on {mask(folder, 2)} but" in warning(location)
    assert "00001.png" in warning("truth/clip")
    assert not warning("segmented/clip/00000.png")

    open_frame(page, server, folder, 2)
    expect(page.get_by_role("dialog")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Replace it").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    assert not warning("segmented/clip")
