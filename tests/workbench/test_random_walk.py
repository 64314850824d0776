"""A user who clicks, types, reloads and navigates at random, while saves fail, loses no stroke and no saved file."""

import json
import random
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from harness import plugin, save
from segassay.batch.settings import read_settings
from workbench_kit import draw

NAMES, SHAPE, STEPS = ["a", "b", "c"], (24, 32), 50
PLUGINS = """
    @segmenter
    def threshold(image, *, above: int = 100):
        if above % 2:
            raise ValueError("no luck")
        return image[..., 0] > above
    """
RAMP = np.tile(np.arange(SHAPE[1]) * 8, (SHAPE[0], 1))


class Walk:
    """Drives the page, and keeps its own account of what must be on disk in the end."""

    def __init__(self, page, folder, seed):
        self.page, self.folder, self.random = page, folder, random.Random(seed)
        self.name, self.trouble = "a", None
        self.strokes, self.undone = ({name: [] for name in NAMES} for _ in range(2))
        self.saved = {}
        self.unused = self.random.sample([(x, y) for x in range(1, 31) for y in range(1, 19)], STEPS)
        page.on("dialog", lambda dialog: dialog.accept())
        page.route(re.compile(r"/api/(edits|mask)$"), self.meddle)

    def meddle(self, route):
        if self.trouble == "no connection" or (self.trouble == "no mask" and route.request.url.endswith("mask")):
            route.abort()
        elif self.trouble == "answers are lost":
            route.fetch()
            route.abort()
        else:
            route.continue_()

    def arrive(self):
        expect(self.page).to_have_title(f"{self.name}.png · segassay")
        expect(self.page.locator(".drawing figcaption .quiet")).not_to_be_empty()

    def paint(self):
        point, label = self.unused.pop(), self.random.randint(1, 3)
        for key in ("b", str(label)):
            self.page.keyboard.press(key)
        draw(self.page, SHAPE, point, then=None)
        self.strokes[self.name].append((point, label))
        self.undone[self.name].clear()

    def move(self, key, source, target):
        self.page.keyboard.press(key)
        if source[self.name]:
            target[self.name].append(source[self.name].pop())

    def undo(self):
        self.move("Control+z", self.strokes, self.undone)

    def redo(self):
        self.move("Control+Shift+z", self.undone, self.strokes)

    def step(self):
        way = self.random.choice([by for by in (-1, 1) if 0 <= NAMES.index(self.name) + by < len(NAMES)])
        self.page.keyboard.press("n" if way > 0 else "p")
        self.name = NAMES[NAMES.index(self.name) + way]
        self.arrive()

    def reload(self):
        self.page.reload()
        self.arrive()

    def visit_the_library(self):
        self.page.get_by_role("link", name=self.folder.name, exact=True).click()
        expect(self.page.get_by_text("3 pictures")).to_be_visible()
        self.page.go_back()
        self.arrive()

    def save_in_explore(self):
        above = self.random.randint(20, 200)
        self.page.get_by_role("link", name="Explore").click()
        self.page.get_by_label("Segmenter").select_option("threshold")
        self.page.get_by_label("above", exact=True).fill(str(above))
        self.page.keyboard.press("Control+s")
        if self.saved.get(self.name, above) != above:
            self.page.get_by_role("button", name="Discard them").click()
        expect(self.page.get_by_role("status", name="Saved", exact=True)).to_contain_text(
            "no luck" if above % 2 else "Saved"
        )
        if not above % 2:
            self.saved[self.name] = above
        self.page.get_by_role("link", name="Annotate").click()
        self.arrive()

    def change_the_trouble(self):
        self.trouble = self.random.choice([None, "no connection", "answers are lost", "no mask"])


@pytest.mark.parametrize("seed", [0])
def test_a_random_walk_loses_nothing(view, page, tmp_path, seed):
    folder = tmp_path / "photos"
    for name in NAMES:
        save(folder / f"{name}.png", RAMP)
    server = view(folder, "--plugin", plugin(tmp_path / "mine.py", PLUGINS))
    server.post("preferences", pen={"size": 1})
    walk = Walk(page, folder, seed)
    page.goto(server.at("annotate", item="a.png"))
    walk.arrive()
    weights = {walk.paint: 12, walk.undo: 3, walk.redo: 2, walk.step: 4, walk.reload: 2, walk.visit_the_library: 1}
    weights |= {walk.save_in_explore: 2, walk.change_the_trouble: 5}
    for action in walk.random.choices(list(weights), list(weights.values()), k=STEPS):
        action()

    walk.trouble = None
    walk.reload()
    page.wait_for_function("() => localStorage.length === 0")
    for name in NAMES:
        history, mask = folder / f".strokes/{name}.json", folder / f"truth/{name}.png"
        drawing = json.loads(history.read_text())["drawing"] if history.exists() else {"strokes": [], "undone": []}
        for kind, expected in {"strokes": walk.strokes[name], "undone": walk.undone[name]}.items():
            assert [(tuple(each["points"][0]), each["label"]) for each in drawing[kind]] == expected
        labels = np.array(Image.open(mask)) if mask.exists() else np.zeros(SHAPE)
        assert {((x, y), labels[y, x]) for y, x in np.argwhere(labels)} == set(walk.strokes[name])
    assert walk.saved
    for name, above in walk.saved.items():
        assert read_settings(folder / f"segmented/{name}.toml").parameters["above"] == above
        np.testing.assert_array_equal(Image.open(folder / f"segmented/{name}.png"), above < RAMP)
