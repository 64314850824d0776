"""Shapes without a size are not drawn on a scaled-down prediction, even if they all fit into it."""

import numpy as np
import pytest
import zarr

import segassay
from drawings import boxes, geojson, qupath, ring
from harness import save
from segassay import InputError

CELLS = [(left, top, left + 12, top + 12) for left in (12, 36, 72) for top in (24, 60)]


def drawn(path):
    return geojson(path, *(qupath(ring(*cell), name="Cell") for cell in CELLS))


def dice(prediction, truth, **options):
    return segassay.score(prediction, truth, ["dice"], task="binary", jobs=1, **options)["dice"]


@pytest.mark.parametrize("steps", [(2, 2), (4, 4), (6, 6), (2, 3)])
def test_a_scaled_down_prediction_is_asked_about(tmp_path, steps):
    small = save(tmp_path / "a.png", boxes((600, 600), *CELLS)[:: steps[0], :: steps[1]] > 0)
    truth = drawn(tmp_path / "a.geojson")
    with pytest.raises(InputError, match=f"enlarged {max(steps)} times.*`size`.*resize=True"):
        dice(small, truth)
    assert dice(small, truth, size=(600, 600), resize=True) == 1
    assert dice(small, truth, size=(600 // steps[0], 600 // steps[1])) < 0.2


def test_a_prediction_that_is_only_poor_is_scored(tmp_path):
    truth = drawn(tmp_path / "a.geojson")
    noise = np.random.default_rng(0).random((100, 100)) < 0.3
    for mask in (noise, np.ones_like(noise), np.zeros_like(noise), np.roll(boxes((100, 100), *CELLS) > 0, -12, 0)):
        assert dice(save(tmp_path / "a.png", mask), truth) < 0.3


def test_a_scaled_down_slide_is_asked_about(tmp_path):
    labels = zarr.create_array(tmp_path / "a.zarr", shape=(20_000, 20_000), chunks=(512, 512), dtype="uint8")
    labels[:100, :100] = boxes((200, 200), *CELLS)[::2, ::2]
    with pytest.raises(InputError, match="enlarged 2 times"):
        dice(tmp_path / "a.zarr", drawn(tmp_path / "a.geojson"))
