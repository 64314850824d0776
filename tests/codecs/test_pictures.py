"""What the picture formats share, and JPEG, GIF, BMP and PNM."""

import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import segassay
from segassay_api import InputError
from segassay_plugins.codecs import gif_bmp, jpeg, png, pnm, tiff

READERS = {
    ".png": (png.read_png_image, png.read_png_labels),
    ".jpg": (jpeg.read_jpeg_image, jpeg.read_jpeg_labels),
    ".gif": (gif_bmp.read_gif_image, gif_bmp.read_gif_labels),
    ".bmp": (gif_bmp.read_bmp_image, gif_bmp.read_bmp_labels),
    ".tif": (tiff.read_tiff_image, tiff.read_tiff_labels),
    **dict.fromkeys([".pbm", ".pgm", ".ppm"], (pnm.read_pnm_image, pnm.read_pnm_labels)),
}
NOISE = np.random.default_rng(0).integers(0, 256, (24, 40), np.uint8)


def picture(path):
    return READERS[path.suffix][0](path)


def mask(path):
    return READERS[path.suffix][1](path)


def written(path, content):
    path.write_bytes(content)
    return path


def test_real_pictures_equal_pillows(data):
    files = [file for file in (data / "images").iterdir() if file.suffix in READERS]
    assert len(files) == 22
    for file in [*files, data / "bsds500/data/images/val/3096.jpg"]:
        with Image.open(file) as image:
            upright = ImageOps.exif_transpose(image)
            expected = upright.convert({"1": "L", "P": "RGB", "CMYK": "RGB"}.get(image.mode, image.mode))
        pixels = np.asarray(picture(file))
        assert pixels.dtype.isnative
        assert np.array_equal(pixels, expected), file.name


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
@pytest.mark.parametrize("tag", range(10))
def test_pictures_and_masks_are_turned_upright_alike(tmp_path, caplog, suffix, tag):
    image, path = Image.fromarray(NOISE), tmp_path / f"a{suffix}"
    exif = Image.Exif()
    exif[274] = tag
    image.save(path, exif=exif)
    stored = Image.fromarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED) if suffix == ".jpg" else NOISE)
    stored.getexif()[274] = tag
    expected, turned = ImageOps.exif_transpose(stored), 2 <= tag <= 8
    assert np.array_equal(mask(path).labels, expected)
    assert mask(path).labels.flags.c_contiguous
    assert mask(path).exif_orientation == (tag if turned else 1)
    assert "upright" not in caplog.text
    assert np.array_equal(picture(path), expected)
    assert ("must match it as displayed" in caplog.text) == turned


@pytest.mark.parametrize("exif", [b"Exif\0\0junk", b"Exif\0\0II*\0\xff\xff\0\0", b"Exif\0\0II*\0"])
def test_damaged_exif_leaves_the_picture_as_stored(tmp_path, exif):
    Image.fromarray(NOISE).save(tmp_path / "a.jpg", exif=exif)
    assert picture(tmp_path / "a.jpg").shape == NOISE.shape


@pytest.mark.parametrize("suffix", [".png", ".gif"])
def test_animations_are_refused(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(NOISE).save(path, save_all=True, append_images=[Image.fromarray(~NOISE)])
    for read in (picture, mask):
        with pytest.raises(InputError, match="animated"):
            read(path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".bmp", ".tif", ".pgm"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.95])
def test_truncated_files_are_refused(tmp_path, suffix, share):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(NOISE).save(path)
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    for read in (picture, mask):
        with pytest.raises(InputError, match=path.name):
            read(path)


def test_a_thumbnail_does_not_hide_a_truncated_jpeg(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(NOISE).save(path, comment=b"\xff\xd8\xff\xd9")
    with pytest.raises(InputError, match="truncated"):
        picture(written(path, path.read_bytes()[:-50]))


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif", ".pbm"])
def test_one_bit_masks_have_a_white_foreground(tmp_path, suffix):
    Image.fromarray(NOISE > 200).save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(mask(path).labels != 0, NOISE > 200)


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif"])
def test_palette_files_give_indices_and_colours(tmp_path, suffix):
    image, palette = Image.fromarray(NOISE), np.random.default_rng(1).integers(0, 256, (256, 3), np.uint8)
    image.putpalette(palette.tobytes())
    image.save(path := tmp_path / f"a{suffix}", optimize=False)
    assert np.array_equal(mask(path).labels, NOISE)
    assert np.array_equal(picture(path), palette[NOISE])


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif", ".pgm", ".jpg"])
def test_pillows_size_limit_neither_applies_nor_changes(tmp_path, monkeypatch, suffix):
    Image.fromarray(NOISE).save(path := tmp_path / f"a{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert mask(path).shape == NOISE.shape
    assert Image.MAX_IMAGE_PIXELS == 10


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif", ".pgm", ".jpg"])
def test_segassays_size_limit_applies(tmp_path, monkeypatch, suffix):
    Image.fromarray(NOISE).save(path := tmp_path / f"a{suffix}")
    monkeypatch.setattr("segassay_api.limits.MAX_PIXELS", NOISE.size - 1)
    with pytest.raises(InputError, match="24x40, over the limit"):
        mask(path)


def test_an_8_bit_bmp_with_a_black_and_white_palette(tmp_path):
    header = struct.pack("<2sIII", b"BM", 66, 0, 62) + struct.pack("<IiiHHIIiiII", 40, 4, 1, 1, 8, 0, 4, 0, 0, 2, 0)
    path = written(tmp_path / "a.bmp", header + b"\0\0\0\0\xff\xff\xff\0" + b"\0\1\1\0")
    assert mask(path).labels.tolist() == [[0, 1, 1, 0]]
    assert picture(path).tolist() == [[0, 255, 255, 0]]


def test_jpeg_masks_are_lossy_and_colour_ones_are_refused(tmp_path):
    path = tmp_path / "a.jpg"
    Image.fromarray(NOISE).convert("RGB").save(path)
    assert mask(path).lossy
    assert not mask(path).colour_coded
    Image.new("RGB", (8, 8), "red").save(path)
    with pytest.raises(InputError, match="colour JPEG"):
        mask(path)


def test_written_jpegs_keep_their_colours(tmp_path):
    jpeg.write_jpeg_image(tmp_path / "a.jpg", np.full((9, 9, 3), (200, 100, 20), np.uint8))
    assert np.allclose(cv2.imread(str(tmp_path / "a.jpg")), (20, 100, 200), atol=2)


@pytest.mark.parametrize(
    ("content", "labels", "pixels"),
    [
        (b"P2 3 1 5 0 1 5", [0, 1, 5], [0, 51, 255]),
        (b"P2\r\n# 9 9\r\n3 1\r\n5\r\n0 1 # 7\r\n5\r\n", [0, 1, 5], [0, 51, 255]),
        (b"P5\n2 1\n255\n\n ", [10, 32], [10, 32]),
        (b"P5 2 1 65535\n\x01\x2c\x00\x01\n", [300, 1], [300, 1]),
        (b"P6 1 1 65535\n" + 3 * b"\x01\x2c", [300], [[300, 300, 300]]),
        (b"P3 1 1 255 1 2 3", [0x030201], [[1, 2, 3]]),
        (b"P1 3 1\n0 10", [1, 0, 1], [255, 0, 255]),
        (b"P4 3 1\n\x40", [1, 0, 1], [255, 0, 255]),
    ],
)
def test_pnm_values(tmp_path, content, labels, pixels):
    path = written(tmp_path / "a.pgm", content)
    assert mask(path).labels.tolist() == [labels]
    assert picture(path).tolist() == [pixels]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"P2 2 1 5 0 6", "allows up to 5"),
        (b"P2 2 1 5 0 1.5", "whole numbers"),
        (b"P2 2 1 5\n", "truncated"),
        (b"P2 2 1 5 0 1 2", "more than its header"),
        (b"P5 1 1 255\n\0P5 1 1 255\n\0", "more than its header"),
        (b"P5\r\n2 1\r\n255\r\n\0 ", "Windows"),
        (b"P5 0 1 255\n", "size of 0x1"),
    ],
)
def test_bad_pnm_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        mask(written(tmp_path / "a.pgm", content))


@pytest.mark.parametrize("greys", [(0, 5), (0, 9), (9, 0, 200), (7,)])
def test_a_grey_gif_gives_the_greys_that_were_saved(tmp_path, greys):
    labels = np.resize(np.array(greys, np.uint8), (6, 7))
    Image.fromarray(labels).save(tmp_path / "a.gif")
    assert np.array_equal(mask(tmp_path / "a.gif").labels, labels)


@pytest.mark.parametrize("name", ["a.gif", "a.bmp"])
def test_pillows_process_wide_lenience_does_not_apply(tmp_path, monkeypatch, name):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="truncated"):
        segassay.read_labels(path)
