"""Strokes, masks and their histories, asked over HTTP."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import segassay
from harness import plugin, save, write
from video_clips import lossless
from workbench_kit import Pen, edit, stroke, three_things

PLUGINS = """
    @segmenter
    def faulty(image, scribbles):
        raise ValueError("no luck")

    @segmenter
    def waiter(image, scribbles, *, file: Path):
        file.touch()
        while file.exists():
            time.sleep(0.01)
        return scribbles

    @segmenter
    def meddler(image, scribbles, *, file: Path):
        file.write_bytes(b"somebody's work")
        return scribbles
    """
PICTURE, THINGS = three_things()
GROUND, DISC, BLOCK = [(5, 100), (5, 10), (150, 15)], [(40, 50), (60, 70)], [(120, 60), (140, 100)]
FIRST, SECOND = stroke("scribble", 1, *DISC), stroke("scribble", 2, *GROUND)


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return tmp_path_factory.mktemp("top")


@pytest.fixture(scope="module")
def server(view, top):
    return view(top, "--plugin", plugin(top / "mine.py", PLUGINS))


@pytest.fixture
def folder(top, tmp_path):
    """A folder of the test's own, with the pictures a and b."""
    for name in "ab":
        save(top / tmp_path.name / f"{name}.png", PICTURE)
    return top / tmp_path.name


@pytest.fixture
def pen(server, folder):
    return Pen(server, f"{folder.name}/a.png")


def run_campaign(folder, metric="dice", **predictions):
    for name, labels in predictions.items():
        save(folder / f"guess/{name}.png", labels)
    text = f"""
        metrics = ["{metric}"]
        [dataset]
        name = "folder"
        images = "{{name}}.png"
        truth = "truth"
        [methods.guess]
        predictions = "guess"
        """
    return segassay.run(write(folder / "campaign.toml", text), folder / "results", jobs=1, report=False)["guess"]


def test_strokes_outlast_a_failing_plugin(pen):
    assert "no luck" in pen.draw(FIRST, segmenter="faulty").json()["error"]
    assert pen.strokes() == [FIRST]


def test_a_truth_in_another_format_is_not_drawn_afresh(pen, folder):
    save(folder / "truth/a.tif", THINGS)
    assert "a.tif can only be corrected" in pen.draw(FIRST).json()["error"]


def test_no_tab_locks_another_out_or_wipes_its_strokes(pen):
    again = edit("add", stroke=FIRST)
    pen.send(edit("begin", settings={}), again)
    pen.make_mask().raise_for_status()  # A tab that only looks finishes the save.
    pen.send(edit("begin", settings={"correcting": True}), edit("add", stroke=SECOND))  # It was opened before.
    pen.send(again).raise_for_status()  # Its answer was lost.
    assert pen.strokes() == [FIRST, SECOND]
    pen.undo(FIRST).raise_for_status()
    drawing = pen.look()["stored"]["drawing"]
    assert (drawing["strokes"], drawing["undone"], drawing["correcting"]) == ([SECOND], [FIRST], False)


def test_a_mask_that_was_put_back_by_hand_is_asked_about_again(pen, folder):
    before = save(folder / "truth/a.png", THINGS).read_bytes()
    assert [pen.draw(FIRST).status_code, pen.make_mask(replace=True).status_code] == [409, 200]
    (folder / "truth/a.png").write_bytes(before)
    assert pen.look()["outdated"]
    assert pen.draw(SECOND).status_code == 409


def test_a_drawing_that_is_set_aside_stays_on_file(pen, folder):
    pen.draw(FIRST).raise_for_status()
    save(folder / "truth/a.png", THINGS)
    pen.send(edit("restart", revision=pen.look()["stored"]["revision"]))
    assert pen.strokes() == []
    assert json.loads((folder / ".strokes/a.json").read_text())["earlier"][0]["strokes"] == [FIRST]


def test_a_mask_that_appears_while_the_segmenter_runs_is_kept(pen, folder):
    mask = folder / "truth/a.png"
    pen.draw(FIRST).raise_for_status()
    assert pen.draw(segmenter="meddler", parameters={"file": str(mask)}).status_code == 409
    assert pen.make_mask().status_code == 409
    assert mask.read_bytes() == b"somebody's work"


def test_strokes_drawn_while_the_segmenter_runs_are_on_file_at_once(pen, folder):
    sign = folder / "waiting"
    with ThreadPoolExecutor() as pool:
        first = pool.submit(pen.draw, FIRST, segmenter="waiter", parameters={"file": str(sign)})
        while not sign.exists() and not first.done():
            time.sleep(0.01)
        pen.send(edit("add", stroke=SECOND))
        meanwhile = json.loads((folder / ".strokes/a.json").read_text())
        sign.unlink()
        first.result().raise_for_status()
    assert meanwhile["drawing"]["strokes"] == [FIRST, SECOND]
    assert pen.look()["stored"]["pending"]


@pytest.mark.parametrize(
    "strokes",
    [[stroke("scribble", 1, (-20, -20))], [FIRST, stroke("eraser", 1, *DISC, size=9)], [stroke("eraser", 1, (5, 5))]],
    ids=["in the margin", "erased", "only an eraser"],
)
def test_strokes_that_leave_no_mark_leave_no_truth(pen, folder, strokes):
    for each in strokes:
        pen.draw(each).raise_for_status()
    assert not list(folder.glob("truth/*"))


@pytest.mark.parametrize(("label", "segmenter"), [(1, "bpt"), (7, "grabcut")])
def test_none_marks_the_background(pen, folder, label, segmenter):
    around = [stroke("scribble", 0, *GROUND), stroke("scribble", 0, *BLOCK)]
    pen.draw(stroke("scribble", label, *DISC), *around, segmenter=segmenter).raise_for_status()
    assert (np.array(Image.open(folder / "truth/a.png")) == (THINGS == 2) * label).mean() > 0.99


@pytest.mark.parametrize("backgrounds", [(0, 0), (2, 2), (0, 2)])
def test_an_object_scores_as_an_object_however_its_background_was_marked(server, folder, backgrounds):
    for name, label in zip("ab", backgrounds, strict=True):
        around = [stroke("scribble", label, *GROUND), stroke("scribble", label, *BLOCK)]
        Pen(server, f"{folder.name}/{name}.png").draw(FIRST, *around).raise_for_status()
    assert run_campaign(folder, a=(THINGS == 2) * 255, b=(THINGS == 2) * 255)["dice"] > 0.98


def test_a_folder_runs_with_any_number_of_labels_and_with_the_meaning_that_was_chosen(pen, server, folder):
    pen.draw(stroke("scribble", 1, *GROUND), stroke("scribble", 1, *BLOCK), stroke("scribble", 2, *DISC))
    pixels = segassay.read_labels(folder / "truth/a.png")
    other = Pen(server, f"{folder.name}/b.png")
    other.draw(*(stroke("scribble", label, *points) for label, points in enumerate([GROUND, DISC, BLOCK], 1)))
    scores = run_campaign(folder, a=1 + (THINGS == 2), b=THINGS)
    assert segassay.read_segmentation(folder / "truth/a.png").task == "semantic"
    assert scores["dice"] > 0.98

    server.post("meaning", **pen.target, task="instance").raise_for_status()
    other.draw(stroke("brush", 300, (0, 119), size=1)).raise_for_status()
    assert [segassay.read_segmentation(path).task for path in folder.glob("truth/*.png")] == ["instance"] * 2
    np.testing.assert_array_equal(segassay.read_labels(folder / "truth/a.png"), pixels)
    assert not pen.look()["outdated"]


def test_a_guess_does_not_decide_how_other_masks_are_scored(pen, folder):
    before = save(folder / "truth/b.png", THINGS).read_bytes()
    pen.draw(FIRST, stroke("scribble", 0, *GROUND)).raise_for_status()
    assert segassay.read_segmentation(folder / "truth/a.png").task is None
    assert (folder / "truth/b.png").read_bytes() == before


def test_a_mask_has_one_history_however_it_is_opened(pen, server, view, folder):
    pen.draw(FIRST, SECOND).raise_for_status()
    Pen(server, f"{folder.name}/b.png").draw(FIRST, SECOND).raise_for_status()
    run_campaign(folder, a=THINGS == 2, b=THINGS == 2)
    paint, results = stroke("brush", 1, (0, 119)), view(folder / "results")
    from_campaign = Pen(results, "a", campaign="", mask=str(folder / "truth/a.png"))
    assert from_campaign.strokes() == [FIRST, SECOND]
    from_campaign.draw(paint).raise_for_status()
    assert pen.strokes() == [FIRST, SECOND, paint]
    assert not pen.look()["outdated"]

    prediction = str(folder / "guess/a.png")
    Pen(results, "a", campaign="", mask=prediction).draw(paint, correcting=True, replace=True).raise_for_status()
    assert Pen(server, "a", campaign=f"{folder.name}/results", mask=prediction).strokes() == [paint]
    assert list(run_campaign(folder).per_item) == ["a", "b"]  # The backup is not taken for a mask.


def test_each_annotator_is_corrected_in_their_own_file_and_no_other_file_can_be_named(server, folder):
    ann, bob = (save(folder / f"truth/a/{name}", THINGS) for name in ("ann.png", "bob.tif"))
    item, paint = f"{folder.name}/a.png", stroke("brush", 9, (2, 3), size=1)
    assert Pen(server, item, prefer="bob").look()["chosen"] == str(bob)
    pen = Pen(server, item, mask=str(bob))
    assert pen.draw(paint, correcting=True).status_code == 409
    pen.make_mask(replace=True).raise_for_status()
    assert [segassay.read_labels(path)[3, 2] for path in (ann, bob)] == [1, 9]
    assert "no such mask" in Pen(server, item, mask=str(folder / "b.png")).make_mask(replace=True).json()["error"]


def test_two_pictures_never_share_a_mask(pen, server, folder):
    pen.draw(FIRST).raise_for_status()
    save(folder / "a.bmp", PICTURE)
    assert "would share" in Pen(server, f"{folder.name}/a.bmp").send(edit("add", stroke=FIRST)).json()["error"]


def test_histories_of_version_1_open_whole_and_make_the_same_masks(server, top):
    shutil.copytree(Path(__file__).parents[1] / "released/0.2.0/annotated", top, dirs_exist_ok=True)
    folder = top / "old"
    for name, mask in {"a.png": "truth/a.png", "b.png": "truth/b.tif"}.items():
        pen, before = Pen(server, f"old/{name}"), segassay.read_labels(folder / mask)
        assert not pen.look()["outdated"]
        assert pen.strokes()
        pen.make_mask().raise_for_status()
        np.testing.assert_array_equal(segassay.read_labels(folder / mask), before)


def test_labels_follow_an_object_to_the_next_frame(server, folder):
    random = np.random.default_rng(1)
    ground, thing = (np.kron(random.integers(0, 60, (16, 24, 3)), np.ones((4, 4, 1), int)) for _ in range(2))
    frames = [ground.astype(np.uint8) for _ in range(2)]
    for frame, left in zip(frames, (20, 24), strict=True):
        frame[16:48, left : left + 32] = thing[:32, :32] + 180
    lossless(folder / "clip.mkv", frames)
    first, second = (Pen(server, f"{folder.name}/clip.mkv", frame=frame) for frame in (0, 1))
    first.draw(stroke("scribble", 0, (5, 5), (90, 5)), stroke("scribble", 1, (34, 32), (38, 32))).raise_for_status()
    carried = second.look()["suggestion"]["strokes"]
    np.testing.assert_allclose(carried[1]["points"], [(38, 32), (42, 32)], atol=1)
    second.draw(*carried).raise_for_status()
    np.testing.assert_array_equal(Image.open(folder / "truth/clip/00001.png"), frames[1][..., 0] > 128)


def test_a_segmented_frame_is_corrected_in_its_own_file_and_exported(server, folder):
    video = folder / "clip.mkv"
    lossless(video, [PICTURE.astype(np.uint8)] * 2)
    segassay.segment_files(video, "srm", folder / "segmented", jobs=1)
    masks = [folder / f"segmented/clip/0000{frame}.png" for frame in (0, 1)]
    before = [segassay.read_labels(mask) for mask in masks]
    item = f"{folder.name}/clip.mkv"
    assert Pen(server, item, frame=1).look()["chosen"] is None
    assert Pen(server, item, frame=1, prefer="/segmented").look()["chosen"] == str(masks[1])

    pen = Pen(server, item, frame=1, mask=str(masks[1]))
    pen.draw(stroke("relabel", 99, (50, 60)), correcting=True, replace=True).raise_for_status()
    assert Pen(server, item, frame=0, mask=str(masks[1])).send().status_code == 400

    segassay.export(folder / "segmented/clip", folder / "clip.xml")
    assert ">99<" in (folder / "clip.xml").read_text()
    np.testing.assert_array_equal(segassay.read_labels(masks[0]), before[0])
    np.testing.assert_array_equal(segassay.read_labels(masks[1]), np.where(THINGS == 2, 99, before[1]))


def test_a_frame_under_truth_can_be_corrected_in_its_own_file(view, tmp_path):
    lossless(tmp_path / "clip.mkv", [PICTURE.astype(np.uint8)] * 2)
    for frame in (0, 1):
        save(tmp_path / f"out/clip/0000{frame}.png", THINGS.astype(np.uint8))
    server = view(tmp_path / "clip.mkv", "--truth", tmp_path / "out/clip")
    pen = Pen(server, "clip.mkv", frame=1, prefer=".")
    pen.draw(stroke("relabel", 7, (50, 60)), correcting=True, replace=True).raise_for_status()
    corrected = segassay.read_labels(tmp_path / "out/clip/00001.png")
    np.testing.assert_array_equal(corrected, np.where(THINGS == 2, 7, THINGS))


def test_a_read_only_truth_can_be_corrected_again_after_an_undo(view, tmp_path):
    save(tmp_path / "images/a.png", PICTURE)
    save(tmp_path / "given/a.png", THINGS).chmod(0o444)
    pen = Pen(view(tmp_path / "images", "--truth", tmp_path / "given"), "a.png")
    relabel = stroke("relabel", 7, (50, 60))
    pen.draw(relabel, correcting=True).raise_for_status()
    pen.undo(relabel).raise_for_status()
    pen.draw(relabel, correcting=True).raise_for_status()
    corrected = segassay.read_labels(tmp_path / "images/truth/a.png")
    np.testing.assert_array_equal(corrected, np.where(THINGS == 2, 7, THINGS))
