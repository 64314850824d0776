import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays, integer_dtypes
from PIL import Image, ImageSequence

from segassay_api import InputError, Mask
from segassay_plugins.codecs.tiff import read_tiff_image, read_tiff_labels, write_tiff_labels

VOLUME = np.random.default_rng(0).integers(0, 60_000, (5, 16, 24), np.uint16)
BYTES = VOLUME.astype(np.uint8)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tiff") / "mask.tif"


def test_real_masks_equal_pillows(data):
    files = [*(data / "nuclei/dsb2018/masks").iterdir(), *(data / "nuclei").glob("*/*.tif")]
    assert len(files) == 15
    for file in files:
        with Image.open(file) as image:
            expected = np.squeeze([np.array(page) for page in ImageSequence.Iterator(image)])
        assert np.array_equal(read_tiff_labels(file).labels, expected)
        assert np.array_equal(read_tiff_image(file), expected)


def test_pages_of_unequal_size_are_refused(data):
    with pytest.raises(InputError, match=r"no volume .*20x20"):
        read_tiff_labels(data / "images/multipage.tiff")


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_pages_are_slices(path, compression):
    first, *rest = map(Image.fromarray, VOLUME)
    first.save(path, save_all=True, append_images=rest, compression=compression, dpi=(300, 300))
    mask = read_tiff_labels(path)
    assert np.array_equal(mask.labels, VOLUME)
    assert (mask.spacing, mask.lossy) == (None, False)


def test_slices_appended_one_at_a_time(path):
    with tifffile.TiffWriter(path) as file:
        for page in VOLUME:
            file.write(page)
    assert np.array_equal(read_tiff_labels(path).labels, VOLUME)


def test_pyramids_and_thumbnails_are_passed_over(path):
    with tifffile.TiffWriter(path, bigtiff=True, byteorder=">") as file:
        file.write(VOLUME[0], tile=(16, 16), subifds=1)
        file.write(VOLUME[0, ::2, ::2], subfiletype=1)
        file.write(BYTES[0, :3, :3], subfiletype=1)
    assert np.array_equal(read_tiff_labels(path).labels, VOLUME[0])


def test_three_slices_that_tifffile_took_for_colours(path):
    tifffile.imwrite(path, BYTES[:3], photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_tiff_labels(path).labels, BYTES[:3])
    assert np.array_equal(read_tiff_image(path), BYTES[:3].transpose(1, 2, 0))


def test_colour_pictures_and_masks(path):
    tifffile.imwrite(path, VOLUME[:3].transpose(1, 2, 0), photometric="rgb")
    assert np.array_equal(read_tiff_image(path), VOLUME[:3].transpose(1, 2, 0))
    Image.new("RGB", (2, 1), (1, 1, 0)).save(path)
    assert read_tiff_labels(path).labels.tolist() == [[257, 257]]
    inks = Image.frombytes("CMYK", (24, 16), BYTES[:4].tobytes())
    inks.save(path)
    assert np.array_equal(read_tiff_image(path), inks.convert("RGB"))
    Image.new("LAB", (2, 2)).save(path)
    with pytest.raises(InputError, match="CIELAB"):
        read_tiff_image(path)


def test_white_is_zero_changes_the_picture_but_not_the_labels(path):
    tifffile.imwrite(path, np.array([[False, True]]), photometric="miniswhite")
    assert read_tiff_labels(path).labels.tolist() == [[0, 1]]
    assert read_tiff_image(path).pixels.tolist() == [[255, 0]]


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_jpeg_compression_is_lossy(path, mode):
    Image.fromarray(BYTES[0]).convert(mode).save(path, compression="jpeg")
    assert read_tiff_labels(path).lossy


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({"imagej": True, "metadata": {"axes": "ZYX", "spacing": 3.3, "unit": "micron"}}, (3.3, 0.25, 0.1), "um"),
        ({"imagej": True, "metadata": {"axes": "ZYX", "unit": "\\u00B5m"}}, (1, 0.25, 0.1), "um"),
        ({"imagej": True, "metadata": {"axes": "TYX", "unit": "mm"}}, None, None),
        ({"imagej": True}, None, None),
        (
            {
                "ome": True,
                "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.1, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 500}
                | {"PhysicalSizeZUnit": "nm"},
            },
            (0.5, 0.2, 0.1),
            "um",
        ),
        ({"ome": True, "metadata": {"axes": "ZYX"}}, None, None),
    ],
)
def test_stated_spacing_follows_the_array_axes(path, options, spacing, unit):
    tifffile.imwrite(path, VOLUME, resolution=(10, 4), **options)
    mask = read_tiff_labels(path)
    assert np.array_equal(mask.labels, VOLUME)
    assert (mask.spacing, mask.unit) == (spacing, unit)


def test_channels_go_last_in_a_picture_and_stay_in_place_in_a_mask(path):
    channels = np.stack([VOLUME, VOLUME // 2], axis=1)
    tifffile.imwrite(path, channels, imagej=True, metadata={"axes": "ZCYX"})
    assert np.array_equal(read_tiff_image(path), channels.transpose(0, 2, 3, 1))
    mask = read_tiff_labels(path)
    assert np.array_equal(mask.labels, channels)
    assert mask.axes == "dchw"


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "zlib"}, {"compression": "zlib", "metadata": None}, {"imagej": True, "truncate": True}],
)
def test_a_truncated_volume_never_loses_slices_silently(path, options):
    tifffile.imwrite(path, VOLUME, **options)
    content = path.read_bytes()
    for length in range(4, len(content) - 50, 37):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=path.name):
            read_tiff_labels(path)


def test_missing_strips_are_not_filled_with_zeros(path, caplog):
    tifffile.imwrite(path, VOLUME[0], compression="zlib", rowsperstrip=8, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["ImageLength"].overwrite(32)
    with pytest.raises(InputError, match=r"strips or tiles .* missing"):
        read_tiff_labels(path)
    assert not caplog.records


def test_missing_slices_are_not_filled_with_zeros(path):
    tifffile.imwrite(path, VOLUME, ome=True, metadata={"axes": "ZYX"})
    path.write_bytes(path.read_bytes().replace(b'SizeZ="5"', b'SizeZ="6"'))
    with pytest.raises(InputError, match="missing"):
        read_tiff_labels(path)


def test_lzw_data_that_would_crash_the_decoder_is_refused(path):
    noise = np.random.default_rng(0).integers(0, 256, (100, 100), np.uint8)
    Image.fromarray(noise).save(path, compression="tiff_lzw")
    assert np.array_equal(read_tiff_labels(path).labels, noise)
    for codes in ([256, 380, 1, 257], [256, 1, 2, 256, 380, 1, 257]):
        strip = np.packbits([int(bit) for code in codes for bit in f"{code:09b}"]).tobytes()
        tifffile.imwrite(path, iter([strip]), shape=(1, 5), dtype=np.uint8, compression="lzw")
        with pytest.raises(InputError, match="LZW data"):
            read_tiff_labels(path)


@given(arrays(integer_dtypes(endianness="="), array_shapes(min_dims=2, max_dims=3, max_side=4)))
def test_round_trip(path, labels):
    spacing = (0.1, 2.0, 3.0)[: labels.ndim]
    write_tiff_labels(path, Mask(labels, spacing=spacing, unit="µm", provenance={"q": 1}))
    mask = read_tiff_labels(path)
    assert np.array_equal(mask.labels, labels)
    assert np.array_equal(tifffile.imread(path), labels)
    assert (mask.spacing, mask.unit, mask.provenance) == (spacing, "µm", {"q": 1})
