import gzip
import sys

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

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


@pytest.mark.parametrize("size", [0, np.inf, np.nan])
def test_an_impossible_spacing_is_not_replaced_by_a_millimetre(tmp_path, caplog, size):
    write_nifti_labels(path := tmp_path / "a.nii", Mask(VOLUME, (7, 2, 3), "mm"))
    path.write_bytes(path.read_bytes().replace(np.float32(7).tobytes(), np.float32(size).tobytes(), 1))
    mask = read_nifti_labels(path)
    assert (mask.spacing, mask.unit) == (None, None)
    assert "a.nii has a faulty header: its spacing" in caplog.text


def test_an_impossible_orientation_is_refused(tmp_path):
    with pytest.raises(InputError, match="'RLS'"):
        write_nifti_labels(tmp_path / "a.nii", Mask(VOLUME, orientation="RLS"))


@pytest.mark.parametrize("version", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("form", ["sform", "qform"])
@given(st.integers(0, 1000), st.sampled_from([1, -1]))
def test_the_grid_is_nibabels_affine_and_is_written_back(tmp_path_factory, version, form, seed, hand):
    path, chance = tmp_path_factory.getbasetemp() / "turned.nii", np.random.default_rng(seed)
    turn = Rotation.from_rotvec(chance.normal(size=3) if seed % 4 else (0, 0, np.pi)).as_matrix()
    image = version(VOLUME, None)
    getattr(image, f"set_{form}")(nibabel.affines.from_matvec(turn * (0.7, 2, 3 * hand), chance.normal(size=3)), 1)
    image.header.set_zooms((0.7, 2, 3))
    image.to_filename(path)
    mask, affine = read_nifti_labels(path), nibabel.load(path).affine
    assert np.allclose([*mask.grid.steps, mask.grid.origin], affine[:3].T, atol=1e-5)
    write_nifti_labels(path, mask)
    assert np.allclose(nibabel.load(path).affine, affine, atol=1e-5)


def test_a_file_that_states_no_position_has_no_grid(tmp_path):
    nibabel.Nifti1Image(VOLUME.reshape(4, 5, 1, 3, 2), None).to_filename(tmp_path / "a.nii")
    mask = read_nifti_labels(tmp_path / "a.nii")
    assert (mask.shape, mask.axes, mask.grid, mask.spacing) == ((4, 5, 1, 3, 2), "whd??", None, (1, 1, 1))


@pytest.mark.parametrize(("dtype", "labels"), [("i2", 5), ("u1", 5), ("u1", 118), ("i1", 200), ("i4", 300)])
def test_a_scale_is_undone_for_labels_and_kept_for_probabilities(tmp_path, dtype, labels):
    nibabel.Nifti1Image((VOLUME % labels).astype(float), None, dtype=dtype).to_filename(tmp_path / "a.nii")
    assert np.array_equal(read_nifti_labels(tmp_path / "a.nii").labels, VOLUME % labels)
    nibabel.Nifti1Image(VOLUME / 300, None, dtype=dtype).to_filename(tmp_path / "a.nii")
    assert np.allclose(read_nifti_labels(tmp_path / "a.nii").labels, VOLUME / 300, atol=0.003)


def test_totalsegmentators_class_names(data):
    names = read_nifti_labels(data / "volumes/ct/example_seg.nii.gz").class_names
    assert (len(names), names[1], names[64]) == (117, "spleen", "portal_vein_and_splenic_vein")


def test_reading_does_not_import_nibabel(tmp_path, monkeypatch):
    write_nifti_labels(tmp_path / "a.nii", Mask(VOLUME))
    monkeypatch.setitem(sys.modules, "nibabel", None)
    assert np.array_equal(read_nifti_labels(tmp_path / "a.nii").labels, VOLUME)
