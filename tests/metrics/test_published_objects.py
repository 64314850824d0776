"""Published values of real files, through the whole application."""

import json

import numpy as np
import pytest
import tifffile

import segassay


def spine(data, folder):
    return [data / "volumes" / "spine" / folder / f"{name}.nii.gz" for name in ("pred", "ref")]


def test_pieces_of_the_semantic_spine(data):
    scores = segassay.score(
        *spine(data, "semantic"), metrics=["pq", "dice"], task="instance", components=26, components_on="both"
    )
    assert scores.columns["pq"].details == {"matched": 73, "false": 16, "missed": 14}
    assert scores["pq.sq"] == pytest.approx(0.7940127477906024)
    assert scores["pq"] == pytest.approx(0.6586696657808406)
    assert scores["dice"] == pytest.approx(0.9731641527805414)


def test_three_of_those_matches_cross_classes(data):
    metrics = ["pq", "pq:by_category=false"]
    scores = segassay.score(*spine(data, "semantic"), metrics=metrics, task="panoptic", components=26)
    assert [scores.columns[name].details["matched"] for name in metrics] == [70, 73]


@pytest.mark.parametrize("folder", ["matched_instance", "unmatched_instance"])
def test_instances_of_the_spine(data, folder):
    scores = segassay.score(*spine(data, folder), metrics=["pq", "objects", "dice"], task="instance")
    assert (scores["objects"], scores["objects.missed"]) == (19, 3)
    assert scores["pq.sq"] == pytest.approx(0.8328184295330796)
    assert scores["dice"] == pytest.approx(0.9744370224078394)
    (details,) = scores.columns["objects"].item_details.values()
    iou = {row["true"]: row["iou"] for row in details["rows"] if row["status"] == "matched"}
    assert np.mean([iou[label] for label in range(2, 9)]) == pytest.approx(0.9259373047661901)
    assert np.mean([iou[label] for label in range(102, 109)]) == pytest.approx(0.8897861147389462)


def test_binary_nuclei_are_split_only_on_request(data):
    truth, prediction = tifffile.imread(data / "nuclei/unet_pair/unet.tif")
    split = segassay.score(prediction, truth, metrics=["objects"], task="instance", components=4)
    assert [split["objects"] + split[f"objects.{side}"] for side in ("missed", "false")] == [13, 14]
    with pytest.raises(segassay.InputError, match="components="):
        segassay.score(prediction, truth, metrics=["objects"], task="instance")
    whole = segassay.score(prediction, truth, metrics=["objects"], task="instance", components="none")
    assert whole["objects"] + whole["objects.missed"] == 1


def test_coco_demo_results(data):
    folder = data / "coco" / "instances"
    files = folder / "instances_val2014_fakesegm100_results.json", folder / "instances_val2014_100.json"
    scores = segassay.score(*files, metrics=["coco_ap"], jobs=1)
    published = [0.320, 0.562, 0.299, 0.387, 0.310, 0.327, 0.268, 0.415, 0.417, 0.469, 0.377, 0.381]
    assert list(scores.values()) == pytest.approx(published, abs=5e-4)


def test_coco_ids_are_not_taken_for_file_names(tmp_path, caplog):
    def entry(image_id, category_id=1):
        runs = {"size": [1, 3], "counts": [image_id, 1, 2 - image_id]}
        return {"id": 0, "image_id": image_id, "category_id": category_id, "segmentation": runs, "score": 1}

    images = [{"id": k, "file_name": f"{k + 1}.jpg", "height": 1, "width": 3} for k in range(3)]
    truth = {"images": images, "annotations": [entry(0), entry(1)], "categories": [{"id": 1}]}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    (tmp_path / "results.json").write_text(json.dumps([entry(1), entry(0), entry(0, category_id=0)]))
    scores = segassay.score(tmp_path / "results.json", tmp_path / "truth.json", metrics=["coco_ap", "pq"], jobs=1)
    assert (scores["coco_ap"], scores["pq"]) == pytest.approx((1, 1))
    assert caplog.text.count("number their categories alike") == 1
