"""Zarr, HDF5, TIFF and NPY files, loaded and in blocks, against published values and the libraries that wrote them."""

import json
import zlib
from contextlib import nullcontext

import dask.array
import h5py
import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from skimage.metrics import adapted_rand_error

import segassay
from large_files import blobs, only_in_blocks, save_hdf5, save_zarr
from segassay_api import InputError

TRUTH, PREDICTION = (blobs((40, 50), seed, labels=9).astype(np.uint16) for seed in (0, 1))
both_ways = pytest.mark.parametrize("way", [nullcontext, lambda: only_in_blocks(2**20)], ids=["loaded", "in blocks"])


def score(prediction, truth, metrics=("pq", "voi"), **options):
    return dict(segassay.score(prediction, truth, metrics, jobs=1, **options))


@both_ways
@pytest.mark.parametrize(
    ("prediction", "truth", "published"),
    [
        ("ws-v04.zarr", "gt-v05.zarr", (1.6477441186, 0.1845285981, 2.0676352, 0.5803062, 0.3659741088)),
        ("test-ws.lzf.h5", "test-gt.lzf.h5", (1.6477441186, 0.1845285981, 2.0676352, 0.5803062, 0.3659741088)),
        ("test-seg1.lzf.h5", "test-gt.lzf.h5", (0.3045386084, 0.3648818741, 0.7214871, 0.7510421, 0.1121314328)),
        ("test-seg4.lzf.h5", "test-gt.lzf.h5", (0.2341757980, 0.3950471410, 0.6458069, 0.7786739, 0.1238012404)),
    ],
)
def test_galas_values_for_electron_microscopy(data, way, prediction, truth, published):
    files, metrics = [data / "chunked/em" / name for name in (prediction, truth)], ["voi_split", "voi_merge"]
    with way():
        without_zero, with_zero = score(*files, metrics, ignore=0), score(*files, [*metrics, "adapted_rand_error"])
    assert [*without_zero.values(), *with_zero.values()] == pytest.approx(published, abs=5e-8)


@pytest.mark.parametrize(
    ("inner", "step", "areas"),
    [
        ("", 0.1625, [31417, 125629, 282697]),
        ("labels/organoids/1", 0.325, [7754, 31207, 70374]),
        ("labels/organoids/2", 0.65, [1888, 7698, 17446]),
    ],
)
def test_the_levels_of_a_plates_label_image(data, inner, step, areas):
    mask = segassay.read_segmentation(data / "chunked/organoids/image.zarr" / inner)
    assert np.bincount(mask.labels.ravel())[1:].tolist() == areas
    assert (mask.axes, mask.spacing, mask.unit) == ("dhw", (1, step, step), "um")


@both_ways
def test_buildings_in_cloud_optimised_geotiff(data, way):
    files = [data / "chunked/geotiff" / name for name in ("prediction.tif", "truth.tif")]
    with way():
        scores = score(*files, ["objects", "precision", "recall", "rand"], task="instance")
    assert (scores["objects"], scores["objects.false"], scores["objects.missed"]) == (8, 20, 20)
    assert (scores["precision"], scores["recall"]) == pytest.approx((26210 / 42762, 26210 / 38917))
    assert scores["rand"] == pytest.approx(score(*(tifffile.imread(file)[100:] for file in files), ["rand"])["rand"])


@pytest.mark.parametrize("seed", range(3))
def test_the_adapted_rand_error_is_scikit_images(seed):
    prediction, truth = blobs((20, 30), seed), blobs((20, 30), seed + 9)
    scores = score(prediction, truth, ["adapted_rand_error", "adapted_rand_error:keep_zero=true"])
    expected = [adapted_rand_error(truth, prediction, ignore_labels=ignored)[0] for ignored in ((0,), ())]
    assert list(scores.values()) == pytest.approx(expected)


def sparse_tiles(path, values):
    """As GDAL writes with SPARSE_OK: a tile of zeros has no bytes."""
    tiles = [np.pad(values, (0, 16))[y : y + 16, x : x + 16] for y in range(0, 40, 16) for x in range(0, 50, 16)]
    stored = (zlib.compress(tile.tobytes()) if tile.any() else b"" for tile in tiles)
    tifffile.imwrite(path, stored, shape=values.shape, dtype=values.dtype, tile=(16, 16), compression="zlib")


WRITERS = {
    "tiles.tif": lambda path, values: tifffile.imwrite(path, values, tile=(16, 32), compression="lzw", predictor=True),
    "strips.tif": lambda path, values: tifffile.imwrite(path, values, rowsperstrip=7, compression="zlib", bigtiff=True),
    "plain.tif": lambda path, values: tifffile.imwrite(path, values, byteorder=">"),
    "floats.tif": lambda path, values: tifffile.imwrite(path, values.astype(float), tile=(16, 16)),
    "sparse.tif": sparse_tiles,
    "rows.npy": np.save,
    "columns.npy": lambda path, values: np.save(path, np.asfortranarray(values.astype(">i4"))),
    "shards.zarr": lambda path, values: save_zarr(path, values, (8, 8), shards=(16, 24)),
    "dotted.zarr": lambda path, values: save_zarr(path, values, (9, 11), zarr_format=2, order="F"),
    "delta.zarr": lambda path, values: save_zarr(
        path,
        values.astype(">i4"),
        (9, 11),
        zarr_format=2,
        filters=[numcodecs.Delta(">i4")],
        compressors=numcodecs.BZ2(),
    ),
    "turned.zarr": lambda path, values: save_zarr(
        path, values, (9, 11), filters=zarr.codecs.TransposeCodec(order=(1, 0))
    ),
    "filled.zarr": lambda path, values: save_zarr(path, np.where(values, values, 99), (8, 8), fill_value=99),
    "no suffix": lambda path, values: save_zarr(path, values[None, None], (1, 1, 16, 16)),
    "chunks.h5": lambda path, values: save_hdf5(path, data=values, chunks=(7, 9), compression="gzip"),
    "plain.hdf5": lambda path, values: save_hdf5(path, data=values),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_layout_gives_the_numbers_of_its_array(tmp_path, name):
    prediction = PREDICTION.copy()
    prediction[:16, :32] = 0
    WRITERS[name](tmp_path / name, prediction)
    truth = save_zarr(tmp_path / "truth.zarr", TRUTH, (16, 16))
    expected = pytest.approx(score(prediction, TRUTH, ["voi", "rand"]))
    assert score(tmp_path / name, truth, ["voi", "rand"]) == expected
    with only_in_blocks():
        assert score(tmp_path / name, truth, ["voi", "rand"]) == expected


def test_the_pages_of_a_tiff_volume(tmp_path):
    volumes = [blobs((6, 20, 35), seed, labels=9).astype(np.uint8) for seed in (0, 1)]
    for name, volume in zip("ab", volumes, strict=True):
        tifffile.imwrite(tmp_path / f"{name}.tif", volume, tile=(16, 16), compression="zlib", metadata={"axes": "ZYX"})
    with only_in_blocks():
        found = score(tmp_path / "a.tif", tmp_path / "b.tif")
    assert found == pytest.approx(score(*volumes, axes="dhw"))


def test_arrays_of_other_libraries_are_read_in_blocks(tmp_path):
    np.save(tmp_path / "a.npy", TRUTH)
    expected = pytest.approx(score(PREDICTION, TRUTH))
    with h5py.File(save_hdf5(tmp_path / "a.h5", data=PREDICTION, chunks=(20, 20))) as file, only_in_blocks():
        assert score(dask.array.from_array(PREDICTION, 20), zarr.array(TRUTH, chunks=(20, 20))) == expected
        assert score(file["labels"], np.load(tmp_path / "a.npy", mmap_mode="r")) == expected


def test_an_array_that_lists_the_length_of_each_chunk_as_xarray_does():
    class Labelled:
        shape, dtype, chunks = TRUTH.shape, TRUTH.dtype, ((30, 10), (20, 20, 10))
        __getitem__ = staticmethod(PREDICTION.__getitem__)

    with only_in_blocks():
        found = score(Labelled(), zarr.array(TRUTH))
    assert found == pytest.approx(score(PREDICTION, TRUTH))


@both_ways
@pytest.mark.parametrize("mode", ["r", "a"])
def test_an_hdf5_file_that_the_user_has_open(tmp_path, way, mode):
    path = save_hdf5(tmp_path / "a.h5", data=TRUTH, chunks=(20, 20))
    with h5py.File(path, mode), way():
        assert score(path, path) == {"pq": 1, "pq.sq": 1, "pq.rq": 1, "voi": 0}


def test_an_hdf5_filter_that_is_not_installed_is_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        labels = file.create_dataset("a", (8, 8), "u1", chunks=(8, 8), compression=32001, allow_unknown_filter=True)
        labels.id.write_direct_chunk((0, 0), bytes(20))
    with pytest.raises(InputError, match="filter 32001, which h5py lacks"):
        segassay.read_labels(tmp_path / "a.h5")


@pytest.mark.parametrize("inner", ["scale1", "scale1/image"])
def test_a_level_in_a_group_of_its_own_as_ngff_zarr_writes_it(tmp_path, inner):
    group, levels = zarr.open_group(tmp_path / "a.zarr", mode="w"), []
    for level, step in enumerate((1, 2)):
        group.create_array(path := f"scale{level}/image", data=TRUTH[::step, ::step])
        levels.append({"path": path, "coordinateTransformations": [{"type": "scale", "scale": [3 * step] * 2}]})
    group.attrs["ome"] = {"multiscales": [{"axes": [{"name": "y"}, {"name": "x"}], "datasets": levels}]}
    mask = segassay.read_segmentation(tmp_path / "a.zarr" / inner)
    assert (mask.spacing, mask.full_image.shape) == ((6, 6), TRUTH.shape)


def ome_zarr(path, values, scale=(1, 1), translation=(0, 0), name="cells", unit="micrometer"):
    group = zarr.open_group(path, mode="a")
    group.attrs["ome"] = {"multiscales": []}
    steps = [{"type": "scale", "scale": [1, *scale]}, {"type": "translation", "translation": [0, *translation]}]
    axes = [{"name": "c", "type": "channel"}, *({"name": axis, "type": "space", "unit": unit} for axis in "yx")]
    labels = group.require_group("labels").create_group(name)
    labels.attrs["ome"] = {
        "multiscales": [{"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}]
    }
    labels.create_array("0", data=values[None], chunks=(1, 16, 16))
    return path


@both_ways
def test_a_crop_in_ome_zarr_is_put_in_its_place(tmp_path, way):
    truth = ome_zarr(tmp_path / "truth.zarr", TRUTH, (0.5, 0.25))
    crop = ome_zarr(tmp_path / "crop.zarr", PREDICTION[10:, 8:], (500, 250), (5000, 2000), unit="nanometer")
    coarse = ome_zarr(tmp_path / "coarse.zarr", PREDICTION, (1, 1))
    expected = score(np.pad(PREDICTION[10:, 8:], ((10, 0), (8, 0))), TRUTH, ["pq", "assd"], spacing=(0.5, 0.25))
    with way():
        assert score(crop, truth, ["pq", "assd"]) == pytest.approx(expected)
        with pytest.raises(InputError, match="does not lie on its truth's grid"):
            score(coarse, truth)


def test_a_file_with_several_arrays_asks_for_one_and_the_advice_works(tmp_path):
    for name, values in (("cells", TRUTH), ("nuclei", PREDICTION)):
        ome_zarr(tmp_path / "a.zarr", values, name=name)
        save_hdf5(tmp_path / "a.h5", f"volumes/{name}", data=values)
    for file in ("a.zarr", "a.h5"):
        with pytest.raises(InputError, match="holds several") as refusal:
            segassay.read_labels(tmp_path / file)
        advised = str(refusal.value).partition("as in ")[2].removesuffix(".")
        assert np.array_equal(segassay.read_labels(advised), TRUTH)


def test_folders_and_patterns_of_stores_pair_by_name(tmp_path):
    (tmp_path / "hdf5").mkdir()
    for name, values in (("a", TRUTH), ("b", PREDICTION)):
        ome_zarr(tmp_path / "zarr" / f"{name}.zarr", values)
        save_hdf5(tmp_path / "hdf5" / f"{name}.h5", "labels/cells", data=TRUTH)
    expected = {"a": 0, "b": pytest.approx(score(PREDICTION, TRUTH)["voi"])}
    for sides in (("zarr", "hdf5"), ("zarr/{name}.zarr/labels/cells", "hdf5/{name}.h5/labels/cells")):
        scores = segassay.score(*(tmp_path / side for side in sides), ["voi"], jobs=1)
        assert {name: row["voi"] for name, row in scores.per_item.items()} == expected


@both_ways
def test_a_damaged_chunk_is_named(tmp_path, way):
    damaged = save_zarr(tmp_path / "a.zarr", TRUTH, (16, 16))
    (damaged / "c/1/1").write_bytes(b"\0" * 9)
    with way(), pytest.raises(InputError, match=r"a\.zarr is a damaged Zarr file"):
        score(damaged, save_zarr(tmp_path / "b.zarr", TRUTH, (16, 16)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": [10**9, 10**9]}, r"over the limit of 2\*\*53"),
        ({"shape": [10**30, 5]}, r"over the limit of 2\*\*53"),
        ({"shape": [10**6, 10**6], "chunks": [10**6, 10**6]}, "at most 1 GiB"),
        ({"shape": [0, 50]}, "holds an array of shape"),
        ({"dtype": "<U9", "fill_value": ""}, "Save a plain array of numbers"),
    ],
)
def test_absurd_zarr_headers_are_refused(tmp_path, changes, message):
    path = save_zarr(tmp_path / "a.zarr", TRUTH, (16, 16), zarr_format=2)
    (path / ".zarray").write_text(json.dumps(json.loads((path / ".zarray").read_text("utf-8")) | changes), "utf-8")
    with pytest.raises(InputError, match=message):
        score(path, path)


def test_absurd_tiff_headers_are_refused(tmp_path):
    for options in ({}, {"tile": (16, 16), "compression": "zlib"}):
        tifffile.imwrite(tmp_path / "a.tif", TRUTH, metadata=None, **options)
        with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength"):
                file.pages.first.tags[tag].overwrite(10**6)
        with pytest.raises(InputError, match=r"a\.tif is (truncated|a damaged)"):
            score(tmp_path / "a.tif", tmp_path / "a.tif")


def test_an_empty_hdf5_array_of_absurd_size_is_scored(tmp_path):
    truth = save_hdf5(tmp_path / "a.h5", shape=(10**7, 10**7), dtype="u1")
    prediction = save_hdf5(tmp_path / "b.h5", shape=(10**7, 10**7), dtype="u1", chunks=(1, 1))
    with h5py.File(prediction, "a") as file:
        file["labels"][10**6, 5] = 1
    assert score(prediction, truth, ["huang_dom"])["huang_dom"] == (2 * 10**14 - 1) / (2 * 10**14)
