import json
import random
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as tools
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from object_maps import random_maps
from pooled import pooled
from segassay_api import InputError, Mask, Pair, Protocol, Segment, mask_from_objects
from segassay_plugins.codecs.coco import coco_json
from segassay_plugins.metrics.coco_ap import coco_ap
from segassay_plugins.metrics.detection import object_f1
from segassay_plugins.metrics.object_rows import objects

INSTANCE = Protocol(task="instance")


@pytest.fixture(scope="module")
def files(data):
    folder = data / "coco" / "instances"
    return folder / "instances_val2014_fakesegm100_results.json", folder / "instances_val2014_100.json"


def read_pairs(results, truth):
    predictions = {str(mask.image_id): mask for mask in read_masks(results)}
    protocol = Protocol(**coco_json(truth).protocol)
    return [
        Pair(predictions.get(str(t.image_id), Mask(np.zeros_like(t.labels), segments=())), t, protocol)
        for t in read_masks(truth)
    ]


def read_masks(path):
    return [item.truths[0]() for item in coco_json(path).items]


def twelve(score):
    return [score.value, *score.parts.values()]


def official(results, truth):
    index = COCO(truth)
    evaluation = COCOeval(index, index.loadRes(str(results)), "segm")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats


def coarse_results(files):
    """The demo results with many tied scores, and boxes."""
    results = json.loads(files[0].read_text())
    return [{**r, "score": round(r["score"], 1), "bbox": tools.toBbox(r["segmentation"]).tolist()} for r in results]


def test_ties_equal_pycocotools(files, tmp_path):
    path = tmp_path / "results.json"
    path.write_text(json.dumps(coarse_results(files)))
    found = pooled(coco_ap, read_pairs(path, files[1]))
    assert twelve(found) == pytest.approx(official(path, files[1]), abs=1e-12)
    assert np.mean([*found.classes.values()]) == pytest.approx(found.value)


def test_ties_by_mask_do_not_depend_on_any_order(files, tmp_path):
    results, path, found = coarse_results(files), tmp_path / "results.json", []
    for seed in range(2):
        random.Random(seed).shuffle(results)
        path.write_text(json.dumps(results))
        pairs = read_pairs(path, files[1])
        random.Random(seed).shuffle(pairs)
        found.append(pooled(coco_ap, pairs, ties="mask"))
    assert found[0] == found[1]


def stacked(*masks, score=None):
    """Objects of one category that may overlap, with a label map that says nothing."""
    rles = [tools.encode(np.asfortranarray(np.atleast_2d(mask), np.uint8)) for mask in masks]
    segments = tuple(Segment(k, 1, score=score, rle=rle) for k, rle in enumerate(rles, 1))
    return Mask(np.zeros(rles[0]["size"], np.uint8), segments=segments)


def test_predictions_without_scores_are_refused():
    truth = stacked([1, 0])
    for prediction in (truth, np.array([[1, 0]])):
        with pytest.raises(InputError, match="scores"):
            coco_ap(Pair(prediction, truth, INSTANCE))


def test_a_failed_item_detects_nothing():
    pair = Pair(stacked([1, 0], score=1), stacked([1, 0]), INSTANCE)
    assert pooled(coco_ap, [pair]).value == pytest.approx(1)
    assert pooled(coco_ap, [pair], failed=[pair]).value == pytest.approx(51 / 101)


def test_overlapping_objects_are_not_flattened():
    truth = stacked([1, 1, 1, 1, 0], [0, 1, 1, 0, 0])
    prediction = stacked([0, 1, 1, 0, 0], [1, 1, 1, 1, 1], [1, 1, 1, 1, 0])
    rows = pooled(objects, [Pair(prediction, truth, INSTANCE)]).details["rows"]
    assert [(row["predicted"], row["true"], row["iou"]) for row in rows] == [(1, 2, 1), (3, 1, 1), (2, None, None)]


@pytest.mark.parametrize("seed", range(5))
def test_run_length_masks_score_like_label_maps(seed):
    prediction, truth = random_maps(seed, (20, 30))
    void = np.random.default_rng(seed).random(truth.shape) < 0.4
    as_runs = [stacked(*(labels == k for k in np.unique(labels) if k)) for labels in (prediction, truth)]
    protocol = replace(INSTANCE, classes={1: "box"})
    results = [
        pooled(object_f1, [Pair(predicted, replace(true, void=void), protocol)], iou=0.1, up_to=0.9)
        for predicted in (prediction, as_runs[0])
        for true in (Mask(truth), as_runs[1])
    ]
    assert results[0].value > 0
    assert results == [results[0]] * 4


@pytest.mark.parametrize("seed", range(4))
def test_random_scenes_equal_pycocotools(seed, tmp_path):
    """Boxes of all three sizes, with crowds, tied scores and overlaps, empty masks and over 100 detections."""
    generator, shape = np.random.default_rng(seed), (130, 140)
    true, found = [], []

    def entry(image, category, top, left, height, width):
        pixels = np.zeros(shape, np.uint8, order="F")
        pixels[top : top + height, left : left + width] = 1
        runs = {"size": shape, "counts": tools.encode(pixels)["counts"].decode()}
        return {"image_id": image, "category_id": category, "segmentation": runs, "area": int(pixels.sum())}

    for image in range(5):
        for _ in range(generator.integers(1, 12)):
            category, box = int(generator.integers(2)), [*generator.integers(3, size=2) * 8]
            box += [generator.choice([8, 32, 40, 96, 110])] * 2
            true.append({**entry(image, category, *box), "id": len(true) + 1, "iscrowd": int(generator.random() < 0.2)})
            for _ in range(generator.integers(4 if image else 60)):
                moved = np.abs(box + generator.integers(-1, 2, size=4) * 8)
                found.append({**entry(image, category, *moved), "score": round(generator.random(), 1)})
    images = [{"id": k, "height": shape[0], "width": shape[1]} for k in range(5)]
    truth, results = tmp_path / "truth.json", tmp_path / "results.json"
    truth.write_text(
        json.dumps({"info": {}, "images": images, "annotations": true, "categories": [{"id": 0}, {"id": 1}]})
    )
    results.write_text(json.dumps(found))
    ours = np.nan_to_num(twelve(pooled(coco_ap, read_pairs(results, truth))), nan=-1)
    assert ours == pytest.approx(official(results, truth), abs=1e-12)


def test_the_limit_on_detections_can_be_raised_for_many_objects():
    labels = np.arange(1, 401).reshape(20, 20)
    prediction = Mask(labels, segments=tuple(Segment(k, -1, score=1 / k) for k in range(1, 401)))
    pairs = [Pair(prediction, labels, INSTANCE)]
    usual = pooled(coco_ap, pairs)
    assert usual.value == pytest.approx(26 / 101)  # Recall ends at a quarter.
    assert usual.details["images_over_max_detections"] == 1
    assert pooled(coco_ap, pairs, max_detections=400).value == pytest.approx(1)


def test_detections_without_a_category_take_the_only_one_or_stop():
    planes = np.eye(4, dtype=bool)[None]
    masks = mask_from_objects(planes, scores=[0.9]), mask_from_objects(planes, categories=[3])
    for options in ({"classes": {3: "cell"}}, {"categories": "ignore"}):
        found = pooled(coco_ap, [Pair(*masks, replace(INSTANCE, **options))])
        assert (found.value, found.details["unscored_categories"]) == (pytest.approx(1), [])
    with pytest.raises(InputError, match="predicted ones have none"):
        coco_ap(Pair(*masks, replace(INSTANCE, classes={3: "cell", 4: "nucleus"})))
