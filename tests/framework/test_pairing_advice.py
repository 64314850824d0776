"""Paths that cannot be paired get advice that works when it is followed."""

import re

import numpy as np
import pytest

import segassay
from harness import save
from segassay import InputError


@pytest.fixture
def objects(tmp_path):
    """A truth of three objects, and a folder with a file for each of them."""
    truth = np.tile([0, 1, 1, 0, 2, 2, 0, 3, 3], (6, 1))
    files = [save(tmp_path / "p" / f"{3 - label}.png", 255 * (truth == label)) for label in (3, 2, 1)]
    return files, save(tmp_path / "truth.png", truth)


def advice(pred, truth):
    """Return the paths that the refusal quotes."""
    with pytest.raises(InputError) as refusal:
        segassay.score(pred, truth, ["pq"], jobs=1)
    return re.findall(r"'((?:/|\w:)[^']+)'", str(refusal.value))


def test_a_folder_of_objects_against_one_truth(objects):
    files, truth = objects
    pattern = advice(files[0].parent, truth)[0]
    assert segassay.score(pattern, truth, ["pq"], jobs=1)["pq"] == 1


def test_expanded_objects_against_one_truth(objects):
    files, truth = objects
    sides = advice(files[0], [*files[1:], truth])[:2]
    assert segassay.score(*sides, ["pq"], jobs=1)["pq"] == 1


def test_one_prediction_is_not_offered_as_the_truth_of_another(objects):
    files, _ = objects
    assert str(files[1]) not in advice(files[0], files[1:])


def test_a_quoted_star_is_shown_its_pattern(objects):
    files, _ = objects
    folder = files[0].parent
    (pattern,) = advice(folder, folder / "*.png")
    assert segassay.score(folder, pattern, ["dice"], jobs=1)["dice"] == 1
