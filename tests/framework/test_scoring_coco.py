"""COCO files against each other and against label images."""

import json
import random

import pytest
from pycocotools import mask as tools
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import segassay
from harness import save, write
from segassay import InputError

SHAPE = (24, 40)


def polygon(left, top=4, size=8):
    return [[left, top, left + size, top, left + size, top + size, left, top + size]]


def rle(polygons):
    runs = tools.merge(tools.frPyObjects(polygons, *SHAPE))
    return {"size": list(SHAPE), "counts": runs["counts"].decode()}


def document(files, categories=((3, "cat"), (7, "dog")), ids=None):
    """Each image has an object of each category, side by side."""
    images = dict(zip(ids or range(1, len(files) + 1), files, strict=True))
    objects = [(image, number, polygon(2 + 12 * k)) for image in images for k, (number, _) in enumerate(categories)]
    return {
        "images": [{"id": image, "file_name": file, "height": 24, "width": 40} for image, file in images.items()],
        "categories": [{"id": number, "name": name} for number, name in categories],
        "annotations": [
            {"id": k, "image_id": image, "category_id": number, "segmentation": shape, "area": 64, "iscrowd": 0}
            for k, (image, number, shape) in enumerate(objects, 1)
        ],
    }


def score(folder, pred, truth, metric, **options):
    sides = [
        folder / side if isinstance(side, str) else write(folder / f"{name}.json", json.dumps(side))
        for name, side in (("p", pred), ("t", truth))
    ]
    return segassay.score(*sides, [metric], jobs=1, **options)[metric]


def results(truth):
    keys = ("image_id", "category_id", "segmentation")
    return [{key: each[key] for key in keys} | {"score": 0.5} for each in truth["annotations"]]


def label_images(folder, names, labels):
    for name in names:
        save(
            folder / f"{name}.png",
            sum(label * tools.decode(rle(polygon(2 + 12 * k))) for k, label in enumerate(labels)),
        )


@pytest.mark.parametrize("seed", range(4))
def test_tied_polygons_equal_pycocotools_whatever_the_names_and_order_of_images(tmp_path, seed):
    chance = random.Random(seed)
    ids = chance.sample(range(1, 200), 8)
    truth = document([f"{chance.random()}.jpg" for _ in ids], ids=ids)
    found = [
        {"image_id": chance.choice(ids), "category_id": chance.choice([3, 7]), "score": chance.choice([0.5, 1])}
        | {"segmentation": polygon(chance.choice([2, 14]) + chance.random() * 3, chance.choice([4, 5, 18]))}
        for _ in range(80)
    ]
    index = COCO(write(tmp_path / "official.json", json.dumps(truth | {"info": {}})))
    evaluation = COCOeval(index, index.loadRes([each | {"segmentation": rle(each["segmentation"])} for each in found]))
    for step in (evaluation.evaluate, evaluation.accumulate, evaluation.summarize):
        step()
    for _ in range(2):
        assert score(tmp_path, found, truth, "coco_ap") == pytest.approx(evaluation.stats[0], abs=1e-12)
        chance.shuffle(truth["images"])
        truth["images"] = [image | {"file_name": f"x{k}.jpg"} for k, image in enumerate(truth["images"])]


@pytest.mark.parametrize("files", [["0002.jpg", "0001.jpg"], ["a/1.jpg", "b/1.jpg", "b/2.jpg"]])
@pytest.mark.parametrize("made_up_id", [None, 1])
def test_results_pair_by_their_file_names(tmp_path, files, made_up_id):
    truth = document(files)
    for each in truth["annotations"]:
        each["segmentation"] = polygon(each["id"] * 5)
    found = [each | {"file_name": files[each["image_id"] - 1], "image_id": made_up_id} for each in results(truth)]
    assert score(tmp_path, found, truth, "coco_ap") == pytest.approx(1)
    assert score(tmp_path, found[:2], truth, "object_f1") == pytest.approx(2 / (1 + len(files)))


@pytest.mark.parametrize("metric", ["pq", "coco_ap"])
def test_results_against_label_images_named_by_their_ids(tmp_path, metric):
    label_images(tmp_path / "masks", ["0001", "0002"], [2, 1])
    assert score(tmp_path, results(document("ab")), "masks", metric, task="instance") == pytest.approx(1)


def test_label_images_hold_objects_or_classes(tmp_path):
    truth = document(["a.jpg", "b.jpg"])
    label_images(tmp_path / "objects", "ab", [2, 1])
    label_images(tmp_path / "classes", "ab", [3, 7])
    assert score(tmp_path, "classes", truth, "miou") == score(tmp_path, truth, "classes", "miou") == 1
    assert score(tmp_path, "objects", truth, "dice") == 1
    with pytest.raises(InputError, match=r'categories="ignore".*task="semantic"'):
        score(tmp_path, "objects", truth, "pq")
    for cure in ({"categories": "ignore"}, {"task": "instance"}):
        assert score(tmp_path, "objects", truth, "pq", **cure) == 1


def test_category_0_is_not_the_background(tmp_path):
    truth = document(["a.jpg"], [(0, "cat"), (1, "dog")])
    pred = truth | {"annotations": truth["annotations"][1:]}
    with pytest.raises(InputError, match="background=255"):
        score(tmp_path, pred, truth, "miou")
    assert score(tmp_path, pred, truth, "miou", background=255) == score(tmp_path, pred, truth, "pq") == 0.5


@pytest.mark.parametrize("other", ["panoptic_examples", "panoptic_coco_detection_format.json"])
def test_the_panoptic_example_in_its_other_forms_needs_no_option(data, other):
    sides = [data / "coco/panoptic" / name for name in ("panoptic_examples.json", other)]
    assert segassay.score(*sides, jobs=1)["pq"] == segassay.score(*sides[::-1], jobs=1)["pq"] == 1


def test_categories_pair_by_name_and_a_clash_stops(tmp_path):
    truth = document(["a.jpg"])
    assert score(tmp_path, document(["a.jpg"], [(7, "cat"), (3, "dog")]), truth, "pq") == 1
    with pytest.raises(InputError, match="cow"):
        score(tmp_path, document(["a.jpg"], [(3, "cow"), (7, "dog")]), truth, "pq")


def test_normalised_polygons_are_refused_and_not_scored_as_empty(tmp_path):
    truth = document(["a.jpg", "b.jpg"])
    normalised = [
        each | {"segmentation": [[value / (40, 24)[k % 2] for k, value in enumerate(each["segmentation"][0])]]}
        for each in results(truth)
    ]
    with pytest.raises(InputError, match=r"corners from 0 to 1.*Multiply each x"):
        score(tmp_path, normalised, truth, "coco_ap")
    speck = results(truth)[0] | {"segmentation": polygon(0, 0, 1), "score": 0.1}
    assert score(tmp_path, [*results(truth), speck], truth, "coco_ap") == pytest.approx(1)


def test_results_with_ids_alone_are_told_to_name_their_files(tmp_path):
    found = results(document(["a.jpg", "b.jpg"], categories=[(3, "cat")]))
    label_images(tmp_path / "truth", "ab", [1])
    with pytest.raises(InputError, match='Give each result the "file_name"'):
        score(tmp_path, found, "truth", "dice")
    named = [each | {"file_name": name} for each, name in zip(found, ["a.jpg", "b.jpg"], strict=True)]
    assert score(tmp_path, named, "truth", "dice") == 1


def test_compare_notices_another_annotation_file(tmp_path):
    found = write(tmp_path / "found.json", json.dumps(results(document("ab"))))
    truths = document("ab"), document("ab")
    truths[1]["annotations"].pop()
    files = [write(tmp_path / f"{number}.json", json.dumps(truth)) for number, truth in enumerate(truths)]
    with pytest.raises(InputError, match="truths' files differ"):
        segassay.compare(*(segassay.score(found, file, ["pq"], jobs=1) for file in files))
