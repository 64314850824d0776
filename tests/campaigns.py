"""Small campaigns in the layouts of benchmarks, for the tests of their pictures."""

import json

import numpy as np

import segassay
from harness import save, write


def run(folder, text, **options):
    segassay.run(write(folder / "campaign.toml", f"baselines = false\n{text}"), folder / "results", jobs=1, **options)
    return folder / "results"


def cityscapes(folder, **options):
    """Road on the left and a car on the right, above a void row. A third of the car is taken for road."""
    raw = np.tile(np.where(np.arange(12) < 6, 7, 26), (6, 1))
    raw[-1] = 1
    save(folder / "data/gtFine/val/ulm/ulm_0_gtFine_labelIds.png", raw)
    save(folder / "data/leftImg8bit/val/ulm/ulm_0_leftImg8bit.png", np.dstack([raw * 9] * 3))
    save(folder / "net/ulm_0.png", np.tile(np.where(np.arange(12) < 8, 0, 13), (6, 1)))
    dataset = f"[dataset]\nname = 'cityscapes'\npath = '{folder / 'data'}'\nnumbering = 'train'\n"
    return run(folder, f"metrics = ['miou']\n{dataset}[methods.net]\npredictions = 'net'\n", **options)


def coco_files(folder):
    """The image `found` has a cat and a dog, of which the cat is found. In `lost`, nothing is."""
    from pycocotools.mask import encode

    def entry(image, category, columns):
        pixels = np.zeros((6, 12), np.uint8, order="F")
        pixels[1:5, columns] = 1
        runs = {"size": [6, 12], "counts": encode(pixels)["counts"].decode()}
        return {"image_id": image, "category_id": category, "segmentation": runs, "area": int(pixels.sum())}

    objects = [entry(1, 1, slice(0, 4)), entry(1, 2, slice(6, 10)), entry(2, 2, slice(2, 6))]
    truth = {
        "images": [
            {"id": n, "file_name": f"{name}.png", "height": 6, "width": 12} for n, name in ((1, "found"), (2, "lost"))
        ],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [{**each, "id": number, "iscrowd": 0} for number, each in enumerate(objects, 1)],
    }
    results = [{**objects[0], "score": 0.9}]
    return write(folder / "found.json", json.dumps(results)), write(folder / "truth.json", json.dumps(truth))


def coco(folder, **options):
    coco_files(folder)
    return run(
        folder, "[dataset]\nname = 'coco'\npath = 'truth.json'\n[methods.net]\npredictions = 'found.json'\n", **options
    )
