"""NRRD, MetaImage and DICOM-SEG, against SimpleITK and the values that their own tools give."""

import bz2
import gzip
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from imagecodecs import jpeg2k_encode, jpegls_encode

import segassay
from medical_files import AFFINE, write_dicom_seg, write_slicer
from segassay_api import InputError

VOLUME = np.random.default_rng(0).integers(0, 300, (4, 5, 6), np.int16)
read = segassay.read_segmentation


def voxels(mask, label):
    return np.isin(mask.labels, mask.members.get(label, label))


def counts(labels):
    return {
        int(label): int(count) for label, count in zip(*np.unique(labels, return_counts=True), strict=True) if label
    }


def centroid(mask):
    """In LPS, as ITK gives it."""
    return (mask.grid.origin + np.argwhere(mask.labels).mean(axis=0) @ mask.grid.steps) * (-1, -1, 1)


@pytest.mark.parametrize(
    ("name", "shape", "spacing", "labels", "centre"),
    [
        ("nrrd/brain1_label.nrrd", (256, 256, 25), (0.78125, 0.78125, 6.5), {1: 4137}, (46.4730, 16.5185, 15.5296)),
        (
            "nrrd/prostate_phantom_subvolume-label.nrrd",
            (82, 67, 13),
            (0.5, 0.5, 3),
            {1: 168, 7: 170, 8: 2997, 9: 9088},
            (-3.7748, 60.8433, -34.8474),
        ),
        (
            "mha/3DCT_lung_baseline_mask.mha",
            (115, 157, 129),
            (1.366, 1.366, 2.5),
            {1: 721043},
            (-70.4385, -34.3336, -1263.6239),
        ),
        ("dicom-seg/liver.dcm", (512, 512, 3), (0.810547, 0.810547, 1), {1: 107098}, (-74.0571, -33.2620, -127.6995)),
    ],
)
def test_real_volumes(data, name, shape, spacing, labels, centre):
    mask = read(data / "medical" / name)
    assert (mask.shape, mask.spacing, mask.unit, counts(mask.labels)) == (shape, spacing, "mm", labels)
    assert centroid(mask) == pytest.approx(centre, abs=1e-4)


def test_real_pictures_with_surplus_bytes_and_no_geometry(data):
    fixed, moving = (read(data / f"medical/mha/mask_{name}.mhd") for name in ("fixed", "moving"))
    assert (counts(fixed.labels), counts(moving.labels), fixed.spacing) == ({1: 27363}, {1: 27976}, None)
    assert np.argwhere(fixed.labels).mean(axis=0) == pytest.approx((129.5393, 127.1572), abs=1e-4)
    assert np.argwhere(moving.labels).mean(axis=0) == pytest.approx((127.9998, 126.2181), abs=1e-4)
    assert segassay.score(moving, fixed, ["dice"])["dice"] == pytest.approx(0.978840, abs=1e-6)


def test_slicers_segments(data):
    plain, layered = (read(data / f"medical/slicer/Segmentation{name}.seg.nrrd") for name in ("", "Overlapping"))
    spine = {
        f"{part} vertebral column": size for part, size in (("cervical", 1216), ("thoracic", 2712), ("lumbar", 3259))
    }
    sizes = {"ribs": 8487, **spine, "right lung": 34450, "left lung": 33700, "tissue": 154589}
    assert (plain.shape, plain.spacing, plain.orientation) == ((128, 128, 34), (3.046876, 3.046876, 10), "RAS")
    assert {name: voxels(plain, label).sum() for label, name in plain.class_names.items()} == sizes
    segments = {name: voxels(layered, label) for label, name in layered.class_names.items()}
    sphere = segments.pop("overlapping sphere")
    assert sphere.sum() == 19139
    assert {name: segment.sum() for name, segment in segments.items()} == sizes
    shared = {name: (segment & sphere).sum() for name, segment in segments.items() if (segment & sphere).any()}
    assert shared == {"ribs": 491, "right lung": 118, "left lung": 8723, "tissue": 6182}


def test_real_dicom_segmentations(data):
    folder = data / "medical/dicom-seg"
    assert read(folder / "liver.dcm").labels.sum(axis=(0, 1)).tolist() == [36233, 35645, 35220]
    sparse = read(folder / "sparse-labelmap-noppv.dcm")
    assert (sparse.shape, counts(sparse.labels), sparse.class_names) == ((24, 38, 3), {1: 630}, {1: "Liver"})
    nested = read(folder / "seg_image_ct_binary_overlap.dcm")
    assert (nested.shape[2], nested.spacing[2]) == (165, 1.25)
    assert (voxels(nested, 1).sum(), voxels(nested, 2).sum(), (voxels(nested, 1) & voxels(nested, 2)).sum()) == (
        64,
        16,
        16,
    )
    assert counts(np.rint(255 * read(folder / "seg_image_ct_true_fractional.dcm").labels)) == {128: 638, 64: 23}


@pytest.mark.parametrize(
    "names", [("liver.dcm", "liver_seg.nrrd"), ("sparse-labelmap-noppv.dcm", "sparse_labelmap_noppv_seg.nrrd")]
)
def test_dicom_equals_its_nrrd_twin(data, names):
    masks = [read(data / "medical/dicom-seg" / name) for name in names]
    assert segassay.score(*masks, ["dice"])["dice"] == segassay.score(*masks[::-1], ["dice"])["dice"] == 1


def test_origins_that_differ_by_rounding_are_accepted(data):
    both, liver = (read(data / f"medical/dicom-seg/{name}_seg.nrrd") for name in ("liver_spine", "liver"))
    assert counts(both.labels) == {1: 107098, 2: 12439}
    assert segassay.score(both, liver, ["dice"], task="semantic", classes=[1])["dice"] == 1


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd", "a.nii"])
@pytest.mark.parametrize("direction", [(0.6, -0.8, 0.8, 0.6), (0, 0.6, -0.8, 0, 0.8, 0.6, -1, 0, 0)])
def test_what_simpleitk_writes(tmp_path, name, compressed, direction):
    image = sitk.GetImageFromArray(VOLUME if len(direction) == 9 else VOLUME[0])
    dimensions = image.GetDimension()
    image.SetDirection(direction)
    image.SetSpacing((0.7, 1.1, 2.5)[:dimensions])
    image.SetOrigin((-3.5, 20, 7)[:dimensions])
    sitk.WriteImage(image, tmp_path / name, compressed)
    mask, index = read(tmp_path / name), (3, 1, 2)[:dimensions]
    assert np.array_equal(mask.labels, sitk.GetArrayFromImage(image).T)
    assert np.array_equal(segassay.read_image(tmp_path / name), mask.labels)
    assert mask.spacing == image.GetSpacing()
    position = (mask.grid.origin + np.dot(index, mask.grid.steps)) * (-1, -1, 1)
    assert position[:dimensions] == pytest.approx(image.TransformIndexToPhysicalPoint(index), abs=1e-5)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_channels_go_last_in_an_image(tmp_path, name):
    sitk.WriteImage(sitk.GetImageFromArray(VOLUME[..., :3], isVector=True), tmp_path / name)
    assert np.array_equal(segassay.read_image(tmp_path / name), VOLUME[..., :3].transpose(1, 0, 2))
    assert read(tmp_path / name).axes == "cwh"


BIG_ENDIAN = VOLUME.astype(">i2").tobytes("F")
NRRD = "NRRD0005\n# A comment: here\ntype: signed short int\ndimension: 3\nsizes: 4 5 6\nendian: big\n"
META = "NDims = 3\nDimSize = 4 5 6\nElementType = MET_SHORT\nElementByteOrderMSB = True\n"
TEXT = " ".join(map(str, VOLUME.ravel("F"))).encode()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "header", "body"),
    [
        ("a.nrrd", NRRD + "encoding: raw\nline skip: 1\nbyte skip: 3\n\n", b"a line\n123" + BIG_ENDIAN),
        ("a.nrrd", NRRD + "encoding: raw\nbyte skip: -1\n\n", b"12345" + BIG_ENDIAN),
        ("a.nrrd", NRRD + "encoding: gz\nbyte skip: 2\n\n", gzip.compress(b"12" + BIG_ENDIAN, mtime=0)),
        ("a.nrrd", NRRD + "encoding: bzip2\n\n", bz2.compress(BIG_ENDIAN)),
        ("a.nrrd", NRRD + "encoding: ASCII\n\n", TEXT),
        ("a.mha", META + "ElementDataFile = LOCAL\n", BIG_ENDIAN),
        ("a.mha", META + "BinaryData = False\nElementDataFile = Local\n", TEXT),
    ],
    ids=range(7),
)
def test_rarer_encodings(tmp_path, name, header, body, line_end):
    (tmp_path / name).write_bytes(header.replace("\n", line_end).encode() + body)
    assert np.array_equal(read(tmp_path / name).labels, VOLUME)


@pytest.mark.parametrize(("space", "orientation"), [("RAS", "RAS"), ("left-anterior-superior", "LAS"), ("LPS", "LPS")])
def test_nrrd_names_its_world_and_unit(tmp_path, space, orientation):
    place = 'space directions: (1,0,0) (0, 2, 0) (0,0,3)\nspace origin: (0,0,0)\nspace units: "microns" "um" "um"'
    (tmp_path / "a.nrrd").write_bytes(f"{NRRD}space: {space}\n{place}\nencoding: raw\n\n".encode() + BIG_ENDIAN)
    mask = read(tmp_path / "a.nrrd")
    assert (mask.orientation, mask.spacing, mask.unit) == (orientation, (1, 2, 3), "um")


def test_an_nrrd_file_without_an_origin_must_run_the_same_way_as_its_truth(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(VOLUME.T), tmp_path / "truth.nrrd")
    for name, step in (("same", 1), ("flipped", -1)):
        header = f"{NRRD}space: LPS\nspace directions: ({step},0,0) (0,1,0) (0,0,1)\nencoding: raw\n\n"
        (tmp_path / f"{name}.nrrd").write_bytes(header.encode() + VOLUME[::step].astype(">i2").tobytes("F"))
    assert segassay.score(tmp_path / "same.nrrd", tmp_path / "truth.nrrd", ["voi"], task="partition")["voi"] == 0
    with pytest.raises(InputError, match="has the axes RPS, but its truth has LPS"):
        segassay.score(tmp_path / "flipped.nrrd", tmp_path / "truth.nrrd", ["voi"], task="partition")


@pytest.mark.parametrize(
    ("name", "header", "message"),
    [
        ("a.nrrd", NRRD.replace("4 5 6", "99999 99999 99999") + "encoding: raw\n\n", "over the limit"),
        ("a.nrrd", NRRD.replace("4 5 6", "1000 1000 1000") + "encoding: gzip\n\n", "truncated"),
        ("a.nrrd", NRRD.replace("4 5 6", "4 -5 6") + "encoding: raw\n\n", "shape"),
        ("a.nrrd", NRRD + "\n", "lacks 'encoding'"),
        ("a.nrrd", NRRD + "encoding: hex\n\n", "'hex'"),
        ("a.nhdr", NRRD + "encoding: raw\ndata file: gone.raw\n", "gone.raw, which is missing"),
        ("a.nhdr", NRRD + "encoding: raw\ndata file: ../a.raw\n", "outside its own folder"),
        ("a.mhd", META + "ElementDataFile = C:\\scans\\a.raw\n", "outside its own folder"),
        ("a.mhd", META + "ElementDataFile = s%03d.raw 1 6 1\n", "several files"),
        ("a.mha", META + "ElementDataFile = LOCAL\n", "truncated"),
        ("a.mha", META, "no MetaImage header"),
        ("a.dcm", "not DICOM", "DICOM header"),
    ],
    ids=range(12),
)
def test_absurd_headers_are_refused(tmp_path, name, header, message):
    (tmp_path / name).write_text(header)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize("write", [write_slicer, write_dicom_seg])
def test_segments_overlap_in_any_combination(tmp_path, write):
    # 5 x 3 bits a frame, so that DICOM frames start inside a byte.
    segments = dict(
        zip(["Leber", "Gefäß", "tumour", "cyst"], np.random.default_rng(0).random((4, 5, 3, 6)) < 0.5, strict=True)
    )
    mask = read(write(tmp_path / "a", segments))
    assert np.array_equal([voxels(mask, label) for label in mask.class_names], list(segments.values()))
    assert list(mask.class_names.values()) == list(segments)
    assert np.allclose([*mask.grid.steps, mask.grid.origin], AFFINE[:3].T)


@pytest.mark.parametrize("background", [0, 7])
def test_a_label_map_s_padding_value_is_its_background(tmp_path, background):
    import pydicom

    labels = np.zeros((4, 2, 3), np.uint8)
    labels[0, :, ::2], labels[1, :, ::2] = 1, 7
    file = pydicom.dcmread(path := write_dicom_seg(tmp_path / "a", {"liver": labels > 0}))
    stored = np.choose(labels.clip(0, 2), [background, 1, 7 - background]).astype(np.uint8)
    file.update({"SegmentationType": "LABELMAP", "PixelData": stored.T[::-2].tobytes(), "SamplesPerPixel": 1})
    file.update({"BitsAllocated": 8, "BitsStored": 8, "PixelRepresentation": 0})
    file.PhotometricInterpretation = "MONOCHROME2"
    file.add_new("PixelPaddingValue", "US", background)
    for number, name in ((background, "Background"), (7 - background, "cyst")):
        file.SegmentSequence.append(pydicom.Dataset())
        file.SegmentSequence[-1].update({"SegmentNumber": number, "SegmentLabel": name})
    file.save_as(path)
    mask = read(path)
    assert np.array_equal(mask.labels, labels)
    assert mask.class_names == {1: "liver", 7: "cyst"}


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(("syntax", "encode"), [("JPEGLSLossless", jpegls_encode), ("JPEG2000Lossless", jpeg2k_encode)])
def test_compressed_label_maps(tmp_path, dtype, syntax, encode):
    import pydicom

    labels, bits = (VOLUME % 200).astype(dtype), 8 * np.dtype(dtype).itemsize
    file = pydicom.dcmread(path := write_dicom_seg(tmp_path / "a", {"liver": np.ones(labels.shape, bool)}))
    file.update({"SegmentationType": "LABELMAP", "SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"})
    file.update({"BitsAllocated": bits, "BitsStored": bits, "PixelRepresentation": 0})
    file.PixelData = pydicom.encaps.encapsulate([bytes(encode(frame.copy())) for frame in labels.T[::-1]])
    file["PixelData"].VR, file.file_meta.TransferSyntaxUID = "OB", getattr(pydicom.uid, syntax)
    file.save_as(path)
    assert np.array_equal(read(path).labels, labels)


def test_frames_at_uneven_positions_are_refused(tmp_path):
    import pydicom

    file = pydicom.dcmread(path := write_dicom_seg(tmp_path / "a", {"liver": np.ones((2, 2, 4), bool)}))
    file.PerFrameFunctionalGroupsSequence[1].PlanePositionSequence[0].ImagePositionPatient[2] += 0.9
    file.save_as(path)
    with pytest.raises(InputError, match="not evenly spaced"):
        read(path)


def test_the_extra_is_named_if_pydicom_is_absent(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydicom", None)
    (tmp_path / "a.dcm").touch()
    with pytest.raises(InputError, match='pip install "pydicom>='):
        read(tmp_path / "a.dcm")
