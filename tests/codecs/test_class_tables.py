"""CVAT's labelmap.txt and LabelMe's class_names.txt."""

import numpy as np
import pytest
from PIL import Image

import segassay
from harness import save, write
from segassay import InputError

CLASSES = np.kron([[0, 1], [2, 0]], np.ones((4, 4), np.uint8))
COLOURS = np.array([[0, 0, 0], [250, 50, 83], [90, 90, 90]], np.uint8)
TABLE = "# label:color_rgb:parts:actions\ncat:250,50,83::\nbackground:0,0,0::\ndog:90,90,90::\n"


def test_cvats_export_has_its_own_areas(data):
    mask = segassay.read_segmentation(data / "annotations/cvat/shapes/SegmentationClass/shapes.png")
    labels, areas = np.unique(mask.labels[mask.labels > 0], return_counts=True)
    assert {mask.class_names[label]: area for label, area in zip(labels, areas, strict=True)} == {
        "ellipse": 21359 + 26287,
    }
    assert not segassay.read_segmentation(data / "annotations/cvat/shapes/SegmentationObject/shapes.png").class_names


@pytest.mark.parametrize("classes", [CLASSES, CLASSES // 2 * 2])
@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_colours_become_classes(tmp_path, mode, classes):
    write(tmp_path / "labelmap.txt", TABLE)
    path = tmp_path / "a.png"
    Image.fromarray(COLOURS[classes]).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    mask = segassay.read_segmentation(path)
    assert np.array_equal(mask.labels, classes) and mask.class_names == {0: "background", 1: "cat", 2: "dog"}


def test_labelmes_names_go_with_vocs_colours(tmp_path):
    write(tmp_path / "class_names.txt", "_background_\ncat\ndog")
    colours = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]])
    for values in (CLASSES, colours[CLASSES]):
        mask = segassay.read_segmentation(save(tmp_path / "SegmentationClass/a.png", values))
        assert np.array_equal(mask.labels, CLASSES) and mask.class_names[2] == "dog"


def test_two_exports_pair_by_name_and_an_edited_table_is_noticed(tmp_path):
    for side in "pt":
        write(tmp_path / side / "labelmap.txt", TABLE)
        save(tmp_path / side / "masks/a.png", COLOURS[CLASSES])

    def dice():
        return segassay.score(tmp_path / "p/masks", tmp_path / "t/masks", ["dice"], output=tmp_path / "out")["dice"]

    assert dice() == 1
    write(tmp_path / "p/labelmap.txt", "dog:90,90,90::\ncat:250,50,83::\n")
    assert dice() == 1
    write(tmp_path / "p/labelmap.txt", "cat:90,90,90::\ndog:250,50,83::\n")
    assert dice() == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("cat:250,50,83::", "holds the colour 90,90,90"),
        (TABLE + "cow:90,90,90::", "dog and cow one colour"),
        (TABLE + "cow:900,0,0::", "has the line 'cow:900"),
    ],
)
def test_bad_tables_are_refused(tmp_path, table, message):
    write(tmp_path / "labelmap.txt", table)
    with pytest.raises(InputError, match=message):
        segassay.read_segmentation(save(tmp_path / "a.png", COLOURS[CLASSES]))
