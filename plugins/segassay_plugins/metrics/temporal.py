"""How steadily labels follow the motion of a video. No truth is needed."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import TypedDict

import numpy as np

from segassay_api import Clip, Contingency, Image, InputError, Labels, Score, metric


class _Counts(TypedDict):
    changed: int
    followed: int
    regions: int
    frames: int


def _all_changed(clip: Clip) -> _Counts:
    return {"changed": 1, "followed": 1, "regions": 0, "frames": 0}


def _pool(clips: Sequence[_Counts]) -> Score:
    shares = [clip["changed"] / clip["followed"] for clip in clips if clip["followed"]]
    regions = [clip["regions"] / clip["frames"] for clip in clips if clip["frames"]]
    return Score(fmean(shares or [math.nan]), {"regions": fmean(regions or [math.nan])})


def _read(clip: Clip, number: int) -> tuple[Image, Labels]:
    frame, labels = clip.frame(number), clip.prediction.read(number).labels
    if labels.shape != frame.shape[:2]:
        raise InputError(
            f"The mask of frame {number} has shape {labels.shape}, but the frame has {frame.shape[:2]}. Give the "
            "video that was segmented."
        )
    return np.ascontiguousarray(frame), labels


@metric(
    better="lower",
    range=(0, 1),
    tasks=["video"],
    needs=["image"],
    pool=_pool,
    worst=_all_changed,
    neutral_parts=["regions"],
    part_ranges={"regions": (0, math.inf)},
    ranks=False,
)
def temporal_inconsistency(clip: Clip) -> _Counts:
    """The share of pixels whose label changes as they move to the next frame. `.regions` counts a frame's labels.

    Formula: follow each pixel by DIS optical flow to the nearest pixel of the next predicted frame, leaving out
    those that exit the picture or fail the forward-backward check. Divide the changed labels by the pixels followed
    in a clip, and average over clips. No pixel is followed across one of the sequence's cuts. A single region scores
    0, so compare methods at a like `.regions`.
    Empty: undefined if no shot has two frames.
    Source: after Liu, Shen, Yu and Wang, 2020, with the occlusion test of Sundaram, Brox and Keutzer, 2010.
    Verified: clips with known motion and known changes of label.
    """
    from segassay_plugins.metrics._flow import follow

    numbers, cuts = clip.prediction.numbers, np.sort(clip.prediction.cuts)
    counts: _Counts = {"changed": 0, "followed": 0, "regions": 0, "frames": len(numbers)}
    last: tuple[int, Image, Labels] | None = None
    for number, shot in zip(numbers, cuts.searchsorted(numbers, "right").tolist(), strict=True):
        frame, labels = _read(clip, number)
        counts["regions"] += len(Contingency.count(labels, labels).row_labels)
        if last and last[0] == shot:
            if last[2].shape != labels.shape:
                raise InputError(f"The size changes within a shot, at frame {number}. Score each size on its own.")
            destinations = follow(last[1], frame)
            followed = destinations >= 0
            counts["followed"] += int(np.count_nonzero(followed))
            counts["changed"] += int(np.count_nonzero(followed & (labels.take(destinations) != last[2])))
        last = shot, frame, labels
    return counts
