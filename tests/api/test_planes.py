"""Masks made of one plane for each object or class."""

import numpy as np
import pytest

from segassay_api import InputError, Mask, are_parts, mask_from_classes, mask_from_objects


def random_planes(seed, shape):
    random = np.random.default_rng(seed)
    planes = [random.random(shape) < random.choice([0, 0.01, 0.3, 0.99, 1]) for _ in range(random.integers(3, 14))]
    return [np.asfortranarray(plane) if random.random() < 0.5 else plane for plane in planes]


@pytest.mark.parametrize("seed", range(10))
def test_each_class_gets_its_plane_back(seed):
    planes = dict(enumerate(random_planes(seed, (9, 11, 7)), 245))
    mask = mask_from_classes(planes.items(), max(planes))
    for number, plane in planes.items():
        assert np.array_equal(np.isin(mask.labels, mask.members.get(number, number)), plane)


@pytest.mark.parametrize("seed", range(10))
def test_overlapping_objects_keep_their_shapes_in_any_order(seed):
    encode = pytest.importorskip("pycocotools.mask").encode
    planes = [np.ones((40, 50), bool), np.eye(40, 50, dtype=bool), *random_planes(seed, (40, 50))]
    mask, backwards = mask_from_objects(planes), mask_from_objects(planes[::-1])
    expected = [encode(np.asfortranarray(plane, np.uint8))["counts"] for plane in planes if plane.any()]
    assert sorted(segment.rle["counts"] for segment in mask.segments) == sorted(expected)
    assert np.array_equal(mask.labels, backwards.labels) and mask.segments == backwards.segments
    assert not mask.has_categories


def test_objects_that_overlap_in_a_volume_are_refused():
    with pytest.raises(InputError, match="overlap"):
        mask_from_objects([np.ones((2, 2, 2), bool)] * 2)


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(0, 30), (30, 60)], True),
        ([(0, 30), (28, 60), (0, 0)], True),
        ([(0, 60), (10, 12)], True),
        ([(0, 30), (10, 40)], False),
        ([(0, 30), (0, 0)], False),
        ([(0, 20), (2, 22), (40, 60)], False),
    ],
)
def test_parts_lie_apart_and_annotators_overlap(spans, expected):
    places = np.arange(60).reshape(6, 10)
    assert are_parts(Mask((start <= places) & (places < end)) for start, end in spans) == expected
