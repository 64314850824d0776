"""Shapes that were drawn on a slide, against labels that cover a part of it or have another resolution."""

import json

import numpy as np
import pytest
import tifffile
import zarr

import segassay
from drawings import geojson, qupath, ring
from large_files import sparse_zarr
from segassay_api import InputError, limits

SLIDE = (40_000, 48_000)
CELLS = [(1040, 800), (1200, 1600)]
"""The top and the left of each. They are 80 pixels wide."""


def pyramid(path, shrunk=(1,), start=(0, 0), shape=SLIDE, calibrated=True):
    """An OME-Zarr of the cells, with a level for each factor in `shrunk`. It covers `shape` from `start` on."""
    group, levels = zarr.create_group(path), []
    pixel, unit = (0.25, {"unit": "micrometer"}) if calibrated else (1, {})
    for number, by in enumerate(shrunk):
        cells = {
            tuple((np.subtract(cell, start) // by).tolist()): np.full((80 // by,) * 2, label)
            for label, cell in enumerate(CELLS, 1)
        }
        sparse_zarr(path / str(number), tuple(side // by for side in shape), cells)
        centre = [(first + (by - 1) / 2) * pixel for first in start]
        steps = [{"type": "scale", "scale": [by * pixel] * 2}, {"type": "translation", "translation": centre}]
        levels.append({"path": str(number), "coordinateTransformations": steps})
    axes = [{"name": name, "type": "space", **unit} for name in "yx"]
    group.attrs["ome"] = {"multiscales": [{"axes": axes, "datasets": levels}]}
    return path


@pytest.fixture
def drawn(tmp_path):
    return geojson(tmp_path / "slide.geojson", *(qupath(ring(x, y, x + 80, y + 80)) for y, x in CELLS))


def pq(prediction, truth, **options):
    return segassay.score(prediction, truth, ["pq"], jobs=1, **options)["pq"]


def test_a_coarser_level_is_never_taken_for_the_slide(tmp_path, drawn):
    image = pyramid(tmp_path / "image.zarr", (1, 2))
    inside, beside = pyramid(image / "labels/cells", (2,)), pyramid(tmp_path / "model.zarr", (2,))
    for labels, options in ((image / "1", {}), (inside, {}), (beside, {"images": image})):
        with pytest.raises(InputError, match=r"spacing is \(0.5, 0.5\), and not \(0.25, 0.25\).*resample=True"):
            pq(labels, drawn, **options)
        assert pq(labels, drawn, resample=True, **options) == 1
    assert pq(beside, drawn, size=SLIDE, resize=True) == 1


def test_labels_of_a_part_of_the_slide(tmp_path, drawn):
    image, part = pyramid(tmp_path / "image.zarr"), {"start": (400, 600), "shape": (2000, 2000)}
    beside = pyramid(tmp_path / "model.zarr", **part)
    with pytest.raises(InputError, match=r'begins at x = 600 and y = 400.*size="2000,2000".*`images`'):
        pq(beside, drawn)
    assert pq(beside, drawn, size=(2000, 2000)) == 0
    assert pq(beside, drawn, images=image) == pq(pyramid(image / "labels/cells", **part), drawn) == 1


def test_a_store_without_units_places_its_labels_in_pixels(tmp_path, drawn):
    image = pyramid(tmp_path / "image.zarr", (1, 2), calibrated=False)
    with pytest.raises(InputError, match="resample=True"):
        pq(image / "1", drawn)
    assert pq(image / "1", drawn, resample=True) == 1
    assert pq(pyramid(image / "labels/part", (1,), (400, 600), (2000, 2000), calibrated=False), drawn) == 1


def test_an_image_that_is_too_large_to_load_still_gives_its_size(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "slide.tif", np.zeros((40, 60, 3), np.uint8))
    tifffile.imwrite(tmp_path / "half.tif", np.pad(np.ones((4, 4), np.uint8), ((2, 14), (2, 24))))
    files = tmp_path / "half.tif", geojson(tmp_path / "slide.geojson", qupath(ring(4, 4, 12, 12)))
    monkeypatch.setattr(limits, "MAX_PIXELS", 2000)
    monkeypatch.setattr(limits, "LOADED_PIXELS", 2000)
    with pytest.raises(InputError, match=r"its truth has \(40, 60\)"):
        pq(*files, images=tmp_path / "slide.tif", components="none")
    assert pq(*files, images=tmp_path / "slide.tif", components="none", resize=True) == 1


def test_exported_outlines_lie_on_the_slide(tmp_path, drawn):
    image = pyramid(tmp_path / "image.zarr")
    labels = pyramid(image / "labels/cells", (4,), (400, 600), (2000, 2000))
    features = json.loads(segassay.export(labels, tmp_path / "cells.geojson", "geojson").read_text())["features"]
    rings = [np.array(feature["geometry"]["coordinates"][0]) for feature in features]
    assert [[*each.min(axis=0), *each.max(axis=0)] for each in rings] == [[x, y, x + 80, y + 80] for y, x in CELLS]
    errors = segassay.export(labels, tmp_path / "errors.geojson", "geojson", truth=drawn, iou=0.99, resample=True)
    assert json.loads(errors.read_text())["features"] == []


def test_export_takes_a_size_for_shapes_as_it_advises(tmp_path):
    shapes = geojson(tmp_path / "a.geojson", qupath(ring(4, 4, 12, 10)))
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((40, 60, 3), np.uint8))
    with pytest.raises(InputError, match="`images` or `size`"):
        segassay.export(shapes, tmp_path / "none.json", "coco")
    for name, value in {"size": "40,60", "images": tmp_path / "a.tif"}.items():
        coco = json.loads(segassay.export(shapes, tmp_path / f"{name}.json", "coco", **{name: value}).read_text())
        assert (coco["images"][0]["width"], coco["annotations"][0]["bbox"]) == (60, [4, 4, 8, 6])
        again = segassay.export(shapes, tmp_path / f"{name}.geojson", "geojson", **{name: value})
        assert pq(again, shapes, size=(40, 60)) == 1


def test_labels_of_a_slide_against_a_small_truth(tmp_path):
    slide, part = pyramid(tmp_path / "model.zarr"), pyramid(tmp_path / "part.zarr", (1,), (400, 600), (2000, 2000))
    assert pq(slide, part) == pq(slide, pyramid(tmp_path / "coarse.zarr", (40,)), resample=True) == 1
