import json
import pickle
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as tools
from pycocotools.coco import COCO

from segassay_api import InputError
from segassay_plugins.codecs._coco.masks import instance_mask
from segassay_plugins.codecs.coco import coco_json
from segassay_plugins.datasets.coco import coco

SQUARE = [[1, 1, 4, 1, 4, 4, 1, 4]]


def document(images=({"id": 7, "file_name": "é.jpg", "height": 5, "width": 6},), **annotation):
    annotations = [{"id": 0, "image_id": 7, "category_id": 3, "segmentation": SQUARE, **annotation}]
    return {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": "café"}]}


def read(folder, content, encoding="utf-8"):
    path = folder / "file.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False), encoding)
    listing = coco_json(path)
    return listing, [item.truths[0]() for item in listing.items]


def test_instances_equal_pycocotools(data):
    path = data / "coco/instances/instances_val2014_100.json"
    listing, index, segments = coco_json(path), COCO(path), []
    assert (len(listing.items), len(listing.protocol["classes"]), listing.omits_empty) == (100, 80, False)
    for item, image in zip(listing.items, index.dataset["images"], strict=True):
        assert f"{item.name}.jpg" == image["file_name"]
        assert len(pickle.dumps(item)) < path.stat().st_size / 10
        mask, expected = item.truths[0](), index.imgToAnns[image["id"]]
        assert [s.rle for s in mask.segments] == [index.annToRLE(entry) for entry in expected]
        assert [(s.category, s.area) for s in mask.segments] == [(e["category_id"], e["area"]) for e in expected]
        segments += mask.segments
    assert (len(segments), sum(segment.crowd for segment in segments)) == (839, 9)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=60), elements=st.booleans()))
def test_painting_inverts_pycocotools_encoding(pixels):
    rle = tools.encode(np.asfortranarray(pixels, np.uint8))
    entry = {"category_id": 1, "iscrowd": 0, "score": None, "area": None}
    mask = instance_mask("", 1, pixels.shape, [{**entry, "segmentation": {**rle, "counts": rle["counts"].decode()}}])
    assert np.array_equal(mask.labels, pixels)


def test_results_leave_out_empty_images(data):
    listing = coco_json(data / "coco/instances/instances_val2014_fakesegm100_results.json")
    scores = [segment.score for item in listing.items for segment in item.truths[0]().segments]
    assert (len(listing.items), len(scores), listing.omits_empty) == (99, 734, True)
    assert all(0 < score <= 1 for score in scores)


def test_panoptic_pngs_equal_their_run_length_form(data):
    folder = data / "coco/panoptic"
    listing, detections = (coco_json(folder / f"panoptic_{n}.json") for n in ("examples", "coco_detection_format"))
    assert (listing.protocol["task"], listing.protocol["ignore"]) == ("panoptic", 0)
    assert (len(listing.protocol["classes"]), len(listing.protocol["things"])) == (133, 80)
    masks = [item.truths[0]() for item in listing.items]
    assert [(len(m.segments), sum(s.crowd for s in m.segments)) for m in masks] == [(18, 1), (32, 2)]
    for mask, item in zip(masks, detections.items, strict=True):
        drawn = item.truths[0]()
        for ours, theirs in zip(mask.segments, drawn.segments, strict=True):
            assert ours.category == theirs.category
            assert np.array_equal(mask.labels == ours.label, drawn.labels == theirs.label)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda segments: segments.pop(), "not among the segments"),
        (lambda segments: segments.append({"id": 5, "category_id": 1}), "has no pixel"),
        (lambda segments: segments.append(segments[0]), "must be distinct"),
    ],
)
def test_panoptic_segments_must_agree_with_the_png(data, tmp_path, change, message):
    content = json.loads((data / "coco/panoptic/panoptic_examples.json").read_text())
    change(content["annotations"][0]["segments_info"])
    with pytest.raises(InputError, match="belong in the folder"):
        read(tmp_path, content)
    shutil.copytree(data / "coco/panoptic/panoptic_examples", tmp_path / "file")
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_encodings(tmp_path, encoding):
    listing, (mask,) = read(tmp_path, document(), encoding)
    assert (listing.items[0].name, listing.protocol["classes"]) == ("é", {3: "café"})
    assert mask.labels.sum() == 9


def test_repeated_stems_keep_their_folders(tmp_path):
    images = [
        {"id": 7 + k, "file_name": name, "height": 5, "width": 6} for k, name in enumerate(["a/1.jpg", "b\\1.jpg"])
    ]
    listing, masks = read(tmp_path, document(images))
    assert [item.name for item in listing.items] == ["a/1", "b/1"]
    assert masks[1].segments == ()


def test_a_polygon_of_two_corners_is_not_a_box(tmp_path):
    _, (mask,) = read(tmp_path, document(segmentation=[[0, 0, 5, 5], *SQUARE]))
    assert mask.labels.sum() == 9


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"images": [', "not valid JSON"),
        ({"shapes": []}, "not a COCO file"),
        ([{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "score": 1}], r"annotations\[0\].segmentation"),
        ([{"image_id": 1, "category_id": 1, "segmentation": SQUARE}], "has no size"),
        (document(segmentation=[]), "no polygon"),
        (document(segmentation=[[1, 1, 4, 1, 4, 1e9]]), "less than or equal"),
        (document(segmentation=[[0, 0, 1e6, 1e6, 0, 9] * 99]), "far outside"),
        (document([{"id": 7, "file_name": "a\0"}]), "file_name"),
        (document(segmentation={"size": [6, 5], "counts": [30]}), "has a mask of 6x5"),
        (document(segmentation={"size": [5, 6], "counts": [3, 90]}), "do not add up"),
        (document(segmentation={"size": [5, 6], "counts": "b'n0'"}), "do not add up"),
        (document(score=float("nan")), "finite"),
        (document(image_id=8), "annotates image 8"),
        (document(category_id=4), "uses category 4"),
        (document([{"id": 7, "height": 5, "width": 6}] * 2), "several images"),
        (document([{"id": 7, "height": 10**5, "width": 10**5}]), "over the limit"),
    ],
)
def test_bad_files_are_refused_by_name(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"file\.json.*{message}"):
        read(tmp_path, content)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocotools.mask", None)
    with pytest.raises(InputError, match='pip install "pycocotools>='):
        read(tmp_path, document())


def test_the_data_set_finds_annotations_and_photographs(tmp_path):
    for folder in ("annotations", "val2017"):
        (tmp_path / folder).mkdir()
    file = tmp_path / "annotations" / "instances_val2017.json"
    file.write_text(json.dumps(document()))
    assert coco(path=tmp_path).items[0].image == tmp_path / "val2017" / "é.jpg"
    assert coco(path=file).items[0].image is None
    with pytest.raises(InputError, match=r"panoptic_val2017\.json"):
        coco(path=tmp_path, kind="panoptic")


@pytest.mark.parametrize("step", [1, 0.5, 0.1, 1e-3])
def test_random_polygons_are_filled_as_pycocotools_fills_them(step):
    """They cross themselves and each other, repeat corners, and leave the image."""
    generator, entry = np.random.default_rng(0), {"category_id": 1, "iscrowd": 0, "score": None, "area": None}
    for _ in range(150):
        shape = tuple(generator.integers(1, 30, 2).tolist())
        reach = generator.choice([3, 30, 60])
        objects = [
            [
                (np.rint(generator.uniform(-reach / 3, reach, 2 * corners) / step) * step).tolist()
                for corners in generator.integers(3, 9, polygons)
            ]
            for polygons in generator.integers(1, 4, 4)
        ]
        mask = instance_mask("", 1, shape, [{**entry, "segmentation": polygons} for polygons in objects])
        assert [segment.rle for segment in mask.segments] == [
            tools.merge(tools.frPyObjects(polygons, *shape)) for polygons in objects
        ]
