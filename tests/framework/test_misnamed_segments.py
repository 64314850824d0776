"""A segment under a name that the organiser did not list must not silently cost a team its class."""

import nibabel
import numpy as np
import pytest

import segassay
from medical_files import AFFINE, write_dicom_seg
from segassay_api import InputError

LABELS = np.zeros((10, 8, 4), np.uint8)
LABELS[0:2, 2:6], LABELS[2:4, 2:6], LABELS[4:6, 2:6] = 1, 2, 4
NAMES = "1=necrosis,2=oedema,4=enhancing"
SKULL = np.zeros(LABELS.shape, bool)
SKULL[8:] = True


def score(folder, segments, **options):
    nibabel.save(nibabel.Nifti1Image(LABELS, AFFINE), folder / "truth.nii.gz")
    write_dicom_seg(folder / "case", segments)
    options = {"classes": "1+2+4=whole,1+4=core", "class_names": NAMES, "jobs": 1, **options}
    return segassay.score(folder / "case.dcm", folder / "truth.nii.gz", ["dice"], **options)["dice"]


@pytest.mark.parametrize("order", [(1, 2, 4), (2, 1, 4), (4, 1, 2)])
def test_an_unlisted_name_stops_the_run_whatever_its_number(tmp_path, order):
    names = {1: "Necrosis", 2: "Edema", 4: "Enhancing"}
    with pytest.raises(InputError, match=r"case\.dcm has the class 'Edema'.*'oedema'.*rename the segment"):
        score(tmp_path, {names[label]: label == LABELS for label in order})


def test_another_segment_does_not_matter_beside_all_listed_ones(tmp_path):
    assert (
        score(tmp_path, {"skull": SKULL, "necrosis": LABELS == 1, "oedema": LABELS == 2, "enhancing": LABELS == 4}) == 1
    )


def test_another_segment_beside_an_absent_class_can_be_given_a_free_label(tmp_path):
    segments = {"necrosis": LABELS == 1, "enhancing": LABELS == 4, "skull": SKULL}
    with pytest.raises(InputError, match=r"add 5=skull to `?class_names"):
        score(tmp_path, segments)
    assert score(tmp_path, segments, class_names=f"{NAMES},5=skull") == pytest.approx((4 / 5 + 1) / 2)
