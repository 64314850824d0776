"""How soon the workbench answers, timed inside Chromium from the event to the painted canvas.

Name parts to run only those: latency, video, large, campaign.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import DATA

# isort: split
import av
import cv2
import numpy as np
from playwright.sync_api import Page, sync_playwright

import segassay
from segassay.authoring.scenes import scene

PHOTOGRAPH = DATA / "bsds500/five-images/images/3063.jpg"
# Runs `act`, and gives the milliseconds until a pane is ready with its new picture painted, and the segmenter's own.
TIMER = """window.timed = (pane, act) => new Promise((resolve) => {
    const start = performance.now();
    const observer = new MutationObserver(() => {
        if (pane.dataset.state !== "ready") return;
        observer.disconnect();
        requestAnimationFrame(() => resolve([performance.now() - start, 1000 * pane.dataset.seconds]));
    });
    observer.observe(pane, { attributeFilter: ["data-state"] });
    act();
});"""
SET = """([name, value]) => timed(document.querySelectorAll(".pane")[1], () => {
    const box = [...document.querySelectorAll("label")].find((each) => each.textContent === name).lastChild;
    box.value = value;
    box.dispatchEvent(new Event("input"));
})"""
SCRIBBLE = """() => {
    const pane = document.querySelector(".pane");
    const lift = () => pane.querySelector("canvas").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    return timed(pane, lift);
}"""
STEP = """async ([count, key]) => {
    const start = performance.now();
    const step = () => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    for (let frame = 0; frame < count; frame++) await timed(document.querySelector(".pane"), step);
    return (1000 * count) / (performance.now() - start);
}"""


def row(name: str, figure: str, target: str = "", met: bool = True) -> None:
    print(f"| {name} | {figure} | {target}{'' if met else ' **missed**'} |", flush=True)


@contextmanager
def viewing(page: Page, path: Path, scratch: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "segassay", "view", str(path), "-o", str(scratch / "output"), "--no-browser"]
    environment = os.environ | {"XDG_CONFIG_HOME": tempfile.mkdtemp(dir=scratch)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().decode().strip()
        finally:
            page.goto("about:blank")
            server.terminate()


def ready(page: Page, panes: int) -> None:
    page.locator("[data-state=ready]").nth(panes - 1).wait_for()


def overhead(name: str, timings: list[list[float]], target: float | None = None) -> None:
    own, added = (statistics.median(values) for values in zip(*((b, a - b) for a, b in timings), strict=True))
    figure = f"segmenter {own:,.0f} ms + {added:,.0f} ms"
    row(name, figure, f"+ {target:g} ms" if target else "", not target or added <= target)


def interact(page: Page, photograph: Path, scratch: Path, name: str, repeats: int, target: float | None) -> None:
    with viewing(page, photograph, scratch) as url:
        page.goto(url)
        ready(page, 2)
        overhead(f"parameter change, {name}", [page.evaluate(SET, ["q", 8 + q]) for q in range(repeats)], target)
        page.get_by_role("link", name="Annotate").click()
        page.get_by_text("Scribble inside each region").wait_for()
        page.get_by_role("img", name="Annotation").focus()
        timings = []
        for stroke in range(repeats + 1):
            for key in (str(1 + stroke % 3), "Shift+ArrowDown", "Enter", "Shift+ArrowRight"):
                page.keyboard.press(key)
            timings.append(page.evaluate(SCRIBBLE))
        overhead(f"scribble, {name}", timings[1:], target)


def latency(page: Page, scratch: Path) -> None:
    interact(page, PHOTOGRAPH, scratch, "481×321", 15, 50)


def large(page: Page, scratch: Path) -> None:
    cv2.imwrite(str(scratch / "large.jpg"), cv2.resize(cv2.imread(str(PHOTOGRAPH)), (4240, 2832)))
    interact(page, scratch / "large.jpg", scratch, "12 megapixels", 2, None)


def video(page: Page, scratch: Path) -> None:
    backdrop = scene(np.random.default_rng(0), 480, 854 + 120)[0]
    with av.open(str(scratch / "clip.mp4"), "w") as output:
        stream = output.add_stream("libx264", 25, {"preset": "veryfast"})
        stream.height, stream.width = 480, 854
        for shift in range(120):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(backdrop[:, shift : shift + 854].copy(), "rgb24")))
        output.mux(stream.encode())
    with viewing(page, scratch / "clip.mp4", scratch) as url:
        page.goto(url)
        ready(page, 2)
        page.get_by_text("120 frames").wait_for()
        for way, count, key in (("forwards", 100, "ArrowRight"), ("backwards", 60, "ArrowLeft")):
            rate = page.evaluate(STEP, [count, key])
            row(f"stepping {way} through 854×480 H.264", f"{rate:.0f} frames/s", "25", rate >= 25)


def campaign(page: Page, scratch: Path, size: int = 100_000) -> None:
    """The files of a real run on one item, with that item repeated under random scores."""
    random = np.random.default_rng(0)
    image, labels = scene(random, 240, 320)
    segassay.write_labels(scratch / "truth/a.png", labels)
    cv2.imwrite(str(scratch / "a.png"), image)
    methods = "".join(f"[methods.{name}]\nsegmenter = '{name}'\n" for name in ("srm", "kmeans"))
    dataset = "[dataset]\nname = 'folder'\nimages = 'a.png'\ntruth = 'truth'\n"
    (scratch / "campaign.toml").write_text(f"metrics = ['covering', 'gce']\n{dataset}{methods}")
    folder = segassay.run(scratch / "campaign.toml", scratch / "results", jobs=1).output
    results, run = (json.loads((folder / name).read_text()) for name in ("results.json", "run.json"))
    names, record = [f"item{number}" for number in range(size)], run["datasets"][""]
    record["items"] = dict.fromkeys(names, record["items"]["a"])
    for method, scores in results["methods"].items():
        values = random.random((size, 2)).tolist()
        scores["items"] = {name: {"covering": a, "gce": b} for name, (a, b) in zip(names, values, strict=True)}
        variant = record["methods"][method][""]
        variant["predictions"] = dict.fromkeys(names, variant["predictions"]["a"])
    for name, document in (("results.json", results), ("run.json", run)):
        (folder / name).write_text(json.dumps(document))
    with viewing(page, folder, scratch) as url:
        steps = {
            "ranking, first load": (lambda: page.goto(url), "td a"),
            "worst items and scatter plot": (page.locator("td a").first.click, "text=Click a point"),
            "methods side by side, first load": (page.locator("tbody a").first.click, "[data-state=ready] >> nth=2"),
        }
        for name, (act, sign) in steps.items():
            start = time.perf_counter()
            act()
            page.locator(sign).first.wait_for()
            row(f"{size:,} items: {name}", f"{time.perf_counter() - start:.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (latency, video, large, campaign)}
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.add_init_script(TIMER)
        for name in sys.argv[1:] or parts:
            parts[name](page, Path(scratch))


if __name__ == "__main__":
    main()
