"""A segmenter gives one result, whichever way it is called."""

import json
import random

import numpy as np
import pytest
from pycocotools import mask as coco_mask

import segassay
from harness import plugin, save, write
from segassay.host import PluginHost
from segassay.registry.binding import bind_spec
from segassay.registry.registry import load_registry
from segassay.workbench.allowed_paths import Source
from segassay.workbench.tasks.exploring import Trial
from segassay.workbench.tasks.frames import Still
from segassay.workers.workspace import Workspace
from segassay_api import Mask, PluginError, Segment, Segmenter, segmenter

METHODS = """
    import random

    def load():
        return np.random.randint(5, 50)

    @segmenter(setup=load)
    def lottery(image, model):
        image[:] = 0
        return np.random.randint(0, model, image.shape[:2]) + random.randrange(9)

    @segmenter
    def detector(image):
        labels = np.zeros(image.shape[:2], np.uint8)
        labels[1:4, 1:4], labels[5:9, 6:10] = 1, 2
        segments = Segment(1, category=7, score=np.float32(0.25)), Segment(2, category=7, score=0.75)
        return Mask(labels, spacing=(2, 0.5), unit="mm", segments=segments)

    @segmenter
    def relay(image, host, *, to: str):
        return host.segmenter(to)(image)
"""
CAMPAIGN = """
    plugins = ["methods.py"]
    metrics = ["{metric}"]
    baselines = false
    [dataset]
    {dataset}
    [methods.lottery]
    [methods.detector]
    [methods.relay]
    to = "lottery"
"""
IMAGE = np.random.default_rng(0).integers(0, 256, (10, 12, 3), np.uint8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("entry_points")
    plugin(folder / "methods.py", METHODS)
    save(folder / "images/a.png", IMAGE)
    save(folder / "clip/0.png", IMAGE)
    save(folder / "truth/a.png", np.tri(10, 12))
    dataset = 'name = "folder"\n    images = "images"\n    truth = "truth"'
    campaign = write(folder / "campaign.toml", CAMPAIGN.format(metric="rand", dataset=dataset))
    assert not segassay.run(campaign, folder / "run", jobs=1, report=False)["relay"].failures
    return folder


def through_every_entry_point(folder, name):
    plugins, image = [folder / "methods.py"], folder / "images/a.png"
    registry = load_registry(plugins)
    bound, workspace = bind_spec(registry, Segmenter, name), Workspace(registry)
    if bound.plugin.setup:
        from segassay.pipeline.steps import set_up

        set_up(workspace, bound, 0)
    inputs = [image, folder / "clip"]
    saved = segassay.segment_files(inputs[:1], name, folder / name, plugins=plugins, jobs=1).written["a"]
    frames = segassay.segment_files(inputs[1:], name, folder / name, plugins=plugins, sequence=True, jobs=1)
    return {
        "array": segassay.segment(IMAGE, name, plugins=plugins),
        "path": segassay.segment(image, name, plugins=plugins),
        "files": segassay.read_segmentation(saved),
        "campaign": segassay.read_segmentation(folder / "run/predictions" / name / "a.png"),
        "video": segassay.read_segmentation(frames.written["clip"] / "0.png"),
        "workbench": Trial(Still(Source(image, "a", False, 0)), bound).mask(workspace)[0],
        "host": PluginHost(registry).segmenter(name)(IMAGE),
    }


def test_a_random_segmenter_gives_the_same_labels(folder):
    results = through_every_entry_point(folder, "lottery")
    results["relayed"] = segassay.read_labels(folder / "run/predictions/relay/a.png")
    assert len(np.unique(results["array"])) > 4
    for way, result in results.items():
        np.testing.assert_array_equal(getattr(result, "labels", result), results["array"], way)


def test_a_mask_keeps_its_spacing_and_scored_segments(folder):
    results = through_every_entry_point(folder, "detector")
    for way, result in results.items():
        np.testing.assert_array_equal(getattr(result, "labels", result), results["array"].labels, way)
        if way != "host":  # It hands on the labels alone.
            assert (result.spacing, result.unit) == ((2, 0.5), "mm"), way
            assert result.segments == (Segment(1, 7, score=0.25), Segment(2, 7, score=0.75)), way


def test_a_detector_gets_coco_ap(folder):
    """The better-scored object is false and the other is exact, so the precision is 1/2 at every recall."""
    found = np.zeros((10, 12), np.uint8, order="F")
    found[1:4, 1:4] = 1
    rle = {"size": [10, 12], "counts": coco_mask.encode(found)["counts"].decode()}
    document = {
        "images": [{"id": 1, "file_name": "a.png", "height": 10, "width": 12}],
        "categories": [{"id": 7, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 7, "iscrowd": 0, "area": 9, "segmentation": rle}],
    }
    truth, plugins = write(folder / "truth.json", json.dumps(document)), [folder / "methods.py"]
    dataset = 'name = "coco"\n    path = "truth.json"\n    images = "images"'
    text = (
        CAMPAIGN.format(metric="coco_ap", dataset=dataset).replace("[methods.lottery]", "").partition("[methods.r")[0]
    )
    results = segassay.run(write(folder / "coco.toml", text), folder / "coco", jobs=1, report=False)
    assert results["detector"]["coco_ap"] == pytest.approx(0.5)
    segassay.segment_files(folder / "images", "detector", folder / "detections", plugins=plugins, jobs=1)
    assert segassay.score(folder / "detections", truth, ["coco_ap"], jobs=1)["coco_ap"] == pytest.approx(0.5)


def test_the_callers_random_numbers_are_left_alone(folder):
    def draws(between):
        random.seed(5)
        np.random.seed(5)
        between()
        return random.random(), np.random.random()

    assert draws(lambda: segassay.segment(IMAGE, "lottery", plugins=[folder / "methods.py"])) == draws(lambda: None)


@pytest.mark.parametrize("shape", [(1, 10, 12), (10, 12, 1), (1, 1, 10, 12), (1, 10, 12, 1)])
def test_axes_of_length_one_at_either_end_are_dropped(shape):
    labels = np.arange(120).reshape(10, 12)
    padded = segmenter(name="padded")(lambda image: labels.reshape(shape))
    np.testing.assert_array_equal(segassay.segment(IMAGE, padded), labels)


@pytest.mark.parametrize("shape", [(2, 10, 12), (12, 10), (1, 12, 10), (120,)])
def test_any_other_shape_is_refused(shape):
    with pytest.raises(PluginError, match=r"must return \(10, 12\)"):
        segassay.segment(IMAGE, segmenter(name="odd")(lambda image: np.zeros(shape, int)))


def test_segments_follow_their_objects_through_a_video():
    from segassay.segmenting.tracking import Tracker

    tracker, first = Tracker(), np.array([[0, 1, 1, 0, 2, 2, 0]])
    tracker.follow(Mask(first, segments=(Segment(1, 7), Segment(2, 8))), own_labels=False)
    swapped = Mask(np.array([[0, 2, 2, 0, 1, 1, 0]]), segments=(Segment(1, 8), Segment(2, 7), Segment(3, 9)))
    second = tracker.follow(swapped, own_labels=False)
    np.testing.assert_array_equal(second.labels, first)
    assert second.segments == (Segment(2, 8), Segment(1, 7), Segment(3, 9))
    tracker.cut()
    after_cut = tracker.follow(swapped, own_labels=False)
    assert after_cut.labels.tolist() == [[0, 6, 6, 0, 5, 5, 0]]
    assert [segment.label for segment in after_cut.segments] == [5, 6, 7]
