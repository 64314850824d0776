from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from segassay import InputError, views

SHAPE = (5, 7)
IMAGE = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
label_maps = st.one_of(
    arrays(np.int64, SHAPE, elements=st.sampled_from([-1, 0, 3, 2**62])),
    arrays(np.uint8, SHAPE, elements=st.sampled_from([0, 1, 255])).map(np.asfortranarray),
    arrays(bool, SHAPE),
)


@given(label_maps)
def test_views_of_regions_equal_their_definitions(labels):
    means, colours = views.mean_colour(np.asfortranarray(IMAGE), labels), views.label_colours(labels)
    for label in np.unique(labels):
        inside = labels == label
        assert (means[inside] == np.rint(IMAGE[inside].mean(axis=0))).all()
        assert (colours[inside] == views.label_colours(np.array([[label]]))[0, 0]).all()
        alone = views.isolated(IMAGE, labels, label)
        assert (alone[inside] == IMAGE[inside]).all() and (alone[~inside] < 64).all()
    assert len(np.unique(colours.reshape(-1, 3), axis=0)) == len(np.unique(labels))


def test_the_usual_labels_look_unlike():
    colours = views.label_colours(np.array([[0, 1, 2, 3, 128, 255]]))[0].astype(float)
    assert min(np.linalg.norm(one - other) for one, other in combinations(colours, 2)) > 80


def test_boundaries_leave_the_inside_of_regions_alone():
    labels = np.broadcast_to(np.arange(7) > 3, SHAPE)
    picture = views.boundaries(IMAGE, labels)
    assert (picture[:, 3] == views.YELLOW).all()
    assert np.array_equal(picture[:, [0, 1, 5, 6]], IMAGE[:, [0, 1, 5, 6]])


@given(label_maps, label_maps, arrays(bool, SHAPE))
def test_partition_errors_mark_the_pixels_outside_the_best_match(prediction, truth, void):
    picture = views.partition_errors(prediction, truth, void)
    overlaps = Counter(zip(prediction[~void].tolist(), truth[~void].tolist(), strict=True))
    cells = sorted(overlaps, key=lambda cell: (-overlaps[cell], cell))
    for pixel in zip(*np.nonzero(~views.edges(truth)), strict=True):
        cell, name = (prediction[pixel], truth[pixel]), "void"
        if not void[pixel]:
            split, merged = (next(each for each in cells if each[side] == cell[side]) != cell for side in (1, 0))
            name = " and ".join(["split off"] * int(split) + ["merged in"] * int(merged)) or "right"
        assert tuple(picture[pixel]) == views.PARTITION_LEGEND[name]


def test_class_errors():
    prediction, truth = np.array([[0, 0, 2, 2, 1, 1]]), np.array([[0, 1, 0, 1, 255, 1]])
    names = ["right background", "missed", "false", "wrong class", "void", "right"]
    assert [tuple(pixel) for pixel in views.class_errors(prediction, truth, truth == 255)[0]] == [
        views.CLASS_LEGEND[name] for name in names
    ]
    assert tuple(views.class_errors(prediction, truth, background=None)[0, 1]) == views.CLASS_LEGEND["wrong class"]


def test_other_shapes_are_refused():
    with pytest.raises(InputError, match="2-D"):
        views.label_colours(np.zeros((2, 2, 2), int))
    with pytest.raises(InputError, match=r"\(5, 7\)"):
        views.boundaries(IMAGE, np.zeros((2, 2), int))
