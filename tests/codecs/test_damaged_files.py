"""A damaged file reads, or is refused by name. It never costs much memory, or speaks through another library's log."""

import io
import json
import logging
import random
import tracemalloc
import zipfile
import zlib

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi
from scipy.io import savemat
from scipy.sparse import csc_array

import segassay
from medical_files import write_dicom_seg, write_slicer
from segassay_api import InputError
from segassay_plugins.codecs.coco import coco_json

LABELS = (np.add.outer(np.arange(9), np.arange(13)) // 5).astype(np.uint8)
SEGMENTS = {"liver": np.stack([LABELS > 1] * 2, -1), "tumour": np.stack([LABELS > 2] * 2, -1)}
OBJECTS = ([[1, 1, 4, 1, 4, 4]], {"size": [5, 6], "counts": [3, 7, 20]}, {"size": [5, 6], "counts": "37d0"})
COCO = {
    "images": [{"id": 7, "height": 5, "width": 6}],
    "annotations": [{"image_id": 7, "category_id": 3, "segmentation": each} for each in OBJECTS],
}
WRITERS = {
    **{
        f"a.{suffix}": lambda path: Image.fromarray(LABELS).save(path) for suffix in ("png", "pgm", "bmp", "gif", "jpg")
    },
    **{f"a.{suffix}": lambda path: segassay.write_labels(path, LABELS) for suffix in ("npy", "npz", "nii", "nii.gz")},
    "a.tif": lambda path: tifffile.imwrite(path, LABELS, compression="lzw", rowsperstrip=4),
    "truth.mat": lambda path: savemat(path, {"groundTruth": {"Segmentation": LABELS[:2, :2]}}),
    "sparse.mat": lambda path: savemat(path, {"x": csc_array(LABELS[:2])}),
    "ucm.mat": lambda path: savemat(path, {"ucm2": np.tile([0.5, 0], (3, 3))[:, :5]}),
    "a.seg": lambda path: path.write_text("width 4\nheight 2\ndata\n0 0 0 1\n1 0 2 3\n1 1 0 3\n"),
    "a.seg.nrrd": lambda path: write_slicer(path.with_name("a"), SEGMENTS),
    "a.dcm": lambda path: write_dicom_seg(path, SEGMENTS),
    "a.mha": lambda path: sitk.WriteImage(sitk.GetImageFromArray(LABELS), path, useCompression=True),
    "a.json": lambda path: path.write_text(json.dumps(COCO)),
}


def mutated(content, chance):
    place = chance.randrange(len(content))
    new = chance.choice([chance.randbytes(1), b"\0", b"\x0e", b"\x70", b"9", b"\xff\xff\xff\x7f"])
    return content[:place] + chance.choice([b"", *[new + content[place + len(new) :]] * 9])


def with_right_checksums(png):
    stream, parts = io.BytesIO(png[8:]), [png[:8]]
    while length := stream.read(4):
        chunk = stream.read(4 + int.from_bytes(length))
        parts += [length, chunk, zlib.crc32(chunk).to_bytes(4)]
        stream.read(4)
    return b"".join(parts)


def read(path):
    return coco_json(path).items[0].truths[0]() if path.suffix == ".json" else segassay.read_segmentation(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", WRITERS)
def test_mutations(tmp_path, caplog, name):
    WRITERS[name](path := tmp_path / name)
    original, chance, refusals = path.read_bytes(), random.Random(0), []
    read(path)
    tracemalloc.start()
    try:
        for _ in range(60):
            content = mutated(original, chance)
            path.write_bytes(with_right_checksums(content) if name == "a.png" else content)
            try:
                read(path)
            except InputError as error:
                assert not isinstance(error.__cause__, MemoryError)
                refusals.append(str(error))
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()
    assert refusals
    assert all(name in refusal for refusal in refusals)
    assert {record.name for record in caplog.records if record.levelno >= logging.WARNING} <= {"segassay"}


def test_a_dicom_file_without_rows_is_refused(tmp_path):
    write_dicom_seg(path := tmp_path / "a.dcm", SEGMENTS)
    file = pydicom.dcmread(path)
    file.Rows = 0
    file.save_as(path)
    with pytest.raises(InputError, match=r"a\.dcm has shape \(9, 0, 2\)"):
        segassay.score(path, path, ["dice"])


def test_a_photographs_path_with_single_backslashes_is_refused(tmp_path):
    Image.fromarray(LABELS).save(tmp_path / "a.png")
    (tmp_path / "a.json").write_text(r'{"shapes": [], "imagePath": "C:\data\a.png"}')
    with pytest.raises(InputError, match=r"a\.json is not valid JSON.*backslash"):
        segassay.score(tmp_path, tmp_path, ["dice"], jobs=1)


@pytest.mark.parametrize("place", [6, 46], ids=["version", "name"])
def test_an_archive_with_a_damaged_directory_is_refused(tmp_path, place):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("é.roi", "")
    content = bytearray(path.read_bytes())
    content[content.index(b"PK\1\2") + place] = 255
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"a\.zip"):
        segassay.read_segmentation(path)


@pytest.mark.parametrize("steps", [[7, 1, 1], [0, 1], [np.nan, 1, 1], [np.inf, 1, 1]])
def test_a_composite_roi_with_a_damaged_outline_is_refused(tmp_path, steps):
    outline = {"multi_coordinates": np.array(steps, np.float32), "shape_roi_size": len(steps)}
    ImagejRoi(roitype=ROI_TYPE.RECT, right=9, bottom=9, **outline).tofile(path := tmp_path / "a.roi")
    with pytest.raises(InputError, match=r"a\.roi is a damaged ImageJ ROI"):
        segassay.score(path, LABELS > 1, ["dice"])
