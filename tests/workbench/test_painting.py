"""What strokes do to a mask, and that it goes back into the kind of file that it came from."""

import numpy as np
import pytest
from PIL import Image

import segassay
from harness import save
from segassay import InputError
from segassay.registry.registry import load_registry
from segassay.workbench.editable import Editable
from segassay.workbench.strokes import UNPAINTED, Stroke, corrected, layers
from segassay_api import Mask

LABELS = np.array([[0, 0, 0, 1], [0, 0, 2, 2]])
AFTER = np.array([[2, 0, 0, 0], [0, 0, 2, 2]])
RED, PURPLE, TEAL = (200, 0, 0), (68, 1, 84), (33, 145, 140)


def test_a_later_stroke_covers_an_earlier_one():
    marks = [("scribble", 1, 0), ("brush", 2, 1), ("scribble", 3, 2), ("eraser", 3, 3), ("brush", 0, 4)]
    strokes = [Stroke(tool=tool, label=label, size=1, points=[(x, 0), (4, 0)]) for tool, label, x in marks]
    scribbles, paint = layers(strokes, (1, 5))
    assert scribbles.tolist() == [[1, 0, 3, 0, 0]]
    assert paint.tolist() == [[UNPAINTED, 2, UNPAINTED, UNPAINTED, 0]]


@pytest.mark.parametrize(
    ("label", "columns", "expected"),
    [(7, (0, 0), "77023301"), (0, (3, 4), "11000001"), (7, (1, 4), "77077701"), (3, (6, 6), "11023331")],
    ids=["one piece", "deleting", "merging over the background", "a hole"],
)
def test_relabelling_takes_the_pieces_that_it_touches(label, columns, expected):
    stroke = Stroke(tool="relabel", label=label, size=50, points=[(x, 0) for x in columns])
    assert "".join(map(str, corrected(np.array([[1, 1, 0, 2, 3, 3, 0, 1]]), [stroke])[0])) == expected


def correct(path, labels=AFTER):
    registry, target = load_registry(), path.with_stem("corrected")
    editable = Editable.read(registry, path, LABELS.shape)
    np.testing.assert_array_equal(editable.labels != 0, LABELS != 0)
    editable.write(registry, target, labels(editable.labels) if callable(labels) else labels)
    return target


def moved(labels):
    """`AFTER`, in whatever numbers the file's values have got."""
    return np.where(AFTER, labels[1, 3], 0)


@pytest.mark.parametrize(
    ("name", "table", "dtype"),
    [
        ("grey.png", [0, 128, 255], np.uint8),
        ("grey.bmp", [0, 128, 255], np.uint8),
        ("bilevel.png", [0, 1, 1], bool),
        ("deep.png", [0, 1, 2], np.uint16),
        ("deep.tif", [0, 1, 300], np.uint16),
        ("huge.tif", [0, -5, 10**9], np.int32),
        ("colours.png", [(0, 0, 0), RED, TEAL], np.uint8),
        ("colour map.tif", [PURPLE, RED, TEAL], np.uint8),
        ("greys.png", [(0, 0, 0), (9, 9, 9), (255, 255, 255)], np.uint8),
    ],
)
def test_another_program_reads_a_corrected_mask_as_it_read_the_old_one(tmp_path, name, table, dtype):
    path = save(tmp_path / name, np.array(table)[LABELS], dtype)
    with Image.open(path) as before, Image.open(correct(path, moved)) as after:
        assert after.mode == before.mode
        np.testing.assert_array_equal(after, np.array(table)[AFTER])


@pytest.mark.parametrize("suffix", [".png", ".gif"])
def test_a_palette_is_kept(tmp_path, suffix):
    picture = Image.fromarray(LABELS.astype(np.uint8))
    picture.putpalette([*PURPLE, *RED, *TEAL])
    picture.save(tmp_path / f"a{suffix}", optimize=False)
    with Image.open(correct(tmp_path / f"a{suffix}")) as after:
        np.testing.assert_array_equal(after, AFTER)
        np.testing.assert_array_equal(after.convert("RGB"), np.array([PURPLE, RED, TEAL])[AFTER])


def test_a_new_label_gets_a_colour_of_its_own(tmp_path):
    path = save(tmp_path / "a.png", np.array([(0, 0, 0), RED, TEAL])[LABELS])
    assert len(np.unique(segassay.read_labels(correct(path, np.arange(8).reshape(2, 4))))) == 8


def test_spacing_stays_and_a_segmenter_no_longer_owns_the_file(tmp_path):
    segassay.write_labels(tmp_path / "a.tif", Mask(LABELS, spacing=(2, 3), provenance={"segmenter": "srm"}))
    after = segassay.read_segmentation(correct(tmp_path / "a.tif"))
    assert (after.spacing, after.provenance) == ((2, 3), {})


def test_a_label_that_the_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.bmp"):
        correct(save(tmp_path / "a.bmp", LABELS), AFTER * 200)


def test_one_annotator_of_a_file_of_several_starts_a_new_mask(data, tmp_path):
    registry, path = load_registry(), data / "bsds500/five-images/groundTruth/3063.mat"
    third = segassay.read_labels(path)[2]
    editable = Editable.read(registry, path, third.shape, annotator=2)
    editable.write(registry, tmp_path / "a.png", editable.labels)
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), third)
