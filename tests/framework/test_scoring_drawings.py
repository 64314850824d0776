"""Drawn shapes on either side of `score`, and masks that go back to the tools."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from rasterio.features import rasterize
from scipy.ndimage import label as pieces

import segassay
from drawings import boxes, cvat, feature, geojson, labelme, qupath, ring
from harness import save, write
from segassay import InputError
from segassay_api import Grid, Mask, limits, mask_from_objects
from segassay_plugins.codecs._drawn import outlines

SIZE = (20, 30)
CELLS = [(left, 2, left + 3, 6) for left in range(1, 25, 4)]


def score(prediction, truth, *metrics, **options):
    return segassay.score(prediction, truth, metrics or None, jobs=1, **options)


def test_shapes_take_the_other_side_s_grid_and_are_named_in_the_notes(tmp_path):
    line = {"type": "LineString", "coordinates": [[0, 0], [5, 5]]}
    geojson(tmp_path / "drawn/a.geojson", *(qupath(ring(*cell), name="Cell") for cell in CELLS), line)
    write(tmp_path / "drawn/classes.json", '{"pathClasses": []}')
    save(tmp_path / "masks/a.png", boxes(SIZE, *CELLS[:4]))
    scores = score(tmp_path / "masks", tmp_path / "drawn", output=tmp_path / "out")
    assert (scores.protocol.task, scores["object_recall"]) == ("instance", pytest.approx(4 / 6))
    assert "GeoJSON polygons hold the pixels whose centres are inside them." in scores.notes
    assert "Shapes without area, such as points and lines, which are not scored: 1 in the truths." in scores.notes
    assert "No picture" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert score(tmp_path / "drawn", tmp_path / "masks", "object_precision")["object_precision"] == pytest.approx(4 / 6)
    assert score(boxes(SIZE, *CELLS[:3]), tmp_path / "drawn/a.geojson", "dice", task="binary")["dice"] == 2 / 3


def test_two_files_without_a_size_need_the_image_or_the_size(tmp_path):
    first, second = (geojson(tmp_path / f"{right}.geojson", qupath(ring(0, 0, right, 5))) for right in (4, 12))
    with pytest.raises(InputError, match="`images` or `size`"):
        score(first, second)
    assert score(first, second, size="20,30")["dice"] == 0.5
    assert score(first, second, images=save(tmp_path / "a.png", np.zeros((*SIZE, 3))))["dice"] == 0.5


def test_a_smaller_prediction_cannot_cut_shapes_off_the_truth(tmp_path):
    truth = geojson(tmp_path / "a.geojson", qupath(ring(0, 0, 8, 8)), qupath(ring(40, 20, 48, 28)))
    half = save(tmp_path / "a.png", boxes(SIZE, (0, 0, 4, 4), (20, 10, 24, 14)) > 0)
    with pytest.raises(InputError, match="`size` and resize=True"):
        score(half, truth)
    assert score(half, truth, size="40,60", resize=True)["dice"] == 1


def test_labelme_beside_its_photographs_against_yolo(tmp_path):
    cat, dog = ("cat", "rectangle", [[0, 0], [9, 9]]), ("dog", "rectangle", [[16, 0], [24, 9]])
    for name, shapes in {"a": [cat, dog], "b": [dog], "c": [dog]}.items():
        labelme(tmp_path / f"truth/{name}.json", *shapes, size=(16, 32), imagePath=f"..\\truth\\{name}.png")
        save(tmp_path / f"truth/{name}.png", np.zeros((16, 32, 3)))
    write(tmp_path / "labels/classes.txt", "dog\ncat\n")
    lines = "1 0 0 0.28125 0 0.28125 0.5625 0 0.5625\n", "0 0.5 0 0.75 0 0.75 0.5625 0.5 0.5625\n"
    write(tmp_path / "labels/a.txt", "".join(lines))
    write(tmp_path / "labels/b.txt", lines[1])
    assert score(tmp_path / "labels", tmp_path / "truth", "miou")["miou"] == pytest.approx(
        (1166 / 1256 + 1 + 2 / 3) / 3
    )
    assert score(tmp_path / "labels", tmp_path / "truth", "object_recall", task="instance")["object_recall"] == 3 / 4


def test_named_classes_are_never_paired_with_numbers_by_guessing(tmp_path):
    shapes = qupath(ring(0, 0, 5, 5), name="Tumor"), qupath(ring(9, 0, 20, 9), name="Stroma")
    truth, mask = (
        geojson(tmp_path / "a.geojson", *shapes),
        save(tmp_path / "a.png", boxes(SIZE, (0, 0, 5, 5), (9, 0, 20, 9))),
    )
    with pytest.raises(InputError, match="N=Stroma,N=Tumor"):
        score(mask, truth)
    assert score(mask, truth, "miou", classes="1=Tumor,2=Stroma")["miou"] == 1


def test_overlapping_objects_are_matched_whole(tmp_path):
    truth = geojson(tmp_path / "a.geojson", feature(ring(0, 0, 10, 10)), feature(ring(2, 0, 20, 10)))
    prediction = geojson(tmp_path / "b.geojson", feature(ring(0, 0, 10, 10), score=0.5))
    assert score(prediction, truth, "pq", size=SIZE)["pq"] == pytest.approx(1 / 1.5)


def test_cvat_s_images_and_tracks(tmp_path):
    box = '<box label="dog" frame="{0}" outside="{1}" xtl="{0}" ytl="0" xbr="9" ybr="5"/>'
    images = "".join(f'<image name="{name}.jpg" width="30" height="20">{box.format(2, 0)}</image>' for name in "ab")
    for name in "ab":
        save(tmp_path / f"masks/{name}.png", 2 * boxes(SIZE, (2, 0, 9, 5)))
    assert score(tmp_path / "masks", cvat(tmp_path / "images.xml", images), "miou")["miou"] == 1

    meta = "<start_frame>0</start_frame><stop_frame>4</stop_frame>"
    meta += "<original_size><width>30</width><height>20</height></original_size>"
    shapes = [box.format(frame, int(frame == 3)) for frame in range(4)]
    video = cvat(tmp_path / "clip.xml", f'<track id="0" label="dog">{"".join(shapes)}</track>', meta=meta)
    for frame in range(5):
        save(tmp_path / f"frames/{frame}.png", boxes(SIZE, (frame, 0, 9, 5)) * (frame < 3))
    assert score(tmp_path / "frames", video, "davis_j")["davis_j"] == 1
    assert score(video, tmp_path / "frames", "davis_j")["davis_j"] == 1
    sparse = cvat(tmp_path / "keys.xml", f'<track id="0" label="dog">{shapes[0]}{shapes[3]}</track>', meta=meta)
    with pytest.raises(InputError, match="no shape for frame 1"):
        score(tmp_path / "frames", sparse, "davis_j")


def test_a_pickled_cellpose_file_names_the_export_to_use(tmp_path):
    np.save(tmp_path / "a_seg.npy", {"masks": boxes(SIZE, *CELLS)})
    with pytest.raises(InputError, match="--save_png"):
        segassay.read_labels(tmp_path / "a_seg.npy")


@given(st.integers(0, 10**6))
def test_outlines_are_valid_polygons_that_gdal_fills_with_the_same_pixels(seed):
    generator = np.random.default_rng(seed)
    labels = generator.choice(3, (9, 11), p=generator.dirichlet([1, 2, 1]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outlines, "_BLOCK", 4)
        patch.setattr(outlines, "_RUNS_AT_ONCE", 8)
        found = dict(outlines.outlines(Mask(labels), "a"))
    assert sorted(found) == np.setdiff1d(labels, [0]).tolist()
    for label, polygons in found.items():
        assert len(polygons) == pieces(labels == label)[1]
        assert all(len(np.unique(each, axis=0)) == len(each) for rings in polygons for each in rings)
        closed = [[[*each.tolist(), each[0].tolist()] for each in rings] for rings in polygons]
        assert np.array_equal(rasterize([{"type": "MultiPolygon", "coordinates": closed}], (9, 11)), labels == label)


def test_geojson_of_classes_and_of_a_map_reads_back(tmp_path):
    labels = boxes(SIZE, (0, 0, 9, 9), (3, 3, 5, 5))
    path = segassay.export(save(tmp_path / "a.png", labels), tmp_path / "a.geojson", "geojson", classes="1=Tumor,2=Fat")
    properties = json.loads(path.read_bytes())["features"][0]["properties"]
    assert (properties["objectType"], properties["classification"]) == ("annotation", {"name": "Tumor"})
    assert score(path, tmp_path / "a.png", "miou", classes="1=Tumor,2=Fat")["miou"] == 1

    grid = Grid((500000.25, 3999999.75), ((0, -0.5), (0.5, 0)), "EPSG:32633")
    segassay.write_labels(tmp_path / "map.tif", Mask(labels, (0.5, 0.5), "m", grid=grid))
    path = segassay.export(tmp_path / "map.tif", tmp_path / "map.geojson", "geojson")
    inner = np.array(json.loads(path.read_bytes())["features"][1]["geometry"]["coordinates"][0])
    assert [*inner.min(axis=0), *inner.max(axis=0)] == [500001.5, 3999997.5, 500002.5, 3999998.5]
    assert np.linalg.det([inner[1] - inner[0], inner[2] - inner[1]]) > 0
    assert score(path, tmp_path / "map.tif", "pq", task="instance")["pq"] == 1
    with pytest.raises(InputError, match="holds one image"):
        segassay.export(tmp_path, tmp_path / "all.geojson", "geojson")


def test_coco_of_a_folder_opens_in_pycocotools(tmp_path):
    labels = boxes(SIZE, (0, 0, 9, 9), (3, 3, 5, 5))
    for name in "ab":
        save(tmp_path / f"masks/{name}.png", labels)
        save(tmp_path / f"images/{name}.jpg", np.zeros((*SIZE, 3)))
    path = segassay.export(tmp_path / "masks", tmp_path / "all.json", "coco", images=tmp_path / "images")
    document = COCO(path)
    assert [image["file_name"] for image in document.imgs.values()] == ["a.jpg", "b.jpg"]
    assert np.array_equal(sum(k * document.annToMask(each) for k, each in enumerate(document.imgToAnns[2], 1)), labels)
    assert score(tmp_path / "masks", path, "pq")["pq"] == 1


@pytest.mark.parametrize("loaded_pixels", [limits.LOADED_PIXELS, 10])
def test_a_slide_s_errors_go_back_to_qupath(tmp_path, monkeypatch, loaded_pixels):
    zarr = pytest.importorskip("zarr")
    monkeypatch.setattr(limits, "LOADED_PIXELS", loaded_pixels)
    cells = (qupath(ring(*(3 * side for side in cell)), name="Cell") for cell in CELLS)
    truth = geojson(tmp_path / "a.geojson", *cells, qupath(ring(0, 0, 90, 36), name="Region*"))
    labels = boxes(SIZE, *CELLS[:4], (17, 2, 18, 6), (2, 8, 4, 10), (2, 15, 4, 18))
    zarr.create_array(tmp_path / "a.zarr", data=labels.repeat(3, 0).repeat(3, 1), chunks=(32, 32))
    scores = score(tmp_path / "a.zarr", truth, "pq")
    assert scores["pq"] == pytest.approx(4 / (4 + 2 / 2 + 2 / 2))
    assert score(tmp_path / "a.zarr", truth, "dice", task="binary")["dice"] == pytest.approx(2 * 52 / (56 + 72))
    assert score(tmp_path / "a.zarr", truth, "miou", classes="1=Cell")["miou"] == pytest.approx(12 / 72)
    path = segassay.export(tmp_path / "a.zarr", tmp_path / "errors.geojson", "geojson", truth=truth)
    found = [each["properties"] for each in json.loads(path.read_bytes())["features"]]
    assert [(each["classification"]["name"], each["name"], each["measurements"]["IoU"]) for each in found] == [
        ("Missed", "6", 0),
        ("False", "6", 0),
        ("Missed", "5", 0.3333),
        ("False", "5", 0.3333),
    ]


def test_yolo_files_that_are_missing_or_unreadable_are_never_just_left_out(tmp_path):
    line = "0 0.1 0.1 0.5 0.1 0.5 0.5\n"
    for path in ("truth/x/a", "truth/x/b", "found/x/a", "found/x/c"):
        write(tmp_path / f"{path}.txt", line)
    write(tmp_path / "truth/log.txt", "")
    sides = tmp_path / "found", tmp_path / "truth"
    with pytest.raises(InputError, match=r"has no x/c\.txt"):
        score(*sides, size=SIZE)
    write(tmp_path / "truth/x/c.txt", "")
    scores = score(*sides, size=SIZE)
    assert (scores["object_precision"], scores["object_recall"]) == (0.5, 0.5)
    write(tmp_path / "found/x/b.txt", f"class x y\n{line}")
    with pytest.raises(InputError, match=r"Line 1 of .*b\.txt"):
        score(*sides, size=SIZE)


def test_shapes_take_the_size_of_one_plane_of_classes_or_objects(tmp_path):
    shapes = geojson(tmp_path / "a.geojson", *(qupath(ring(*cell)) for cell in CELLS))
    planes = np.array([boxes(SIZE, cell) for cell in CELLS])
    logits = np.array([0.5 - planes.sum(axis=0), planes.sum(axis=0) - 0.5])
    np.save(tmp_path / "logits.npy", logits)
    np.save(tmp_path / "planes.npy", planes)
    assert score(tmp_path / "logits.npy", shapes, "dice", axes="chw", task="binary")["dice"] == 1
    assert score(tmp_path / "planes.npy", shapes, "pq", axes="nhw")["pq"] == 1
    assert score(shapes, tmp_path / "planes.npy", "pq", axes="nhw")["pq"] == 1


def test_the_class_may_lie_in_any_property(tmp_path):
    fields = [feature(ring(0, 0, 10, 10), LandUse="wheat", label="a"), feature(ring(10, 0, 20, 10), LandUse="wood")]
    truth, labels = geojson(tmp_path / "a.geojson", *fields), boxes(SIZE, (0, 0, 10, 10), (10, 0, 20, 5))
    options = {"classes": "1=wheat,2=wood", "output": tmp_path / "out"}
    scores = score(save(tmp_path / "a.png", labels), truth, "miou", class_property="landuse", **options)
    assert scores["miou"] == pytest.approx((1 + 0.5) / 2)
    assert "No picture" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="has no property 'crop'"):
        score(tmp_path / "a.png", truth, "miou", class_property="crop", **options)


def test_saved_objects_that_overlap_are_exported_whole(tmp_path):
    planes = np.array([boxes((20, 30), corners) for corners in ((2, 2, 10, 10), (5, 5, 15, 15))], bool)
    segassay.write_labels(tmp_path / "a.png", mask_from_objects(planes, scores=[0.9, 0.8]))
    written = json.loads(segassay.export(tmp_path / "a.png", tmp_path / "all.json", "coco").read_text())
    assert [(each["area"], each["score"]) for each in written["annotations"]] == [(64, 0.9), (100, 0.8)]


def test_an_image_in_a_store_gives_its_size_and_is_not_called_unreadable(tmp_path):
    zarr = pytest.importorskip("zarr")
    zarr.create_array(tmp_path / "slide.zarr", data=np.ones(SIZE, np.uint8))
    truth = geojson(tmp_path / "a.geojson", *(qupath(ring(*cell)) for cell in CELLS))
    mask = save(tmp_path / "a.png", boxes(SIZE, *CELLS[:4]))
    score(mask, truth, images=tmp_path / "slide.zarr", output=tmp_path / "o")
    report = (tmp_path / "o/report.html").read_text(encoding="utf-8")
    assert "slide.zarr is not shown" in report and "No codec" not in report and "No picture" not in report


def test_drawn_cells_of_very_different_sizes_are_offered_the_instance_task(tmp_path):
    cells = [(1, 1, 2, 2), (3, 1, 4, 2), (5, 5, 25, 18)]
    truth, mask = geojson(tmp_path / "a.geojson", *(qupath(ring(*cell)) for cell in cells)), boxes(SIZE, *cells)
    with pytest.raises(InputError, match='task="instance" if each label is one object'):
        score(mask, truth)
    assert score(mask, truth, task="instance")["pq"] == 1


@pytest.mark.parametrize("loaded_pixels", [limits.LOADED_PIXELS, 10])
def test_true_cells_outside_the_regions_are_not_scored(tmp_path, monkeypatch, loaded_pixels):
    zarr = pytest.importorskip("zarr")
    monkeypatch.setattr(limits, "LOADED_PIXELS", loaded_pixels)
    inside, on_the_edge, outside, also_outside = (1, 2, 4, 6), (8, 2, 12, 6), (15, 2, 18, 6), (22, 2, 25, 6)
    cells = [qupath(ring(*cell)) for cell in (inside, on_the_edge, outside, also_outside)]
    truth = geojson(tmp_path / "a.geojson", *cells, qupath(ring(0, 0, 10, 20), name="Region*"))
    zarr.create_array(tmp_path / "a.zarr", data=boxes(SIZE, inside, (9, 2, 12, 6), (20, 0, 30, 10)), chunks=(8, 8))
    scores = score(tmp_path / "a.zarr", truth, "pq:iou=0.4", "dice", task="instance")
    assert scores["pq:iou=0.4"] == pytest.approx((1 + 4 / 8) / 2)
    assert scores["dice"] == pytest.approx(2 * 16 / (16 + 20))
    assert "Objects wholly outside the regions: 2 in the truths." in scores.notes
    # The same file as a prediction cannot hide its other cells behind its region.
    zarr.create_array(tmp_path / "b.zarr", data=boxes(SIZE, inside), chunks=(8, 8))
    assert score(truth, tmp_path / "b.zarr", "object_precision", task="instance")["object_precision"] == 1 / 4


def test_coco_ap_leaves_out_what_lies_outside_the_regions(tmp_path):
    def detections(*cells):
        found = [qupath(ring(*cell), kind="cell", score=0.9 - place / 10) for place, cell in enumerate(cells)]
        return geojson(tmp_path / "found.geojson", *found)

    inside, on_the_edge = (1, 2, 4, 6), (8, 2, 14, 6)
    cells = [qupath(ring(*cell)) for cell in (inside, on_the_edge, (15, 2, 18, 6))]
    truth = geojson(tmp_path / "a.geojson", *cells, qupath(ring(0, 0, 10, 20), name="Region*"))
    options = {"task": "instance", "size": "20,30"}
    found = detections((20, 10, 24, 14), (9, 10, 14, 14), inside, (8, 2, 20, 6))
    assert score(found, truth, "coco_ap", **options)["coco_ap"] == pytest.approx(1)
    found = detections((5, 10, 11, 14), inside, on_the_edge)  # The first lies mostly in the region, and is false.
    assert score(found, truth, "coco_ap", **options)["coco_ap"] == pytest.approx(2 / 3)


def test_a_box_around_cells_is_not_silently_one_more_cell(tmp_path):
    cells = [qupath(ring(*cell)) for cell in CELLS]
    with pytest.raises(InputError, match=r"a\.geojson .* from x = 0 and y = 1\. .* Region\*"):
        score(boxes(SIZE, *CELLS), geojson(tmp_path / "a.geojson", *cells, qupath(ring(0, 1, 30, 10))), "pq")
    truth = geojson(tmp_path / "a.geojson", *cells, qupath(ring(0, 1, 30, 10), name="Region*"))
    assert score(boxes(SIZE, *CELLS), truth, "pq")["pq"] == 1
    truth = geojson(tmp_path / "a.geojson", *cells, qupath(ring(0, 1, 30, 10), name="Gland"))
    scores = score(boxes(SIZE, *CELLS), truth, "object_recall", task="instance", categories="ignore")
    assert scores["object_recall"] == pytest.approx(6 / 7)
    assert any(note.startswith("Shapes around several much smaller ones") for note in scores.notes)
