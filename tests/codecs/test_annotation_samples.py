"""Files that the tools really saved, against the masks and the areas that those tools give."""

from collections import Counter

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import segassay
from drawings import areas, drawn, listed, names
from segassay_api import Grid


@pytest.fixture
def samples(data):
    return data / "annotations"


def picture(path):
    return np.array(Image.open(path))


def test_labelme(samples):
    cat = drawn(samples / "labelme/cat/1.json")
    assert areas(cat) == [297654]
    assert np.array_equal(cat.labels > 0, picture(samples / "labelme/cat/1.png") > 0)
    shapes = drawn(samples / "labelme/shapes/shapes.json")
    assert areas(shapes) == [26455, 19310, 20841, 4679, 25637]
    assert names(shapes) == ["rectangle", "triangle", "circle", "line", "ellipse"]
    assert np.array_equal(shapes.labels, picture(samples / "labelme/shapes/shapes-objects.png"))


def test_cvat_shapes(samples):
    masks = listed(samples / "cvat/shapes/annotations.xml")
    assert areas(masks["birds"]) == [64847, 87941]
    assert (areas(masks["crack"]), list(masks["crack"].remarks.values())) == ([], [1])
    assert sorted(areas(masks["shapes"])) == [19189, 21359, 25900, 26287]
    assert (len(masks["strawberry"].segments), sum(areas(masks["strawberry"]))) == (17, 21043)
    shapes = masks["shapes"]
    ellipses = [each.label for each, name in zip(shapes.segments, names(shapes), strict=True) if name == "ellipse"]
    exported = picture(samples / "cvat/shapes/SegmentationClass/shapes.png").any(axis=2)
    assert np.array_equal(np.isin(shapes.labels, ellipses), exported)


def test_cvat_masks_whose_runs_stop_short(samples):
    classes = ["live_white", "cluster_live_white", "dead", "cluster_dead", "pest_tubeworm"]
    found = []
    for mask in listed(samples / "cvat/corals/annotations.xml").values():
        total = Counter()
        for name, area in zip(names(mask), areas(mask), strict=True):
            total[name.removeprefix("recruit_")] += area
        found.append([len(mask.segments), *(total[name] for name in classes)])
    assert found == [
        [111, 624691, 622519, 2175, 69839, 60312],
        [3, 0, 0, 0, 0, 15165],
        [41, 280169, 30532, 0, 0, 132826],
        [57, 82003, 182095, 101311, 300744, 0],
        [61, 122186, 53816, 68669, 547270, 0],
    ]


def test_qupath(samples):
    assert areas(drawn(samples / "qupath/qupath05.geojson", (7000, 10000))) == [51675, 71160, 46154]
    regions = drawn(samples / "qupath/annotated_regions_Qupath.geojson", (3000, 3000))
    assert (areas(regions), list(regions.remarks.values())) == ([153446, 357669], [3])


def test_footprints_as_solaris_drew_them(samples):
    grid = Grid((733601.25, 3725138.75), ((0, -0.5), (0.5, 0)), "EPSG:32616")
    found = drawn(samples / "geo/geotiff_labels.geojson", (900, 900), grid=grid).labels > 0
    assert found.sum() == 33818
    assert np.array_equal(found, tifffile.imread(samples / "geo/sample_fp_mask_from_geojson.tif") > 0)


@pytest.mark.parametrize(
    "prediction, truth",
    [
        ("geo/pred.geojson", "../chunked/geotiff/truth.tif"),
        ("../chunked/geotiff/prediction.tif", "geo/gt.geojson"),
        ("../chunked/geotiff/prediction.tif", "geo/gt_epsg4326.json"),
    ],
)
def test_the_published_matches_of_buildings(samples, prediction, truth):
    scores = segassay.score(samples / prediction, samples / truth, ["pq"], jobs=1)
    assert scores["pq.rq"] == pytest.approx(8 / (8 + 20 / 2 + 20 / 2))


def test_longitudes_and_latitudes_give_the_raster_that_gdal_drew(samples):
    raster = segassay.read_segmentation(samples / "../chunked/geotiff/truth.tif")
    found = drawn(samples / "geo/gt_epsg4326.json", raster.shape, grid=raster.grid)
    assert np.array_equal(found.labels, np.where(raster.void, 0, raster.labels))


def test_each_imagej_shape(samples):
    folder, found = samples / "imagej/single", Counter()
    for path in folder.glob("*.roi"):
        mask, expected = drawn(path, (256, 300)), folder / "masks" / f"{path.stem}.png"
        found[expected.exists()] += 1
        if expected.exists():
            assert np.array_equal(mask.labels[:, :256] > 0, picture(expected) > 0), path.name
        else:
            assert (areas(mask), list(mask.remarks.values())) == ([], [1])
    assert found == {True: 17, False: 6}


def test_an_imagej_set_on_the_slices_of_a_stack(samples):
    mask = drawn(samples / "imagej/bacteria/RoiSet.zip", (224, 2304, 2304))
    assert len(mask.segments) == 1747
    found, expected = mask.labels[209:210][0], picture(samples / "imagej/bacteria/slice-210.png")
    assert np.count_nonzero(found) == 22792
    assert np.array_equal(np.unique(found).searchsorted(found), expected)
    # ImageJ's areas include what lies beyond the image.
    uncut = drawn(samples / "imagej/bacteria/RoiSet.zip", (224, 2400, 2400))
    assert sum(areas(uncut)) == 259176


@pytest.mark.skipif(cv2.__version__.startswith("4.10."), reason="The published areas are from a later OpenCV.")
def test_yolo(samples):
    first = drawn(samples / "yolo/labels/000000036086.txt", (640, 482))
    assert (names(first), areas(first)) == (["sports ball", "person"], [2316, 36396])
    second = drawn(samples / "yolo/labels/000000109005.txt", (428, 640))
    assert (names(second), areas(second)) == (["elephant"], [7265])
