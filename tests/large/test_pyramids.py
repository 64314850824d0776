"""Where a coarser level lies in its image, and that exported outlines lie there too."""

import json

import numpy as np
import pytest
import tifffile
import zarr

import segassay
from drawings import geojson, qupath, ring
from large_files import blobs, only_in_blocks, save_hdf5
from segassay_api import InputError

COARSE = np.zeros((10, 12), np.uint8)
COARSE[2:5, 3:5], COARSE[6:9, 7:11] = 1, 2
FINE = COARSE.repeat(4, axis=0).repeat(4, axis=1)
BOXES = [[12, 8, 20, 20], [28, 24, 44, 36]]
"""The left, top, right and bottom of the two objects, at full resolution."""


def store(path, *levels, unit="micrometer", shared=None):
    """Each level is an array, its scale, and its translation or None. `shared` is a translation for them all."""
    group, datasets = zarr.create_group(path), []

    def step(kind, value):
        return [] if value is None else [{"type": kind, kind: np.broadcast_to(value, 2).tolist()}]

    for number, (values, scale, translation) in enumerate(levels):
        group.create_array(str(number), data=values)
        steps = step("scale", scale) + step("translation", translation)
        datasets.append({"path": str(number), "coordinateTransformations": steps})
    axes = [{"name": name, "type": "space", **({"unit": unit} if unit else {})} for name in "yx"]
    pyramid = {"axes": axes, "datasets": datasets, "coordinateTransformations": step("translation", shared)}
    group.attrs["ome"] = {"multiscales": [pyramid]}
    return path


def drawn(path):
    return geojson(path, *(qupath(ring(*box)) for box in BOXES))


def pq(prediction, truth, **options):
    options = {"task": "instance", "components": "none", "resample": "resize" not in options, **options}
    return segassay.score(prediction, truth, ["pq"], jobs=1, **options)["pq"]


def boxes(path):
    rings = [np.array(each["geometry"]["coordinates"][0]) for each in json.loads(path.read_text())["features"]]
    return [[*each.min(axis=0), *each.max(axis=0)] for each in rings]


def exported(labels, folder, **options):
    return segassay.export(labels, folder / "exported.geojson", "geojson", **options)


TRANSLATIONS = {
    "none": (None, None),
    "zero": (0, 0),
    "shared": ((70, -3.3), (70, -3.3)),
    "of centres": (None, 0.375),
    "of centres, on a stage": (70, 70.375),
    "of centres, from a corner at zero": (0.125, 0.5),
}


@pytest.mark.parametrize(("fine", "coarse"), TRANSLATIONS.values(), ids=TRANSLATIONS)
def test_a_coarser_level_covers_its_image(tmp_path, fine, coarse):
    image, shapes = store(tmp_path / "a.zarr", (FINE, 0.25, fine), (COARSE, 1, coarse)), drawn(tmp_path / "a.geojson")
    inside, beside = (store(path, (COARSE, 1, coarse)) for path in (image / "labels/cells", tmp_path / "b.zarr"))
    for labels in (image / "1", inside, beside):
        options = {"images": image} if labels == beside else {}
        assert pq(labels, shapes, **options) == pq(labels, image / "0") == pq(image / "0", labels) == 1
        assert boxes(exported(labels, tmp_path, **options)) == BOXES
    with only_in_blocks():
        assert pq(beside, image / "0") == 1


def test_levels_and_labels_without_a_translation_begin_where_their_image_does(tmp_path):
    shapes = drawn(tmp_path / "a.geojson")
    image = store(tmp_path / "a.zarr", (FINE, 0.25, (2, 1)), (COARSE, 1, None), shared=(5, 0.5))
    labels = store(image / "labels/cells", (FINE, 0.25, None), (COARSE, 1, None))
    coarse = store(image / "labels/coarse", (COARSE, 1000, None), unit="nanometer")
    assert [pq(each, shapes) for each in (image / "1", labels, labels / "1", coarse)] == [1] * 4
    assert pq(coarse, labels) == pq(labels, store(tmp_path / "b.zarr", (FINE, 0.25, None)), resample=False) == 1


def test_labels_that_count_in_pixels_in_a_calibrated_image(tmp_path):
    image = store(tmp_path / "a.zarr", (FINE, 0.25, None))
    labels = store(image / "labels/cells", (FINE, 1, None), (COARSE, 4, None), unit=None)
    assert pq(labels / "1", drawn(tmp_path / "a.geojson")) == 1


def test_levels_of_two_stores(tmp_path):
    half = store(tmp_path / "half.zarr", (FINE[::2, ::2], 0.5, None), (COARSE, 1, None))
    full = store(tmp_path / "full.zarr", (FINE, 0.25, None), (FINE[::2, ::2], 0.5, None))
    part = store(tmp_path / "part.zarr", (FINE[5:, 7:], 0.25, (1.25, 1.75)))
    assert pq(half / "1", full) == pq(half / "1", part) == pq(half, full / "1", resample=False) == 1


def test_a_translation_of_its_own_is_that_of_the_first_centre(tmp_path):
    image = store(tmp_path / "a.zarr", (FINE, 0.25, None))
    labels = store(image / "labels/cells", (COARSE, 1, (0.375, 0.625)))  # One pixel of the image to the right.
    assert pq(labels, image / "0") == pytest.approx((7 / 9 + 15 / 17) / 2)


@pytest.mark.parametrize("coarse", [COARSE, np.pad(COARSE, (0, 1))], ids=["rounded down", "rounded up"])
def test_an_odd_size_does_not_stretch_a_level(tmp_path, coarse):
    image = store(tmp_path / "a.zarr", (np.pad(FINE, (0, 3)), 0.25, None), (coarse, 1, None))
    assert pq(image / "1", image) == pq(image / "1", drawn(tmp_path / "a.geojson")) == 1


def test_formats_that_state_a_corner(tmp_path):
    def hdf5(name, values, size, offset):
        return save_hdf5(tmp_path / name, attributes={"resolution": [size] * 2, "offset": offset}, data=values)

    def tiff(name, values, size):
        stated = {"PhysicalSizeX": size, "PhysicalSizeY": size, "Plane": {"PositionX": [0], "PositionY": [0]}}
        tifffile.imwrite(tmp_path / name, values, ome=True, metadata={"axes": "YX", **stated})
        return tmp_path / name

    fine = [hdf5("a.h5", FINE, 2, (0, 0)), tiff("a.tif", FINE, 2), store(tmp_path / "a.zarr", (FINE, 2, None))]
    coarse = [hdf5("b.h5", COARSE[1:, 2:], 8, (8, 16)), tiff("b.tif", COARSE, 8)]
    coarse.append(store(tmp_path / "b.zarr", (COARSE, 8, None)))
    assert [pq(labels, truth) for labels in coarse for truth in fine] == [1] * 9
    assert [pq(labels, truth, resample=False) for labels in fine for truth in fine] == [1] * 9


@pytest.mark.parametrize("seed", range(24))
def test_labels_agree_with_their_own_outlines(tmp_path, seed):
    rng = np.random.default_rng(seed)
    labels, pixel = blobs((11, 14), seed), rng.choice([0.25, 0.2527, 1])
    factors = rng.choice([1, 2, 3, 4, 2.5, 4.0001, 45 / 11, 0.5], 2)
    # Steps of half a pixel put edges through the image's centres.
    translation = [None, rng.integers(0, 12, 2) / 2 * pixel, rng.uniform(0, 6, 2) * pixel][seed % 3]
    image = store(tmp_path / "a.zarr", (np.zeros((60, 70), np.uint8), pixel, None))
    place, options = (image / "labels/cells", {}) if seed % 2 else (tmp_path / "b.zarr", {"images": image})
    path = store(place, (labels, factors * pixel, translation))
    assert pq(path, exported(path, tmp_path, **options), **options) == 1


@pytest.mark.parametrize("size", [(40, 48), (25, 30), (43, 51)])
def test_outlines_of_labels_that_are_scaled_down(tmp_path, size):
    tifffile.imwrite(labels := tmp_path / "a.tif", COARSE)
    with pytest.raises(InputError, match="resize=True"):
        exported(labels, tmp_path, size=size)
    path = exported(labels, tmp_path, size=size, resize=True)
    assert pq(labels, path, size=size, resize=True) == 1
    assert size != FINE.shape or boxes(path) == BOXES


def test_an_image_is_not_taken_for_the_labels_that_it_holds(tmp_path):
    image, beside = store(tmp_path / "a.zarr", (FINE, 0.25, None)), store(tmp_path / "b.zarr", (COARSE, 1, None))
    for name in ("cells", "nuclei"):
        store(image / "labels" / name, (FINE, 1, None), unit=None)
        assert pq(beside, drawn(tmp_path / "a.geojson"), images=image) == 1


@pytest.fixture
def slides(tmp_path):
    """Two slides' images, labels and annotations. The labels of the second lack an object."""
    (tmp_path / "drawn").mkdir()
    for name, labels in (("case1", COARSE), ("case2", COARSE % 2)):
        store(tmp_path / f"images/{name}.zarr", (FINE, 0.25, None))
        store(tmp_path / f"labels/{name}.zarr", (labels, 1, None))
        drawn(tmp_path / f"drawn/{name}.geojson")
    return {"images": tmp_path / "images", "resample": True}


def test_a_folder_of_slides_gives_a_file_for_each(tmp_path, slides):
    folder = segassay.export(tmp_path / "labels", tmp_path / "out", "geojson", **slides)
    assert [boxes(path) for path in sorted(folder.glob("[!.]*"))] == [BOXES, BOXES[:1]]
    segassay.export(tmp_path / "labels/{name}.zarr", folder, "geojson", truth=tmp_path / "drawn", **slides)
    assert [boxes(folder / f"case{number}.geojson") for number in (1, 2)] == [[], BOXES[1:]]


def test_a_folder_is_checked_before_anything_is_written(tmp_path, slides):
    def export(output):
        segassay.export(tmp_path / "labels", tmp_path / output, "geojson", truth=tmp_path / "drawn", **slides)

    (tmp_path / "out").mkdir()
    own = drawn(tmp_path / "out/case2.geojson")
    for output in ("out", "drawn"):
        with pytest.raises(InputError, match="would be overwritten"):
            export(output)
    with pytest.raises(InputError, match="Give a folder in place of"):
        export("all.geojson")
    drawn(tmp_path / "drawn/case3.geojson")
    with pytest.raises(InputError, match="case3"):
        export("out")
    assert (list(own.parent.iterdir()), boxes(own)) == ([own], BOXES)


def test_labels_that_lost_their_image_s_stage_position_are_not_shifted(tmp_path):
    image, shapes = store(tmp_path / "a.zarr", (FINE, 0.25, 2)), drawn(tmp_path / "a.geojson")
    labels = store(tmp_path / "b.zarr", (COARSE, 1, None))
    for job in (
        lambda: pq(labels, shapes, images=image),
        lambda: pq(labels, image),
        lambda: pq(image, labels),
        lambda: exported(labels, tmp_path, images=image),
    ):
        with pytest.raises(InputError, match="only one of them states a stage position"):
            job()
    assert pq(labels, shapes, images=image, resize=True) == 1
    assert pq(store(tmp_path / "c.zarr", (COARSE, 1, 2)), shapes, images=image) == 1


def test_a_part_of_a_slide_of_another_format_is_put_in_its_place(tmp_path):
    part, shapes = store(tmp_path / "a.zarr", (FINE[6:38, 10:46], 0.25, (1.5, 2.5))), drawn(tmp_path / "a.geojson")
    with pytest.raises(InputError, match="a part of their image"):
        pq(part, shapes, resample=False)
    with pytest.raises(InputError, match=r"begins at x = 10 and y = 6.*resample=True.*resize=True"):
        pq(part, shapes, size="40,48", resample=False)
    assert pq(part, shapes, size="40,48") == 1
    assert boxes(exported(part, tmp_path, truth=shapes, size="40,48", resample=True)) == []
    assert boxes(exported(part, tmp_path, size="40,48", resample=True)) == BOXES


def test_exported_errors_are_checked_for_their_scale_as_scores_are(tmp_path):
    half = np.pad(FINE[::2, ::2], ((0, 20), (0, 24)))
    labels, shapes = store(tmp_path / "a.zarr", (half, 0.5, None)), drawn(tmp_path / "a.geojson")
    with pytest.raises(InputError, match="only if it is enlarged 2 times"):
        exported(labels, tmp_path, truth=shapes)
    assert boxes(exported(labels, tmp_path, truth=shapes, size="80,96", resize=True)) == []


def test_a_note_says_that_the_grid_was_assumed_if_nothing_fits(tmp_path):
    labels, shapes = store(tmp_path / "a.zarr", (FINE[:, ::-1], 0.25, None)), drawn(tmp_path / "a.geojson")
    for options, is_noted in (({}, True), ({"size": "40,48"}, False)):
        notes = segassay.score(labels, shapes, ["pq"], jobs=1, task="instance", **options).notes
        assert any("no better than chance" in note for note in notes) == is_noted
