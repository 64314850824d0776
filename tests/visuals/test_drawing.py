from itertools import permutations, product

import numpy as np
import pytest
from scipy import ndimage

from pictured import scored
from segassay import views
from segassay.visuals.drawing import draw, point_at
from segassay.visuals.scored import Position
from segassay.visuals.slicing import slicings
from segassay_api import BoundaryMap, Grid, Hierarchy, Mask, Scan


def stored_as(volume, order, flips, spacing=(1, 1, 1)):
    """A volume with the axes R, A and S, as a file with other axes would hold it."""
    steps = np.diag(spacing) * np.where(flips, -1, 1)[:, None]
    origin = np.where(flips, (np.array(volume.shape) - 1) * spacing, 0)
    grid = Grid(tuple(origin.tolist()), tuple(tuple(steps[axis].tolist()) for axis in order))
    labels = np.flip(volume, np.flatnonzero(flips)).transpose(order)
    return Mask(labels, grid.spacing, "mm", grid.orientation, grid=grid, axes="whd")


def test_a_patient_looks_the_same_however_the_file_is_stored():
    volume = np.arange(24).reshape(2, 3, 4)
    expected = {
        "axial": ("RLAP", volume[::-1, ::-1, 0].T),
        "coronal": ("RLSI", volume[::-1, 0, ::-1].T),
        "sagittal": ("APSI", volume[0, ::-1, ::-1].T),
    }
    for order, flips in product(permutations(range(3)), product((False, True), repeat=3)):
        mask = stored_as(volume, order, flips)
        assert slicings(mask)[0].name == "axial"
        for slicing in slicings(mask):
            first = mask.shape[slicing.axis] - 1 if flips[order[slicing.axis]] else 0
            assert slicing.sides == expected[slicing.name][0]
            assert np.array_equal(slicing.cut(mask.labels, first), expected[slicing.name][1])


def test_a_volume_opens_in_its_sharpest_plane_and_is_true_to_its_spacing():
    volume = np.zeros((4, 30, 40), np.uint8)
    volume[1:3, 5:20, 10:20] = 1
    mask = stored_as(volume, (0, 1, 2), (False,) * 3, (5, 1, 1))
    _, item = scored(mask, mask, "dice")
    assert [axis.name for axis in item.axes] == ["sagittal", "coronal", "axial"]
    assert draw(item, Position(1), "truth", "labels", None).picture.shape == (40, 30, 3)
    axial = Position(12, 2)
    picture = draw(item, axial, "prediction", "labels", None).picture
    assert picture.shape == (30, 20, 3) and picture.any(axis=2).sum() == 10 * 15
    found = [point_at(item, axial, "truth", x, 15)["truth"] for x in (4, 5, 14, 15)]
    assert found == ["background", "foreground", "foreground", "background"]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_scan_lies_under_its_mask_with_one_window_for_all_slices(order):
    volume = np.zeros((6, 8, 10), np.uint8)
    volume[1:3, 2:7, 3:5] = 1
    mask = stored_as(volume, (0, 1, 2), (False,) * 3)
    voxels = stored_as(volume * 900.0 + 50, order, (order != (0, 1, 2),) * 3)
    scan = Scan(voxels.labels, voxels.axes, voxels.spacing, voxels.unit, voxels.grid)
    _, item = scored(mask, mask, "dice", image=scan)
    for at in (Position(3, 2), Position(0, 2), Position(2, 0)):
        assert np.array_equal(item.image(at)[..., 0], item.truth(at).labels * 255)


def test_a_hierarchy_is_cut_at_the_level_of_its_score():
    leaves = np.broadcast_to(np.arange(12) // 4, (6, 12))
    hierarchy = Hierarchy(leaves, np.array([3, 3, 4, 4, 4]), np.array([0, 0, 0, 0.1, 0.3]))
    for metric in ("covering", "rand"):
        _, item = scored(hierarchy, leaves // 2, metric, levels=19)
        assert 0.1 <= item.level < 0.3
        assert np.array_equal(views.edges(item.prediction(Position()).labels), views.edges(leaves // 2))


def test_a_soft_boundary_map_is_drawn_with_its_greys():
    truth, strength = np.broadcast_to(np.arange(12) // 6, (6, 12)), np.zeros((6, 12))
    strength[:, 5], strength[:, 9] = 0.8, 0.2
    _, item = scored(BoundaryMap(strength), truth, "boundary_f", levels=9)
    assert draw(item, Position(), "prediction", "labels", None).picture[0, [0, 5, 9], 0].tolist() == [255, 51, 204]
    errors = draw(item, Position(), "prediction", "errors", None)
    assert [tuple(errors.picture[0, x]) for x in (5, 9)] == [errors.legend["both"], (255, 255, 255)]


def test_a_reduced_boundary_has_no_gaps():
    rows, columns = np.indices((900, 1300))
    ring = np.abs(np.hypot(rows - 450, columns - 600) - 400) < 1
    _, item = scored(ring, ring, "rand", task="partition")
    picture = draw(item, Position(), "prediction", "boundaries", None, 280).picture
    assert picture.shape == (194, 280, 3)
    assert ndimage.label((picture != views.YELLOW).any(axis=2))[1] == 2  # The inside and the outside.


def test_the_legend_names_the_classes_in_their_colours():
    truth = np.array([[0, 1, 255]], np.uint8)
    options = {"task": "semantic", "background": None, "ignore": 255, "classes": {0: "road", 1: "car", 2: "bus"}}
    _, item = scored(truth % 255, truth, "miou", **options)
    drawing = draw(item, Position(), "truth", "labels", None)
    assert list(drawing.legend.items()) == list(
        zip(["road", "car", "void"], map(tuple, drawing.picture[0]), strict=True)
    )
    assert drawing.picture.any(axis=2).all()
