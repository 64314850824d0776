"""A truth with `sequence.json` is a video, whatever the prediction looks like."""

import shutil

import pytest

import segassay
from harness import save
from segassay_api import segmenter


@segmenter
def bright(image):
    return image[..., 0] > 100


@pytest.mark.parametrize("inner", ["", "clip"], ids=["a folder of sequences", "one sequence"])
def test_the_index_settles_the_task(tmp_path, inner):
    for number in range(4):
        save(tmp_path / f"clip/key{number}.png", [[0, 200, 200, 0]] * 3)
    segassay.segment_files(tmp_path / "clip", bright, tmp_path / "truth", sequence=True, jobs=1)
    shutil.copytree(tmp_path / "truth", tmp_path / "other", ignore=shutil.ignore_patterns("*.json", ".*"))
    sides = tmp_path / "other" / inner, tmp_path / "truth" / inner
    scores = segassay.score(*sides, jobs=1)
    assert (scores.protocol.task, list(scores.per_item), scores["davis_j"]) == ("video", ["clip"], 1)
    if inner:
        assert len(segassay.score(*sides, task="binary", jobs=1).per_item) == 4
