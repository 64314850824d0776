"""Each tool's way of filling shapes, against the library that the tool calls or a picture made by hand."""

import base64
import io
import json
import pickle
import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pycocotools import mask as coco
from rasterio.features import rasterize
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from drawings import areas, boxes, cvat, drawn, feature, geojson, labelme, listed, names, qupath, ring
from harness import write
from segassay_api import Grid, InputError, limits

SIZE = (20, 30)
seeds = st.integers(0, 10**6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shapes")


def scribble(generator):
    """A ring that may cross itself and the image's edges, and that begins inside the image."""
    points = generator.uniform(-4, (34, 24), (generator.integers(3, 9), 2))
    points[0] = generator.uniform(0, (30, 20))
    return points


@given(seeds)
def test_geojson_gives_gdal_s_pixels_in_any_window(folder, seed):
    generator = np.random.default_rng(seed)
    polygons = [[scribble(generator).tolist() for _ in range(generator.integers(1, 3))] for _ in range(3)]
    features = [feature(*[[*each, each[0]] for each in rings]) for rings in polygons]
    expected = rasterize([(each["geometry"], label) for label, each in enumerate(features, 1)], SIZE)
    path = geojson(folder / "a.geojson", *features)
    assert np.array_equal(drawn(path, SIZE).labels, expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "LOADED_PIXELS", 10)
        lazy = pickle.loads(pickle.dumps(drawn(path, SIZE).labels))
    window = tuple(slice(*np.sort(generator.choice(side + 1, 2, replace=False))) for side in SIZE)
    assert np.array_equal(lazy.read(window), expected[window])
    for (top, left), (bottom, right) in lazy.stored_boxes():
        expected[top:bottom, left:right] = 0
    assert not expected.any()


@given(seeds, st.sampled_from(["polygon", "linestrip", "circle", "rectangle"]))
def test_labelme_gives_pillow_s_pixels(folder, seed, kind):
    points = scribble(np.random.default_rng(seed)) * 3 + (0, 20 * (seed % 2))
    points, expected = points[:2] if kind in ("circle", "rectangle") else points, Image.new("L", (90, 80))
    pen, radius = ImageDraw.Draw(expected), np.hypot(*(points[1] - points[0]))
    if kind == "circle":
        pen.ellipse([*(points[0] - radius), *(points[0] + radius)], 1, 1)
    elif kind == "rectangle":
        pen.rectangle([*points.min(axis=0), *points.max(axis=0)], 1, 1)
    elif kind == "polygon":
        pen.polygon(points.ravel().tolist(), 1, 1)
    else:
        pen.line(points.ravel().tolist(), 1, 10)
    path = labelme(folder / "a.json", ("cat", kind, points.tolist()), size=(80, 90))
    assert np.array_equal(drawn(path).labels, expected)


@given(seeds)
def test_yolo_gives_opencv_s_pixels(folder, seed):
    shares = (scribble(np.random.default_rng(seed)) / SIZE[::-1]).round(6)
    corners = (shares.astype(np.float32) * np.float32(SIZE[::-1])).astype(np.int32)
    mask = drawn(write(folder / "a.txt", f"0 {' '.join(map(str, shares.ravel()))}\n"), SIZE)
    assert np.array_equal(mask.labels, cv2.fillPoly(np.zeros(SIZE, np.uint8), [corners], 1))


@given(seeds)
def test_cvat_gives_coco_s_pixels_and_its_own_runs(folder, seed):
    generator = np.random.default_rng(seed)
    points, crop = scribble(generator).round(2), generator.random((4, 5)) < 0.7
    lengths = np.diff(np.flatnonzero(np.diff(crop.ravel(), prepend=False, append=False)), prepend=0)
    body = f"""<image name="a.jpg" width="30" height="20">
        <mask label="dog" rle="{", ".join(map(str, lengths))}" left="3" top="2" width="5" height="4" z_order="1"/>
        <polygon label="cat" points="{";".join(f"{x},{y}" for x, y in points)}"/></image>"""
    expected = 2 * coco.decode(coco.frPyObjects([points.ravel().tolist()], *SIZE))[..., 0]
    expected[2:6, 3:8][crop] = 1
    assert np.array_equal(listed(cvat(folder / "a.xml", body))["a"].labels, expected)


def test_a_feature_keeps_its_parts_holes_class_and_confidence(tmp_path):
    parts = qupath(name="Tumor", measurements={"Detection probability": 0.7})
    parts["geometry"] = {
        "type": "MultiPolygon",
        "coordinates": [[ring(0, 0, 6, 6), ring(2, 2, 4, 4)], [ring(8, 0, 9, 1)]],
    }
    derived = feature(ring(10, 10, 12, 12), classification={"names": ["Tumor", "Positive"]})
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 1]}, "properties": {}}
    mask = drawn(geojson(tmp_path / "a.json", parts, point, derived, qupath(ring(20, 0, 21, 3))), SIZE)
    assert (areas(mask), names(mask)) == ([33, 4, 3], ["Tumor", "Tumor: Positive", "Unclassified"])
    assert [segment.score for segment in mask.segments] == [0.7, None, None]
    assert list(mask.remarks.values()) == [1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_top_level_of_geojson(tmp_path, encoding):
    one = feature(ring(1, 1, 4, 3))
    collection = {"type": "GeometryCollection", "geometries": [one["geometry"]]}
    for document in ([one], one, one["geometry"], collection, {"features": [one], "type": "FeatureCollection"}):
        (tmp_path / "a.json").write_text(json.dumps(document, sort_keys=True), encoding)
        assert areas(drawn(tmp_path / "a.json", SIZE)) == [6]


def test_qupath_s_regions_and_ignored_classes_are_void(tmp_path):
    cell = qupath(ring(2, 2, 4, 4), kind="cell", name="Immune")
    by_hand = qupath(ring(6, 6, 8, 8), name="Immune")
    ignored = qupath(ring(0, 9, 5, 10), name="Ignore*")
    regions = qupath(ring(0, 0, 10, 10), name="Tumor"), qupath(ring(20, 0, 25, 5), name="Region*")
    mask = drawn(geojson(tmp_path / "a.geojson", cell, by_hand, ignored, *regions), SIZE)
    assert np.array_equal(mask.labels, boxes(SIZE, (2, 2, 4, 4), (6, 6, 8, 8)))
    assert np.array_equal(~mask.void, np.isin(boxes(SIZE, (0, 0, 10, 10), (20, 0, 25, 5), (0, 9, 5, 10)), [1, 2]))
    assert mask.class_names == {1: "Immune"}


def test_the_cells_that_qupath_lists_inside_their_annotation(tmp_path):
    cells = [qupath(ring(2, 2, 4, 4), kind="cell"), qupath(ring(6, 6, 8, 8), kind="cell")]
    mask = drawn(geojson(tmp_path / "a.geojson", qupath(ring(0, 0, 10, 10), childObjects=cells)), SIZE)
    assert areas(mask) == [4, 4]
    assert np.array_equal(~mask.void, boxes(SIZE, (0, 0, 10, 10)))


def test_an_unknown_coordinate_system_is_named(tmp_path):
    path = geojson(tmp_path / "a.geojson", feature(ring(2, 2, 4, 4)), crs={"properties": {"name": "EPSG:99999"}})
    with pytest.raises(InputError, match=r"a\.geojson is in EPSG:99999"):
        drawn(path, SIZE, grid=Grid((0, 0), ((0, -1), (1, 0)), "EPSG:32633"))


def test_objects_that_overlap_keep_their_whole_shapes(tmp_path):
    mask = drawn(geojson(tmp_path / "a.geojson", qupath(ring(2, 2, 4, 4)), qupath(ring(0, 0, 8, 5))), SIZE)
    assert np.bincount(mask.labels.ravel()).tolist() == [560, 4, 36]
    assert np.array_equal(coco.decode(mask.segments[1].rle), boxes(SIZE, (0, 0, 8, 5)))


def test_labelme_s_groups_holes_void_and_masks(tmp_path):
    stream = io.BytesIO()
    Image.fromarray(np.uint8([[0, 255], [255, 255]])).save(stream, "PNG")
    shapes = [
        ("cat", "rectangle", [[4, 4], [0, 0]], 1),
        ("dog", "rectangle", [[10, 0], [11, 1]], 1),
        ("cat", "rectangle", [[6, 0], [7, 1]], 1),
        ("_background_", "rectangle", [[1, 1], [2, 2]]),
        ("__ignore__", "rectangle", [[20, 10], [22, 10]]),
        ("dog", "mask", [[14.7, 3.2], [15.1, 4.9]], None, base64.b64encode(stream.getvalue()).decode()),
        ("dog", "polygon", [[1, 1], [2, 2]]),
    ]
    mask = drawn(labelme(tmp_path / "a.json", *shapes))
    assert np.bincount(mask.labels.ravel())[1:].tolist() == [25 + 4 - 4, 4, 3]
    assert (names(mask), mask.void.sum(), mask.labels[3:5, 14:16].tolist()) == (
        ["cat", "dog", "dog"],
        3,
        [[0, 3], [3, 3]],
    )


def test_cvat_s_groups_and_rotation(tmp_path):
    body = """<image name="x/a.jpg" width="30" height="20"><tag label="cat"/>
        <box label="cat" xtl="0" ytl="0" xbr="2" ybr="2" group_id="4"/>
        <box label="dog" xtl="10" ytl="8" xbr="18" ybr="12" rotation="90" group_id="4"/>
        <points label="cat" points="1,1"/></image>"""
    mask = listed(cvat(tmp_path / "a.xml", body))["a"]
    assert np.array_equal(mask.labels, boxes(SIZE, (0, 0, 2, 2), (12, 6, 16, 14)) > 0)
    assert (names(mask), list(mask.remarks.values())) == (["dog"], [1])


def test_yolo_s_boxes_confidences_and_names(tmp_path):
    write(tmp_path / "data.yaml", "names: [no, yes]\n")
    text = "1 0.25 0.25 0.5 0.25 0.5 0.5 0.9\n\n0 0.5 0.5 0.5 0.5 0.8\n1 0.1 0.1 0.2 0.1 0.2 0.2 0.6\n"
    mask = drawn(write(tmp_path / "labels/val/a.txt", text), (20, 20))
    assert (names(mask), areas(mask)) == (["yes", "no", "yes"], [21, 121, 6])
    assert [segment.score for segment in mask.segments] == [0.9, 0.8, 0.6]
    assert np.count_nonzero(mask.labels == 1) == 21


def roi(left, top, right, bottom, **fields):
    return ImagejRoi(roitype=ROI_TYPE.RECT, left=left, top=top, right=right, bottom=bottom, **fields)


def test_imagej_s_slices_and_groups(tmp_path):
    path = tmp_path / "RoiSet.zip"
    roiwrite(path, [roi(0, 0, 2, 2, position=3, group=2, name="a"), roi(1, 1, 4, 4, group=1, name="0001-0002-0002")])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._a.roi", "junk")
    mask = drawn(path, (3, *SIZE))
    assert mask.labels.sum(axis=(1, 2)).tolist() == [18, 0, 4]
    assert [segment.category for segment in mask.segments] == [2, 1]
    with pytest.raises(InputError, match="on 2 slices, from 1 to 3"):
        drawn(path, SIZE)
    with pytest.raises(InputError, match="slice 3, but the other side has 2"):
        drawn(path, (2, *SIZE))


@pytest.mark.parametrize("left", [62_000, 65_530, 70_000])
def test_a_box_beyond_imagej_s_16_bits(tmp_path, left):
    wrapped = np.array([left, 2, left + 10, 7]).astype(np.int16).tolist()
    box = roi(*wrapped, options=ROI_OPTIONS.SUB_PIXEL_RESOLUTION, version=228, xd=left, yd=2, widthd=10, heightd=5)
    box.tofile(tmp_path / "a.roi")
    assert np.array_equal(drawn(tmp_path / "a.roi", (9, 70_010)).labels, boxes((9, 70_010), (left, 2, left + 10, 7)))


def test_a_spline_is_not_taken_for_its_knots(tmp_path):
    spline = ImagejRoi.frompoints([[1, 1], [9, 1], [5, 8]])
    spline.options |= ROI_OPTIONS.SPLINE_FIT
    spline.tofile(tmp_path / "a.roi")
    with pytest.raises(InputError, match="Interpolate"):
        drawn(tmp_path / "a.roi", SIZE)


def test_a_polygon_of_many_points_on_a_huge_slide(tmp_path):
    angles, radius = np.linspace(0, 2 * np.pi, 100_000), 40_000
    circle = (10**6 + radius * np.column_stack([np.cos(angles), np.sin(angles)])).round(2)
    mask = drawn(geojson(tmp_path / "a.geojson", feature(circle.tolist())), (10**7, 10**7))
    assert areas(mask) == [pytest.approx(np.pi * radius**2, rel=1e-6)]
    assert mask.labels[10**6 : 10**6 + 1, 959_998:960_002].tolist() == [[0, 0, 1, 1]]


ZIGZAG = [[step / 100, step % 2 * 10**6] for step in range(100)]
IMAGE = '<image name="a" width="{}" height="20">{}</image>'


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda path: geojson(path, feature(ZIGZAG)), "cross the rows of pixels over"),
        (lambda path: geojson(path, feature(ring(0, 0, float("nan"), 5))), "point at nan"),
        (lambda path: geojson(path, feature(ring(0, 0, 1e300, 5))), r"point at 1e\+300"),
        (lambda path: geojson(path, feature([[0, 0], [1], [2, 2]])), "not pairs of numbers"),
        (lambda path: geojson(path, feature(*ring(0, 0, 4, 4))), "one point for a ring"),
        (lambda path: geojson(path, feature(ring(40, 0, 45, 5))), "reach x = 45 .* only 30 wide"),
        (lambda path: geojson(path, feature(ring(-84.4, 33.61, -84.3, 33.62))), "a GeoTIFF of the same place"),
        (lambda path: geojson(path, feature(ring(0, 0, 4, 4)), crs={"name": "EPSG:32616"}), "no place on one"),
        (lambda path: geojson(path, feature(ring(0, 0, 4, 4), score="high")), "confidence 'high'"),
        (lambda path: labelme(path, size=(10**9, 10**9)), "over the limit"),
        (lambda path: labelme(path, size=(0, None)), "whole numbers above 0"),
        (lambda path: labelme(path, ("a", "polygon", [[0, 0]] * 30_000)), "30,000 points, over the limit"),
        (lambda path: labelme(path, ("a", "circle", [[0, 0], [10**9, 0]])), "far outside"),
        (lambda path: labelme(path, ("a", "star", [[0, 0]])), "type 'star'"),
        (lambda path: cvat(path.with_suffix(".xml"), IMAGE.format(10**12, "")), "over the limit"),
        (lambda path: cvat(path.with_suffix(".xml"), IMAGE.format(30, '<polygon points="1,5;2"/>')), "x,y;x,y"),
        (lambda path: cvat(path.with_suffix(".xml"), IMAGE.format(30, '<box xtl="1,5"/>')), "number as `xtl`"),
        (
            lambda path: cvat(
                path.with_suffix(".xml"), IMAGE.format(30, '<mask rle="1,9" left="0" top="0" width="3" height="3"/>')
            ),
            "within its 3x3 pixels",
        ),
        (lambda path: write(path.with_suffix(".xml"), '<!DOCTYPE a [<!ENTITY b "c">]><annotations />'), "DOCTYPE"),
        (lambda path: write(path.with_suffix(".txt"), "0 10 10 20 10 20.5 20.5"), "Divide each x"),
        (lambda path: write(path.with_suffix(".txt"), "0 0.1 0.1 0.5 0.1 0.5 0.5 0.9 7"), "a track's id"),
        (lambda path: write(path.with_suffix(".txt"), "0" + " 0 0 1 0.0001" * 5000), "thousands of times"),
        (lambda path: write(path.with_suffix(".txt"), "0 0,1 0,1 0,5 0,1 0,5 0,5"), "with spaces between"),
    ],
)
def test_bad_shapes_are_refused_by_name(tmp_path, make, message):
    path = make(tmp_path / "a.json")
    with pytest.raises(InputError, match=message) as refusal:
        drawn(path, (10**6, 30))
    assert path.name in str(refusal.value)
