"""What a file says about its mask besides the labels."""

import json

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from PIL import Image

import segassay
from segassay_api import Correction, Grid, InputError, Mask, Segment
from segassay_plugins.codecs.corrections import correct_tiff

LABELS = np.random.default_rng(0).integers(0, 4, (5, 6, 7), np.uint8)
SQUARE = np.pad(np.ones((4, 4), np.uint8), 4)
UTM, DEGREES = {1024: 1, 3072: 32633}, {1024: 2, 2048: 4326}
read = segassay.read_segmentation


def geotiff(path, labels, corner=(500_000, 4e6), size=0.5, keys=UTM, nodata=None):
    directory = [1, 1, 0, len(keys), *(part for key, value in keys.items() for part in (key, 0, 1, value))]
    tags = [
        (33550, "d", 3, (size, size, 0)),
        (33922, "d", 6, (0, 0, 0, *corner, 0)),
        (34735, "H", len(directory), directory),
    ]
    tifffile.imwrite(path, labels, extratags=[*tags, *([(42113, "s", 0, nodata)] if nodata else [])], metadata=None)
    return read(path)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".nii.gz", ".npz"])
def test_a_written_mask_keeps_its_meaning(tmp_path, suffix):
    stated = {
        "class_names": {1: "Gefäß <a]]>", 2: "liver", 10: "cyst"},
        "members": {1: (1, 3), 2: (2, 3)},
        "segments": (Segment(1, 7, score=0.5),),
        "background": 0,
        "boolean": True,
        "exact": True,
        "task": "instance",
        "spacing": (0.5, 2),
        "unit": "mm",
        "grid": Grid((1, 2, 3), ((0, 0.5, 0), (0, 0, -2))),
    }
    segassay.write_labels(tmp_path / f"a{suffix}", Mask(LABELS[0], **stated))
    mask = read(tmp_path / f"a{suffix}")
    assert {name: getattr(mask, name) for name in stated} == stated
    assert not mask.palette


def test_an_archive_has_no_new_field_where_the_first_readers_look(tmp_path):
    segassay.write_labels(tmp_path / "a.npz", Mask(LABELS, axes="dhw", class_names={1: "a"}, background=2))
    with np.load(tmp_path / "a.npz") as archive:
        fields = json.loads(archive["segassay"].tobytes())["fields"]
    assert fields == {
        "exif_orientation": 1,
        "lossy": False,
        "colour_coded": False,
        "grey_colours": False,
        "provenance": {"background": 2},
    }


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif"])
def test_a_palette_gives_each_labels_colour(tmp_path, suffix):
    picture = Image.fromarray(LABELS[0])
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 1, 2, 3])
    picture.save(tmp_path / f"a{suffix}")
    mask = read(tmp_path / f"a{suffix}")
    assert (mask.axes, [mask.palette[label] for label in range(4)]) == ("hw", [0, 0xFF, 0xFF00, 0x030201])


@pytest.mark.parametrize(
    ("options", "axes"),
    [
        ({}, "?hw"),
        ({"imagej": True, "metadata": {"axes": "ZYX"}}, "dhw"),
        ({"imagej": True, "metadata": {"spacing": 2}}, "dhw"),
        ({"ome": True, "metadata": {"axes": "CYX"}}, "chw"),
        ({"photometric": "minisblack", "planarconfig": "contig", "metadata": None}, "hwc"),
        ({"photometric": "minisblack", "planarconfig": "separate", "metadata": None}, "chw"),
    ],
)
def test_a_tiff_names_only_the_axes_that_it_explains(tmp_path, options, axes):
    tifffile.imwrite(tmp_path / "a.tif", LABELS, **options)
    mask = read(tmp_path / "a.tif")
    assert mask.axes == axes
    assert np.array_equal(mask.labels, LABELS)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}},
        {"imagej": True, "resolution": (118.11, 118.11), "metadata": {"unit": "cm"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 352.7778, "PhysicalSizeY": 352.7778}},
    ],
)
def test_print_resolution_is_no_spacing(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", SQUARE, **options)
    assert read(tmp_path / "a.tif").spacing is None


def test_a_microscopes_positions_place_a_crop(tmp_path):
    position = {"PositionX": [2000], "PositionXUnit": ["nm"], "PositionY": [1.5], "PositionYUnit": ["µm"]}
    ome = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "Plane": position}
    tifffile.imwrite(tmp_path / "p.tif", SQUARE[2:, 3:], ome=True, metadata=ome)
    imagej = {"unit": "micron", "xorigin": -1, "yorigin": -1}
    tifffile.imwrite(tmp_path / "t.tif", SQUARE, imagej=True, resolution=(2, 2), metadata=imagej)
    assert segassay.score(read(tmp_path / "p.tif"), read(tmp_path / "t.tif"), ["dice"])["dice"] == 1


def test_gdals_files(data):
    prediction, truth = (read(data / f"chunked/geotiff/{name}.tif") for name in ("prediction", "truth"))
    assert truth.grid == prediction.grid == Grid((736301.25, 3722888.75), ((0, -0.5), (0.5, 0)), "EPSG:32616")
    assert (truth.spacing, truth.unit, prediction.void) == ((0.5, 0.5), "m", None)
    assert truth.void[:100].all()
    assert not truth.void[100:].any()


def test_rasters_are_paired_by_their_place_on_the_map(tmp_path):
    truth = geotiff(tmp_path / "t.tif", SQUARE)
    moved = geotiff(tmp_path / "p.tif", np.roll(SQUARE, (1, -2), (0, 1)), (500_001, 4e6 + 0.5))
    by_centres = geotiff(tmp_path / "p.tif", SQUARE, (500_000.25, 4e6 - 0.25), keys=UTM | {1025: 2})
    assert [segassay.score(mask, truth, ["dice"])["dice"] for mask in (moved, by_centres)] == [1, 1]
    with pytest.raises(InputError, match=r"CRS.*EPSG:32634.*EPSG:32633"):
        segassay.score(geotiff(tmp_path / "p.tif", SQUARE, keys=UTM | {3072: 32634}), truth, ["dice"])


def test_degrees_are_a_position_but_no_spacing(tmp_path):
    truth = geotiff(tmp_path / "t.tif", SQUARE, (13.4, 52.5), 1e-5, DEGREES)
    prediction = geotiff(tmp_path / "p.tif", SQUARE, (13.40002, 52.5), 1e-5, DEGREES)
    assert segassay.score(prediction, truth, ["hausdorff"])["hausdorff"] == 2


@pytest.mark.parametrize(("dtype", "nodata"), [("i2", "-9999"), ("f4", "nan"), ("f4", "-3.4028234663852886e+38")])
def test_nodata_is_void(tmp_path, dtype, nodata):
    labels = np.where(SQUARE, float(nodata), 1).astype(dtype)
    assert np.array_equal(geotiff(tmp_path / "a.tif", labels, nodata=nodata).void, SQUARE)
    assert geotiff(tmp_path / "a.tif", SQUARE, nodata=nodata).void is None


def test_a_mask_page_is_void_and_no_slice(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(SQUARE, metadata=None)
        file.write(SQUARE == 0, photometric="mask", subfiletype=4, metadata=None)
    assert np.array_equal(read(tmp_path / "a.tif").void, SQUARE)


@pytest.mark.parametrize("keys", [UTM, DEGREES])
def test_a_written_raster_stays_a_geotiff(tmp_path, keys):
    mask = geotiff(tmp_path / "a.tif", SQUARE * 9, (13, 52), keys=keys, nodata="9")
    segassay.write_labels(tmp_path / "b.tif", mask)
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        stated = file.geotiff_metadata
        assert file.pages.first.nodata == 9
    assert stated["ModelTransformation"][:2] == [[0.5, 0, 0, 13], [0, -0.5, 0, 52]]
    assert stated.get("ProjectedCSTypeGeoKey", stated.get("GeographicTypeGeoKey")) == max(keys.values())
    assert read(tmp_path / "b.tif").grid == mask.grid


@pytest.mark.parametrize("suffix", [".png", ".tif", ".nii", ".npz"])
def test_a_unit_that_the_format_lacks_is_kept(tmp_path, suffix):
    segassay.write_labels(tmp_path / f"a{suffix}", Mask(SQUARE, spacing=(4, 4), unit="nm"))
    assert read(tmp_path / f"a{suffix}").unit == "nm"


def test_angstroms_are_converted(tmp_path):
    sizes = {"PhysicalSizeX": 5, "PhysicalSizeY": 5, "PhysicalSizeZ": 2}
    units = {"PhysicalSizeXUnit": "Å", "PhysicalSizeYUnit": "Å", "PhysicalSizeZUnit": "nm"}
    tifffile.imwrite(tmp_path / "a.ome.tif", LABELS, metadata={"axes": "ZYX", **sizes, **units})
    imagej = {"axes": "ZYX", "unit": "\\u00C5", "zunit": "nm", "spacing": 2}
    tifffile.imwrite(tmp_path / "a.tif", LABELS, imagej=True, resolution=(0.2, 0.2), metadata=imagej)

    def ome_zarr(depth_unit):
        group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
        group.create_array("0", data=LABELS)
        axes = [{"name": name, "unit": depth_unit if name == "z" else "angstrom"} for name in "zyx"]
        level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [2, 5, 5]}]}
        group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [level]}]
        return read(tmp_path / "a.zarr")

    for mask in (read(tmp_path / "a.ome.tif"), read(tmp_path / "a.tif"), ome_zarr("nanometer")):
        assert (mask.spacing, mask.unit) == ((20, 5, 5), "Å")
    with pytest.raises(InputError, match="mixes the units"):
        ome_zarr("parsec")


@pytest.mark.parametrize("added", [2**15, 0])
def test_imagejs_signed_labels_lose_their_offset_and_get_it_back(tmp_path, added):
    old, new = tmp_path / "old.tif", tmp_path / "new.tif"
    tifffile.imwrite(old, SQUARE.astype("u2") + added, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    assert np.array_equal(read(old).labels, SQUARE)
    correct_tiff(new, Correction(old, read(old), 2 * SQUARE))
    assert np.array_equal(tifffile.imread(new), 2 * SQUARE.astype("u2") + added)
    assert tifffile.imread(new).dtype == "u2"


@pytest.mark.parametrize(("dtype", "nodata"), [("uint8", None), ("uint8", 9), ("float32", float(np.finfo("f4").min))])
@pytest.mark.parametrize("written", [0, 16])
def test_the_tiles_that_gdal_leaves_out(tmp_path, caplog, dtype, nodata, written):
    labels = np.full((32, 32), nodata or 0, dtype)
    labels[:written, :written] = 1
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    place = "EPSG:32633", rasterio.Affine(2, 0, 500_000, 0, -2, 4e6)
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 32, 32, 1, *place, dtype, nodata, **tiles) as file:
        file.write(labels, 1)
    mask = read(tmp_path / "a.tif")
    assert np.array_equal(mask.labels, labels)
    assert mask.void is None if nodata is None else np.array_equal(mask.void, labels != 1)
    assert not caplog.text


@pytest.mark.parametrize(("dtype", "interleave"), [("uint8", "pixel"), ("int16", "band"), ("float32", "pixel")])
@pytest.mark.parametrize("labels", [SQUARE, 0 * SQUARE], ids=["square", "empty"])
def test_a_geotiffs_alpha_band_is_its_void_and_outlasts_a_correction(tmp_path, dtype, interleave, labels):
    alpha = np.pad(np.full((12, 9), 255), ((0, 0), (0, 3)))
    place, old, new = ("EPSG:32633", rasterio.Affine(2, 0, 500_000, 0, -2, 4e6)), tmp_path / "a.tif", tmp_path / "b.tif"
    with rasterio.open(old, "w", "GTiff", 12, 12, 2, *place, dtype, alpha="YES", interleave=interleave) as file:
        file.write(np.array([labels, alpha], dtype))
    mask = read(old)
    assert np.array_equal(mask.labels, labels)
    assert np.array_equal(mask.void, alpha == 0)
    correct_tiff(new, Correction(old, mask, 2 * SQUARE))
    with rasterio.open(new) as file:
        assert np.array_equal(file.read(), [2 * SQUARE, alpha])
