"""The ranking, the classes and one item of a campaign, in a project that was renamed after its runs."""

import io
import re

import nibabel
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import campaigns
from harness import plugin, save
from segassay import views

LONG = [f"a_network_with_{'very_' * 12}many_layers_fold{fold}_{'final_' * 6}checkpoint" for fold in (1, 2)]


def bar(width):
    return np.tile(np.arange(16) < width, (12, 1)).astype(np.uint8)


def organs(folder):
    """Four thick sagittal slices. The liver is cut short in slice 1, and the kidney lost in slice 3 of case b."""
    truth = np.zeros((4, 20, 30), np.uint8)
    truth[:, 2:12, 2:20], truth[2:, 14:18, 22:26] = 1, 2
    for case in "ab":
        guess = truth.copy()
        guess[1, 2:4], guess[3, 14:18] = 0, 0 if case == "b" else guess[3, 14:18]
        for name, voxels in {"truth": truth, "net": guess, "scans": 40 + 100 * truth}.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            nibabel.save(nibabel.Nifti1Image(voxels, np.diag([5, 1, 1, 1])), folder / name / f"{case}.nii.gz")
    dataset = "[dataset]\nname = 'folder'\ntruth = 'truth'\nimages = 'scans'\n"
    text = f"metrics = ['dice']\nclasses = '1=liver,2=kidney'\n{dataset}[methods.net]\npredictions = 'net'\n"
    campaigns.run(folder, text + "[leaderboard]\nscheme = 'median'\n", report=False)


def annotated(folder):
    """The first method is the more precise, and the second has the better recall. There are two annotators."""
    item = "an_item_" * 20
    for name, width in {"truth/{0}/1": 8, "truth/{0}/2": 10, f"{LONG[0]}/{{0}}": 7, f"{LONG[1]}/{{0}}": 16}.items():
        save(folder / f"{name.format(item)}.png", bar(width))
    methods = "".join(f"[methods.{name}]\npredictions = '{name}'\n" for name in LONG)
    dataset = "[dataset]\nname = 'folder'\ntruth = 'truth/{name}/*.png'\n"
    campaigns.run(folder, f"metrics = ['dice', 'recall']\nrank_by = 'recall'\n{dataset}{methods}", report=False)


def video(folder):
    """The guess is worst in the last frame, which DAVIS does not score, and then in frame 20."""
    for number, width in {0: 8, 10: 7, 20: 4, 30: 6, 40: 0}.items():
        save(folder / f"truth/walk/{number:05}.png", bar(8))
        save(folder / f"net/walk/{number:05}.png", bar(width).repeat(2, 0).repeat(2, 1))
        save(folder / f"frames/walk/{number:05}.png", 200 * bar(8))
    dataset = "[dataset]\nname = 'folder'\ntruth = 'truth'\nvideos = 'frames'\n"
    campaigns.run(folder, f"resize = true\n{dataset}[methods.net]\npredictions = 'net'\n", report=False)


@pytest.fixture(scope="module")
def server(view, tmp_path_factory):
    old = tmp_path_factory.mktemp("campaigns") / "old"
    for make in (organs, annotated, video):
        make(old / make.__name__)
    for make in (campaigns.coco, campaigns.cityscapes):
        make(old / make.__name__, report=False)
    return view(old.rename(old.with_name("new")))


def picture(response):
    assert response.status_code == 200, response.text
    return np.array(Image.open(io.BytesIO(response.content)))


def test_from_a_class_to_its_worst_slice_along_each_axis(server, page):
    page.goto(server.at("ranking", path="organs/results"))
    team = page.locator("table.leaderboard").get_by_role("cell", name="net")
    page.set_viewport_size({"width": 320, "height": 768})  # The criteria must not squeeze the name to one letter.
    assert team.bounding_box()["width"] > 150
    page.set_viewport_size({"width": 1366, "height": 768})
    kidney = page.locator("table.classes tr", has_text="kidney")
    kidney.get_by_role("link", name=f"{(1 + 2 / 3) / 2:.4f}").click()
    expect(page.get_by_role("heading", name="net: dice of kidney")).to_be_visible()
    expect(page.locator("tbody th")).to_have_text(["b", "a"])
    page.get_by_role("link", name="b", exact=True).click()
    captions = page.locator("[data-state=ready] figcaption")
    expect(captions).to_have_text(["Truthslice 3", "netdice 0.6667 · slice 3: 0.0000"])
    expect(page.get_by_label("Axis").locator("option:checked")).to_have_text("sagittal")

    page.get_by_label("Class").select_option(label=f"liver: {2 * 684 / (720 + 684):.4f}")
    expect(captions.first).to_have_text("Truthslice 1")
    page.get_by_label("Axis").select_option(label="coronal")
    expect(captions.first).to_have_text("Truthslice 2")
    page.reload()
    expect(captions.last).to_contain_text(f"slice 2: {2 * 3 / 7:.4f}")
    expect(page.get_by_text("has changed")).to_have_count(0)

    place = {"path": "organs/results", "item": "b", "view": "image"}
    scan = picture(server.get("campaign/panel", **place, axis=1, frame=2))
    assert scan.shape == (30, 20, 3) and scan[20, 10, 0] > scan[2, 10, 0]


def test_cityscapes_shows_its_truth_a_legend_and_the_class_under_the_pointer(server, page):
    page.goto(server.at("comparison", path="cityscapes/results", method="net", metric="miou", item="ulm_0"))
    expect(page.locator("[data-state=ready]")).to_have_count(2)
    expect(page.locator(".legend > span")).to_have_text(["road", "car", "void"])
    canvas = page.get_by_role("img", name="net")
    box = canvas.bounding_box()
    canvas.hover(position={"x": box["width"] * 7 / 12, "y": box["height"] / 2})
    expect(page.locator(".readout")).to_have_text("truth: car · prediction: road · counts as: wrong class")


def test_coco_shows_every_view(server):
    place = {"path": "coco/results", "item": "found", "metric": "coco_ap"}
    assert [each["name"] for each in server.get("campaign/item", **place).json()["classes"]] == ["cat", "dog"]
    for view in ("boundaries", "mean", "labels", "overlay", "errors"):
        for pane in ({}, {"method": "net"}):
            shown = picture(server.get("campaign/panel", **place, **pane, view=view))
            assert shown.shape == (6, 12, 3)
    assert [tuple(shown[2, x]) for x in (1, 7)] == [views.CLASS_LEGEND["right"], views.BLUE]


def test_the_ranking_follows_rank_by_and_long_names_hide_no_score(server, page):
    page.goto(server.at("ranking", path="annotated/results"))
    expect(page.locator(".ranking tbody th")).to_have_text(LONG[::-1])
    expect(page.locator("thead [aria-pressed=true]")).to_have_text("recall ↑")
    cells = page.locator(".ranking tbody tr").last.get_by_role("link")
    expect(cells).to_have_text(
        [re.compile(r"^0\.\d+$"), re.compile(r"^0\.\d+$"), re.compile(r"\*$"), re.compile(r"\*$")]
    )
    expect(page.get_by_text("* Optimistic")).to_be_visible()
    expect(cells.last).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="dice ↑").click()
    expect(page.locator(".ranking tbody th")).to_have_text(LONG)

    cells.first.click()
    expect(page.locator(".items tbody td").last).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Plot against").locator("option").first).to_contain_text("fold1")


def test_the_listed_annotator_is_the_drawn_one(server, page):
    place = {"path": "annotated/results", "method": LONG[0], "metric": "dice", "item": "an_item_" * 20}
    page.goto(server.at("comparison", **place, annotator=7))
    expect(page.get_by_label("Annotator").locator("option:checked")).to_have_text("Annotator 2")
    canvas = page.get_by_role("img", name="Truth")
    expect(page.locator("[data-state=ready]")).to_have_count(3)
    box = canvas.bounding_box()
    for annotator, found in (("Annotator 2", "foreground"), ("Annotator 1", "background")):
        page.get_by_label("Annotator").select_option(label=annotator)
        canvas.hover(position={"x": box["width"] * 9 / 16, "y": box["height"] / 2})
        expect(page.locator(".readout")).to_have_text(f"truth: {found}")


def test_a_video_ranks_by_j_and_f_and_opens_at_its_worst_scored_frame(server, page):
    page.goto(server.at("ranking", path="video/results"))
    expect(page.locator("thead [aria-pressed=true]")).to_have_text("davis_jf ↑")
    page.goto(server.at("comparison", path="video/results", method="net", metric="davis_j", item="walk", view="errors"))
    caption = page.locator("[data-state=ready] figcaption").last
    expect(caption).to_contain_text("frame 20: 0.5000")
    expect(page.locator(".legend")).to_contain_text("missed")
    page.keyboard.press("End")
    expect(caption).to_contain_text("frame 40: no score")
    page.get_by_role("button", name="Worst frame").click()
    expect(caption).to_contain_text("frame 20")


@pytest.mark.parametrize(
    "wrong", [{"frame": 4}, {"frame": -1}, {"axis": 3}, {"class": "9"}, {"metric": "no"}, {"view": "no"}], ids=str
)
def test_a_mistyped_address_gets_a_message(server, wrong):
    refused = server.get("campaign/panel", **{"path": "organs/results", "item": "a", "method": "net", **wrong})
    assert refused.status_code == 400
    assert "view" in wrong or str(*wrong.values()) in refused.json()["error"]


def test_explore_draws_the_errors_of_the_task_that_it_scores(view, tmp_path):
    nuclei = np.zeros((12, 16), np.uint8)
    nuclei[1:5, 1:5], nuclei[7:11, 9:13] = 1, 2
    save(tmp_path / "cells.png", 200 * (nuclei == 1))
    save(tmp_path / "truth/cells.png", nuclei)
    code = "@segmenter\ndef bright(image):\n    return 7 * (image[..., 0] > 100)"
    server = view(tmp_path, "--plugin", plugin(tmp_path / "mine.py", code))
    shown = picture(server.post("result", item="cells.png", segmenter="bright", view="errors", task="instance"))
    assert [tuple(shown[at]) for at in ((2, 2), (8, 10))] == [views.CLASS_LEGEND["right"], views.CLASS_LEGEND["missed"]]
