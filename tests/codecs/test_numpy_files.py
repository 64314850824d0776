import zipfile
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from segassay_api import BoundaryMap, Grid, Hierarchy, InputError, Mask, Segment, Stack
from segassay_plugins.codecs.npy import read_npy_image, read_npy_labels, write_npy_labels
from segassay_plugins.codecs.npz import read_npz_labels, write_npz_labels

LABELS = np.array([[0, 1, 1], [2, 2, 1]])
RICH = Mask(
    LABELS * 2**40,
    spacing=(0.1, 3.0),
    unit="mm",
    orientation="RA",
    exif_orientation=6,
    void=LABELS == 0,
    boundaries=LABELS == 1,
    segments=(Segment(1, 7, True, 0.5, 3.0, {"size": [2, 3], "counts": "213"}),),
    lossy=True,
    colour_coded=True,
    task="panoptic",
    provenance={"method": "é", "boolean": True, "background": 0},
    axes="wh",
    grid=Grid((1.5, 2, 3), ((0.1, 0, 0), (0, 3, 0))),
    class_names={2: "é", 10: "liver"},
    members={1: (1, 3)},
    palette={0: 0, 1: 255},
    background=0,
    exact=True,
    boolean=True,
    cropped=True,
)
TREE = (LABELS, np.array([3, 3, 4, 4, 4]), np.array([0, 0, 0, 0.1, 1 / 3]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("numpy")


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, Stack):
        for pair in zip(found.masks, expected.masks, strict=True):
            assert_same(*pair)
        return
    for field in fields(expected):
        mine, theirs = getattr(found, field.name), getattr(expected, field.name)
        if isinstance(theirs, np.ndarray):
            np.testing.assert_array_equal(mine, theirs, strict=True)
        else:
            assert mine == theirs


@pytest.mark.parametrize(
    "original",
    [
        RICH,
        Stack((RICH, *(Mask(LABELS + level) for level in range(11)))),
        Hierarchy(*TREE),
        Hierarchy(*TREE, level=0.0, contours=LABELS / 3),
        BoundaryMap(LABELS.astype(np.float32) / 3),
    ],
)
def test_npz_keeps_everything(folder, original):
    write_npz_labels(folder / "a.npz", original)
    assert_same(read_npz_labels(folder / "a.npz"), original)


@given(arrays(np.int64, array_shapes(max_dims=3)))
def test_any_labels_round_trip_and_numpy_reads_them(folder, labels):
    write_npz_labels(folder / "a.npz", Mask(labels.T))
    write_npy_labels(folder / "a.npy", Mask(labels.T))
    assert_same(read_npz_labels(folder / "a.npz"), Mask(labels.T))
    assert_same(read_npy_labels(folder / "a.npy"), Mask(labels.T))
    with np.load(folder / "a.npz") as archive:
        assert np.array_equal(archive["labels"], labels.T)


def test_npz_bytes_depend_on_neither_time_nor_layout(folder):
    write_npz_labels(folder / "a.npz", Mask(LABELS))
    write_npz_labels(folder / "b.npz", Mask(np.asfortranarray(LABELS)))
    assert (folder / "a.npz").read_bytes() == (folder / "b.npz").read_bytes()
    with zipfile.ZipFile(folder / "a.npz") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}


def test_arrays_from_other_programs(folder):
    foreign = np.asfortranarray(LABELS / 2, ">f4")
    np.save(folder / "a.npy", foreign)
    np.savez_compressed(folder / "a.npz", anything=foreign)
    for array in (
        read_npy_labels(folder / "a.npy").labels,
        read_npz_labels(folder / "a.npz").labels,
        read_npy_image(folder / "a.npy"),
    ):
        assert np.array_equal(array, foreign)
        assert array.flags.c_contiguous
        assert array.dtype.isnative


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a": LABELS, "b": LABELS}, r"2 arrays \(a, b\)"),
        ({"a": np.array([{}])}, "pickled"),
        ({"a": np.array(["x"])}, "plain array of numbers"),
        ({"a": np.zeros((2,) * 6)}, "one 2-D or 3-D"),
        ({"a": np.zeros((0, 2))}, "one 2-D or 3-D"),
        ({"segassay": np.frombuffer(b'{"version": 2}', np.uint8)}, "Upgrade"),
        ({"segassay": np.frombuffer(b'{"version": 1, "kind": "mask", "fields": {}}', np.uint8)}, "does not hold"),
    ],
)
def test_unusable_archives_are_refused(folder, members, message):
    np.savez(folder / "a.npz", **members)
    with pytest.raises(InputError, match=message):
        read_npz_labels(folder / "a.npz")


def test_the_size_is_checked_before_allocating(folder):
    with (folder / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<i8", "fortran_order": False, "shape": (10**6, 10**6)})
    for read, message in ((read_npy_labels, "is truncated"), (read_npy_image, "over the limit")):
        with pytest.raises(InputError, match=message):
            read(folder / "a.npy")
