"""Any format scores against any other, by position and by segment name."""

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile

import segassay
from medical_files import AFFINE, write_dicom_seg, write_slicer
from segassay_api import InputError

SHAPE, SPACING = (14, 12, 10), (0.7, 1.1, 2.5)
METRICS = ["dice", "hausdorff", "assd"]


def box(*index):
    voxels = np.zeros(SHAPE, bool)
    voxels[index] = True
    return voxels


# The prediction reaches beyond the truth's box on two sides, and the truth has a gap between its slices.
TRUTH = box(*np.s_[3:9, 2:8, 2:4]) | box(*np.s_[3:9, 2:8, 5:6])
PREDICTION = box(*np.s_[5:12, 1:6, 3:8])


def write_nifti(stem, segments, affine=AFFINE, unit="mm"):
    image = nibabel.Nifti1Image(segments["liver"].astype(np.uint8), affine)
    image.header.set_xyzt_units(unit)
    image.to_filename(stem.with_suffix(".nii.gz"))
    return stem.with_suffix(".nii.gz")


def write_reoriented_mha(stem, segments):
    image = sitk.DICOMOrient(sitk.ReadImage(write_nifti(stem, segments)), "IRP")
    image.EraseMetaData("qto_xyz")
    sitk.WriteImage(image, stem.with_suffix(".mha"))
    return stem.with_suffix(".mha")


WRITERS = [write_nifti, write_reoriented_mha, write_slicer, write_dicom_seg]


def scored(*sides, metrics=METRICS, **options):
    scores = segassay.score(*sides, metrics, **options)
    return {metric: scores[metric] for metric in metrics}


@pytest.mark.parametrize("write_truth", WRITERS)
@pytest.mark.parametrize("write_prediction", WRITERS)
def test_every_pair_of_formats_gives_the_number_of_the_arrays(tmp_path, write_prediction, write_truth):
    files = write_prediction(tmp_path / "p", {"liver": PREDICTION}), write_truth(tmp_path / "t", {"liver": TRUTH})
    assert scored(*files, jobs=1) == pytest.approx(scored(PREDICTION, TRUTH, spacing=SPACING))


@pytest.mark.parametrize("write", [write_slicer, write_dicom_seg])
def test_a_segmentation_of_one_slice_is_part_of_its_volume(tmp_path, write):
    flat = box(*np.s_[3:9, 2:8, 4:5])
    files = write_nifti(tmp_path / "p", {"liver": PREDICTION}), write(tmp_path / "t", {"liver": flat})
    assert scored(*files, jobs=1) == pytest.approx(scored(PREDICTION, flat, spacing=SPACING))
    assert scored(*files[::-1], jobs=1) == pytest.approx(scored(flat, PREDICTION, spacing=SPACING))


def test_annotators_may_store_their_masks_differently(tmp_path):
    prediction = write_nifti(tmp_path / "p", {"liver": PREDICTION})
    truths = [write_slicer(tmp_path / "a", {"liver": TRUTH}), write_reoriented_mha(tmp_path / "b", {"liver": TRUTH})]
    assert scored(prediction, truths, jobs=1) == pytest.approx(scored(PREDICTION, TRUTH, spacing=SPACING))


def test_overlapping_segments_are_paired_by_name(tmp_path):
    tumour = box(*np.s_[4:7, 3:6, 3:6])
    truth = write_dicom_seg(tmp_path / "t", {"liver": TRUTH, "tumour": tumour})
    prediction = write_slicer(tmp_path / "p", {"tumour": tumour, "liver": PREDICTION})
    liver = 2 * (TRUTH & PREDICTION).sum() / (TRUTH.sum() + PREDICTION.sum())
    assert scored(prediction, truth, metrics=["dice"], jobs=1)["dice"] == pytest.approx((liver + 1) / 2)


def test_the_items_of_a_folder_are_measured_in_one_unit(tmp_path):
    for folder, voxels in (("p", PREDICTION), ("t", TRUTH)):
        (tmp_path / folder).mkdir()
        write_nifti(tmp_path / folder / "a", {"liver": voxels}, np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE, "meter")
        write_nifti(tmp_path / folder / "b", {"liver": voxels})
    metrics = ["hausdorff", "nsd:tolerance=2"]
    expected = scored(PREDICTION, TRUTH, metrics=metrics, spacing=SPACING)
    assert scored(tmp_path / "p", tmp_path / "t", metrics=metrics, jobs=1) == pytest.approx(expected)
    in_microns = scored(tmp_path / "p", tmp_path / "t", unit="um", jobs=1)
    assert in_microns["hausdorff"] == pytest.approx(1000 * expected["hausdorff"])


def test_stating_the_axes_cures_a_transposed_array(tmp_path):
    np.save(tmp_path / "p.npy", PREDICTION.T)
    files = tmp_path / "p.npy", write_nifti(tmp_path / "t", {"liver": TRUTH})
    with pytest.raises(InputError, match="dhw"):
        scored(*files, jobs=1)
    assert scored(*files, axes="dhw", jobs=1) == pytest.approx(scored(PREDICTION, TRUTH, spacing=SPACING))


def test_stating_the_axes_confirms_a_square_picture(tmp_path):
    square = TRUTH[:12, :, 2].astype(np.uint8)
    tifffile.imwrite(tmp_path / "p.tif", square)
    files = tmp_path / "p.tif", write_nifti(tmp_path / "t", {"liver": square})
    with pytest.raises(InputError, match=r"transposed.*hw"):
        scored(*files, jobs=1)
    assert scored(*files, metrics=["dice"], axes="hw", jobs=1) == scored(square.T, square, metrics=["dice"])


def test_a_nodata_value_of_zero_never_hides_false_positives(tmp_path):
    tifffile.imwrite(tmp_path / "t.tif", TRUTH[..., 3].astype(np.uint8), extratags=[(42113, "s", 0, "0")])
    tifffile.imwrite(tmp_path / "p.tif", PREDICTION[..., 3].astype(np.uint8))
    files = tmp_path / "p.tif", tmp_path / "t.tif"
    with pytest.raises(InputError, match="nodata"):
        scored(*files, jobs=1)
    assert scored(*files, ignore="none", jobs=1) == scored(PREDICTION[..., 3], TRUTH[..., 3])
