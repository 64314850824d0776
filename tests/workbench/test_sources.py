"""Folders of frames, and the kinds of output that a campaign screen reads."""

import io

import numpy as np
import tifffile
from PIL import Image

import segassay
from harness import save, write
from segassay import views
from segassay.registry.binding import bind_spec
from segassay.registry.registry import load_registry
from segassay.workbench.allowed_paths import AllowedPaths, Source
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Still
from segassay.workers.workspace import Workspace
from segassay_api import Segmenter, segmenter
from video_clips import decoded, encode, panning
from workbench_kit import Pen, stroke


def picture(response):
    assert response.status_code == 200, response.text
    return np.array(Image.open(io.BytesIO(response.content)))


def bar(width):
    return np.tile(np.arange(16) < width, (12, 1)).astype(np.uint8)


def clip(folder):
    """Frames numbered 10, 20 and 30, in which a bright bar grows."""
    for width in (1, 2, 3):
        save(folder / f"frames/walk/{width}0.png", 50 + 150 * bar(4 * width))
        save(folder / f"truth/walk/{width}0.png", bar(4 * width))
        save(folder / f"guess/walk/{width}0.png", bar(4 * width + 1))


def test_stepping_either_way_gives_the_frames_of_a_sequential_decode(view, tmp_path):
    frames = list(decoded(encode(tmp_path / "clip.mp4", panning(30), g=10)))
    server = view(tmp_path / "clip.mp4")
    for position in [*range(29, -1, -1), 1, 2, 20, 19, 25]:
        np.testing.assert_array_equal(picture(server.get("picture", item="clip.mp4", frame=position)), frames[position])
    assert "has no frame 30" in server.get("picture", item="clip.mp4", frame=30).json()["error"]


def test_a_folder_of_frames_keeps_its_own_numbers(view, tmp_path):
    clip(tmp_path)
    server = view(tmp_path / "frames/walk", "--sequence", "--truth", tmp_path / "truth", "-o", tmp_path / "out")
    asked = {"item": "walk", "frame": 1, "segmenter": "kmeans", "parameters": {"k": 2}}
    assert server.post("region", **asked, x=0, y=0).json()["match"] == {"label": 1, "iou": 1}
    server.post("save", **asked, frames="1:3", mpeg7=True).raise_for_status()
    assert server.get("saving", item="walk").json()["done"] == [20, 30]
    Pen(server, "walk", frame=2).draw(stroke("brush", 300, (2, 3), size=1)).raise_for_status()
    assert np.argwhere(segassay.read_labels(tmp_path / "out/truth/walk/30.png") == 300).tolist() == [[3, 2]]


def test_pictures_and_truths_pair_as_they_do_in_scoring(tmp_path):
    for name in ("a_rgb", "a_label", "a_centres", "b_rgb", "b_label", "c_rgb"):
        save(tmp_path / f"{name}.png", bar(4))
    paths = AllowedPaths.given(load_registry(), tmp_path, None, tmp_path / "{name}_label.png", False)
    found = [paths.truths(item, paths.source(item)) for item in ("a_rgb.png", "b_rgb.png", "c_rgb.png")]
    assert found == [(tmp_path / "a_label.png",), (tmp_path / "b_label.png",), ()]
    clip(tmp_path)
    paths = AllowedPaths.given(load_registry(), tmp_path / "frames/walk", None, tmp_path / "guess/{name}", True)
    assert paths.truths("walk", paths.source("walk")) == (tmp_path / "guess/walk",)


def test_doubt_about_one_truth_does_not_hide_the_others(tmp_path):
    for name in ("a.png", "b.png", "truth/a.png", "truth/b.png", "truth/b.tif"):
        save(tmp_path / name, bar(4))
    paths = AllowedPaths.given(load_registry(), tmp_path, None, None, False)
    assert paths.truths("a.png", paths.source("a.png")) == (tmp_path / "truth/a.png",)


def test_a_given_truth_is_corrected_into_a_new_file(view, tmp_path):
    clip(tmp_path)
    given, made = tmp_path / "truth/walk/10.png", tmp_path / "out/truth/10.png"
    before = given.read_bytes()
    server = view(tmp_path / "frames/walk", "--truth", given.parent, "-o", tmp_path / "out")
    np.testing.assert_array_equal(picture(server.get("mask", item="10.png"))[6, 0], views.label_colours(bar(4))[6, 0])
    pen, eraser = Pen(server, "10.png"), stroke("eraser", 1, (3, 0), (3, 11), size=1)
    pen.draw(eraser, correcting=True).raise_for_status()
    np.testing.assert_array_equal(Image.open(made), bar(3))
    pen.undo(eraser).raise_for_status()
    assert not made.exists()
    assert given.read_bytes() == before


def test_video_campaigns_several_data_sets_saved_scores_and_volumes(view, tmp_path):
    clip(tmp_path)
    campaign = """
        metrics = ["davis_j"]
        [datasets.clips]
        name = "folder"
        videos = "frames"
        truth = "truth"
        [methods.guess]
        predictions = "guess"
        """
    segassay.run(write(tmp_path / "campaign.toml", campaign), tmp_path / "run", jobs=1)
    segassay.score(tmp_path / "guess/walk", tmp_path / "truth/walk", ["dice"], output=tmp_path / "scored", jobs=1)
    volume = np.stack([bar(4), bar(5), bar(6)])
    for name, labels in {"true": volume, "guessed": volume[[0, 2, 2]]}.items():
        np.save(tmp_path / f"{name}.npy", labels)
    segassay.score(tmp_path / "guessed.npy", tmp_path / "true.npy", ["dice"], output=tmp_path / "volume")
    save(tmp_path / "dim.png", 10 + 20 * bar(4))
    server = view(tmp_path)
    assert picture(server.get("picture", item="dim.png"))[0, [0, 15], 0].tolist() == [255, 85]

    query = {"path": "volume", "method": "predictions", "item": "true"}
    assert server.get("campaign/item", **query, metric="dice").json()["frames"] == [0, 1, 2]
    assert server.get("campaign/worst", **query).json()["frame"] == 1
    errors = picture(server.get("campaign/panel", **query, frame=1, view="errors"))
    np.testing.assert_array_equal((errors == views.CLASS_LEGEND["false"]).all(axis=2), bar(6) - bar(5))

    query = {"path": "run", "dataset": "clips", "method": "guess", "item": "walk"}
    assert server.get("campaign/item", **query, metric="davis_j").json()["frames"] == [10, 20, 30]
    assert server.get("campaign/worst", **query).json()["frame"] == 20  # DAVIS scores neither the first nor the last.
    shown = picture(server.get("campaign/panel", **query, frame=20, view="labels"))
    np.testing.assert_array_equal(shown, views.label_colours(bar(9)))

    query = {"path": "scored", "method": "predictions"}
    worst = server.get("campaign/items", **query, metric="dice").json()["items"]
    assert [(each["item"], each["value"]) for each in worst] == [("10", 8 / 9), ("20", 16 / 17), ("30", 24 / 25)]
    errors = picture(server.get("campaign/panel", **query, item="10", view="errors"))
    np.testing.assert_array_equal((errors == views.CLASS_LEGEND["false"]).all(axis=2), bar(5) - bar(4))

    (tmp_path / "scored/results.json").write_text("{")
    assert "is damaged" in server.get("campaign/ranking", path="scored").json()["error"]


def test_a_segmenter_gets_the_spacing_that_it_gets_in_segment(tmp_path):
    @segmenter
    def by_spacing(image, spacing):
        """Label everything with the width of a pixel."""
        return np.full(image.shape[:2], round(spacing[1]) if spacing else 0)

    path, registry = tmp_path / "cells.tif", load_registry([by_spacing])
    tifffile.imwrite(path, bar(4), imagej=True, resolution=(1 / 3, 1 / 3), metadata={"unit": "um"})
    trial = Trial(Still(Source.at(registry, path)), bind_spec(registry, Segmenter, by_spacing))
    assert (trial.mask(Workspace(registry))[0].labels == 3).all()
    assert (segassay.segment(path, by_spacing) == 3).all()


def test_pictures_without_8_bits_are_scaled_as_segment_scales_their_folder(view, tmp_path):
    plugin = write(
        tmp_path / "mine.py",
        """
        from segassay_api import segmenter

        @segmenter
        def greys(image):
            return image[..., 0]

        @segmenter(raw=True)
        def values(image):
            return image
        """,
    )
    images = tmp_path / "images"
    save(images / "1.png", 800 * bar(4).astype(int), np.uint16)
    save(images / "2.png", 4000 * bar(4).astype(int), np.uint16)

    def label(server, item, segmenter="greys"):
        return server.post("region", item=item, segmenter=segmenter, x=0, y=0).json()["label"]

    server = view(tmp_path, "--plugin", plugin)
    assert label(server, "images/1.png") == 800 // 16
    assert server.post("save", item="images/1.png", segmenter="greys").status_code == 200
    assert segassay.read_labels(images / "segmented/1.png")[0, 0] == 800 // 16
    save(images / "3.png", 16_000 * bar(4).astype(int), np.uint16)
    assert label(server, "images/1.png") == 800 // 64

    frames = view(images, "--sequence", "--plugin", plugin, "--image-range", "0,1023")
    assert label(frames, "images") == 800 // 4
    assert label(frames, "images", "values") == 800
