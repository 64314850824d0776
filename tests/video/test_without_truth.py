"""Videos that are scored by a metric which needs no truth."""

import numpy as np

import segassay
from harness import save
from segassay_api import Panel, metric


@metric(better="higher", range=(0, 1), needs=())
def filled(panel: Panel) -> float:
    """The share of the pixels that are labelled."""
    return np.count_nonzero(panel.prediction) / panel.prediction.size


def test_a_failed_video_counts_as_the_worst_and_does_not_stop_the_others(tmp_path):
    for name in ("whole", "damaged"):
        for frame in range(3):
            save(tmp_path / name / f"{frame:05}.png", np.eye(4, dtype=np.uint8))
    (tmp_path / "damaged/00001.png").write_bytes(b"No picture.")
    scores = segassay.score(tmp_path, None, filled, task="video", missing="worst", jobs=1)
    assert scores.per_item == {"whole": {"filled": 0.25}, "damaged": {"filled": 0}}
    assert "00001.png" in scores.failures["damaged"]
