import gzip

import nibabel
import numpy as np
import pytest

from segassay_api import InputError, Mask
from segassay_plugins.codecs.nifti import read_nifti_image, read_nifti_labels, write_nifti_labels

VOLUME = np.random.default_rng(0).integers(0, 300, (4, 5, 6), np.int16)


@pytest.mark.parametrize(
    ("name", "spacing", "orientation"),
    [("spine/semantic/ref", (0.58594, 0.58594, 3.3), "PIR"), ("ct/example_seg", (3, 3, 3), "RAS")],
)
def test_real_volumes(data, name, spacing, orientation):
    path = data / f"volumes/{name}.nii.gz"
    mask = read_nifti_labels(path)
    assert np.array_equal(mask.labels, nibabel.load(path).dataobj)
    assert mask.spacing == pytest.approx(spacing, abs=1e-5)
    assert mask.orientation == orientation


def test_a_real_scan(data):
    path = data / "volumes/ct/example_ct_sm.nii.gz"
    assert np.array_equal(read_nifti_image(path), nibabel.load(path).get_fdata())


@pytest.mark.parametrize("version", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_big_endian_scaled_values_with_a_spare_axis(tmp_path, version, name):
    header = version.header_class(endianness=">")
    header.set_xyzt_units("micron", "sec")
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"moves the data"))
    image = version(VOLUME[..., None] / 7, np.diag([-1, 2, 3.3, 1]), header, dtype=np.int16)
    image.to_filename(tmp_path / name)
    mask = read_nifti_labels(tmp_path / name)
    assert np.allclose(mask.labels, VOLUME / 7, atol=1e-3)
    assert (mask.spacing, mask.unit, mask.orientation) == ((1, 2, 3.3), "um", "LAS")


def test_gzip_in_several_members(tmp_path):
    content = nibabel.Nifti1Image(VOLUME, None).to_bytes()
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(content[:400]) + gzip.compress(content[400:]))
    assert np.array_equal(read_nifti_labels(tmp_path / "a.nii.gz").labels, VOLUME)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize(
    "mask",
    [
        Mask(VOLUME, (0.1, 2, 3.3), "mm", "PIR"),
        Mask(VOLUME.astype(np.int64) - 2**40, (1, 2, 3)),
        Mask(VOLUME[0] > 9, (1, 2), "um", "SL"),
        Mask(np.arange(40_000).reshape(1, -1), (1, 1)),
    ],
)
def test_round_trip(tmp_path, name, mask):
    write_nifti_labels(path := tmp_path / name, mask)
    back = read_nifti_labels(path)
    assert np.array_equal(back.labels, mask.labels)
    assert np.array_equal(nibabel.load(path).dataobj, mask.labels)
    assert (back.spacing, back.unit, back.orientation) == (mask.spacing, mask.unit, mask.orientation)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize(("share", "message"), [(0.05, "NIfTI header"), (0.9, "truncated")])
def test_truncated_files_are_refused(tmp_path, name, share, message):
    write_nifti_labels(path := tmp_path / name, Mask(VOLUME))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=message):
        read_nifti_labels(path)


@pytest.mark.parametrize(("shape", "message"), [((2000,) * 3, "over the limit"), ((2,) * 6, "more than one volume")])
def test_the_header_alone_refuses(tmp_path, shape, message):
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    (tmp_path / "a.nii").write_bytes(header.binaryblock)
    with pytest.raises(InputError, match=message):
        read_nifti_labels(tmp_path / "a.nii")


def test_a_repaired_spacing_is_pointed_out_with_the_file(tmp_path, caplog):
    write_nifti_labels(path := tmp_path / "a.nii", Mask(VOLUME, (7, 2, 3)))
    path.write_bytes(path.read_bytes().replace(np.float32(7).tobytes(), bytes(4), 1))
    assert read_nifti_labels(path).spacing == (1, 2, 3)
    assert "a.nii has a faulty header: pixdim" in caplog.text


def test_an_impossible_orientation_is_refused(tmp_path):
    with pytest.raises(InputError, match="'RLS'"):
        write_nifti_labels(tmp_path / "a.nii", Mask(VOLUME, orientation="RLS"))
