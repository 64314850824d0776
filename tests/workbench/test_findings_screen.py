import os
from urllib.parse import unquote

import numpy as np
from playwright.sync_api import expect

import planted
import segassay


def test_a_finding_leads_to_its_example_and_a_suspect_truth_to_its_correction(tmp_path, view, page):
    random = np.random.default_rng(0)
    scenes = [planted.scene(random) for _ in range(10)]
    methods = {"exact": scenes, "merging": [scenes[0], *(planted.merged(each, random) for each in scenes[1:])]}
    truths = [planted.missed(scenes[0], random), *scenes[1:]]
    file = planted.campaign(tmp_path, truths, methods, "task = 'instance'\nmetrics = ['pq']")
    segassay.run(file, tmp_path / "out", jobs=1, report=False)
    page.goto(view(tmp_path / "out").url)
    page.get_by_role("link", name="Findings").click()

    page.locator("li", has_text="Merged objects cost").get_by_role("link").first.click()
    expect(page.get_by_role("button", name="Kinds")).to_have_attribute("aria-pressed", "true")
    expect(page.locator(".legend")).to_contain_text("merged")

    page.go_back()
    expect(page.get_by_role("link", name="Correct")).to_have_count(1)
    page.locator("tr", has_text="item000").get_by_role("link", name="Correct").click()
    expect(page.locator(".pane canvas").first).to_be_visible()
    assert "#/annotate?" in page.url and f"truth{os.sep}item000.png" in unquote(page.url)


def test_without_a_truth_the_photograph_takes_its_place(tmp_path, view, page):
    planted.campaign(tmp_path, [planted.scene(np.random.default_rng(0))], {})
    options = {"task": "partition", "images": tmp_path / "images", "output": tmp_path / "out", "jobs": 1}
    segassay.score(tmp_path / "truth", None, ["explained_variation"], **options)
    server = view(tmp_path / "out")
    page.goto(
        server.at("comparison", method="predictions", metric="explained_variation", item="item000", view="errors")
    )
    expect(page.locator(".pane").first).to_contain_text("Image")
    expect(page.locator(".pane canvas").last).to_be_visible()
    expect(page.locator(".pane canvas").first).to_be_visible()
    expect(page.get_by_text("no truth")).to_have_count(0)
    expect(page.get_by_role("button", name="Errors")).to_have_count(0)
