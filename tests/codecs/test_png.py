import json
import struct
import subprocess
import sys
import zlib
from unittest import mock

import cv2
import numpy as np
import png
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, PngImagePlugin

from segassay_api import BoundaryMap, InputError, Mask
from segassay_plugins.codecs import _png_stream
from segassay_plugins.codecs.png import read_png_image, read_png_labels, write_png_image, write_png_labels


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("png") / "mask.png"


def saved(path, pixels, **options):
    Image.fromarray(np.array(pixels, np.uint8)).save(path, **options)
    return path


def by_hand(path, width, height, depth, colour_type, lines):
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(lines),
        b"IEND",
    ]
    body = b"".join((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    path.write_bytes(png.signature + body)
    return path


def by_pypng(path):
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    return np.array([list(row) for row in rows]).reshape(height, width, -1), info


def test_pngsuite_pictures_equal_pypng(data):
    files = sorted((data / "pngsuite").glob("*.png"))
    assert len(files) == 161
    for file in files:
        samples, info = by_pypng(file)
        if info["planes"] == 1 and not info["greyscale"]:
            samples = np.array(info["palette"])[samples[..., 0], :3]
        elif info["bitdepth"] < 8:
            samples = samples * 255 // (2 ** info["bitdepth"] - 1)
        pixels = read_png_image(file)
        assert pixels.dtype == (np.uint16 if info["bitdepth"] == 16 else np.uint8)
        assert np.array_equal(np.atleast_3d(pixels), samples), file.name


def test_pngsuite_labels_equal_pypng_or_are_refused_for_a_reason(data):
    for file in sorted((data / "pngsuite").glob("*.png")):
        samples, info = by_pypng(file)
        if info["alpha"] or (info["planes"] == 3 and info["bitdepth"] == 16):
            with pytest.raises(InputError, match=r"both colour and transparency|8 bits a channel"):
                read_png_labels(file)
            continue
        mask = read_png_labels(file)
        coloured = bool((samples != samples[..., :1]).any())
        assert mask.colour_coded == coloured
        assert mask.labels.flags.c_contiguous
        assert np.array_equal(mask.labels, samples @ [1, 256, 65536] if coloured else samples[..., 0]), file.name


@given(
    st.sampled_from(
        [(1, 0, 1), (2, 0, 1), (4, 0, 1), (8, 0, 1), (16, 0, 1), (8, 2, 3), (16, 2, 3), (8, 6, 4), (16, 6, 4)]
    ),
    st.integers(1, 90),
    st.sampled_from([0.01, 0.1, 1]),
    st.integers(0, 2**32),
)
def test_every_filter_equals_pypng_on_flat_and_noisy_rows(path, form, width, density, seed):
    depth, colour_type, channels = form
    random = np.random.default_rng(seed)
    lines = random.integers(0, 256, (25, 1 + (width * channels * depth + 7) // 8), np.uint8)
    lines *= random.random(lines.shape) < density
    lines[:, 0] = random.integers(0, 5, 25)
    by_hand(path, width, 25, depth, colour_type, lines.tobytes())
    scale = 255 // (2**depth - 1) or 1
    for by_kernel in (False, True):
        with mock.patch.object(_png_stream, "_suits_kernel", return_value=by_kernel):
            assert np.array_equal(np.atleast_3d(read_png_image(path)), by_pypng(path)[0] * scale)


@given(st.sampled_from([1, 3]), st.integers(0, 2**32))
def test_objects_between_empty_margins_or_at_an_edge_read_as_they_were_saved(path, channels, seed):
    random = np.random.default_rng(seed)
    pixels = np.zeros((12, 16, channels), np.uint8)
    for _ in range(2):
        (top, bottom), (left, right) = np.sort(random.integers(0, 20, (2, 2)))
        pixels[top:bottom, left:right] = random.integers(0, 3, channels) * 100
    with mock.patch.object(_png_stream, "_suits_kernel", return_value=False):
        assert np.array_equal(read_png_image(saved(path, pixels.squeeze())), pixels.squeeze())
        cv2.imwrite(str(path), pixels[..., ::-1])  # OpenCV filters every row from the left.
        assert np.array_equal(read_png_image(path), pixels.squeeze())


def test_a_row_longer_than_libpng_takes(path):
    labels = read_png_labels(by_hand(path, 1_000_001, 1, 8, 0, b"\1\7" + bytes(1_000_000))).labels
    assert labels.shape == (1, 1_000_001)
    assert (labels == 7).all()


def test_reading_does_not_start_numba(path):
    saved(path, np.arange(2**20).reshape(1024, -1) // 5000)
    code = "import sys, segassay; print(segassay.read_labels(sys.argv[1])[-1, -1], 'numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, path]).split() == [b"209", b"False"]


@pytest.mark.parametrize("form", ["grey", "16-bit", "colour"])
def test_a_real_mask_with_the_filters_of_pillow_and_of_opencv(data, path, form, monkeypatch):
    monkeypatch.setattr(_png_stream, "_suits_kernel", lambda lines: True)
    with Image.open(data / "semantic/voc_void/2007_000129.png") as image:
        grey = np.array(image)
    pixels = {"grey": grey, "16-bit": grey * np.uint16(201), "colour": np.dstack([grey, grey // 2, grey])}[form]
    for save in (Image.fromarray(pixels).save, lambda name: cv2.imwrite(name, pixels)):
        save(str(path))
        assert np.array_equal(read_png_labels(path).labels, pixels @ [1, 256, 65536] if form == "colour" else pixels)


def test_a_palette_does_not_change_the_labels(path):
    for palette in ([0, 0, 0, 128, 0, 0, 0, 128, 0], [9, 9, 9, 0, 0, 0, 255, 255, 255]):
        image = Image.fromarray(np.array([[0, 1, 2]], np.uint8))
        image.putpalette(palette)
        image.save(path)
        assert read_png_labels(path).labels.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("greys", "warns"), [([0, 255], False), ([0, 1, 2], False), ([255, 0], True), ([0, 5, 9], True)]
)
def test_a_palette_of_greys_that_differ_from_the_labels_is_pointed_out(path, caplog, greys, warns):
    with path.open("wb") as file:
        png.Writer(len(greys), 1, palette=[(grey,) * 3 for grey in greys]).write(file, [range(len(greys))])
    assert read_png_labels(path).labels.tolist() == [list(range(len(greys)))]
    assert ("palette indices" in caplog.text) == warns


def test_colours_of_equal_brightness_stay_apart(path):
    mask = read_png_labels(saved(path, [[(255, 0, 0), (0, 130, 0), (1, 1, 0)]]))
    assert mask.labels.tolist() == [[255, 130 * 256, 257]]
    assert mask.colour_coded


def test_all_grey_rgb_is_that_grey_label(path):
    mask = read_png_labels(saved(path, [[(7, 7, 7), (0, 0, 0)]]))
    assert mask.labels.tolist() == [[7, 0]]
    assert (mask.colour_coded, mask.grey_colours) == (False, True)


def test_16_bit_labels_neither_wrap_nor_clip(path):
    cv2.imwrite(str(path), np.array([[0, 1, 257, 300]], np.uint16))
    assert read_png_labels(path).labels.tolist() == [[0, 1, 257, 300]]


@pytest.mark.parametrize(
    ("pixels", "labels"),
    [
        ([(3, 3, 3, 255), (0, 0, 0, 255)], [3, 0]),
        ([(0, 0, 0, 255), (0, 0, 0, 0)], [255, 0]),
        ([(255, 255, 255, 40), (255, 255, 255, 0)], [40, 0]),
        ([(255, 255, 255, 0), (255, 255, 255, 0)], [0, 0]),
        ([(3, 3, 3, 0), (5, 5, 5, 0)], [3, 5]),
        ([(255, 0, 0, 128), (0, 1, 0, 128), (255, 255, 255, 0)], [255, 256, 0]),
        ([(3, 255), (0, 0)], [3, 0]),
        ([(9, 255), (9, 0)], [255, 0]),
    ],
)
def test_masks_with_alpha(path, pixels, labels):
    assert read_png_labels(saved(path, [pixels])).labels.tolist() == [labels]


@pytest.mark.parametrize(
    "pixels",
    [
        [(0, 0, 0, 255), (9, 9, 9, 255), (0, 0, 0, 0)],
        [(9, 9, 9, 255), (5, 5, 5, 0), (0, 0, 0, 0)],
        [(9, 9, 9, 255), (9, 9, 9, 100), (0, 0, 0, 0)],
        [(9, 9, 9, 255), (5, 5, 5, 100)],
    ],
)
def test_ambiguous_alpha_is_refused(path, pixels):
    with pytest.raises(InputError, match="both colour and transparency"):
        read_png_labels(saved(path, [pixels]))


@given(
    st.sampled_from([1, 255, 256, 65535, 65536, 2**24 - 1]).flatmap(
        lambda top: arrays(np.int64, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, top))
    ),
    st.sampled_from("CF"),
)
def test_region_maps_round_trip(path, labels, order):
    write_png_labels(path, Mask(np.asarray(labels, order=order), provenance={"method": "é", "q": np.int8(3)}))
    mask = read_png_labels(path)
    assert np.array_equal(mask.labels, labels)
    assert (mask.colour_coded, mask.grey_colours) == (False, False)
    assert mask.provenance == {"method": "é", "q": 3}


@pytest.mark.parametrize(("top", "mode"), [(True, "P"), (255, "P"), (256, "I;16"), (65537, "RGB"), (0x070707, "RGB")])
def test_region_maps_are_ordinary_pngs(path, top, mode):
    labels = np.array([[False, top]])
    write_png_labels(path, Mask(labels))
    with Image.open(path) as image:
        assert image.mode == mode
        assert json.loads(image.text["segassay"])["version"] == 1
        assert np.array_equal(np.array(image) @ [1, 256, 65536] if mode == "RGB" else image, labels)
    assert np.array_equal(read_png_labels(path).labels, labels)


def test_each_index_has_a_colour_of_its_own(path):
    write_png_labels(path, Mask(np.arange(256).reshape(1, -1)))
    assert len(np.unique(read_png_image(path)[0], axis=0)) == 256


def test_equal_labels_give_equal_bytes(path):
    labels = np.arange(600).reshape(20, 30) // 7
    write_png_labels(path, Mask(labels, provenance={"a": 1, "b": 2}))
    first = path.read_bytes()
    write_png_labels(path, Mask(np.asfortranarray(labels, np.uint16), provenance={"b": 2, "a": 1}))
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "data",
    [Mask(np.array([[-1]])), Mask(np.array([[2**24]])), Mask(np.zeros((2, 2, 2), int)), BoundaryMap(np.zeros((2, 2)))],
)
def test_writing_refuses_what_would_not_survive(path, data):
    with pytest.raises(InputError, match=r"\.npz"):
        write_png_labels(path, data)


@pytest.mark.parametrize(("header", "message"), [('{"version": 2}', "Upgrade"), ("[", "damaged")])
def test_a_newer_or_damaged_header_is_refused(path, header, message):
    info = PngImagePlugin.PngInfo()
    info.add_text("segassay", header)
    with pytest.raises(InputError, match=message):
        read_png_labels(saved(path, [[0]], pnginfo=info))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ((40_000, 40_000, 8, 0, b""), "over the limit"),
        ((1, 2, 8, 0, b"\0\0"), "truncated"),
        ((1, 1, 8, 0, b"\0\0\0\0"), "size in its header"),
        ((1, 1, 8, 0, b"\5\0"), "unknown filter"),
        ((1, 1, 3, 0, b"\0\0"), "no valid picture"),
        ((0, 1, 8, 0, b"\0"), "no valid picture"),
        ((1, 1, 8, 3, b"\0\0"), "palette lacks"),
    ],
)
def test_invalid_files_are_refused(path, fields, message):
    with pytest.raises(InputError, match=message):
        read_png_image(by_hand(path, *fields))


def test_any_changed_byte_is_noticed(path):
    original = saved(path, [[1, 2], [3, 4]]).read_bytes()
    for place in range(len(original)):
        path.write_bytes(original[:place] + bytes([original[place] ^ 1]) + original[place + 1 :])
        with pytest.raises(InputError):
            read_png_labels(path)


def test_a_slide_reads_whatever_pillows_limit(path):
    mask = read_png_labels(by_hand(path, 20_000, 20_000, 1, 0, (bytes(2500) + b"\1") * 20_000))
    assert mask.shape == (20_000, 20_000)
    assert mask.labels[-1, -2:].tolist() == [0, 1]


def test_pictures_are_written_exactly(path):
    image = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)[::-1]
    write_png_image(path, image)
    assert np.array_equal(cv2.imread(str(path))[..., ::-1], image)
