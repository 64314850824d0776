"""Explore, save, annotate and a campaign: in Firefox, and as a user who cannot write to the data."""

import os
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import segassay
from harness import save, write
from video_clips import lossless, panning
from workbench_kit import three_things

PICTURE, THINGS = three_things()
NOBODY = 65534
CONTROL = "\ue009"  # WebDriver's code for that key.
CAMPAIGN = """
    metrics = ["jaccard"]
    [dataset]
    name = "folder"
    images = "scored"
    truth = "scored/truth"
    [methods.guess]
    predictions = "guess"
    """


@pytest.fixture
def data_folder(tmp_path):
    folder = tmp_path / "data"
    for name in ("new.png", "old.png", "scored/one.png"):
        save(folder / name, PICTURE)
    for name in ("truth/old.png", "scored/truth/one.png"):
        save(folder / name, THINGS == 2)
    save(folder / "guess/one.png", THINGS > 1)
    lossless(folder / "clip.mkv", panning(4))
    segassay.run(write(folder / "campaign.toml", CAMPAIGN), folder / "results", jobs=1, report=False)
    return folder


class User:
    """Finds what is on screen by its words, and waits until it is there."""

    def __init__(self, firefox):
        self.firefox = firefox

    def see(self, text, tag="*"):
        has_it = f"@aria-label='{text}' or contains(text(), '{text}')"
        return self.firefox.find_element("xpath", f"//{tag}[{has_it}]")

    def click(self, text):
        self.see(text, "*[self::a or self::button or parent::*/parent::a]").click()

    def press(self, *keys):
        sequence = self.firefox.actions.sequence("key", "keyboard")
        for key in keys:
            sequence.key_down(key)
        for key in keys:
            sequence.key_up(key)
        sequence.perform()

    def draw(self, *points):
        canvas = self.see("Annotation", "canvas")
        height, width = THINGS.shape
        scale = min(canvas.rect["width"] / width, canvas.rect["height"] / height)
        first, *rest = [(round((x - width / 2) * scale), round((y - height / 2) * scale)) for x, y in points]
        mouse = self.firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*first, origin=canvas).pointer_down()
        for point in rest:
            mouse.pointer_move(*point, origin=canvas)
        mouse.pointer_up().perform()
        self.see("Saved as")


def take_the_main_paths(user, server, find_output):
    user.firefox.navigate(server.url)
    user.click("old.png")
    user.see("Scores", "table")
    box = user.firefox.find_element("xpath", "//label[text()='q']/input")
    box.clear()
    box.send_keys("12")
    user.press(CONTROL, "s")
    user.see("Saved old.png")
    output = find_output()
    expected = segassay.segment(PICTURE.astype(np.uint8), "srm", q=12)
    np.testing.assert_array_equal(Image.open(output / "segmented/old.png"), expected)

    user.click("Previous")
    user.see("new.png", "nav/span")
    user.click("Annotate")
    user.see("Scribble inside each region")
    for label, points in [("1", [(40, 50), (60, 70)]), ("0", [(5, 100), (5, 10), (150, 15), (140, 100)])]:
        user.press(label)
        user.draw(*points)
    user.firefox.refresh()
    user.see("Saved as")
    assert (np.array(Image.open(output / "truth/new.png")) == (THINGS == 2)).mean() > 0.99

    user.firefox.navigate(server.at("explore", item="clip.mkv"))
    user.see("4 frames")
    user.click("Play")
    user.see("frame 3 · 64 × 48")
    user.click("Segment range")
    user.see("Saved clip")

    user.firefox.navigate(server.at("ranking", path="results"))
    user.click(f"{(THINGS == 2).sum() / (THINGS > 1).sum():.4f}")
    user.see("one", "tbody//a").click()
    user.firefox.find_element("xpath", "//figure[@data-state='ready'][2]")


def test_in_firefox(view, firefox, data_folder):
    take_the_main_paths(User(firefox), view(data_folder), lambda: data_folder)


@pytest.fixture
def without_write_access(data_folder):
    """Takes away the right to write to the data, and gives the start of a command that cannot get it back."""
    paths = [data_folder, *data_folder.rglob("*")]
    if os.geteuid() == 0:
        for path in paths:
            os.chown(path, NOBODY, NOBODY)
        # Without its capabilities, root is held to the permissions like anybody else, but can still read this Python.
        yield [shutil.which("setpriv"), "--bounding-set=-all", "--inh-caps=-all"]
        return
    for path in paths:
        path.chmod(0o555)
    yield []
    for path in paths:
        path.chmod(0o755)


@pytest.mark.skipif(sys.platform != "linux", reason="It uses Linux's permissions.")
def test_as_a_user_who_cannot_write_to_the_data(view, firefox, data_folder, without_write_access, tmp_path):
    before, user = sorted(data_folder.rglob("*")), User(firefox)
    server = view(data_folder, home=tmp_path / "home", launcher=without_write_access)
    take_the_main_paths(user, server, lambda: next(tmp_path.glob("home/segassay/data-*")))
    assert "Correct" not in firefox.find_element("css selector", ".stage").text

    firefox.navigate(server.at("annotate", item="new.png"))
    user.see("Saved as")
    user.press("0")  # This label must not carry over, or the brush would erase.
    firefox.navigate(server.at("annotate", item="old.png"))
    user.see("This is the given truth")
    user.draw((100, 10), (110, 10))
    (corrected,) = tmp_path.glob("home/segassay/data-*/truth/old.png")
    assert np.array(Image.open(corrected))[[10, 60, 100], [105, 50, 10]].tolist() == [1, 1, 0]
    assert sorted(data_folder.rglob("*")) == before
