"""What the workbench's tests share: a generated picture, strokes, and drawing in a browser."""

import uuid

import numpy as np
from playwright.sync_api import expect


def three_things():
    """A picture of 160 × 120, and its labels: a disc of 2 and a block of 3 on a ground of 1."""
    y, x = np.mgrid[:120, :160]
    labels = np.where(np.hypot(x - 50, y - 60) < 30, 2, np.where((x > 105) & (y > 40), 3, 1))
    colours = np.array([[0, 0, 0], [40, 90, 200], [220, 60, 40], [60, 200, 90]])
    return colours[labels] + np.random.default_rng(0).integers(-12, 13, (120, 160, 3)), labels


def stroke(tool, label, *points, size=3):
    return {"tool": tool, "label": label, "size": size, "points": [list(point) for point in points], "legacy": False}


def edit(action, **details):
    return {"id": uuid.uuid4().hex, "action": action, **details}


class Pen:
    """Annotates one picture over HTTP, as a page does."""

    def __init__(self, server, item, **target):
        self.server, self.target = server, {"item": item, **target}

    def send(self, *edits):
        return self.server.post("edits", **self.target, edits=edits)

    def make_mask(self, **asked):
        return self.server.post("mask", **self.target, **asked)

    def draw(self, *strokes, replace=False, **settings):
        changed = [edit("settings", settings=settings)] if settings else []
        self.send(*changed, *(edit("add", stroke=each) for each in strokes)).raise_for_status()
        return self.make_mask(replace=replace)

    def undo(self, *strokes):
        self.send(*(edit("undo", stroke=each) for each in strokes)).raise_for_status()
        return self.make_mask()

    def look(self):
        return self.server.get("drawing", **self.target).json()

    def strokes(self):
        return self.look()["stored"]["drawing"]["strokes"]


def on_screen(canvas, shape, x, y):
    box = canvas.bounding_box()
    scale = min(box["width"] / shape[1], box["height"] / shape[0])
    across, down = (x + 0.5 - shape[1] / 2) * scale, (y + 0.5 - shape[0] / 2) * scale
    return box["x"] + box["width"] / 2 + across, box["y"] + box["height"] / 2 + down


def draw(page, shape, *points, then="Saved as"):
    canvas = page.get_by_role("img", name="Annotation")
    page.mouse.move(*on_screen(canvas, shape, *points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_screen(canvas, shape, *point))
    page.mouse.up()
    if then:
        expect(page.get_by_text(then)).to_be_visible()
