"""A number depends on where pixels lie, and not on how a file stores them."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.transform import Rotation

import segassay
from segassay.protocol.aligning import align, cover
from segassay.protocol.units import common_unit
from segassay_api import Grid, InputError, Mask, Protocol, Segment

METRICS = ["dice", "assd", "hausdorff", "nsd:tolerance=1.4"]
AFFINE = np.array([[0.7, 0, 0, -31.3], [0, 1.1, 0, 12.9], [0, 0, 2.5, 140.2], [0, 0, 0, 1]])
PLAIN, RESAMPLE = Protocol(), Protocol(resample=True)
orders = st.permutations(range(3))
flips = st.sets(st.integers(0, 2))
seeds = st.integers(0, 1000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("grids")


def blob(seed, shape=(12, 12, 9)):
    """Random foreground with an empty margin of two pixels."""
    return np.pad(np.random.default_rng(seed).random([side - 4 for side in shape]) < 0.4, 2).astype(np.uint8)


def oblique(seed):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec(np.random.default_rng(seed).normal(size=3)).as_matrix()
    return turn @ AFFINE


def stored(labels, affine, order=(0, 1, 2), flipped=(), cut=0):
    """The same anatomy in another storage order, by nibabel's own reorientation."""
    image = nibabel.Nifti1Image(labels, affine).slicer[cut:, cut:, cut:]
    return image.as_reoriented([[new, -1 if axis in flipped else 1] for axis, new in enumerate(order)])


def placed(labels, affine=AFFINE, **fields):
    grid = Grid(tuple(affine[:3, 3]), tuple(map(tuple, affine[:3, : labels.ndim].T)))
    return Mask(labels, spacing=grid.spacing, grid=grid, axes="whd"[: labels.ndim], **fields)


def as_mask(image):
    return placed(np.asarray(image.dataobj), image.affine)


def shifted(*pixels):
    return AFFINE @ nibabel.affines.from_matvec(np.eye(3), pixels)


def scored(prediction, truth, metrics=METRICS, **options):
    sides = [
        side if isinstance(side, Mask | np.ndarray) else segassay.read_segmentation(side)
        for side in (prediction, truth)
    ]
    return list(segassay.score(*sides, metrics, **options).values())


@given(seeds, orders, flips, orders, flips, st.integers(0, 2))
def test_a_number_does_not_depend_on_how_axes_are_stored(folder, seed, order, flipped, true_order, true_flipped, cut):
    prediction, truth = blob(seed), blob(seed + 1)
    stored(prediction, oblique(seed), order, flipped, cut).to_filename(folder / "p.nii")
    stored(truth, oblique(seed), true_order, true_flipped).to_filename(folder / "t.nii")
    expected = scored(prediction, truth, spacing=(0.7, 1.1, 2.5))
    assert scored(folder / "p.nii", folder / "t.nii") == pytest.approx(expected, rel=1e-6)


@given(seeds, orders, flips, *[st.sampled_from([".nii.gz", ".tif", ".npz"])] * 2)
def test_a_number_does_not_depend_on_the_file_format(folder, seed, order, flipped, suffix, true_suffix):
    prediction, truth = blob(seed), blob(seed + 1)
    segassay.write_labels(folder / f"p{suffix}", as_mask(stored(prediction, oblique(seed), order, flipped)))
    segassay.write_labels(folder / f"t{true_suffix}", placed(truth, oblique(seed)))
    expected = scored(prediction, truth, spacing=(0.7, 1.1, 2.5))
    assert scored(folder / f"p{suffix}", folder / f"t{true_suffix}") == pytest.approx(expected, rel=1e-6)


@given(seeds, orders, flips)
def test_void_and_boundaries_move_with_the_labels(seed, order, flipped):
    labels = blob(seed) * np.random.default_rng(seed).integers(1, 4, (12, 12, 9), np.uint8)
    mask = as_mask(stored(labels, AFFINE, order, flipped, 1))
    mask = align(replace(mask, void=mask.labels == 1, boundaries=mask.labels == 2), placed(labels), PLAIN, 0, "p")
    assert np.array_equal([mask.labels, mask.void, mask.boundaries], [labels, labels == 1, labels == 2])


@given(seeds, orders, flips)
def test_resampling_equals_simpleitk(folder, seed, order, flipped):
    labels = np.random.default_rng(seed).integers(1, 9, (12, 12, 9), np.uint8)
    turn = nibabel.affines.from_matvec(Rotation.from_rotvec([0.1, 0.2, 0.3]).as_matrix() * 0.83, (0.37, 0.21, 0.13))
    scale = np.diag([*np.linalg.norm(AFFINE[:3, :3], axis=0), 1])
    stored(labels, AFFINE @ np.linalg.inv(scale) @ turn @ scale, order, flipped).to_filename(folder / "p.nii")
    stored(labels, AFFINE).to_filename(folder / "t.nii")
    images = [sitk.ReadImage(folder / name) for name in ("p.nii", "t.nii")]
    expected = sitk.GetArrayFromImage(sitk.Resample(*images, interpolator=sitk.sitkNearestNeighbor)).T
    masks = [segassay.read_segmentation(folder / name) for name in ("p.nii", "t.nii")]
    # The two differ only for points within a thousandth of a pixel of a border.
    assert np.mean(align(*masks, RESAMPLE, 0, "p").labels != expected) < 0.005
    assert np.count_nonzero(expected) > 200


@given(orders, flips)
def test_ties_in_resampling_do_not_depend_on_the_storage_order(order, flipped):
    mask = as_mask(stored(blob(0), shifted(0.5, 0.5, 0.5), order, flipped))
    assert np.array_equal(align(mask, placed(blob(1)), RESAMPLE, 0, "p").labels, blob(0))


@pytest.mark.parametrize(
    ("affine", "named"),
    [
        (shifted(0.1, 0, 0), r"origin is moved by \(0.07, 0, 0\)"),
        (AFFINE @ np.diag([1, 1, 1.01, 1]), r"spacing is \(0.7, 1.1, 2.525\), and not \(0.7, 1.1, 2.5\)"),
        (nibabel.affines.from_matvec(Rotation.from_euler("z", 2, degrees=True).as_matrix()) @ AFFINE, "rotated by 2 "),
    ],
)
def test_other_differences_are_named_and_both_cures_work(affine, named):
    prediction, truth = placed(blob(0), affine), placed(blob(0))
    with pytest.raises(InputError, match=named + '.*resample=True.*geometry="ignore"'):
        scored(prediction, truth)
    assert scored(prediction, truth, ["dice"], geometry="ignore") == [1]
    assert scored(prediction, truth, ["dice"], resample=True)[0] > 0.2


def test_rounded_headers_are_the_same_grid():
    assert scored(placed(blob(0), oblique(3).round(4)), placed(blob(0), oblique(3)), ["dice"]) == [1]


@pytest.mark.parametrize("options", [{}, {"resample": True}, {"resize": True}])
def test_masks_that_share_no_pixel_are_refused(options):
    with pytest.raises(InputError, match="different places"):
        scored(placed(blob(0), shifted(12, 0, 0)), placed(blob(0)), **options)


def test_foreground_beyond_the_truth_is_never_dropped_silently(caplog):
    labels = blob(0)
    prediction, truth = placed(labels), placed(labels[:6])
    with pytest.raises(InputError, match=f"{labels[6:].sum()} labelled pixels outside.*resample=True"):
        scored(prediction, truth)
    assert scored(prediction, truth, ["dice"], resample=True) == [1]
    assert "not scored" in caplog.text
    assert scored(truth, prediction, ["recall"]) == [labels[:6].sum() / labels.sum()]
    assert f"does not reach {labels[6:].sum()} labelled pixels" in caplog.text


@pytest.mark.parametrize("index", [np.s_[3:6, 2:, 4:], np.s_[3:6, 2:, 4]])
def test_a_cropped_truth_is_background_beyond_its_array(index):
    whole = np.zeros_like(blob(0))
    whole[index] = blob(0)[index]
    truth = cover(placed(whole[index], shifted(3, 2, 4), cropped=True), placed(blob(1)), PLAIN, 0, "p")
    assert np.array_equal(truth.labels, whole)
    assert truth.spacing == (0.7, 1.1, 2.5)
    assert np.array_equal(align(placed(blob(1)), truth, PLAIN, 0, "p").labels, blob(1))


def test_a_cropped_truth_does_not_excuse_a_wrong_header():
    truth = placed(blob(0), cropped=True)
    assert cover(truth, placed(blob(0), shifted(11, 0, 0)), PLAIN, 0, "p") is truth


def test_slices_are_placed_in_the_volume_that_they_come_from():
    labels = blob(0)[:, :, 4]
    flipped = placed(labels[::-1], shifted(11, 0, 0) @ np.diag([-1, 1, 1, 1]))
    assert scored(flipped, placed(labels), ["dice"]) == [1]
    with pytest.raises(InputError, match=r"origin is moved by \(0, 0, 2.5\)"):
        scored(placed(labels, shifted(0, 0, 1)), placed(labels))


def test_units_are_converted():
    in_metres = placed(blob(0), np.diag([1e-3, 1e-3, 1e-3, 1]) @ AFFINE, unit="m")
    truth = placed(blob(1), unit="mm")
    assert scored(in_metres, truth) == scored(placed(blob(0)), truth)
    assert scored(replace(in_metres, grid=None), truth) == scored(placed(blob(0)), truth)
    assert [common_unit(units) for units in (["m", "mm"], ["nm", "µm"], [None, "mm"], [None, "um"], ["um"])] == [
        "mm",
        "nm",
        "mm",
        None,
        None,
    ]


def test_a_given_spacing_replaces_both_headers():
    prediction = placed(blob(0), AFFINE @ np.diag([1, 1, 2, 1]))
    assert scored(prediction, placed(blob(1)), spacing=(1, 2, 3)) == scored(blob(0), blob(1), spacing=(1, 2, 3))


def test_resizing_turns_the_axes_first():
    large = blob(0).repeat(2, 0)
    assert scored(as_mask(stored(blob(0), AFFINE, (2, 0, 1), {0})), placed(large), ["dice"], resize=True) == [1]


def test_stacks_of_one_size_are_resampled_by_their_spacing():
    coarse, fine = Mask(blob(0), spacing=(2, 1, 1)), Mask(blob(0).repeat(2, 0), spacing=(1, 1, 1))
    with pytest.raises(InputError, match=r"spacing.*resample=True"):
        scored(coarse, fine)
    assert scored(coarse, fine, ["dice"], resample=True) == [1]


@pytest.mark.parametrize("shape", [(16, 16), (12, 20), (12, 12, 12), (9, 12, 20)])
def test_nifti_is_never_compared_transposed_with_pictures(folder, shape):
    labels, picture = blob(0, shape), folder / ("a.png" if len(shape) == 2 else "a.tif")
    Image.fromarray(labels).save(picture) if len(shape) == 2 else tifffile.imwrite(picture, labels)
    sitk.WriteImage(sitk.GetImageFromArray(labels), folder / "a.nii")
    assert scored(picture, folder / "a.nii", ["dice"]) == scored(folder / "a.nii", picture, ["dice"]) == [1]
    nibabel.Nifti1Image(labels, np.eye(4)).to_filename(folder / "a.nii")
    with pytest.raises(InputError, match=r'transposed.*geometry="ignore"'):
        scored(picture, folder / "a.nii")
    assert scored(picture, folder / "a.nii", ["dice"], geometry="ignore") == [1]


@pytest.mark.parametrize("options", [{}, {"resize": True}])
def test_a_transposed_array_is_told_so_and_never_resized(options):
    with pytest.raises(InputError, match=r'transposed.*axes="dhw"') as refusal:
        scored(blob(0).T, placed(blob(0)), **options)
    assert "resize" not in str(refusal.value)
    with pytest.raises(InputError, match=r"transpose\(2, 1, 0\)"):
        scored(blob(0).T, blob(0), **options)


def test_a_cube_that_fits_only_transposed_is_asked_about():
    cube = blob(0, (12, 12, 12))
    with pytest.raises(InputError, match=r'transposed.*axes="dhw"'):
        scored(cube.T, placed(cube))
    assert scored(cube, placed(cube), ["dice"]) == scored(Mask(cube.T, axes="dhw"), placed(cube), ["dice"]) == [1]


def test_overlapping_objects_move_with_the_labels():
    from pycocotools import mask as run_lengths

    whole = blob(0, (12, 20))
    mask = Mask(whole * 0, axes="hw", segments=(Segment(1, 1, rle=run_lengths.encode(np.asfortranarray(whole))),))
    (segment,) = align(mask, placed(whole.T), PLAIN, 0, "p").segments
    assert np.array_equal(run_lengths.decode(segment.rle), whole.T)


def test_a_distance_equal_to_the_tolerance_is_within_it():
    square = np.pad(np.ones((9, 9), bool), 4)
    for step in (0.4, float(np.float32(0.4))):
        assert scored(np.roll(square, 3, 0), square, ["nsd:tolerance=1.2"], spacing=(step, step)) == [1]
    assert scored(np.roll(square, 3, 0), square, ["nsd:tolerance=1.1999"], spacing=(0.4, 0.4))[0] < 1
