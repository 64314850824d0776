"""What strokes do to a mask, and that it goes back into the kind of file that it came from."""

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import segassay
from harness import save
from segassay import InputError
from segassay.registry.registry import load_registry
from segassay.workbench.editable import Editable
from segassay.workbench.painting import UNPAINTED, corrected, layers
from segassay.workbench.strokes import Stroke
from segassay_api import Mask

LABELS = np.array([[0, 0, 0, 1], [0, 0, 2, 2]])
AFTER = np.array([[2, 0, 0, 0], [0, 0, 2, 2]])
RED, PURPLE, TEAL = (200, 0, 0), (68, 1, 84), (33, 145, 140)


def test_a_later_stroke_covers_an_earlier_one():
    marks = [("scribble", 1, 0), ("brush", 2, 1), ("scribble", 3, 2), ("eraser", 3, 3), ("brush", 0, 4)]
    strokes = [Stroke(tool=tool, label=label, size=1, points=[(x, 0), (4, 0)]) for tool, label, x in marks]
    scribbles, paint = layers(strokes, (1, 5))
    assert scribbles.tolist() == [[1, UNPAINTED, 3, UNPAINTED, UNPAINTED]]
    assert paint.tolist() == [[UNPAINTED, 2, UNPAINTED, UNPAINTED, 0]]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 12, 31])
def test_the_brush_paints_what_its_ring_passes_over(size):
    def painted(*points):
        return corrected(np.zeros((50, 60), int), [Stroke(tool="brush", label=1, size=size, points=points)])

    assert painted((10, 25), (50, 25))[:, 30].sum() == size
    y, x = np.mgrid[:50, :60] - (0 if size % 2 else 0.5)
    start = np.random.default_rng(size).integers(-5, 20, 2)
    path = [tuple(start + step) for step in range(30)] + [(start[0] + 29, start[1] + 29 - step) for step in range(70)]
    in_a_ring = np.any([np.hypot(x - column, y - row) <= size / 2 for column, row in path], axis=0)
    np.testing.assert_array_equal(painted(path[0], path[29], path[-1]), in_a_ring)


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
        ("opaque.png", [(0, 0, 0, 255), (*RED, 255), (*TEAL, 255)], np.uint8),
        ("clear layer.png", [(0, 0, 0, 0), (*RED, 200), (*TEAL, 200)], np.uint8),
        ("clear layer.tif", [(0, 0, 0, 0), (*RED, 200), (*TEAL, 200)], np.uint8),
        ("alpha.png", [(7, 0), (7, 128), (7, 255)], np.uint8),
        ("deep.pgm", [0, 1, 300], np.uint16),
        ("greys.png", [(0, 0, 0), (9, 9, 9), (255, 255, 255)], np.uint8),
    ],
)
def test_another_program_reads_a_corrected_mask_as_it_read_the_old_one(tmp_path, name, table, dtype):
    path = save(tmp_path / name, np.array(table)[LABELS], dtype)
    with Image.open(path) as before, Image.open(correct(path, moved)) as after:
        assert after.mode == before.mode
        np.testing.assert_array_equal(after, np.array(table)[AFTER])


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif"])
def test_a_palette_is_kept(tmp_path, suffix):
    picture = Image.fromarray(LABELS.astype(np.uint8))
    picture.putpalette([*PURPLE, *RED, *TEAL])
    picture.save(tmp_path / f"a{suffix}", optimize=False)
    with Image.open(correct(tmp_path / f"a{suffix}")) as after:
        np.testing.assert_array_equal(after, AFTER)
        np.testing.assert_array_equal(after.convert("RGB"), np.array([PURPLE, RED, TEAL])[AFTER])


def test_a_grey_gif_stays_grey(tmp_path):
    Image.fromarray(40 * LABELS.astype(np.uint8)).save(tmp_path / "a.gif")
    with Image.open(correct(tmp_path / "a.gif", 40 * AFTER)) as after:
        np.testing.assert_array_equal(after.convert("L"), 40 * AFTER)


def tiff_tags(path):
    with tifffile.TiffFile(path) as file:
        tags = {tag.name: repr(tag.value) for tag in file.pages.first.tags if not tag.name.startswith("Strip")}
        return tags, file.byteorder


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("u2", {"imagej": True, "resolution": (4, 2.5), "metadata": {"unit": "um", "Info": "stained"}}),
        ("f4", {"imagej": True, "metadata": {"LUTs": [np.zeros((3, 256), np.uint8)]}}),
        ("u4", {"ome": True, "metadata": {"PhysicalSizeX": 0.3, "PhysicalSizeY": 0.3}}),
        ("i8", {"compression": "lzw", "resolution": (300, 300), "resolutionunit": "centimeter", "bigtiff": True}),
        (">i2", {"byteorder": ">", "datetime": "2020:01:02 03:04:05", "extratags": [(33550, "d", 3, (1, 2, 0))]}),
        ("u1", {"colormap": np.arange(768, dtype=np.uint16).reshape(3, 256) * 80, "software": "µ".encode()}),
    ],
)
def test_a_tiff_changes_in_its_pixels_alone(tmp_path, dtype, options):
    tifffile.imwrite(path := tmp_path / "a.tif", LABELS.astype(dtype), **options)
    after = correct(path)
    assert tiff_tags(after) == tiff_tags(path)
    np.testing.assert_array_equal(tifffile.imread(after), AFTER)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("turn", range(2, 9))
def test_a_turned_mask_stays_turned(tmp_path, suffix, turn):
    (exif := Image.Exif())[274] = turn
    path = save(tmp_path / f"a{suffix}", np.arange(8).reshape((4, 2) if turn >= 5 else (2, 4)), exif=exif)
    editable = Editable.read(load_registry(), path, LABELS.shape)
    editable.write(load_registry(), after := path.with_stem("b"), AFTER)
    assert segassay.read_segmentation(after).exif_orientation == turn
    np.testing.assert_array_equal(segassay.read_labels(after), AFTER)


def test_a_png_keeps_its_depth_and_all_its_chunks(tmp_path):
    picture, notes = Image.fromarray(LABELS.astype(np.uint8)), PngImagePlugin.PngInfo()
    picture.putpalette([*PURPLE, *RED, *TEAL])
    notes.add_text("Author", "Alice")
    notes.add(b"prIv", b"anything", after_idat=True)
    picture.save(path := tmp_path / "a.png", dpi=(300, 150), pnginfo=notes, transparency=0, bits=4)
    assert correct(path, LABELS).read_bytes() == path.read_bytes()
    with Image.open(path) as before, Image.open(correct(path, AFTER * 200)) as wider:
        assert (wider.info["dpi"], wider.info["Author"]) == (before.info["dpi"], "Alice")
        np.testing.assert_array_equal(wider, AFTER * 200)


@pytest.mark.parametrize(("dtype", "label", "wider"), [(bool, 2, np.uint8), (np.uint8, 300, np.uint16)])
def test_a_type_is_widened_only_for_a_label_that_needs_it(tmp_path, dtype, label, wider):
    tifffile.imwrite(path := tmp_path / "a.tif", LABELS.astype(dtype))
    assert tifffile.imread(correct(path, AFTER // 2)).dtype == dtype
    np.testing.assert_array_equal(
        tifffile.imread(correct(path, AFTER // 2 * label)), (AFTER // 2 * label).astype(wider), strict=True
    )


def test_arrays_keep_their_type_name_and_place(tmp_path):
    expected, affine = AFTER.astype(np.int16), np.diag([2.0, 3, 1, 1]) + np.eye(4, k=3) * 9
    np.save(tmp_path / "a.npy", LABELS.astype(np.int16))
    np.savez(tmp_path / "a.npz", cells=LABELS.astype(np.int16))
    nibabel.Nifti1Image(LABELS.astype(np.int16), affine).to_filename(tmp_path / "a.nii")
    np.testing.assert_array_equal(np.load(correct(tmp_path / "a.npy")), expected, strict=True)
    with np.load(correct(tmp_path / "a.npz")) as archive:
        np.testing.assert_array_equal(archive["cells"], expected, strict=True)
    scan = nibabel.load(correct(tmp_path / "a.nii"))
    np.testing.assert_array_equal(np.asarray(scan.dataobj), expected, strict=True)
    np.testing.assert_array_equal(scan.affine, affine)


def test_a_new_label_gets_a_colour_of_its_own(tmp_path):
    path = save(tmp_path / "a.png", np.array([(0, 0, 0), RED, TEAL])[LABELS])
    assert len(np.unique(segassay.read_labels(correct(path, np.arange(8).reshape(2, 4))))) == 8


def test_spacing_stays_and_a_segmenter_no_longer_owns_the_file(tmp_path):
    segassay.write_labels(tmp_path / "a.tif", Mask(LABELS, spacing=(2, 3), provenance={"segmenter": "srm"}))
    after = segassay.read_segmentation(correct(tmp_path / "a.tif"))
    assert after.spacing == (2, 3)
    assert "segmenter" not in after.provenance


@pytest.mark.parametrize("scale", [1, 10**6])
def test_a_region_map_changes_its_encoding_with_its_labels(tmp_path, scale):
    segassay.write_labels(tmp_path / "a.png", LABELS * scale)
    assert len(np.unique(segassay.read_labels(correct(tmp_path / "a.png", np.arange(8).reshape(2, 4) * 99)))) == 8


def test_a_label_that_the_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.bmp"):
        correct(save(tmp_path / "a.bmp", LABELS), AFTER * 200)


def test_one_annotator_of_a_file_of_several_starts_a_new_mask(data, tmp_path):
    registry, path = load_registry(), data / "bsds500/five-images/groundTruth/3063.mat"
    third = segassay.read_labels(path)[2]
    editable = Editable.read(registry, path, third.shape, annotator=2)
    editable.write(registry, tmp_path / "a.png", editable.labels)
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), third)
